(** The bounds that `certify` gives a split from rows that the model has not learned. *)
From Coq Require Import Permutation.
From McDiarmid Require Export TreeStatements.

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

(** Example. With 200 tosses of a coin, all counted, a bound can be false. *)
Definition certify_example : Prop := exists (coin : law bool) learner,
  0 < Pr (expect (iid coin) 200) (false_bound 2 Nat.b2n coin (fun _ => true) learner 0.05).
