(** The moment generating function of a sample's divergence from its population (Agrawal, arXiv:1904.02291),
    and the tail bound that it gives. *)
From Coq Require Import Psatz.
From McDiarmid Require Import Expectation Logarithms Abel.

Lemma sum_by_cell {A} m (cell : A -> nat) (Z : list A) g : (forall x, (cell x < m)%nat) ->
  sum Z (fun x => g (cell x)) = sum (range m) (fun j => sum Z (fun x => indicator (cell x = j)) * g j).
Proof.
  intros H. erewrite (sum_ext (range m)) by (intros; symmetry; apply sum_scale_r).
  rewrite sum_swap. apply sum_ext. intros. now rewrite sum_range_pick.
Qed.

Lemma E_by_cell {A} {E : (A -> R) -> R} {HE : Expectation E} m (cell : A -> nat) g : (forall x, (cell x < m)%nat) ->
  E (fun x => g (cell x)) = sum (range m) (fun j => Pr E (fun x => cell x = j) * g j).
Proof.
  intros H. erewrite sum_ext by (intros; symmetry; apply (E_scale_r (E := E))).
  rewrite <- (E_sum (E := E)). apply E_ext. intros. now rewrite sum_range_pick.
Qed.

Lemma cells_total {A} {E : (A -> R) -> R} {HE : Expectation E} m (cell : A -> nat) : (forall x, (cell x < m)%nat) ->
  sum (range m) (fun j => Pr E (fun x => cell x = j)) = 1.
Proof. intros H. rewrite <- (E_const (E := E) 1), (E_by_cell m cell (fun _ => 1) H). apply sum_ext. intros; ring. Qed.

(** N times the divergence of the frequencies of [cell] in a sample of N from its probabilities under p. *)
Definition divergence {A} (p : law A) (cell : A -> nat) (Z : list A) : R :=
  sum Z (fun x => ln (Pr (average Z) (fun y => cell y = cell x) / Pr (mean p) (fun y => cell y = cell x))).

Lemma geometric_mean P q t : 0 <= P -> 0 < q -> 0 <= t <= 1 -> P * exp (t * ln (q / P)) <= (1 - t) * P + t * q.
Proof.
  intros [HP | <-] Hq Ht; [| nra]. set (h := ln (q / P)).
  assert (q = P * exp h) by (unfold h; rewrite exp_ln by (now apply Rdiv_lt_0_compat); field; lra).
  assert (forall y, exp (t * h) * (1 + (y - t * h)) <= exp y) as T.
  { intros y. replace (exp y) with (exp (t * h) * exp (y - t * h)) by (rewrite <- exp_plus; f_equal; ring).
    apply Rmult_le_compat_l; [left; apply exp_pos | apply exp_ineq1_le]. }
  pose proof (Rmult_le_compat_l (1 - t) _ _ ltac:(lra) (T 0)). pose proof (Rmult_le_compat_l t _ _ ltac:(lra) (T h)).
  rewrite exp_0 in *. assert (exp (t * h) <= 1 - t + t * exp h) by lra. nra.
Qed.

Section Multinomial.
  Context {A : Type} (p : law A) (cell : A -> nat) (d : nat) (Hcell : forall x, (cell x < S d)%nat).
  Let P j := Pr (mean p) (fun x => cell x = j).

  Lemma expect_words n : forall f,
    expect (iid p) n (fun Z => f (map cell Z)) = words (S d) n (fun w => product w P * f w).
  Proof.
    induction n; intros f; [simpl; ring |]. rewrite expect_iid_S. cbn [map words].
    rewrite (E_by_cell (S d) cell (fun j => expect (iid p) n (fun Z => f (j :: map cell Z))) Hcell).
    apply sum_ext. intros j _. rewrite (IHn (fun w => f (j :: w))). symmetry.
    erewrite (words_linear _ _ (P j) 0 _ f); [rewrite Rmult_0_l; apply Rplus_0_r | intros; simpl; ring].
  Qed.

  Theorem multinomial_mgf n t : 0 <= t < 1 ->
    expect (iid p) n (fun Z => exp (t * divergence p cell Z)) <= (/ (1 - t)) ^ d.
  Proof.
    intros Ht. destruct (Nat.eq_dec n 0) as [-> | Hn].
    { unfold divergence. simpl. rewrite Rmult_0_r, exp_0.
    apply pow_R1_Rle. rewrite <- Rinv_1 at 1. apply Rinv_le_contravar; lra. }
    assert (0 < INR n) by (apply lt_0_INR; lia).
    set (f := fun w => product w (fun j => exp (t * ln (occurrences w j / INR n / P j)))).
    rewrite (expect_ext_length _ _ _ (fun Z => f (map cell Z))), expect_words.
    2: { intros Z <-. unfold f, divergence. rewrite <- exp_sum, sum_scale, sum_map. do 2 f_equal.
         apply sum_ext. intros. unfold occurrences. now rewrite sum_map. }
    apply Rle_trans with (abel (t / INR n) d n).
    2: apply abel_bound; [apply Rle_mult_inv_pos; lra | easy | right; field; lra].
    rewrite <- (abel_identity _ _ _ (fun j => (1 - t) * P j)).
    2: { rewrite sum_scale. unfold P. rewrite (cells_total _ _ Hcell). field; lra. }
    apply words_le. intros w _. unfold f. rewrite <- product_mult. apply product_le. intros j Hj.
    assert (0 <= P j) by apply Pr_range. split; [apply Rmult_le_pos; [easy | left; apply exp_pos] |].
    eapply Rle_trans; [apply geometric_mean; try lra | right; field; lra].
    apply Rdiv_lt_0_compat; [| easy]. apply Rlt_le_trans with (indicator (j = j)); [indicators |].
    apply (term_le_sum w (fun i => indicator (i = j))); [intros; apply indicator_range | easy].
  Qed.
End Multinomial.

(** Chernoff's bound, at t = 1 - d / beta. *)
Lemma beta_tail {A} {E : (A -> R) -> R} {HE : Expectation E} (X : A -> R) d beta nats :
  (forall t, 0 <= t < 1 -> E (fun x => exp (t * X x)) <= (/ (1 - t)) ^ d) ->
  0 < INR d < beta -> 0 <= beta_equation beta (INR d) nats -> Pr E (fun x => beta <= X x) <= exp (- nats).
Proof.
  intros H Hd Hb. set (t := 1 - INR d / beta).
  assert (t * beta = beta - INR d) as Et by (unfold t; field; lra). assert (0 <= t < 1) as Ht by nra.
  eapply Rle_trans.
  { apply (markov _ (fun x => exp (t * X x)) (exp (t * beta))); [apply exp_pos | left; apply exp_pos |].
    intros. apply exp_le. nra. }
  eapply Rle_trans; [apply Rmult_le_compat_r; [left; apply Rinv_0_lt_compat, exp_pos | now apply H] |].
  replace (/ (1 - t)) with (beta / INR d) by (unfold t; field; lra).
  rewrite <- Rpower_pow by (apply Rdiv_lt_0_compat; lra). unfold Rpower. rewrite <- exp_Ropp, <- exp_plus.
  apply exp_le. unfold beta_equation in Hb. lra.
Qed.
