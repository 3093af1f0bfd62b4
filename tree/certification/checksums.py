"""Checksums that tie each certificate to the split that is deployed, in the user's own names and values.

They do not depend on codes, so they outlast a renumbering. A split gets its own when it is first saved.
"""

import hashlib
import json

import numpy as np

from ..data.values import to_json
from ..state.format import NEAREST, SETS, THRESHOLD
from ..views.evidence import Certificate
from ..views.snapshot import Snapshot

_NUMBERS = "node", "row", "n", "round", "columns", "slots", "subset", "swap_id", "won", "lost"


def _test(view: Snapshot, c: Certificate, values: dict[int, list[object]]) -> list[object]:
    """Which values take which of the branches that were tested. A multiway split may gain others later."""
    node = view.nodes[c.node]
    known = values[node.feature]
    if node.test == THRESHOLD:
        return [node.threshold, node.missing, known[:1] if node.threshold < np.inf else []]
    if node.test == SETS:
        routes = [*zip(known, node.routes, strict=False), (None, node.missing)]
        apart = [(value, j) for value, j in routes if j != node.other and 0 <= j < len(c.counts)]
        return [node.other, *sorted(map(json.dumps, apart))]
    edges = view.edge_values(node)
    by_code: dict[float, object] = dict(enumerate(known))
    return [*edges] if node.test == NEAREST else [*map(by_code.get, edges)]


def checksums(view: Snapshot) -> np.ndarray:
    """By split, oldest first: the checksum that it should have, above 0; or 0 if it has no certificate."""
    values = {a: attribute.to_data()["values"] for a, attribute in view.attributes.items()}
    numbers = np.column_stack([view.members[f"splits.{name}"] for name in _NUMBERS]).tolist()
    found = []
    for c, own in zip(view.splits, numbers, strict=True):
        names = str(c.feature), str(c.rival), list(map(to_json, c.classes))
        text = json.dumps([own, names, c.counts, c.rival_counts, _test(view, c, values)])
        found.append(c.tested * (1 + int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())))
    return np.array(found, np.int64)


def stamped(view: Snapshot) -> np.ndarray:
    """The checksums to save. One that is there stays, so that saving again vouches for no edit."""
    kept = view.members["splits.checksum"]
    return kept if kept.all() else np.where(kept, kept, checksums(view))
