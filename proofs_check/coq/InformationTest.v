(** The level of DTFS's test. Mutual information is at most the sum of the classes' divergences, which
    are independent. *)
From Coq Require Import Psatz.
From McDiarmid Require Import Expectation Logarithms Abel Multinomial Tables.

Lemma information_as_mean {A} (E : (A -> R) -> R) {HE : Expectation E} K label V branch :
  below K label -> below V branch ->
  ln 2 * gain entropy K label V branch E
  = E (fun x => ln (joint label branch E (branch x) (label x) / weight branch E (branch x))
                - ln (Pr E (fun y => label y = label x))).
Proof.
  intros HK HV. pose proof ln_2_pos. rewrite (E_minus (E := E)).
  rewrite (E_by_table K label V branch HK HV E (fun v k => ln (joint label branch E v k / weight branch E v))).
  rewrite (E_by_cell K label (fun k => ln (Pr E (fun y => label y = k))) HK).
  unfold gain, split_impurity, entropy. cbv zeta.
  assert (forall a b a' b', ln 2 * a = b' -> - ln 2 * b = a' -> ln 2 * (- a - b) = a' - b') as G by (intros; lra).
  apply G; rewrite <- sum_scale; apply sum_ext; intros v _; [unfold log2; field; lra |].
  rewrite Ropp_mult_distr_r_reverse, Rmult_opp_opp, <- !sum_scale. apply sum_ext. intros k _.
  pose proof (weight_share label branch E v k) as W. rewrite <- W at 1. unfold log2, joint, weight.
  generalize (Pr E (fun x => branch x = v /\ label x = k) / Pr E (fun x => branch x = v)). intros. field. lra.
Qed.

Lemma sampled_positive {A} (Z : list A) (P : A -> Prop) x : In x Z -> P x -> 0 < Pr (average Z) P.
Proof.
  intros Hx Px. apply Rdiv_lt_0_compat; [| apply lt_0_INR; destruct Z; [easy | simpl; lia]].
  eapply Rlt_le_trans; [| apply term_le_sum; [intros; apply indicator_range | exact Hx]]. cbv beta. indicators.
Qed.

Lemma information_below {A} (Z : list A) K label V branch (w : nat -> R) : below K label -> below V branch ->
  (forall v, 0 <= w v) -> sum (range V) w = 1 -> (forall x, In x Z -> 0 < w (branch x)) ->
  INR (length Z) * ln 2 * gain entropy K label V branch (average Z)
  <= sum Z (fun x => ln (joint label branch (average Z) (branch x) (label x)
                         / Pr (average Z) (fun y => label y = label x) / w (branch x))).
Proof.
  intros HK HV W0 W1 Wx. assert (Z = [] \/ Z <> []) as [-> | HE%sample_expectation] by (destruct Z; auto; now right).
  { simpl. lra. }
  rewrite Rmult_assoc, (information_as_mean _ _ _ _ _ HK HV), <- sum_as_average.
  assert (sum Z (fun x => w (branch x) / weight branch (average Z) (branch x) - 1) <= 0) as T.
  { rewrite sum_as_average, (E_minus (E := average Z)), (E_const (E := average Z)).
    rewrite (E_by_cell V branch (fun v => w v / weight branch (average Z) v) HV). pose proof (pos_INR (length Z)).
    enough (sum (range V) (fun v => weight branch (average Z) v * (w v / weight branch (average Z) v))
      <= sum (range V) w)
      by (unfold weight in *; nra).
    apply sum_le. intros v _. specialize (W0 v).
    destruct (Req_dec (weight branch (average Z) v) 0) as [-> | ?]; [lra | right; now field]. }
  eapply Rle_trans; [| rewrite <- Rplus_0_r; apply Rplus_le_compat_l, T]. rewrite <- sum_plus. apply sum_le.
  intros x Hx.
  assert (0 < joint label branch (average Z) (branch x) (label x)) by now apply (sampled_positive _ _ x).
  assert (0 < weight branch (average Z) (branch x)) as U by now apply (sampled_positive _ _ x).
  assert (0 < Pr (average Z) (fun y => label y = label x)) by now apply (sampled_positive _ _ x).
  specialize (Wx x Hx). pose proof (ln_tangent _ (Rdiv_lt_0_compat _ _ Wx U)).
  rewrite !Rcomplements.ln_div in * by auto using Rdiv_lt_0_compat. lra.
