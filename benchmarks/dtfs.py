"""The DTFS paper's claims: accuracy that hardly depends on s, and faster training than VFDT."""

from functools import partial

import inputs
import numpy as np
from contestants import Moa, Ours
from report import race, row, spread, table

SIZES = (50, 100, 200, 300, 400, 500, 600)


def claims(options):
    table(
        "DTFS beside MOA's HoeffdingTree (HT)",
        "Accuracy (%) on the last 20% of each shuffled file, after one pass over the rest. "
        "Speed is that of the pass, with s = 100, as a multiple of MOA's.",
        *["set", *(f"s = {s}" for s in SIZES), "range over s", "HT", "HT, majority"],
        *["speed over HT", "over HT, majority"],
    )
    for data in inputs.real_sets(options.data, options.rows(1_000_000)):
        rows = len(data) * 4 // 5
        ours = {s: Ours(data, "DTFSClassifier", s=s) for s in SIZES}
        peers = {leaves: Moa(data, leaves=leaves) for leaves in ("bayes", "majority")}
        over_s = [_accuracy(contestant, rows) for contestant in ours.values()]
        field = {"ours": ours[100], **peers}
        times = race({name: partial(each.train, rows) for name, each in field.items()}, options.repeats)
        row(
            *[data.name, *over_s, np.ptp(over_s)],
            *(_accuracy(peer, rows) for peer in peers.values()),
            *(spread(times[name] / times["ours"]) for name in peers),
        )


def _accuracy(contestant, rows):
    return 100 * np.mean(contestant.holdout(rows) == contestant.data.codes[rows:])
