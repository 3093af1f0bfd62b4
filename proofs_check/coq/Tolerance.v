(** The tolerance's promise for the whole tree. Each check has four ways to fail: a candidate's margin, its radius,
    and the radii of the two rivals that can be the best. *)
From Coq Require Import Classical Psatz.
From McDiarmid Require Import GainStatements Expectation WholeTree Tables Margins BestRival.

Lemma shortfall_covers g g' s s' rho rho' : 0 <= g -> 0 <= g' ->
  sqrt s - sqrt g < rho -> sqrt g' - sqrt s' < rho' -> g' - g <= shortfall s rho s' rho'.
Proof.
  intros Hg Hg' H H'. unfold shortfall. rewrite <- (pow2_sqrt g Hg), <- (pow2_sqrt g' Hg') at 1.
  pose proof (sqrt_pos g). pose proof (sqrt_pos g').
  apply Rplus_le_compat; [| apply Ropp_le_contravar]; apply pow_incr; [lra |]. split; [apply Rmax_l | apply Rmax_lub; lra].
Qed.

Section Check.
  Context {Row : Type} (I : impurity) (K : nat) (label : Row -> nat) (HK : below K label) (q : law Row) (N : nat) (HN : (2 <= N)%nat).
  Notation chance := (Pr (expect (iid q) N)).
  Notation G := (gain2 I K label).
  Notation root b E := (sqrt (gain2 gini K label b E)).

  Definition outside nats b Z := exists beta, above_beta beta (2 * INR K - 1) nats /\
    Rabs (root b (mean q) - root b (average Z)) >= radius beta (INR N).

  Lemma outside_level nats b : chance (outside nats b) <= exp (- nats).
  Proof.
    apply (best_witness _ _ (fun beta => - radius beta (INR N))); [left; apply exp_pos |]. intros top Ht.
    eapply within; [| apply (radius_bound_holds _ q K label 2%nat _ N top nats HK (two_branches b)); [lia | exact Ht]].
    intros Z (beta & _ & ? & H). unfold gain2 in H. lra.
  Qed.

  Definition margin_is nats m := I = gini /\ m = margin_gini 2 (INR N) nats \/ I = entropy /\ m = margin_gain 2 (INR K) (INR N) nats.

  (** The candidate's margin fails against one of these rivals. *)
  Definition overstated (rivals : (Row -> bool) -> Prop) nats a Z := exists b, rivals b /\ exists m, margin_is nats m /\
    forall b', rivals b' -> G a (average Z) - G b' (average Z) - (G a (mean q) - G b (mean q)) >= m.

  Lemma overstated_level rivals nats a : chance (overstated rivals nats a) <= exp (- nats).
  Proof.
    destruct (Rle_lt_dec nats 0) as [? | Hn]; [eapply Rle_trans; [apply Pr_range | pose proof (exp_ineq1_le (- nats)); lra] |].
    apply (best_witness _ _ (fun b => G b (mean q))); [left; apply exp_pos |]. intros top Ht.
    apply (within _ _ (fun Z => exists m, margin_is nats m /\
      G a (average Z) - G top (average Z) - (G a (mean q) - G top (mean q)) >= m)).
    { intros Z (b & _ & ? & m & Hm & F). exists m. specialize (F top Ht). split; [easy | lra]. }
    apply (best_witness _ _ Ropp); [left; apply exp_pos |]. intros m Hm.
    destruct (margin_bound_holds _ q K label 2%nat _ 2%nat _ N nats HK (two_branches a) (two_branches top) HN Hn) as [M1 M2].
    destruct Hm as [[-> ->] | [-> ->]]; [eapply within; [| exact M1] | eapply within; [| exact M2]].
    all: intros Z (m & _ & ? & F); unfold gain2 in F; change (INR 2) with 2; lra.
  Qed.

  (** For the a-th column, some rival's true root is too far above the sample root of every rival. *)
  Definition understated (r : round Row) nats a b Z := exists beta, above_beta beta (2 * INR K - 1) nats /\
    forall b', rival r a b' -> root b (mean q) - root b' (average Z) >= radius beta (INR N).

  Lemma understated_level r nats :
    chance (fun Z => exists a b, rival r a b /\ understated r nats a b Z) <= 2 * exp (- nats).
  Proof.
    pose proof (exp_pos (- nats)).
    assert (forall a b top Z, rival r a top -> root b (mean q) <= root top (mean q) -> understated r nats a b Z -> outside nats top Z) as O.
    { intros a b top Z Ht ? (beta & Hb & F). exists beta. split; [easy |]. specialize (F top Ht).
      apply Rle_ge. eapply Rle_trans; [| apply Rle_abs]. lra. }
    apply (within _ _ (fun Z => exists b, (exists a, rival r a b) /\ exists a, rival r a b /\ understated r nats a b Z)).
    { intros Z (a & b & ? & ?). eauto 6. }
    apply (best_witness _ _ (fun b => root b (mean q))); [lra |]. intros top (? & k & c & first & price & _ & Hk).
    apply (within _ _ (fun Z => outside nats top Z \/ exists b, rival r k b /\ understated r nats k b Z)).
    { intros Z (b & _ & ? & a & ? & U). destruct (Nat.eq_dec k a) as [-> | ?]; [eauto | left].
      apply (O a b); auto. now exists k, c, first, price. }
    eapply Rle_trans; [apply Pr_or |]. rewrite double. apply Rplus_le_compat; [apply outside_level |].
    apply (best_witness _ _ (fun b => root b (mean q))); [lra |]. intros second Hs.
    eapply within; [| apply (outside_level nats second)]. intros Z (b & _ & ? & ?). eauto.
  Qed.

  Definition fails (r : round Row) tolerance check_nats (Z : list Row) := exists a c first price s s' b,
    nth_error (columns r) a = Some c /\ candidate c first price /\ let branch x := first (slot c x) in
    s <= G branch (average Z) /\ (forall b, rival r a b -> G b (average Z) <= s') /\
    near_best_test I (INR K) (INR N) s s' (check_nats + ln (INR (length (columns r))) + price) check_nats tolerance /\
    rival r a b /\ G b (mean q) - G branch (mean q) > tolerance.

  Lemma every_column (r : round Row) (wrong : nat -> R -> (Row -> bool) -> list Row -> Prop) nats :
    (forall a nats b, chance (wrong a nats b) <= exp (- nats)) ->
    chance (fun Z => exists a, In a (range (length (columns r))) /\ exists c first price,
      nth_error (columns r) a = Some c /\ candidate c first price /\
      wrong a (nats + ln (INR (length (columns r))) + price) (fun x => first (slot c x)) Z) <= exp (- nats).
  Proof.
    intros H. apply union_equal. intros a _. rewrite range_length. destruct (nth_error (columns r) a) as [c |].
    - eapply within; [| apply (every_candidate _ _ c (fun first nats => wrong a nats (fun x => first (slot c x)))), (fun _ _ => H _ _ _)].
      intros Z (? & first & price & [= <-] & ?). eauto.
    - rewrite Pr_never; [left; apply exp_pos | now intros Z (? & ? & ? & ? & _)].
  Qed.

  Theorem check_level r tolerance nats : chance (fails r tolerance nats) <= 4 * exp (- nats).
  Proof.
    pose proof (every_column r (fun a => overstated (rival r a)) nats (fun a => overstated_level _)) as M.
    pose proof (every_column r (fun _ => outside) nats (fun _ => outside_level)) as O.
    pose proof (Rle_trans _ _ _ (Pr_or _ _) (Rplus_le_compat _ _ _ _ M
               (Rle_trans _ _ _ (Pr_or _ _) (Rplus_le_compat _ _ _ _ O (understated_level r nats))))) as All.
    eapply within; [| eapply Rle_trans; [exact All | lra]]. clear M O All.
    intros Z (a & c & first & price & s & s' & b & Ha & Hc & Hs & Hs' & T & Hb & F).
    assert (In a (range (length (columns r)))) by (apply in_range, nth_error_Some; congruence).
    set (branch := fun x => first (slot c x)) in *. set (own := nats + _ + price) in *.
    assert ((exists m, margin_is own m /\ m + s' - s <= tolerance) \/ I = gini /\ exists beta beta',
      above_beta beta (2 * INR K - 1) own /\ above_beta beta' (2 * INR K - 1) nats /\
      shortfall s (radius beta (INR N)) s' (radius beta' (INR N)) <= tolerance) as [(m & Hm & ?) | (E & beta & beta' & B & B' & S)].
    { unfold margin_is. destruct T as [[] | [[] | ?]]; eauto 7. }
    - left. exists a. split; [easy |]. exists c, first, price. do 2 (split; [easy |]). exists b. split; [easy |].
      exists m. split; [easy |]. intros b' ?%Hs'. fold branch. lra.
    - right. rewrite E in Hs, Hs', F. apply sqrt_le_1_alt in Hs.
      destruct (Rlt_le_dec (sqrt s - root branch (mean q)) (radius beta (INR N))) as [Own | Own].
      + destruct (Rlt_le_dec (root b (mean q) - sqrt s') (radius beta' (INR N))) as [Other | Other].
        * exfalso. eapply shortfall_covers in Other; [| | | exact Own]; [lra | ..];
            apply (RootGain.gini_gain_nonneg K label 2 _ (two_branches _) (mean q)).
        * right. exists a, b. split; [easy |]. exists beta'. split; [easy |]. intros b' ?%Hs'%sqrt_le_1_alt. lra.
      + left. exists a. split; [easy |]. exists c, first, price. do 2 (split; [easy |]). exists beta. split; [easy |].
        fold branch. rewrite Rabs_minus_sym. apply Rle_ge. eapply Rle_trans; [| apply Rle_abs]. lra.
  Qed.
End Check.

Theorem tolerance_promise_holds : tolerance_promise.
Proof.
  intros Row I K label p learner delta tolerance n Hdelta Ht HK.
  replace (4 / 5 * delta) with (exp (- (- ln delta + ln 5 - ln 4))).
  2: { unfold Rminus. rewrite exp_Ropp, !exp_plus, !exp_Ropp, !exp_ln by lra. field. lra. }
  set (wrong r j nats later := let sample := firstn (check_size r j (map (leaf r) later)) (filter (leaf r) later) in
    exists q, in_leaf p (leaf r) = mean q /\ (2 <= length sample)%nat /\
              fails I K label q (length sample) r tolerance (nats + ln 4) sample).
  eapply within; [| apply (every_check _ _ learner wrong)].
  - intros Z (i & past & later & r & j & a & c & first & price & s & s' & b & ? & ? & ? & ? & ? & ? & ? & T & ? & F).
    exists i, past, later, r. do 2 (split; [easy |]). exists j. destruct (leaf_law p (leaf r)) as (q & _ & [E | [_ E]]); rewrite E in F.
    2: { unfold gain2, gain, split_impurity, Pr in F. lra. }
    exists q. do 2 (split; [easy |]). exists a, c, first, price, s, s', b.
    replace (_ + ln 4) with (- ln delta + ln 5 + share_nats (INR i) 64 + share_nats (INR j) 12) by ring. easy.
  - intros past m r j nats. destruct (leaf_law p (leaf r)) as (q & Hq & [E | [_ E]]).
    2: { rewrite Pr_never; [left; apply exp_pos |]. intros Z (q' & E' & _). pose proof (mean_const q' 1) as C. rewrite <- E', E in C. lra. }
    eapply within; [| apply (level_at_leaf (leaf r) (fun _ => O) (fun x => x) q (fun _ => p) m (check_size r j)
      (fun l sample => (2 <= length l)%nat /\ fails I K label q (length l) r tolerance (nats + ln 4) sample))].
    + intros Z (q' & E' & ? & F). cbv zeta. rewrite map_length, map_id. split; [easy |]. unfold fails in *. now rewrite <- E, E'.
    + intros _ k g. unfold Pr. rewrite (mean_ext _ _ (fun x => indicator (leaf r x = true) * (indicator (O = k) * g x))) by (intros; indicators).
      rewrite (mean_ext _ (fun x => indicator (_ /\ _)) (fun x => indicator (leaf r x = true) * indicator (O = k))) by (intros; indicators).
      rewrite !Hq, mean_scale, mean_const. ring.
    + intros l. eapply given_that; [intros Z H; exact (proj1 H) | intros HN].
      eapply within; [intros Z H; exact (proj2 H) |]. eapply Rle_trans; [now apply check_level |]. rewrite exp_minus_ln; lra.
Qed.
