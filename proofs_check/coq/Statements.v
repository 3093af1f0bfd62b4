(** Every definition and final statement. Theorems.v gives the proof of each [Definition ... : Prop] that has no
    parameters, and Thresholds.v the formulas, whose arguments are in alphabetical order.

    1 Probability      3 The paper       5 The whole tree   7 Drift alarms   9 Examples
    2 Split measures   4 Single tests    6 The swap test    8 Certify

    Equation numbers are those of Rutkowski, Pietruczuk, Duda and Jaworski (IEEE TKDE, 2013). docs/argument.md
    describes the rule of sections 4 to 7. A level alpha is given as ln (1 / alpha) nats. A stream has n rows, for any
    n. In Coq, INR makes a natural number real, Nat.b2n makes a boolean 0 or 1, and x / 0 = ln 0 = 0. *)
From Coq Require Export Reals List.
From Coq Require Import Bool Permutation ClassicalDescription.
From McDiarmid Require Export Thresholds.
Export ListNotations.
Open Scope R_scope.

(** * 1 Probability *)

Fixpoint sum {A} (l : list A) (f : A -> R) : R :=
  match l with [] => 0 | x :: rest => f x + sum rest f end.

(** 0, 1, ..., n - 1. *)
Definition range (n : nat) : list nat := seq 0 n.

Definition count {A} (P : A -> bool) (l : list A) : nat := length (filter P l).

(** f takes values below n. *)
Definition below {A} (n : nat) (f : A -> nat) : Prop := forall x, (f x < n)%nat.

(** A law lists outcomes, each with its probability. *)
Record law (A : Type) := {
  outcomes : list (A * R);
  weights_nonneg : forall x w, In (x, w) outcomes -> 0 <= w;
  weights_total : sum outcomes snd = 1 }.
Arguments outcomes {A}.

Definition possible {A} (p : law A) (x : A) : Prop := exists w, In (x, w) (outcomes p) /\ 0 < w.

(** The expectation of f on one draw. *)
Definition mean {A} (p : law A) (f : A -> R) : R := sum (outcomes p) (fun o => snd o * f (fst o)).

(** A process gives the law of the next draw from the draws so far, oldest first. *)
Definition process (A : Type) := list A -> law A.
Definition iid {A} (p : law A) : process A := fun _ => p.
Definition independent {A} (p : nat -> law A) : process A := fun past => p (length past).

(** The rest of a process, once [past] has been drawn. *)
Definition after {A} (next : process A) (past : list A) : process A := fun more => next (past ++ more).

(** The expectation of f on the first n draws. *)
Fixpoint expect {A} (next : process A) (n : nat) (f : list A -> R) : R :=
  match n with
  | O => f []
  | S m => mean (next []) (fun x => expect (fun past => next (x :: past)) m (fun rest => f (x :: rest)))
  end.

(** The mean of f over a sample. *)
Definition average {A} (Z : list A) (f : A -> R) : R := sum Z f / INR (length Z).

Definition indicator (P : Prop) : R := if excluded_middle_informative P then 1 else 0.

(** E is [mean p] or [expect next n] for a probability, and [average Z] for a frequency in the sample Z. *)
Definition Pr {A} (E : (A -> R) -> R) (event : A -> Prop) : R := E (fun x => indicator (event x)).

(** * 2 Split measures *)

Definition log2 (x : R) : R := ln x / ln 2.

(** An impurity is a function of the number of classes and their shares. *)
Definition impurity := nat -> (nat -> R) -> R.
Definition entropy : impurity := fun K p => - sum (range K) (fun k => p k * log2 (p k)).  (* Eq. 4 *)
Definition gini : impurity := fun K p => 1 - sum (range K) (fun k => p k ^ 2).            (* Eq. 32 *)

