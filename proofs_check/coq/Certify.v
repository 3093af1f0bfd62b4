(** The bound behind certify. A supermartingale compares the forecasts with a baseline's true shares,
    which the groups' own shares then replace. *)
From Coq Require Import Psatz Permutation.
From McDiarmid Require Import Expectation Unions Stopping Logarithms Tables BestRival Brier.

Definition kappa stake := (- ln (1 - stake) - stake) / (2 * stake).

Lemma kappa_range stake : 0 < stake <= 2 / 5 -> 0 <= kappa stake < 1 / 4.
Proof.
  intros H. pose proof (ln_tangent (1 - stake)). pose proof (below_sinh (- ln (1 - stake))) as S.
  rewrite Ropp_involutive, exp_Ropp, exp_ln in S by lra.
  assert (kappa stake * (2 * stake) = - ln (1 - stake) - stake) by (unfold kappa; field; lra).
  assert ((1 - stake) * / (1 - stake) = 1) by (field; lra). assert (/ (1 - stake) < 1 + 2 * stake) by nra.
  specialize (S ltac:(lra)). nra.
Qed.

Lemma weight_is stake : 0 < stake <= 2 / 5 -> holdout_weight stake = kappa stake / (1 - 4 * kappa stake).
Proof. intros H. unfold holdout_weight, kappa. apply (f_equal2 Rdiv); field; lra. Qed.

Lemma margin_is delta i N nats stake : 0 < N -> 0 < stake ->
  holdout_margin delta (INR i) N nats stake = 2 * (- ln delta + share_nats (INR i) 16 + nats) / stake / N.
Proof.
  intros. pose proof (pos_INR i). unfold holdout_margin, share_nats.
  rewrite !Rcomplements.ln_div by (try apply Rdiv_lt_0_compat; lra).
  replace (ln 16) with (4 * ln 2) by (replace 16 with (2 * 2 * 2 * 2) by lra; rewrite !ln_mult; lra).
  replace (INR i + 16) with (16 + INR i) by lra. replace (1 + INR i + 16) with (17 + INR i) by lra. field. lra.
Qed.

Lemma one_bet {A} (q : law A) (D : A -> R) mu stake : 0 < stake < 1 -> (forall x, D x <= 2) -> mu <= mean q D ->
  mean q (fun x => exp (stake / 2 * (mu - (D x + kappa stake * D x ^ 2)))) <= 1.
Proof.
  intros Hs HD Hmu. pose proof (exp_pos (stake / 2 * mu)).
  apply Rle_trans with (mean q (fun x => exp (stake / 2 * mu) * (1 - stake / 2 * D x))).
  - apply mean_le. intros x. pose proof (fan_inequality stake (- D x / 2) Hs ltac:(specialize (HD x); lra)) as F.
    apply (Rmult_le_compat_l (exp (stake / 2 * mu))) in F; [| lra]. rewrite <- exp_plus in F.
    eapply Rle_trans; [| eapply Rle_trans; [exact F | lra]]. apply exp_le. right. unfold kappa. field. lra.
  - rewrite mean_scale, mean_minus, mean_const, mean_scale. pose proof (exp_ineq1_le (- (stake / 2 * mu))).
    apply Rle_trans with (exp (stake / 2 * mu) * exp (- (stake / 2 * mu))); [apply Rmult_le_compat_l; nra |].
    rewrite <- exp_plus, Rplus_opp_r, exp_0. lra.
Qed.

Lemma with_pasts_snoc {Row} (later : list Row) x : forall past,
  with_pasts past (later ++ [x]) = with_pasts past later ++ [(past ++ later, x)].
Proof. induction later; intros; simpl; [now rewrite app_nil_r | now rewrite IHlater, <- app_assoc]. Qed.

Lemma sum_groups {A} (groups : list (list A)) rows f :
  Permutation (concat groups) rows -> sum groups (fun g => sum g f) = sum rows f.
Proof.
  intros P. transitivity (sum (concat groups) f); [clear P; induction groups; simpl; rewrite ?sum_app; lra |].
  induction P; simpl; lra.
Qed.

Lemma union_weighted {A} (next : process A) n (P : nat -> list A -> Prop) m weight nats :
  (forall k, (k < m)%nat -> 0 < weight k) -> sum (range m) weight <= 1 ->
  (forall k, (k < m)%nat -> Pr (expect next n) (P k) <= exp (- (nats + - ln (weight k)))) ->
  Pr (expect next n) (fun Z => exists k, In k (range m) /\ P k Z) <= exp (- nats).
Proof.
  intros W0 W1 H. eapply Rle_trans; [apply union_bound |].
  apply Rle_trans with (sum (range m) (fun k => exp (- nats) * weight k)).
  - apply sum_le. intros k Hk%in_range. rewrite <- (exp_ln (weight k)), <- exp_plus by auto.
    eapply Rle_trans; [now apply H | apply exp_le; lra].
  - rewrite sum_scale. pose proof (exp_pos (- nats)). nra.
Qed.

Section Comparison.
  Context {Row : Type} (K : nat) (label : Row -> nat) (HK : below K label).
  Context (p : law Row) (next : process Row) (counted : list Row -> bool).
  Context (Hp : forall h, counted h = true -> next h = p).
  Context (c : comparison Row) (past : list Row).

  Definition rows later := filter (fun '(h, x) => counted h && reaches c x)%bool (with_pasts past later).
  Definition true_gain split := gain gini K label 2 (fun x => Nat.b2n (split x)) (population p (reaches c)).

  Lemma pilot_forecast (Z : list Row) : forecast K (fun k => Pr (average Z) (fun y => label y = k)).
  Proof.
    destruct Z; [| now apply (shares_forecast K label HK _ (HE := sample_expectation (r :: Z) ltac:(easy)))].
    unfold Pr, average. split; [| rewrite sum_zero]; simpl; intros; lra.
  Qed.

  Section Baseline.
    Context (b : Row -> bool) (stake : R) (Hs : 0 < stake <= 2 / 5) (q : law Row).
    Let truth x := branch_shares label (mean q) (fun x => Nat.b2n (b x)) (Nat.b2n (b x)).
    Let cost h x := let D := loss K label (pilot c h (guide c h x)) x - brier K (truth x) (label x) in
      D + kappa stake * D ^ 2.
    Definition lead_over_cost later := sum (rows later) (fun '(h, x) => true_gain b - true_gain (guide c h) - cost h x).

    Lemma fair_bet h : population p (reaches c) = mean q ->
      mean q (fun x => exp (stake / 2 * (true_gain b - true_gain (guide c h) - cost h x))) <= 1.
    Proof.
      intros E. apply (one_bet q (fun x => loss K label (pilot c h (guide c h x)) x - brier K (truth x) (label x)));
        [lra | |].
      - intros x. pose proof (brier_below K _ _ (HK x) (pilot_forecast (pilot c h (guide c h x)))).
        pose proof (distance_nonneg K (fun k => indicator (label x = k)) (truth x)). unfold loss, brier, distance in *.
        lra.
      - rewrite mean_minus. unfold true_gain, gain, truth. rewrite E.
        rewrite (split_loss K label HK (mean q) 2 _ (two_branches b)), (sum_zero (range 2))
          by (intros; rewrite distance_self; ring).
        set (f v k := Pr (average (pilot c h (v =? 1))) (fun y => label y = k)).
        rewrite (mean_ext _ (fun x => loss _ _ _ x) (fun x => brier K (f (Nat.b2n (guide c h x))) (label x)))
          by (intros x; now destruct (guide c h x)).
        rewrite (split_loss K label HK (mean q) 2 _ (two_branches (guide c h))). set (excess := sum (range 2) _).
        enough (0 <= excess) by lra. apply sum_nonneg. intros.
        apply Rmult_le_pos; [apply Pr_range | apply distance_nonneg].
    Qed.

    Lemma wealth_level n nats :
      (forall g, mean p (fun x => indicator (reaches c x = true) * g x)
        = Pr (mean p) (fun x => reaches c x = true) * mean q g) ->
      population p (reaches c) = mean q \/ Pr (mean p) (fun x => reaches c x = true) = 0 ->
      Pr (expect (after next past) n) (fun Z => exists t, exp nats <= exp (stake / 2 * lead_over_cost (firstn t Z)))
        <= exp (- nats).
    Proof.
      intros Hq Leaf. eapply Rle_trans.
      2: apply Req_le with (r1 := exp (stake / 2 * lead_over_cost []) / exp nats);
         unfold lead_over_cost; simpl; rewrite Rmult_0_r, exp_0, exp_Ropp; lra.
      apply (ville_holds _ _ (fun Z => exp (stake / 2 * lead_over_cost Z))); [apply exp_pos | left; apply exp_pos |].
      intros Z. set (h := past ++ Z). set (bet x := exp (stake / 2 * (true_gain b - true_gain (guide c h) - cost h x))).
      rewrite (mean_ext _ _ (fun x =>
        exp (stake / 2 * lead_over_cost Z) * (if (counted h && reaches c x)%bool then bet x else 1))).
      2: { intros x. unfold lead_over_cost, rows.
           rewrite with_pasts_snoc, filter_app, sum_app, Rmult_plus_distr_l, exp_plus.
           f_equal. cbn [filter]. fold h.
           destruct (_ && _)%bool; cbn [sum]; [now rewrite Rplus_0_r | now rewrite Rmult_0_r, exp_0]. }
      rewrite mean_scale, <- Rmult_1_r. apply Rmult_le_compat_l; [left; apply exp_pos |].
      unfold after. fold h. destruct (counted h) eqn:C; simpl; [rewrite (Hp _ C) | rewrite mean_const; lra].
      rewrite (mean_ext _ _ (fun x => 1 + indicator (reaches c x = true) * (bet x - 1)))
        by (intros x; destruct (reaches c x); indicators; easy).
      rewrite mean_plus, Hq, mean_minus, !mean_const. destruct Leaf as [F%(fair_bet h) | ->]; [| lra].
      pose proof (Pr_range (E := mean p) (fun x => reaches c x = true)). change (mean q bet <= 1) in F. nra.
    Qed.

    Lemma group_cost g : (forall x y, In x g -> In y g -> b (snd x) = b (snd y)) ->
      sum g (fun '(h, x) => cost h x) <= sum g (fun '(h, x) =>
        let D := loss K label (pilot c h (guide c h x)) x - loss K label (map snd g) x in
          D + holdout_weight stake * D ^ 2).
    Proof.
      intros Same. destruct g as [| first g'] eqn:Eg; [simpl; lra |]. rewrite <- Eg in *.
      assert (Expectation (average g)) by (apply sample_expectation; now subst).
      pose proof (own_shares K (fun r => label (snd r)) (fun r => HK _) (average g) (truth (snd first))
        (fun r => loss K label (pilot c (fst r) (guide c (fst r) (snd r))) (snd r)) (kappa stake)
        (branch_forecast K label HK (mean q) _ _) (kappa_range _ Hs)) as O.
      apply (Rmult_le_compat_l _ _ _ (pos_INR (length g))) in O. rewrite <- !sum_as_average, <- weight_is in O by easy.
      eapply Rle_trans; [| eapply Rle_trans; [exact O |]]; right; apply sum_ext; intros [h x] Hx; cbn [fst snd].
      - unfold cost, truth. now rewrite (Same first (h, x)) by (subst; auto with datatypes).
      - replace (brier _ _ _) with (loss K label (map snd g) x); [easy |].
        apply sum_ext. intros k _. unfold Pr, average. now rewrite sum_map, map_length.
    Qed.
  End Baseline.

  Definition misses delta i part Z := exists b, baseline c b /\ exists later rest bound, Z = later ++ rest /\
    rows later <> [] /\ (forall b, baseline c b -> covers K label c delta (INR i) part (rows later) b bound) /\
    forall h x, In (h, x) (rows later) -> true_gain b - true_gain (guide c h) > bound.

  Theorem comparison_level n delta i part : 0 < part -> Pr (expect (after next past) n) (misses delta i part)
    <= exp (- (- ln delta + share_nats (INR i) 16 + - ln part)).
  Proof.
    intros Hpart. apply (best_witness _ _ true_gain); [left; apply exp_pos |]. intros top Htop.
    destruct (leaf_law p (reaches c)) as (q & Hq & Leaf). set (nats := _ + - ln part).
    assert (forall m, 0 < 2 / 5 / 2 ^ m <= 2 / 5) as Stakes.
    { intros m. pose proof (pow_R1_Rle 2 m ltac:(lra)). assert (2 / 5 / 2 ^ m * 2 ^ m = 2 / 5) by (field; lra). nra. }
    assert (forall m, 0 < 2 ^ m / 3 ^ S m) as Shares by (intros; apply Rdiv_lt_0_compat; apply pow_lt; lra).
    eapply within; [| apply (union_weighted _ _ (fun m Z => exists t,
      exp (nats + - ln (2 ^ m / 3 ^ S m))
        <= exp (2 / 5 / 2 ^ m / 2 * lead_over_cost top (2 / 5 / 2 ^ m) q (firstn t Z)))
      8 (fun m => 2 ^ m / 3 ^ S m)); [easy | simpl; lra |]].
    2: { intros m _. apply (wealth_level top _ (Stakes m) q); tauto. }
    intros Z (b & _ & Hb & later & rest & bound & -> & Some & Cover & Beaten).
    destruct (Cover top Htop) as (m & groups & Hm & P & Same & B). exists m. split; [now apply in_range |].
    exists (length later). rewrite firstn_app, firstn_all, Nat.sub_diag, app_nil_r. apply exp_le.
    assert (0 < INR (length (rows later))) as HN by (apply lt_0_INR; destruct (rows later); [easy | simpl; lia]).
    cbv zeta in B. specialize (Stakes m). set (stake := 2 / 5 / 2 ^ m) in *. set (N := INR (length _)) in *.
    set (total := sum groups _) in B.
    assert (N * bound - total <= lead_over_cost top stake q later) as L.
    { unfold lead_over_cost, N, total. rewrite <- sum_const, <- !(sum_groups _ _ _ P), <- sum_minus. apply sum_le.
      intros g Hg.
      eapply Rle_trans; [apply Rplus_le_compat_l, Ropp_le_contravar, (group_cost top stake Stakes q); eauto |].
      change (?x + - ?y) with (x - y). rewrite <- sum_minus. apply sum_le. intros [h x] Hx.
      specialize (Beaten h x (Permutation_in _ P (proj2 (in_concat _ _) (ex_intro _ g (conj Hg Hx))))). cbv zeta. lra. }
    rewrite margin_is in B by easy.
    replace (part * 2 ^ m / 3 ^ S m) with (part * (2 ^ m / 3 ^ S m)) in B by lra. rewrite ln_mult in B by easy.
    replace (_ + - (ln part + _)) with (nats + - ln (2 ^ m / 3 ^ S m)) in B by (unfold nats; ring).
    set (L' := nats + _) in *. apply (Rmult_le_compat_l (stake / 2 * N)) in B; [| nra].
    replace (_ * (total / N + _)) with (stake / 2 * total + L') in B by (field; lra). nra.
  Qed.
End Comparison.

Theorem certify_promise_holds : certify_promise.
Proof.
  intros Row K label p next counted learner delta n Hdelta HK Hp. rewrite (exp_delta delta Hdelta) at 2.
  set (part j := nth j [1; 1; 5; 1] 0 / 8).
  assert (forall j, (j < 4)%nat -> 0 < part j) as Parts by (intros [| [| [| []]]] ?; unfold part; simpl; lra || lia).
  eapply within; [| apply (union_shares _ _ 16 (fun i Z => exists j, In j (range 4) /\ exists past later c,
    Z = past ++ later /\ begins (learner i j) past c /\ misses K label p counted c past delta i (part j) later));
      [lra | intros i]].
  2: { apply (union_weighted _ _ _ 4 part); [easy | unfold part; simpl; lra | intros j Hj].
       apply at_beginning; [left; apply exp_pos | intros c past _]. apply comparison_level; auto. }
  intros Z (i & j & past & later & rest & c & bound & b & -> & ?%in_range & ? & ? & ? & ? & ?).
  exists i, j. split; [easy |]. exists past, (later ++ rest), c. do 2 (split; [easy |]).
  exists b. split; [easy |]. now exists later, rest, bound.
Qed.
