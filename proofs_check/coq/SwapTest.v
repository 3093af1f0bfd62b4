(** The swap test's promise. Wealth, discounted by the votes' means, is a supermartingale from row to row. *)
From Coq Require Import FunctionalExtensionality.
From McDiarmid Require Export Stopping Unions.

Lemma pairs_cons {Row} (s : swap_test Row) past x later :
  pairs s past (x :: later) = (if pair_ended s (past ++ [x]) then [past ++ [x]] else []) ++ pairs s (past ++ [x]) later.
Proof.
  unfold pairs, range. cbn [length seq map filter]. rewrite <- seq_shift, map_map.
  erewrite (map_ext (fun t => (past ++ [x]) ++ _)) by (intros; now rewrite <- app_assoc).
  simpl. now destruct (pair_ended s (past ++ [x])).
Qed.

Lemma after_cons {A} (next : process A) past x : (fun h => after next past (x :: h)) = after next (past ++ [x]).
Proof. extensionality h. unfold after. now rewrite <- app_assoc. Qed.

Section Wealth.
  Context {Row : Type} (next : process Row) (n : nat) (s : swap_test Row) (voter : list Row -> vote).
  Notation mu := (next_vote next n s voter).

  Lemma next_vote_step past : (length past < n)%nat ->
    mu past = mean (next past) (fun x => if pair_ended s (past ++ [x]) then worth (voter (past ++ [x])) else mu
      (past ++ [x])).
  Proof.
    intros H. unfold next_vote. replace (n - length past)%nat with (S (n - S (length past))) by lia.
    cbn [expect]. unfold after at 1. rewrite app_nil_r. apply mean_ext. intros x.
    rewrite after_cons, app_length, Nat.add_1_r. erewrite expect_ext by (intros; now rewrite pairs_cons).
    destruct (pair_ended s (past ++ [x])); [apply (expect_const _ _ (worth (voter _))) | easy].
  Qed.

  Variable stake : R.
  Hypothesis stake_range : 0 < stake < 1.

  (** What a vote v pays, discounted by the mean that it had at the end of the pair before. *)
  Definition payoff (v expected : R) : R := (1 + stake * v) * exp (- stake * expected).

  Lemma payoff_nonneg v e : -1 <= v -> 0 <= payoff v e.
  Proof. intros. apply Rmult_le_pos; [nra | left; apply exp_pos]. Qed.

  Lemma payoff_fair e : payoff e e <= 1.
  Proof.
    rewrite <- exp_0. replace 0 with (stake * e + - stake * e) by lra. rewrite exp_plus.
    apply Rmult_le_compat_r; [left; apply exp_pos | apply exp_ineq1_le].
  Qed.

  Lemma worth_range v : -1 <= worth v.
  Proof. destruct v; simpl; lra. Qed.

  (** The product of the payoffs. An open pair stands at its mean payoff, which is [open] so far. *)
  Fixpoint wealth (expected open : R) (past later : list Row) : R :=
    match later with
    | [] => open
    | x :: rest => let h := past ++ [x] in
        if pair_ended s h then payoff (worth (voter h)) expected * wealth (mu h) 1 h rest
        else wealth expected (payoff (mu h) expected) h rest
    end.

  Lemma wealth_nonneg later : forall e open past, 0 <= open -> 0 <= wealth e open past later.
  Proof.
    induction later; simpl; intros e open past H; [easy |]. destruct (pair_ended s _).
    - apply Rmult_le_pos; [apply payoff_nonneg, worth_range | apply IHlater; lra].
    - apply IHlater, payoff_nonneg, (E_at_least (E := expect _ _)). intros. apply worth_range.
  Qed.

  Lemma wealth_step later : forall e open past, payoff (mu past) e <= open -> (length (past ++ later) < n)%nat ->
    mean (next (past ++ later)) (fun x => wealth e open past (later ++ [x])) <= wealth e open past later.
  Proof.
    induction later as [| y later IH]; intros e open past Hopen Hn.
    - rewrite app_nil_r in *. eapply Rle_trans; [right | apply Hopen]. rewrite (next_vote_step past Hn).
      unfold payoff. rewrite <- mean_scale, <- (mean_const (next past) 1) at 1. rewrite <- mean_plus, <- mean_scale_r.
      apply mean_ext. intros x. simpl. unfold payoff. destruct (pair_ended s _); lra.
    - change (y :: later) with ([y] ++ later) in Hn |- * at 1. rewrite app_assoc in *. simpl. destruct (pair_ended s _).
      + rewrite mean_scale. apply Rmult_le_compat_l; [apply payoff_nonneg, worth_range |].
        apply IH; [apply payoff_fair | easy].
      + apply IH; [lra | easy].
  Qed.

  Lemma wealth_at_pair later : forall since open past m, (m <= length (pairs s past later))%nat ->
      (m = O -> open = 1) ->
    exists t, wealth (mu since) open past (firstn t later)
      = exp (sum (firstn m (pairs s past later)) (fun h => ln (1 + stake * worth (voter h)))
             - stake * sum (firstn m (since :: pairs s past later)) mu).
  Proof.
    induction later as [| x later IH]; intros since open past [| m] Hm Hopen; [| easy | |].
    1, 2: exists O; simpl; rewrite Hopen, <- exp_0 by easy; f_equal; lra.
    rewrite pairs_cons in *. destruct (pair_ended s (past ++ [x])) eqn:E.
    - destruct (IH (past ++ [x]) 1 (past ++ [x]) m) as [t Ht]; [simpl in Hm; lia | easy |].
      exists (S t). cbn [firstn wealth app sum]. rewrite E, Ht. unfold payoff.
      pose proof (worth_range (voter (past ++ [x]))).
      rewrite <- (exp_ln (1 + _)) at 1 by nra. rewrite <- !exp_plus. f_equal. lra.
    - destruct (IH since (payoff (mu (past ++ [x])) (mu since)) (past ++ [x]) (S m)) as [t Ht]; [easy .. |].
      exists (S t). cbn [firstn wealth]. now rewrite E.
  Qed.

  Lemma stake_level past slack nats : 0 <= slack ->
    Pr (expect (after next past) (n - length past)) (fun later => exists m won lost,
      let ends := pairs s past later in
      let total v := sum (firstn m ends) (fun h => indicator (voter h = v)) in
      (m <= length ends)%nat /\ sum (firstn m (past :: ends)) mu <= slack /\
      won <= total Won /\ total Lost <= lost /\ nats + slack <= - wealth_nats lost stake won) <= exp (- nats).
  Proof.
    intros Hslack. rewrite exp_Ropp, <- (Rmult_1_l (/ _)).
    eapply within; [| apply (ville_within (exp nats) _ (exp_pos _) _ (wealth (mu past) 1 past))].
    - intros later (m & won & lost & Hm & Hmu & Hwon & Hlost & Hnats).
      destruct (wealth_at_pair later past 1 past m Hm) as [t Ht]; [easy |]. exists t. rewrite Ht.
      apply Rnot_lt_le. intros Hlt%exp_lt_inv. revert Hlt.
      rewrite (sum_ext _ _ (fun h => indicator (voter h = Won) * ln (1 + stake) + indicator (voter h
        = Lost) * ln (1 - stake))).
      + rewrite sum_plus, !sum_scale_r. unfold wealth_nats in Hnats.
        assert (ln (1 - stake) < 0 < ln (1 + stake)) by (rewrite <- ln_1; split; apply ln_increasing; lra). nra.
      + intros h _. destruct (voter h); indicators; try easy; simpl; ring_simplify; [| | rewrite <- ln_1 at 2]; f_equal;
          lra.
    - intros. apply wealth_nonneg. lra.
    - intros later ?. apply wealth_step; [apply payoff_fair | rewrite app_length; lia].
  Qed.
End Wealth.

Theorem swap_promise_holds : swap_promise.
Proof.
  intros Row next learner delta slack n Hdelta Hslack.
  replace (delta * exp slack) with (exp (- - (ln delta + slack))) by now rewrite Ropp_involutive, exp_plus, exp_ln.
  apply (union_shares _ _ 4); [lra | intros i]. eapply within; cycle 1.
  { apply (at_beginning _ _ (Rlt_le _ _ (exp_pos _)) _ (learner i)). intros s past _.
    apply (union_equal _ _ (voters s)). intros voter _. apply (union_equal _ _ [3/4; 3/8; 3/16; 3/32]).
    intros stake Hstake.
    apply (stake_level next n s voter stake) with (slack := slack); [simpl in Hstake; intuition lra | easy]. }
  intros Z (past & later & s & voter & stake & m & won & lost & ? & ? & ? & ? & ?).
  exists past, later, s. do 2 (split; [easy |]). exists voter. split; [easy |]. exists stake. split; [easy |].
  exists m, won, lost. replace (INR (length [3/4; 3/8; 3/16; 3/32])) with 4 by (simpl; lra). cbv zeta in *.
  intuition lra.
Qed.
