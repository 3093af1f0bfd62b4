"""A tree as plain text, with no character that a terminal would act on."""

import textwrap
from collections import deque
from collections.abc import Iterator

from .branches import Outline, outline, short_limits
from .report import Report
from .snapshot import Node
from .spelling import counted, percent, printable, title

LEVELS = 16  # of indentation; a deeper subtree is continued further down, from the margin
RANKED = 10  # columns whose importance is listed


def lines(
    report: Report, depth: int | None = None, exact: bool = False, brief: bool = False
) -> Iterator[str]:
    """The tree down to `depth`. `exact` shortens no number or set; `brief` leaves the evidence out."""
    shown = outline(report.view, depth)
    name, size, settings = report.heading()
    yield from (f"{name}: {size}", settings)
    yield from _tree(report, shown, exact, brief)
    for promise in () if brief else report.promises():
        yield from ("", *textwrap.wrap(promise, 100))
    if ranking := report.ranking():
        listed = [f"{title(feature)} {percent(share)}" for feature, share in ranking[:RANKED]]
        more = f" and {len(ranking) - RANKED:,} more" if len(ranking) > RANKED else ""
        yield from ("", f"Importance: {', '.join(listed)}{more}")
    if alarms := report.alarms():
        yield from ("", "Drift alarms:", *(f"  {line}" for line in alarms))


def _tree(report: Report, shown: Outline, exact: bool, brief: bool) -> Iterator[str]:
    nodes = report.view.nodes
    short = {} if exact else short_limits(shown)
    parts = deque([nodes[report.view.root]])
    while parts:
        top = parts.popleft()
        yield ""
        stack = [(top, f"continued, at depth {top.depth:,}" if top.depth else "all rows", "", "")]
        while stack:
            node, condition, lead, indent = stack.pop()
            yield f"{lead}#{node.id} {condition}: {_summary(report, node)}"
            below = shown[node.id]
            if below and node.depth - top.depth == LEVELS:
                parts.append(node)
                yield f"{indent}  (continued below)"
                continue
            if not brief:
                words, numbers = report.evidence(node).evidence()
                for line in filter(None, (words, f"({numbers})", report.qualities.get(node.id))):
                    yield f"{indent}{'│' if below else ' '} {line}"
            if node.children and not below:
                yield f"{indent}  ({counted(report.descendants[node.at], 'node')} below, not shown)"
            for from_end, (child, branch) in enumerate(reversed(below.items())):
                fork, rail = ("├─ ", "│  ") if from_end else ("└─ ", "   ")
                stack.append(
                    (nodes[child], branch.text(short.get(branch.feature)), indent + fork, indent + rail)
                )


def _summary(report: Report, node: Node) -> str:
    view = report.view
    reach = f" [{percent(report.traffic.shares.item(node.at))} of rows]" if node.depth else ""
    if node.children:
        return (
            f"split on {title(view.column_name(node.feature))}{', not the best' * report.beaten(node)}{reach}"
        )
    label, purity = view.majority(node)
    if label is None:
        return "no class yet"
    rates = [] if purity is None else [percent(purity)]
    if rare := report.rare(node, besides=node.label):
        rates.append(f"{printable(view.classes[rare[0]])}: {rare[1]}")
    return f"class {printable(label)}{' ({})'.format('; '.join(rates)) if rates else ''}{reach}"