Qed.

(** The branches of the examples of class k. *)
Definition of_class k (Z : list (nat * nat)) := map snd (filter (fun x => fst x =? k) Z).

Lemma sum_of_class k Z g : sum (of_class k Z) g = sum Z (fun x => indicator (fst x = k) * g (snd x)).
Proof.
  unfold of_class. induction Z as [| x Z IH]; simpl; [easy |].
  destruct (Nat.eqb_spec (fst x) k); simpl; rewrite IH; indicators.
Qed.

Lemma sum_pick (l : list nat) j g : NoDup l -> In j l -> sum l (fun k => indicator (j = k) * g k) = g j.
Proof.
  induction 1 as [| k l Hk _ IH]; [easy |]. simpl. intros [<- | Hj].
  - rewrite sum_zero; [indicators |]. intros i Hi. rewrite indicator_false by congruence. ring.
  - rewrite IH, indicator_false by congruence. ring.
Qed.

Lemma mean_product {A} (w : law A) j a b l : NoDup l ->
  mean w (fun x => product l (fun k => if j =? k then a x else b k))
    = product l (fun k => if j =? k then mean w a else b k).
Proof.
  induction 1 as [| k l Hk _ IH]; simpl; [apply mean_const |].
  destruct (Nat.eqb_spec j k) as [-> | _]; [| now rewrite mean_scale, IH].
  assert (forall c, product l (fun i => if k =? i then c else b i) = product l b) as E.
  { intros c. apply product_ext. intros i Hi. destruct (Nat.eqb_spec k i); congruence. }
  rewrite E, <- mean_scale_r. apply mean_ext. intros. now rewrite E.
Qed.

Lemma classes_independent (w : law nat) classes labels : NoDup classes -> forall f,
  expect (iid w) (length labels) (fun Z => product classes (fun k => f k (of_class k (combine labels Z))))
  = product classes (fun k => expect (iid w) (count_occ Nat.eq_dec labels k) (f k)).
Proof.
  intros Hc. induction labels as [| j labels IH]; intros f; [easy |]. cbn [length]. rewrite expect_iid_S.
  set (E := fun k => expect (iid w) (count_occ Nat.eq_dec labels k)).
  rewrite (mean_ext _ _ (fun x =>
    product classes (fun k => if j =? k then E j (fun Z => f j (x :: Z)) else E k (f k)))).
  - rewrite mean_product by easy. apply product_ext. intros k _. simpl.
    destruct (Nat.eqb_spec j k) as [<- | ?], Nat.eq_dec; easy.
  - intros x. etransitivity; [| etransitivity; [apply (IH (fun k Z => f k (if j =? k then x :: Z else Z))) |]].
    + apply expect_ext. intros Z. apply product_ext. intros k _. unfold of_class. simpl. now destruct (j =? k).
    + apply product_ext. intros k _. now destruct (Nat.eqb_spec j k) as [<- | ?].
Qed.

Lemma gain_on_sample {A} (Z : list A) K V label branch label' branch' :
  (forall x, In x Z -> label x = label' x /\ branch x = branch' x) ->
  gain entropy K label V branch (average Z) = gain entropy K label' V branch' (average Z).
Proof.
  intros H. assert (forall P,
    Pr (average Z) (fun x => P (label x) (branch x)) = Pr (average Z) (fun x => P (label' x) (branch' x))) as E.
  { intros P. unfold Pr, average. f_equal. apply sum_ext. now intros x [-> ->]%H. }
  unfold gain, split_impurity, entropy. cbv zeta. f_equal; [f_equal |]; apply sum_ext; intros v _.
  - now rewrite (E (fun k _ => k = v)).
  - rewrite (E (fun _ b => b = v)). do 2 f_equal. apply sum_ext. intros k _.
    now rewrite (E (fun l b => b = v /\ l = k)).
