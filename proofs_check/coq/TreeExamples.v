(** The hypotheses of Statements.v can be met, and each event that it bounds can happen.
    A column of noise happens to match the class in every row. *)
From Coq Require Import Bool FunctionalExtensionality.
From McDiarmid Require Import Logarithms Newton GainExamples Binomial Expectation.

Lemma happens {A} Z : forall (laws : nat -> law A) (P : list A -> Prop),
  (forall t x, nth_error Z t = Some x -> possible (laws t) x) -> P Z -> 0 < Pr (expect (independent laws) (length Z)) P.
Proof.
  induction Z as [| x Z IH]; intros laws P H HP; [unfold Pr; simpl; indicators |].
  destruct (H O x eq_refl) as (w & Hx & Hw).
  eapply Rlt_le_trans; [| apply term_le_sum; [| exact Hx]].
  - apply Rmult_lt_0_compat; [easy |].
    apply (IH (fun t => laws (S t)) (fun Z => P (x :: Z))); [intros t; apply (H (S t)) | easy].
  - intros [y v] ?%weights_nonneg. apply Rmult_le_pos; [easy | apply (Pr_range (E := expect _ _))].
Qed.

Lemma happens_iid {A} (p : law A) Z (P : list A -> Prop) :
  (forall x, possible p x) -> P Z -> 0 < Pr (expect (iid p) (length Z)) P.
Proof. intros. now apply (happens Z (fun _ => p)). Qed.

Lemma either_possible {A} (x y z : A) : possible (either x y) z <-> z = x \/ z = y.
Proof.
  split; [intros (w & [[= <- _] | [[= <- _] | []]] & _); auto |].
  intros [-> | ->]; exists (1/2); (split; [simpl; auto | lra]).
Qed.

Definition coin := either true false.

Lemma coin_possible x : possible coin x.
Proof. apply either_possible. destruct x; auto. Qed.

Lemma bits_possible x : possible two_bits x.
Proof. exists (1/4). split; [destruct x as [[] []]; simpl; auto | lra]. Qed.

Definition first_bit (x : bool * bool) := Nat.b2n (fst x).

Lemma first_bit_below : below 2 first_bit.
Proof. intros [[] ?]; cbv; lia. Qed.

(** * Rough logarithms *)

Lemma ln_rough k x : 0 < x <= 2 ^ k -> ln x <= INR k.
Proof.
  intros []. apply Rle_trans with (ln (2 ^ k)); [now apply Rcomplements.ln_le |].
  rewrite ln_pow by lra. pose proof (ln_tangent 2). pose proof (pos_INR k). nra.
Qed.

Lemma first_share c : 0 < c -> share_nats 0 c = ln (1 + c).
Proof.
  intros. unfold share_nats. rewrite <- (Ropp_involutive (ln (1 + c))), <- (ln_Rinv (1 + c)) by lra. do 2 f_equal.
  field. lra.
Qed.

Lemma rough : - ln (1/100) <= 7 /\ - ln (1/100/5) <= 9 /\ share_nats 0 64 <= 7 /\ share_nats 0 12 <= 4 /\
  share_nats 0 16 <= 5 /\ share_nats 0 4 <= 3 /\ share_nats 0 3 <= 2 /\ ln 4 <= 2 /\ / 2 < ln 2 <= 1 /\ ln 1 = 0.
Proof.
  rewrite !first_share, <- !ln_Rinv by lra. repeat split; try apply ln_lt_2; try apply ln_1.
  all: match goal with |- ln ?x <= IZR ?k => eapply Rle_trans; [apply (ln_rough (Z.to_nat k)) |]; simpl; lra end.
Qed.

(** * Perfect separation *)

