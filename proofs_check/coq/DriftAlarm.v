(** On i.i.d. rows a monitor's reference and window are two samples of one law, so no alarm is likely. *)
From McDiarmid Require Export ExactTest Stopping Thinning.

Lemma E_iid {A B} {E : (A -> R) -> R} {HE : Expectation E} (w : law B) n : forall f,
  E (fun x => expect (iid w) n (f x)) = expect (iid w) n (fun Z => E (fun x => f x Z)).
Proof.
  induction n; intros f; [easy |]. cbn [expect]. rewrite E_mean. apply mean_ext. intros y.
  apply (IHn (fun x Z => f x (y :: Z))).
Qed.

Lemma expect_cut {A} (p : law A) L : forall n f,
  expect (iid p) n (fun Z => f (firstn L Z) (skipn L Z))
    = expect (iid p) (min L n) (fun Z => expect (iid p) (n - L) (f Z)).
Proof.
  induction L; intros [| n] f; try easy. simpl. apply mean_ext. intros x. apply (IHL n (fun Z => f (x :: Z))).
Qed.

Section Monitor.
  Context {Row : Type} (p : law Row) (m : monitor Row) (w : law bool).
  Hypothesis error_law : forall g,
    mean p (fun x => indicator (node m x = true) * g (errs m x)) = Pr (mean p) (fun x => node m x = true) * mean w g.

  (** A row adds either nothing or a draw from w. *)
  Lemma one_row (counts : bool) (g : list bool -> R) bound : g [] <= bound -> mean w (fun b => g [b]) <= bound ->
    mean p (fun x => g (if (counts && node m x)%bool then [errs m x] else [])) <= bound.
  Proof.
    intros. destruct counts; simpl; [| now rewrite mean_const].
    rewrite (mean_ext p _ (fun x => indicator (node m x = true) * (g [errs m x] - g []) + g []))
      by (intros x; destruct (node m x); indicators; easy).
    rewrite mean_plus, (error_law (fun b => g [b] - g [])), mean_minus, !mean_const.
    pose proof (Pr_range (E := mean p) (fun x => node m x = true)). nra.
  Qed.

  (** The reference's size is random, but says nothing about its errors. *)
  Lemma reference_sample bound n : forall places f, (forall size, expect (iid w) size f <= bound) ->
    expect (iid p) n (fun Z => f (errors m (fun h => places (length h)) Z)) <= bound.
  Proof.
    induction n; intros places f H; [apply (H O) |].
    apply (one_row (places O)
      (fun e => expect (iid p) n (fun Z => f (e ++ errors m (fun h => places (S (length h))) Z)))).
    - now apply (IHn (fun t => places (S t))).
    - rewrite (E_iid (E := mean w)). apply (IHn (fun t => places (S t)) (fun e => mean w (fun b => f (b :: e)))).
      intros size. rewrite <- (E_iid (E := mean w)). apply (H (S size)).
  Qed.

  (** A full window is a sample of w, however earlier rows chose its rows. *)
  Lemma window_sample n : forall counted skip size (f : list bool -> R), (forall e, 0 <= f e) ->
    expect (iid p) n (fun Z => let window := firstn size (skipn skip (errors m counted Z)) in
      indicator (length window = size) * f window)
    <= expect (iid w) size f.
  Proof.
    cbv zeta. induction n; intros counted skip [| size] f Hf.
    1, 3: apply E_at_most; intros; simpl; indicators.
    - cbn [expect errors]. rewrite skipn_nil, indicator_false, Rmult_0_l by easy.
      now apply (E_at_least (E := expect (iid w) (S size))).
    - apply Rle_trans with (mean p (fun x =>
        match (if (counted [] && node m x)%bool then [errs m x] else []), skip with
        | [b], O => expect (iid w) size (fun e => f (b :: e)) | _, _ => expect (iid w) (S size) f end)).
      + rewrite expect_iid_S. apply mean_le. intros x. cbn [errors].
        destruct (counted [] && node m x)%bool; [destruct skip |].
        * eapply Rle_trans; [right | now apply (IHn (fun h => counted (x :: h)) O size)].
          apply expect_ext. intros Z. simpl. f_equal. apply indicator_iff. lia.
        * now apply (IHn _ skip (S size)).
        * now apply (IHn _ skip (S size)).
      + apply (one_row (counted []) (fun e => match e, skip with
          | [b], O => expect (iid w) size (fun e => f (b :: e)) | _, _ => expect (iid w) (S size) f end)); [lra |].
        destruct skip; [now right | rewrite mean_const; lra].
  Qed.

  Lemma window_level n skip size nats :
    Pr (expect (iid p) n) (fun later =>
      let epoch := firstn (rows_left m) later in
      let window := firstn size (skipn skip (errors m (fun h => watched m (epoch ++ h)) (skipn (rows_left m) later))) in
      length window = size /\ fisher nats window (errors m (fun h => regular m (length h)) epoch)) <= exp (- nats).
  Proof.
    unfold Pr. cbv zeta. erewrite expect_ext by (intros; apply indicator_and).
    eapply Rle_trans; [right; apply (expect_cut p (rows_left m) n (fun epoch rest =>
      let window := firstn size (skipn skip (errors m (fun h => watched m (epoch ++ h)) rest)) in
      indicator (length window
        = size) * indicator (fisher nats window (errors m (fun h => regular m (length h)) epoch)))) |].
    eapply Rle_trans; [| apply (reference_sample _ (min (rows_left m) n) (regular m)
                                  (fun reference => Pr (expect (iid w) size)
                                    (fun window => fisher nats window reference)))].
    - apply expect_le. intros epoch. apply (window_sample _ _ _ _ (fun window => indicator (fisher nats window _))).
      intros. apply indicator_range.
    - intros before. unfold Pr. rewrite (E_iid (E := expect _ _)). apply fisher_level.
  Qed.
End Monitor.

Theorem drift_promise_holds : drift_promise.
Proof.
  intros Row p learner delta n Hdelta. rewrite (exp_delta delta Hdelta) at 2.
  apply (union_shares _ _ 16); [lra | intros e]. apply (union_shares _ _ 3); [lra | intros d].
  eapply within; cycle 1.
  { apply (union_equal _ _ (range (2 ^ d))). intros q _.
    apply (at_beginning _ _ (Rlt_le _ _ (exp_pos _)) _ (learner e d q)). intros m past _.
    apply (union_equal _ _ [64; 256; 1024; 4096]%nat). intros size _. apply (union_shares _ _ 16); [lra | intros j].
    destruct (conditional_law p (fun x => node m x = true) (errs m)) as (w & _ & Hw).
    apply (window_level p m w Hw _ (j * size) size). }
  intros Z (q & past & later & m & size & j & ? & ? & ?%in_range & ? & ?). exists q. split; [easy |].
  exists past, later, m. do 2 (split; [easy |]). exists size. split; [easy |]. exists j.
  rewrite range_length, pow_INR, ln_pow by (simpl; lra). cbn [length].
  replace (INR 2) with 2 by (simpl; lra). now replace (INR 4) with 4 by (simpl; lra).
Qed.
