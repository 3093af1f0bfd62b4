(** Theorems 1 and 2, and their sharp forms. *)
From McDiarmid Require Import Expectation Hoeffding Inequality Differences.

Lemma step_gain_range n : 0 <= n -> ln (1 + n) / ln 2 <= step_gain n <= (ln (1 + n) + 1) / ln 2.
Proof.
  intros N. unfold step_gain. pose proof (Rinv_0_lt_compat _ ln_2_pos).
  enough (0 <= n * ln (1 + 1 / n) <= 1) by (split; nra). destruct N as [N | <-]; [| lra].
  assert (0 < 1 / n) by (apply Rdiv_lt_0_compat; lra). assert (n * (1 / n) = 1) by (field; lra).
  assert (ln 1 < ln (1 + 1 / n) <= 1 + 1 / n - 1) by (split; [apply ln_increasing | apply ln_tangent]; lra).
  rewrite ln_1 in *. split; nra.
Qed.

Lemma ln_nonneg x : 1 <= x -> 0 <= ln x.
Proof. rewrite <- ln_1. intros [H | <-]; [left; apply ln_increasing |]; lra. Qed.

Lemma c_sharp_gain_step N : c_sharp_gain N = 2 * step_gain (N - 1) / N.
Proof. unfold c_sharp_gain, step_gain. replace (1 + (N - 1)) with N; lra. Qed.

Lemma c_sharp_gini_step N : 1 <= N -> c_sharp_gini N = 2 * step_gini (N - 1) / N.
Proof. intros. unfold c_sharp_gini, step_gini. field. lra. Qed.

Lemma c_sharp_pos N : 2 <= N -> 0 < c_sharp_gain N /\ 0 < c_sharp_gini N.
Proof.
  intros H. rewrite c_sharp_gain_step. split; apply Rdiv_lt_0_compat; try nra.
  destruct (step_gain_range (N - 1)) as [L _]; [lra |].
  enough (0 < ln (1 + (N - 1)) / ln 2) by lra.
  apply Rdiv_lt_0_compat; [rewrite <- ln_1; apply ln_increasing; lra | apply ln_2_pos].
Qed.

Lemma c_paper_gain_large K N : 1 <= K -> 1 <= N -> 2 * step_gain (N - 1) / N < c_paper_gain K N.
Proof.
  intros HK HN. apply Rmult_lt_compat_r; [apply Rinv_0_lt_compat; lra |].
  destruct (step_gain_range (N - 1)) as [_ U]; [lra |]. replace (1 + (N - 1)) with N in U by lra.
  rewrite !ln_mult, ln_exp by (try apply exp_pos; lra).
  generalize (ln_nonneg _ HK), (ln_nonneg _ HN), ln_2_pos, (Rinv_0_lt_compat _ ln_2_pos). intros.
  assert (2 * (ln N + 1) < 2 * ln K + 6 * (ln 2 + ln N) + 6 * K * (1 + ln N)) by nra. nra.
Qed.

Theorem adding_one_holds : adding_one.
Proof.
  intros A K label V a Z x L N rise. unfold rise, N. rewrite <- S_INR.
  pose proof entropy_rises. pose proof gini_rises.
  split; apply least_rises; eauto using pos_INR, step_nonneg; intros s;
    now apply (split_rises _ K label V L) with (u := []).
Qed.

Theorem sharp_constants_holds : sharp_constants.
Proof.
  intros K N H%le_INR. simpl in H. split; intros A label V a b L.
  - apply (lead_differences _ _ _ _ L _ entropy_rises). rewrite c_sharp_gain_step. lra.
  - apply (lead_differences _ _ _ _ L _ gini_rises). rewrite c_sharp_gini_step; lra.
Qed.

Lemma paper_constant_gini K N : (1 <= N)%nat -> sensitivity gini K N (c_paper_gini (INR N)).
Proof.
  intros H%le_INR A label V a b L. simpl in H. apply (lead_differences _ _ _ _ L _ gini_rises).
  assert (0 < / INR N) by (apply Rinv_0_lt_compat; lra). apply Rmult_le_compat_r; [lra |].
  replace (step_gini _) with (2 - 2 * / INR N) by (unfold step_gini; field; lra). lra.
Qed.

Theorem paper_constants_holds : paper_constants.
Proof.
  intros K N HK%le_INR HN. split; [apply le_INR in HN | now apply paper_constant_gini]. intros A label V a b L.
  apply (lead_differences _ _ _ _ L _ entropy_rises). left. now apply c_paper_gain_large.
Qed.

Lemma valid_from_sensitivity I K N c delta epsilon :
  sensitivity I K N c -> (1 <= N)%nat -> 0 < c -> 0 < delta < 1 ->
  (forall r, 0 < r -> INR N = r * r -> sqrt (INR N) = r -> epsilon = c * r * sqrt 2 * sqrt (ln (1 / delta)) / 2) ->
  valid_bound I K N epsilon delta.
Proof.
  intros S HN C D Eps A p label V a b L E f. pose proof (lt_0_INR _ HN).
  assert (Nats : ln (1 / delta) = - ln delta) by (rewrite ln_quotient, ln_1; lra).
  apply Rle_trans with (Pr E (fun Z => f Z - E f >= epsilon)); [apply Pr_le; intros; lra |].
  replace delta with (exp (- ln (1 / delta))) by (rewrite Nats, Ropp_involutive; now apply exp_ln).
  apply (mcdiarmid_nats p N f c); auto.
  - now apply S.
  - assert (ln delta < ln 1) by now apply ln_increasing. rewrite ln_1 in *. lra.
  - right. symmetry. apply Eps; [now apply sqrt_lt_R0 | rewrite sqrt_sqrt; lra | easy].
Qed.

Theorem theorem_1_holds : theorem_1.
Proof.
  intros K N delta HK HN D. pose proof ln_2_pos.
  eapply valid_from_sensitivity; auto; [now apply paper_constants_holds | |].
  - apply le_INR in HK, HN. eapply Rle_lt_trans; [| now apply c_paper_gain_large]. simpl in HN.
    apply Rle_mult_inv_pos; [| lra]. enough (0 <= step_gain (INR N - 1)) by lra.
    apply (step_nonneg _ _ entropy_rises). lra.
  - intros r R Square Root. unfold paper_gain, c_paper_gain. rewrite Root, Square. field. lra.
Qed.

Theorem theorem_2_holds : theorem_2.
Proof.
  intros K N delta HN D. eapply valid_from_sensitivity; auto; [now apply paper_constant_gini | |].
  - apply Rdiv_lt_0_compat; [lra | now apply lt_0_INR].
  - intros r R Square Root. unfold paper_gini, c_paper_gini. rewrite Root, Square. field. lra.
Qed.

Theorem sharp_theorems_holds : sharp_theorems.
Proof.
  intros K N delta HN D. pose proof ln_2_pos.
  destruct (sharp_constants_holds K N HN), (c_sharp_pos _ (le_INR _ _ HN)).
  split; (eapply valid_from_sensitivity; eauto; [lia |]); intros r R Square Root.
  - unfold sharp_gain, c_sharp_gain. rewrite Root, Square. field. lra.
  - unfold sharp_gini, c_sharp_gini. rewrite Root, Square. field. lra.
Qed.
