(** The margin, from McDiarmid's inequality and the bias; the radius, from the root-gain lemma and the
    multinomial's tail. *)
From Coq Require Import Psatz.
From McDiarmid Require Import Expectation Hoeffding Inequality Paper Multinomial Tables RootGain Bias.

Lemma more_branches {A} {E : (A -> R) -> R} {HE : Expectation E} I K label V V' branch :
  below V branch -> (V <= V')%nat ->
  split_impurity I K label V' branch E = split_impurity I K label V branch E.
Proof.
  intros HV. induction 1 as [| W ? <-]; [easy |]. unfold split_impurity. rewrite sum_range_S. cbv zeta.
  rewrite (Pr_never (E := E) (fun x => branch x = W)); [ring |]. intros x. specialize (HV x). lia.
Qed.

Lemma margin_from_bias {A} (p : law A) I K label V a V' b N c nats margin :
  below K label -> below V a -> below V' b -> (1 <= N)%nat -> 0 < nats -> sensitivity I K N c -> 0 < c ->
  0 <= bias K label V' b p N I -> c * sqrt (INR N) * sqrt 2 * sqrt nats / 2 + bias K label V a p N I <= margin ->
  let ahead E := gain I K label V a E - gain I K label V' b E in
  Pr (expect (iid p) N) (fun Z => ahead (average Z) - ahead (mean p) >= margin) <= exp (- nats).
Proof.
  intros HK Ha Hb HN Hn S Hc Bb Ba ahead. set (f := lead I K label (V + V') [a] [b]).
  assert (forall Z, length Z = N ->
    f Z = split_impurity I K label V' b (average Z) - split_impurity I K label V a (average Z)) as F.
  { intros Z HZ. assert (Expectation (average Z)) by (apply sample_expectation; intros ->; simpl in HZ; lia).
    unfold f, lead, least. f_equal; apply more_branches; auto; lia. }
  eapply Rle_trans; [| apply (mcdiarmid_nats (fun _ => p) N f c nats _ (S _ _ _ _ _ HK) HN Hc Hn (Rle_refl _))].
  change (independent (fun _ => p)) with (iid p). apply Pr_le_possible. intros Z HZ _.
  rewrite (expect_ext_length _ _ _ _ F), (F Z HZ), expect_minus. unfold ahead, gain, bias in *. lra.
Qed.

Theorem margin_bound_holds : margin_bound.
Proof.
  intros A p K label V a V' b N nats HK Ha Hb HN Hn. assert (1 <= N)%nat as H1 by lia.
  destruct (sharp_constants_holds K N HN) as [S1 S2], (c_sharp_pos _ (le_INR _ _ HN)).
  pose proof ln_2_pos. pose proof (lt_0_INR _ H1) as P. pose proof (sqrt_lt_R0 _ P).
  assert (INR N = sqrt (INR N) * sqrt (INR N)) as Square by (rewrite sqrt_sqrt; lra).
  split; eapply margin_from_bias; eauto.
  - now apply gini_bias.
  - eapply Rle_trans; [now apply Rplus_le_compat_l, gini_bias |]. unfold margin_gini, bias_gini, c_sharp_gini.
    set (r := sqrt (INR N)) in *. clearbody r. rewrite Square. right. field. lra.
  - now apply entropy_bias.
  - eapply Rle_trans; [now apply Rplus_le_compat_l, entropy_bias |]. unfold margin_gain, bias_gain, c_sharp_gain.
    set (r := sqrt (INR N)) in *. clearbody r. rewrite Square. right. field. lra.
Qed.

Theorem radius_bound_holds : radius_bound.
Proof.
  intros A p K label V branch N beta nats HK HV HN [Hd Hb] root. pose proof (lt_0_INR _ HN) as P.
  rewrite <- mult_INR in *. destruct (V * K)%nat as [| d] eqn:D; [simpl in Hd; lra |].
  replace (INR (S d) - 1) with (INR d) in * by (rewrite S_INR; ring).
  eapply Rle_trans; [| apply (beta_tail (E := expect (iid p) N) (divergence p (cell K label branch)) d beta); auto].
  2: { intros. apply multinomial_mgf; [| easy]. intros x. specialize (HK x). specialize (HV x). unfold cell. nia. }
  apply Pr_le_possible. intros Z HZ Hp H.
  pose proof (root_gain K label V branch HK HV p Z ltac:(intros ->; simpl in HZ; lia) Hp) as G.
  fold (root (mean p)) (root (average Z)) in G. rewrite HZ, <- pow2_abs in G.
  assert (radius beta (INR N) = sqrt (2 * beta / INR N)) as E.
  { rewrite sqrt_div, sqrt_mult by lra. unfold radius. field. now apply Rgt_not_eq, sqrt_lt_R0. }
  rewrite E in H. apply Rge_le in H. pose proof (pow_incr _ _ 2 (conj (sqrt_pos _) H)) as Q.
  rewrite pow2_sqrt in Q by (apply Rle_mult_inv_pos; lra). apply (Rmult_le_compat_l (INR N)) in Q; [| lra].
  replace (INR N * (2 * beta / INR N)) with (2 * beta) in Q by (field; lra). lra.
Qed.
