"""Every claim, by topic. To add a topic, add its module to `TOPICS`."""

from collections.abc import Iterator
from importlib import import_module

from .claims import Claim

TOPICS = (
    "theorems",
    "constants",
    "attacks",
    "thresholds",
    "hypergeometric",
    "sequential",
    "root_gain",
    "enumerated",
    "rounding",
    "agreement",
    "forgeries",
    "shares",
    "audits",
    "held_out",
    "time_order",
)
QUICK_TOPICS = "theorems", "constants", "attacks"  # the quick run imports only these


def claims_of(topic: str) -> list[Claim]:
    """The claims that a topic's module defines, in order."""
    module = import_module(f".{topic}", __package__)
    return [value for value in vars(module).values() if isinstance(value, Claim)]


def all_claims(quick: bool = False) -> Iterator[Claim]:
    """Every claim, or only the quick ones. A topic is imported when its turn comes."""
    for topic in QUICK_TOPICS if quick else TOPICS:
        yield from (claim for claim in claims_of(topic) if claim.quick or not quick)
