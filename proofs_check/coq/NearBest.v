(** The tolerance's promise. Only the best rival in the population matters, and it is one of two fixed candidates. *)
From Coq Require Import Bool Classical FunctionalExtensionality.
From McDiarmid Require Import RootGain Margins Dtfs WholeTree Expectation.

(** * A round has finitely many candidates, so there is a best *)

Definition finite {X} (P : X -> Prop) : Prop := exists l, forall x, P x -> In x l.

Lemma finite_union {X Y} (l : list X) (P : X -> Y -> Prop) : (forall x, finite (P x)) ->
    finite (fun y => exists x, In x l /\ P x y).
Proof.
  intros H. induction l as [| x l [m Hm]]; [exists []; now intros y [] |]. destruct (H x) as [m' Hm'].
  exists (m' ++ m). intros y (x' & [<- | ?] & ?); apply in_or_app; eauto.
Qed.

Lemma has_best {X} (P : X -> Prop) (f : X -> R) :
  finite P -> (exists x, P x) -> exists x, P x /\ forall y, P y -> f y <= f x.
Proof.
  intros [l Hl] [x0 H0]. enough (exists x, P x /\ forall y, In y l -> P y -> f y <= f x) as (x & ? & ?) by eauto 6.
  clear Hl. induction l as [| z l (x & ? & Hx)]; [now exists x0 |]. destruct (classic (P z /\ f x < f z)) as [[] | Hz].
  - exists z. split; [easy |]. intros y [<- | Hy] HP; [| specialize (Hx y Hy HP)]; lra.
  - exists x. split; [easy |]. intros y [<- | ?] ?; [apply Rnot_lt_le; tauto | auto].
Qed.

Lemma finite_candidates {Row} (c : column Row) : finite (fun first => exists price, candidate c first price).
Proof.
  assert (exists l, forall set, In (filter set (range (slots c))) l) as [l Hl].
  { induction (range (slots c)) as [| x m [l Hl]]; [exists [[]]; now left |]. exists (map (cons x) l ++ l).
    intros set. simpl. destruct (set x); auto using in_map with datatypes. }
  exists (map (fun o s => (s <? fst o) || snd o && (s =? slots c - 1)) (list_prod (range (slots c)) [true; false])
          ++ map (fun m s => existsb (Nat.eqb s) m) l).
  intros first [price [k missing _ ? | set size _ _]]; apply in_or_app; [left | right]; apply in_map_iff.
  - exists (k, missing). split; [easy |]. apply in_prod; [apply in_range; lia | destruct missing; simpl; auto].
  - rewrite set_as_list. eauto.
Qed.

Section Round.
  Context {Row : Type} (dtfs : bool) (r : round Row).

  Record offer := { column_of : nat; width : nat; branch_of : Row -> nat }.
  Definition offered (x : offer) : Prop := exists price, offers dtfs r (column_of x) (width x) (branch_of x) price.
  Definition widest : nat := if dtfs then list_max (map slots (columns r)) else 2%nat.

  Lemma offered_below x : offered x -> below (width x) (branch_of x) /\ (width x <= widest)%nat.
  Proof.
    intros (price & c & Hc%nth_error_In & H). unfold widest. destruct dtfs.
    - destruct H as (E & _ & ? & _). split; [easy |]. rewrite E.
      now apply (proj1 (Forall_forall _ _) (proj1 (list_max_le (map slots (columns r)) _) (le_n _))), in_map.
    - destruct H as (-> & first & _ & ->). split; [intros y; destruct (first _) |]; auto.
  Qed.

  Lemma offer_column a V branch price : offers dtfs r a V branch price -> In a (range (length (columns r))).
  Proof. intros (c & ? & _). apply in_range, nth_error_Some. congruence. Qed.

  Lemma finite_offers (P : offer -> Prop) : finite (fun x => offered x /\ P x).
  Proof.
    destruct (finite_union (range (length (columns r))) (fun a x => offered x /\ column_of x = a)) as [l Hl].
    - intros a. destruct (nth_error (columns r) a) as [c |] eqn:E; [| exists []; intros x [(? & ? & ? & _) <-];
        congruence].
      destruct (finite_candidates c) as [l Hl].
      exists (Build_offer a (slots c) (slot c)
              :: map (fun first => Build_offer a 2 (fun x => Nat.b2n (first (slot c x)))) l).
      intros [a' V b] [(price & c' & Hc & H) <-]. simpl in *. replace c' with c in H by congruence.
      destruct dtfs; [destruct H as (-> & -> & _); now left |].
      destruct H as (-> & first & ? & ->). right. apply in_map_iff. eauto.
    - exists l. intros x [Hx _]. apply Hl. exists (column_of x). split; [| easy]. destruct Hx. eauto using offer_column.
  Qed.

  Lemma every_offer (next : process Row) N (wrong : offer -> R -> list Row -> Prop) nats :
    (forall x nats, offered x -> 0 < nats -> Pr (expect next N) (wrong x nats) <= exp (- nats)) ->
    Pr (expect next N) (fun Z => exists a V b price, offers dtfs r a V b price /\
      wrong (Build_offer a V b) (nats + ln (INR (length (columns r))) + price) Z) <= exp (- nats).
  Proof.
    intros H. set (bad x nats Z := offered x /\ wrong x nats Z).
    assert (Hbad : forall x nats, Pr (expect next N) (bad x nats) <= exp (- nats)).
    { intros x nats'. apply (given_that _ _ (offered x)); [now intros Z [] | intros]. apply positive_nats. intros.
      apply (within _ _ (wrong x nats')); [now intros Z [] | auto]. }
    set (each := nats + ln (INR (length (columns r)))).
    eapply within; [| apply (union_equal _ _ (range (length (columns r)))
      (fun a Z => exists V b price, offers dtfs r a V b price /\ bad (Build_offer a V b) (each + price) Z))].
    { intros Z (a & V & b & price & ? & ?). exists a. unfold bad, offered. eauto 10 using offer_column. }
    intros a Ha%in_range%nth_error_Some. rewrite range_length. fold each. unfold offers. clearbody bad.
    destruct (nth_error (columns r) a) as [c |]; [destruct dtfs | easy].
    - eapply within; [| apply (Hbad (Build_offer a (slots c) (slot c)))].
      intros Z (V & b & price & (? & [= <-] & -> & -> & _ & ->) & HZ). now rewrite Rplus_0_r in HZ.
    - eapply within;
        [| apply (every_candidate _ _ c (fun first => bad (Build_offer a 2 (fun x => Nat.b2n (first (slot c x))))));
          auto].
      intros Z (V & b & price & (? & [= <-] & -> & first & ? & ->) & HZ). eauto.
  Qed.
End Round.

(** * One check *)

Lemma shortfall_bound g s rho g' s0 s' rho' : 0 <= g -> 0 <= g' -> s0 <= s' ->
  ~ Rabs (sqrt g - sqrt s) >= rho -> ~ Rabs (sqrt g' - sqrt s0) >= rho' -> g' - g <= shortfall s rho s' rho'.
Proof.
  intros Hg Hg' Hs%sqrt_le_1_alt []%Rnot_ge_lt%Rabs_def2 []%Rnot_ge_lt%Rabs_def2. unfold shortfall.
  pose proof (sqrt_pos g). pose proof (sqrt_pos g'). apply sqrt_sqrt in Hg, Hg'. apply Rmax_case_strong; intros; nra.
Qed.

Section Check.
  Context {Row : Type} (dtfs by_gini : bool) (beta : R -> R -> R) (K : nat) (label : Row -> nat).
  Context (p w : law Row) (r : round Row).
  Hypotheses (Hbeta : bounds_beta beta) (Hclasses : (2 <= K)%nat) (HK : below K label).
  Hypothesis Hw : population p (leaf r) = mean w.
  Variable N : nat.
  Hypothesis HN : (2 <= N)%nat.

  Let G (x : offer) := gain (if by_gini then gini else entropy) K label (width x) (branch_of x).
  Let margin V nats := if by_gini then margin_gini (INR V) (INR N) nats else margin_gain (INR V) (INR K) (INR N) nats.
  Let root V b E := sqrt (gain gini K label V b E).
  Let far V b nats Z := Rabs (root V b (mean w) - root V b (average Z))
    >= radius (beta (INR V * INR K - 1) nats) (INR N).

  Lemma far_level V b nats : below V b -> Pr (expect (iid w) N) (far V b nats) <= exp (- nats).
  Proof.
    intros HV. apply positive_nats. intros ?. apply radius_bound_holds; try easy; [lia |]. apply Hbeta; [| easy].
    pose proof (weights_total _ w) as Htotal. destruct (outcomes w) as [| [x ?] ?]; [simpl in Htotal; lra |].
    specialize (HV x). assert (Hcells : (2 <= V * K)%nat) by nia. apply le_INR in Hcells. rewrite mult_INR in Hcells.
    simpl in Hcells. lra.
  Qed.

  Lemma check_level tolerance nats :
    Pr (expect (iid w) N) (poor_split dtfs by_gini beta K label p tolerance r nats) <= 4 * exp (- nats).
  Proof.
    pose proof (exp_pos (- nats)). set (truth x := G x (mean w)).
    destruct (classic (exists x y, offered dtfs r x /\ offered dtfs r y /\ column_of x <> column_of y))
      as [(x & y & ? & ? & ?) | Hnone].
    2: { rewrite Pr_never; [lra |]. intros Z (a & V & b & price & s' & ? & _ & _ & _ & V' & b' & (a' & ? & ? & ?) & _).
         apply Hnone. exists (Build_offer a' V' b'), (Build_offer a V b). unfold offered. eauto 6. }
    destruct (has_best _ truth (finite_offers dtfs r (fun _ => True))) as (first & [Hfirst _] & Hbest); [eauto |].
    destruct (has_best _ truth (finite_offers dtfs r (fun x => column_of x <> column_of first)))
      as (second & [Hsecond ?] & Hnext).
    { destruct (Nat.eq_dec (column_of x) (column_of first)); [exists y | exists x]; split; congruence. }
    set (rival a := if Nat.eq_dec a (column_of first) then second else first).
    assert (Hrival : forall a, offered dtfs r (rival a) /\ column_of (rival a) <> a /\
                               forall z, offered dtfs r z -> column_of z <> a -> truth z <= truth (rival a)).
    { intros a. unfold rival. destruct Nat.eq_dec; subst; auto 6. }
    set (lead x E := G x E - G (rival (column_of x)) E).
    assert (Hmargin := every_offer dtfs r (iid w) N
      (fun x nats Z => lead x (average Z) - lead x (mean w) >= margin (width x) nats) nats).
    lapply Hmargin; [clear Hmargin; intros Hmargin |].
    2: { intros z nats' [? _]%offered_below ?. destruct (Hrival (column_of z)) as [[? _]%offered_below _].
         unfold lead, G, margin. destruct by_gini; now apply margin_bound_holds. }
    assert (Hown := every_offer dtfs r (iid w) N (fun x => far (width x) (branch_of x)) nats
                      (fun z nats Hz _ => far_level _ _ nats (proj1 (offered_below _ _ z Hz)))).
    assert (Hwide : forall z, offered dtfs r z -> Pr (expect (iid w) N) (far (widest dtfs r) (branch_of z) nats)
      <= exp (- nats)).
    { intros z [Hz ?]%offered_below. apply far_level. intros v. specialize (Hz v). lia. }
    pose proof (Rplus_le_compat _ _ _ _ (Rplus_le_compat _ _ _ _ Hmargin Hown)
                                        (Rplus_le_compat _ _ _ _ (Hwide _ Hfirst) (Hwide _ Hsecond))) as Hall.
    eapply Rle_trans; [| eapply Rle_trans; [exact Hall | lra]]. clear Hall Hmargin Hown Hwide.
    eapply Rle_trans; [| apply Rplus_le_compat; apply Pr_or]. eapply Rle_trans; [| apply Pr_or].
    apply expect_le_length. intros Z HZ. apply indicator_le.
    intros (a & V & b & price & s' & Hoffer & _ & Hs' & Hpass & V' & b' & (a' & price' & Ha' & Hoffer') & Hworse).
    rewrite Hw in Hworse. rewrite HZ in Hpass. destruct (Hrival a) as (Hr & Hcolumn & Hmost).
    specialize (Hmost (Build_offer a' V' b') (ex_intro _ price' Hoffer') Ha').
    assert (Hseen : G (rival a) (average Z) <= s') by (destruct Hr; apply Hs'; eauto). clear Hs'.
    destruct Hpass as [Hpass | [Hgini Hpass]].
    { left. left. exists a, V, b, price. split; [easy |]. unfold lead, truth, G, margin in *.
      cbn [column_of width branch_of] in *. lra. }
    destruct (classic (far (widest dtfs r) (branch_of (rival a)) nats Z)) as [Hfar | Hnear].
    { right. unfold rival in Hfar. destruct Nat.eq_dec; auto. }
    left. right. exists a, V, b, price. split; [easy |]. apply NNPP. intros Hown.
    destruct (offered_below _ _ _ Hr) as [Hb' HV'], (offered_below dtfs r (Build_offer a V b)) as [Hb _];
      [now exists price |].
    assert (Expectation (average Z)) by (apply Tables.sample_expectation; intros ->; simpl in HZ; lia).
    unfold far, root, gain in Hnear. rewrite !(more_branches _ _ _ _ _ _ Hb' HV') in Hnear.
    unfold truth, G in Hmost, Hseen. rewrite Hgini in Hmost, Hseen, Hworse, Hpass.
    pose proof (shortfall_bound _ _ _ _ _ _ _ (gini_gain_nonneg K label _ _ Hb (mean w))
      (gini_gain_nonneg K label _ _ Hb' (mean w))
                  Hseen Hown Hnear) as Hshort.
    unfold widest in Hshort. cbn [width branch_of] in *. lra.
  Qed.
End Check.

(** * The whole tree *)

Lemma no_poor_split Row dtfs by_gini beta K (label : Row -> nat) (p : law Row) tolerance learner delta n :
  0 < delta -> 0 <= tolerance -> bounds_beta beta -> (2 <= K)%nat -> below K label ->
  Pr (expect (iid p) n) (at_some_check learner (delta / 5) (poor_split dtfs by_gini beta K label p tolerance))
    <= 4 * (delta / 5).
Proof.
  intros ? ? Hbeta Hclasses HK.
  apply (every_check (fun _ => p)); [lra .. |]. intros start m r j nats. pose proof (exp_pos (- nats)).
  destruct (population_law p (leaf r)) as (w & Hw & [Hempty | Hp]).
  { rewrite Pr_never; [lra |]. intros Z (a & V & b & price & s' & _ & _ & _ & _ & V' & b' & _ & Hworse).
    replace (population p (leaf r)) with (fun _ : Row -> R => 0) in Hworse
      by (extensionality f; unfold population; rewrite Hw, Hempty; lra).
    unfold gain, split_impurity, Pr in Hworse. rewrite !(sum_zero (range _)) in Hworse by (intros; lra). lra. }
  eapply Rle_trans; [| apply (level_at_leaf (leaf r) (fun _ => O) (fun x => x) w (fun _ => p) m (check_size r j)
                                (fun _ => poor_split dtfs by_gini beta K label p tolerance r nats))].
  - apply (Pr_le (E := expect _ m)). intros Z HZ. cbv zeta. now rewrite map_id.
  - intros _ k g. unfold Pr. rewrite <- mean_scale_r. erewrite 2 mean_ext with (f := fun x => indicator (_ /\ _) * _)
      by (intros; now rewrite indicator_and, Rmult_assoc).
    now rewrite !Hw, mean_scale, mean_const.
  - intros labels. destruct (le_lt_dec 2 (length labels)); [now apply check_level |].
    apply Rle_trans with (expect (iid w) (length labels) (fun _ => 0)); [| rewrite expect_const; lra].
    apply expect_le_length. intros Z HZ. rewrite indicator_false; [lra |]. intros (? & ? & ? & ? & ? & _ & ? & _). lia.
Qed.

Theorem near_best_holds : near_best.
Proof.
  intros Row dtfs by_gini beta K label p tolerance learner delta n **.
  eapply Rle_trans; [apply (Pr_or (E := expect _ n)) |].
  apply Rle_trans with (delta / 5 + 4 * (delta / 5)); [| lra]. apply Rplus_le_compat; [| now apply no_poor_split].
  destruct dtfs; [apply dtfs_real_gain_iid_holds | apply real_gain_iid_holds]; destruct by_gini; auto; lra.
Qed.
