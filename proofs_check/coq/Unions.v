(** Union bounds in nats: the ways to divide a level among events. Each kind of share sums to at most 1. *)
From Coq Require Import Classical.
From McDiarmid Require Export Expectation Binomial.

Lemma exp_minus_ln nats x : 0 < x -> exp (- (nats + ln x)) = exp (- nats) / x.
Proof. intros. now rewrite Ropp_plus_distr, exp_plus, (exp_Ropp (ln x)), exp_ln. Qed.

Lemma exp_delta delta : 0 < delta -> delta = exp (- - ln delta).
Proof. intros. now rewrite Ropp_involutive, exp_ln. Qed.

(** The shares telescope. *)
Lemma shares_sum c n : 0 < c -> sum (range n) (fun i => exp (- share_nats (INR i) c)) = 1 - c / (INR n + c).
Proof.
  intros Hc. induction n; [simpl; field; lra |]. pose proof (pos_INR n).
  rewrite sum_range_S, IHn, S_INR. unfold share_nats.
  rewrite Ropp_involutive, exp_ln; [field; lra | repeat apply Rdiv_lt_0_compat; lra].
Qed.

(** Finitely many streams can happen. *)
Lemma finite_support {A} n : forall next : process A, exists l, forall f g,
  (forall Z, In Z l -> f Z <= g Z) -> expect next n f <= expect next n g.
Proof.
  induction n; intros next; [exists [[]]; simpl; auto |]. simpl. unfold mean.
  generalize (weights_nonneg _ (next [])). induction (outcomes (next [])) as [| [x w] o IH]; intros Hw.
  - exists []. simpl. intros; lra.
  - destruct IH as [l Hl]; [intros; eapply Hw; right; eauto |].
    destruct (IHn (fun past => next (x :: past))) as [l' Hl'].
    exists (l ++ map (cons x) l'). intros f g H. simpl. apply Rplus_le_compat; [| apply Hl; auto with datatypes].
    apply Rmult_le_compat_l; [apply (Hw x); now left |]. apply Hl'. auto using in_map with datatypes.
Qed.

Lemma finite_witnesses {A} (l : list A) (P : nat -> A -> Prop) :
  exists m, forall x, In x l -> (exists i, P i x) -> exists i, (i < m)%nat /\ P i x.
Proof.
  induction l as [| y l [m H]]; [now exists O |]. destruct (classic (exists i, P i y)) as [[j Hj] | Hy].
  - exists (S (m + j)).
    intros x [<- | Hx] Hi; [exists j | destruct (H x Hx Hi) as (i & ? & ?); exists i]; split; auto; lia.
  - exists m. intros x [<- | Hx] Hi; [easy | auto].
Qed.

Lemma member_filter set l k : existsb (Nat.eqb k) (filter set l) = true <-> In k l /\ set k = true.
Proof.
  rewrite existsb_exists, <- filter_In.
  split; [now intros (? & ? & <-%Nat.eqb_eq) | exists k; now rewrite Nat.eqb_refl].
Qed.

Section Unions.
  Context {A : Type} (next : process A) (n : nat).
  Notation chance := (Pr (expect next n)).
  Implicit Types (Q : list A -> Prop) (nats : R).

  Lemma within (P : list A -> Prop) Q bound : (forall Z, Q Z -> P Z) -> chance P <= bound -> chance Q <= bound.
  Proof. intros H. apply Rle_trans. now apply Pr_le. Qed.

  Lemma given_that (H : Prop) Q nats : (forall Z, Q Z -> H) -> (H -> chance Q <= exp (- nats)) -> chance Q
      <= exp (- nats).
  Proof. intros HQ ?. destruct (classic H); auto. rewrite Pr_never; [left; apply exp_pos | eauto]. Qed.

  Lemma positive_nats Q nats : (0 < nats -> chance Q <= exp (- nats)) -> chance Q <= exp (- nats).
  Proof.
    intros H. destruct (Rlt_le_dec 0 nats); auto. pose proof (exp_ineq1_le (- nats)).
    eapply Rle_trans; [apply Pr_range | lra].
  Qed.

  Lemma level_if (H : Prop) Q bound : chance Q <= bound -> chance (fun Z => H /\ Q Z) <= indicator H * bound.
  Proof.
    intros. unfold Pr. erewrite expect_ext by (intros; apply indicator_and). rewrite expect_scale.
    apply Rmult_le_compat_l; [apply indicator_range | easy].
  Qed.

  Lemma union_shares c (P : nat -> list A -> Prop) nats : 0 < c ->
    (forall i, chance (P i) <= exp (- (nats + share_nats (INR i) c))) -> chance (fun Z => exists i, P i Z)
      <= exp (- nats).
  Proof.
    intros Hc H. destruct (finite_support n next) as [l Hl]. destruct (finite_witnesses l P) as [m Hm].
    apply Rle_trans with (chance (fun Z => exists i, In i (range m) /\ P i Z)).
    { apply Hl. intros Z HZ. apply indicator_le. intros (i & ?%in_range & ?)%(Hm Z HZ). eauto. }
    eapply Rle_trans; [apply union_bound |]. eapply Rle_trans; [apply sum_le; intros; apply H |].
    erewrite sum_ext by (intros; now rewrite Ropp_plus_distr, exp_plus). rewrite sum_scale, shares_sum by easy.
    assert (0 < c / (INR m + c)) by (apply Rdiv_lt_0_compat; pose proof (pos_INR m); lra).
    pose proof (exp_pos (- nats)). nra.
  Qed.

  Lemma union_equal {B} (l : list B) (P : B -> list A -> Prop) nats :
    (forall i, In i l -> chance (P i) <= exp (- (nats + ln (INR (length l))))) ->
    chance (fun Z => exists i, In i l /\ P i Z) <= exp (- nats).
  Proof.
    intros H. eapply Rle_trans; [apply union_bound |]. eapply Rle_trans; [apply sum_le, H |]. rewrite sum_const.
    destruct (length l) as [| m]; [pose proof (exp_pos (- nats)); simpl; lra |].
    assert (0 < INR (S m)) by (apply lt_0_INR; lia). rewrite exp_minus_ln by easy. right. field. lra.
  Qed.

  (** Over the subsets of l, with a level for each size. *)
  Lemma union_subsets (l : list nat) : forall (P : list nat -> list A -> Prop) (level : nat -> R),
    (forall s, chance (P s) <= level (length s)) ->
    chance (fun Z => exists set, P (filter set l) Z)
      <= sum (range (S (length l))) (fun k => choose (length l) k * level k).
  Proof.
    induction l as [| x l IH]; intros P level H.
    - apply (within (P [])); [now intros Z [] |]. specialize (H []). simpl in *. lra.
    - cbn [length]. rewrite pascal_sum.
      eapply within; [| eapply Rle_trans; [apply Pr_or | apply Rplus_le_compat]].
      2: apply (IH P), H. 2: apply (IH (fun s => P (x :: s))); intros s; apply (H (x :: s)).
      intros Z [set HP]. simpl in *. destruct (set x); eauto.
  Qed.
End Unions.