Lemma log_tail_separated a : log_tail a 0 0 a = - ln (choose (a + a) a).
Proof.
  unfold log_tail. rewrite choose_fact, !Nat.add_0_r. unfold Rdiv.
  rewrite !ln_mult, !ln_Rinv by auto using Rmult_lt_0_compat, Rinv_0_lt_compat, fact_pos.
  cbn [INR fact Nat.add]. rewrite !Rmult_0_l, Rminus_0_r, ln_1. lra.
Qed.

Lemma separated a : INR a * ln 2 <= - log_tail a 0 0 a.
Proof.
  rewrite log_tail_separated, Ropp_involutive, <- ln_pow by lra. apply Rcomplements.ln_le; [apply pow_lt; lra |].
  induction a; [simpl; lra |]. cbn [Nat.add choose]. rewrite (choose_sym (a + S a) a (S a) eq_refl), <- plus_n_Sm.
  pose proof (choose_nonneg (a + a) (S a)). simpl. lra.
Qed.

Lemma fisher_separated a nats : (0 < a)%nat -> nats <= INR a * ln 2 -> fisher nats (repeat true a) (repeat false a).
Proof.
  intros. assert (E : forall x y, count (eqb x) (repeat y a) = if eqb x y then a else O).
  { intros x y. unfold count. clear. induction a; simpl; destruct (eqb x y); simpl; auto. }
  unfold fisher. rewrite !E. pose proof (separated a). split; simpl; [nia | lra].
Qed.

(** 1024 rows, half of each kind. *)
Definition halves {A} (x y : A) : list A := repeat x 512 ++ repeat y 512.

Lemma halves_length {A} (x y : A) : INR (length (halves x y)) = 1024.
Proof. now rewrite INR_IZR_INZ. Qed.

Lemma halves_map {A B} (f : A -> B) x y : map f (halves x y) = halves (f x) (f y).
Proof. reflexivity. Qed.

Lemma halves_average {A} (x y : A) : average (halves x y) = fun f => (f x + f y) / 2.
Proof.
  extensionality f. assert (E : forall z n, sum (repeat z n) f = INR n * f z).
  { induction n; [simpl | rewrite S_INR; cbn [repeat sum]]; lra. }
  unfold average. rewrite halves_length. unfold halves. rewrite sum_app, !E, INR_IZR_INZ. simpl. lra.
Qed.

Lemma halves_pass nats : nats <= 100 -> exact_test nats (halves 0 1)%nat (halves true false).
Proof.
  intros. exists (Nat.eqb 0). replace (nodup _ _) with [0; 1]%nat by now vm_compute.
  apply (fisher_separated 512); [lia |]. rewrite (INR_IZR_INZ 512). unfold pooling_nats. simpl.
  replace (1 - (1 + 1)) with (Ropp 1) by lra. rewrite Rpower_Ropp, Rpower_1 by lra.
  pose proof (ln_tangent (1 - / 2)). pose proof rough. lra.
Qed.

(** A learner with one round, at the root, whose checks take 1024 rows. *)
Definition bit_column {Row} (bit : Row -> bool) := {| slots := 2; slot := fun x => Nat.b2n (bit x); ordered := true |}.
Definition root_round {Row} (cs : list (column Row)) :=
  {| leaf := fun _ => true; columns := cs; check_size := fun _ _ => 1024%nat |}.
Definition at_root {Row} cs (i : nat) (past : list Row) := match i with O => Some (@root_round Row cs) | _ => None end.

Lemma first_check {Row} cs delta event (x y : Row) :
  (event (root_round cs) (- ln delta + share_nats 0 64 + share_nats 0 12) (halves x y) : Prop) ->
  at_some_check (at_root cs) delta event (halves x y).
Proof. intros H. exists O, [], (halves x y), (root_round cs). do 2 (split; [easy |]). exists O. exact H. Qed.

Opaque halves.

Lemma bit_candidate {Row} (bit : Row -> bool) first price :
  candidate (bit_column bit) first price <-> first = (fun s => (s <? 1) || false) /\ price = ln 1.
