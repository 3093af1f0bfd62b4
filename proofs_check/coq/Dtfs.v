(** The real-gain promise of DTFS: the test of mutual information in the whole tree. *)
From Coq Require Import FunctionalExtensionality.
From McDiarmid Require Import InformationTest WholeTree Expectation.

Lemma gain_of_pairs {A} I K label V branch (Z : list A) :
  gain I K label V branch (average Z) = gain I K fst V snd (average (combine (map label Z) (map branch Z))).
Proof.
  replace (combine _ _) with (map (fun x => (label x, branch x)) Z) by (induction Z; simpl; congruence).
  replace (average (map _ Z)) with (fun f => average Z (fun x => f (label x, branch x))); [easy |].
  extensionality f. unfold average. now rewrite sum_map, map_length.
Qed.

Lemma no_false_dtfs_split {Row} (laws : nat -> law Row) beta K label (useless : _ -> _ -> Prop) learner delta n :
  0 < delta -> bounds_beta beta -> below K label ->
  (forall leaf c v, below (slots c) (slot c) -> useless leaf c ->
    same_at_all_times laws label leaf (fun x => slot c x =? v)) ->
  Pr (expect (independent laws) n) (at_some_check learner delta (false_dtfs_split beta K label useless)) <= delta.
Proof.
  intros Hdelta Hbeta HK Huseless. rewrite <- (Rmult_1_l delta) at 2. apply every_check; [easy | lra |].
  intros start m r j nats. rewrite Rmult_1_l. apply union_equal. intros c _. set (own := nats + _).
  apply (given_that _ _ (below (slots c) (slot c) /\ useless (leaf r) c)); [tauto | intros [HV Hc]].
  destruct (many_branches laws label (leaf r) _ _ HV) as (w & Hw & Hlaw); [auto |].
  set (dof labels := (INR (slots c) - 1) * INR (length (nodup Nat.eq_dec labels))).
  eapply within; [| apply (level_at_leaf (leaf r) label (slot c) w _ _ (check_size r j) (fun labels branches =>
    ((forall k, In k labels -> k < K)%nat /\ 0 < dof labels) /\
    beta (dof labels) own
      <= INR (length labels) * ln 2 * gain entropy K fst (slots c) snd (average (combine labels branches))))].
  - intros Z (_ & _ & ? & ?). cbv zeta. rewrite <- gain_of_pairs, map_length. repeat split; try easy.
    now intros k (x & <- & _)%in_map_iff.
  - easy.
  - intros labels. eapply given_that; [intros Z H; exact (proj1 H) | intros []]. apply positive_nats. intros ?.
    eapply within; [intros Z HZ; exact (proj2 HZ) |]. apply information_test_level_holds; auto.
Qed.

Theorem dtfs_real_gain_holds : dtfs_real_gain.
Proof. hnf. intros. apply no_false_dtfs_split; auto using same_given_labels. Qed.

Theorem dtfs_real_gain_iid_holds : dtfs_real_gain_iid.
Proof. hnf. intros. apply (no_false_dtfs_split (fun _ => p)); eauto using same_if_zero_gain. Qed.
