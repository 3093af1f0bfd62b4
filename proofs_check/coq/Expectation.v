(** Sums, indicators and expectations: linearity, monotonicity, Markov's inequality and the union bound. *)
From Coq Require Export Lra Lia.
From Coq Require Import Classical ClassicalDescription.
From McDiarmid Require Export Statements.

(** * Sums *)

Section Sums.
  Context {A : Type}.
  Implicit Types (l : list A) (f g : A -> R).

  Lemma sum_le l f g : (forall x, In x l -> f x <= g x) -> sum l f <= sum l g.
  Proof. induction l; simpl; intros H; [lra | apply Rplus_le_compat; auto]. Qed.

  Lemma sum_ext l f g : (forall x, In x l -> f x = g x) -> sum l f = sum l g.
  Proof. induction l; simpl; intros H; [lra | f_equal; auto]. Qed.

  Lemma sum_plus l f g : sum l (fun x => f x + g x) = sum l f + sum l g.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_minus l f g : sum l (fun x => f x - g x) = sum l f - sum l g.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_scale l c f : sum l (fun x => c * f x) = c * sum l f.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_scale_r l c f : sum l (fun x => f x * c) = sum l f * c.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_const l c : sum l (fun _ => c) = INR (length l) * c.
  Proof. induction l; cbn [sum length]; [simpl | rewrite S_INR]; lra. Qed.

  Lemma sum_zero l f : (forall x, In x l -> f x = 0) -> sum l f = 0.
  Proof. intros H. rewrite (sum_ext _ _ _ H), sum_const. lra. Qed.

  Lemma sum_app l l' f : sum (l ++ l') f = sum l f + sum l' f.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_nonneg l f : (forall x, In x l -> 0 <= f x) -> 0 <= sum l f.
  Proof. intros H. apply sum_le in H. rewrite sum_const in H. lra. Qed.

  Lemma term_le_sum l f y : (forall x, In x l -> 0 <= f x) -> In y l -> f y <= sum l f.
  Proof.
    intros H (l1 & l2 & ->)%in_split. rewrite sum_app. simpl.
    assert (0 <= sum l1 f /\ 0 <= sum l2 f) by (split; apply sum_nonneg; auto with datatypes). lra.
  Qed.
End Sums.

Lemma sum_map {A B} (h : A -> B) l f : sum (map h l) f = sum l (fun x => f (h x)).
Proof. induction l; simpl; lra. Qed.

Lemma sum_swap {A B} (l : list A) (m : list B) f :
  sum l (fun x => sum m (fun y => f x y)) = sum m (fun y => sum l (fun x => f x y)).
Proof. induction l; simpl; [now rewrite sum_zero | now rewrite sum_plus, IHl]. Qed.

Lemma in_range k n : In k (range n) <-> (k < n)%nat.
Proof. unfold range. rewrite in_seq. lia. Qed.

Lemma range_length n : length (range n) = n.
Proof. apply seq_length. Qed.

Lemma sum_range_S n f : sum (range (S n)) f = sum (range n) f + f n.
Proof. unfold range. rewrite seq_S, sum_app. simpl. lra. Qed.

(** * Indicators *)

Lemma indicator_true (P : Prop) : P -> indicator P = 1.
Proof. unfold indicator. now destruct excluded_middle_informative. Qed.

Lemma indicator_false (P : Prop) : ~ P -> indicator P = 0.
Proof. unfold indicator. now destruct excluded_middle_informative. Qed.

(** Splits on every indicator in the goal. *)
Ltac indicators := unfold indicator; repeat destruct excluded_middle_informative; try lra; try tauto.

Lemma indicator_range P : 0 <= indicator P <= 1.
Proof. indicators. Qed.

Lemma indicator_le (P Q : Prop) : (P -> Q) -> indicator P <= indicator Q.
Proof. indicators. Qed.

Lemma indicator_iff (P Q : Prop) : (P <-> Q) -> indicator P = indicator Q.
Proof. indicators. Qed.

Lemma indicator_and P Q : indicator (P /\ Q) = indicator P * indicator Q.
Proof. indicators. Qed.

Lemma sum_range_pick n j f : (j < n)%nat -> sum (range n) (fun k => indicator (j = k) * f k) = f j.
Proof.
  induction n; intros H; [lia |]. rewrite sum_range_S. destruct (Nat.eq_dec j n) as [-> | ?].
  - rewrite sum_zero; [indicators |]. intros k ?%in_range. rewrite indicator_false by lia. lra.
  - rewrite IHn by lia. indicators.
