"""What the text and the page say of a tree as a whole."""

from .outline import Outline
from .snapshot import Snapshot
from .spelling import counted, printable

ALARMS = 5  # that a view lists
_REAL_GAIN = (
    "If the rows are independent, the chance that a tree grown like this ever splits on pure noise is "
    "at most {:g}%. That does not make a split the best one, or a prediction right."
)
_NO_PROMISE = "The rule promises nothing of this tree as a whole: any of its splits may be due to chance."
_HELD_OUT = (
    "A split's gain is how much better it separates the classes. If the held-out rows were new, and drawn "
    "independently from one population, the chance that any finding from them is wrong is at most {:g}%."
)


def heading(outline: Outline) -> tuple[str, str, str]:
    """The learner, its size and its settings."""
    view, settings = outline.view, outline.view.settings
    leaves = sum(not node.children for node in view.nodes.values())
    size = f"{counted(view.rows, 'example')}, {counted(len(view.nodes), 'node')}, "
    size += f"{counted(leaves, 'leaf', 'leaves')}, depth {max(outline.depths.values()):,}"
    size += f", {counted(len(view.changes), 'drift alarm')}" if view.changes else ""
    parts = [f"s = {settings.s:,}"] if settings.learner == "dtfs" else []
    if settings.rule is None:
        parts.append("as published")
    else:
        rule, criterion = (printable(getattr(x, "name", x)) for x in (settings.rule, settings.criterion))
        parts.append("not certified (it shuffled dependent rows)" if view.dependent else f"rule {rule}")
        parts += [f"criterion {criterion}", f"delta {settings.delta:g}"]
    if settings.tolerance is not None:
        parts.append(f"tolerance {settings.tolerance:g}")
    if not settings.adapt:
        parts.append("not adapting")
    if settings.bayes:
        latest = "rows and labels" if settings.leaves == "recent" else "rows"
        experts = f" and experts on the latest {latest}" if view.experts else ""
        parts.append(f"Bayes leaves{experts}, which may overrule the majority class shown")
    return "DTFS tree" if settings.learner == "dtfs" else "McDiarmid tree", size, ", ".join(parts)


def promises(outline: Outline) -> list[str]:
    """What holds of all the splits together, for a reader who has not seen `docs/guarantee.md`."""
    view = outline.view
    rule = _REAL_GAIN if view.settings.rule == "certified" and not view.dependent else _NO_PROMISE
    found = [rule] * (len(view.nodes) > 1) + [_HELD_OUT] * bool(outline.qualities)
    return [text.format(100 * view.settings.delta) for text in found]


def alarms(view: Snapshot) -> list[str]:
    """The latest drift alarms, a line each."""
    earlier, latest = view.changes[:-ALARMS], view.changes[-ALARMS:]
    return [f"… {len(earlier):,} earlier"] * bool(earlier) + list(map(str, latest))
