"""Sharing the columns of a wide table among threads.

The thread that learns *leads*. When it calls a `divided` function, it *posts* one part of the columns at each
other thread's *desk*, does its own part, and waits. A part writes only its own columns, so the result does
not depend on the number of threads. This happens a few times a row, so the *hands* spin rather than sleep.
The leader takes back any part that has not been started, so it seldom waits for a hand that has no core.
"""

from collections.abc import Callable
from typing import Any

from ..jit.compilation import helper, inline, kernel
from .atomic import call, compare_and_swap, outline, peek, publish
from .layout import LANES, Array

Part = tuple[int, int]  # which, and of how many
STATE, FUNCTION, ARGUMENTS, CLOSED = range(4)  # words of a desk
IDLE, POSTED, TAKEN = range(3)  # its states
DESK = 16  # words, so that no two desks share a cache line


@inline
def span(part: Part, start: int, stop: int) -> tuple[int, int]:
    """A part's share of a range, from a multiple of LANES after its start."""
    index, count = part
    if count == 1:
        return int(start), int(stop)
    size = ((stop - start) // (count * LANES) + 1) * LANES
    return start + index * size, min(start + (index + 1) * size, stop)


@helper
def _lead(crew: Array, function: int, arguments: int) -> None:
    parts = len(crew) + 1
    for hand in range(len(crew)):
        crew[hand, FUNCTION], crew[hand, ARGUMENTS] = function, arguments
        publish(crew[hand], POSTED)
    call(function, arguments, 0, parts)
    for hand in range(len(crew)):
        if peek(crew[hand]) == POSTED and compare_and_swap(crew[hand], POSTED, IDLE):
            call(function, arguments, hand + 1, parts)
    for hand in range(len(crew)):
        while peek(crew[hand]) != IDLE:
            pass


@kernel
def serve(crew: Array, hand: int) -> None:
    """Do the parts that are posted at a desk, until it is closed."""
    desk = crew[hand]
    while not peek(desk[CLOSED:]):
        if peek(desk) == POSTED and compare_and_swap(desk, POSTED, TAKEN):
            call(desk[FUNCTION], desk[ARGUMENTS], hand + 1, len(crew) + 1)
            publish(desk, IDLE)


def divided(function: Callable[..., None]) -> Callable[..., None]:
    """Make a helper that takes a part first into one that takes a crew, which is an array of desks."""
    one_part = inline(function)

    def all_parts(crew: Array, *arguments: Any) -> None:
        if not len(crew):
            one_part((0, 1), *arguments)
        else:
            _lead(crew, *outline(one_part, arguments))

    return inline(all_parts)