Qed.

(** * Expectations. [mean p] and [expect next n] are instances. *)

Class Expectation {A} (E : (A -> R) -> R) : Prop := {
  E_le : forall f g, (forall x, f x <= g x) -> E f <= E g;
  E_plus : forall f g, E (fun x => f x + g x) = E f + E g;
  E_scale : forall c f, E (fun x => c * f x) = c * E f;
  E_const : forall c, E (fun _ => c) = c }.

Section Expectations.
  Context {A : Type} {E : (A -> R) -> R} {HE : Expectation E}.
  Implicit Types (f g : A -> R) (P Q : A -> Prop).

  Lemma E_ext f g : (forall x, f x = g x) -> E f = E g.
  Proof. intros H. apply Rle_antisym; apply E_le; intros x; rewrite H; lra. Qed.

  Lemma E_minus f g : E (fun x => f x - g x) = E f - E g.
  Proof. rewrite (E_ext _ (fun x => f x + -1 * g x)), E_plus, E_scale by (intros; lra). lra. Qed.

  Lemma E_scale_r c f : E (fun x => f x * c) = E f * c.
  Proof. rewrite (E_ext _ (fun x => c * f x)), E_scale by (intros; lra). lra. Qed.

  Lemma E_at_most f c : (forall x, f x <= c) -> E f <= c.
  Proof. intros H. rewrite <- (E_const c). now apply E_le. Qed.

  Lemma E_at_least f c : (forall x, c <= f x) -> c <= E f.
  Proof. intros H. rewrite <- (E_const c). now apply E_le. Qed.

  Lemma E_sum {B} (l : list B) (f : B -> A -> R) : E (fun x => sum l (fun i => f i x)) = sum l (fun i => E (f i)).
  Proof. induction l; simpl; [apply E_const | now rewrite E_plus, IHl]. Qed.

  Lemma Pr_range P : 0 <= Pr E P <= 1.
  Proof. unfold Pr. split; [apply E_at_least | apply E_at_most]; intros; apply indicator_range. Qed.

  Lemma Pr_le P Q : (forall x, P x -> Q x) -> Pr E P <= Pr E Q.
  Proof. intros H. unfold Pr. apply E_le. intros x. apply indicator_le, H. Qed.

  Lemma Pr_ext P Q : (forall x, P x <-> Q x) -> Pr E P = Pr E Q.
  Proof. intros H. unfold Pr. apply E_ext. intros x. apply indicator_iff, H. Qed.

  Lemma Pr_never P : (forall x, ~ P x) -> Pr E P = 0.
  Proof. intros H. rewrite <- (E_const 0). unfold Pr. apply E_ext. intros x. apply indicator_false, H. Qed.

  Lemma Pr_or P Q : Pr E (fun x => P x \/ Q x) <= Pr E P + Pr E Q.
  Proof. unfold Pr. rewrite <- E_plus. apply E_le. intros x. indicators. Qed.

  Lemma union_bound {B} (l : list B) (P : B -> A -> Prop) :
    Pr E (fun x => exists i, In i l /\ P i x) <= sum l (fun i => Pr E (P i)).
  Proof.
    unfold Pr. rewrite <- E_sum. apply E_le. intros x.
    unfold indicator at 1. destruct excluded_middle_informative as [(i & Hi & Hx) | _].
    - rewrite <- (indicator_true _ Hx). apply (term_le_sum l (fun i => indicator (P i x))); auto.
      intros; apply indicator_range.
    - apply sum_nonneg. intros; apply indicator_range.
  Qed.

  Lemma markov P f t : 0 < t -> (forall x, 0 <= f x) -> (forall x, P x -> t <= f x) -> Pr E P <= E f / t.
  Proof.
    intros Ht Hf HP. apply Rmult_le_reg_l with t; [easy |]. replace (t * (E f / t)) with (E f) by (field; lra).
    unfold Pr. rewrite <- E_scale. apply E_le. intros x. specialize (Hf x). specialize (HP x).
    indicators. intuition lra.
  Qed.
End Expectations.

(** * One draw *)

