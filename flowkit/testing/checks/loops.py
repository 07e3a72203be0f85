"""A loop that never waits for anybody, and so runs until `max_steps` sends the turn to a person."""

from collections.abc import Callable, Iterator

from flowkit.authoring.edges import FAILURES, Edge
from flowkit.authoring.nodes import HUMAN, Action, Call, Collect, Confirm, Decide, Exit, Handoff, Input, Node
from flowkit.authoring.templates import Predicate
from flowkit.testing.checks.findings import Finding
from flowkit.testing.checks.graph import Graph, Path
from flowkit.testing.checks.logic import both, names_in
from flowkit.testing.checks.paths import find_path


def busy_loops(graph: Graph) -> Iterator[Finding]:
    def is_busy(way: Edge) -> bool:
        return not _may_wait(way.source)

    def is_steady(way: Edge) -> bool:
        node = way.source
        if isinstance(node, Decide) and any(isinstance(one, Predicate) for one in node.conditions.values()):
            return False
        # A loop with a branch for errors may be meant to run until its tool raises.
        if any(other.on in FAILURES and other.target is not HUMAN for other in graph.ways[node.name]):
            return False
        return is_busy(way) and way.on not in FAILURES and not names_in(graph.condition(way)) & changing

    told: set[str] = set()
    for endless in (True, False):
        for name in graph.reached:
            if name in told or not _cycle(graph, name, is_busy):
                continue
            around = [other for other in graph.spread(name, is_busy) if name in graph.spread(other, is_busy)]
            changing = {value for other in around for value in graph.flow.nodes[other].sets()}
            if not (cycle := _cycle(graph, name, is_steady if endless else is_busy)):
                continue
            node = graph.flow.nodes[name]
            way_in = find_path(graph, node, both(*map(graph.condition, cycle))) if endless else graph.reached[name]
            if way_in is None or (not endless and all(map(is_steady, cycle))):
                continue
            told.update(around)
            end = "nothing in it can end it" if endless else "only a tool or a predicate can end it"
            message = f"this loop never waits, and {end}. After max_steps nodes, the conversation goes to a person."
            fix = "Put a collect or a confirm in the loop, or lead out of it."
            if any(way.on == "on_error" for way in cycle):
                fix = "Ask before trying again, or bound the tries with @tool(retries=…)."
            yield graph.finding("loop_never_waits", node, (*way_in, *cycle), message, fix, error=endless)


def _cycle(graph: Graph, name: str, allowed: Callable[[Edge], bool]) -> Path:
    for last, path in graph.spread(name, allowed).items():
        for way in graph.ways[last]:
            if way.target == name and not isinstance(way.target, Exit) and allowed(way):
                return (*path, way)
    return ()


def _may_wait(node: Node) -> bool:
    match node:
        case Action():
            return node.tool.approval is not None
        case Handoff():
            return node.to == HUMAN
        case Call():
            return any(map(_may_wait, node.flow.nodes.values()))
    return isinstance(node, Collect | Confirm | Input)
