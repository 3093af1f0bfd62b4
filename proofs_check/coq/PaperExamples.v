(** The paper's Examples 1 to 4, by interval arithmetic. *)
From Interval Require Import Tactic.
From McDiarmid Require Import PaperStatements.

Theorem paper_examples_holds : paper_examples.
Proof. unfold paper_examples, paper_gain, paper_gini. repeat split; interval with (i_prec 60). Qed.
