(** Bounded differences of the split measures. The mass of a branch is its size times its impurity.
    Adding one example raises the mass by 0 to a step, and neighbouring samples are one sample plus one example. *)
From Coq Require Import FunctionalExtensionality.
From McDiarmid Require Import Expectation Hoeffding.

Definition branch_mass (I : impurity) K (counts : nat -> R) : R :=
  let n := sum (range K) counts in n * I K (fun k => counts k / n).

Definition add_one (j : nat) (counts : nat -> R) (k : nat) : R := indicator (j = k) + counts k.

Definition rises_by (I : impurity) (step : R -> R) : Prop :=
  forall K counts j n, (j < K)%nat -> (forall k, 0 <= counts k) -> sum (range K) counts <= n ->
  0 <= branch_mass I K (add_one j counts) - branch_mass I K counts <= step n.

Lemma sum_add_one (h : R -> R) K counts j : (j < K)%nat ->
  sum (range K) (fun k => h (add_one j counts k))
  = sum (range K) (fun k => h (counts k)) + (h (1 + counts j) - h (counts j)).
Proof.
  intros J. rewrite <- (sum_range_pick K j (fun k => h (1 + counts k) - h (counts k)) J), <- sum_plus.
  apply sum_ext. intros k _. unfold add_one. indicators. rewrite Rplus_0_l. lra.
Qed.

Lemma total_add_one K counts j : (j < K)%nat -> sum (range K) (add_one j counts) = 1 + sum (range K) counts.
Proof.
  intros J. etransitivity; [apply (sum_add_one (fun x => x)), J |]. change (fun k => counts k) with counts. lra.
Qed.

Lemma add_one_nonneg counts j : (forall k, 0 <= counts k) -> forall k, 0 <= add_one j counts k.
Proof. intros C k. specialize (C k). unfold add_one. indicators. Qed.

Lemma count_le_total K counts j : (j < K)%nat -> (forall k, 0 <= counts k) -> counts j <= sum (range K) counts.
Proof. intros. apply term_le_sum; [easy | now apply in_range]. Qed.

(** * Gini *)

Lemma gini_mass K counts :
  branch_mass gini K counts = sum (range K) counts - sum (range K) (fun k => counts k ^ 2) / sum (range K) counts.
Proof.
  unfold branch_mass, gini. set (n := sum _ counts). unfold Rdiv.
  rewrite (sum_ext _ _ (fun k => counts k ^ 2 * (/ n) ^ 2)), sum_scale_r by (intros; ring).
  destruct (Req_dec n 0) as [-> | ?]; [rewrite Rinv_0; ring | now field].
Qed.

Lemma squares_le_square {A} (l : list A) f : (forall x, 0 <= f x) -> sum l (fun x => f x ^ 2) <= sum l f ^ 2.
Proof.
  intros F. induction l; cbn [sum]; [lra |]. assert (0 <= sum l f) by now apply sum_nonneg. specialize (F a). nra.
Qed.

Lemma gini_rises : rises_by gini step_gini.
Proof.
  intros K counts j top J C Top. rewrite !gini_mass, total_add_one, (sum_add_one (fun x => x ^ 2)) by easy.
  assert (Q : counts j ^ 2 <= sum (range K) (fun k => counts k ^ 2)
              <= counts j ^ 2 + (sum (range K) counts - counts j) ^ 2).
  { split; [apply (count_le_total K (fun k => counts k ^ 2)); auto using pow2_ge_0 |].
    apply in_range, in_split in J as (l & r & ->). rewrite !sum_app. cbn [sum].
    pose proof (squares_le_square (l ++ r) _ C) as H. rewrite !sum_app in H. lra. }
  pose proof (count_le_total _ _ _ J C) as M. specialize (C j).
  set (n := sum _ counts) in *. set (q := sum _ (fun k => _ ^ 2)) in *. set (m := counts j) in *. clearbody n q m.
  assert (Step : 2 * n / (1 + n) <= step_gini top).
  { replace (2 * n / (1 + n)) with (2 - 2 * / (1 + n)) by (field; lra).
    replace (step_gini top) with (2 - 2 * / (1 + top)) by (unfold step_gini; field; lra).
    assert (/ (1 + top) <= / (1 + n)) by (apply Rinv_le_contravar; lra). lra. }
  destruct (Req_dec n 0) as [-> | ?].
  - assert (m = 0) as -> by lra. assert (q = 0) as -> by lra. rewrite !Rplus_0_r in *. lra.
  - replace (_ - (n - q / n)) with (((n - m) ^ 2 + q - m ^ 2) * / (n * (1 + n))) by (field; lra).
    replace (2 * n / (1 + n)) with (2 * n ^ 2 * / (n * (1 + n))) in Step by (field; lra).
    assert (0 < / (n * (1 + n))) by (apply Rinv_0_lt_compat; nra).
    assert (0 <= (n - m) ^ 2 + q - m ^ 2 <= 2 * n ^ 2) by (split; nra). split; nra.
