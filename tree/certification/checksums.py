"""Checksums that tie each certificate to the split that is deployed, in the user's own names and values.

They do not depend on codes, so they outlast a renumbering. A split gets its own when it is first saved.
"""

import hashlib
import json

import numpy as np

from ..data.values import to_json
from ..views.evidence import Certificate
from ..views.snapshot import Sets, Snapshot, Threshold

_NUMBERS = "node", "row", "n", "round", "columns", "slots", "subset", "swap_id", "won", "lost"


def _test(view: Snapshot, c: Certificate, values: dict[int, list[object]]) -> list[object]:
    """Which values take which of the branches that were tested. A multiway split may gain others later."""
    node = view.nodes[c.node]
    test, known = node.test, values[node.feature]
    if isinstance(test, Threshold):
        return [test.value, test.missing, known[:1] if test.value < np.inf else []]
    if isinstance(test, Sets):
        listed = [*zip(known, test.branches, strict=False), (None, test.missing)]
        apart = [
            json.dumps(pair) for pair in listed if test.other != pair[1] and 0 <= pair[1] < len(c.counts)
        ]
        return [test.other, *sorted(apart)]
    assert test is not None
    by_code: dict[float, object] = dict(enumerate(known))
    return [*test.values] if test.nearest else [*map(by_code.get, test.values)]


def checksums(view: Snapshot) -> np.ndarray:
    """By split, oldest first: the checksum that it should have, above 0; or 0 if it has no certificate."""
    values, found = {a: attribute.to_data()["values"] for a, attribute in view.schema.attributes.items()}, []
    numbers = np.column_stack([view.members[f"splits.{name}"] for name in _NUMBERS]).tolist()
    for c, own in zip(view.splits, numbers, strict=True):
        names = str(c.feature), str(c.rival), list(map(to_json, c.classes))
        text = json.dumps([own, names, c.counts, c.rival_counts, _test(view, c, values)])
        found.append(c.tested * (1 + int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())))
    return np.array(found, np.int64)


def stamped(view: Snapshot) -> np.ndarray:
    """The checksums to save. One that is there stays, so that saving again vouches for no edit."""
    kept = view.members["splits.checksum"]
    return kept if kept.all() else np.where(kept, kept, checksums(view))
