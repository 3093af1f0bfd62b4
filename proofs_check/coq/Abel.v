(** Hurwitz's form of Abel's identity: the sum over all words w of length n of the product over the letters j of w of
    x j + s * (the number of j in w) depends on x only through its total. *)
From Coq Require Import Psatz Permutation.
From McDiarmid Require Import Expectation.

Fixpoint product {A} (l : list A) (f : A -> R) : R := match l with [] => 1 | x :: rest => f x * product rest f end.

Lemma product_ext {A} (l : list A) f g : (forall x, In x l -> f x = g x) -> product l f = product l g.
Proof. induction l; simpl; intros H; [lra | f_equal; auto]. Qed.

Lemma product_le {A} (l : list A) f g : (forall x, In x l -> 0 <= f x <= g x) -> 0 <= product l f <= product l g.
Proof. induction l; simpl; intros H; [lra |]. specialize (IHl ltac:(auto)). specialize (H a ltac:(auto)). nra. Qed.

Lemma product_mult {A} (l : list A) f g : product l (fun x => f x * g x) = product l f * product l g.
Proof. induction l; simpl; [| rewrite IHl]; ring. Qed.

Lemma exp_sum {A} (l : list A) f : exp (sum l f) = product l (fun x => exp (f x)).
Proof. induction l; simpl; [apply exp_0 | now rewrite exp_plus, IHl]. Qed.

Definition occurrences (w : list nat) (j : nat) : R := sum w (fun i => indicator (i = j)).