Qed.

(** * Entropy *)

Lemma ln_quotient x y : 0 < x -> 0 < y -> ln (x / y) = ln x - ln y.
Proof. intros. unfold Rdiv. rewrite ln_mult, ln_Rinv; auto using Rinv_0_lt_compat. Qed.

Lemma entropy_mass K counts : (forall k, 0 <= counts k) -> let n := sum (range K) counts in
  branch_mass entropy K counts = (n * ln n - sum (range K) (fun k => counts k * ln (counts k))) / ln 2.
Proof.
  intros C n. unfold branch_mass, entropy, log2. fold n. pose proof ln_2_pos.
  rewrite Ropp_mult_distr_r_reverse, Ropp_mult_distr_l, <- sum_scale.
  rewrite (sum_ext _ _ (fun k => (counts k * ln n - counts k * ln (counts k)) * / ln 2)).
  - now rewrite sum_scale_r, sum_minus, sum_scale_r.
  - intros k J%in_range. pose proof (count_le_total _ _ _ J C) as M. fold n in M.
    destruct (C k) as [? | <-]; [rewrite ln_quotient by lra; field | ]; lra.
Qed.

Definition growth n := (1 + n) * ln (1 + n) - n * ln n.

Lemma step_gain_growth n : 0 <= n -> step_gain n = growth n / ln 2.
Proof.
  unfold step_gain, growth. intros [N | <-]; [| lra].
  replace (1 + 1 / n) with ((1 + n) / n) by (field; lra). rewrite ln_quotient; lra.
Qed.

Lemma growth_0 : growth 0 = 0.
Proof. unfold growth. rewrite Rplus_0_r, ln_1. lra. Qed.

Lemma growth_le m n : 0 <= m <= n -> growth m <= growth n.
Proof.
  intros [M [N | ->]]; [| lra]. unfold growth. pose (r := (1 + m) / (1 + n)).
  assert (P : 0 < r) by (apply Rdiv_lt_0_compat; lra). assert (r * (1 + n) = 1 + m) by (unfold r; field; lra).
  assert (L : ln r = ln (1 + m) - ln (1 + n)) by (apply ln_quotient; lra).
  assert (ln n < ln (1 + n)) by (apply ln_increasing; lra). pose proof (ln_tangent r P).
  assert (T : m * (ln n + ln r - ln m) <= n * r - m).
  { destruct M as [M | <-]; [| nra]. rewrite <- ln_mult, <- ln_quotient by nra.
    replace (n * r - m) with (m * (n * r / m - 1)) by (field; lra).
    apply Rmult_le_compat_l, ln_tangent, Rdiv_lt_0_compat; nra. }
  rewrite L in *. nra.
Qed.

Lemma entropy_rises : rises_by entropy step_gain.
Proof.
  intros K counts j top J C Top. pose proof (count_le_total _ _ _ J C) as M.
  rewrite !entropy_mass, total_add_one, (sum_add_one (fun x => x * ln x)) by auto using add_one_nonneg.
  specialize (C j). set (n := sum _ counts) in *. rewrite step_gain_growth by lra.
  replace (_ / ln 2 - _) with ((growth n - growth (counts j)) / ln 2) by (unfold growth; lra).
  assert (growth 0 <= growth (counts j) <= growth n /\ growth n <= growth top) by (repeat split; apply growth_le; lra).
  rewrite growth_0 in *. pose proof (Rinv_0_lt_compat _ ln_2_pos). split; nra.
Qed.

(** * From a branch to an attribute *)

Lemma least_rises {B} (l : list B) f g s t top : 0 <= s -> 0 <= t -> 0 <= top ->
  (forall x, 0 <= s * f x - t * g x <= top) -> 0 <= s * least l f - t * least l g <= top.
Proof.
  intros S T Top H. induction l as [| x [| y l] IH]; [simpl; lra | apply H |].
  change (0 <= s * Rmin (f x) (least (y :: l) f) - t * Rmin (g x) (least (y :: l) g) <= top).
  specialize (H x). unfold Rmin. repeat destruct Rle_dec; split; nra.
Qed.

