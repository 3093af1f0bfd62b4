(** The hypotheses of Statements.v can be met, and each event that it bounds can happen. *)
From Coq Require Import Psatz.
From McDiarmid Require Import Expectation Logarithms.

Definition either {A} (x y : A) : law A.
Proof. refine {| outcomes := [(x, 1/2); (y, 1/2)] |}; [intros z w [[= _ <-] | [[= _ <-] | []]] | simpl]; lra. Defined.

Definition two_bits : law (bool * bool).
Proof.
  refine {| outcomes := map (fun x => (x, 1/4)) (list_prod [true; false] [true; false]) |}; [| simpl; lra].
  intros z w (? & [= _ <-] & _)%in_map_iff. lra.
Defined.

Lemma can_happen {A} (p : law A) Z : Forall (possible p) Z ->
  forall n (P : list A -> Prop), n = length Z -> P Z -> 0 < Pr (expect (iid p) n) P.
Proof.
  induction 1 as [| x Z (w & Hx & Hw) _ IH]; intros n P -> HP; [unfold Pr; simpl; indicators |].
  eapply Rlt_le_trans; [| apply term_le_sum; [| exact Hx]].
  - apply Rmult_lt_0_compat; [easy | now apply (IH _ (fun Z => P (x :: Z)))].
  - intros [y u] ?%weights_nonneg. apply Rmult_le_pos; [easy | apply E_at_least; intros; apply indicator_range].
Qed.

Ltac evaluate := cbv - [Rplus Rminus Ropp Rmult Rdiv Rinv IZR pow indicator log2 ln sqrt Rle Rlt Rge];
  repeat match goal with |- context [indicator ?P] =>
    first [rewrite (indicator_true P) by lia | rewrite (indicator_false P) by lia] end.

Lemma ln_below x : 0 <= x -> ln (1 + x + x ^ 2 / 2) <= x.
Proof. intros H. rewrite <- (ln_exp x) at 3. apply Rcomplements.ln_le; [nra | now apply exp_quadratic]. Qed.

Lemma above_beta_by beta dof nats x :
  0 < dof < beta -> 0 <= x -> beta / dof <= 1 + x + x ^ 2 / 2 -> nats <= beta - dof - dof * x ->
    above_beta beta dof nats.
Proof.
  intros H Hx%ln_below L%Rcomplements.ln_le ?; [| apply Rdiv_lt_0_compat; lra]. split; [easy |]. unfold beta_equation.
  nra.
Qed.

Lemma ln_2_above : 5 / 8 <= ln 2.
Proof. pose proof (ln_quadratic (/ 2)) as Q. rewrite ln_Rinv in Q; lra. Qed.

(** For entropies in which every share is 0, 1/2 or 1. *)
Ltac evaluate_entropy := evaluate; pose proof ln_2_above;
  repeat match goal with |- context [log2 (?x / ?y)] =>
    first [replace (x / y) with 0 by (replace x with 0 by field; lra)
          | replace (x / y) with (/ 2) by field | replace (x / y) with 1 by field] end;
  try match goal with |- context [log2 (?x + ?y)] => replace (x + y) with (/ 2) by field end;
  unfold log2; rewrite ?ln_1, ?ln_Rinv by lra; field; lra.

Theorem gains_example_holds : gains_example.
Proof.
  exists (either 0 1)%nat, two_bits. intros label a G lead impure bias happens.
  set (Z := repeat (true, true) 8 ++ repeat (false, false) 8). pose proof ln_2_above as Ln.
  assert (Forall (possible two_bits) Z) as HZ
    by (apply Forall_forall; intros [[] []] _; exists (1/4); simpl; split; auto; lra).
  assert (G gini (mean two_bits) = 0 /\ G gini (average Z) = 1/2) as [Truth Sample] by (split; evaluate; field).
  assert (sqrt 16 = 4) as Root by (apply sqrt_lem_1; lra).
  assert (sqrt 2 * sqrt (1/8) = 1/2) as Half by (rewrite <- sqrt_mult by lra; apply sqrt_lem_1; lra).
  split; [now intros v (w & [[= <- _] | [[= <- _] | []]] & _); lia |].
  split; [apply (above_beta_by _ _ _ 0.23); lra |]. split; [apply (above_beta_by _ _ _ 0.3); lra |]. repeat split.
  - apply (can_happen _ [0; 0; 1; 1]%nat); [| easy |].
    + repeat apply Forall_cons; try apply Forall_nil; exists (1/2); simpl; split; auto; lra.
    + replace (gain _ _ _ _ _ _) with 1; [lra | symmetry; evaluate_entropy].
  - apply (can_happen _ Z HZ); [easy |].
    apply Rge_trans with (1/2); [unfold lead; rewrite Truth, Sample; right; evaluate; field |].
    unfold margin_gini. rewrite Root. lra.
  - apply (can_happen _ Z HZ); [easy |]. apply Rge_trans with 1; [right; evaluate_entropy |].
    unfold margin_gain. rewrite Root, Half.
    replace (ln 16) with (4 * ln 2) by (replace 16 with (2 * 2 * 2 * 2) by lra; rewrite !ln_mult; lra).
    pose proof (ln_tangent (1 + 1 / (16 - 1))). apply Rle_ge, Rmult_le_reg_l with (ln 2); [lra |].
    set (small := ln (1 + _)) in *. field_simplify; lra.
  - apply (can_happen _ Z HZ); [easy |]. unfold radius.
    rewrite Truth, Sample, Root, sqrt_0, Rminus_0_l, Rabs_Ropp, Rabs_pos_eq by apply sqrt_pos.
    rewrite (sqrt_lem_1 4 2), (sqrt_lem_1 (1/2) (sqrt 2 / 2)); pose proof (sqrt_pos 2); pose proof (sqrt_sqrt 2); lra.
  - evaluate. rewrite !Rplus_0_r. unfold Rdiv. rewrite !Rmult_0_l. field.
  - evaluate_entropy.
Qed.
