(** Binomial coefficients, and the mean of a function of a binomial count. *)
From McDiarmid Require Export Expectation.

(** Unlike [C], this is 0 for k > n. *)
Fixpoint choose (n k : nat) : R :=
  match n, k with _, O => 1 | O, S _ => 0 | S m, S j => choose m j + choose m k end.

Lemma choose_0 n : choose n 0 = 1.
Proof. now destruct n. Qed.

Lemma choose_nonneg n : forall k, 0 <= choose n k.
Proof. induction n; intros [| k]; simpl; try lra. pose proof (IHn k). pose proof (IHn (S k)). lra. Qed.

Lemma choose_above n : forall k, (n < k)%nat -> choose n k = 0.
Proof. induction n; intros [| k] H; simpl; try lia; [easy |]. rewrite !IHn by lia. lra. Qed.

Lemma fact_pos n : 0 < INR (fact n).
Proof. apply lt_0_INR, lt_O_fact. Qed.

Lemma choose_C n : forall k, (k <= n)%nat -> choose n k = C n k.
Proof.
  assert (ends : forall m, C m 0 = 1 /\ C m m = 1).
  { intros m. unfold C. rewrite Nat.sub_0_r, Nat.sub_diag. pose proof (fact_pos m). simpl. split; field; lra. }
  induction n; intros [| k] H; try lia; try (symmetry; apply ends). cbn [choose].
  destruct (Nat.eq_dec k n) as [-> | ?]; [| rewrite !IHn by lia; apply pascal; lia].
  rewrite (choose_above n (S n)), IHn, !(proj2 (ends _)) by lia. lra.
Qed.

Lemma choose_fact a b : choose (a + b) a = INR (fact (a + b)) / INR (fact a) / INR (fact b).
Proof.
  rewrite choose_C by lia. unfold C. replace (a + b - a)%nat with b by lia. field. split; apply INR_fact_neq_0.
Qed.

Lemma choose_pos n k : (k <= n)%nat -> 0 < choose n k.
Proof. intros. replace n with (k + (n - k))%nat by lia. rewrite choose_fact. auto using Rdiv_lt_0_compat, fact_pos. Qed.

Lemma choose_sym n a b : n = (a + b)%nat -> choose n a = choose n b.
Proof. intros ->. rewrite choose_fact, Nat.add_comm, choose_fact. lra. Qed.

Lemma choose_ratio n : forall k, choose n (S k) * (INR k + 1) = choose n k * (INR n - INR k).
Proof.
  induction n; intros [| k]; try (simpl; lra); cbn [choose]; rewrite !S_INR.
  - specialize (IHn O). rewrite choose_0 in *. simpl in *. lra.
  - pose proof (IHn k). specialize (IHn (S k)). rewrite S_INR in IHn. lra.
Qed.

Lemma sum_range_shift n f : sum (range (S n)) f = f O + sum (range n) (fun k => f (S k)).
Proof. unfold range. simpl. now rewrite <- seq_shift, sum_map. Qed.

Lemma pascal_sum n f :
  sum (range (S (S n))) (fun k => choose (S n) k * f k)
  = sum (range (S n)) (fun k => choose n k * f k) + sum (range (S n)) (fun k => choose n k * f (S k)).
Proof.
  rewrite sum_range_shift. cbn [choose]. erewrite sum_ext by (intros; apply Rmult_plus_distr_r).
  rewrite sum_plus, (sum_range_shift n (fun k => choose n k * f k)), choose_0.
  rewrite (sum_range_S n (fun k => choose n (S k) * _)), (choose_above n (S n)) by lia. lra.
Qed.

Lemma choose_total n : sum (range (S n)) (fun k => choose n k * 1) = 2 ^ n.
Proof. induction n; [simpl; lra |]. rewrite pascal_sum, IHn. simpl. lra. Qed.

(** The mean of f on the number of successes in n trials, each with probability w. *)
Definition binomial_mean (w : R) (n : nat) (f : nat -> R) : R :=
  sum (range (S n)) (fun k => choose n k * (w ^ k * (1 - w) ^ (n - k) * f k)).

Lemma binomial_mean_S w n f :
  binomial_mean w (S n) f = w * binomial_mean w n (fun k => f (S k)) + (1 - w) * binomial_mean w n f.
Proof.
  unfold binomial_mean. rewrite pascal_sum, <- !sum_scale, <- !sum_plus. apply sum_ext. intros k ?%in_range.
  replace (S n - k)%nat with (S (n - k)) by lia. simpl. ring.
Qed.

Lemma binomial_mean_const w n c : binomial_mean w n (fun _ => c) = c.
Proof. induction n; [unfold binomial_mean; simpl | rewrite binomial_mean_S, IHn]; lra. Qed.