Proof.
  split; [| intros [-> ->]; apply (cut (bit_column bit) 1 false); simpl; auto].
  intros [k missing _ H |]; [| easy]. destruct missing; simpl in H; [lia |]. now replace k with 1%nat by lia.
Qed.

Lemma noise_passes {Row} (label : Row -> nat) bit (useless : _ -> _ -> Prop) (x y : Row) :
  label x = 0%nat -> label y = 1%nat -> bit x = false -> bit y = true ->
  useless (fun _ => true) (fun z => (Nat.b2n (bit z) <? 1) || false) ->
  at_some_check (at_root [bit_column bit]) (1/100) (false_split label useless) (halves x y).
Proof.
  intros Hx Hy Hx' Hy' ?. apply first_check. exists (bit_column bit). split; [now left |].
  do 2 eexists. split; [now apply bit_candidate |]. split; [easy |]. cbn [slot bit_column].
  rewrite !halves_map, Hx, Hy, Hx', Hy'.
  apply halves_pass. pose proof rough. simpl. lra.
Qed.

Ltac shares := cbv - [Rplus Rminus Ropp Rmult Rdiv Rinv IZR pow indicator log2 ln sqrt Rle Rlt Rge];
  repeat match goal with |- context [indicator ?P] =>
    first [rewrite (indicator_true P) by easy | rewrite (indicator_false P) by easy] end.

(** * The examples *)

Theorem tail_bound_example_holds : tail_bound_example.
Proof. unfold tail_bound_example. rewrite log_tail_separated, exp_Ropp, exp_ln; simpl; lra. Qed.

Theorem exact_test_level_example_holds : exact_test_level_example.
Proof.
  exists coin, (halves 0 1)%nat. apply (happens_iid coin (halves true false)); [apply coin_possible |].
  apply halves_pass. pose proof (ln_tangent 100). lra.
Qed.

(** A row is a class and a bit of noise. The labels are sorted. *)
Definition matching := halves (false, false) (true, true).
Definition noisy (k : nat) := either (0 <? k, false) (0 <? k, true).
Definition sorted_labels (t : nat) := first_bit (nth t matching (false, false)).

Lemma sorted_labelled : labelled first_bit noisy sorted_labels.
Proof. intros t x [-> | ->]%either_possible; unfold sorted_labels; now destruct (nth t matching _) as [[] ?]. Qed.

Lemma happens_sorted (P : _ -> Prop) :
  P matching -> 0 < Pr (expect (independent (fun t => noisy (sorted_labels t))) (length matching)) P.
Proof.
  apply happens. unfold sorted_labels. intros t x ->%(nth_error_nth _ _ (false, false)).
  apply either_possible. destruct x as [[] []]; auto.
Qed.

Lemma noise_useless (f : bool -> bool) :
  same_in_every_class noisy sorted_labels (fun _ => true) (fun x => f (snd x)).
Proof.
  exists ((indicator (f false = true) + indicator (f true = true)) / 2). intros t.
  generalize (sorted_labels t). intros k. unfold Pr, mean. simpl. indicators.
Qed.

Theorem real_gain_example_holds : real_gain_example.
Proof.
  exists first_bit, noisy, sorted_labels, (at_root [bit_column snd]), (length matching).
  split; [apply first_bit_below | split; [apply sorted_labelled |]].
  apply happens_sorted, noise_passes; [reflexivity .. |]. apply (noise_useless (fun b => (Nat.b2n b <? 1) || false)).
Qed.

Theorem real_gain_iid_example_holds : real_gain_iid_example.
Proof.
  exists two_bits, first_bit, (at_root [bit_column snd]), (length matching).
  split; [apply first_bit_below |]. apply happens_iid; [apply bits_possible |].
  apply noise_passes; [reflexivity .. |]. shares. field.
Qed.

Definition first_beta (dof nats : R) : R := beta_of_excess dof (beta_start dof nats).

