(** Only the rows that reach a leaf count. Given which do, and their labels, their branches are an i.i.d. sample. *)
From Coq Require Import ClassicalDescription.
From McDiarmid Require Export Expectation.

(** The law of [mark x], given the event P. *)
Lemma conditional_law {A B} (p : law A) (P : A -> Prop) (mark : A -> B) : exists w : law B,
  (forall y, possible w y -> exists x, y = mark x) /\
  forall g, mean p (fun x => indicator (P x) * g (mark x)) = Pr (mean p) P * mean w g.
Proof.
  assert (reweigh : forall u, (forall x, 0 <= u x) -> mean p u = 1 -> exists w : law B,
    (forall y, possible w y -> exists x, y = mark x) /\ forall g, mean w g = mean p (fun x => u x * g (mark x))).
  { intros u Hu Htotal.
    unshelve eexists {| outcomes := map (fun o => (mark (fst o), snd o * u (fst o))) (outcomes p) |}.
    - intros y v ([x w] & [= _ <-] & ?%weights_nonneg)%in_map_iff. now apply Rmult_le_pos.
    - now rewrite sum_map.
    - split; [intros y (v & (o & [= <- _] & _)%in_map_iff & _); eauto |].
      intros g. unfold mean. simpl. rewrite sum_map. apply sum_ext. intros. simpl. lra. }
  destruct (proj1 (Pr_range (E := mean p) P)) as [Hpos | Hzero].
  - destruct (reweigh (fun x => / Pr (mean p) P * indicator (P x))) as (w & ? & Hw).
    + intros x. apply Rinv_0_lt_compat in Hpos. indicators.
    + rewrite mean_scale. now apply Rinv_l, Rgt_not_eq.
    + exists w. split; [easy |]. intros g. rewrite Hw, <- mean_scale. apply mean_ext. intros. field. lra.
  - destruct (reweigh (fun _ => 1)) as (w & ? & _); [intros; lra | apply mean_const |]. exists w. split; [easy |].
    intros g. rewrite <- Hzero, Rmult_0_l. apply sum_zero. intros o Ho.
    assert (Hterm : forall o, In o (outcomes p) -> 0 <= snd o * indicator (P (fst o))).
    { intros [x v] ?%weights_nonneg. simpl. indicators. }
    pose proof (term_le_sum _ _ o Hterm Ho). specialize (Hterm o Ho). unfold Pr, mean in Hzero.
    rewrite <- Rmult_assoc. apply Rmult_eq_0_compat_r. lra.
Qed.

(** Means that agree for each label agree. *)
Lemma mean_by_label {A} (p : law A) (label : A -> nat) (f g : nat -> A -> R) :
  (forall k, mean p (fun x => indicator (label x = k) * f k x) = mean p (fun x => indicator (label x = k) * g k x)) ->
  mean p (fun x => f (label x) x) = mean p (fun x => g (label x) x).
Proof.
  intros H. set (seen := map (fun o => label (fst o)) (outcomes p)).
  assert (E : forall h, mean p (fun x => h (label x) x)
    = sum (range (S (list_max seen))) (fun k => mean p (fun x => indicator (label x = k) * h k x))).
  { intros h. rewrite <- (E_sum (E := mean p)). apply sum_ext. intros o Ho. rewrite sum_range_pick; [easy |].
    apply le_n_S. apply (proj1 (Forall_forall _ seen) (proj1 (list_max_le _ _) (le_n _))).
    now apply (in_map (fun o => label (fst o))). }
  rewrite !E. now apply sum_ext.
Qed.

Lemma expect_firstn {A} (w : law A) N : forall m f, expect (iid w) m (fun Z => f (firstn N Z))
    = expect (iid w) (min N m) f.
Proof.
  induction N; intros m f; [apply (expect_const _ _ (f [])) |]. destruct m; [easy |].
  simpl. apply mean_ext. intros x. apply (IHN m (fun Z => f (x :: Z))).
Qed.

