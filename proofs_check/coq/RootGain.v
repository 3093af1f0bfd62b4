(** The root-gain lemma: the roots of the true and the sample Gini gain differ by at most the root of
    twice the divergence. *)
From Coq Require Import Psatz.
From McDiarmid Require Import Expectation Multinomial Tables RootGainBranch.

(** The triangle inequality, for squared lengths a and b and a bound c on the squared distance. *)
Definition within (a b c : R) := 0 <= a /\ 0 <= b /\ (sqrt a - sqrt b) ^ 2 <= c.

Lemma within_iff a b c : within a b c <-> 0 <= a /\ 0 <= b /\ a + b - 2 * sqrt (a * b) <= c.
Proof.
  split; intros (Ha & Hb & H); repeat split; try easy;
    pose proof (sqrt_sqrt a Ha); pose proof (sqrt_sqrt b Hb); rewrite ?sqrt_mult in * by easy; lra.
Qed.

Lemma within_squares x y : within (x ^ 2) (y ^ 2) ((x - y) ^ 2).
Proof.
  apply within_iff. repeat split; try apply pow2_ge_0.
  replace (x ^ 2 * y ^ 2) with (x * y)² by (unfold Rsqr; ring). rewrite sqrt_Rsqr_abs. pose proof (Rle_abs (x * y)).
  lra.
Qed.

Lemma within_sum {A} (l : list A) a b c : (forall i, within (a i) (b i) (c i)) -> within (sum l a) (sum l b) (sum l c).
Proof.
  intros H. induction l as [| i l IH]; simpl; [unfold within; rewrite sqrt_0; lra |].
  specialize (H i). rewrite within_iff in *. destruct H as (A1 & B1 & H), IH as (A2 & B2 & IH).
  pose proof (sqrt_cauchy (sqrt (a i)) (sqrt (sum l a)) (sqrt (b i)) (sqrt (sum l b))) as C.
  rewrite !Rsqr_sqrt in C by easy. rewrite !sqrt_mult in * by lra. lra.
Qed.

