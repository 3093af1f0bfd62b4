(** The formulas that the tree compiles, from bounds/expressions.py.
    Do not edit: `python -m mcdiarmid.proofs_check.formal.printing` writes this file. *)
From Coq Require Import Reals.
Open Scope R_scope.

Definition paper_gain (delta : R) (K : R) (N : R) : R :=
  sqrt (2) * sqrt (ln (1 / delta)) * (2 * ln (K) / ln (2) + 6 * ln (2 * N) / ln (2) + 6 * K * ln ((exp 1) * N)
  / ln (2)) / 2 / sqrt (N).

Definition paper_gini (delta : R) (N : R) : R :=
  4 * sqrt (2) * sqrt (ln (1 / delta)) / sqrt (N).

Definition sharp_gain (delta : R) (N : R) : R :=
  sqrt (2) * sqrt (ln (1 / delta)) * (2 * ln (N) / ln (2) + 2 * (N - 1) * ln (1 + 1 / (N - 1)) / ln (2)) / 2 /
  sqrt (N).

Definition sharp_gini (delta : R) (N : R) : R :=
  2 * sqrt (2) * (N - 1) * sqrt (ln (1 / delta)) / sqrt (N) ^ 3.

Definition step_gini (N : R) : R :=
  2 * N / (1 + N).

Definition step_gain (N : R) : R :=
  ln (1 + N) / ln (2) + N * ln (1 + 1 / N) / ln (2).

Definition share_nats (index : R) (scale : R) : R :=
  - ln (scale / (index + scale) / (1 + index + scale)).

Definition subset_nats (size : nat) (slots : nat) : R :=
  ln (INR (fact (slots))) + ln (INR ((slots) / 2)) - ln (INR (fact (size))) - ln (INR (fact (slots - size))).

Definition log_tail (a : nat) (b : nat) (c : nat) (d : nat) : R :=
  ln (INR (fact (a + b))) + ln (INR (fact (a + c))) + ln (INR (fact (b + d))) + ln (INR (fact (c + d))) - ln
  (INR (fact (a))) - ln (INR (fact (b))) - ln (INR (fact (c))) - ln (INR (fact (d))) - ln (INR (fact (a + b +
  c + d))) - ln (1 - INR b * INR c / (1 + INR a) / (1 + INR d)).

Definition pooling_nats (K : R) : R :=
  K * ln (2) + ln (1 - Rpower (2) (1 - K)).

Definition wealth_nats (lost : R) (stake : R) (won : R) : R :=
  - won * ln (1 + stake) - lost * ln (1 - stake).

Definition margin_gini (branches : R) (N : R) (nats : R) : R :=
  branches / N + 2 * sqrt (2) * sqrt (nats) * (N - 1) / sqrt (N) ^ 3.

Definition margin_gain (branches : R) (K : R) (N : R) (nats : R) : R :=
  branches * (K - 1) / N / ln (2) + sqrt (2) * sqrt (nats) * (2 * ln (N) / ln (2) + 2 * (N - 1) * ln (1 + 1 /
  (N - 1)) / ln (2)) / 2 / sqrt (N).

Definition radius (beta : R) (N : R) : R :=
  sqrt (2) * sqrt (beta) / sqrt (N).

Definition shortfall (gain : R) (radius : R) (rival_gain : R) (rival_radius : R) : R :=
  (rival_radius + sqrt (rival_gain)) ^ 2 - Rmax (0) (sqrt (gain) - radius) ^ 2.

Definition holdout_weight (stake : R) : R :=
  (- stake - ln (1 - stake)) / 2 / stake / (1 - 2 * (- stake - ln (1 - stake)) / stake).

Definition holdout_margin (delta : R) (index : R) (N : R) (nats : R) (stake : R) : R :=
  (2 * nats + 2 * ln (16 + index) + 2 * ln (17 + index) - 8 * ln (2) - 2 * ln (delta)) / N / stake.

Definition c_paper_gain (K : R) (N : R) : R :=
  (2 * ln (K) / ln (2) + 6 * ln (2 * N) / ln (2) + 6 * K * ln ((exp 1) * N) / ln (2)) / N.

Definition c_paper_gini (N : R) : R :=
  8 / N.

Definition c_sharp_gain (N : R) : R :=
  (2 * ln (N) / ln (2) + 2 * (N - 1) * ln (1 + 1 / (N - 1)) / ln (2)) / N.

Definition c_sharp_gini (N : R) : R :=
  4 * (N - 1) / N ^ 2.

Definition beta_equation (beta : R) (dof : R) (nats : R) : R :=
  beta - dof - nats - dof * ln (beta / dof).

Definition beta_of_excess (dof : R) (excess : R) : R :=
  dof * (1 + excess).

Definition beta_start (dof : R) (nats : R) : R :=
  nats / dof + sqrt (2) * sqrt (nats) / sqrt (dof).

Definition beta_step (dof : R) (excess : R) (nats : R) : R :=
  excess - (1 + excess) * (excess - nats / dof - ln (1 + excess)) / excess.

Definition bias_gini (branches : R) (N : R) : R :=
  branches / N.

Definition bias_gain (branches : R) (K : R) (N : R) : R :=
  branches * (K - 1) / N / ln (2).
