"""Records which nodes of a bot have run, and which of their branches have been taken."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from flowkit.authoring.agent import Agent
from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import Exit, Invocation, Node
from flowkit.authoring.team import catalog_of
from flowkit.engine.turn.app import Probe


@dataclass(frozen=True, slots=True)
class Covered:
    flow: str
    nodes: int
    branches: int
    missed_nodes: list[str]
    missed_branches: list[str]


class Coverage(Probe):
    def __init__(self) -> None:
        self._nodes: set[tuple[str, str]] = set()
        self._edges: set[tuple[str, str, str]] = set()

    def entered(self, flow: Flow, node: str) -> None:
        self._nodes.add((flow.name, node))

    def left(self, flow: Flow, node: str, target: str) -> None:
        self._edges.add((flow.name, node, _label(target)))

    def report(self, agents: Iterable[Agent]) -> list[Covered]:
        return [self._of(flow) for flow in catalog_of(agents).values()]

    def _of(self, flow: Flow) -> Covered:
        branches = [(name, target) for name, node in flow.nodes.items() for target in _branches(flow, node)]
        missed_nodes = [name for name in flow.nodes if (flow.name, name) not in self._nodes]
        missed = [f"{name} -> {target}" for name, target in branches if (flow.name, name, target) not in self._edges]
        return Covered(flow.name, len(flow.nodes), len(branches), missed_nodes, missed)


def _branches(flow: Flow, node: Node) -> Iterator[str]:
    """Return the targets of a node that branches. A failure that just leaves the flow does not count as a branch."""
    drawn = [target for _, target in node.branches() if not (isinstance(node, Invocation) and isinstance(target, Exit))]
    return iter(dict.fromkeys(map(_label, [*drawn, flow.after(node)])) if drawn else ())


def _label(target: str) -> str:
    return target.name if isinstance(target, Exit) else target
