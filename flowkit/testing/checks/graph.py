"""A flow as a graph: its ways, what each takes to be true, and what each sets."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from flowkit.authoring.edges import FAILURES, Edge, edges_from
from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import END, HUMAN, REVIEW, Action, Call, Decide, Exit, Invocation, Node
from flowkit.authoring.signatures import name_of
from flowkit.authoring.templates import Expression
from flowkit.testing.checks.conditions import condition_of
from flowkit.testing.checks.findings import Code, Finding
from flowkit.testing.checks.introspection import at_path, either
from flowkit.testing.checks.logic import Formula, Term, both, negate

Path = tuple[Edge, ...]


class Graph:
    def __init__(self, flow: Flow, owners: Sequence[str], graphs: Mapping[str, "Graph"]) -> None:
        """`graphs` are those of the whole bot, by name. It need not be complete until a way is asked for."""
        self.flow, self.owners, self.graphs = flow, owners, graphs
        self.types = {name: shape.annotation for name, shape in flow.shapes.items()}
        for name, node in flow.nodes.items():
            if isinstance(node, Action) and node.on_error is REVIEW:  # Staff may skip it.
                self.types[name] = either([self.types[name], None])
        self.inputs = frozenset(flow.inputs.fields if flow.inputs else ())
        self.results = frozenset(name for name, node in flow.nodes.items() if isinstance(node, Invocation))
        self._cases = {
            name: [(target, condition_of(condition)) for target, condition in node.conditions.items()]
            for name, node in flow.nodes.items()
            if isinstance(node, Decide)
        }

    @cached_property
    def ways(self) -> dict[str, list[Edge]]:
        def is_open(way: Edge) -> bool:
            if isinstance(way.source, Call) and way.on == "next":
                return self.graphs[way.source.flow.name].finishes
            return self.condition(way) is not False or (way.on == "otherwise" and self._may_hold(way.source))

        nodes = self.flow.nodes
        return {name: list(filter(is_open, edges_from(self.flow, node, self.owners))) for name, node in nodes.items()}

    @cached_property
    def reached(self) -> dict[str, Path]:
        """The shortest path to each node that has one."""
        return self.spread(self.flow.first)

    @cached_property
    def finishes(self) -> bool:
        return any(way.target is END or way.target is HUMAN for way in self.successes(self.reached))

    @cached_property
    def called(self) -> bool:
        nodes = (node for graph in self.graphs.values() for node in graph.flow.nodes.values())
        return any(isinstance(node, Call) and node.flow is self.flow for node in nodes)

    def successes(self, names: Iterable[str]) -> list[Edge]:
        return [way for name in names for way in self.ways[name] if way.on not in FAILURES]

    def spread(self, start: str, allowed: Callable[[Edge], bool] = lambda way: True) -> dict[str, Path]:
        paths: dict[str, Path] = {start: ()}
        queue = deque([start])
        while queue:
            for way in self.ways[name := queue.popleft()]:
                if not isinstance(way.target, Exit) and way.target not in paths and allowed(way):
                    paths[way.target] = (*paths[name], way)
                    queue.append(way.target)
        return paths

    def condition(self, way: Edge) -> Formula:
        earlier: list[Formula] = []
        for target, formula in self._cases.get(way.source.name, ()):
            if way.on == "case" and target is way.target:
                return both(*earlier, formula)
            earlier.append(negate(formula))
        return both(*earlier)

    def type_of(self, term: Term) -> Any:
        return at_path(self.types.get(term[0], Any), term[1:])

    def finding(self, code: Code, node: Node | None, path: Path, message: str, fix: str, *, error: bool) -> Finding:
        """With no node, it is about the end of the flow."""
        steps = (*map(spell_way, path), node.name if node else "END")
        place = (node or self.flow).place
        return Finding(code, place, message, fix, error, self.flow.name, node.name if node else None, steps)

    def _may_hold(self, node: Node) -> bool:
        """Staff who continue a hold that a decide began send the flow on by `otherwise`."""
        return any(target is HUMAN for target, _ in self._cases[node.name])


def spell_way(way: Edge) -> str:
    label = way.on
    if isinstance(way.source, Decide) and way.on == "case":
        condition = way.source.conditions[way.target]
        label = condition.source if isinstance(condition, Expression) else f"{name_of(condition.function)}()"
    return way.source.name if way.on in ("next", "yes") else f"{way.source.name} [{label}]"
