(** The definitions that the theorems are stated in. There is no measure theory: laws are finite. *)
From Coq Require Export Reals List.
From Coq Require Import ClassicalDescription.
Export ListNotations.
Open Scope R_scope.

(** * Probability *)

Fixpoint sum {A} (l : list A) (f : A -> R) : R :=
  match l with [] => 0 | x :: rest => f x + sum rest f end.

(** 0, 1, ..., n - 1. *)
Definition range (n : nat) : list nat := seq 0 n.

(** A law lists outcomes, each with its probability. *)
Record law (A : Type) := {
  outcomes : list (A * R);
  weights_nonneg : forall x w, In (x, w) outcomes -> 0 <= w;
  weights_total : sum outcomes snd = 1 }.
Arguments outcomes {A}.

Definition possible {A} (p : law A) (x : A) : Prop := exists w, In (x, w) (outcomes p) /\ 0 < w.

(** The expectation of f on one draw. *)
Definition mean {A} (p : law A) (f : A -> R) : R := sum (outcomes p) (fun o => snd o * f (fst o)).

(** A process gives the law of the next draw from the draws so far, oldest first. *)
Definition process (A : Type) := list A -> law A.
Definition iid {A} (p : law A) : process A := fun _ => p.
Definition independent {A} (p : nat -> law A) : process A := fun past => p (length past).

(** The expectation of f on the first n draws. *)
Fixpoint expect {A} (next : process A) (n : nat) (f : list A -> R) : R :=
  match n with
  | O => f []
  | S m => mean (next []) (fun x => expect (fun past => next (x :: past)) m (fun rest => f (x :: rest)))
  end.

(** The mean of f over a sample. *)
Definition average {A} (Z : list A) (f : A -> R) : R := sum Z f / INR (length Z).

Definition indicator (P : Prop) : R := if excluded_middle_informative P then 1 else 0.

(** E is [mean p] or [expect next n] for a probability, and [average Z] for a frequency in the sample Z. *)
Definition Pr {A} (E : (A -> R) -> R) (event : A -> Prop) : R := E (fun x => indicator (event x)).

(** * Split measures *)

Definition log2 (x : R) : R := ln x / ln 2.

(** An impurity is a function of the number of classes and their shares. *)
Definition impurity := nat -> (nat -> R) -> R.
Definition entropy : impurity := fun K p => - sum (range K) (fun k => p k * log2 (p k)).  (* Eq. 4 *)
Definition gini : impurity := fun K p => 1 - sum (range K) (fun k => p k ^ 2).            (* Eq. 32 *)

Section Measures.
  (** An example x has the class [label x], below K. A split sends it to [branch x], below V.
      With [average Z] for E these are the measures of the sample Z; with [mean p], of the population p. *)
  Context {A : Type} (I : impurity) (K : nat) (label : A -> nat).

  (** Eqs. 6 and 33. An empty branch adds 0. *)
  Definition split_impurity (V : nat) (branch : A -> nat) (E : (A -> R) -> R) : R :=
    sum (range V) (fun v =>
      let w := Pr E (fun x => branch x = v) in
      w * I K (fun k => Pr E (fun x => branch x = v /\ label x = k) / w)).

  (** Eqs. 8 and 35. *)
  Definition gain (V : nat) (branch : A -> nat) (E : (A -> R) -> R) : R :=
    I K (fun k => Pr E (fun x => label x = k)) - split_impurity V branch E.
End Measures.