Section RootGain.
  Context {A : Type} (K : nat) (label : A -> nat) (V : nat) (branch : A -> nat).
  Context (HK : forall x, (label x < K)%nat) (HV : forall x, (branch x < V)%nat).
  Notation joint := (joint label branch).
  Notation weight := (weight branch).

  Section OneTable.
    Context (E : (A -> R) -> R) {HE : Expectation E}.

    Definition class_share k := Pr E (fun x => label x = k).
    Definition deviation (c : nat -> R) v k := sqrt (weight E v) * (joint E v k / weight E v - c k).
    Definition spread c := sum (range V) (fun v => sum (range K) (fun k => deviation c v k ^ 2)).

    Lemma class_shares : shares (range K) class_share.
    Proof. split; [intros; apply Pr_range | now apply cells_total]. Qed.

    (** The gain is the least spread, over centres c. *)
    Lemma spread_gain c : spread c = gain gini K label V branch E + sum (range K) (fun k => (class_share k - c k) ^ 2).
    Proof.
      set (squares := fun v => weight E v * sum (range K) (fun k => (joint E v k / weight E v) ^ 2)).
      assert (sum (range V) (weight E) = 1) as T by now apply cells_total.
      unfold gain, spread. change (split_impurity gini K label V branch E)
        with (sum (range V) (fun v => weight E v * gini K (fun k => joint E v k / weight E v))).
      rewrite (sum_ext (range V) _ (fun v =>
        squares v + sum (range K) (fun k => weight E v * c k ^ 2 - joint E v k * (2 * c k)))).
      2: { intros v _. unfold squares. rewrite <- sum_scale, <- sum_plus. apply sum_ext. intros k _.
           unfold deviation. rewrite Rpow_mult_distr, pow2_sqrt by apply Pr_range.
           pose proof (f_equal (Rmult (c k)) (weight_share label branch E v k)). lra. }
      rewrite sum_plus, sum_swap, (sum_ext (range K) _ (fun k => (class_share k - c k) ^ 2 - class_share k ^ 2)),
        sum_minus.
      2: { intros k _. rewrite sum_minus, !sum_scale_r, T, joint_branches by easy. unfold class_share. ring. }
      rewrite (sum_ext (range V) (fun v => weight E v * gini K (fun k => joint E v k / weight E v)) (fun v =>
        weight E v - squares v)), sum_minus, T.
      - unfold gini, class_share. ring.
      - intros. unfold gini, squares. ring.
    Qed.

    Lemma gain_is_spread : gain gini K label V branch E = spread class_share.
    Proof. rewrite spread_gain, sum_zero; intros; ring. Qed.

    Lemma gain_below_spread c : gain gini K label V branch E <= spread c.
    Proof.
      rewrite spread_gain. rewrite <- (Rplus_0_r (gain _ _ _ _ _ _)) at 1.
      apply Rplus_le_compat_l, sum_nonneg. intros. apply pow2_ge_0.
    Qed.

    Lemma gini_gain_nonneg : 0 <= gain gini K label V branch E.
    Proof. rewrite gain_is_spread. do 2 (apply sum_nonneg; intros). apply pow2_ge_0. Qed.

    (** A branch's class shares. Any will do for an empty branch. *)
    Lemma branch_shares c v : exists p, shares (range K) p /\ forall k,
      joint E v k = sqrt (weight E v) ^ 2 * p k /\ deviation c v k = sqrt (weight E v) * (p k - c k).
    Proof.
      rewrite pow2_sqrt by apply Pr_range. unfold deviation. pose proof (joint_range label branch E v) as B.
      destruct (Req_dec (weight E v) 0) as [e | ?].
      - exists class_share. split; [apply class_shares |]. intros k. specialize (B k). rewrite e, sqrt_0 in *. lra.
      - exists (fun k => joint E v k / weight E v). repeat split; intros.
        + specialize (B k). apply Rle_mult_inv_pos; lra.
        + unfold Rdiv. rewrite sum_scale_r, joint_classes by easy. now field.
        + now field.
    Qed.
  End OneTable.

  Section TwoTables.
    Context (E F : (A -> R) -> R) {HE : Expectation E} {HF : Expectation F}.
    Hypothesis support : forall v k, joint E v k = 0 -> joint F v k = 0.
    Let KL := F (fun x => ln (joint F (branch x) (label x) / joint E (branch x) (label x))).

    Lemma spreads_within c : shares (range K) c -> (sqrt (spread E c) - sqrt (spread F c)) ^ 2 <= 2 * KL.
    Proof.
      intros Hc. eapply Rle_trans.
      { apply (within_sum (range V)). intros v. apply within_sum. intros k. apply within_squares. }
      unfold KL. rewrite (E_by_table K label V branch HK HV F (fun v k => ln (joint F v k / joint E v k))).
      eapply Rle_trans; [apply sum_le with
        (g := fun v => 2 * (sum (range K) (fun k =>
          joint F v k * ln (joint F v k / joint E v k)) - weight F v + weight E v)) |].
      2: { rewrite sum_scale, sum_plus, sum_minus. unfold Tables.weight. rewrite !cells_total by easy. lra. }
      intros v _. destruct (branch_shares E c v) as (p & Hp & Ep), (branch_shares F c v) as (q & Hq & Eq).
      erewrite sum_ext by (intros k _; now rewrite (proj2 (Ep k)), (proj2 (Eq k))).
      eapply Rle_trans; [apply root_gain_branch; auto using sqrt_pos |].
      - intros k. rewrite <- (proj1 (Ep k)), <- (proj1 (Eq k)). apply support.
      - erewrite sum_ext by (intros k _; now rewrite <- (proj1 (Ep k)), <- (proj1 (Eq k))).
        rewrite !pow2_sqrt by apply Pr_range. lra.
    Qed.

    Lemma root_gain_tables :
      (sqrt (gain gini K label V branch E) - sqrt (gain gini K label V branch F)) ^ 2 <= 2 * KL.
    Proof.
      pose proof (spreads_within _ (class_shares E)) as H1. pose proof (spreads_within _ (class_shares F)) as H2.
      rewrite <- gain_is_spread in H1, H2 by easy.
      pose proof (sqrt_le_1_alt _ _ (gain_below_spread E (class_share F))).
      pose proof (sqrt_le_1_alt _ _ (gain_below_spread F (class_share E))).
      destruct (Rle_dec (sqrt (gain gini K label V branch E)) (sqrt (gain gini K label V branch F)));
        [clear H2 | clear H1]; nra.
    Qed.
  End TwoTables.

  (** The number of an example's cell in the table. *)
  Definition cell x := (branch x * K + label x)%nat.

  Theorem root_gain (p : law A) Z : Z <> [] -> Forall (possible p) Z ->
    INR (length Z) * (sqrt (gain gini K label V branch (mean p)) - sqrt (gain gini K label V branch (average Z))) ^ 2
    <= 2 * divergence p cell Z.
  Proof.
    intros HZ%sample_expectation Hp.
    eapply Rle_trans; [apply Rmult_le_compat_l; [apply pos_INR | apply (root_gain_tables (mean p) (average Z))] |].
    { intros v k. now apply never_sampled. }
    unfold divergence. rewrite sum_as_average, Rmult_comm, Rmult_assoc, (Rmult_comm (average _ _)).
    right. do 2 f_equal. apply E_ext. intros x.
    assert (forall y, branch y = branch x /\ label y = label x <-> cell y = cell x).
    { intros y. unfold cell. split; [now intros [-> ->] |]. rewrite !(Nat.mul_comm _ K). now apply Nat.div_mod_unique. }
    do 2 f_equal; now apply Pr_ext.
  Qed.
End RootGain.