Section Words.
  Variable m : nat.

  (** The sum of f over the words of length n in the letters below m. *)
  Fixpoint words (n : nat) (f : list nat -> R) : R :=
    match n with O => f [] | S k => sum (range m) (fun j => words k (fun w => f (j :: w))) end.

  Lemma words_le n : forall f g, (forall w, length w = n -> f w <= g w) -> words n f <= words n g.
  Proof.
    induction n; simpl; intros f g H; [now apply H |]. apply sum_le. intros. apply IHn. intros. apply H. simpl. lia.
  Qed.

  Lemma words_ext n f g : (forall w, f w = g w) -> words n f = words n g.
  Proof. intros H. apply Rle_antisym; apply words_le; intros; rewrite H; lra. Qed.

  Lemma words_linear n a b :
    forall f g h, (forall w, h w = a * f w + b * g w) -> words n h = a * words n f + b * words n g.
  Proof. induction n; simpl; intros; auto. rewrite <- !sum_scale, <- sum_plus. apply sum_ext. auto. Qed.

  Lemma words_occurrences j n : (j < m)%nat -> forall f, (forall w w', Permutation w w' -> f w = f w') ->
    words n (fun w => occurrences w j * f w) = INR n * words (pred n) (fun w => f (j :: w)).
  Proof.
    intros Hj. induction n; intros f Hf; [unfold occurrences; simpl; ring |]. cbn [words pred].
    rewrite (sum_ext _ _ (fun i => indicator (j = i) * words n (fun w => f (i :: w))
                                   + INR n * words (pred n) (fun w => f (j :: i :: w)))).
    - rewrite sum_plus, sum_range_pick, sum_scale, S_INR by easy. destruct n; cbn [words pred]; [simpl |]; ring.
    - intros i _. rewrite (words_ext (pred n) _ (fun w => f (i :: j :: w))) by (intros; apply Hf, perm_swap).
      rewrite <- (IHn (fun w => f (i :: w))) by auto.
      rewrite <- (Rmult_1_l (words n (fun w => occurrences w j * _))). apply words_linear.
      intros w. unfold occurrences. simpl. rewrite (indicator_iff (i = j) (j = i)) by easy. ring.
  Qed.
End Words.

Section Abel.
  Variable s : R.

  (** The identity's value for d + 1 letters, when x sums to 1 - n * s. *)
  Fixpoint abel (d : nat) : nat -> R :=
    match d with
    | O => fun _ => 1
    | S e => fix row n := match n with O => 1 | S k => abel e n + s * INR n * row k end
    end.

  Lemma abel_0 d : abel d 0 = 1.
  Proof. now destruct d. Qed.

  Lemma abel_S d n : abel (S d) n = abel d n + s * INR n * abel (S d) (pred n).
  Proof. destruct n; [rewrite !abel_0; simpl; ring | reflexivity]. Qed.

  Lemma abel_difference d : forall n, abel d (S n) = abel d n + INR d * s * abel (S d) n.
  Proof.
    induction d; [intros; simpl; ring |]. induction n; rewrite abel_S, IHd; cbn [pred].
    - rewrite !abel_0, !S_INR. simpl. ring.
    - rewrite (abel_S (S d) (S n)), !S_INR. pose proof (abel_S d (S n)) as E. cbn [pred] in *. rewrite !S_INR in *.
      apply (f_equal (Rmult (s * (INR n + 1)))) in IHn. lra.
  Qed.

  Lemma abel_bound t d : 0 <= s -> t < 1 -> forall n, s * INR n <= t -> 0 <= abel d n <= (/ (1 - t)) ^ d.
  Proof.
    intros Hs Ht. induction d; [simpl; intros; lra |].
    assert ((/ (1 - t)) ^ d = (1 - t) * (/ (1 - t)) ^ S d) as E by (simpl; field; lra). rewrite E in IHd.
    induction n; intros Hn; specialize (IHd _ Hn).
    - rewrite abel_0 in *. simpl INR in Hn. nra.
    - rewrite abel_S. cbn [pred]. rewrite S_INR in *. pose proof (pos_INR n). specialize (IHn ltac:(lra)).
      assert (0 <= s * (INR n + 1)) by nra. nra.
  Qed.

  Definition abel_term (x : nat -> R) (w : list nat) : R := product w (fun j => x j + s * occurrences w j).

  Lemma abel_term_symmetric x w w' : Permutation w w' -> abel_term x w = abel_term x w'.
  Proof.
    intros P. assert (forall f, sum w f = sum w' f /\ product w f = product w' f) as H.
    { intros f. induction P; simpl; try split; try lra. now rewrite (proj2 IHP). }
    unfold abel_term, occurrences. rewrite (proj2 (H _)). apply product_ext. intros. now rewrite (proj1 (H _)).
  Qed.

  Variable d : nat.
  Let whole n := forall x, sum (range (S d)) x + s * INR n = 1 -> words (S d) n (abel_term x) = abel d n.
  Let starting n := forall x j, (j < S d)%nat -> sum (range (S d)) x + s * INR (S n) = 1 ->
    words (S d) n (fun w => abel_term x (j :: w)) = x j * abel (S d) n + s * abel (S (S d)) n.

  Lemma abel_starting n : whole n -> (n <> O -> starting (pred n)) -> starting n.
  Proof.
    intros W IH x j Hj Hx. set (y := fun i => x i + indicator (j = i) * s).
    assert (sum (range (S d)) y + s * INR n = 1) as Hy.
    { unfold y. rewrite sum_plus, (sum_range_pick _ _ (fun _ => s)), S_INR in * by easy. lra. }
    assert (y j = x j + s) as Ej by (unfold y; indicators).
    rewrite (words_linear _ _ (y j) s (abel_term y) (fun w => occurrences w j * abel_term y w)).
    - rewrite W, words_occurrences, (abel_S (S d) n), (abel_S d n) by auto using abel_term_symmetric.
      destruct n; [rewrite Ej; simpl INR; ring |]. rewrite IH, Ej by auto. ring.
    - intros w. unfold abel_term, y, occurrences. simpl. rewrite <- Rmult_assoc, <- Rmult_plus_distr_r.
      f_equal; [ring | apply product_ext; intros; ring].
  Qed.

  Theorem abel_identity n x : sum (range (S d)) x + s * INR n = 1 -> words (S d) n (abel_term x) = abel d n.
  Proof.
    revert x. enough (whole n /\ (n <> O -> starting (pred n))) by easy. induction n as [| n [W IH]].
    - split; [intros x _; now rewrite abel_0 | easy].
    - pose proof (abel_starting n W IH) as C. split; [| easy]. intros x Hx. cbn [words].
      erewrite sum_ext by (intros j ?%in_range; now apply C).
      rewrite sum_plus, sum_scale_r, sum_const, range_length.
      replace (sum (range (S d)) x) with (1 - s * INR (S n)) by lra.
      pose proof (abel_difference (S d) n). pose proof (abel_S d (S n)). cbn [pred] in *. lra.
  Qed.
End Abel.
