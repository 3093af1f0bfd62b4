(** Every statement, and where it is proved. *)
From McDiarmid Require Statements Inequality Paper PaperExamples Hypergeometric ExactTest WholeTree ZeroGain
  Stopping SwapTest DriftAlarm Newton InformationTest Bias Margins.

Theorem mcdiarmid_inequality : Statements.mcdiarmid_inequality.
Proof. exact Inequality.mcdiarmid_inequality_holds. Qed.
Theorem adding_one : Statements.adding_one.
Proof. exact Paper.adding_one_holds. Qed.
Theorem sharp_constants : Statements.sharp_constants.
Proof. exact Paper.sharp_constants_holds. Qed.
Theorem sharp_theorems : Statements.sharp_theorems.
Proof. exact Paper.sharp_theorems_holds. Qed.
Theorem paper_constants : Statements.paper_constants.
Proof. exact Paper.paper_constants_holds. Qed.
Theorem theorem_1 : Statements.theorem_1.
Proof. exact Paper.theorem_1_holds. Qed.
Theorem theorem_2 : Statements.theorem_2.
Proof. exact Paper.theorem_2_holds. Qed.
Theorem bounds_example : Statements.bounds_example.
Proof. exact PaperExamples.bounds_example_holds. Qed.
Theorem paper_examples : Statements.paper_examples.
Proof. exact PaperExamples.paper_examples_holds. Qed.
Theorem tail_bound : Statements.tail_bound.
Proof. exact Hypergeometric.tail_bound_holds. Qed.
Theorem exact_test_level : Statements.exact_test_level.
Proof. exact ExactTest.exact_test_level_holds. Qed.
Theorem real_gain : Statements.real_gain.
Proof. exact WholeTree.real_gain_holds. Qed.
Theorem real_gain_iid : Statements.real_gain_iid.
Proof. exact WholeTree.real_gain_iid_holds. Qed.
Theorem ville : Statements.ville.
Proof. exact Stopping.ville_holds. Qed.
Theorem swap_promise : Statements.swap_promise.
Proof. exact SwapTest.swap_promise_holds. Qed.
Theorem drift_promise : Statements.drift_promise.
Proof. exact DriftAlarm.drift_promise_holds. Qed.
Theorem computed_beta : Statements.computed_beta.
Proof. exact Newton.computed_beta_holds. Qed.
Theorem information_test_level : Statements.information_test_level.
Proof. exact InformationTest.information_test_level_holds. Qed.
Theorem bias_bound : Statements.bias_bound.
Proof. exact Bias.bias_bound_holds. Qed.
Theorem margin_bound : Statements.margin_bound.
Proof. exact Margins.margin_bound_holds. Qed.
Theorem radius_bound : Statements.radius_bound.
Proof. exact Margins.radius_bound_holds. Qed.
