"""Timing contestants against each other, and printing Markdown tables."""

import gc
import math
import time

import numpy as np

WARM_UP = 1.0  # seconds; the JVM needs several passes to compile its loop
SAMPLE = 0.1  # seconds; a quicker call is repeated to fill this


def race(calls, repeats):
    """Seconds a call, by name and repeat. Contestants take turns, so a slow spell hits them all."""
    counts = {}
    for name, call in calls.items():
        call()  # may compile
        deadline = time.perf_counter() + WARM_UP
        while time.perf_counter() + (last := seconds(call)) < deadline:
            pass
        counts[name] = math.ceil(SAMPLE / last)
    gc.freeze()  # or Python's collector would walk River's input on everybody's time
    laps = [[seconds(calls[name], count) for name, count in counts.items()] for _ in range(repeats)]
    gc.unfreeze()
    return dict(zip(calls, np.transpose(laps), strict=True))


def seconds(call, count=1):
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def spread(ratios):
    """The median, then the least and the greatest."""
    median = np.median(ratios)
    digits = 2 if median < 10 else 1
    return f"{median:.{digits}f}x ({min(ratios):.{digits}f}-{max(ratios):.{digits}f})"


def rate(rows, times):
    """Median thousands of rows a second."""
    return f"{rows / np.median(times) / 1e3:,.0f}"


def table(title, method, *header):
    print(f"\n## {title}\n\n{method}\n")
    row(*header)
    row(*["---"] * len(header))


def row(*cells):
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell).replace("|", r"\|") for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
