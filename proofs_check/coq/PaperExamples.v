(** The paper's Examples 1 to 4, by interval arithmetic, and a population on which its theorems say something. *)
From Interval Require Import Tactic.
From McDiarmid Require Import Expectation.

Theorem paper_examples_holds : paper_examples.
Proof. unfold paper_examples, paper_gain, paper_gini. repeat split; interval with (i_prec 60). Qed.

Definition fair_coin : law bool.
Proof. refine {| outcomes := [(true, 1/2); (false, 1/2)] |}; [intros x w [[=] | [[=] | []]] | simpl]; lra. Defined.

Lemma two_tosses (I : impurity) top epsilon : let f := lead I 2 Nat.b2n 2 [Nat.b2n] [fun _ => O] in
  (forall x y, f [x; y] = if xorb x y then top else 0) -> 0 < epsilon < top / 2 ->
  Pr (expect (iid fair_coin) 2) (fun Z => f Z - expect (iid fair_coin) 2 f > epsilon) = 1/2.
Proof. intros f F Eps. clearbody f. unfold Pr. simpl. unfold mean. simpl. rewrite !F. simpl. indicators. Qed.

Ltac counts := unfold lead, best, split_impurity, Pr, average, entropy, gini, log2; simpl;
  repeat first [rewrite (indicator_true (_ = _)) by lia | rewrite (indicator_false (_ = _)) by lia
               | rewrite indicator_and].

Theorem bounds_example_holds : bounds_example.
Proof.
  exists fair_coin. repeat split.
  1, 3: apply (two_tosses entropy 1). 5, 6: apply (two_tosses gini (1/2)).
  2, 4, 6, 8: unfold paper_gain, paper_gini, sharp_gain, sharp_gini; split; interval with (i_prec 30).
  all: intros [] []; counts; unfold Rdiv; rewrite ?Rplus_0_l, ?Rplus_0_r, ?Rmult_0_l, ?Rmult_0_r, ?Rmult_1_l.
  all: repeat (progress rewrite ?Rplus_0_l, ?Rplus_0_r, ?Rmult_0_l, ?Rmult_1_l, ?Rinv_r, ?Rinv_1, ?Rmult_1_r,
                                ?ln_1, ?ln_Rinv by lra).
  all: try lra. all: replace (1 + 1) with 2 by lra; field; pose proof ln_lt_2; lra.
Qed.
