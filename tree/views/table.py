"""A tree's nodes as the columns of a table."""

from typing import Any

from .branches import branches
from .report import Report


def table(report: Report) -> dict[str, list[Any]]:
    """A list for each column, with the oldest node first."""
    view, nodes = report.view, report.view.nodes.values()
    conditions = {child: str(branch) for node in nodes for child, branch in branches(view, node).items()}
    majorities = list(map(view.majority, nodes))
    evidence = list(map(report.evidence, nodes))
    qualities = list(map(report.qualities.get, view.nodes))

    def column(records: list[Any], name: str) -> list[Any]:
        return [getattr(record, name, None) for record in records]

    return {
        "node": list(view.nodes),
        "parent": [node.parent for node in nodes],
        "depth": [node.depth for node in nodes],
        "condition": list(map(conditions.get, view.nodes)),
        "rows": report.traffic.rows.tolist(),
        "share": report.traffic.shares.tolist(),
        "label": [label for label, _ in majorities],
        "purity": [purity for _, purity in majorities],
        "is_leaf": [not node.children for node in nodes],
        "feature": [view.column_name(node.feature) for node in nodes],
        **{name: column(evidence, name) for name in ("gain", "n", "needs", "promise")},
        "evidence": list(map(str, evidence)),
        **{name: column(qualities, name) for name in ("gain_low", "gain_high", "shortfall_low", "shortfall")},
    }
