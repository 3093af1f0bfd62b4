"""River's Hoeffding tree, deciding its splits with one of our bounds.

Overriding River's `_hoeffding_bound` is not enough. The n that it receives includes weight inherited from
the parent, which no attribute's statistics saw, and it is skipped or outbid when an attribute has no rival.
Here n is read from the class counts of the candidates being compared, and a missing rival has zero gain.
"""

import inspect
import math
from collections import Counter
from typing import TYPE_CHECKING, Any

from .. import bounds

try:
    from river.tree import HoeffdingTreeClassifier
    from river.tree.utils import BranchFactory
except ImportError as error:
    raise ImportError("this needs River: pip install 'mcdiarmid[river]'") from error

if TYPE_CHECKING:
    from ..bounds import Bound

_CRITERIA = {"gini": "gini", "info_gain": "gain"}


def with_bound(
    tree: HoeffdingTreeClassifier, bound: "Bound | str", n_classes: int | None = None
) -> "BoundedHoeffdingTreeClassifier":
    """A new tree with an untrained tree's settings, which uses `bound` in place of Hoeffding's.

    >>> from river.tree import HoeffdingTreeClassifier
    >>> model = with_bound(HoeffdingTreeClassifier(split_criterion="gini"), "sharp_gini")
    """
    if type(tree) not in (HoeffdingTreeClassifier, BoundedHoeffdingTreeClassifier):
        raise TypeError(f"tree must be River's HoeffdingTreeClassifier itself, not {type(tree).__name__}")
    if tree.classes:
        raise ValueError("tree has already learned; pass tree.clone() to start afresh with its settings")
    fresh = tree.clone()
    settings = {name: getattr(fresh, name) for name in inspect.signature(HoeffdingTreeClassifier).parameters}
    return BoundedHoeffdingTreeClassifier(bound, n_classes, **settings)


class BoundedHoeffdingTreeClassifier(HoeffdingTreeClassifier):
    """River's `HoeffdingTreeClassifier` with another epsilon. Other parameters are River's.

    Parameters
    ----------
    bound
        A bound or a built-in bound's name. Its criterion must be the tree's.
    n_classes
        The number of classes, for bounds that use it. By default, the number seen so far.
    """

    def __init__(
        self, bound: "Bound | str" = "sharp_gain", n_classes: int | None = None, **settings: Any
    ) -> None:
        super().__init__(**settings)
        self.bound, self.n_classes = bound, n_classes
        self._heaviest = 0.0  # the largest weight that an example has had
        self._epsilon = math.inf
        self._matching_bound().epsilon(1, self.delta, 2 if n_classes is None else n_classes)  # validates

    def _matching_bound(self) -> "Bound":
        bound = bounds.BOUNDS.get(self.bound) if isinstance(self.bound, str) else self.bound
        if not isinstance(bound, bounds.Bound):
            raise ValueError(
                f"bound must be a Bound or one of {', '.join(bounds.BOUNDS)}, not {self.bound!r}"
            )
        criterion = _CRITERIA.get(self.split_criterion)
        if criterion is None or bound.criterion != criterion:
            raise ValueError(
                f"bound {bound.name} is for {bound.criterion or 'no named criterion'}, "
                f"but the tree's split_criterion is {self.split_criterion!r}"
            )
        return bound

    def learn_one(self, x: Any, y: Any, *, w: float = 1.0) -> None:
        self._heaviest = max(self._heaviest, w)
        super().learn_one(x, y, w=w)

    def _hoeffding_bound(self, *_: float) -> float:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self._epsilon

    def _attempt_to_split(self, leaf: Any, parent: Any, parent_branch: int | None, **kwargs: Any) -> None:
        if leaf.observed_class_distribution_is_pure():
            return
        criterion = self._new_split_criterion()
        suggestions = leaf.best_split_suggestions(criterion, self)
        suggestions.sort(key=lambda s: (s.merit, repr(s.feature)))  # ties do not depend on dict order
        counts = [_class_counts(s) for s in suggestions[-2:] if s.merit > -math.inf]
        if len(counts) == 1:
            impurity = criterion.current_merit(counts[0])
            whole = 1 if self.split_criterion == "gini" else criterion.current_merit(leaf.stats)
            suggestions.insert(0, BranchFactory(min(whole - impurity, suggestions[-1].merit)))  # zero gain
        elif not counts and [s.feature is not None for s in suggestions] == [True]:
            return  # River would take its only suggestion untested, though it is ruled out

        # Dividing by the heaviest weight keeps a heavy example from passing for many.
        n = min(sum(seen.values()) for seen in counts) / self._heaviest if counts else 0
        classes = max(2, self.n_classes or 0, len(self.classes))
        # The sharp epsilons vanish at one example, which must not pass for a tie.
        self._epsilon = self._matching_bound().scalar(n, self.delta, classes) if n >= 2 else math.inf

        leaf.best_split_suggestions = lambda *_: suggestions  # River decides on these very suggestions
        try:
            super()._attempt_to_split(leaf, parent, parent_branch, **kwargs)
        finally:
            del leaf.best_split_suggestions

    @classmethod
    def _unit_test_params(cls) -> Any:
        yield {}
        yield {"bound": "sharp_gini", "split_criterion": "gini", "grace_period": 10, "delta": 0.5, "tau": 0.5}


def _class_counts(suggestion: Any) -> dict[Any, float]:
    """The weight of each class that a candidate's statistics hold."""
    total = Counter[Any]()
    for branch in suggestion.children_stats:
        total.update(branch)
    return dict(total)


def _declare_settings(init: Any) -> None:
    """River clones, prints and mutates a model by its constructor's signature, so list River's own there."""
    *ours, _ = inspect.signature(init).parameters.values()
    theirs = inspect.signature(HoeffdingTreeClassifier).parameters.values()
    init.__signature__ = inspect.Signature([*ours, *(p.replace(kind=p.KEYWORD_ONLY) for p in theirs)])


_declare_settings(BoundedHoeffdingTreeClassifier.__init__)
