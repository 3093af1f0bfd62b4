"""A tree as one web page that loads nothing else, and as a frame for notebooks.

The nodes travel as a flat JSON list, and `page.js` draws those that are open. So the page nests no
deeper for a deep tree, and users' text only ever becomes text nodes.
"""

import base64
import hashlib
import html
import json
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from . import text
from .branches import Outline, outline, short_limits
from .evidence import Certificate
from .report import Report
from .snapshot import Node
from .spelling import percent, printable, title

CLASSES = 6  # the commonest that a node's bar and table of counts tell apart
FRAMED = 5_000  # nodes in a notebook, which stores every output that it shows
PLAIN = 40  # nodes in the text that stands in for the frame
_UNTRUSTED = "For the evidence, trust this notebook or run the cell again."


def page(report: Report, depth: int | None = None) -> str:
    """The page for a tree, down to `depth`."""
    view = report.view
    shown = outline(view, depth)
    short = short_limits(shown)
    data = {
        "heading": report.heading(),
        "classes": [printable(label) for label in view.classes],
        "importances": [(title(feature), share, percent(share)) for feature, share in report.ranking()],
        "promises": report.promises(),
        "alarms": report.alarms(),
        "nodes": [_node(report, view.nodes[node], shown, short) for node in shown],
    }
    script = _source("js")
    return Template(_source("html")).substitute(
        style=_source("css"),
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )


def frame(report: Report) -> str:
    """The page in a sandboxed frame, which shares no style, id or script with its host.

    A notebook that is not trusted removes the frame, and shows the text inside it instead.
    """
    by_depth = np.bincount(report.view.depths).cumsum()
    framed, plain = (int((by_depth <= most).sum()) - 1 for most in (FRAMED, PLAIN))
    source = html.escape(page(report, framed))
    inside = html.escape("\n".join([*text.lines(report, plain, brief=True), "", _UNTRUSTED]))
    style = "width:100%;height:560px;border:1px solid #8885;border-radius:8px;box-sizing:border-box"
    attributes = f'title="Decision tree" sandbox="allow-scripts" style="{style}" srcdoc="{source}"'
    return f"<iframe {attributes}><pre>{inside}</pre></iframe>"


def _source(kind: str) -> str:
    return Path(__file__).with_suffix(f".{kind}").read_text("utf-8")


def _node(report: Report, node: Node, shown: Outline, short: dict[Any, dict[float, str]]) -> dict[str, Any]:
    mix = report.traffic.mixes[node.at]
    evidence = report.evidence(node)
    data: dict[str, Any] = {
        "id": node.id,
        "depth": node.depth,
        "reach": percent(report.traffic.shares.item(node.at)),
        "mix": [(k, round(mix[k], 4), percent(mix[k])) for k in _commonest(mix)],
        "rare": report.rare(node),
        "evidence": evidence.evidence(),
    }
    if node.depth:
        branch = shown[node.parent][node.id]
        data |= {"test": branch.test(short[branch.feature]), "missing": branch.also_missing}
        if (exact := branch.test()) != data["test"]:
            data["exact"] = exact
    if isinstance(evidence, Certificate):
        return data | _split(report, node, evidence)
    return data | {"label": node.label if report.view.rows else None, "progress": round(evidence.progress, 3)}


def _split(report: Report, node: Node, split: Certificate) -> dict[str, Any]:
    counts = np.array(split.counts)
    shown = _commonest(counts.sum(axis=0))
    rest = counts.sum(axis=1) - counts[:, shown].sum(axis=1)
    table = np.column_stack([counts[:, shown], rest]) if rest.any() else counts[:, shown]
    facts = {"Made at example": f"{split.row:,}", "Gain on the examples counted": f"{split.gain:.4g}"}
    if split.tested and split.rival is not None:
        facts["Runner-up"] = title(split.rival)
        facts["Its gain" if split.shortfall is None else "Its gain, at most"] = f"{split.rival_gain:.4g}"
    return {
        "feature": title(split.feature),
        "below": report.descendants.item(node.at),
        "reason": split.verdict,
        "quality": str(report.qualities.get(node.id, "")),
        "beaten": report.beaten(node),
        "rival": _outscored(split),
        "n": split.n,
        "facts": facts,
        "shown": shown,
        "counts": dict(zip(split.children, table.tolist(), strict=False)),
    }


def _outscored(split: Certificate) -> str:
    """Why a runner-up with a higher gain was not chosen."""
    if not split.tested or split.rival_gain <= split.gain + 1e-9:
        return ""
    reasons = ["did not pass the swap test"] * (split.swap_id is not None)
    if split.shortfall is not None and len(split.rival_counts) > 2:
        reasons.append("has so many values that only an upper limit on its gain is known")
    reasons.append("can be divided in so many ways that it needed stronger evidence than it had")
    return f"The runner-up's gain is higher, but that column {', or '.join(reasons)}."


def _commonest(counts: np.ndarray) -> list[int]:
    """The codes of the commonest classes present, in the order of the codes."""
    return sorted(k for k in np.argsort(-counts.astype(float), kind="stable")[:CLASSES].tolist() if counts[k])
