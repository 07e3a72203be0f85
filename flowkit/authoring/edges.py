"""The ways on from each node that the engine can really take, for checking a flow and for drawing it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import HUMAN, Action, Confirm, Decide, Handoff, Node

FAILURES = ("on_error", "on_denied", "on_fail")


@dataclass(frozen=True, slots=True)
class Edge:
    source: Node
    on: str
    """One of next, yes, continue, case, otherwise, on_no and the `FAILURES`."""
    target: str


def edges_from(flow: Flow, node: Node, owners: Collection[str]) -> Iterator[Edge]:
    """`owners` are the agents that have the flow. A handoff to any other ends it."""
    match node:
        case Decide():
            yield from (Edge(node, "case", target) for target in node.conditions)
            yield Edge(node, "otherwise", flow.after(node))
        case Handoff() if node.to == HUMAN:
            yield Edge(node, "continue", flow.after(node))
        case Handoff() if node.to not in owners:
            pass
        case _:
            yield Edge(node, "yes" if isinstance(node, Confirm) else "next", flow.after(node))
            for on, target in node.branches():
                if on != "on_denied" or (isinstance(node, Action) and node.tool.approval):
                    yield Edge(node, on, target)
