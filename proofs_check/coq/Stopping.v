(** Times that the data choose: a test that begins at one keeps its level, and Ville's inequality. *)
From McDiarmid Require Export Expectation.

Lemma begins_cons {A T} (start : list A -> option T) x past r :
  begins start (x :: past) r -> start [] = None /\ begins (fun h => start (x :: h)) past r.
Proof.
  intros [H Hbefore]. repeat split; [apply (Hbefore O) | easy | intros t ?; apply (Hbefore (S t))]; simpl; lia.
Qed.

Lemma at_beginning {A T} bound n : 0 <= bound ->
  forall (next : process A) (start : list A -> option T) (P : T -> list A -> list A -> Prop),
  (forall r past, (length past <= n)%nat -> Pr (expect (after next past) (n - length past)) (P r past) <= bound) ->
  Pr (expect next n) (fun Z => exists past later r, Z = past ++ later /\ begins start past r /\ P r past later)
    <= bound.
Proof.
  intros Hb. induction n as [n IH] using lt_wf_ind. intros next start P H. destruct (start []) as [r |] eqn:Hs.
  - eapply Rle_trans; [| apply (H r []); simpl; lia]. rewrite Nat.sub_0_r. apply (Pr_le (E := expect next n)).
    intros Z ([| x past] & later & r' & -> & Hr & HP); [destruct Hr | apply begins_cons in Hr as []]; simpl; congruence.
  - destruct n as [| n]; unfold Pr; cbn [expect].
    + rewrite indicator_false; [easy |]. intros ([| x past] & later & r & ? & [] & _); [congruence | easy].
    + apply E_at_most. intros x.
      eapply Rle_trans; [| apply (IH n (le_n _) (after next [x]) (fun h => start (x :: h)) (fun r h => P r (x :: h)))].
      * apply (Pr_le (E := expect _ n)). intros Z ([| y past] & later & r & HZ & Hr & HP); [destruct Hr; congruence |].
        injection HZ as <- ->. apply begins_cons in Hr as []. now exists past, later, r.
      * intros r past ?. apply (H r (x :: past)). simpl. lia.
Qed.

(** Ville's inequality, with the supermartingale's step asked only up to the horizon. *)
Lemma ville_within {A} c n : 0 < c -> forall (next : process A) (M : list A -> R),
  (forall past, 0 <= M past) ->
  (forall past, (length past < n)%nat -> mean (next past) (fun x => M (past ++ [x])) <= M past) ->
  Pr (expect next n) (fun Z => exists t, c <= M (firstn t Z)) <= M [] / c.
Proof.
  intros Hc. assert (0 < / c /\ c * / c = 1) as [] by (split; [now apply Rinv_0_lt_compat | field; lra]).
  induction n as [n IH] using lt_wf_ind. intros next M Hpos Hstep. destruct (Rle_lt_dec c (M [])).
  { eapply Rle_trans; [apply Pr_range | nra]. }
  destruct n as [| n]; unfold Pr; cbn [expect].
  - rewrite indicator_false; [specialize (Hpos []); nra |]. intros [t Ht]. rewrite firstn_nil in Ht. lra.
  - apply Rle_trans with (mean (next []) (fun x => M [x] / c)).
    + apply mean_le. intros x. eapply Rle_trans; [| apply (IH n (le_n _) (after next [x]) (fun h => M (x :: h)))].
      * apply (Pr_le (E := expect _ n)). intros Z [[| t] Ht]; simpl in Ht; [lra | eauto].
      * easy.
      * intros past ?. apply (Hstep (x :: past)). simpl. lia.
    + unfold Rdiv. rewrite mean_scale_r. apply Rmult_le_compat_r; [lra |]. apply (Hstep []). simpl. lia.
Qed.

Theorem ville_holds : ville.
Proof. intros A next M c n ? ? ?. now apply ville_within. Qed.
