(** Newton's method for beta starts above the root and stays there. *)
From Coq Require Import Psatz.
From McDiarmid Require Import Expectation Logarithms.

Section Newton.
  Context (dof nats : R) (Hd : 0 < dof) (Hn : 0 < nats).
  Let above e := 0 < e /\ nats / dof <= e - ln (1 + e).

  Lemma start_above : above (beta_start dof nats).
  Proof.
    pose proof (sqrt_lt_R0 _ Hd). pose proof (sqrt_lt_R0 _ Hn). pose proof Rlt_sqrt2_0.
    set (x := sqrt 2 * sqrt nats / sqrt dof). assert (0 < x) by (apply Rdiv_lt_0_compat; nra).
    assert (nats / dof = x ^ 2 / 2) as E.
    { unfold x, Rdiv. rewrite !Rpow_mult_distr, pow_inv, !pow2_sqrt by lra. field; lra. }
    replace (beta_start dof nats) with (x + nats / dof) by (unfold beta_start, x; field; lra).
    unfold above. rewrite E. split; [nra |].
    destruct (Rle_lt_dec (ln (1 + (x + x ^ 2 / 2))) x) as [| L%exp_increasing]; [lra |].
    rewrite exp_ln in L by nra. pose proof (exp_quadratic x). lra.
  Qed.

  Lemma step_above e : above e -> above (beta_step dof e nats).
  Proof.
    intros [He _]. pose proof (Rdiv_lt_0_compat _ _ Hn Hd). set (f := beta_step dof e nats).
    assert (f * e = (1 + e) * (nats / dof + ln (1 + e)) - e) as E by (unfold f, beta_step; field; lra).
    clearbody f. pose proof (Rinv_0_lt_compat (1 + e) ltac:(lra)). assert ((1 + e) * / (1 + e) = 1) by (field; lra).
    assert (e <= (1 + e) * ln (1 + e)) by (pose proof (ln_above (1 + e) ltac:(lra)); nra).
    assert (0 < f) by (apply Rmult_lt_reg_r with e; nra). split; [easy |].
    pose proof (ln_tangent ((1 + f) * / (1 + e)) ltac:(nra)) as T. rewrite ln_mult, ln_Rinv in T by lra.
    apply (Rmult_le_compat_l (1 + e)) in T; [| lra]. apply Rmult_le_reg_l with (1 + e); [lra |].
    replace ((1 + e) * ((1 + f) * / (1 + e) - 1)) with (f - e) in T by (field; lra). lra.
  Qed.

  Theorem newton_above steps beta :
    beta_of_excess dof (Nat.iter steps (fun e => beta_step dof e nats) (beta_start dof nats)) <= beta ->
    dof < beta /\ 0 <= beta_equation beta dof nats.
  Proof.
    set (e := Nat.iter _ _ _).
    assert (above e) as [He H] by (induction steps; [apply start_above | now apply step_above]).
    clearbody e. unfold beta_of_excess, beta_equation. intros Hb. split; [nra |].
    assert (beta = dof * (beta / dof)) as E by (field; lra). set (b := beta / dof) in *. assert (1 + e <= b) by nra.
    pose proof (Rinv_0_lt_compat (1 + e) ltac:(lra)). assert ((1 + e) * / (1 + e) = 1) by (field; lra).
    pose proof (ln_tangent (b * / (1 + e)) ltac:(nra)) as T. rewrite ln_mult, ln_Rinv in T by lra.
    assert (/ (1 + e) <= 1) by nra. assert (nats / dof <= b - 1 - ln b) by nra.
    assert (nats = dof * (nats / dof)) by (field; lra). nra.
  Qed.
End Newton.

Theorem computed_beta_holds : computed_beta.
Proof. intros dof nats steps beta Hd Hn [? ?]%newton_above; easy. Qed.
