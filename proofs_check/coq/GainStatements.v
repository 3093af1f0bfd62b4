(** How far a sample's gains are from the population's. A level alpha is given as ln (1 / alpha) nats. *)
From Coq Require Import Permutation.
From McDiarmid Require Export TreeStatements.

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
  Pr (expect (iid w) N) (fun branches => beta <= INR N * ln 2 * gain entropy K fst V snd (average (combine labels branches)))
  <= exp (- nats).

(** * Near the best. The sample is N independent draws from the population p. *)

(** A sample understates a split's impurity, on average, by 0 to the bias. *)
Definition bias_bound : Prop := forall A (p : law A) K label V branch N, below K label -> below V branch -> (1 <= N)%nat ->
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

(** The population of the rows that reach a leaf, and the gain of a two-way split. *)
Definition in_leaf {Row} (p : law Row) (leaf : Row -> bool) (f : Row -> R) : R :=
  mean p (fun x => indicator (leaf x = true) * f x) / Pr (mean p) (fun x => leaf x = true).
Definition gain2 {Row} I K (label : Row -> nat) (branch : Row -> bool) := gain I K label 2 (fun x => Nat.b2n (branch x)).

(** The near-best test, for a candidate with sample gain s and rivals with at most s'. *)
Definition near_best_test (I : impurity) (K N s s' nats check_nats tolerance : R) : Prop :=
  I = entropy /\ margin_gain 2 K N nats + s' - s <= tolerance \/
  I = gini /\ margin_gini 2 N nats + s' - s <= tolerance \/
  I = gini /\ exists beta beta', above_beta beta (2 * K - 1) nats /\ above_beta beta' (2 * K - 1) check_nats /\
                                 shortfall s (radius beta N) s' (radius beta' N) <= tolerance.

(** b is a candidate of another column than the a-th. *)
Definition rival {Row} (r : round Row) (a : nat) (b : Row -> bool) : Prop :=
  exists other c first nats, other <> a /\ nth_error (columns r) other = Some c /\ candidate c first nats /\
                             b = fun x => first (slot c x).

(** As in [false_split], some candidate passes some check of some round. But a rival beats it by more than the tolerance. *)
Definition far_from_best {Row} I K label (p : law Row) (learner : nat -> list Row -> option (round Row)) delta tolerance stream :=
  exists i past later r j a c first candidate_nats s s' b,
    stream = past ++ later /\ begins (learner i) past r /\ nth_error (columns r) a = Some c /\ candidate c first candidate_nats /\
    let G := gain2 I K label in
    let branch x := first (slot c x) in
    let sample := firstn (check_size r j (map (leaf r) later)) (filter (leaf r) later) in
    let check_nats := - ln delta + ln 5 + share_nats (INR i) 64 + share_nats (INR j) 12 in
    (2 <= length sample)%nat /\ s <= G branch (average sample) /\ (forall b, rival r a b -> G b (average sample) <= s') /\
    near_best_test I (INR K) (INR (length sample)) s s'
      (check_nats + ln (INR (length (columns r))) + candidate_nats) check_nats tolerance /\
    rival r a b /\ G b (in_leaf p (leaf r)) - G branch (in_leaf p (leaf r)) > tolerance.

(** The tolerance's promise. The last fifth of delta is for [real_gain_iid]. *)
Definition tolerance_promise : Prop := forall Row I K label (p : law Row) learner delta tolerance n,
  0 < delta -> 0 <= tolerance -> below K label ->
  Pr (expect (iid p) n) (far_from_best I K label p learner delta tolerance) <= 4 / 5 * delta.
