(** Elementary inequalities for exp and ln. *)
From Coq Require Import Reals Lra Psatz.
From Coquelicot Require Import Coquelicot.
From McDiarmid Require Export Hoeffding.
Open Scope R_scope.

Lemma ln_above x : 0 < x -> 1 - / x <= ln x.
Proof. intros H. generalize (ln_tangent _ (Rinv_0_lt_compat _ H)). rewrite ln_Rinv; lra. Qed.

Lemma le_by_slope (f f' : R -> R) a b :
  a <= b -> (forall x, a <= x <= b -> is_derive f x (f' x) /\ 0 <= f' x) -> f a <= f b.
Proof.
  intros [Hab| ->] H; [|lra].
  destruct (MVT_cor2 f f' a b Hab) as (c & E & Hc).
  - intros x Hx. now apply is_derive_Reals, H.
  - assert (0 <= f' c) by (apply H; lra). nra.
Qed.

Lemma exp_quadratic x : 0 <= x -> 1 + x + x ^ 2 / 2 <= exp x.
Proof.
  intros H. enough (exp 0 - 0 - 0 ^ 2 / 2 <= exp x - x - x ^ 2 / 2) by (rewrite exp_0 in *; lra).
  apply (le_by_slope (fun x => exp x - x - x ^ 2 / 2) (fun x => exp x - 1 - x)); [easy|].
  intros y _. split; [auto_derive; [easy|field] | generalize (exp_ineq1_le y); lra].
Qed.

Lemma ln_quadratic r : 0 < r <= 1 -> ln r <= (r - 1) - (r - 1) ^ 2 / 2.
Proof.
  intros H. enough (ln r - r + (r - 1) ^ 2 / 2 <= ln 1 - 1 + (1 - 1) ^ 2 / 2) by (rewrite ln_1 in *; lra).
  apply (le_by_slope (fun r => ln r - r + (r - 1) ^ 2 / 2) (fun r => (r - 1) ^ 2 / r)); [easy|].
  intros x Hx. split; [auto_derive; [lra|field; lra] | apply Rdiv_le_0_compat; [apply pow2_ge_0|lra]].
Qed.

Lemma below_sinh y : 0 <= y -> 2 * y <= exp y - exp (- y).
Proof.
  intros H. enough (exp 0 - exp (- 0) - 2 * 0 <= exp y - exp (- y) - 2 * y) by (rewrite Ropp_0 in *; lra).
  apply (le_by_slope (fun y => exp y - exp (- y) - 2 * y) (fun y => exp y + exp (- y) - 2)); [easy|].
  intros x _. split; [auto_derive; [easy|ring] | generalize (exp_ineq1_le x) (exp_ineq1_le (- x)); lra].
Qed.

(** The Donsker-Varadhan inequality, for one outcome with true mass p and sample mass q. *)
Lemma donsker_varadhan p q h : 0 <= p -> 0 <= q -> (p = 0 -> q = 0) -> q * h + q - p * exp h <= q * ln (q / p).
Proof.
  intros Hp [Hq| <-] H0; [|generalize (exp_pos h); nra].
  assert (0 < p) by lra. assert (0 < q / p) by now apply Rdiv_lt_0_compat.
  generalize (exp_ineq1_le (h - ln (q / p))). unfold Rminus at 2. rewrite exp_plus, exp_Ropp, exp_ln by easy.
  intros T. apply (Rmult_le_compat_l q) in T; [|lra].
  replace (q * (exp h * / (q / p))) with (p * exp h) in T by (field; lra). lra.
Qed.