Section Measures.
  (** An example x has the class [label x], below K. A split sends it to [branch x], below V.
      With [average Z] for E these are the measures of the sample Z; with [mean p], of the population p. *)
  Context {A : Type} (I : impurity) (K : nat) (label : A -> nat).

  (** Eqs. 6 and 33. An empty branch adds 0. *)
  Definition split_impurity (V : nat) (branch : A -> nat) (E : (A -> R) -> R) : R :=
    sum (range V) (fun v =>
      let w := Pr E (fun x => branch x = v) in
      w * I K (fun k => Pr E (fun x => branch x = v /\ label x = k) / w)).

  (** Eqs. 8 and 35. *)
  Definition gain (V : nat) (branch : A -> nat) (E : (A -> R) -> R) : R :=
    I K (fun k => Pr E (fun x => label x = k)) - split_impurity V branch E.
End Measures.

(** * 3 The paper *)

(** Hoeffding's lemma, from which McDiarmid's inequality follows. *)
Definition hoeffding_lemma : Prop := forall A (p : law A) f a b t, (forall x, possible p x -> a <= f x <= b) -> a < b ->
  mean p (fun x => exp (t * (f x - mean p f))) <= exp (t ^ 2 * (b - a) ^ 2 / 8).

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
  forall A K (label : A -> nat) V a Z x, below K label ->
  let N := INR (length Z) in
  let rise I := (N + 1) * best I K label V a (x :: Z) - N * best I K label V a Z in
  0 <= rise entropy <= step_gain N /\ 0 <= rise gini <= step_gini N.

(** For any two attributes and K classes, replacing one of N examples moves f by at most c. *)
Definition sensitivity (I : impurity) (K N : nat) (c : R) : Prop :=
  forall A (label : A -> nat) V a b, below K label ->
  bounded_differences N (lead I K label V a b) (fun _ => c).

(** For any two attributes, K classes and N independent examples, Pr(f - E[f] > epsilon) <= delta (Eq. 30). *)
Definition valid_bound (I : impurity) (K N : nat) (epsilon delta : R) : Prop :=
  forall A (p : nat -> law A) (label : A -> nat) V a b, below K label ->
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

(** Examples 1 to 4, to every digit that the paper prints. *)
Definition paper_examples : Prop :=
  Rabs (paper_gain 0.05 3 500000 - 0.847229) < 0.5e-6 /\
  (Rabs (paper_gain 0.05 8 327741 - 2.288853) < 0.5e-6 /\ Rabs (paper_gain 0.05 8 327742 - 2.2888496) < 0.5e-7) /\
  Rabs (paper_gini 0.05 10000 - 0.0979099) < 0.5e-7 /\
  (paper_gini 0.025 941.97185 < 0.354 < paper_gini 0.025 941.97175).

(** * 4 Single tests *)

(** [log_tail] bounds the hypergeometric tail of the table [[a, b], [c, d]]. C is the binomial coefficient. *)
Definition tail_bound : Prop := forall a b c d, (b * c < a * d)%nat ->
  sum (range (S (min b c))) (fun i => C (a + b) (a + i) * C (c + d) (c - i) / C (a + b + c + d) (a + c))
  <= exp (log_tail a b c d).