Section Thinning.
  Context {Row B : Type} (leaf : Row -> bool) (label : Row -> nat) (branch : Row -> B) (w : law B).

  (** In the leaf, the branch has the law w in every class. *)
  Definition branch_law (p : law Row) : Prop := forall k g,
    mean p (fun x => indicator (leaf x = true /\ label x = k) * g (branch x))
    = Pr (mean p) (fun x => leaf x = true /\ label x = k) * mean w g.

  Lemma redraw p (g : nat -> B -> R) (other : Row -> R) : branch_law p ->
    mean p (fun x => if leaf x then g (label x) (branch x) else other x)
    = mean p (fun x => if leaf x then mean w (g (label x)) else other x).
  Proof.
    intros H. apply (mean_by_label p label (fun k x => if leaf x then g k (branch x) else other x)
                                           (fun k x => if leaf x then mean w (g k) else other x)). intros k.
    assert (E : forall u : Row -> R, mean p (fun x => indicator (label x = k) * if leaf x then u x else other x)
      = mean p (fun x => indicator (leaf x = true /\ label x = k) * u x)
        + mean p (fun x => indicator (label x = k) * if leaf x then 0 else other x)).
    { intros u. rewrite <- mean_plus. apply mean_ext. intros x. destruct (leaf x); indicators; intuition easy. }
    now rewrite (E (fun x => g k (branch x))), (E (fun _ => mean w (g k))), H, mean_scale_r.
  Qed.

  Lemma thinning n : forall laws (f : list bool -> list nat -> list B -> R), (forall t, branch_law (laws t)) ->
    expect (independent laws) n (fun Z => f (map leaf Z) (map label (filter leaf Z)) (map branch (filter leaf Z)))
    = expect (independent laws) n (fun Z =>
        expect (iid w) (length (filter leaf Z)) (f (map leaf Z) (map label (filter leaf Z)))).
  Proof.
    induction n; intros laws f H; [easy |]. set (rest := independent (fun t => laws (S t))).
    set (redrawn (h : list bool -> list nat -> list B -> R) := expect rest n (fun Z =>
      expect (iid w) (length (filter leaf Z)) (h (map leaf Z) (map label (filter leaf Z))))).
    pose proof (redraw (laws O) (fun k b => redrawn (fun r l bs => f (true :: r) (k :: l) (b :: bs)))
                                (fun _ => redrawn (fun r => f (false :: r))) (H O)) as E.
    cbn [expect]. etransitivity; [| etransitivity; [apply E |]]; apply mean_ext; intros x; simpl; destruct (leaf x).
    - apply (IHn (fun t => laws (S t)) (fun r l bs => f (true :: r) (label x :: l) (branch x :: bs))). easy.
    - apply (IHn (fun t => laws (S t)) (fun r => f (false :: r))). easy.
    - unfold redrawn. symmetry. apply (E_mean (E := expect rest n)).
    - reflexivity.
  Qed.

  (** Any test that has its level on a fixed sample has it on the first rows that reach the leaf. *)
  Theorem level_at_leaf laws n (size : list bool -> nat) (test : list nat -> list B -> Prop) bound :
    (forall t, branch_law (laws t)) ->
    (forall labels, Pr (expect (iid w) (length labels)) (test labels) <= bound) ->
    Pr (expect (independent laws) n) (fun Z =>
      let sample := firstn (size (map leaf Z)) (filter leaf Z) in test (map label sample) (map branch sample)) <= bound.
  Proof.
    intros H Htest. unfold Pr. erewrite expect_ext by (intros; cbv zeta; now rewrite <- !firstn_map).
    rewrite (thinning n laws (fun r l bs => indicator (test (firstn (size r) l) (firstn (size r) bs))) H).
    apply E_at_most. intros Z. rewrite (expect_firstn w _ _ (fun bs => indicator (test _ bs))).
    rewrite <- (map_length label), <- firstn_length. apply Htest.
  Qed.
End Thinning.
