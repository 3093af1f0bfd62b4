"""A tree as plain text, with no character that a terminal would act on."""

import textwrap
from collections import deque
from collections.abc import Iterator

from . import captions
from .outline import Outline
from .snapshot import Snapshot
from .spelling import counted, percent, printable, title

LEVELS = 16  # of indentation; a deeper subtree is continued further down, from the margin
RANKED = 10  # columns whose importance is listed


def lines(
    view: Snapshot, depth: int | None = None, exact: bool = False, brief: bool = False
) -> Iterator[str]:
    """The tree down to `depth`. `exact` shortens no number or set; `brief` leaves the evidence out."""
    outline = Outline(view)
    nodes = outline.walk(depth)
    short = {} if exact else outline.short(nodes)
    name, size, settings = captions.heading(outline)
    yield from (f"{name}: {size}", settings)

    parts = deque([view.root])
    while parts:
        top = parts.popleft()
        yield ""
        stack = [(top, "", "")]
        while stack:
            node, lead, indent = stack.pop()
            if node == view.root:
                condition = "all rows"
            elif node == top:
                condition = f"continued, at depth {outline.depths[node]:,}"
            else:
                branch = outline.branch(node)
                condition = branch.text(short.get(branch.feature))
            yield f"{lead}#{node} {condition}: {_summary(outline, node)}"
            hidden = outline.depths[node] == depth
            children = [] if hidden else outline.below(node)
            if children and outline.depths[node] - outline.depths[top] == LEVELS:
                parts.append(node)
                yield f"{indent}  (continued below)"
                continue
            if not brief:
                words, numbers = outline.evidence(node)
                for line in filter(None, (words, f"({numbers})", outline.qualities.get(node))):
                    yield f"{indent}{'│' if children else ' '} {line}"
            if hidden and outline.sizes[node]:
                yield f"{indent}  ({counted(outline.sizes[node], 'node')} below, not shown)"
            for child in reversed(children):
                fork, rail = ("└─ ", "   ") if child == children[-1] else ("├─ ", "│  ")
                stack.append((child, indent + fork, indent + rail))

    for promise in () if brief else captions.promises(outline):
        yield from ("", *textwrap.wrap(promise, 100))
    if ranking := outline.ranking():
        listed = [f"{title(feature)} {percent(share)}" for feature, share in ranking[:RANKED]]
        more = f" and {len(ranking) - RANKED:,} more" if len(ranking) > RANKED else ""
        yield from ("", f"Importance: {', '.join(listed)}{more}")
    if view.changes:
        yield from ("", "Drift alarms:", *(f"  {line}" for line in captions.alarms(view)))


def _summary(outline: Outline, node: int) -> str:
    reach = f" [{percent(outline.shares[node])} of rows]" if node != outline.root else ""
    if outline.nodes[node].children:
        return f"split on {title(outline.feature(node))}{', not the best' * outline.beaten(node)}{reach}"
    label, purity = outline.majority(node)
    if label is None:
        return "no class yet"
    rates = [] if purity is None else [percent(purity)]
    if rare := outline.rare(node, besides=outline.nodes[node].label):
        rates.append(f"{printable(outline.view.schema.classes[rare[0]])}: {rare[1]}")
    return f"class {printable(label)}{' ({})'.format('; '.join(rates)) if rates else ''}{reach}"
