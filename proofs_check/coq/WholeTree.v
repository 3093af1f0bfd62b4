(** From one test to the whole tree: the union over rounds, checks, columns and candidates. *)
From Coq Require Import Bool Classical ClassicalDescription FunctionalExtensionality.
From McDiarmid Require Export ExactTest Stopping Thinning.

Lemma after_independent {A} (laws : nat -> law A) past :
  after (independent laws) past = independent (fun t => laws (length past + t)%nat).
Proof. extensionality more. unfold after, independent. now rewrite app_length. Qed.

(** For any kind of round, and any event [wrong] that keeps the level it is given, whenever its round begins. *)
Theorem every_check {Row T} (next : process Row) n (learner : nat -> list Row -> option T)
    (wrong : T -> nat -> R -> list Row -> Prop) nats :
  (forall past m r j nats, Pr (expect (after next past) m) (wrong r j nats) <= exp (- nats)) ->
  Pr (expect next n) (fun Z => exists i past later r, Z = past ++ later /\ begins (learner i) past r /\
    exists j, wrong r j (nats + share_nats (INR i) 64 + share_nats (INR j) 12) later) <= exp (- nats).
Proof.
  intros H. apply (union_shares _ _ 64); [lra | intros i].
  apply at_beginning; [left; apply exp_pos | intros r past _]. apply (union_shares _ _ 12); [lra | intros j]. apply H.
Qed.

Lemma subset_shares M nats :
  sum (range (S M)) (fun k => choose M k * (indicator (1 <= k <= M / 2)%nat * exp (- (nats + subset_nats k M)))) <= exp (- nats).
Proof.
  pose proof (exp_pos (- nats)). assert (Hhalf : (M / 2 <= M)%nat) by (apply Nat.div_le_upper_bound; lia).
  destruct (Nat.eq_dec (M / 2) 0) as [-> | ?].
  { rewrite sum_zero; [lra |]. intros. rewrite indicator_false by lia. lra. }
  assert (0 < INR (M / 2)) by (apply lt_0_INR; lia).
  assert (sizes : forall h m, sum (range (S m)) (fun k => indicator (1 <= k <= h)%nat) = INR (min h m)).
  { intros h. induction m; [rewrite Nat.min_0_r; simpl; indicators; lia |]. rewrite sum_range_S, IHm.
    indicators; [rewrite <- S_INR | rewrite Rplus_0_r]; f_equal; lia. }
  rewrite (sum_ext _ _ (fun k => indicator (1 <= k <= M / 2)%nat * (exp (- nats) / INR (M / 2)))).
  - rewrite sum_scale_r, sizes, Nat.min_l by easy. right. field. lra.
  - intros k ?%in_range. rewrite choose_C by lia. unfold C, subset_nats, Rminus.
    rewrite !exp_Ropp, !exp_plus, !exp_Ropp, !exp_ln by (easy || apply fact_pos).
    pose proof (exp_pos nats). field. repeat split; apply INR_fact_neq_0 || lra.
Qed.

