"""A progress bar on a terminal, for work that turns out to be long."""

import sys
import time
from contextlib import suppress
from typing import Any, Self

_AFTER = 0.7  # seconds: quicker work shows nothing, and does not pay for importing Rich


class ProgressBar:
    """Call `show` as often as is handy, from one thread at a time."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _AFTER if sys.stderr.isatty() else float("inf")
        self._progress: Any = None
        self._doing = ""

    def show(self, doing: str, rows: int, fraction: float | None) -> None:
        """`fraction` is None where the end is not known."""
        if time.monotonic() < self._due:
            return
        if self._progress is None:
            from rich import progress
            from rich.console import Console

            self._progress = progress.Progress(
                *progress.Progress.get_default_columns(),
                progress.TextColumn("{task.fields[rows]:,} rows"),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._progress.start()
        if doing != self._doing:
            for task in self._progress.task_ids:
                self._progress.remove_task(task)
            self._doing = doing
            self._progress.add_task(doing, total=None if fraction is None else 1.0, rows=rows)
        self._progress.update(self._progress.task_ids[0], completed=fraction or 0.0, rows=rows)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._due = float("inf")
        if self._progress is not None:
            with suppress(OSError):  # the terminal has hung up
                self._progress.stop()
