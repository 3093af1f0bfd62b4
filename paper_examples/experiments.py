"""Carrying out a plan, in a folder from which it can continue after any interruption.

Each result goes into the table as it is measured. An unfinished run also keeps its model, with its
*costs* so far in the model's notes. The table is written first, so a saved model is never ahead of it.

Time is the CPU time of the run's own thread inside `learn` or `fit`; generating and testing are left
out. Peak memory is the most that the model has counted against `max_memory_mb` after any batch. For
CART it is the tree and the float32 training rows, without scikit-learn's working arrays.
"""

import contextlib
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import numpy as np

from ..tree.learner import Learner
from ..tree.state.retirement import MemoryLimitWarning
from . import results
from .concepts import Concept
from .plan import TEST_ROWS, Plan, Run
from .results import Result

TABLE, MODELS = "results.csv", "unfinished"
BATCH = 16_384
SAVE_EVERY = 20.0  # seconds
TEST_SEED = 1  # the training stream's is 0
CLASSES = [0, 1]  # declared, so that a class's code is its label

Costs = dict[str, Any]


@contextlib.contextmanager
def _timed(costs: Costs, name: str) -> Iterator[None]:
    start = time.thread_time()
    yield
    costs[name] += time.thread_time() - start


def _no_costs() -> Costs:
    return {"learn": 0.0, "generate": 0.0, "peak": 0}


class Experiments:
    """The results in `folder`, and the means to add to them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        found = results.read(folder / TABLE) if (folder / TABLE).exists() else []
        self.table = {result.key: result for result in found}
        self._lock, self._stop = threading.Lock(), threading.Event()

    def missing(self, plan: Plan) -> int:
        """How many of the plan's results the table lacks."""
        return sum(results.key(run, n) not in self.table for run in plan.runs() for n in run.marks)

    def complete(
        self, plan: Plan, jobs: int = 1, report: Callable[[Result], object] = lambda _: None
    ) -> None:
        """Measure what is missing, and `report` each result.

        Jobs are threads: the kernels release the GIL, and no worker outlives a kill.
        """
        self._report = report
        (self.folder / MODELS).mkdir(parents=True, exist_ok=True)
        self._stop.clear()
        with warnings.catch_warnings(), ThreadPoolExecutor(jobs) as pool:
            warnings.simplefilter("ignore", MemoryLimitWarning)  # the table records it
            try:
                for stage in (*plan.stages, max(plan.figure_1_rows, *plan.reach.values())):
                    for task in as_completed([pool.submit(self._advance, run, stage) for run in plan.runs()]):
                        task.result()
            finally:
                self._stop.set()
        with contextlib.suppress(OSError):  # a longer plan's models may still be there
            (self.folder / MODELS).rmdir()

    def _advance(self, run: Run, stage: int) -> None:
        marks = [n for n in run.marks if n <= stage and results.key(run, n) not in self.table]
        if marks and not self._stop.is_set():
            (self._cart if run.curve == "cart" else self._stream)(run, Concept(run.concept), marks)

    def _stream(self, run: Run, concept: Concept, marks: list[int]) -> None:
        path = self.folder / MODELS / f"{run.figure}-{run.curve}-{run.delta}-{run.concept}.mcd"
        Learner(run.settings).learn(*concept.sample(1000), CLASSES)  # loads the kernels, off the clock
        model = Learner.load(path) if path.exists() else None
        if model is None or model.rows > marks[0]:
            model = Learner(run.settings)
            model.notes = _no_costs()
        costs, saved = model.notes, time.monotonic()
        for n in marks:
            while model.rows < n:
                with _timed(costs, "generate"):
                    X, y = concept.sample(min(BATCH, n - model.rows), start=model.rows)
                with _timed(costs, "learn"):
                    model.learn(X, y, None if model.rows else CLASSES)
                costs["peak"] = max(costs["peak"], model.store.memory)
                if (stopping := self._stop.is_set()) or time.monotonic() - saved > SAVE_EVERY:
                    model.save(path, exact=True)
                    saved = time.monotonic()
                if stopping:
                    return
            limited = bool(model.view().members["tree.limited"])
            self._record(run, concept, n, model.predict, model.n_nodes, costs, limited)
        if model.rows < run.reach:
            model.save(path, exact=True)
        else:
            for file in path.parent.glob(f"*{path.name}*"):  # with any draft that a kill left
                file.unlink()

    def _cart(self, run: Run, concept: Concept, marks: list[int]) -> None:
        from sklearn.tree import DecisionTreeClassifier

        for n in marks:
            costs = _no_costs()
            with _timed(costs, "generate"):
                X, y = concept.sample(n)
                X = X.astype(np.float32, order="F")  # the type that it needs, in the order that it reads
            with _timed(costs, "learn"):
                model = DecisionTreeClassifier(random_state=0).fit(X, y)
            tree = model.tree_.__getstate__()
            costs["peak"] = X.nbytes + y.nbytes + tree["nodes"].nbytes + tree["values"].nbytes
            self._record(run, concept, n, model.predict, tree["node_count"], costs, False)

    def _record(
        self, run: Run, concept: Concept, n: int, predict: Any, nodes: int, costs: Costs, limited: bool
    ) -> None:
        X, y = concept.sample(TEST_ROWS, TEST_SEED)
        accuracy = 100 * int((predict(X) == y).sum()) / TEST_ROWS
        learn, generate = (float(f"{costs[name]:.4g}") for name in ("learn", "generate"))
        result = Result(*results.key(run, n), accuracy, nodes, learn, generate, costs["peak"], int(limited))
        with self._lock:
            self.table[result.key] = result
            results.write(self.table.values(), self.folder / TABLE)
            self._report(result)
