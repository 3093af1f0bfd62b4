(** How far a sample's gains are from the population's. A level alpha is given as ln (1 / alpha) nats. *)
From McDiarmid Require Export Definitions Thresholds.

(** f takes values below n. *)
Definition below {A} (n : nat) (f : A -> nat) : Prop := forall x, (f x < n)%nat.

(** * Beta *)

(** beta is at or above the root of [beta_equation] that lies above dof. *)
Definition above_beta (beta dof nats : R) : Prop := 0 < dof < beta /\ 0 <= beta_equation beta dof nats.

(** So is what the code computes, by any number of Newton's steps and any rounding up. *)
Definition computed_beta : Prop := forall dof nats steps beta, 0 < dof -> 0 < nats ->
  beta_of_excess dof (Nat.iter steps (fun excess => beta_step dof excess nats) (beta_start dof nats)) <= beta ->
  above_beta beta dof nats.

(** DTFS's test. Whatever the labels, branches that are independent with one law pass with probability at most alpha.
    The mutual information in nats is ln 2 times the information gain. *)
Definition information_test_level : Prop := forall K V (w : law nat) (labels : list nat) beta nats,
  (forall k, In k labels -> k < K)%nat -> (forall v, possible w v -> v < V)%nat ->
  above_beta beta ((INR V - 1) * INR (length (nodup Nat.eq_dec labels))) nats ->
  let N := length labels in
  Pr (expect (iid w) N) (fun branches =>
    beta <= INR N * ln 2 * gain entropy K fst V snd (average (combine labels branches)))
  <= exp (- nats).

(** * Near the best. The sample is N independent draws from the population p. *)

(** A sample understates a split's impurity, on average, by 0 to the bias. *)
Definition bias_bound : Prop := forall A (p : law A) K label V branch N,
  below K label -> below V branch -> (1 <= N)%nat ->
  let bias I := split_impurity I K label V branch (mean p)
                - expect (iid p) N (fun Z => split_impurity I K label V branch (average Z)) in
  0 <= bias gini <= bias_gini (INR V) (INR N) /\ 0 <= bias entropy <= bias_gain (INR V) (INR K) (INR N).

(** The lead of a over b in the sample exceeds its true lead by less than the margin. Only a's V branches count. *)
Definition margin_bound : Prop := forall A (p : law A) K label V a V' b N nats,
  below K label -> below V a -> below V' b -> (2 <= N)%nat -> 0 < nats ->
  let lead I E := gain I K label V a E - gain I K label V' b E in
  let overstated I margin := Pr (expect (iid p) N) (fun Z => lead I (average Z) - lead I (mean p) >= margin) in
  overstated gini (margin_gini (INR V) (INR N) nats) <= exp (- nats) /\
  overstated entropy (margin_gain (INR V) (INR K) (INR N) nats) <= exp (- nats).

(** The roots of the true and the sample Gini gain are less than [radius] apart. *)
Definition radius_bound : Prop := forall A (p : law A) K label V branch N beta nats,
  below K label -> below V branch -> (1 <= N)%nat -> above_beta beta (INR V * INR K - 1) nats ->
  let root E := sqrt (gain gini K label V branch E) in
  Pr (expect (iid p) N) (fun Z => Rabs (root (mean p) - root (average Z)) >= radius beta (INR N)) <= exp (- nats).

(** Example. The class and the branch are independent bits. Each event above can happen, and the bias is not 0. *)
Definition gains_example : Prop := exists (w : law nat) (p : law (bool * bool)),
  let label x := Nat.b2n (fst x) in let a x := Nat.b2n (snd x) in
  let G I := gain I 2 label 2 a in let lead I E := G I E - gain I 2 label 1 (fun _ => O) E in
  let impure I := split_impurity I 2 label 2 a in
  let bias I := impure I (mean p) - expect (iid p) 1 (fun Z => impure I (average Z)) in
  let happens event := 0 < Pr (expect (iid p) 16) event in
  (forall v, possible w v -> v < 2)%nat /\ above_beta 2.5 2 0.04 /\ above_beta 4 3 0.1 /\
  0 < Pr (expect (iid w) 4) (fun branches =>
    2.5 <= 4 * ln 2 * gain entropy 2 fst 2 snd (average (combine [0; 0; 1; 1]%nat branches))) /\
  happens (fun Z => lead gini (average Z) - lead gini (mean p) >= margin_gini 2 16 (1 / 8)) /\
  happens (fun Z => lead entropy (average Z) - lead entropy (mean p) >= margin_gain 2 2 16 (1 / 8)) /\
  happens (fun Z => Rabs (sqrt (G gini (mean p)) - sqrt (G gini (average Z))) >= radius 4 16) /\
  bias gini = 1 / 2 /\ bias entropy = 1.