Lemma first_beta_bounds : bounds_beta first_beta.
Proof. intros dof nats ? ?. apply (computed_beta_holds dof nats O); auto. apply Rle_refl. Qed.

Lemma sqrt_rough x : x <= 21 -> 0 <= sqrt 2 * sqrt x <= 6.5.
Proof.
  intros. rewrite <- sqrt_mult_alt by lra. split; [apply sqrt_pos |].
  rewrite <- (sqrt_square 6.5) by lra. apply sqrt_le_1_alt. lra.
Qed.

Lemma noise_informs (useless : _ -> _ -> Prop) : useless (fun _ => true) (bit_column snd) ->
  at_some_check (at_root [bit_column snd]) (1/100) (false_dtfs_split first_beta 2 first_bit useless) matching.
Proof.
  intros Huseless. apply first_check. exists (bit_column snd). split; [now left |].
  split; [intros [? []]; cbv; lia |]. split; [exact Huseless |].
  replace (nodup _ _) with [0; 1]%nat by now vm_compute. rewrite halves_length, halves_average.
  replace (gain _ _ _ _ _ _) with 1.
  - cbn [length slots bit_column columns root_round INR]. replace ((1 + 1 - 1) * (1 + 1)) with 2 by lra. split; [lra |].
    set (nats := _ + ln 1). pose proof rough. assert (nats <= 21) by (unfold nats; lra).
    unfold first_beta, beta_of_excess, beta_start. pose proof Rlt_sqrt2_0.
    replace (sqrt 2 * sqrt nats / sqrt 2) with (sqrt nats) by (field; lra).
    assert (sqrt nats <= 5) by (rewrite <- (sqrt_square 5) by lra; apply sqrt_le_1_alt; lra). lra.
  - shares. pose proof ln_lt_2. repeat match goal with |- context [log2 (?x / ?y)] =>
      first [replace (x / y) with (/ 2) by field | replace (x / y) with 1 by field | replace (x / y) with 0
        by field] end.
    unfold log2. rewrite ln_1, ln_Rinv by lra. field. lra.
Qed.

Theorem dtfs_real_gain_example_holds : dtfs_real_gain_example.
Proof.
  exists first_beta, first_bit, noisy, sorted_labels, (at_root [bit_column snd]), (length matching).
  split; [apply first_beta_bounds | split; [apply first_bit_below | split; [apply sorted_labelled |]]].
  apply happens_sorted, noise_informs. intros v. apply (noise_useless (fun b => Nat.b2n b =? v)).
Qed.

Theorem dtfs_real_gain_iid_example_holds : dtfs_real_gain_iid_example.
Proof.
  exists two_bits, first_beta, first_bit, (at_root [bit_column snd]), (length matching).
  split; [apply first_beta_bounds | split; [apply first_bit_below |]]. apply happens_iid; [apply bits_possible |].
  apply noise_informs. shares. field.
Qed.

Theorem near_best_example_holds : near_best_example.
Proof.
  set (cs := [bit_column snd; bit_column (@fst bool bool)]).
  exists two_bits, first_beta, first_bit, (at_root cs), (length matching).
  split; [apply first_beta_bounds | split; [apply first_bit_below |]]. apply happens_iid; [apply bits_possible |].
  assert (offer : forall a bit, nth_error cs a = Some (bit_column bit) ->
    offers false (root_round cs) a 2 (fun x => Nat.b2n ((Nat.b2n (bit x) <? 1) || false)) (ln 1)).
  { intros a bit ?. exists (bit_column bit). do 2 (split; [easy |]). eexists. split; [now apply bit_candidate | easy]. }
  apply first_check. eexists O, _, _, _, (1/2). split; [now apply (offer _ snd) |]. split; [now apply Nat.leb_le |].
  rewrite halves_length, halves_average. split; [| split].
  - intros V b ([| [| []]] & price & ? & c & Hc & -> & first & Hfirst & ->); try easy. injection Hc as <-.
    apply bit_candidate in Hfirst as [-> _]. right. shares. field.
  - left. replace (gain _ _ _ _ _ _) with (1/2) by (shares; field). set (nats := _ + ln 1). unfold margin_gini.
    rewrite (sqrt_lem_1 1024 32) by lra. destruct (sqrt_rough nats); [| simpl; lra].
    pose proof rough. unfold nats. simpl. replace (1 + 1) with 2; lra.
  - do 2 eexists. split; [exists 1%nat, (ln 1); split; [easy | now apply (offer _ fst)] |].
    apply Rle_lt_trans with 0.45; [right | apply Rlt_le_trans with (1/2); [lra | right]]; shares; field.
