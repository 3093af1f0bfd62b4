(** The theorems of Rutkowski, Pietruczuk, Duda and Jaworski (IEEE TKDE, 2013), with its equation numbers. *)
From McDiarmid Require Export Definitions Thresholds.

(** Replacing example i of N moves f by at most c i (Eq. 18). *)
Definition bounded_differences {A} (N : nat) (f : list A -> R) (c : nat -> R) : Prop :=
  forall before x y after, length (before ++ x :: after) = N ->
  Rabs (f (before ++ x :: after) - f (before ++ y :: after)) <= c (length before).

(** Eq. 19. Example i has the law p i. *)
Definition mcdiarmid_inequality : Prop :=
  forall A (p : nat -> law A) N f c epsilon, bounded_differences N f c -> 0 < epsilon ->
  let E := expect (independent p) N in
  Pr E (fun Z => f Z - E f >= epsilon) <= exp (- 2 * epsilon ^ 2 / sum (range N) (fun i => c i ^ 2)).

Fixpoint least {A} (l : list A) (f : A -> R) : R :=
  match l with [] => 0 | [x] => f x | x :: rest => Rmin (f x) (least rest f) end.

(** An attribute is the list of the splits that it offers: one, with a branch for each value, in Eq. 6, and all
    two-way partitions of its values in Eq. 34. Its impurity on the sample Z is that of the best. *)
Definition best {A} (I : impurity) K label V (a : list (A -> nat)) (Z : list A) : R :=
  least a (fun branch => split_impurity I K label V branch (average Z)).

(** f of Eqs. 9 and 36: the gain of a minus that of b. *)
Definition lead {A} (I : impurity) K label V (a b : list (A -> nat)) (Z : list A) : R :=
  best I K label V b Z - best I K label V a Z.

(** Adding one example to N raises N times an attribute's impurity by 0 to a step. *)
Definition adding_one : Prop :=
  forall A K (label : A -> nat) V a Z x, (forall x, label x < K)%nat ->
  let N := INR (length Z) in
  let rise I := (N + 1) * best I K label V a (x :: Z) - N * best I K label V a Z in
  0 <= rise entropy <= step_gain N /\ 0 <= rise gini <= step_gini N.

(** For any two attributes and K classes, replacing one of N examples moves f by at most c. *)
Definition sensitivity (I : impurity) (K N : nat) (c : R) : Prop :=
  forall A (label : A -> nat) V a b, (forall x, label x < K)%nat ->
  bounded_differences N (lead I K label V a b) (fun _ => c).

(** For any two attributes, K classes and N independent examples, Pr(f - E[f] > epsilon) <= delta (Eq. 30). *)
Definition valid_bound (I : impurity) (K N : nat) (epsilon delta : R) : Prop :=
  forall A (p : nat -> law A) (label : A -> nat) V a b, (forall x, label x < K)%nat ->
  let E := expect (independent p) N in
  let f := lead I K label V a b in
  Pr E (fun Z => f Z - E f > epsilon) <= delta.

Definition sharp_constants : Prop := forall K N, (2 <= N)%nat ->
  sensitivity entropy K N (c_sharp_gain (INR N)) /\ sensitivity gini K N (c_sharp_gini (INR N)).

Definition paper_constants : Prop := forall K N, (1 <= K)%nat -> (1 <= N)%nat ->
  sensitivity entropy K N (c_paper_gain (INR K) (INR N)) /\ sensitivity gini K N (c_paper_gini (INR N)).

Definition theorem_1 : Prop := forall K N delta, (1 <= K)%nat -> (1 <= N)%nat -> 0 < delta < 1 ->
  valid_bound entropy K N (paper_gain delta (INR K) (INR N)) delta.

Definition theorem_2 : Prop := forall K N delta, (1 <= N)%nat -> 0 < delta < 1 ->
  valid_bound gini K N (paper_gini delta (INR N)) delta.

Definition sharp_theorems : Prop := forall K N delta, (2 <= N)%nat -> 0 < delta < 1 ->
  valid_bound entropy K N (sharp_gain delta (INR N)) delta /\ valid_bound gini K N (sharp_gini delta (INR N)) delta.

(** Example. Of two tosses of a fair coin, a tells the class and b is constant. Then f - E[f] exceeds each of
    the four epsilons half the time, at a delta close to 1. *)
Definition bounds_example : Prop := exists coin : law bool,
  let E := expect (iid coin) 2 in
  let exceeds I epsilon := let f := lead I 2 Nat.b2n 2 [Nat.b2n] [fun _ => O] in Pr E (fun Z => f Z - E f > epsilon) = 1/2 in
  exceeds entropy (paper_gain 0.9999 2 2) /\ exceeds gini (paper_gini 0.9999 2) /\
  exceeds entropy (sharp_gain 0.9999 2) /\ exceeds gini (sharp_gini 0.9999 2).

(** Examples 1 to 4, to every digit that the paper prints. *)
Definition paper_examples : Prop :=
  Rabs (paper_gain 0.05 3 500000 - 0.847229) < 0.5e-6 /\
  (Rabs (paper_gain 0.05 8 327741 - 2.288853) < 0.5e-6 /\ Rabs (paper_gain 0.05 8 327742 - 2.2888496) < 0.5e-7) /\
  Rabs (paper_gini 0.05 10000 - 0.0979099) < 0.5e-7 /\
  (paper_gini 0.025 941.97185 < 0.354 < paper_gini 0.025 941.97175).
