(** From one test to the whole tree: the union over rounds, checks, columns and candidates. *)
From Coq Require Import Bool ClassicalDescription FunctionalExtensionality.
From McDiarmid Require Export ExactTest Stopping ZeroGain.

Definition checked {Row} (r : round Row) (j : nat) (later : list Row) : list Row :=
  firstn (check_size r j (map (leaf r) later)) (filter (leaf r) later).

(** Rows are independent, and each may have a law of its own. Any event that keeps its level at one check, whichever
    row its round begins with, keeps delta in the whole tree. *)
Theorem every_check {Row} (laws : nat -> law Row) n learner event delta times : 0 < delta -> 0 < times ->
  (forall start m r j nats, Pr (expect (independent (fun t => laws (start + t)%nat)) m)
                               (fun later => event r nats (checked r j later) : Prop) <= times * exp (- nats)) ->
  Pr (expect (independent laws) n) (at_some_check learner delta event) <= times * delta.
Proof.
  intros Hdelta Htimes H.
  replace (times * delta) with (exp (- - (ln times + ln delta))) by now rewrite Ropp_involutive, exp_plus, !exp_ln.
  apply (union_shares _ _ 64); [lra | intros i]. apply at_beginning; [left; apply exp_pos | intros r past _].
  apply (union_shares _ _ 12); [lra | intros j].
  replace (after _ past) with (independent (fun t => laws (length past + t)%nat))
    by (extensionality more; unfold after, independent; now rewrite app_length).
  eapply Rle_trans; [apply H | right]. rewrite <- (exp_ln times) at 1 by easy. rewrite <- exp_plus. f_equal. lra.
Qed.

Lemma set_as_list set M : (fun s => (s <? M) && set s) = (fun s => existsb (Nat.eqb s) (filter set (range M))).
Proof. extensionality s. apply eq_true_iff_eq. now rewrite member_filter, in_range, andb_true_iff, Nat.ltb_lt. Qed.

Lemma subset_shares M nats :
  sum (range (S M)) (fun k => choose M k * (indicator (1 <= k <= M / 2)%nat * exp (- (nats + subset_nats k M))))
    <= exp (- nats).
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
Theorem every_candidate {Row A} (next : process A) n (c : column Row) (wrong : (nat -> bool) -> R -> list A ->
    Prop) nats :
  (forall first nats, Pr (expect next n) (wrong first nats) <= exp (- nats)) ->
  Pr (expect next n) (fun Z => exists first price, candidate c first price /\ wrong first (nats + price) Z)
    <= exp (- nats).
Proof.
  intros H. set (M := slots c). destruct (ordered c) eqn:Hc.
  - set (first i s := (s <? S (Nat.div2 i)) || Nat.odd i && (s =? M - 1)).
    eapply within;
      [| apply (union_equal _ _ (range (2 * M - 3)) (fun i => wrong (first i) (nats + ln (INR (2 * M - 3)))))].
    + intros Z (? & ? & [k missing _ Hk | ] & HZ); [| congruence]. exists (Nat.b2n missing + 2 * (k - 1))%nat. split.
      * apply in_range. unfold M. destruct missing; simpl in *; lia.
      * unfold first. rewrite Nat.odd_add_mul_2, Nat.div2_div, Nat.add_b2n_double_div2.
        replace (S (k - 1)) with k by lia. now destruct missing.
    + intros i _. rewrite range_length. apply H.
  - set (P l Z :=
      (1 <= length l <= M / 2)%nat /\ wrong (fun s => existsb (Nat.eqb s) l) (nats + subset_nats (length l) M) Z).
    apply (within _ _ (fun Z => exists set, P (filter set (range M)) Z)).
    + intros Z (? & ? & [| set size _ Hsize] & HZ); [congruence |]. exists set. now rewrite set_as_list in HZ.
    + eapply Rle_trans; [apply union_subsets | rewrite range_length; apply subset_shares]. intros l.
      apply level_if. apply H.
Qed.

Theorem no_false_split {Row} (laws : nat -> law Row) label (useless : _ -> _ -> Prop) learner delta n : 0 < delta ->
  (forall leaf branch, useless leaf branch -> same_at_all_times laws label leaf branch) ->
  Pr (expect (independent laws) n) (at_some_check learner delta (false_split label useless)) <= delta.
Proof.
  intros Hdelta Huseless. rewrite <- (Rmult_1_l delta) at 2. apply every_check; [easy | lra |].
  intros start m r j nats. rewrite Rmult_1_l. apply union_equal. intros c _.
  apply (every_candidate _ _ c (fun first nats later => let branch x := first (slot c x) in
    useless (leaf r) branch /\ exact_test nats (map label (checked r j later)) (map branch (checked r j later)))).
  intros first nats'. eapply given_that; [intros Z H; exact (proj1 H) | intros [w Hw]%Huseless%two_branches].
  eapply within; [intros Z H; exact (proj2 H) |].
  apply (level_at_leaf _ _ _ w); [easy |]. intros labels. apply exact_test_level_holds.
Qed.

Theorem real_gain_holds : real_gain.
Proof. intros Row label class labels learner delta n ? ?. apply no_false_split; auto using same_given_labels. Qed.

Theorem real_gain_iid_holds : real_gain_iid.
Proof.
  intros Row I K label p learner delta n ? HI HK. apply (no_false_split (fun _ => p)); [easy |].
  intros leaf branch Hzero.
  replace branch with (fun x => Nat.b2n (branch x) =? 1) by (extensionality x; now destruct (branch x)).
  apply (same_if_zero_gain I K _ 2); try easy. intros x. destruct (branch x); auto.
Qed.