Lemma step_nonneg I step : rises_by I step -> forall n, 0 <= n -> 0 <= step n.
Proof. intros R n N. destruct (R 1%nat (fun _ => 0) O n); simpl; intros; auto; lra. Qed.

Section Samples.
  Context {A : Type} (I : impurity) (K : nat) (label : A -> nat) (V : nat).
  Hypothesis classes : forall x, (label x < K)%nat.

  Definition cell (branch : A -> nat) Z (v k : nat) := sum Z (fun x => indicator (branch x = v /\ label x = k)).

  Lemma cell_total branch Z v : sum (range K) (cell branch Z v) = sum Z (fun x => indicator (branch x = v)).
  Proof.
    unfold cell. rewrite sum_swap. apply sum_ext. intros x _.
    rewrite <- (sum_range_pick K (label x) (fun _ => indicator (branch x = v))) by easy.
    apply sum_ext. intros. indicators.
  Qed.

  Lemma sample_mass branch Z : INR (length Z) * split_impurity I K label V branch (average Z)
    = sum (range V) (fun v => branch_mass I K (cell branch Z v)).
  Proof.
    unfold split_impurity, branch_mass, Pr, average. rewrite <- sum_scale. apply sum_ext. intros v _.
    rewrite cell_total. destruct Z as [| x Z]; [simpl; lra |].
    assert (INR (length (x :: Z)) <> 0) by now apply not_0_INR.
    rewrite <- Rmult_assoc. f_equal; [now field |]. f_equal. extensionality k. unfold cell, Rdiv.
    rewrite Rinv_mult, Rinv_inv. set (w := / sum _ _). now field.
  Qed.

  Context (step : R -> R) (rises : rises_by I step).

  Lemma split_rises branch u x w :
    0 <= INR (length (u ++ x :: w)) * split_impurity I K label V branch (average (u ++ x :: w))
         - INR (length (u ++ w)) * split_impurity I K label V branch (average (u ++ w))
      <= step (INR (length (u ++ w))).
  Proof.
    rewrite !sample_mass, <- sum_minus. set (top := step _). assert (0 <= top) by apply (step_nonneg _ _ rises), pos_INR.
    set (rise := fun v => _ - _). assert (R : forall v, 0 <= rise v <= indicator (branch x = v) * top).
    { intros v. unfold rise. destruct (Nat.eq_dec (branch x) v).
      - replace (cell branch (u ++ x :: w) v) with (add_one (label x) (cell branch (u ++ w) v))
          by (extensionality k; unfold add_one, cell; rewrite !sum_app; simpl; indicators).
        rewrite indicator_true, Rmult_1_l by easy. apply rises; [easy | |].
        + intros. apply sum_nonneg. intros. apply indicator_range.
        + rewrite cell_total, <- Rmult_1_r, <- sum_const. apply sum_le. intros. apply indicator_range.
      - replace (cell branch (u ++ x :: w) v) with (cell branch (u ++ w) v)
          by (extensionality k; unfold cell; rewrite !sum_app; simpl; indicators).
        indicators. }
    split; [apply sum_nonneg; intros; apply R |]. eapply Rle_trans; [apply sum_le; intros; apply R |].
    destruct (le_lt_dec V (branch x)); [| rewrite (sum_range_pick V _ (fun _ => top)); [lra | easy]].
    rewrite sum_zero; [easy |]. intros v ?%in_range. rewrite indicator_false by lia. lra.
  Qed.

  Lemma lead_differences N a b c : 2 * step (INR N - 1) / INR N <= c ->
    bounded_differences N (lead I K label V a b) (fun _ => c).
  Proof.
    intros C u x y w L. assert (S : forall z, length (u ++ z :: w) = S (length (u ++ w))).
    { intros. rewrite !app_length. simpl. lia. }
    pose proof (pos_INR (length (u ++ w))) as P. rewrite <- L, S, S_INR in C.
    assert (R := fun l z => least_rises l _ _ _ _ _ (pos_INR _) P (step_nonneg _ _ rises _ P)
                              (fun s => split_rises s u z w)).
    generalize (R a x), (R a y), (R b x), (R b y). clear R. rewrite !S, S_INR. unfold lead, best.
    set (n := INR _) in *. replace (n + 1 - 1) with n in C by lra.
    assert (2 * step n <= (n + 1) * c).
    { replace (2 * step n) with ((n + 1) * (2 * step n / (n + 1))) by (field; lra). nra. }
    intros. apply Rabs_le. split; apply Rmult_le_reg_l with (n + 1); lra.
  Qed.
End Samples.
