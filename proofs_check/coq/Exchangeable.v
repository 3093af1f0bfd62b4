(** A column whose two values are exchangeable has no votes with a positive mean. *)
From Coq Require Import ClassicalDescription.
From McDiarmid Require Export Unions.

Lemma same_law {A Y} (next : process A) n (h h' : list A -> Y) g :
  (forall y, Pr (expect next n) (fun Z => h Z = y) = Pr (expect next n) (fun Z => h' Z = y)) ->
  expect next n (fun Z => g (h Z)) = expect next n (fun Z => g (h' Z)).
Proof.
  intros H. destruct (finite_support n next) as [l Hl].
  set (values := nodup (fun y y' : Y => excluded_middle_informative (y = y')) (map h l ++ map h' l)).
  assert (pick : forall y, In y values -> sum values (fun y' => indicator (y = y') * g y') = g y).
  { assert (Hv : NoDup values) by apply NoDup_nodup. intros y (l1 & l2 & E)%in_split. rewrite E in *.
    apply NoDup_remove_2 in Hv. rewrite in_app_iff in Hv. rewrite sum_app. simpl.
    rewrite !sum_zero; [indicators | ..]; intros y' ?; indicators; subst; tauto. }
  assert (E : forall f, (forall Z, In Z l -> In (f Z) values) ->
    expect next n (fun Z => g (f Z)) = sum values (fun y => Pr (expect next n) (fun Z => f Z = y) * g y)).
  { intros f Hf. unfold Pr. erewrite sum_ext by (intros; now rewrite <- expect_scale_r).
    rewrite <- (E_sum (E := expect next n)).
    apply Rle_antisym; apply Hl; intros Z ?; rewrite pick by auto; lra. }
  rewrite !E by (intros; apply nodup_In; auto using in_map with datatypes). apply sum_ext. intros. now rewrite H.
Qed.

Theorem swap_exchangeable_holds : swap_exchangeable.
Proof.
  intros Row Known next n s voter past known one other guess chance Hvote Hguess Hchance.
  set (seen f g later := option_map (fun h => (known h, f h : nat, g h : nat)) (hd_error (pairs s past later))).
  set (value o := match o with Some (k, x, y) => guess k x y | None => 0 end).
  set (E := expect (after next past) (n - length past)).
  assert (E (fun Z => value (seen one other Z)) = E (fun Z => value (seen other one Z))).
  { apply same_law. intros [[[k x] y] |]; [etransitivity; [apply Hchance |] |]; apply Pr_ext; intros Z;
      unfold seen; destruct (pairs s past Z); simpl; split; congruence. }
  assert (E (fun Z => value (seen other one Z)) = -1 * E (fun Z => value (seen one other Z))).
  { unfold E. rewrite <- expect_scale. apply expect_ext. intros Z. unfold seen.
    destruct (pairs s past Z); simpl; [| rewrite Hguess]; lra. }
  apply Rle_trans with (E (fun Z => value (seen one other Z))); [| lra].
  apply expect_le. intros Z. unfold seen. destruct (pairs s past Z); simpl; [lra | easy].
Qed.
