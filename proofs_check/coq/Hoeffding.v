(** Hoeffding's lemma, and the facts about exp and ln that the other files share. *)
From Coquelicot Require Import Rcomplements Hierarchy Derive AutoDerive.
From McDiarmid Require Import Expectation.

Lemma exp_le x y : x <= y -> exp x <= exp y.
Proof. intros [H | ->]; [left; now apply exp_increasing | lra]. Qed.

Lemma ln_tangent z : 0 < z -> ln z <= z - 1.
Proof. intros H. pose proof (exp_ineq1_le (ln z)) as T. rewrite exp_ln in T; lra. Qed.

Lemma ln_2_pos : 0 < ln 2.
Proof. pose proof ln_lt_2. lra. Qed.

Lemma by_slope f f' a b : (forall x, is_derive f x (f' x)) -> a < b ->
  exists x, a < x < b /\ f b - f a = f' x * (b - a).
Proof.
  intros D H. destruct (MVT_cor2 f f' a b H) as (x & ? & ?); [intros; now apply is_derive_Reals | now exists x].
Qed.

(** A convex function is least where its slope is 0. *)
Lemma convex_minimum (f f' f'' : R -> R) h :
  (forall x, is_derive f x (f' x)) -> (forall x, is_derive f' x (f'' x)) -> (forall x, 0 <= f'' x) ->
  f' 0 = 0 -> f 0 <= f h.
Proof.
  intros D D' C F. destruct (Rtotal_order h 0) as [H | [-> | H]]; [| lra |].
  - destruct (by_slope _ _ _ _ D H) as (x & [_ X] & ?), (by_slope _ _ _ _ D' X) as (y & _ & ?).
    specialize (C y). assert (f' x <= 0) by nra. nra.
  - destruct (by_slope _ _ _ _ D H) as (x & [X _] & ?), (by_slope _ _ _ _ D' X) as (y & _ & ?).
    specialize (C y). assert (0 <= f' x) by nra. nra.
Qed.

Lemma hoeffding_two_point u h : 0 <= u <= 1 -> 1 - u + u * exp h <= exp (u * h + h ^ 2 / 8).
Proof.
  intros U. assert (P : forall x, 0 < 1 - u + u * exp x) by (intros x; pose proof (exp_pos x); nra).
  rewrite <- (exp_ln _ (P h)). apply exp_le.
  pose (q x := u * exp x / (1 - u + u * exp x)).
  enough (H : u * 0 + 0 ^ 2 / 8 - ln (1 - u + u * exp 0) <= u * h + h ^ 2 / 8 - ln (1 - u + u * exp h)).
  { rewrite exp_0 in H. replace (1 - u + u * 1) with 1 in H by lra. rewrite ln_1 in H. lra. }
  apply (convex_minimum (fun x => u * x + x ^ 2 / 8 - ln (1 - u + u * exp x))
           (fun x => u + x / 4 - q x) (fun x => (q x - 1 / 2) ^ 2)); unfold q.
  1, 2: intros x; specialize (P x); auto_derive; [lra | field; lra].
  - intros x. apply pow2_ge_0.
  - rewrite exp_0. field. lra.
Qed.

Lemma exp_below_chord h z : 0 <= z <= 1 -> exp (h * z) <= 1 + (exp h - 1) * z.
Proof.
  intros Z. assert (T : forall y, exp (h * z) * (1 + (y - h * z)) <= exp y).
  { intros y. replace y with (h * z + (y - h * z)) at 2 by lra. rewrite exp_plus.
    apply Rmult_le_compat_l; [left; apply exp_pos | apply exp_ineq1_le]. }
  pose proof (T 0) as T0. specialize (T h). rewrite exp_0 in T0. nra.
Qed.

Theorem hoeffding_lemma {A} (p : law A) f a b t : (forall x, possible p x -> a <= f x <= b) -> a < b ->
  mean p (fun x => exp (t * (f x - mean p f))) <= exp (t ^ 2 * (b - a) ^ 2 / 8).
Proof.
  intros F AB. pose (z x := (f x - a) / (b - a)). pose (h := t * (b - a)). pose (u := mean p z).
  assert (Z : forall x, possible p x -> 0 <= z x <= 1).
  { intros x X%F. unfold z. split; [apply Rle_div_r | apply Rle_div_l]; lra. }
  assert (U : 0 <= u <= 1).
  { rewrite <- (mean_const p 0), <- (mean_const p 1). split; apply mean_le_possible; apply Z. }
  assert (M : u = (mean p f - a) / (b - a)) by (unfold u, z, Rdiv; now rewrite mean_scale_r, mean_minus, mean_const).
  apply Rle_trans with (mean p (fun x => exp (- (u * h)) * (1 + (exp h - 1) * z x))).
  - apply mean_le_possible. intros x X.
    replace (t * (f x - mean p f)) with (- (u * h) + h * z x) by (rewrite M; unfold h, z; field; lra).
    rewrite exp_plus. apply Rmult_le_compat_l; [left; apply exp_pos | now apply exp_below_chord, Z].
  - rewrite mean_scale, mean_plus, mean_const, mean_scale. fold u.
    replace (t ^ 2 * (b - a) ^ 2 / 8) with (- (u * h) + (u * h + h ^ 2 / 8)) by (unfold h; field).
    rewrite (exp_plus (- _)). apply Rmult_le_compat_l; [left; apply exp_pos |].
    pose proof (hoeffding_two_point u h U). lra.
Qed.

Lemma list_minimum {A} (l : list A) (f : A -> R) : l <> [] -> exists x, forall y, In y l -> f x <= f y.
Proof.
  induction l as [| x [| x' l] IH]; [easy | |]; intros _.
  - exists x. intros y [-> | []]. lra.
  - destruct IH as [m M]; [easy |].
    destruct (Rle_lt_dec (f x) (f m)); [exists x | exists m]; intros y [<- | Y%M]; lra.
Qed.

Corollary hoeffding_oscillation {A} (p : law A) f c t : (forall x y, f x - f y <= c) ->
  mean p (fun x => exp (t * (f x - mean p f))) <= exp (t ^ 2 * c ^ 2 / 8).
Proof.
  intros F. destruct (list_minimum (outcomes p) (fun o => f (fst o))) as [[m w] M].
  { intros N. pose proof (weights_total _ p) as T. rewrite N in T. simpl in T. lra. }
  destruct (Rlt_le_dec 0 c).
  - replace c with (f m + c - f m) by lra. apply hoeffding_lemma; [| lra].
    intros x (w' & X%M & _). specialize (F x m). simpl in X. lra.
  - assert (C : forall x, f x = f m) by (intros x; generalize (F x m), (F m x); lra).
    apply E_at_most. intros x. rewrite (mean_ext p _ _ C), mean_const, C. apply exp_le.
    pose proof (pow2_ge_0 (t * c)). lra.
Qed.
