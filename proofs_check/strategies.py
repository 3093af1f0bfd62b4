"""Hypothesis strategies for testing a split measure. Each shrinks to few examples and small alphabets."""

from hypothesis import strategies as st

from .measures import Table
from .replacements import Alphabet, Example, Replacement, merged, tables


def alphabets(max_values: int = 8, max_classes: int = 50) -> st.SearchStrategy[Alphabet]:
    """Two attributes of at least two values each, and at least two classes."""
    values = st.integers(2, max_values)
    return st.builds(Alphabet, values, values, st.integers(2, max_classes))


def examples(alphabet: Alphabet) -> st.SearchStrategy[Example]:
    """(value of a, value of b, class), each counted from 0."""
    a, b, k = (st.integers(0, size - 1) for size in alphabet)
    return st.tuples(a, b, k)


@st.composite
def replacements(
    draw: st.DrawFn, max_n: int = 10**9, max_values: int = 8, max_classes: int = 50
) -> Replacement:
    """Two samples of 2 to `max_n` examples that differ in one. Many are as extreme as a sample can be."""
    alphabet = draw(alphabets(max_values, max_classes))
    example, room, shared = examples(alphabet), max_n - 1, []
    if draw(st.booleans()):
        return draw(_extremes(alphabet, max_n))
    for kind in draw(st.lists(example, min_size=1, max_size=2 * max_values)):
        shared.append((kind, draw(_sizes(room)) if room else 0))
        room -= shared[-1][1]
    return Replacement(alphabet, merged(shared), draw(example), draw(example))


def _sizes(most: int) -> st.SearchStrategy[int]:
    """From 1 to `most`: often that itself, and often small."""
    return st.integers(1, min(most, 12)) | st.integers(1, most) | st.just(most)


@st.composite
def _extremes(draw: st.DrawFn, alphabet: Alphabet, max_n: int) -> Replacement:
    """All examples but one share a value of a and a value of b. The odd one has only the first, then only the
    second. For a concave impurity, some such replacement is the worst."""
    size, (odd, *others) = draw(_sizes(max_n - 1)), draw(st.permutations(range(alphabet.classes)))
    kinds = draw(st.sampled_from([1, len(others)]) | st.integers(1, len(others)))
    shared = merged(((0, 0, k), (size + j) // kinds) for j, k in enumerate(others[:kinds]))
    return Replacement(alphabet, shared, (0, 1, odd), (1, 0, odd))


def count_tables(max_n: int = 10**9, max_values: int = 8, max_classes: int = 50) -> st.SearchStrategy[Table]:
    """Value-by-class tables of 2 to `max_n` examples, often with empty rows and columns."""
    pairs = replacements(max_n, max_values, max_classes)
    return pairs.map(lambda pair: tables(pair.alphabet, [*pair.shared, (pair.old, 1)])[0])
