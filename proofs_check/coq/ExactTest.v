(** The level of Fisher's test on two samples of one law, and of the exact test, which pools the classes. *)
From Coq Require Import Bool.
From McDiarmid Require Export Hypergeometric Unions.

Lemma mean_bool (w : law bool) f : mean w f = Pr (mean w) (eq true) * f true + (1 - Pr (mean w) (eq true)) * f false.
Proof.
  rewrite (mean_ext w f (fun b => indicator (true = b) * (f true - f false) + f false)).
  - rewrite mean_plus, mean_scale_r, mean_const. unfold Pr. lra.
  - intros []; indicators; easy.
Qed.

Lemma expect_counts (w : law bool) n : forall f,
  expect (iid w) n (fun Z => f (count (eqb true) Z) (count (eqb false) Z))
  = binomial_mean (Pr (mean w) (eq true)) n (fun a => f a (n - a)%nat).
Proof.
  induction n; intros f; [unfold binomial_mean, count; simpl; lra |].
  rewrite expect_iid_S, mean_bool, binomial_mean_S. f_equal; f_equal; [apply (IHn (fun a => f (S a))) |].
  etransitivity; [apply (IHn (fun a b => f a (S b))) |]. apply sum_ext. intros a ?%in_range. do 3 f_equal. lia.
Qed.

Lemma fisher_level (w : law bool) nats n1 n2 :
  expect (iid w) n1 (fun one => Pr (expect (iid w) n2) (fisher nats one)) <= exp (- nats).
Proof.
  eapply Rle_trans; [right | apply (level_of_counts (Pr (mean w) (eq true)) nats n1 n2), Pr_range].
  rewrite <- (expect_counts w n1
    (fun a b => binomial_mean _ n2 (fun c => indicator (significant nats a b c (n2 - c))))).
  apply expect_ext. intros one. apply (expect_counts w n2 (fun c d => indicator (significant nats _ _ c d))).
Qed.

Definition group (pool : nat -> bool) (side : bool) (labels : list nat) (branches : list bool) : list bool :=
  map snd (filter (fun x => eqb (pool (fst x)) side) (combine labels branches)).

(** A fixed pooling divides the sample into two independent ones. *)
Lemma expect_groups (w : law bool) pool labels : exists n1 n2, forall f,
  expect (iid w) (length labels) (fun Z => f (group pool true labels Z) (group pool false labels Z))
  = expect (iid w) n1 (fun one => expect (iid w) n2 (f one)).
Proof.
  induction labels as [| k labels (n1 & n2 & IH)]; [now exists O, O |].
  unfold group in *. destruct (pool k) eqn:Hk; [exists (S n1), n2 | exists n1, (S n2)]; intros f.
  - simpl. rewrite Hk. apply mean_ext. intros b. apply (IH (fun one => f (b :: one))).
  - cbn [expect length combine filter fst]. rewrite Hk, (E_mean (E := expect _ _)).
    apply mean_ext. intros b. apply (IH (fun one other => f one (b :: other))).
Qed.

Lemma pooling_level (w : law bool) pool labels nats :
  Pr (expect (iid w) (length labels)) (fun Z => fisher nats (group pool true labels Z) (group pool false labels Z))
  <= exp (- nats).
Proof.
  destruct (expect_groups w pool labels) as (n1 & n2 & H). unfold Pr.
  rewrite (H (fun one other => indicator (fisher nats one other))). apply fisher_level.
Qed.

(** A pooling that passes has a class on each side. *)
Lemma both_sides pool labels Z nats : fisher nats (group pool true labels Z) (group pool false labels Z) ->
  forall side, exists k, In k labels /\ pool k = side.
Proof.
  intros [H _] side. destruct (filter (fun x => eqb (pool (fst x)) side) (combine labels Z)) as [| [k b] ?] eqn:Hg.
  - unfold group, count in H. destruct side; rewrite Hg in H; simpl in H; lia.
  - exists k. assert (In (k, b) ((k, b) :: l)) as Hk by now left. rewrite <- Hg, filter_In, eqb_true_iff in Hk.
    destruct Hk as [?%in_combine_l ?]. easy.
Qed.

Lemma count_sides {A} (P : A -> bool) l : (count P l + count (fun x => negb (P x)) l = length l)%nat.
Proof. unfold count. induction l; simpl; [| destruct (P a); simpl]; lia. Qed.

Lemma count_pos {A} (P : A -> bool) l x : In x l -> P x = true -> (0 < count P l)%nat.
Proof.
  intros. unfold count. assert (Hx : In x (filter P l)) by now apply filter_In.
  destruct (filter P l); [easy | simpl; lia].
Qed.

(** There are 2^K - 2 such poolings. *)
Lemma poolings K : (2 <= K)%nat ->
  sum (range (S K)) (fun k => choose K k * indicator (0 < k < K)%nat) = exp (pooling_nats (INR K)).
Proof.
  intros HK. assert (2 ^ 2 <= 2 ^ K) by (apply Rle_pow; [lra | easy]).
  transitivity (2 ^ K - 2).
  - rewrite <- choose_total, !sum_range_S, (choose_sym K K 0) by lia. destruct K; [lia |].
    rewrite !sum_range_shift, !choose_0, !indicator_false by lia.
    erewrite sum_ext by (intros k ?%in_range; now rewrite indicator_true by lia). lra.
  - unfold pooling_nats, Rminus. rewrite Rpower_plus, Rpower_Ropp, Rpower_1, exp_plus by lra.
    fold (Rpower 2 (INR K)). rewrite Rpower_pow, exp_ln; [field; lra | | lra].
    replace (1 + - (2 * / 2 ^ K)) with ((2 ^ K - 2) / 2 ^ K) by (field; lra). apply Rdiv_lt_0_compat; lra.
Qed.

Theorem exact_test_level_holds : exact_test_level.
Proof.
  intros w labels nats. set (classes := nodup Nat.eq_dec labels). set (K := length classes).
  set (each := nats + pooling_nats (INR K)). set (member s k := existsb (Nat.eqb k) s).
  set (P s Z :=
    (0 < length s < K)%nat /\ fisher each (group (member s) true labels Z) (group (member s) false labels Z)).
  apply (within _ _ (fun Z => exists pool, P (filter pool classes) Z)).
  { intros Z [pool H]. exists pool. split.
    - destruct (both_sides _ _ _ _ H true) as (k & Hk & ?), (both_sides _ _ _ _ H false) as (l & Hl & Hpool).
      apply (nodup_In Nat.eq_dec) in Hk, Hl. apply (count_pos pool) in Hk; [| easy].
      apply (count_pos (fun x => negb (pool x))) in Hl; [| now rewrite Hpool].
      pose proof (count_sides pool classes). unfold K, classes, count in *. lia.
    - enough (E : forall side, group (member (filter pool classes)) side labels Z = group pool side labels Z)
        by now rewrite !E.
      intros side. unfold group. f_equal. apply filter_ext_in. intros [k b] Hk%in_combine_l. f_equal. simpl.
      apply eq_true_iff_eq. unfold member, classes. rewrite member_filter, nodup_In. tauto. }
  apply (given_that _ _ (2 <= K)%nat); [intros Z (pool & ? & _); lia | intros HK].
  eapply Rle_trans; [apply (union_subsets _ _ classes P (fun k => indicator (0 < k < K)%nat * exp (- each))) |].
  - intros s. apply level_if, pooling_level.
  - erewrite sum_ext by (intros; now rewrite <- Rmult_assoc). rewrite sum_scale_r, poolings, <- exp_plus by easy.
    right. f_equal. unfold each, K. lra.
Qed.
