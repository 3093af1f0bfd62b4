(** [log_tail] bounds the hypergeometric tail, so Fisher's test of two binomial counts has its level. *)
From Coq Require Import Classical.
From McDiarmid Require Export Binomial.

Lemma geometric_series r k : 0 <= r < 1 -> forall h : nat -> R,
  (forall i, 0 <= h i) -> (forall i, h (S i) <= h i * r) -> sum (range k) h <= h O / (1 - r).
Proof.
  intros Hr. assert (0 < / (1 - r)) by (apply Rinv_0_lt_compat; lra).
  induction k; intros h H0 HS; [specialize (H0 O); simpl; nra |].
  rewrite sum_range_shift. specialize (IHk (fun i => h (S i)) (fun i => H0 _) (fun i => HS _)). specialize (HS O).
  replace (h O / (1 - r)) with (h O + h O * r / (1 - r)) by (field; lra). simpl in IHk. nra.
Qed.

Lemma choose_decay a b i : choose (a + b) (a + S i) <= choose (a + b) (a + i) * (INR b / (1 + INR a)).
Proof.
  pose proof (choose_ratio (a + b) (a + i)) as H. rewrite !plus_INR, plus_n_Sm in H.
  pose proof (pos_INR a). pose proof (pos_INR i).
  pose proof (choose_nonneg (a + b) (a + i)). pose proof (choose_nonneg (a + b) (a + S i)).
  apply Rmult_le_reg_r with (1 + INR a); [lra |]. field_simplify; nra.
Qed.

(** The tables with the same margins and a + i in the first cell. *)
Definition ways (a b c d i : nat) : R := choose (a + b) (a + i) * choose (c + d) (d + i).

Lemma ways_nonneg a b c d i : 0 <= ways a b c d i.
Proof. apply Rmult_le_pos; apply choose_nonneg. Qed.

Lemma ways_tail a b c d k : (b * c < a * d)%nat ->
  sum (range k) (ways a b c d) <= choose (a + b + c + d) (a + c) * exp (log_tail a b c d).
Proof.
  intros H%lt_INR. rewrite !mult_INR in H.
  pose proof (pos_INR a). pose proof (pos_INR b). pose proof (pos_INR c). pose proof (pos_INR d).
  set (r := INR b / (1 + INR a) * (INR c / (1 + INR d))).
  assert (Hr : r * ((1 + INR a) * (1 + INR d)) = INR b * INR c) by (unfold r; field; lra).
  assert (0 < (1 + INR a) * (1 + INR d)) by nra. assert (0 <= INR b * INR c) by nra.
  assert (0 <= r < 1) by (split; apply Rnot_lt_le || apply Rnot_le_lt; intro; nra).
  eapply Rle_trans; [apply (geometric_series r); auto using ways_nonneg |].
  - intros i. eapply Rle_trans.
    + unfold ways. rewrite (Nat.add_comm c d). apply Rmult_le_compat; auto using choose_nonneg, choose_decay.
    + unfold ways, r. rewrite (Nat.add_comm c d). lra.
  - right. unfold ways, log_tail.
    match goal with |- context [ln (1 - ?x)] => replace x with r by (unfold r; field; lra) end.
    rewrite !Nat.add_0_r, <- (choose_sym (c + d) c d eq_refl).
    replace (a + b + c + d)%nat with ((a + c) + (b + d))%nat by lia. rewrite !choose_fact.
    unfold Rminus. rewrite !exp_plus, !exp_Ropp, !exp_ln by (apply fact_pos || lra).
    field. repeat split; apply INR_fact_neq_0 || lra.
Qed.

Theorem tail_bound_holds : tail_bound.
Proof.
  intros a b c d H. assert (0 < choose (a + b + c + d) (a + c)) by (apply choose_pos; lia).
  apply Rmult_le_reg_l with (choose (a + b + c + d) (a + c)); [easy |].
  eapply Rle_trans; [right | apply (ways_tail a b c d (S (min b c)) H)].
  rewrite <- sum_scale. apply sum_ext. intros i ?%in_range. rewrite <- !choose_C by lia.
  unfold ways. rewrite (choose_sym (c + d) (c - i) (d + i)) by lia. field. lra.
Qed.

(** If the tail is small from every value with P, the values with P have little weight. *)
Lemma first_passing bound n : 0 <= bound -> forall (P : nat -> Prop) (h : nat -> R), (forall a, 0 <= h a) ->
  (forall a k, (a < n)%nat -> P a -> sum (range k) (fun i => h (a + i)%nat) <= bound) ->
  sum (range n) (fun a => indicator (P a) * h a) <= bound.
Proof.
  intros Hb. induction n; intros P h Hh H; [easy |]. destruct (classic (P O)) as [HP | HP].
  - eapply Rle_trans; [| apply (H O (S n)); [lia | easy]]. apply sum_le. intros a _. specialize (Hh a). simpl.
    indicators.
  - rewrite sum_range_shift, (indicator_false _ HP), Rmult_0_l, Rplus_0_l.
    apply (IHn (fun a => P (S a)) (fun a => h (S a))); [easy |]. intros a k ?. apply (H (S a)). lia.
Qed.

Definition significant (nats : R) (a b c d : nat) : Prop := (b * c < a * d)%nat /\ nats <= - log_tail a b c d.

(** Among the tables with margins n1, n2 and m. *)
Lemma level_given_margins nats n1 n2 m :
  sum (range (S n1)) (fun a => sum (range (S n2)) (fun c =>
    indicator ((a + c)%nat = m) * (choose n1 a * choose n2 c * indicator (significant nats a (n1 - a) c (n2 - c)))))
  <= choose (n1 + n2) m * exp (- nats).
Proof.
  set (h a := choose n1 a * sum (range (S n2)) (fun c => indicator ((a + c)%nat = m) * choose n2 c)).
  set (P a := exists c, (c <= n2 /\ a + c = m)%nat /\ significant nats a (n1 - a) c (n2 - c)).
  apply Rle_trans with (sum (range (S n1)) (fun a => indicator (P a) * h a)).
  { apply sum_le. intros a _. unfold h. rewrite <- !sum_scale. apply sum_le. intros c ?%in_range.
    assert (0 <= choose n1 a * choose n2 c) by (apply Rmult_le_pos; apply choose_nonneg).
    indicators. exfalso. match goal with H : ~ P a |- _ => apply H end. exists c. split; [lia | easy]. }
  apply first_passing.
  - apply Rmult_le_pos; [apply choose_nonneg | left; apply exp_pos].
  - intros a. apply Rmult_le_pos; [apply choose_nonneg |]. apply sum_nonneg. intros c _.
    pose proof (choose_nonneg n2 c). indicators.
  - intros a k Ha (c & [Hc Hm] & Hlean & Hnats).
    eapply Rle_trans; [| eapply Rle_trans; [apply (ways_tail _ _ _ _ k Hlean) |]].
    + apply sum_le. intros i _. unfold h, ways.
      replace (a + (n1 - a))%nat with n1 by lia. replace (c + (n2 - c))%nat with n2 by lia.
      apply Rmult_le_compat_l; [apply choose_nonneg |]. destruct (le_lt_dec i c).
      * rewrite (choose_sym n2 _ (c - i)), <- (sum_range_pick (S n2) (c - i) (choose n2)) by lia.
        right. apply sum_ext. intros. f_equal. apply indicator_iff. lia.
      * rewrite sum_zero; [apply choose_nonneg |]. intros. rewrite indicator_false by lia. lra.
    + replace (a + (n1 - a) + c + (n2 - c))%nat with (n1 + n2)%nat by lia. rewrite Hm.
      apply Rmult_le_compat_l; [apply choose_nonneg |]. apply Rnot_lt_le. intros ?%exp_lt_inv. lra.
Qed.

Lemma level_of_counts w nats n1 n2 : 0 <= w <= 1 ->
  binomial_mean w n1 (fun a => binomial_mean w n2 (fun c => indicator (significant nats a (n1 - a) c (n2 - c))))
  <= exp (- nats).
Proof.
  intros Hw. rewrite <- (binomial_mean_const w (n1 + n2) (exp (- nats))).
  set (weight m := w ^ m * (1 - w) ^ (n1 + n2 - m)).
  apply Rle_trans with (sum (range (S (n1 + n2))) (fun m => weight m *
    sum (range (S n1)) (fun a => sum (range (S n2)) (fun c =>
      indicator ((a + c)%nat
        = m) * (choose n1 a * choose n2 c * indicator (significant nats a (n1 - a) c (n2 - c))))))).
  - right. symmetry. erewrite sum_ext by (intros; now rewrite <- sum_scale). rewrite sum_swap.
    apply sum_ext. intros a ?%in_range. erewrite sum_ext by (intros; now rewrite <- sum_scale). rewrite sum_swap.
    unfold binomial_mean. rewrite <- !sum_scale. apply sum_ext. intros c ?%in_range.
    erewrite sum_ext by (intros; now rewrite Rmult_comm, Rmult_assoc). rewrite sum_range_pick by lia.
    unfold weight. replace (n1 + n2 - (a + c))%nat with ((n1 - a) + (n2 - c))%nat by lia. rewrite !pow_add. ring.
  - apply sum_le. intros m _. eapply Rle_trans; [apply Rmult_le_compat_l; [| apply level_given_margins] |].
    + apply Rmult_le_pos; apply pow_le; lra.
    + unfold weight. lra.
Qed.
