"""`certify`: bounds on each split from rows that the model has not learned. See `docs/certifying.md`.

What it keeps is the members `holdout.*`. A split is known there by its round, which no other ever has.
"""

import hashlib
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.blocks import EncodedRows
from ..data.errors import DataError
from ..data.schema import Schema
from ..data.tables import read_labels
from ..data.targets import Target
from ..state.format import NONE, Members, group
from ..state.label_order import dependent_table
from ..state.store import Store
from ..views.snapshot import Snapshot
from .comparisons import compare, post_order

Array = np.ndarray
Rows = tuple[EncodedRows, Array, Array]  # a block, its classes, and which of its rows are its pilot
OPENING = 100  # rows by which a table is known again, and the fewest that are certified
PILOT = 8  # one row in so many
CELLS, ROWS = 1 << 26, 1 << 20  # the most in a block, on average
_SEED = 0x63657274  # keeps the draws apart from `default_rng(0)`, which may have made the data
_WIDEST = 0.5, 0.0, 0.5, 0.5  # a two-way split's Gini gain is from 0 to 1/2


def blank() -> Members:
    """The members before any row."""
    whole = {f"holdout.{name}": np.zeros(0, np.int64) for name in ("round", "n", "rival", "opening", "rows")}
    return whole | {"holdout.sums": np.zeros((0, 4, 8)), "holdout.bounds": np.zeros((0, 4))}


def block_rows(columns: int) -> int:
    """How many rows are best given at once."""
    return min(CELLS // columns, ROWS)


def require_certifiable(view: Snapshot) -> None:
    if not view.rows:
        raise ValueError("the model has learned nothing, so it has no split to certify")
    if view.settings.learner == "dtfs":
        raise ValueError("certify compares two-way splits, and those of DTFS have a branch for each class")
    if view.settings.criterion != "gini":
        raise ValueError("certify needs criterion 'gini': its bound holds for no other measure")


def _opening(schema: Schema, rows: EncodedRows, y: Array, start: int) -> int:
    """A hash of the OPENING rows from `start` on. Of codes it takes only which are equal."""
    span = slice(start, start + OPENING)
    table = np.column_stack([rows.block(span), y[span]])
    for j in (*np.flatnonzero(schema.categorical), -1):
        table[:, j] = (table[:, j, None] == table[:, j]).argmax(axis=0)
    return int.from_bytes(hashlib.blake2b(table[~np.isnan(table)].tobytes(), digest_size=7).digest())


def _noted(state: Members, opening: int, rows: int) -> Members:
    new = {"holdout.opening": opening, "holdout.rows": rows}
    return state | {name: np.append(state[name], value) for name, value in new.items()}


def with_learned(state: Members, schema: Schema, X: Any, y: Any) -> Members:
    """The members, with a note that a table which begins as this one does has been learned."""
    if len(rows := schema.encode(X)) < OPENING:
        return state
    return _noted(state, _opening(schema, rows, schema.encode_labels(y), 0), NONE)


def _first_new(state: Members, schema: Schema, rows: EncodedRows, y: Array) -> int:
    """Where the rows begin that no earlier call has counted."""
    met, start = dict(zip(state["holdout.opening"].tolist(), state["holdout.rows"].tolist(), strict=True)), 0
    while start + OPENING <= len(y) and (size := met.get(_opening(schema, rows, y, start))):
        if size == NONE:
            raise DataError("the model has learned these rows, and only others can certify it")
        start += size
    if start:
        warnings.warn(f"{min(start, len(y)):,} of these rows were given before, and count once", stacklevel=5)
    if 0 < len(y) - start < OPENING:
        warnings.warn(f"fewer than {OPENING} new rows at a time are not counted", stacklevel=5)
    return start


def _read(schema: Schema, X: Any, y: Any) -> tuple[EncodedRows, Array]:
    """The rows, and codes that also tell apart the classes which the model has not met."""
    rows, target = schema.encode(X), Target()
    codes = target.admit(read_labels(y))
    if len(codes) != len(rows):
        raise DataError(f"X has {len(rows):,} rows but y has {len(codes):,} labels")
    if target.classes and not target.codes.keys() & schema.target.codes.keys():
        raise DataError(f"no label is among the model's classes {schema.classes!r:.200}", argument="y")
    return rows, codes


def require_independent(dependent: bool) -> None:
    if dependent:
        raise DataError(
            "the labels depend on their past, so these rows are not independent and can certify nothing; "
            "shuffling them would hide that, and not cure it"
        )


def _blocks(rows: EncodedRows, y: Array, start: int, call: int) -> Iterator[Rows]:
    """The rows from `start` on, dealt out at random into blocks."""
    rng, n = np.random.default_rng([_SEED, call]), len(y) - start
    blocks = -(-n // block_rows(rows.shape[1]))
    draws = rng.integers(blocks * PILOT, size=n, dtype=np.int32)
    for block in range(blocks):
        chosen = np.flatnonzero(draws // PILOT == block)
        pilot, chosen = rng.permutation(np.flatnonzero(draws[chosen] % PILOT == 0)), chosen + start
        some = replace(rows, shape=(len(chosen), rows.shape[1]), order=chosen)
        yield rows if len(chosen) == len(rows) else some, y[chosen], pilot


def _assessed(view: Snapshot, schema: Schema, store: Store, blocks: Iterable[Rows]) -> Members:
    """The members for the splits that there are now, with these blocks added."""
    from ...bounds import holdout as bound

    old, stakes = group(view.members, "holdout"), np.array(bound.STAKES, float)
    round_of = dict(zip(view.members["splits.node"].tolist(), view.members["splits.round"], strict=True))
    rounds = np.array([round_of[node] for node in post_order(view) if node in round_of], np.int64)
    n, sums = np.zeros(len(rounds), np.int64), np.zeros((len(rounds), *np.shape(bound.PARTS)))
    _, now, before = np.intersect1d(rounds, old["round"], return_indices=True)
    n[now], sums[now] = old["n"][before], old["sums"][before].reshape(-1, *sums.shape[1:])
    found = [compare(view, schema, store, *block, bound.weight.compile("numpy")(stakes)) for block in blocks]
    n, sums = n + sum(block.n for block in found), sums + sum(block.sums for block in found)
    sizes, nats = np.maximum(n, 1)[:, None, None], -np.log(np.array(bound.PARTS, float))
    margins = bound.margin.compile("numpy")(sizes, view.settings.delta, rounds[:, None, None], nats, stakes)
    bounds = np.minimum((sums / sizes + margins).min(axis=2), _WIDEST)
    rival = np.where(bounds[:, -1] < 0, found[-1].leader, found[-1].strongest)
    new = {"round": rounds, "n": n, "sums": sums, "bounds": bounds, "rival": rival}
    return {f"holdout.{name}": array for name, array in new.items()}


def certify(view: Snapshot, schema: Schema, store: Store, X: Any, y: Any) -> Members:
    """The view's members `holdout.*`, after these rows."""
    require_certifiable(view)
    (rows, codes), state = _read(schema, X, y), {name: view.members[name] for name in blank()}
    start = _first_new(state, schema, rows, codes)
    if len(codes) - start < OPENING:
        return state
    require_independent(dependent_table(codes[start:]))
    if not view.nodes[view.root].children:
        return state
    state |= _assessed(view, schema, store, _blocks(rows, codes, start, len(state["holdout.rows"])))
    return _noted(state, _opening(schema, rows, codes, start), len(codes) - start)
