"""Local search over replacements: climb to a large change, then shrink to a readable one.

Nothing here knows what a bad sample looks like. A climb starts from a random sample, and its moves
treat all values, classes and cells alike.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from random import Random

from .measures import TableMeasure
from .replacements import Alphabet, Example, Replacement, merged


def _edited(example: Example, axis: int, value: int) -> Example:
    a, b, k = (value if i == axis else x for i, x in enumerate(example))
    return a, b, k


def _renamed(pair: Replacement, axis: int, source: int, target: int) -> Replacement:
    """Pour one value, or one class, into another."""

    def rename(example: Example) -> Example:
        return _edited(example, axis, target) if example[axis] == source else example

    shared = merged((rename(example), count) for example, count in pair.shared)
    return Replacement(pair.alphabet, shared, rename(pair.old), rename(pair.new))


def _random_start(n: int, alphabet: Alphabet, rng: Random) -> Replacement:
    def example() -> Example:
        a, b, k = map(rng.randrange, alphabet)
        return a, b, k

    cuts = sorted(rng.randrange(n) for _ in range(max(alphabet)))
    counts = (high - low for low, high in zip([0, *cuts], [*cuts, n - 1], strict=True))
    return Replacement(alphabet, merged((example(), count) for count in counts), example(), example())


def _neighbour(pair: Replacement, rng: Random) -> Replacement:
    """Edit the old or the new example, move some of a cell's examples, or join two values or classes."""
    present = [pair.old, pair.new, *(example for example, _ in pair.shared)]
    axis = rng.randrange(3)
    value = rng.choice(present)[axis] if rng.random() < 0.6 else rng.randrange(pair.alphabet[axis])
    move = rng.choice(["old", "new", "cell", "cell", "join"])
    if move == "join":
        return _renamed(pair, axis, rng.choice(present)[axis], value)
    if move == "cell":
        source, count = rng.choice(pair.shared)
        target = rng.choice([_edited(source, axis, value), rng.choice(present)])
        moved = rng.choice([count, count, rng.randint(1, count), round(count ** rng.random())])
        return replace(pair, shared=merged([*pair.shared, (source, -moved), (target, moved)]))
    return replace(pair, **{move: _edited(getattr(pair, move), axis, value)})


def climb(measure: TableMeasure, n: int, alphabet: Alphabet, steps: int, rng: Random) -> Replacement:
    """The replacement of n >= 2 examples that one random walk reaches, never stepping downhill."""
    best, height = _random_start(n, alphabet, rng), Fraction(0)
    for _ in range(steps):
        pair = _neighbour(best, rng)
        if rng.random() < 0.3:
            pair = _neighbour(pair, rng)
        if pair != best and (change := pair.change(measure)) >= height:
            best, height = pair, change
    return best


def _simpler(pair: Replacement) -> Iterator[Replacement]:
    """Replacements with fewer examples, earlier values or a smaller alphabet, boldest first."""
    for shift in range(pair.n.bit_length()):
        cuts = [(example, -(count >> shift)) for example, count in pair.shared if count >> shift]
        for cut in filter(None, [cuts, *([one] for one in cuts)]):
            if shared := merged([*pair.shared, *cut]):
                yield replace(pair, shared=shared)
    for axis, field in enumerate(Alphabet._fields):
        used = sorted({example[axis] for example in (pair.old, pair.new, *dict(pair.shared))})
        for size in range(max(2, used[-1] + 1), pair.alphabet[axis]):
            yield replace(pair, alphabet=pair.alphabet._replace(**{field: size}))
        for source in used:
            yield from (_renamed(pair, axis, source, target) for target in range(source))


def shrink(pair: Replacement, fails: Callable[[Replacement], bool]) -> Replacement:
    """Simplify a failing replacement until no single simplification still fails."""
    while simpler := next(filter(fails, _simpler(pair)), None):
        pair = simpler
    return pair
