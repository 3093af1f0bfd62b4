(** No union over rivals is needed: the population's best is fixed, although it is not known. *)
From Coq Require Import Classical FunctionalExtensionality.
From McDiarmid Require Import Expectation Unions Thinning.

(** Only finitely many streams can happen, so the witnesses that matter have a highest score. *)
Lemma best_witness {A B} (next : process A) n (score : B -> R) (S : B -> Prop) (P : B -> list A -> Prop) bound :
  0 <= bound ->
  (forall top, S top -> Pr (expect next n) (fun Z => exists b, S b /\ score b <= score top /\ P b Z) <= bound) ->
  Pr (expect next n) (fun Z => exists b, S b /\ P b Z) <= bound.
Proof.
  intros H0 H. destruct (classic (exists b, S b)) as [[b0 S0] | None].
  2: { rewrite Pr_never; [easy |]. intros Z (b & ? & _). eauto. }
  destruct (finite_support n next) as [l Hl].
  assert (exists top, S top /\ forall Z, In Z l -> (exists b, S b /\ P b Z) -> exists b, S b /\ score b <= score top /\
    P b Z)
    as (top & St & T).
  { clear Hl. induction l as [| Y l (top & St & T)]; [now exists b0 |].
    destruct (classic (exists b, S b /\ score top < score b /\ P b Y)) as [(b & Sb & Hb & Pb) | Low].
    - exists b. split; [easy |].
      intros Z [<- | HZ] W; [exists b | destruct (T Z HZ W) as (b' & ? & ? & ?); exists b']; repeat split; auto; lra.
    - exists top. split; [easy |]. intros Z [<- | HZ] W; [| auto]. destruct W as (b & ? & ?). exists b.
      repeat split; auto.
      apply Rnot_lt_le. intros ?. eauto. }
  eapply Rle_trans; [| apply (H top St)]. apply Hl. intros Z HZ. now apply indicator_le, T.
Qed.

(** A leaf's population is a law, unless no row reaches the leaf. *)
Lemma leaf_law {Row} (p : law Row) leaf : exists q : law Row,
  (forall g, mean p (fun x => indicator (leaf x = true) * g x) = Pr (mean p) (fun x => leaf x = true) * mean q g) /\
  (population p leaf = mean q \/ Pr (mean p) (fun x => leaf x = true) = 0 /\ population p leaf = fun _ => 0).
Proof.
  destruct (conditional_law p (fun x => leaf x = true) (fun x => x)) as (q & _ & Hq). exists q. split; [easy |].
  unfold population.
  destruct (Req_dec (Pr (mean p) (fun x => leaf x = true)) 0) as [E | ?]; [right; split; [easy |] | left];
    extensionality g; rewrite Hq; [rewrite E; lra | now field].
Qed.

Lemma two_branches {Row} (b : Row -> bool) : below 2 (fun x => Nat.b2n (b x)).
Proof. intros x. destruct (b x); simpl; lia. Qed.
