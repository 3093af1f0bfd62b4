(** The hypotheses of GainStatements.v can be met, and each event that it bounds can happen. *)
From Coq Require Import Psatz.
From McDiarmid Require Import GainStatements Expectation Logarithms.

Definition either {A} (x y : A) : law A.
Proof. refine {| outcomes := [(x, 1/2); (y, 1/2)] |}; [intros z w [[= _ <-] | [[= _ <-] | []]] | simpl]; lra. Defined.

Definition two_bits : law (bool * bool).
Proof.
  refine {| outcomes := map (fun x => (x, 1/4)) (list_prod [true; false] [true; false]) |}; [| simpl; lra].
  intros z w (? & [= _ <-] & _)%in_map_iff. lra.
Defined.

(** The class is the first bit, and the column is the second, which says nothing about it. *)
Definition first_bit (x : bool * bool) := Nat.b2n (fst x).
Definition second_bit (x : bool * bool) := Nat.b2n (snd x).
Definition misleading := repeat (true, true) 8 ++ repeat (false, false) 8.

Ltac evaluate := cbv - [Rplus Rminus Ropp Rmult Rdiv Rinv IZR pow indicator log2 ln sqrt Rle Rlt Rge];
  repeat match goal with |- context [indicator ?P] =>
    first [rewrite (indicator_true P) by lia | rewrite (indicator_false P) by lia] end.

Example bits_example : below 2 first_bit /\ below 2 second_bit /\ below 1 (fun _ : bool * bool => O) /\
  length misleading = 16%nat /\ forall x, possible two_bits x.
Proof. repeat split; intros [[] []]; cbv - [Rdiv IZR Rlt]; try lia; exists (1/4); split; auto; lra. Qed.

Lemma ln_below x : 0 <= x -> ln (1 + x + x ^ 2 / 2) <= x.
Proof. intros H. rewrite <- (ln_exp x) at 3. apply Rcomplements.ln_le; [nra | now apply exp_quadratic]. Qed.

Example computed_beta_example : beta_of_excess 1 (Nat.iter 0 (fun e => beta_step 1 e 2) (beta_start 1 2)) <= 5.
Proof. unfold beta_of_excess, beta_start. simpl. rewrite sqrt_1. pose proof (sqrt_sqrt 2). lra. Qed.

Example information_test_level_example : let labels := [0; 0; 1; 1]%nat in
  (forall v, possible (either 0 1)%nat v <-> (v < 2)%nat) /\
  above_beta 2.5 ((INR 2 - 1) * INR (length (nodup Nat.eq_dec labels))) 0.04 /\
  2.5 <= INR 4 * ln 2 * gain entropy 2 fst 2 snd (average (combine labels labels)).
Proof.
  split; [| split].
  - split; [now intros (w & [[= <- _] | [[= <- _] | []]] & _); lia |].
    intros H. exists (1/2). split; [| lra]. destruct v as [| []]; simpl; auto; lia.
  - simpl. split; [lra |]. unfold beta_equation.
    assert (ln (2.5 / ((1 + 1 - 1) * (1 + 1))) <= ln (1 + 0.23 + 0.23 ^ 2 / 2)) by (apply Rcomplements.ln_le; lra).
    pose proof (ln_below 0.23). lra.
  - evaluate. pose proof ln_2_pos. pose proof (ln_quadratic (/ 2)) as Q. rewrite ln_Rinv in Q by lra.
    repeat match goal with |- context [log2 (?x / ?y)] =>
      first [replace (x / y) with (/ 2) by field | replace (x / y) with 1 by field | replace (x / y) with 0 by field] end.
    unfold log2. rewrite ln_1, ln_Rinv by lra. field_simplify; lra.
Qed.

Example bias_bound_example :
  split_impurity gini 2 first_bit 2 second_bit (mean two_bits) = 1/2 /\
  split_impurity gini 2 first_bit 2 second_bit (average misleading) = 0.
Proof. split; evaluate; field. Qed.

Lemma example_gains : gain gini 2 first_bit 2 second_bit (mean two_bits) = 0 /\
  gain gini 2 first_bit 2 second_bit (average misleading) = 1/2.
Proof. split; evaluate; field. Qed.

Lemma sqrt_16 : sqrt (INR 16) = 4.
Proof. apply sqrt_lem_1; simpl; lra. Qed.

Example margin_bound_example :
  let lead E := gain gini 2 first_bit 2 second_bit E - gain gini 2 first_bit 1 (fun _ => O) E in
  lead (average misleading) - lead (mean two_bits) >= margin_gini (INR 2) (INR 16) (1/8).
Proof.
  assert (sqrt 2 * sqrt (1/8) = 1/2) by (rewrite <- sqrt_mult by lra; apply sqrt_lem_1; lra).
  apply Rge_trans with (1/2); [right; evaluate; field |]. unfold margin_gini. rewrite sqrt_16. simpl. lra.
Qed.

Example radius_bound_example : let root E := sqrt (gain gini 2 first_bit 2 second_bit E) in
  above_beta 4 (INR 2 * INR 2 - 1) 0.1 /\ Rabs (root (mean two_bits) - root (average misleading)) >= radius 4 (INR 16).
Proof.
  split.
  - simpl. split; [lra |]. unfold beta_equation.
    assert (ln (4 / ((1 + 1) * (1 + 1) - 1)) <= ln (1 + 0.3 + 0.3 ^ 2 / 2)) by (apply Rcomplements.ln_le; lra).
    pose proof (ln_below 0.3). lra.
  - cbv beta zeta. destruct example_gains as [-> ->]. unfold radius.
    rewrite sqrt_16, sqrt_0, Rminus_0_l, Rabs_Ropp, Rabs_pos_eq by apply sqrt_pos.
    rewrite (sqrt_lem_1 4 2), (sqrt_lem_1 (1/2) (sqrt 2 / 2)); pose proof (sqrt_pos 2); pose proof (sqrt_sqrt 2); lra.
Qed.
