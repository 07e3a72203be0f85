"""Lists the edges that the engine can really take out of a node. The checks and the diagrams both use them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import HUMAN, Action, Confirm, Decide, Handoff, Node

FAILURES = ("on_error", "on_denied", "on_fail")


@dataclass(frozen=True, slots=True)
class Edge:
    source: Node
    on: str
    """When the edge is taken: "next", "yes", "continue", "case", "otherwise", "on_no" or one of `FAILURES`."""
    target: str


def edges_from(flow: Flow, node: Node, owners: Collection[str]) -> Iterator[Edge]:
    """Yield a node's edges. `owners` names the agents that have the flow. A handoff to another agent ends the flow."""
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
