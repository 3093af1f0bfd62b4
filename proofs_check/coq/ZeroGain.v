(** A useless candidate's branch has one law in the leaf, for every class and row. In particular either gain is zero
    only if branch and class are independent. *)
From Coq Require Import Classical FunctionalExtensionality.
From McDiarmid Require Export Thinning.

(** The branch has probability w in the leaf, for every row of the stream and every class. *)
Definition same_at_all_times {Row} (laws : nat -> law Row) (label : Row -> nat) (leaf branch : Row -> bool) : Prop :=
  exists w, forall t k, Pr (mean (laws t)) (fun x => (leaf x = true /\ label x = k) /\ branch x = true)
                        = w * Pr (mean (laws t)) (fun x => leaf x = true /\ label x = k).

Section OneLaw.
  Context {Row : Type} (laws : nat -> law Row) (label : Row -> nat) (leaf : Row -> bool).
  Let P k x := leaf x = true /\ label x = k.

  Lemma one_law {B} (branch : Row -> B) :
    (forall g, exists u, forall t k, mean (laws t) (fun x => indicator (P k x) * g (branch x))
      = Pr (mean (laws t)) (P k) * u) ->
    exists w, (forall y, possible w y -> exists x, y = branch x) /\ forall t, branch_law leaf label branch w (laws t).
  Proof.
    intros H. destruct (classic (exists t k, Pr (mean (laws t)) (P k) <> 0)) as [(t0 & k0 & Hpos) | Hnone].
    - destruct (conditional_law (laws t0) (P k0) branch) as (w & ? & Hw). exists w. split; [easy |]. intros t k g.
      destruct (H g) as [u E]. etransitivity; [apply E |]. f_equal.
      apply (Rmult_eq_reg_l _ _ _ (eq_trans (eq_sym (E t0 k0)) (Hw g)) Hpos).
    - destruct (conditional_law (laws O) (P O) branch) as (w & ? & _). exists w. split; [easy |]. intros t k g.
      destruct (H g) as [u E]. etransitivity; [apply E |]. fold (P k).
      replace (Pr (mean (laws t)) (P k)) with 0; [lra |]. apply NNPP. eauto.
  Qed.

  Lemma two_branches branch :
    same_at_all_times laws label leaf branch -> exists w, forall t, branch_law leaf label branch w (laws t).
  Proof.
    intros [u Hu]. destruct (one_law branch) as (w & _ & ?); [| eauto]. intros g.
    exists (u * g true + (1 - u) * g false). intros t k.
    transitivity (Pr (mean (laws t)) (fun x => P k x /\ branch x = true) * (g true - g false)
                  + Pr (mean (laws t)) (P k) * g false); [| unfold P; rewrite Hu; lra].
    unfold Pr. rewrite <- !mean_scale_r, <- mean_plus. apply mean_ext. intros x.
    destruct (branch x); indicators; intuition easy.
  Qed.

  Lemma many_branches V branch : below V branch ->
      (forall v, same_at_all_times laws label leaf (fun x => branch x =? v)) ->
    exists w, (forall v, possible w v -> v < V)%nat /\ forall t, branch_law leaf label branch w (laws t).
  Proof.
    intros HV H. destruct (one_law branch) as (w & Hw & ?); [| exists w; split; [now intros v [x ->]%Hw | easy]].
    intros g.
    assert (exists u, forall t k,
      sum (range V) (fun v => Pr (mean (laws t)) (fun x => P k x /\ (branch x =? v) = true) * g v)
        = Pr (mean (laws t)) (P k) * u) as [u Hu].
    { induction (range V) as [| v l [u Hu]]; [exists 0; simpl; intros; lra |]. destruct (H v) as [u' Hu'].
      exists (u' * g v + u). intros t k. simpl. rewrite Hu. unfold P. rewrite Hu'. lra. }
    exists u. intros t k. rewrite <- Hu. unfold Pr. erewrite sum_ext by (intros; now rewrite <- mean_scale_r).
    rewrite <- (E_sum (E := mean _)). apply mean_ext. intros x.
    rewrite <- (sum_range_pick V (branch x) g), <- sum_scale by easy.
    apply sum_ext. intros v _. now rewrite (indicator_and (P k x)), (indicator_iff _ _ (Nat.eqb_eq _ _)), Rmult_assoc.
  Qed.
End OneLaw.

Lemma same_given_labels {Row} label (class : nat -> law Row) (labels : nat -> nat) leaf branch :
  labelled label class labels ->
  same_in_every_class class labels leaf branch -> same_at_all_times (fun t => class (labels t)) label leaf branch.
Proof.
  intros Hlabel [w Hw]. cbv zeta in Hw. exists w. intros t k.
  assert (E : forall P Q : Row -> Prop, (forall x, P x <-> label x = k /\ Q x) ->
    Pr (mean (class (labels t))) P = indicator (labels t = k) * Pr (mean (class (labels t))) Q).
  { intros P Q H. unfold Pr. rewrite <- mean_scale.
    apply Rle_antisym; apply mean_le_possible; intros x <-%Hlabel; rewrite <- indicator_and; apply indicator_le, H. }
  rewrite (E _ (fun x => leaf x = true /\ branch x = true)), Hw, (E (fun x => _ /\ _) (fun x => leaf x = true))
    by tauto. lra.
Qed.

Lemma sum_zero_terms {A} (l : list A) f : (forall x, In x l -> 0 <= f x) -> sum l f = 0 -> forall x, In x l -> f x = 0.
Proof. intros H Hs x Hx. pose proof (term_le_sum l f x H Hx). specialize (H x Hx). lra. Qed.

Lemma Pr_partition {A} (p : law A) (P : A -> Prop) h n : (forall x, h x < n)%nat ->
  sum (range n) (fun k => Pr (mean p) (fun x => h x = k /\ P x)) = Pr (mean p) P.
Proof.
  intros H. unfold Pr. rewrite <- (E_sum (E := mean p)). apply mean_ext. intros x.
  erewrite sum_ext by (intros; apply indicator_and). now apply (sum_range_pick n (h x) (fun _ => _)).
Qed.

(** Both impurities are a constant less the sum of a strictly convex function of the shares. *)
Lemma strictly_concave I : I = gini \/ I = entropy -> exists c (f slope : R -> R),
  (forall K p, I K p = c - sum (range K) (fun k => f (p k))) /\
  forall p r, 0 < p -> 0 <= r -> r <> p -> f p + slope p * (r - p) < f r.
Proof.
  intros [-> | ->].
  - exists 1, (fun p => p ^ 2), (fun p => 2 * p). split; [easy |]. intros p r _ _ [? | ?]%Rdichotomy; nra.
  - exists 0, (fun p => p * log2 p), (fun p => (ln p + 1) / ln 2). split; [intros; unfold entropy; lra |].
    intros p r Hp Hr Hne. unfold log2. assert (0 < / ln 2) by (apply Rinv_0_lt_compat; pose proof ln_lt_2; lra).
    enough (r * ln p + r - p < r * ln r) by nra. destruct Hr as [Hr | <-]; [| lra].
    assert (Hln : ln p - ln r <> 0) by (intro; apply Hne, ln_inv; lra).
    apply exp_ineq1, (Rmult_lt_compat_l r _ _ Hr) in Hln. unfold Rminus in Hln.
    rewrite exp_plus, exp_Ropp, !exp_ln in Hln by easy.
    replace (r * (p * / r)) with p in Hln by (field; lra). lra.
Qed.

Theorem zero_gain_independent {A} I K label V branch (p : law A) :
  I = gini \/ I = entropy -> (forall x, label x < K)%nat -> (forall x, branch x < V)%nat ->
  gain I K label V branch (mean p) = 0 -> forall v k,
  Pr (mean p) (fun x => branch x = v /\ label x = k)
  = Pr (mean p) (fun x => branch x = v) * Pr (mean p) (fun x => label x = k).
Proof.
  intros (c & f & slope & HI & Hf)%strictly_concave HK HV Hgain.
  set (q v k := Pr (mean p) (fun x => branch x = v /\ label x = k)).
  set (w v := Pr (mean p) (fun x => branch x = v)). set (s k := Pr (mean p) (fun x => label x = k)).
  assert (Hq : forall v k, 0 <= q v k /\ q v k <= w v /\ q v k <= s k)
    by (repeat split; [apply Pr_range | ..]; now apply Pr_le).
  assert (Hw : sum (range V) w = 1).
  { rewrite (sum_ext _ _ (fun v => Pr (mean p) (fun x => branch x = v /\ True))) by (intros; now apply Pr_ext).
    rewrite Pr_partition by easy. unfold Pr. now rewrite mean_const, indicator_true. }
  assert (Hcancel : forall v k, w v * (q v k / w v) = q v k).
  { intros v k. specialize (Hq v k). destruct (Req_dec (w v) 0) as [E | ?]; [rewrite E in *; lra | now field]. }
  set (excess v k := w v * (f (q v k / w v) - f (s k) - slope (s k) * (q v k / w v - s k))).
  assert (Hexcess : forall v k, excess v k = 0 /\ q v k = w v * s k \/ 0 < excess v k).
  { intros v k. specialize (Hq v k). specialize (Hcancel v k). unfold excess.
    destruct (Req_dec (w v) 0) as [E | ?]; [left; rewrite E in *; lra |].
    destruct (Req_dec (q v k / w v) (s k)) as [E | Hne]; [left; rewrite E in *; lra | right].
    assert (0 < w v) by lra. assert (0 <= q v k / w v) by nra.
    apply Hf in Hne; [nra | | easy]. apply Rnot_le_lt. intro. apply Hne. nra. }
  assert (Hpos : forall v k, 0 <= excess v k) by (intros v k; destruct (Hexcess v k); lra).
  assert (Hsum : sum (range K) (fun k => sum (range V) (fun v => excess v k)) = 0).
  { rewrite <- Hgain. unfold gain, split_impurity. cbv zeta. rewrite HI.
    rewrite (sum_ext (range V) _ (fun v => w v * c - sum (range K) (fun k => w v * f (q v k / w v))))
      by (intros; rewrite HI, sum_scale; unfold q, w; lra).
    rewrite sum_minus, sum_scale_r, Hw, (sum_swap (range V)).
    rewrite (sum_ext _ _ (fun k => sum (range V) (fun v => w v * f (q v k / w v)) - f (s k)));
      [rewrite sum_minus; unfold s; lra |].
    intros k _.
    rewrite (sum_ext _ _ (fun v => w v * f (q v k / w v) - w v * (f (s k) - slope (s k) * s k) - slope (s k) * q v k)).
    - rewrite !sum_minus, sum_scale_r, sum_scale, Hw. unfold q. rewrite Pr_partition by easy. fold (s k). lra.
    - intros v _. unfold excess. rewrite <- (Hcancel v k) at 4. lra. }
  intros v k. change (q v k = w v * s k). specialize (Hq v k).
  destruct (le_lt_dec V v) as [? | Hv%in_range]; [| destruct (le_lt_dec K k) as [? | Hk%in_range]].
  - assert (w v = 0) by (apply Pr_never; intros x; specialize (HV x); lia). nra.
  - assert (s k = 0) by (apply Pr_never; intros x; specialize (HK x); lia). nra.
  - destruct (Hexcess v k) as [[] | ?]; [easy |]. enough (excess v k = 0) by lra.
    apply (sum_zero_terms (range V) (fun v => excess v k)); auto.
    apply (sum_zero_terms (range K) (fun k => sum (range V) (fun v => excess v k))); auto using sum_nonneg.
Qed.

(** A leaf's population is a law, unless no row reaches it. *)
Lemma population_law {Row} (p : law Row) leaf : exists w,
  (forall g, mean p (fun x => indicator (leaf x = true) * g x) = Pr (mean p) (fun x => leaf x = true) * mean w g) /\
  (Pr (mean p) (fun x => leaf x = true) = 0 \/ population p leaf = mean w).
Proof.
  destruct (conditional_law p (fun x => leaf x = true) (fun x => x)) as (w & _ & Hw). exists w. split; [easy |].
  destruct (Req_dec (Pr (mean p) (fun x => leaf x = true)) 0); [now left | right].
  extensionality f. unfold population. rewrite Hw. now field.
Qed.

Lemma same_if_zero_gain {Row} I K label V branch (p : law Row) leaf v :
  I = gini \/ I = entropy -> below K label -> below V branch -> gain I K label V branch (population p leaf) = 0 ->
  same_at_all_times (fun _ => p) label leaf (fun x => branch x =? v).
Proof.
  intros HI HK HV Hzero. destruct (population_law p leaf) as (w & Hw & Hpopulation).
  assert (E : forall P, Pr (mean p) (fun x => leaf x = true /\ P x)
    = Pr (mean p) (fun x => leaf x = true) * Pr (mean w) P).
  { intros P. unfold Pr at 1 3. rewrite <- Hw. apply mean_ext. intros. apply indicator_and. }
  exists (Pr (mean w) (fun x => branch x = v)). intros _ k.
  rewrite (Pr_ext _ (fun x => leaf x = true /\ branch x = v /\ label x = k)) by (intros x; rewrite Nat.eqb_eq; tauto).
  rewrite !E. destruct Hpopulation as [-> | Hp]; [lra |]. rewrite Hp in Hzero.
  rewrite (zero_gain_independent I K label V branch); auto. lra.
Qed.
