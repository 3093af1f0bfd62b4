(** The formulas that the tree compiles, from bounds/expressions.py and bounds/holdout.py.
    Do not edit: `python -m mcdiarmid.proofs_check.formal.printing` writes this file. *)
From Coq Require Import Reals.
Open Scope R_scope.

(** Theorem 1's epsilon (Eq. 29): N * c_paper_gain * sqrt(ln(1 / delta) / (2N)). *)
Definition paper_gain (delta : R) (K : R) (N : R) : R :=
  sqrt (2) * sqrt (ln (1 / delta)) * (2 * ln (K) / ln (2) + 6 * ln (2 * N) / ln (2) + 6 * K * ln ((exp 1) * N)
  / ln (2)) / 2 / sqrt (N).

(** Theorem 2's epsilon (Eq. 37): the same with c_paper_gini. *)
Definition paper_gini (delta : R) (N : R) : R :=
  4 * sqrt (2) * sqrt (ln (1 / delta)) / sqrt (N).

(** The sharp epsilon for information gain: the same with c_sharp_gain. *)
Definition sharp_gain (delta : R) (N : R) : R :=
  sqrt (2) * sqrt (ln (1 / delta)) * (2 * ln (N) / ln (2) + 2 * (N - 1) * ln (1 + 1 / (N - 1)) / ln (2)) / 2 /
  sqrt (N).

(** The sharp epsilon for Gini gain: the same with c_sharp_gini. *)
Definition sharp_gini (delta : R) (N : R) : R :=
  2 * sqrt (2) * (N - 1) * sqrt (ln (1 / delta)) / sqrt (N) ^ 3.

(** The most that adding one example to n raises n * Gini impurity. *)
Definition step_gini (N : R) : R :=
  2 * N / (1 + N).

(** The most that adding one example to n raises n * entropy, in bits. *)
Definition step_gain (N : R) : R :=
  ln (1 + N) / ln (2) + N * ln (1 + 1 / N) / ln (2).

(** Minus the logarithm of a share of delta; the shares for index = 0, 1, ... sum to 1. *)
Definition share_nats (index : R) (scale : R) : R :=
  - ln (scale / (index + scale) / (1 + index + scale)).

(** Minus the logarithm of one subset's share of delta, among the subsets of up to half the slots. *)
Definition subset_nats (size : nat) (slots : nat) : R :=
  ln (INR (fact (slots))) + ln (INR ((slots) / 2)) - ln (INR (fact (size))) - ln (INR (fact (slots - size))).

(** At least ln(the chance that the table [[a, b], [c, d]], given its margins, has so high an a). *)
Definition log_tail (a : nat) (b : nat) (c : nat) (d : nat) : R :=
  ln (INR (fact (a + b))) + ln (INR (fact (a + c))) + ln (INR (fact (b + d))) + ln (INR (fact (c + d))) - ln
  (INR (fact (a))) - ln (INR (fact (b))) - ln (INR (fact (c))) - ln (INR (fact (d))) - ln (INR (fact (a + b +
  c + d))) - ln (1 - INR b * INR c / (1 + INR a) / (1 + INR d)).

(** The logarithm of the number of ways to pool the classes into a first and a second group. *)
Definition pooling_nats (K : R) : R :=
  K * ln (2) + ln (1 - Rpower (2) (1 - K)).

(** Minus the logarithm of the wealth, from 1, after staking a share of it on each of many even bets. *)
Definition wealth_nats (lost : R) (stake : R) (won : R) : R :=
  - won * ln (1 + stake) - lost * ln (1 - stake).

(** The sharp Gini epsilon at level exp(-nats), plus the bias of sample Gini impurity. *)
Definition margin_gini (branches : R) (N : R) (nats : R) : R :=
  branches / N + 2 * sqrt (2) * sqrt (nats) * (N - 1) / sqrt (N) ^ 3.

(** The sharp gain epsilon at level exp(-nats), plus the bias of sample entropy. *)
Definition margin_gain (branches : R) (K : R) (N : R) (nats : R) : R :=
  branches * (K - 1) / N / ln (2) + sqrt (2) * sqrt (nats) * (2 * ln (N) / ln (2) + 2 * (N - 1) * ln (1 + 1 /
  (N - 1)) / ln (2)) / 2 / sqrt (N).

(** How far the root of a Gini gain can be from its sample value, when n * KL divergence is at most beta. *)
Definition radius (beta : R) (N : R) : R :=
  sqrt (2) * sqrt (beta) / sqrt (N).

(** The most by which a rival's true Gini gain can exceed the chosen candidate's. *)
Definition shortfall (gain : R) (radius : R) (rival_gain : R) (rival_radius : R) : R :=
  (rival_radius + sqrt (rival_gain)) ^ 2 - Rmax (0) (sqrt (gain) - radius) ^ 2.

(** What a squared difference of Brier losses costs, at this stake. *)
Definition holdout_weight (stake : R) : R :=
  (- stake - ln (1 - stake)) / 2 / stake / (1 - 2 * (- stake - ln (1 - stake)) / stake).

(** What the level costs on n rows, at this stake, for the part exp(-nats) of a split's level. *)
Definition holdout_margin (delta : R) (index : R) (N : R) (nats : R) (stake : R) : R :=
  (2 * nats + 2 * ln (16 + index) + 2 * ln (17 + index) - 8 * ln (2) - 2 * ln (delta)) / N / stake.

(** Theorem 1's bound on how far replacing one example moves f. *)
Definition c_paper_gain (K : R) (N : R) : R :=
  (2 * ln (K) / ln (2) + 6 * ln (2 * N) / ln (2) + 6 * K * ln ((exp 1) * N) / ln (2)) / N.

(** Theorem 2's bound on how far replacing one example moves f. *)
Definition c_paper_gini (N : R) : R :=
  8 / N.

(** The most that replacing one example moves f, for information gain. *)
Definition c_sharp_gain (N : R) : R :=
  (2 * ln (N) / ln (2) + 2 * (N - 1) * ln (1 + 1 / (N - 1)) / ln (2)) / N.

(** The most that replacing one example moves f, for Gini gain. *)
Definition c_sharp_gini (N : R) : R :=
  4 * (N - 1) / N ^ 2.

(** Its root above dof is the threshold for N * mutual information, at level exp(-nats). *)
Definition beta_equation (beta : R) (dof : R) (nats : R) : R :=
  beta - dof - nats - dof * ln (beta / dof).

(** Newton's method finds that root through excess = beta / dof - 1. *)
Definition beta_of_excess (dof : R) (excess : R) : R :=
  dof * (1 + excess).

(** The excess from which Newton's method starts. *)
Definition beta_start (dof : R) (nats : R) : R :=
  nats / dof + sqrt (2) * sqrt (nats) / sqrt (dof).

(** The excess after one more of Newton's steps. *)
Definition beta_step (dof : R) (excess : R) (nats : R) : R :=
  excess - (1 + excess) * (excess - nats / dof - ln (1 + excess)) / excess.

(** A bound on how far a split's sample Gini impurity is low, on average. *)
Definition bias_gini (branches : R) (N : R) : R :=
  branches / N.

(** A bound on how far a split's sample entropy is low, on average. *)
Definition bias_gain (branches : R) (K : R) (N : R) : R :=
  branches * (K - 1) / N / ln (2).
