(** What is proved of the default rule, as docs/guarantee.md describes it. A test at level alpha is said to be
    at ln (1 / alpha) nats. Streams have n rows, for any n. *)
From Coq Require Import Bool.
From McDiarmid Require Export Definitions Thresholds GainStatements.

Definition count {A} (P : A -> bool) (l : list A) : nat := length (filter P l).

(** The rest of a process, once [past] has been drawn. *)
Definition after {A} (next : process A) (past : list A) : process A := fun more => next (past ++ more).

(** * The exact test *)

(** [log_tail] bounds the hypergeometric tail of the table [[a, b], [c, d]]. *)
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

(** * The whole tree *)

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

(** * DTFS, whose columns have one candidate each, with a branch for each slot *)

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

(** * Near the best, with a tolerance *)

(** The a-th column has this candidate with V branches, in DTFS or in the default learner. *)
Definition offers {Row} (dtfs : bool) (r : round Row) (a V : nat) (branch : Row -> nat) (price : R) : Prop :=
  exists c, nth_error (columns r) a = Some c /\
    if dtfs then V = slots c /\ branch = slot c /\ below V branch /\ price = 0
    else V = 2%nat /\ exists first, candidate c first price /\ branch = (fun x => Nat.b2n (first (slot c x))).

(** A candidate's shortfall is within the tolerance, yet a candidate on another column beats it by more. *)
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

(** Four arguments take a fifth of delta each. The real-gain promise at delta / 5 takes the last. *)
Definition near_best : Prop :=
  forall Row dtfs by_gini beta K (label : Row -> nat) (p : law Row) tolerance learner delta n,
  0 < delta -> 0 <= tolerance -> bounds_beta beta -> (2 <= K)%nat -> below K label ->
  Pr (expect (iid p) n) (at_some_check learner (delta / 5) (poor_split dtfs by_gini beta K label p tolerance))
    <= 4 * (delta / 5).

(** * The swap test *)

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

(** The swap test's promise on any stream is the case slack = 0. The others give it for an endless stream, whose
    means are the limits of these as n grows. *)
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

(** * Drift alarms *)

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

(** * The hypotheses can be met, and the events can happen, at delta = 1/100 *)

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

Definition swap_exchangeable_example : Prop := exists (next : process (nat * nat)) s one other,
  let chance x y := Pr (expect next 1) (fun later =>
    option_map (fun h => (one h, other h)) (hd_error (pairs s [] later)) = Some (x, y)) in
  (forall x y : nat, chance x y = chance y x) /\ chance 0%nat 1%nat = 1 / 2.

Definition drift_promise_example : Prop := exists (p : law bool) learner n,
  0 < Pr (expect (iid p) n) (alarm learner (1/100)).
