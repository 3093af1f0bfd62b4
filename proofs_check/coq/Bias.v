(** The bias of sample impurity. Each cell of the table falls short of its tangent by at most a square,
    whose mean is known. *)
From Coq Require Import Psatz.
From McDiarmid Require Import Expectation Logarithms Multinomial Tables.

Section Bias.
  Context {A : Type} (K : nat) (label : A -> nat) (V : nat) (branch : A -> nat).
  Context (HK : forall x, (label x < K)%nat) (HV : forall x, (branch x < V)%nat).
  Context (p : law A) (N : nat) (HN : (1 <= N)%nat).
  Notation joint := (joint label branch).
  Notation weight := (weight branch).

  Let positive_size : 0 < INR N.
  Proof. now apply lt_0_INR. Qed.

  Let nonempty (Z : list A) : length Z = N -> Expectation (average Z).
  Proof. intros H. apply sample_expectation. intros ->. simpl in H. lia. Qed.

  Lemma expect_average f : expect (iid p) N (fun Z => average Z f) = mean p f.
  Proof.
    rewrite (expect_ext_length _ _ _ (fun Z => sum Z f * / INR N)), expect_scale_r by now intros Z <-.
    enough (forall n, expect (iid p) n (fun Z => sum Z f) = INR n * mean p f) as -> by (field; lra).
    induction n; [simpl; ring |]. rewrite expect_iid_S, (mean_ext _ _ (fun x => f x + INR n * mean p f)).
    - rewrite mean_plus, mean_const, S_INR. ring.
    - intros. cbn [sum]. now rewrite expect_plus, expect_const, IHn.
  Qed.

  Section Cell.
    Context (v k : nat) (s : R) (Hs : 0 <= s <= 1) (Es : joint (mean p) v k = weight (mean p) v * s).
    Let size Z := sum Z (fun x => indicator (branch x = v)).
    Let count Z := sum Z (fun x => indicator (branch x = v /\ label x = k)).

    (** Given the branch's size, the cell's count has the binomial's variance. *)
    Lemma cell_variance n : forall h : R -> R,
      expect (iid p) n (fun Z => h (size Z) * ((count Z - s * size Z) ^ 2 - s * (1 - s) * size Z)) = 0.
    Proof.
      induction n; intros h; [unfold count, size; simpl; ring |]. set (w := weight (mean p) v) in *.
      rewrite expect_iid_S, <- (E_mean (E := expect _ _)), <- (IHn (fun m => (1 - w) * h m + w * h (1 + m))).
      apply expect_ext. intros Z. set (D := count Z - s * size Z). set (M := D ^ 2 - s * (1 - s) * size Z).
      rewrite (mean_ext _ _ (fun x => h (size Z) * M
        + indicator (branch x = v) * (h (1 + size Z) * (M - 2 * s * D + 2 * s ^ 2 - s) - h (size Z) * M)
        + indicator (branch x = v /\ label x = k) * (h (1 + size Z) * (2 * D - 2 * s + 1)))).
      - rewrite !mean_plus, mean_const, !mean_scale_r. unfold Tables.joint, Pr in Es. rewrite Es.
        unfold w, Tables.weight, Pr. ring.
      - intros x. unfold M, D, count, size. cbn [sum]. fold (count Z) (size Z). indicators; rewrite ?Rplus_0_l; ring.
    Qed.

    Let square Z := weight (average Z) v * (joint (average Z) v k / weight (average Z) v - s) ^ 2.

    Lemma mean_square : expect (iid p) N square <= s * (1 - s) / INR N.
    Proof.
      rewrite <- (Rplus_0_l (_ / _)), <- (cell_variance N (fun m => / m / INR N)) at 1.
      rewrite <- (expect_const (iid p) N (s * (1 - s) / INR N)), <- expect_plus.
      apply expect_le_length. intros Z HZ. unfold square, Tables.weight, Tables.joint, Pr, average.
      fold (count Z) (size Z). rewrite HZ. destruct (Req_dec (size Z) 0) as [-> | ?]; [| right; field; lra].
      rewrite Rinv_0. assert (0 <= s * (1 - s) / INR N) by (apply Rle_mult_inv_pos; nra). lra.
    Qed.

    Definition near_tangent (f : R -> R) (bound : R) := exists slope c, 0 <= c /\ c * (s * (1 - s)) <= bound /\
      forall r, 0 <= r -> (s = 0 -> r = 0) -> 0 <= f s + slope * (r - s) - f r <= c * (r - s) ^ 2.

    Lemma cell_bias f bound : near_tangent f bound ->
      let part E := weight E v * f (joint E v k / weight E v) in
      0 <= part (mean p) - expect (iid p) N (fun Z => part (average Z)) <= bound / INR N.
    Proof.
      intros (slope & c & Hc & Hb & T) part.
      set (line := fun E => (f s - slope * s) * weight E v + slope * joint E v k).
      assert (part (mean p) = expect (iid p) N (fun Z => line (average Z))) as ->.
      { unfold line. rewrite expect_plus, !expect_scale. unfold Tables.weight, Tables.joint, Pr.
        rewrite !expect_average.
        change (part (mean p) = line (mean p)). unfold part, line. rewrite Es.
        destruct (Req_dec (weight (mean p) v) 0) as [-> | ?]; [ring |].
        replace (_ * s / _) with s by now field. ring. }
      rewrite <- expect_minus.
      assert (forall Z, length Z = N -> Forall (possible p) Z ->
        0 <= line (average Z) - part (average Z) <= c * square Z) as B.
      { intros Z HZ%nonempty Hp. unfold line, part, square.
        pose proof (joint_range label branch (average Z) v k) as J.
        pose proof (weight_share label branch (average Z) v k) as W.
        destruct (Req_dec (weight (average Z) v) 0) as [e | ?]; [rewrite e in *; nra |].
        specialize (T (joint (average Z) v k / weight (average Z) v) ltac:(apply Rle_mult_inv_pos; lra)).
        lapply T; [clear T; set (r := _ / _) in *; rewrite <- W; nra |].
        intros e. unfold Tables.joint. rewrite (never_sampled p); [lra | easy |]. rewrite e, Rmult_0_r in Es. exact Es.
        }
      split.
      - rewrite <- (expect_const (iid p) N 0). apply expect_le_possible, B.
      - eapply Rle_trans; [apply expect_le_possible, B |]. rewrite expect_scale.
        pose proof mean_square. pose proof (Rinv_0_lt_compat _ positive_size). unfold Rdiv in *. nra.
    Qed.
  End Cell.

  Lemma branch_law v : exists s, sum (range K) s = 1 /\
    forall k, 0 <= s k <= 1 /\ joint (mean p) v k = weight (mean p) v * s k.
  Proof.
    pose proof (joint_range label branch (mean p) v) as B. destruct (Req_dec (weight (mean p) v) 0) as [e | ?].
    - exists (fun k => Pr (mean p) (fun x => label x = k)). split; [now apply (cells_total (E := mean p)) |].
      intros k. specialize (B k). split; [apply Pr_range | rewrite e in *; lra].
    - exists (fun k => joint (mean p) v k / weight (mean p) v). split.
      + unfold Rdiv. rewrite sum_scale_r, (joint_classes K label branch HK (mean p)). now field.
      + intros k. specialize (B k). pose proof (weight_share label branch (mean p) v k). nra.
  Qed.

  Definition bias (I : impurity) :=
    split_impurity I K label V branch (mean p) - expect (iid p) N (fun Z =>
      split_impurity I K label V branch (average Z)).

  Lemma bias_by_cells (I : impurity) f bound total :
    (forall s, sum (range K) s = 1 -> I K s = sum (range K) (fun k => f (s k)) /\
      sum (range K) (fun k => bound (s k)) = total) ->
    (forall s, 0 <= s <= 1 -> near_tangent s f (bound s)) -> 0 <= bias I <= INR V * total / INR N.
  Proof.
    intros HI T. set (part := fun v k E => weight E v * f (joint E v k / weight E v)).
    assert (forall E, Expectation E ->
      split_impurity I K label V branch E = sum (range V) (fun v => sum (range K) (fun k => part v k E))) as S.
    { intros E HE. apply sum_ext. intros v _. unfold part. rewrite sum_scale. cbv zeta. fold (weight E v).
      destruct (Req_dec (weight E v) 0) as [-> | ?]; [ring |]. f_equal. apply HI.
      unfold Rdiv. rewrite sum_scale_r. fold (joint E v). rewrite (joint_classes K label branch HK E). now field. }
    unfold bias. erewrite (S _ _), expect_ext_length by (intros Z HZ; now apply S, nonempty).
    rewrite (E_sum (E := expect _ _)), <- sum_minus.
    assert (forall g, (forall v, 0 <= g v <= total / INR N) -> 0 <= sum (range V) g <= INR V * total / INR N) as G.
    { intros g Hg. split; [apply sum_nonneg; intros; apply Hg |].
      eapply Rle_trans; [apply sum_le; intros; apply Hg | rewrite sum_const, range_length; lra]. }
    apply G. intros v. destruct (branch_law v) as (s & S1 & Hs).
    rewrite (E_sum (E := expect _ _)), <- sum_minus, <- (proj2 (HI s S1)). unfold Rdiv. rewrite <- sum_scale_r.
    split; [apply sum_nonneg | apply sum_le]; intros k _; destruct (Hs k);
      apply (cell_bias v k (s k)) with (bound := bound (s k)); auto.
  Qed.

  Theorem gini_bias : 0 <= bias gini <= bias_gini (INR V) (INR N).
  Proof.
    replace (bias_gini _ _) with (INR V * 1 / INR N) by (unfold bias_gini; field; lra).
    apply (bias_by_cells gini (fun s => s - s ^ 2) (fun s => s)).
    - intros s H. split; [| easy]. unfold gini. now rewrite sum_minus, <- H.
    - intros s Hs. exists (1 - 2 * s), 1. repeat split; try nra. pose proof (pow2_ge_0 (r - s)). lra.
  Qed.

  Theorem entropy_bias : 0 <= bias entropy <= bias_gain (INR V) (INR K) (INR N).
  Proof.
    pose proof ln_lt_2. assert (0 < / ln 2) by (apply Rinv_0_lt_compat; lra).
    replace (bias_gain _ _ _) with (INR V * ((INR K - 1) / ln 2) / INR N) by (unfold bias_gain; field; lra).
    apply (bias_by_cells entropy (fun s => -1 * (s * log2 s)) (fun s => (1 - s) / ln 2)).
    - intros s S. split; [unfold entropy; rewrite sum_scale; ring |].
      unfold Rdiv. rewrite sum_scale_r, sum_minus, sum_const, range_length, S. ring.
    - intros s [[Hs | <-] H1].
      2: { exists 0, 0. split; [| split]; try lra. intros r _ ->; lra. }
      pose proof (Rinv_0_lt_compat s Hs). exists ((- ln s - 1) / ln 2), (/ s / ln 2).
      split; [nra |]. split; [right; field; lra |]. intros r Hr _.
      enough (0 <= r * ln r - r * ln s - r + s <= / s * (r - s) ^ 2) by (unfold log2, Rdiv; nra).
      replace (/ s * (r - s) ^ 2) with (r * (r / s - 1) - r + s) by (field; lra). destruct Hr as [Hr | <-]; [| lra].
      pose proof (donsker_varadhan s r 0) as L. pose proof (ln_tangent (r / s) (Rdiv_lt_0_compat _ _ Hr Hs)) as U.
      unfold Rdiv in *. rewrite ?exp_0, ln_mult, ln_Rinv in * by easy. specialize (L ltac:(lra) ltac:(lra) ltac:(lra)).
      nra.
  Qed.
End Bias.

Theorem bias_bound_holds : bias_bound.
Proof. intros A p K label V branch N HK HV HN. split; [now apply gini_bias | now apply entropy_bias]. Qed.