(** Fisher's test that [true] is commoner in the first list. *)
Definition fisher (nats : R) (one other : list bool) : Prop :=
  let a := count (eqb true) one in let b := count (eqb false) one in
  let c := count (eqb true) other in let d := count (eqb false) other in
  (b * c < a * d)%nat /\ nats <= - log_tail a b c d.

(** Some pooling of the classes passes Fisher's test, after paying for all poolings. *)
Definition exact_test (nats : R) (labels : list nat) (branches : list bool) : Prop :=
  exists pool : nat -> bool,
    let group side := map snd (filter (fun x => eqb (pool (fst x)) side) (combine labels branches)) in
    fisher (nats + pooling_nats (INR (length (nodup Nat.eq_dec labels)))) (group true) (group false).

(** Whatever the labels, branches that are independent with one law pass with probability at most alpha. *)
Definition exact_test_level : Prop := forall (w : law bool) labels nats,
  Pr (expect (iid w) (length labels)) (exact_test nats labels) <= exp (- nats).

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

(** N independent draws from the population p understate a split's impurity, on average, by 0 to the bias. *)
Definition bias_bound : Prop := forall A (p : law A) K label V branch N,
  below K label -> below V branch -> (1 <= N)%nat ->
  let bias I := split_impurity I K label V branch (mean p)
                - expect (iid p) N (fun Z => split_impurity I K label V branch (average Z)) in
  0 <= bias gini <= bias_gini (INR V) (INR N) /\ 0 <= bias entropy <= bias_gain (INR V) (INR K) (INR N).

(** Except with probability exp (- nats), the lead of a over b in the sample exceeds its true lead by less than
    the margin. Only a's V branches count. *)
Definition margin_bound : Prop := forall A (p : law A) K label V a V' b N nats,
  below K label -> below V a -> below V' b -> (2 <= N)%nat -> 0 < nats ->
  let lead I E := gain I K label V a E - gain I K label V' b E in
  let overstated I margin := Pr (expect (iid p) N) (fun Z => lead I (average Z) - lead I (mean p) >= margin) in
  overstated gini (margin_gini (INR V) (INR N) nats) <= exp (- nats) /\
  overstated entropy (margin_gain (INR V) (INR K) (INR N) nats) <= exp (- nats).

(** Except with probability exp (- nats), the roots of the true and the sample Gini gain are less than [radius] apart. *)
Definition radius_bound : Prop := forall A (p : law A) K label V branch N beta nats,
  below K label -> below V branch -> (1 <= N)%nat -> above_beta beta (INR V * INR K - 1) nats ->
  let root E := sqrt (gain gini K label V branch E) in
  Pr (expect (iid p) N) (fun Z => Rabs (root (mean p) - root (average Z)) >= radius beta (INR N)) <= exp (- nats).

(** * 5 The whole tree *)

(** [start] is any function of the rows so far. It announces r after the rows [past], and nothing before. *)
Definition begins {A T} (start : list A -> option T) (past : list A) (r : T) : Prop :=
  start past = Some r /\ forall t, (t < length past)%nat -> start (firstn t past) = None.

Record column (Row : Type) := { slots : nat; slot : Row -> nat; ordered : bool }.
Arguments slots {Row}. Arguments slot {Row}. Arguments ordered {Row}.

(** The candidates of a column: the slots of the first branch, and the nats that the candidate pays.
    The last slot is for missing values. *)
Inductive candidate {Row} (c : column Row) : (nat -> bool) -> R -> Prop :=
| cut (k : nat) (missing : bool) : ordered c = true -> (1 <= k < slots c - Nat.b2n missing)%nat ->
    candidate c (fun s => (s <? k) || missing && (s =? slots c - 1)) (ln (INR (2 * slots c - 3)))
| subset (set : nat -> bool) (size := count set (range (slots c))) :
    ordered c = false -> (1 <= size <= slots c / 2)%nat ->
    candidate c (fun s => (s <? slots c) && set s) (subset_nats size (slots c)).

(** A round fixes which rows reach its leaf, and its columns. Check j tests the first [check_size j] later rows
    that reach the leaf. That is N_j on one machine; on a cluster it depends on which rows do. *)
Record round (Row : Type) := { leaf : Row -> bool; columns : list (column Row); check_size : nat -> list bool -> nat }.
Arguments leaf {Row}. Arguments columns {Row}. Arguments check_size {Row}.

(** A learner is any way to begin rounds: [learner i] announces the i-th. So rounds begin when the data say so,
    and any number run at once. The event holds of some check's round, nats and sample, even if it is skipped. *)
Definition at_some_check {Row} (learner : nat -> list Row -> option (round Row)) (delta : R)
    (event : round Row -> R -> list Row -> Prop) (stream : list Row) : Prop :=
  exists i past later r, stream = past ++ later /\ begins (learner i) past r /\ exists j,
    event r (- ln delta + share_nats (INR i) 64 + share_nats (INR j) 12)
      (firstn (check_size r j (map (leaf r) later)) (filter (leaf r) later)).

(** Some useless candidate of some column passes the exact test. *)
Definition false_split {Row} (label : Row -> nat) (useless : _ -> _ -> Prop) r nats sample : Prop :=
  exists c, In c (columns r) /\ exists first price, candidate c first price /\
    let branch x := first (slot c x) in
    useless (leaf r) branch /\
    exact_test (nats + ln (INR (length (columns r))) + price) (map label sample) (map branch sample).

(** Independent rows: the labels are any sequence, and row t is drawn from the law of its class. *)
Definition labelled {Row} (label : Row -> nat) (class : nat -> law Row) (labels : nat -> nat) : Prop :=
  forall t x, possible (class (labels t)) x -> label x = labels t.

(** In the leaf, every class of the stream takes the branch with the same probability w. *)
Definition same_in_every_class {Row} (class : nat -> law Row) (labels : nat -> nat) (leaf branch : Row -> bool) :=
  exists w, forall t, let chance := Pr (mean (class (labels t))) in
    chance (fun x => leaf x = true /\ branch x = true) = w * chance (fun x => leaf x = true).

(** The real-gain promise. *)
Definition real_gain : Prop := forall Row (label : Row -> nat) class labels learner delta n,
  0 < delta -> labelled label class labels ->
  Pr (expect (independent (fun t => class (labels t))) n)
    (at_some_check learner delta (false_split label (same_in_every_class class labels))) <= delta.

(** The expectation on the rows that reach a leaf. *)
Definition population {Row} (p : law Row) (leaf : Row -> bool) (f : Row -> R) : R :=
  mean p (fun x => indicator (leaf x = true) * f x) / Pr (mean p) (fun x => leaf x = true).

(** The same promise for i.i.d. rows: no split has zero population gain. *)
Definition real_gain_iid : Prop := forall Row I K (label : Row -> nat) (p : law Row) learner delta n,
  0 < delta -> I = gini \/ I = entropy -> below K label ->
  let zero_gain leaf branch := gain I K label 2 (fun x => Nat.b2n (branch x)) (population p leaf) = 0 in
  Pr (expect (iid p) n) (at_some_check learner delta (false_split label zero_gain)) <= delta.

(** ** DTFS, whose columns have one candidate each, with a branch for each slot *)

Definition bounds_beta (beta : R -> R -> R) : Prop :=
  forall dof nats, 0 < dof -> 0 < nats -> above_beta (beta dof nats) dof nats.

Definition false_dtfs_split {Row} beta K (label : Row -> nat) (useless : _ -> _ -> Prop) r nats sample : Prop :=
  exists c, In c (columns r) /\ below (slots c) (slot c) /\ useless (leaf r) c /\
    let dof := (INR (slots c) - 1) * INR (length (nodup Nat.eq_dec (map label sample))) in
    0 < dof /\ beta dof (nats + ln (INR (length (columns r))))
               <= INR (length sample) * ln 2 * gain entropy K label (slots c) (slot c) (average sample).

Definition dtfs_real_gain : Prop := forall Row beta K (label : Row -> nat) class labels learner delta n,
  0 < delta -> bounds_beta beta -> below K label -> labelled label class labels ->
  let useless leaf c := forall v, same_in_every_class class labels leaf (fun x => slot c x =? v) in
  Pr (expect (independent (fun t => class (labels t))) n)
    (at_some_check learner delta (false_dtfs_split beta K label useless)) <= delta.

Definition dtfs_real_gain_iid : Prop := forall Row beta I K (label : Row -> nat) (p : law Row) learner delta n,
  0 < delta -> bounds_beta beta -> I = gini \/ I = entropy -> below K label ->
  let zero_gain leaf c := gain I K label (slots c) (slot c) (population p leaf) = 0 in
  Pr (expect (iid p) n) (at_some_check learner delta (false_dtfs_split beta K label zero_gain)) <= delta.

(** ** Near the best, with a tolerance *)

(** The a-th column has this candidate with V branches, in DTFS or in the default learner. *)
Definition offers {Row} (dtfs : bool) (r : round Row) (a V : nat) (branch : Row -> nat) (price : R) : Prop :=
  exists c, nth_error (columns r) a = Some c /\
    if dtfs then V = slots c /\ branch = slot c /\ below V branch /\ price = 0
    else V = 2%nat /\ exists first, candidate c first price /\ branch = (fun x => Nat.b2n (first (slot c x))).

(** A candidate's shortfall is within the tolerance, yet a candidate on another column beats it by more.
    s is its sample gain, and s' is at least every rival's. [own] is the check's nats plus those for its column and
    for itself. [widest] is the most branches that any candidate has. *)
Definition poor_split {Row} (dtfs by_gini : bool) beta K label (p : law Row) tolerance r nats sample : Prop :=
  exists a V branch price s', offers dtfs r a V branch price /\ (2 <= length sample)%nat /\
    let G := gain (if by_gini then gini else entropy) K label in
    let rival V' b := exists a' price', a' <> a /\ offers dtfs r a' V' b price' in
    let N := INR (length sample) in
    let s := G V branch (average sample) in
    let own := nats + ln (INR (length (columns r))) + price in
    let rho V nats := radius (beta (INR V * INR K - 1) nats) N in
    let widest := if dtfs then list_max (map slots (columns r)) else 2%nat in
    (forall V' b, rival V' b -> G V' b (average sample) <= s') /\
    ((if by_gini then margin_gini (INR V) N own else margin_gain (INR V) (INR K) N own) + s' - s <= tolerance
     \/ by_gini = true /\ shortfall s (rho V own) s' (rho widest nats) <= tolerance) /\
    exists V' b, rival V' b /\ G V branch (population p (leaf r)) + tolerance < G V' b (population p (leaf r)).

(** The promise with a tolerance. Each of five arguments takes a fifth of delta, and one of them is real gain. *)
Definition near_best : Prop :=
  forall Row (dtfs by_gini : bool) beta K (label : Row -> nat) (p : law Row) tolerance learner delta n,
  0 < delta -> 0 <= tolerance -> bounds_beta beta -> (2 <= K)%nat -> below K label ->
  let zero_gain leaf V branch := gain (if by_gini then gini else entropy) K label V branch (population p leaf) = 0 in
  let no_gain := if dtfs then false_dtfs_split beta K label (fun leaf c => zero_gain leaf (slots c) (slot c))
                 else false_split label (fun leaf branch => zero_gain leaf 2%nat (fun x => Nat.b2n (branch x))) in
  Pr (expect (iid p) n) (fun stream =>
    at_some_check learner (delta / 5) no_gain stream \/
    at_some_check learner (delta / 5) (poor_split dtfs by_gini beta K label p tolerance) stream) <= delta.

(** * 6 The swap test *)

(** Ville's inequality, for a supermartingale M that is never negative. *)
Definition ville : Prop := forall A (next : process A) (M : list A -> R) c n,
  0 < c -> (forall past, 0 <= M past) -> (forall past, mean (next past) (fun x => M (past ++ [x])) <= M past) ->
  Pr (expect next n) (fun Z => exists t, c <= M (firstn t Z)) <= M [] / c.

(** Any functions of the stream so far say whether a pair has just ended, and each column's vote on it. *)
Inductive vote := Won | Lost | Tied.
Definition worth (v : vote) : R := match v with Won => 1 | Lost => -1 | Tied => 0 end.
Record swap_test (Row : Type) := { pair_ended : list Row -> bool; voters : list (list Row -> vote) }.
Arguments pair_ended {Row}. Arguments voters {Row}.

(** The stream up to the end of each pair that ends in [later]. *)
Definition pairs {Row} (s : swap_test Row) (past later : list Row) : list (list Row) :=
  filter (pair_ended s) (map (fun t => past ++ firstn (S t) later) (range (length later))).

(** The mean of the next vote, given [past]. The vote is 0 if the stream's n rows complete no other pair. *)
Definition next_vote {Row} (next : process Row) n (s : swap_test Row) (voter : list Row -> vote) past : R :=
  expect (after next past) (n - length past) (fun later => worth (hd Tied (map voter (pairs s past later)))).

(** After m pairs of some test a column passes, although the means of its m votes sum to at most [slack].
    The learner may record fewer wins and more losses than there were. *)
Definition false_pass {Row} (next : process Row) n (learner : nat -> list Row -> option (swap_test Row))
    (delta slack : R) (stream : list Row) : Prop :=
  exists i past later s voter stake m won lost,
    stream = past ++ later /\ begins (learner i) past s /\ In voter (voters s) /\ In stake [3/4; 3/8; 3/16; 3/32] /\
    let ends := pairs s past later in
    let total v := sum (firstn m ends) (fun h => indicator (voter h = v)) in
    (m <= length ends)%nat /\ sum (firstn m (past :: ends)) (next_vote next n s voter) <= slack /\
    won <= total Won /\ total Lost <= lost /\
    - ln delta + share_nats (INR i) 4 + ln (INR (length (voters s))) + ln 4 <= - wealth_nats lost stake won.

(** The swap test's promise on a stream of n rows is the case slack = 0. A positive slack serves for an endless
    stream: the means above are cut off at row n, so their sum only tends to the true one as n grows. *)
Definition swap_promise : Prop := forall Row (next : process Row) learner delta slack n,
  0 < delta -> 0 <= slack -> Pr (expect next n) (false_pass next n learner delta slack) <= delta * exp slack.

(** A vote is at most a guess that changes sign when the column's two values are swapped. The guess may use what is
    [known]: the rows before the pair, and its labels. If, given that, both orders of the values are equally likely,
    the vote's mean is at most 0. *)
Definition swap_exchangeable : Prop := forall Row Known (next : process Row) n s voter past
    (known : list Row -> Known) (one other : list Row -> nat) (guess : Known -> nat -> nat -> R),
  let chance k x y := Pr (expect (after next past) (n - length past)) (fun later =>
    option_map (fun h => (known h, one h, other h)) (hd_error (pairs s past later)) = Some (k, x, y)) in
  (forall h, worth (voter h) <= guess (known h) (one h) (other h)) -> (forall k x y, guess k y x = - guess k x y) ->
  (forall k x y, chance k x y = chance k y x) -> next_vote next n s voter past <= 0.

(** * 7 Drift alarms *)

(** A monitor fixes which rows reach its node, on which the frozen rule errs, how many rows are left of the epoch,
    and which places among them the reference counts. Whether the next epoch counts a row depends on earlier rows. *)
Record monitor (Row : Type) := {
  node : Row -> bool; errs : Row -> bool; rows_left : nat; regular : nat -> bool; watched : list Row -> bool }.
Arguments node {Row}. Arguments errs {Row}. Arguments rows_left {Row}. Arguments regular {Row}. Arguments watched {Row}.

(** Whether the rule erred, for each row that reaches the node and that [counted] chose from the rows before it. *)
Fixpoint errors {Row} (m : monitor Row) (counted : list Row -> bool) (rows : list Row) : list bool :=
  match rows with
  | [] => []
  | x :: rest => (if counted [] && node m x then [errs m x] else []) ++ errors m (fun h => counted (x :: h)) rest
  end.

(** [learner e d q] announces the monitor of epoch e at the q-th position of depth d. Its j-th window of some length
    is full, and has significantly more errors than the reference. *)
Definition alarm {Row} (learner : nat -> nat -> nat -> list Row -> option (monitor Row)) delta stream : Prop :=
  exists e d q past later m size j,
    stream = past ++ later /\ begins (learner e d q) past m /\ (q < 2 ^ d)%nat /\ In size [64; 256; 1024; 4096]%nat /\
    let epoch := firstn (rows_left m) later in
    let reference := errors m (fun h => regular m (length h)) epoch in
    let window :=
      firstn size (skipn (j * size) (errors m (fun h => watched m (epoch ++ h)) (skipn (rows_left m) later))) in
    length window = size /\
    fisher (- ln delta + share_nats (INR e) 16 + share_nats (INR d) 3 + INR d * ln 2 + ln 4 + share_nats (INR j) 16)
      window reference.

Definition drift_promise : Prop := forall Row (p : law Row) learner delta n,
  0 < delta -> Pr (expect (iid p) n) (alarm learner delta) <= delta.

(** * 8 Certify: the bounds that a split gets from rows that the model has not learned *)

(** A comparison bounds how far any [baseline] split beats a [guide] split, on the rows that reach a node.
    The earlier rows choose the guide, and for each of its branches the [pilot] rows whose shares are the forecast.
    With s the node's split and 0 no split, the four that are reported have these baselines and guides:
    s and 0 for the gain; 0 and s for minus the gain; every rival and s for the shortfall;
    s and a rival for minus the shortfall. *)
Record comparison (Row : Type) := {
  reaches : Row -> bool; baseline : (Row -> bool) -> Prop;
  guide : list Row -> Row -> bool; pilot : list Row -> bool -> list Row }.
Arguments reaches {Row}. Arguments baseline {Row}. Arguments guide {Row}. Arguments pilot {Row}.

(** Each of the [later] rows, with all that came before it. *)
Fixpoint with_pasts {Row} (past later : list Row) : list (list Row * Row) :=
  match later with [] => [] | x :: rest => (past, x) :: with_pasts (past ++ [x]) rest end.

(** Brier's loss on x of the class shares of some rows. *)
Definition loss {Row} K (label : Row -> nat) (rows : list Row) (x : Row) : R :=
  sum (range K) (fun k => (indicator (label x = k) - Pr (average rows) (fun y => label y = k)) ^ 2).

(** The bound is what one of the eight stakes gives, on some grouping of the rows in which b divides no group. *)
Definition covers {Row} K label (c : comparison Row) delta index part rows (b : Row -> bool) (bound : R) : Prop :=
  exists m groups, (m < 8)%nat /\ Permutation (concat groups) rows /\
    (forall g x y, In g groups -> In x g -> In y g -> b (snd x) = b (snd y)) /\
    let stake := 2 / 5 / 2 ^ m in let N := INR (length rows) in
    sum groups (fun g => sum g (fun '(h, x) =>
      let D := loss K label (pilot c h (guide c h x)) x - loss K label (map snd g) x in
      D + holdout_weight stake * D ^ 2)) / N
    + holdout_margin delta index N (- ln (part * 2 ^ m / 3 ^ S m)) stake <= bound.

(** [learner i j] announces the j-th comparison for the split of round i. At some time a bound covers every baseline,
    and yet one of them beats every guide so far by more. *)
Definition false_bound {Row} K label (p : law Row) (counted : list Row -> bool)
    (learner : nat -> nat -> list Row -> option (comparison Row)) delta stream : Prop :=
  exists i j past later rest c bound b,
    stream = past ++ later ++ rest /\ (j < 4)%nat /\ begins (learner i j) past c /\
    let rows := filter (fun '(h, x) => counted h && reaches c x)%bool (with_pasts past later) in
    let G split := gain gini K label 2 (fun x => Nat.b2n (split x)) (population p (reaches c)) in
    rows <> [] /\ (forall b, baseline c b -> covers K label c delta (INR i) (nth j [1; 1; 5; 1] 0 / 8) rows b bound) /\
    baseline c b /\ forall h x, In (h, x) rows -> G b - G (guide c h) > bound.

(** The earlier rows decide whether the next is counted. If so, it has the law p. Nothing is assumed of the others. *)
Definition certify_promise : Prop := forall Row K label (p : law Row) (next : process Row) counted learner delta n,
  0 < delta -> below K label -> (forall h, counted h = true -> next h = p) ->
  Pr (expect next n) (false_bound K label p counted learner delta) <= delta.

(** * 9 Examples: the hypotheses can be met, and the events that are bounded can happen *)

(** Of two tosses of a fair coin, a tells the class and b is constant. Then f - E[f] exceeds each of
    the four epsilons half the time, at a delta close to 1. *)
Definition bounds_example : Prop := exists coin : law bool,
  let E := expect (iid coin) 2 in
  let exceeds I epsilon := let f := lead I 2 Nat.b2n 2 [Nat.b2n] [fun _ => O] in
    Pr E (fun Z => f Z - E f > epsilon) = 1/2 in
  exceeds entropy (paper_gain 0.9999 2 2) /\ exceeds gini (paper_gini 0.9999 2) /\
  exceeds entropy (sharp_gain 0.9999 2) /\ exceeds gini (sharp_gini 0.9999 2).

(** The class and the branch are independent bits. Each event above can happen, and the bias is not 0. *)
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

Definition tail_bound_example : Prop := exp (log_tail 3 0 0 3) = 1 / 20.

Definition exact_test_level_example : Prop := exists (w : law bool) labels,
  0 < Pr (expect (iid w) (length labels)) (exact_test (ln 100) labels).

Definition real_gain_example : Prop := exists (label : bool * bool -> nat) class labels learner n,
  below 2 label /\ labelled label class labels /\
  0 < Pr (expect (independent (fun t => class (labels t))) n)
        (at_some_check learner (1/100) (false_split label (same_in_every_class class labels))).

Definition real_gain_iid_example : Prop := exists (p : law (bool * bool)) label learner n,
  let zero_gain leaf branch := gain gini 2 label 2 (fun x => Nat.b2n (branch x)) (population p leaf) = 0 in
  below 2 label /\ 0 < Pr (expect (iid p) n) (at_some_check learner (1/100) (false_split label zero_gain)).

Definition dtfs_real_gain_example : Prop := exists beta (label : bool * bool -> nat) class labels learner n,
  let useless leaf c := forall v, same_in_every_class class labels leaf (fun x => slot c x =? v) in
  bounds_beta beta /\ below 2 label /\ labelled label class labels /\
  0 < Pr (expect (independent (fun t => class (labels t))) n)
        (at_some_check learner (1/100) (false_dtfs_split beta 2 label useless)).

Definition dtfs_real_gain_iid_example : Prop := exists (p : law (bool * bool)) beta label learner n,
  let zero_gain leaf c := gain gini 2 label (slots c) (slot c) (population p leaf) = 0 in
  bounds_beta beta /\ below 2 label /\
  0 < Pr (expect (iid p) n) (at_some_check learner (1/100) (false_dtfs_split beta 2 label zero_gain)).

Definition near_best_example : Prop := exists (p : law (bool * bool)) beta label learner n,
  bounds_beta beta /\ below 2 label /\
  0 < Pr (expect (iid p) n) (at_some_check learner (1/100/5) (poor_split false true beta 2 label p 0.45)).

Definition ville_example : Prop := exists (next : process bool) M,
  (forall past, 0 <= M past) /\ (forall past, mean (next past) (fun x => M (past ++ [x])) <= M past) /\
  M [] = 1 /\ Pr (expect next 1) (fun Z => exists t, 2 <= M (firstn t Z)) = 1 / 2.

Definition swap_promise_example : Prop := exists (next : process bool) learner n,
  0 < Pr (expect next n) (false_pass next n learner (1/100) 0).

(** Two i.i.d. rows, each a label and a bit, are a pair if their labels differ. The voter guesses that the higher bit
    goes with the label [true]. All three hypotheses hold, and it can win. *)
Definition swap_exchangeable_example : Prop := exists p : law (bool * bool),
  let row t (h : list (bool * bool)) := nth t h (false, false) in
  let known h := fst (row 0%nat h) in
  let one h := Nat.b2n (snd (row 0%nat h)) in let other h := Nat.b2n (snd (row 1%nat h)) in
  let call (k : bool) x y := match (if k then x ?= y else y ?= x) with Gt => Won | Lt => Lost | Eq => Tied end in
  let voter h := call (known h) (one h) (other h) in let guess k x y := worth (call k x y) in
  let s := {| pair_ended h := (length h =? 2) && xorb (known h) (fst (row 1%nat h)); voters := [voter] |} in
  let E := expect (after (iid p) []) 2 in
  let chance k x y := Pr E (fun later =>
    option_map (fun h => (known h, one h, other h)) (hd_error (pairs s [] later)) = Some (k, x, y)) in
  (forall h, worth (voter h) <= guess (known h) (one h) (other h)) /\ (forall k x y, guess k y x = - guess k x y) /\
  (forall k x y, chance k x y = chance k y x) /\ 0 < Pr E (fun later => map voter (pairs s [] later) = [Won]).

Definition drift_promise_example : Prop := exists (p : law bool) learner n,
  0 < Pr (expect (iid p) n) (alarm learner (1/100)).

(** With 200 tosses of a coin, all counted, a bound can be false. *)
Definition certify_example : Prop := exists (coin : law bool) learner,
  0 < Pr (expect (iid coin) 200) (false_bound 2 Nat.b2n coin (fun _ => true) learner 0.05).
