(** The root-gain lemma in one branch. It has weight s^2 and class shares p in the population, t^2 and q
    in the sample. *)
From Coq Require Import Psatz ClassicalDescription.
From McDiarmid Require Import Expectation Logarithms.

Section TwoGroups.
  (** The classes are pooled in two groups. The first has mass u under p, v under q, and z under the centre.
      D is the branch's part of the divergence, known only through the Donsker-Varadhan inequality. *)
  Variables u v D : R.
  Hypothesis Hu : 0 <= u <= 1.

  Definition variational (r : R) := forall b h, b + v * h - r ^ 2 * exp b * (1 - u + u * exp h) + r ^ 2 <= D.

  (** Pinsker's inequality, with a term for the weights. *)
  Lemma shrunk_branch r : 0 < r <= 1 -> variational r -> 2 * (1 - r) ^ 2 + 2 * (u - v) ^ 2 <= D.
  Proof.
    intros Hr H. set (h := 4 * (v - u)). set (g := u * h + h ^ 2 / 8). specialize (H (- (ln r + ln r + g)) h).
    rewrite exp_Ropp, !exp_plus, exp_ln in H by lra.
    pose proof (exp_pos g). pose proof (ln_quadratic r Hr).
    replace (r ^ 2 * / (r * r * exp g)) with (/ exp g) in H by (field; lra).
    assert (/ exp g * (1 - u + u * exp h) <= 1).
    { rewrite <- (Rinv_l (exp g)) at 2 by lra. apply Rmult_le_compat_l; [left; now apply Rinv_0_lt_compat |].
      now apply hoeffding_two_point. }
    unfold g, h in *. lra.
  Qed.

  Lemma kappa_exists y : 0 < y -> exists k, 1 <= k /\ k * (1 - exp (- (2 * y))) = 2 * y /\ k - / k <= 2 * y.
  Proof.
    intros Hy. pose proof (exp_ineq1_le (- (2 * y))) as T. pose proof (below_sinh y) as S.
    replace (- (2 * y)) with (- y + - y) in * by lra. rewrite exp_plus in *.
    assert (exp y * exp (- y) = 1) as I by (rewrite <- exp_plus, Rplus_opp_r; apply exp_0).
    assert (0 < exp (- y) < 1) by (split; [apply exp_pos | rewrite <- exp_0; apply exp_increasing; lra]).
    set (t := exp (- y)) in *. assert (0 < 2 * y * t <= 1 - t * t) as S' by nra.
    set (k := 2 * y / (1 - t * t)). assert (k * (1 - t * t) = 2 * y) as E by (unfold k; field; lra).
    clearbody k t. clear S I. assert (1 <= k) by nra. assert (0 < k * t <= 1) by nra.
    exists k. repeat split; try easy. apply Rmult_le_reg_l with k; [lra |].
    rewrite Rmult_minus_distr_l, Rinv_r, <- E by lra. nra.
  Qed.

  Lemma grown_branch r y : 0 < r -> 0 < y <= r * u - v -> variational r -> y ^ 2 <= D.
  Proof.
    intros Hr Hy H. destruct (kappa_exists y) as (k & Hk & E & Hy'); [easy |].
    assert (0 < k / r) as P by (apply Rdiv_lt_0_compat; lra).
    specialize (H (ln (k / r)) (- (2 * y))). rewrite exp_ln in H by easy. apply ln_above in P.
    replace (/ (k / r)) with (r * / k) in P by (field; lra).
    replace (r ^ 2 * (k / r) * _) with (r * k - r * u * (k * (1 - exp (- (2 * y))))) in H by (field; lra).
    rewrite E in H. assert (k * / k = 1) by (field; lra). set (j := / k) in *.
    assert (j <= 1) by nra. assert ((k - j) ^ 2 <= (2 * y) ^ 2) by (apply pow_incr; lra).
    pose proof (pow2_ge_0 (r - (k + j) / 2)). assert (y * y <= y * (r * u - v)) by nra. lra.
  Qed.

  Lemma any_branch r z y : 0 < r -> 0 <= z <= 1 -> 0 <= y -> y = r * u - v + (1 - r) * z -> variational r -> y ^ 2 <= D.
  Proof.
    intros Hr Hz Hy E H. destruct (Rle_dec r 1).
    - apply shrunk_branch in H; [| lra].
      assert (y = (u - v) + (1 - r) * (z - u)) as -> by lra. assert ((z - u) ^ 2 <= 1) by nra.
      assert ((1 - r) ^ 2 * (z - u) ^ 2 <= (1 - r) ^ 2 * 1) by (apply Rmult_le_compat_l; [apply pow2_ge_0 | easy]).
      pose proof (pow2_ge_0 ((u - v) - (1 - r) * (z - u))). lra.
    - destruct Hy as [Hy | <-]; [apply (grown_branch r); [lra | nra | easy] |].
      specialize (H (- (ln r + ln r)) 0). rewrite exp_Ropp, exp_plus, exp_ln, exp_0 in H by lra.
      replace (r ^ 2 * / (r * r)) with 1 in H by (field; lra).
      pose proof (ln_tangent r Hr). pose proof (pow2_ge_0 (r - 1)). lra.
  Qed.
End TwoGroups.

Lemma sum_squares_le {A} (l : list A) f : (forall k, 0 <= f k) -> sum l (fun k => f k ^ 2) <= sum l f ^ 2.
Proof.
  intros H. induction l; cbn [sum]; [lra |].
  assert (0 <= sum l f) by now apply sum_nonneg. specialize (H a). nra.
Qed.

Section Branch.
  Variable classes : list nat.

  Definition shares (p : nat -> R) := (forall k, 0 <= p k) /\ sum classes p = 1.
  Definition mass (group : nat -> Prop) (p : nat -> R) := sum classes (fun k => indicator (group k) * p k).

  Lemma mass_range group p : shares p -> 0 <= mass group p <= 1.
  Proof. intros [H <-]. split; [apply sum_nonneg | apply sum_le]; intros k _; specialize (H k); indicators. Qed.

  Lemma balanced_squares x : sum classes x = 0 -> sum classes (fun k => x k ^ 2) <= 2 * mass (fun k => 0 < x k) x ^ 2.
  Proof.
    intros H. unfold mass. set (up := fun k => indicator (0 < x k) * x k).
    rewrite (sum_ext _ _ (fun k => up k ^ 2 + (up k - x k) ^ 2)), sum_plus by (intros; unfold up; indicators).
    eapply Rle_trans; [apply Rplus_le_compat; apply sum_squares_le; intros; unfold up; indicators |].
    rewrite sum_minus, H. fold up. change (fun k => up k) with up. lra.
  Qed.

  Theorem root_gain_branch s t p q c :
    shares p -> shares q -> shares c -> 0 <= s -> 0 <= t -> (forall k, s ^ 2 * p k = 0 -> t ^ 2 * q k = 0) ->
    sum classes (fun k => (s * (p k - c k) - t * (q k - c k)) ^ 2)
    <= 2 * (sum classes (fun k => t ^ 2 * q k * ln (t ^ 2 * q k / (s ^ 2 * p k))) - t ^ 2 + s ^ 2).
  Proof.
    intros Hp Hq Hc Hs Ht H0. set (x := fun k => s * (p k - c k) - t * (q k - c k)).
    eapply Rle_trans; [apply (balanced_squares x) | apply Rmult_le_compat_l; [lra |]].
    { unfold x. rewrite sum_minus, !sum_scale, !sum_minus, (proj2 Hp), (proj2 Hq), (proj2 Hc). lra. }
    set (group := fun k => 0 < x k).
    assert (0 <= mass group x) as Hy by (apply sum_nonneg; intros; unfold group; indicators).
    assert (mass group x = s * mass group p - t * mass group q + (t - s) * mass group c) as E.
    { unfold mass. rewrite <- !sum_scale, <- sum_minus, <- sum_plus. apply sum_ext. intros. unfold x. ring. }
    pose proof (mass_range group p Hp) as Hu. pose proof (mass_range group c Hc) as Hz.
    destruct Ht as [Ht | <-].
    2: { rewrite sum_zero by (intros; ring). assert (mass group x <= s) by nra. nra. }
    assert (0 < s).
    { destruct Hs as [| <-]; [easy |]. destruct Hq as [_ Hq]. rewrite sum_zero in Hq; [lra |].
      intros k _. apply Rmult_eq_reg_l with (t ^ 2); [rewrite H0; ring | nra]. }
    set (D := sum _ _ - _ + _). assert (0 < t ^ 2) by nra.
    enough ((mass group x / t) ^ 2 <= D / t ^ 2) as G.
    { apply (Rmult_le_compat_l (t ^ 2)) in G; [| lra]. field_simplify in G; lra. }
    apply (any_branch _ (mass group q) _ Hu (s / t) (mass group c));
      [now apply Rdiv_lt_0_compat | easy | apply Rle_mult_inv_pos; lra | rewrite E; field; lra |].
    intros b h. apply Rmult_le_reg_l with (t ^ 2); [easy |].
    enough (t ^ 2 * (b + 1) * sum classes q + t ^ 2 * h * mass group q
            - s ^ 2 * exp b * sum classes p - s ^ 2 * exp b * (exp h - 1) * mass group p <= D + t ^ 2 - s ^ 2) as G.
    { rewrite (proj2 Hp), (proj2 Hq) in G. field_simplify; lra. }
    unfold D, mass. ring_simplify (sum classes (fun k =>
      t ^ 2 * q k * ln (t ^ 2 * q k / (s ^ 2 * p k))) - t ^ 2 + s ^ 2 + t ^ 2 - s ^ 2).
    rewrite <- !sum_scale, <- sum_plus, <- !sum_minus. apply sum_le. intros k _.
    pose proof (proj1 Hp k). pose proof (proj1 Hq k).
    eapply Rle_trans; [| apply donsker_varadhan with (h := b + indicator (group k) * h); auto; nra].
    rewrite exp_plus. unfold indicator. destruct excluded_middle_informative;
      [rewrite (Rmult_1_l h) | rewrite (Rmult_0_l h), exp_0]; lra.
  Qed.
End Branch.