Qed.

Theorem information_test_level_holds : information_test_level.
Proof.
  intros K V w labels beta nats HK HV [Hd Hb] N. set (classes := nodup _ _) in *. pose proof (pos_INR (length classes)).
  destruct V as [| d]; [simpl in Hd; lra |].
  replace ((INR (S d) - 1) * _) with (INR (d * length classes)) in * by (rewrite mult_INR, S_INR; ring).
  (* Capped, the label and the branch are in range even for examples that cannot occur. *)
  set (cap := Nat.min d). assert (below (S d) cap) as Hcap by (intros x; unfold cap; lia).
  set (X := fun Z => sum classes (fun k => divergence w cap (of_class k (combine labels Z)))).
  eapply Rle_trans; [| apply (beta_tail (E := expect (iid w) N) X (d * length classes) beta); auto].
  - apply Pr_le_possible. intros B HB Hp. rewrite Forall_forall in Hp. intros G. apply (Rle_trans _ _ _ G). clear G.
    unfold X. set (Z := combine labels B). replace N with (length Z) by (unfold Z; rewrite combine_length; lia).
    assert (forall x, In x Z -> In (fst x) labels /\ possible w (snd x)) as HZ.
    { intros [k v] Hx. split; [now apply in_combine_l in Hx | now apply Hp, (in_combine_r labels _ k)]. }
    assert (0 < K)%nat by (destruct labels
      as [| k ?]; [simpl in Hd; rewrite Nat.mul_0_r in Hd; simpl in Hd; lra | specialize (HK k); simpl in HK; lia]).
    set (label := fun x : nat * nat => Nat.min (K - 1) (fst x)).
    assert (forall x, In x Z -> fst x = label x) as L by (intros x [?%HK _]%HZ; unfold label; lia).
    rewrite (gain_on_sample _ _ _ _ _ label (fun x => cap (snd x)));
      [| intros x Hx; split; [auto | apply HZ in Hx as [_ ?%HV]; unfold cap; lia]].
    eapply Rle_trans; [apply information_below with (w := fun v => Pr (mean w) (fun y => cap y = v)) |].
    + intros x. unfold label. lia.
    + intros x. apply Hcap.
    + intros. apply Pr_range.
    + now apply (cells_total (E := mean w)).
    + intros x [_ Hx]%HZ. now apply (possible_positive _ _ _ Hx).
    + unfold divergence. erewrite (sum_ext classes) by (intros; apply sum_of_class). rewrite sum_swap.
      right. apply sum_ext. intros x Hx. cbv beta. rewrite sum_pick; [| apply NoDup_nodup | now apply nodup_In, HZ].
      do 2 f_equal. unfold joint, Pr, average.
      rewrite <- (Rmult_1_r (INR (length (of_class _ _)))), <- sum_const, !sum_of_class.
      assert (forall a b a' b', a = a' -> b = b' -> a / INR (length Z) / (b / INR (length Z)) = a' / b') as Q.
      { intros a b ? ? <- <-. unfold Rdiv. rewrite Rinv_mult, Rinv_inv. generalize (/ b). intros. field.
        apply not_0_INR. now destruct Z. }
      apply Q; apply sum_ext; intros y Hy; rewrite (L x), (L y) by easy; indicators.
  - intros t Ht. unfold X. erewrite expect_ext by (intros; now rewrite <- sum_scale, exp_sum).
    unfold N. rewrite (classes_independent w classes labels (NoDup_nodup _ _) (fun _ Z =>
      exp (t * divergence w cap Z))).
    eapply Rle_trans; [apply product_le with (g := fun _ => (/ (1 - t)) ^ d) |].
    + intros k _. split; [apply E_at_least; left; apply exp_pos | now apply multinomial_mgf].
    + rewrite pow_mult. generalize classes. intros l. right. induction l; simpl; congruence.
Qed.
