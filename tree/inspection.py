"""The methods for looking at a model, which the scikit-learn estimators and the River adapters share."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from .learner import Learner
from .views import explanation, page, text
from .views.explanation import Explanation
from .views.outline import Outline


class Inspection:
    """Goes before a library's estimator among a class's bases. No method changes the model."""

    learner_: Learner

    def _fitted(self) -> Learner:
        raise NotImplementedError

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's part of the gain of all splits, each weighted by its share of the stream.

        They sum to 1, or are all 0 if no split has a gain.
        """
        return Outline(self._fitted()).importances()

    def explain(self, row: Any) -> Explanation:
        """The path of one row's prediction, with the evidence for each split on it.

        `row` is a sequence of values, a dict or pandas Series by column name, or a table of one row.
        """
        return explanation.explain(self._fitted(), row)

    def nodes(self) -> dict[str, list[Any]]:
        """The nodes as columns of a table, for `pandas.DataFrame`, `polars.DataFrame` or `pyarrow.table`."""
        return Outline(self._fitted()).table()

    def to_text(self, depth: int | None = None, *, exact: bool = False, brief: bool = False) -> str:
        """The tree down to `depth`. `exact` shortens no number or set; `brief` leaves the evidence out."""
        return "\n".join(text.lines(self._fitted(), depth, exact, brief))

    def to_html(self, depth: int | None = None) -> str:
        """The tree down to `depth`, as one self-contained web page."""
        return page.page(self._fitted(), depth)

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """The tree, once there is one. Like scikit-learn's, it is absent under `display="text"`."""
        library: Any = super()
        usual = library._repr_html_
        return (
            partial(page.frame, self.learner_) if hasattr(self, "learner_") and self.learner_.rows else usual
        )

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        rich = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self)} | rich


class RecordInspection(Inspection):
    """For River, where a row's absent keys are missing values."""

    def explain(self, row: Any) -> Explanation:
        """The path of one row's prediction, with the evidence for each split on it."""
        absent = dict.fromkeys(self._fitted().schema.names or ())
        return super().explain({**absent, **row} if isinstance(row, Mapping) else row)

    def debug_one(self, x: dict[Any, Any]) -> str:
        """`explain` as text, under the name that River's pipelines call."""
        return str(self.explain(x)) if self._fitted().rows else "The tree has learned nothing."