Qed.

Theorem ville_example_holds : ville_example.
Proof.
  exists (iid coin), (fun past => match past with [] => 1 | true :: _ => 2 | false :: _ => 0 end). repeat split.
  1, 2: intros [| [] ?]; unfold mean; simpl; lra.
  unfold Pr. simpl. unfold mean. simpl. rewrite indicator_true, indicator_false; [lra | | exists 1%nat; simpl; lra].
  intros [[| t] H]; simpl in H; lra.
Qed.

(** Fair votes happen to win 64 times in a row. *)
Theorem swap_promise_example_holds : swap_promise_example.
Proof.
  set (voter h := if last h true then Won else Lost). set (s := {| pair_ended := fun _ => true; voters := [voter] |}).
  exists (iid coin), (fun _ _ => Some s), (length (repeat true 64)). apply happens_iid; [apply coin_possible |].
  exists O, [], (repeat true 64), s, voter, (3/4), 64%nat, 64, 0. do 2 (split; [easy |]). do 2 (split; [now left |]).
  split; [now apply Nat.leb_le |]. split; [| split; [| split]].
  - rewrite sum_zero; [lra |]. intros h _. unfold next_vote. destruct (_ - length h)%nat as [| m]; [easy |].
    cbn [expect]. erewrite mean_ext by (intros x; apply (expect_const _ _ (worth (voter (h ++ [x]))))).
    unfold mean, voter. simpl. rewrite !last_last. simpl. lra.
  - shares. lra.
  - shares. lra.
  - unfold wealth_nats. pose proof rough. pose proof (ln_above (1 + 3/4)). simpl. lra.
Qed.

Theorem swap_exchangeable_example_holds : swap_exchangeable_example.
Proof.
  exists two_bits. intros row known one other call voter guess s E chance. repeat split.
  - intros h. apply Rle_refl.
  - intros k x y. unfold guess, call. rewrite (Nat.compare_antisym x y). destruct k, (x ?= y); simpl; lra.
  - intros k x y. assert (swap : forall j a b : _,
      indicator (Some (j, a, b) = Some (k, y, x)) = indicator (Some (j, b, a) = Some (k, x, y)))
      by (intros; apply indicator_iff; split; congruence).
    cbv - [Rplus Rmult Rdiv IZR indicator]. rewrite !swap, !(indicator_false (None = _)) by easy. lra.
  - apply (happens_iid two_bits [(true, true); (false, false)]); [apply bits_possible | reflexivity].
Qed.

(** The rule happens to be right 64 times, and then wrong 64 times. *)
Theorem drift_promise_example_holds : drift_promise_example.
Proof.
  set (m := {| node := fun _ => true; errs := fun x => x; rows_left := 64; regular := fun _ => true; watched :=
    fun _ => true |}).
  set (Z := repeat false 64 ++ repeat true 64). exists coin, (fun _ _ _ _ => Some m), (length Z).
  apply happens_iid; [apply coin_possible |]. exists O, O, O, [], Z, m, 64%nat, O.
  do 2 (split; [easy |]). do 3 (split; [simpl; auto |]).
  apply (fisher_separated 64); [lia |]. pose proof rough. rewrite (INR_IZR_INZ 64). simpl. lra.
Qed.