(** The shares of a column's candidates sum to at most 1. *)
Theorem every_candidate {Row A} (next : process A) n (c : column Row) (wrong : (nat -> bool) -> R -> list A -> Prop) nats :
  (forall first nats, Pr (expect next n) (wrong first nats) <= exp (- nats)) ->
  Pr (expect next n) (fun Z => exists first price, candidate c first price /\ wrong first (nats + price) Z) <= exp (- nats).
Proof.
  intros H. set (M := slots c). destruct (ordered c) eqn:Hc.
  - set (first i s := (s <? S (Nat.div2 i)) || Nat.odd i && (s =? M - 1)).
    eapply within; [| apply (union_equal _ _ (range (2 * M - 3)) (fun i => wrong (first i) (nats + ln (INR (2 * M - 3)))))].
    + intros Z (? & ? & [k missing _ Hk | ] & HZ); [| congruence]. exists (Nat.b2n missing + 2 * (k - 1))%nat. split.
      * apply in_range. unfold M. destruct missing; simpl in *; lia.
      * unfold first. rewrite Nat.odd_add_mul_2, Nat.div2_div, Nat.add_b2n_double_div2.
        replace (S (k - 1)) with k by lia. now destruct missing.
    + intros i _. rewrite range_length. apply H.
  - set (P l Z := (1 <= length l <= M / 2)%nat /\ wrong (fun s => existsb (Nat.eqb s) l) (nats + subset_nats (length l) M) Z).
    apply (within _ _ (fun Z => exists set, P (filter set (range M)) Z)).
    + intros Z (? & ? & [| set size _ Hsize] & HZ); [congruence |]. exists set. split; [easy |].
      replace (fun s => existsb _ _) with (fun s => (s <? M) && set s); [easy |]. extensionality s.
      apply eq_true_iff_eq. now rewrite member_filter, in_range, andb_true_iff, Nat.ltb_lt.
    + eapply Rle_trans; [apply union_subsets | rewrite range_length; apply subset_shares]. intros l.
      apply level_if. apply H.
Qed.

(** The first branch has probability w in the leaf, for every row of the stream and every class. *)
Definition same_at_all_times {Row} (laws : nat -> law Row) (label : Row -> nat) (leaf branch : Row -> bool) : Prop :=
  exists w, forall t k, Pr (mean (laws t)) (fun x => (leaf x = true /\ label x = k) /\ branch x = true)
                        = w * Pr (mean (laws t)) (fun x => leaf x = true /\ label x = k).

Lemma one_branch_law {Row} (laws : nat -> law Row) label leaf branch :
  same_at_all_times laws label leaf branch -> exists w, forall t, branch_law leaf label branch w (laws t).
Proof.
  intros [u Hu]. set (P k x := leaf x = true /\ label x = k).
  assert (E : forall t k g, mean (laws t) (fun x => indicator (P k x) * g (branch x))
                            = Pr (mean (laws t)) (P k) * (u * g true + (1 - u) * g false)).
  { intros t k g. transitivity (Pr (mean (laws t)) (fun x => P k x /\ branch x = true) * (g true - g false)
                                + Pr (mean (laws t)) (P k) * g false); [| unfold P; rewrite Hu; lra].
    unfold Pr. rewrite <- !mean_scale_r, <- mean_plus. apply mean_ext. intros x. destruct (branch x); indicators; intuition easy. }
  destruct (classic (exists t k, Pr (mean (laws t)) (P k) <> 0)) as [(t0 & k0 & Hpos) | Hnone].
  - destruct (conditional_law (laws t0) (P k0) branch) as [w Hw]. exists w. intros t k g.
    etransitivity; [apply E |]. f_equal. apply (Rmult_eq_reg_l _ _ _ (eq_trans (eq_sym (E t0 k0 g)) (Hw g)) Hpos).
  - destruct (conditional_law (laws O) (P O) branch) as [w _]. exists w. intros t k g.
    etransitivity; [apply E |]. fold (P k). replace (Pr (mean (laws t)) (P k)) with 0; [lra |]. apply NNPP. eauto.
Qed.

(** Rows are independent, and each may have a law of its own. *)
Theorem no_false_split {Row} (laws : nat -> law Row) label useless learner delta n : 0 < delta ->
  (forall leaf branch, (useless leaf branch : Prop) -> same_at_all_times laws label leaf branch) ->
  Pr (expect (independent laws) n) (false_split label useless learner delta) <= delta.
Proof.
  intros Hdelta Huseless. rewrite (exp_delta delta Hdelta) at 2.
  set (passes r j c (first : nat -> bool) nats later :=
    useless (leaf r) (fun x => first (slot c x)) /\
    let sample := firstn (check_size r j (map (leaf r) later)) (filter (leaf r) later) in
    exact_test nats (map label sample) (map (fun x => first (slot c x)) sample)).
  eapply within; [| apply (every_check _ _ learner (fun r j nats later => exists c, In c (columns r) /\
    exists first price, candidate c first price /\ passes r j c first (nats + ln (INR (length (columns r))) + price) later))].
  - intros Z (i & past & later & r & j & c & first & price & ? & ? & ? & ? & ?). exists i, past, later, r. eauto 10.
  - intros past m r j nats. apply union_equal. intros c _. apply every_candidate. intros first nats'.
    eapply given_that; [intros Z H; exact (proj1 H) | intros [w Hw]%Huseless%one_branch_law]. rewrite after_independent.
    eapply within; [intros Z H; exact (proj2 H) |].
    apply (level_at_leaf _ _ _ w); [easy |]. intros labels. apply exact_test_level_holds.
Qed.

Theorem real_gain_holds : real_gain.
Proof.
  intros Row label class labels learner delta n Hdelta Hlabel. apply no_false_split; [easy |].
  intros leaf branch [w Hw]. exists w. intros t k.
  assert (E : forall P Q : Row -> Prop, (forall x, P x <-> label x = k /\ Q x) ->
    Pr (mean (class (labels t))) P = indicator (labels t = k) * Pr (mean (class (labels t))) Q).
  { intros P Q H. unfold Pr. rewrite <- mean_scale.
    apply Rle_antisym; apply mean_le_possible; intros x <-%Hlabel; rewrite <- indicator_and; apply indicator_le, H. }
  rewrite (E _ (fun x => leaf x = true /\ branch x = true)), Hw, (E (fun x => _ /\ _) (fun x => leaf x = true)) by tauto. lra.
Qed.
