"""`certify`: bounds on each split from rows that the model has not learned. See `docs/certifying.md`.

What it keeps is the members `holdout.*`. A split is known there by its round, which no other ever has.
"""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ..data.blocks import EncodedRows
from ..data.columns import Coded
from ..data.errors import DataError
from ..data.schema import Schema
from ..data.tables import read_labels
from ..data.targets import Target
from ..state.format import Members, group
from ..state.label_order import dependent_table
from ..state.store import Store
from ..views.snapshot import Snapshot
from .comparisons import compare, post_order
from .repeats import OPENING, first_new, hashes, noted

Array = np.ndarray
Rows = tuple[EncodedRows, Array, Array]  # a block, its classes, and which of its rows are its pilot
FEWEST = 100  # rows in a call; with fewer, the slack that each call adds outweighs what they show
PILOT = 8  # one row in so many
CELLS, ROWS = 1 << 26, 1 << 20  # the most in a block, on average
_SEED = 0x63657274  # keeps the draws apart from `default_rng(0)`, which may have made the data
_WIDEST = 0.5, 0.0, 0.5, 0.5  # a two-way split's Gini gain is from 0 to 1/2


@cache
def blank() -> Members:
    """The members before any row."""
    names = "round", "n", "columns", "rival", "checksum", "rows"
    whole = {f"holdout.{name}": np.zeros(0, np.int64) for name in names}
    return whole | {"holdout.sums": np.zeros((0, 4, 8)), "holdout.bounds": np.zeros((0, 4))}


def require_certifiable(view: Snapshot) -> None:
    if not view.rows:
        raise ValueError("the model has learned nothing, so it has no split to certify")
    if view.settings.learner == "dtfs":
        raise ValueError("certify compares two-way splits, and those of DTFS have a branch for each class")
    if view.settings.criterion != "gini":
        raise ValueError("certify needs criterion 'gini': its bound holds for no other measure")


def with_learned(state: Members, schema: Schema, rows: EncodedRows, y: Coded) -> Members:
    """The members, with a note that a table which begins as this one does has been learned.

    Rows that often repeat get none, since another sample could well begin with the same.
    """
    if len(rows) < OPENING:
        return state
    hashed = hashes(schema, rows, y.positions[:OPENING], y.values)
    return noted(state, hashed, learned=True) if len(set(hashed.tolist())) > 0.75 * OPENING else state


def _read(schema: Schema, X: Any, y: Any) -> tuple[EncodedRows, Array, list[Any]]:
    """The rows, their class codes and the classes, which need not be those that the model has met."""
    rows = schema.encode(X)
    target = Target()
    codes = target.admit(read_labels(y))
    if len(codes) != len(rows):
        raise DataError(f"X has {len(rows):,} rows but y has {len(codes):,} labels")
    if target.classes and not target.codes.keys() & schema.target.codes.keys():
        raise DataError(f"no label is among the model's classes {schema.classes!r:.200}", argument="y")
    return rows, codes, target.classes


def _blocks(rows: EncodedRows, y: Array, start: int, call: int) -> Iterator[Rows]:
    """The rows from `start` on, dealt out at random into blocks."""
    rng = np.random.default_rng([_SEED, call])
    n = len(y) - start
    blocks = -(-n // min(CELLS // rows.shape[1], ROWS))
    draws = rng.integers(blocks * PILOT, size=n, dtype=np.int32)
    for block in range(blocks):
        chosen = np.flatnonzero(draws // PILOT == block)
        pilot = rng.permutation(np.flatnonzero(draws[chosen] % PILOT == 0))
        chosen += start
        some = replace(rows, shape=(len(chosen), rows.shape[1]), order=chosen)
        yield rows if len(chosen) == len(rows) else some, y[chosen], pilot


def _assessed(view: Snapshot, schema: Schema, store: Store, blocks: Iterable[Rows]) -> Members:
    """The members for the splits that there are now, with these blocks added."""
    from ...bounds import holdout as bound

    nodes = post_order(view)
    stakes = np.array(bound.STAKES, float)
    weights = bound.weight.compile("numpy")(stakes)
    found = [compare(nodes, schema, store, *block, weights) for block in blocks]
    n = np.sum([block.n for block in found], axis=0)
    sums = np.sum([block.sums for block in found], axis=0)
    columns = np.full(len(n), sum(attribute.kind is not None for attribute in schema.attributes))

    round_of = dict(zip(view.members["splits.node"].tolist(), view.members["splits.round"], strict=True))
    rounds = np.array([round_of[node.id] for node in nodes if node.children], np.int64)
    old = group(view.members, "holdout")
    _, now, before = np.intersect1d(rounds, old["round"], return_indices=True)
    n[now] += old["n"][before]
    sums[now] += old["sums"][before].reshape(-1, *sums.shape[1:])
    columns[now] = old["columns"][before]  # rivals are fixed at a split's first call

    sizes = np.maximum(n, 1)[:, None, None]
    nats = -np.log(np.array(bound.PARTS, float))
    margins = bound.margin.compile("numpy")(sizes, view.settings.delta, rounds[:, None, None], nats, stakes)
    bounds = np.minimum((sums / sizes + margins).min(axis=2), _WIDEST)
    rival = np.where(bounds[:, -1] < 0, found[-1].leader, found[-1].strongest)
    new = {"round": rounds, "n": n, "columns": columns, "sums": sums, "bounds": bounds, "rival": rival}
    return {f"holdout.{name}": array for name, array in new.items()}


def certify(view: Snapshot, schema: Schema, store: Store, X: Any, y: Any) -> Members:
    """The view's members `holdout.*`, after these rows."""
    require_certifiable(view)
    state = {name: view.members[name] for name in blank()}
    rows, codes, classes = _read(schema, X, y)
    hashed = hashes(schema, rows, codes, classes)
    if start := first_new(state, hashed):
        warnings.warn(f"{start:,} of these rows were given before, and count once", stacklevel=4)
    if 0 < len(codes) - start < FEWEST:
        warnings.warn(f"fewer than {FEWEST} new rows at a time are not counted", stacklevel=4)
    if len(codes) - start < FEWEST or not view.node(view.root).children:
        return state
    if dependent_table(codes[start:]):
        raise DataError(
            "the labels depend on their past, so these rows are not independent and can certify nothing; "
            "shuffling them would hide that, and not cure it"
        )
    state |= _assessed(view, schema, store, _blocks(rows, codes, start, len(state["holdout.rows"])))
    return noted(state, hashed[start:])
