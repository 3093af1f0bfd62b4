(** Brier's loss: its mean, the cost of putting a sample's shares for the true ones, and Fan's inequality. *)
From Coq Require Import Psatz.
From Coquelicot Require Import Rcomplements Hierarchy Derive AutoDerive.
From McDiarmid Require Import Expectation Logarithms Multinomial Tables.

Lemma fan_inequality stake x : 0 < stake < 1 -> -1 <= x ->
  exp (stake * x - (- ln (1 - stake) - stake) * x ^ 2) <= 1 + stake * x.
Proof.
  intros Hs Hx. set (psi := - ln _ - _).
  assert (stake ^ 2 <= 2 * psi) by (pose proof (ln_quadratic (1 - stake)); unfold psi; lra).
  rewrite <- (exp_ln (1 + stake * x)) by nra. apply exp_le.
  set (h := fun x => ln (1 + stake * x) - stake * x + psi * x ^ 2). enough (0 <= h x) by (unfold h in *; lra).
  set (bracket := fun y => 2 * psi * (1 + stake * y) - stake ^ 2).
  assert (forall y z, y <= z -> bracket y <= bracket z) as Rises.
  { intros. unfold bracket. assert (0 <= psi * stake) by nra. nra. }
  assert (forall sign a b, -1 <= a <= b -> (forall y, a <= y <= b -> 0 <= sign * y * bracket y) ->
    sign * h a <= sign * h b) as Slope.
  { intros sign a b Hab S.
    apply (le_by_slope (fun y => sign * h y) (fun y => sign * y * bracket y / (1 + stake * y))); [easy |].
    intros y Hy. assert (0 < 1 + stake * y) by nra. split; [| apply Rle_mult_inv_pos; auto].
    unfold h, bracket. auto_derive; [easy | field; lra]. }
  assert (h 0 = 0) by (unfold h; rewrite Rmult_0_r, Rplus_0_r, ln_1; ring).
  assert (h (-1) = 0) by (unfold h, psi; replace (1 + stake * -1) with (1 - stake); ring).
  assert (0 <= bracket 0) by (unfold bracket; lra). clearbody h bracket.
  destruct (Rle_lt_dec 0 x); [| destruct (Rle_lt_dec 0 (bracket x))].
  - enough (1 * h 0 <= 1 * h x) by lra. apply Slope; [lra |]. intros y Hy. specialize (Rises 0 y). nra.
  - enough (-1 * h x <= -1 * h 0) by lra. apply Slope; [lra |]. intros y Hy. specialize (Rises x y). nra.
  - enough (1 * h (-1) <= 1 * h x) by lra. apply Slope; [lra |]. intros y Hy. specialize (Rises y x). nra.
Qed.

Section Brier.
  Variable K : nat.
  Implicit Types f g : nat -> R.

  Definition distance f g := sum (range K) (fun k => (f k - g k) ^ 2).
  Definition brier f (y : nat) := distance (fun k => indicator (y = k)) f.
  Definition forecast f := (forall k, 0 <= f k) /\ sum (range K) f <= 1.
  Let norm f := sum (range K) (fun k => f k ^ 2).

  Lemma distance_nonneg f g : 0 <= distance f g.
  Proof. apply sum_nonneg. intros. apply pow2_ge_0. Qed.

  Lemma distance_self f : distance f f = 0.
  Proof. apply sum_zero. intros. ring. Qed.

  Lemma distance_below f g : forecast f -> forecast g -> distance f g <= 2.
  Proof.
    intros [F0 F1] [G0 G1]. apply Rle_trans with (sum (range K) (fun k => f k + g k)); [| rewrite sum_plus; lra].
    apply sum_le. intros k Hk. pose proof (term_le_sum _ f k (fun k _ => F0 k) Hk).
    pose proof (term_le_sum _ g k (fun k _ => G0 k) Hk). specialize (F0 k). specialize (G0 k). nra.
  Qed.

  Lemma brier_below f y : (y < K)%nat -> forecast f -> brier f y <= 2.
  Proof.
    intros Hy. apply distance_below. split; [intros; apply indicator_range |].
    rewrite <- (sum_range_pick K y (fun _ => 1) Hy). apply sum_le. intros. lra.
  Qed.

  Lemma brier_expanded f y : (y < K)%nat -> brier f y = 1 - 2 * f y + norm f.
  Proof.
    intros Hy. rewrite <- (sum_range_pick K y (fun k => 1 - 2 * f k) Hy). unfold norm. rewrite <- sum_plus.
    apply sum_ext. intros. indicators.
  Qed.

  Lemma brier_mean q f : sum (range K) q = 1 -> sum (range K) (fun k => q k * brier f k) = gini K q + distance q f.
  Proof.
    intros H. rewrite (sum_ext _ _ (fun k => q k * (1 + norm f) + (q k - f k) ^ 2 - f k ^ 2 - q k ^ 2)).
    - rewrite !sum_minus, sum_plus, sum_scale_r, H. unfold gini, distance, norm. ring.
    - intros k ?%in_range. rewrite brier_expanded by easy. ring.
  Qed.

  Lemma variance_below q d : (forall k, 0 <= q k) -> sum (range K) q = 1 ->
    2 * (sum (range K) (fun k => q k * d k ^ 2) - sum (range K) (fun k => q k * d k) ^ 2) <= norm d.
  Proof.
    intros Q0 Q1. set (m1 := sum _ (fun k => q k * d k)). set (m2 := sum _ _).
    assert (forall i, In i (range K) -> 4 * q i * d i ^ 2 <= d i ^ 2 + 2 * d i * m1 + m2) as Row.
    { intros i Hi. replace (d i ^ 2 + _ + _) with (sum (range K) (fun j => q j * (d i + d j) ^ 2)).
      - eapply Rle_trans; [| apply term_le_sum; [| exact Hi]]; [cbv beta; lra |].
        intros. apply Rmult_le_pos; [easy | apply pow2_ge_0].
      - rewrite (sum_ext _ _ (fun j => d i ^ 2 * q j + 2 * d i * (q j * d j) + q j * d j ^ 2)) by (intros; ring).
        rewrite !sum_plus, !sum_scale, Q1. unfold m1, m2. ring. }
    apply Rle_trans with (sum (range K) (fun i => 3 * (q i * d i ^ 2) - 2 * m1 * (q i * d i) - m2 * q i)).
    - rewrite !sum_minus, !sum_scale, Q1. fold m1 m2. lra.
    - apply sum_le. intros i Hi. pose proof (Rmult_le_compat_l _ _ _ (Q0 i) (Row i Hi)).
      pose proof (pow2_ge_0 (d i * (1 - 2 * q i))). lra.
  Qed.

  Section Rows.
    Context {A : Type} (label : A -> nat) (HK : forall x, (label x < K)%nat) (E : (A -> R) -> R) {HE : Expectation E}.
    Let q k := Pr E (fun x => label x = k).

    Lemma shares_forecast : forecast q.
    Proof. split; [intros; apply Pr_range | right; now apply cells_total]. Qed.

    (** What f loses over the rows' own shares has the mean [distance q f], and at most 4 times that as
        its mean square. *)
    Lemma regret_moments f : forecast f -> let r x := brier f (label x) - brier q (label x) in
      E (fun x => r x ^ 2) <= 4 * E r.
    Proof.
      intros Hf r. assert (sum (range K) q = 1) as Q1 by now apply cells_total.
      assert (E r = distance q f) as M.
      { unfold r. rewrite (E_minus (E := E)), (E_by_cell K label (brier f) HK), (E_by_cell K label (brier q) HK).
        fold q. rewrite !(brier_mean q), distance_self by easy. ring. }
      set (d := fun k => q k - f k). set (c := norm f - norm q).
      assert (forall x, r x = 2 * d (label x) + c) as R by (intros; unfold r, d, c; rewrite !brier_expanded
        by easy; ring).
      pose proof (variance_below q d (proj1 shares_forecast) Q1) as V. change (norm d) with (distance q f) in V.
      unfold q at 1 2 in V.
      rewrite <- (E_by_cell K label (fun k => d k ^ 2) HK), <- (E_by_cell K label d HK) in V.
      rewrite (E_ext _ (fun x => 4 * d (label x) ^ 2 + 4 * c * d (label x) + c ^ 2)) by (intros; rewrite R; ring).
      rewrite M. rewrite (E_ext _ _ R) in M. rewrite !(E_plus (E := E)), !(E_scale (E := E)), (E_const (E := E)) in *.
      pose proof (distance_nonneg q f). pose proof (distance_below q f shares_forecast Hf).
      assert (distance q f ^ 2 <= 2 * distance q f) as S by nra. rewrite <- M in S at 1. lra.
    Qed.

    Lemma own_shares f (a : A -> R) kappa : forecast f -> 0 <= kappa < 1 / 4 ->
      E (fun x => let D := a x - brier f (label x) in D + kappa * D ^ 2)
      <= E (fun x => let D := a x - brier q (label x) in D + kappa / (1 - 4 * kappa) * D ^ 2).
    Proof.
      intros Hf%regret_moments Hk. set (r := fun x => brier f (label x) - brier q (label x)) in *. cbv zeta in *.
      eapply Rle_trans; [apply E_le with
        (g := fun x => (let D := a x - brier q (label x) in
          D + kappa / (1 - 4 * kappa) * D ^ 2) + (/ 4 * r x ^ 2 - r x)) |].
      - intros x. cbv zeta. set (D := a x - brier q (label x)).
        replace (a x - brier f (label x)) with (D - r x) by (unfold D, r; ring).
        apply Rminus_le_0.
        replace (_ - _) with ((4 * kappa * D + (1 - 4 * kappa) * r x) ^ 2 / (4 * (1 - 4 * kappa))) by (field; lra).
        apply Rle_mult_inv_pos; [apply pow2_ge_0 | lra].
      - cbv zeta. rewrite (E_plus (E := E)), (E_minus (E := E)), (E_scale (E := E) (/ 4)). unfold r in *. lra.
    Qed.

    Context (V : nat) (branch : A -> nat) (HV : forall x, (branch x < V)%nat).
    Definition branch_shares v k := joint label branch E v k / weight branch E v.

    Lemma branch_forecast v : forecast (branch_shares v).
    Proof.
      pose proof (joint_range label branch E v) as J. unfold forecast, branch_shares, Rdiv.
      rewrite sum_scale_r, (joint_classes K label branch HK E).
      destruct (Req_dec (weight branch E v) 0) as [-> | ?]; [rewrite Rinv_0; split; intros; lra |].
      split; [intros k; specialize (J k); apply Rle_mult_inv_pos; lra | right; now field].
    Qed.

    (** A split's Gini impurity is the least mean loss of a forecast that knows only the branch. *)
    Lemma split_loss (f : nat -> nat -> R) : E (fun x => brier (f (branch x)) (label x))
      = split_impurity gini K label V branch E + sum (range V) (fun v =>
        weight branch E v * distance (branch_shares v) (f v)).
    Proof.
      rewrite (E_by_table K label V branch HK HV E (fun v => brier (f v))). unfold split_impurity. rewrite <- sum_plus.
      apply sum_ext. intros v _.
      erewrite sum_ext by (intros k _; now rewrite <- (weight_share label branch E v k), Rmult_assoc).
      rewrite sum_scale. cbv zeta. fold (weight branch E v).
      destruct (Req_dec (weight branch E v) 0) as [-> | ?]; [ring |].
      rewrite (brier_mean (branch_shares v)); [apply Rmult_plus_distr_l |].
      unfold branch_shares, Rdiv. rewrite sum_scale_r, (joint_classes K label branch HK E). now field.
    Qed.
  End Rows.
End Brier.
