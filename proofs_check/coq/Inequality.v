(** McDiarmid's inequality: Hoeffding's lemma on one example after another, then Markov's inequality. *)
From McDiarmid Require Import Expectation Hoeffding.

Lemma mcdiarmid_mgf {A} t N : forall (p : nat -> law A) f c, bounded_differences N f c ->
  let E := expect (independent p) N in
  E (fun Z => exp (t * (f Z - E f))) <= exp (t ^ 2 * sum (range N) (fun i => c i ^ 2) / 8).
Proof.
  induction N as [| N IH]; intros p f c B E; [apply exp_le; unfold E; simpl; lra |].
  pose (later := expect (independent (fun i => p (S i))) N). pose (g x := later (fun Z => f (x :: Z))).
  change (mean (p O) (fun x => later (fun Z => exp (t * (f (x :: Z) - mean (p O) g))))
          <= exp (t ^ 2 * (c O ^ 2 + sum (seq 1 N) (fun i => c i ^ 2)) / 8)).
  rewrite <- seq_shift, sum_map. set (rest := sum _ _).
  apply Rle_trans with (mean (p O) (fun x => exp (t * (g x - mean (p O) g)) * exp (t ^ 2 * rest / 8))).
  - apply mean_le. intros x. unfold later.
    rewrite (expect_ext _ _ _ (fun Z => exp (t * (g x - mean (p O) g)) * exp (t * (f (x :: Z) - g x))))
      by (intros; rewrite <- exp_plus; f_equal; lra).
    rewrite expect_scale. apply Rmult_le_compat_l; [left; apply exp_pos |].
    apply (IH _ (fun Z => f (x :: Z)) (fun i => c (S i))). intros u y z v L. apply (B (x :: u)). simpl. now f_equal.
  - rewrite mean_scale_r.
    replace (t ^ 2 * (c O ^ 2 + rest) / 8) with (t ^ 2 * c O ^ 2 / 8 + t ^ 2 * rest / 8) by lra.
    rewrite exp_plus. apply Rmult_le_compat_r; [left; apply exp_pos |].
    apply hoeffding_oscillation. intros x y. unfold g, later. rewrite <- expect_minus.
    rewrite <- (expect_const (independent (fun i => p (S i))) N (c O)). apply expect_le_length. intros Z L.
    eapply Rle_trans; [apply Rle_abs | apply (B [])]. simpl. now f_equal.
Qed.

Theorem mcdiarmid_inequality_holds : mcdiarmid_inequality.
Proof.
  intros A p N f c eps B Eps E. set (s := sum _ _).
  assert (0 <= s) as [S | <-] by (apply sum_nonneg; intros; apply pow2_ge_0).
  2: { unfold Rdiv. rewrite Rinv_0, Rmult_0_r, exp_0. apply Pr_range. }
  pose (t := 4 * eps / s). assert (0 < t) by (apply Rdiv_lt_0_compat; lra).
  eapply Rle_trans; [apply (markov _ (fun Z => exp (t * (f Z - E f))) (exp (t * eps))) |].
  - apply exp_pos.
  - left. apply exp_pos.
  - intros Z ?. apply exp_le. nra.
  - replace (-2 * eps ^ 2 / s) with (t ^ 2 * s / 8 + - (t * eps)) by (unfold t; field; lra).
    rewrite exp_plus, exp_Ropp. apply Rmult_le_compat_r; [left; apply Rinv_0_lt_compat, exp_pos |].
    now apply mcdiarmid_mgf.
Qed.

(** With one constant c, at the level exp(-nats). *)
Corollary mcdiarmid_nats {A} (p : nat -> law A) N f c nats epsilon :
  bounded_differences N f (fun _ => c) -> (1 <= N)%nat -> 0 < c -> 0 < nats ->
  c * sqrt (INR N) * sqrt 2 * sqrt nats / 2 <= epsilon ->
  let E := expect (independent p) N in Pr E (fun Z => f Z - E f >= epsilon) <= exp (- nats).
Proof.
  intros B N1%le_INR C L Eps E. simpl in N1. set (e := _ / 2) in Eps.
  assert (0 < e) by (repeat apply Rmult_lt_0_compat; try apply sqrt_lt_R0; lra).
  apply Rle_trans with (Pr E (fun Z => f Z - E f >= e)); [apply Pr_le; intros; lra |].
  eapply Rle_trans; [now apply (mcdiarmid_inequality_holds A p N f _ e B) |].
  apply exp_le. rewrite sum_const, range_length. unfold e, Rdiv. rewrite !Rpow_mult_distr, !pow2_sqrt by lra.
  right. field. lra.
Qed.