Lemma mean_le_possible {A} (p : law A) f g : (forall x, possible p x -> f x <= g x) -> mean p f <= mean p g.
Proof.
  intros H. apply sum_le. intros [x w] Hx. simpl. destruct (weights_nonneg _ p _ _ Hx) as [? | <-]; [| lra].
  apply Rmult_le_compat_l; [lra |]. apply H. now exists w.
Qed.

#[export] Instance mean_expectation {A} (p : law A) : Expectation (mean p).
Proof.
  split; intros; [now apply mean_le_possible | ..]; unfold mean.
  - rewrite <- sum_plus. apply sum_ext. intros; lra.
  - rewrite <- sum_scale. apply sum_ext. intros; lra.
  - rewrite sum_scale_r, weights_total. lra.
Qed.

(** An expectation commutes with a mean. *)
Lemma E_mean {A B} {E : (A -> R) -> R} {HE : Expectation E} (p : law B) f :
  E (fun x => mean p (fun y => f x y)) = mean p (fun y => E (fun x => f x y)).
Proof. unfold mean. rewrite (E_sum (E := E)). apply sum_ext. intros. apply E_scale. Qed.

(** * Many draws *)

Lemma expect_le_length {A} n : forall (next : process A) f g,
  (forall Z, length Z = n -> f Z <= g Z) -> expect next n f <= expect next n g.
Proof.
  induction n; simpl; intros next f g H; [now apply H |].
  apply (E_le (E := mean _)). intros x. apply IHn. intros Z <-. now apply H.
Qed.

#[export] Instance expect_expectation {A} (next : process A) n : Expectation (expect next n).
Proof.
  split; [intros; now apply expect_le_length | ..]; revert next; induction n; simpl; intros; try reflexivity.
  - rewrite <- (E_plus (E := mean _)). apply E_ext. intros. apply IHn.
  - rewrite <- (E_scale (E := mean _)). apply E_ext. intros. apply IHn.
  - etransitivity; [| apply (E_const (E := mean (next [])))]. apply E_ext. intros. apply IHn.
Qed.

Lemma expect_ext_length {A} (next : process A) n f g :
  (forall Z, length Z = n -> f Z = g Z) -> expect next n f = expect next n g.
Proof. intros H. apply Rle_antisym; apply expect_le_length; intros Z HZ; rewrite (H Z HZ); lra. Qed.

Lemma expect_iid_S {A} (p : law A) n f :
  expect (iid p) (S n) f = mean p (fun x => expect (iid p) n (fun Z => f (x :: Z))).
Proof. reflexivity. Qed.

(** Conditioning on the first n draws. *)
Lemma expect_app {A} n m : forall (next : process A) f,
  expect next (n + m) f
  = expect next n (fun past => expect (fun more => next (past ++ more)) m (fun more => f (past ++ more))).
Proof. induction n; simpl; intros; [reflexivity |]. apply E_ext. intros x. apply IHn. Qed.

Lemma expect_snoc {A} (next : process A) n f :
  expect next (S n) f = expect next n (fun past => mean (next past) (fun x => f (past ++ [x]))).
Proof. rewrite <- Nat.add_1_r, expect_app. apply E_ext. intros past. simpl. now rewrite app_nil_r. Qed.

(** The same laws, in the forms that [rewrite] finds. *)
Definition mean_plus {A} (p : law A) := @E_plus A (mean p) _.
Definition mean_minus {A} (p : law A) := @E_minus A (mean p) _.
Definition mean_scale {A} (p : law A) := @E_scale A (mean p) _.
Definition mean_scale_r {A} (p : law A) := @E_scale_r A (mean p) _.
Definition mean_const {A} (p : law A) := @E_const A (mean p) _.
Definition mean_ext {A} (p : law A) := @E_ext A (mean p) _.
Definition expect_plus {A} (next : process A) n := @E_plus _ (expect next n) _.
Definition expect_minus {A} (next : process A) n := @E_minus _ (expect next n) _.
Definition expect_scale {A} (next : process A) n := @E_scale _ (expect next n) _.
Definition expect_scale_r {A} (next : process A) n := @E_scale_r _ (expect next n) _.
Definition expect_const {A} (next : process A) n := @E_const _ (expect next n) _.
Definition expect_ext {A} (next : process A) n := @E_ext _ (expect next n) _.
Definition mean_le {A} (p : law A) := @E_le A (mean p) _.
Definition expect_le {A} (next : process A) n := @E_le _ (expect next n) _.
