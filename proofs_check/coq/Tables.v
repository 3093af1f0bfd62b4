(** The table of branches and classes of a sample or a population, and what holds for possible samples. *)
From Coq Require Import Psatz.
From McDiarmid Require Import Expectation Multinomial.

Lemma sample_expectation {A} (Z : list A) : Z <> [] -> Expectation (average Z).
Proof.
  intros H. assert (0 < INR (length Z)) by (apply lt_0_INR; destruct Z; [easy | simpl; lia]).
  split; intros; unfold average.
  - apply Rmult_le_compat_r; [left; now apply Rinv_0_lt_compat | now apply sum_le].
  - rewrite sum_plus. lra.
  - rewrite sum_scale. lra.
  - rewrite sum_const. field; lra.
Qed.

Lemma sum_as_average {A} (Z : list A) f : sum Z f = INR (length Z) * average Z f.
Proof. unfold average. destruct Z; [simpl; lra |]. field. now apply not_0_INR. Qed.

Lemma expect_le_possible {A} (p : law A) n : forall f g,
  (forall Z, length Z = n -> Forall (possible p) Z -> f Z <= g Z) -> expect (iid p) n f <= expect (iid p) n g.
Proof.
  induction n; intros f g H; [now apply H |]. rewrite !expect_iid_S.
  apply mean_le_possible. intros x Hx. apply IHn. intros. apply H; simpl; auto.
Qed.

Lemma Pr_le_possible {A} (p : law A) n (P Q : list A -> Prop) :
  (forall Z, length Z = n -> Forall (possible p) Z -> P Z -> Q Z) -> Pr (expect (iid p) n) P <= Pr (expect (iid p) n) Q.
Proof. intros H. apply expect_le_possible. intros. apply indicator_le. auto. Qed.

Lemma possible_positive {A} (p : law A) (P : A -> Prop) x : possible p x -> P x -> 0 < Pr (mean p) P.
Proof.
  intros (w & Hin & Hw) Hx. eapply Rlt_le_trans; [| apply term_le_sum; [| exact Hin]]; simpl; [indicators |].
  intros [y u] Hy%weights_nonneg. simpl. indicators.
Qed.

Lemma never_sampled {A} (p : law A) Z P : Forall (possible p) Z -> Pr (mean p) P = 0 -> Pr (average Z) P = 0.
Proof.
  rewrite Forall_forall. intros HZ H. unfold Pr at 1, average. rewrite sum_zero; [lra |].
  intros x Hx. apply indicator_false. intros Px. pose proof (possible_positive p P x (HZ x Hx) Px). lra.
Qed.

Section Table.
  Context {A : Type} (K : nat) (label : A -> nat) (V : nat) (branch : A -> nat).
  Context (HK : forall x, (label x < K)%nat) (HV : forall x, (branch x < V)%nat).
  Context (E : (A -> R) -> R) {HE : Expectation E}.

  Definition joint v k := Pr E (fun x => branch x = v /\ label x = k).
  Definition weight v := Pr E (fun x => branch x = v).

  Lemma joint_range v k : 0 <= joint v k <= weight v.
  Proof. split; [apply Pr_range | now apply Pr_le]. Qed.

  Lemma weight_share v k : weight v * (joint v k / weight v) = joint v k.
  Proof.
    pose proof (joint_range v k). destruct (Req_dec (weight v) 0) as [e | ?]; [rewrite e in *; lra | now field].
  Qed.

  Lemma joint_classes v : sum (range K) (joint v) = weight v.
  Proof.
    unfold joint, weight, Pr. rewrite <- (E_sum (E := E)). apply E_ext. intros x.
    rewrite <- (sum_range_pick K (label x) (fun _ => indicator (branch x = v))) by easy. apply sum_ext. intros.
    indicators.
  Qed.

  Lemma joint_branches k : sum (range V) (fun v => joint v k) = Pr E (fun x => label x = k).
  Proof.
    unfold joint, Pr. rewrite <- (E_sum (E := E)). apply E_ext. intros x.
    rewrite <- (sum_range_pick V (branch x) (fun _ => indicator (label x = k))) by easy. apply sum_ext. intros.
    indicators.
  Qed.

  Lemma E_by_table g :
    E (fun x => g (branch x) (label x)) = sum (range V) (fun v => sum (range K) (fun k => joint v k * g v k)).
  Proof.
    rewrite (E_ext _ (fun x =>
      sum (range V) (fun v => sum (range K) (fun k => indicator (branch x = v /\ label x = k) * g v k)))).
    - rewrite (E_sum (E := E)). apply sum_ext. intros. rewrite (E_sum (E := E)). apply sum_ext. intros.
      apply (E_scale_r (E := E)).
    - intros x. rewrite <- (sum_range_pick V (branch x) (fun v => g v (label x))) by easy. apply sum_ext. intros v _.
      rewrite <- (sum_range_pick K (label x) (g v)), <- sum_scale by easy. apply sum_ext. intros. indicators.
  Qed.
End Table.
