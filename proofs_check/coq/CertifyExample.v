(** The event of Statements.v can happen. The class is a coin, which falls the same way in every row. *)
From Coq Require Import Psatz Permutation FunctionalExtensionality.
From McDiarmid Require Import Expectation Hoeffding GainExamples Certify.

Lemma with_pasts_rows {Row} (later : list Row) : forall past, map snd (with_pasts past later) = later.
Proof. induction later; intros; simpl; congruence. Qed.

Theorem certify_example_holds : certify_example.
Proof.
  set (coin := either true false). set (Z := repeat true 200). assert (length Z = 200%nat) as HN by easy.
  set (c := {| reaches _ := true; baseline b := b = (fun x => x); guide _ _ := false; pilot _ _ := Z |}).
  exists coin, (fun _ _ _ => Some c). apply (can_happen _ Z); [| easy |].
  { apply Forall_forall. intros x ->%repeat_spec. exists (1/2). simpl. split; auto; lra. }
  assert (forall x, In x Z -> x = true) as Same by apply repeat_spec.
  clearbody Z. exists O, O, [], Z, [], c, 0.4, (fun x => x). rewrite app_nil_r. repeat (split; [easy || lia |]).
  replace (filter _ _) with (with_pasts [] Z) by (induction (with_pasts [] Z) as [| [] ? IH]; simpl in *; congruence).
  assert (length (with_pasts [] Z) = 200%nat) as L by now rewrite <- (map_length snd), with_pasts_rows.
  split; [now destruct (with_pasts [] Z) |]. split; [| split; [easy |]].
  2: { intros h x _. replace (population coin (reaches c)) with (mean coin).
       - apply Rge_gt_trans with (1/2); [right; evaluate | lra]. rewrite !Rmult_0_r, !Rplus_0_r, !Rmult_0_l. field.
       - extensionality f. unfold population, Pr. cbn [reaches c].
         rewrite indicator_true, mean_scale, mean_const by easy. field. }
  intros b ->. exists O, [with_pasts [] Z]. split; [lia |]. split; [simpl; now rewrite app_nil_r |]. split.
  - intros g x y [<- | []] Hx%(in_map snd) Hy%(in_map snd). rewrite with_pasts_rows in *.
    now rewrite (Same _ Hx), (Same _ Hy).
  - cbv zeta. cbn [sum pilot c]. rewrite with_pasts_rows, sum_zero, L by (intros [h x] _; ring).
    rewrite INR_IZR_INZ, margin_is by (simpl; lra). unfold share_nats. simpl.
    rewrite <- !ln_Rinv, <- !ln_mult by lra.
    match goal with |- context [ln ?x] => assert (ln x <= ln (2 ^ 13)) as B
      by (apply Rcomplements.ln_le; [| field_simplify]; lra) end.
    rewrite ln_pow in B by lra. pose proof (ln_tangent 2). simpl INR in B. lra.
Qed.
