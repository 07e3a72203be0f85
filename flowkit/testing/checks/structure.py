"""Finds mistakes in a flow's shape: unreachable nodes, branches that fall through, and loops that never wait."""

from collections.abc import Callable, Iterator

from flowkit.authoring.edges import FAILURES, Edge
from flowkit.authoring.nodes import HUMAN, Action, Call, Collect, Confirm, Decide, Exit, Handoff, Input, Node, Reply
from flowkit.authoring.templates import Predicate
from flowkit.testing.checks.findings import Finding
from flowkit.testing.checks.graph import Graph, Path, describe_edge, find_path
from flowkit.testing.checks.logic import all_of, names_in


def unreachable_nodes(graph: Graph) -> Iterator[Finding]:
    """Yield one finding for each group of connected nodes that no path leads to."""
    nodes, reported = list(graph.flow.nodes.values()), set(graph.reached)
    for at, node in enumerate(nodes):
        if node.name in reported:
            continue
        after = [name for name in graph.paths_from(node.name) if name not in reported and name != node.name]
        reported.update([node.name, *after])
        before = next(other for other in reversed(nodes[:at]) if other.name in graph.reached)
        others = f", nor to {', '.join(map(repr, after))} after it" if after else ""
        message = f"no path leads to it{others}: {_why(graph, before, node)}."
        fix = f"Name {node.name!r} in a branch or in next=, or remove it."
        path = (*map(describe_edge, graph.reached[before.name]), before.name)
        yield Finding("unreachable_node", node.place, message, fix, True, graph.flow.name, node.name, path)


def _why(graph: Graph, before: Node, node: Node) -> str:
    for other in (graph.flow.nodes[name] for name in graph.reached):
        if any(target == node.name and not isinstance(target, Exit) for _, target in other.branches()):
            if isinstance(other, Action):
                return f"{other.tool.name} needs no approval, so {other.name!r} is never denied"
            return f"{other.name!r} never takes that branch"
    if isinstance(before, Handoff) and not graph.edges[before.name]:
        return f"the flow ends when {before.name!r} hands off to {before.to!r}"
    if isinstance(before, Call) and not graph.successes([before.name]):
        return f"flow {before.flow.name!r} never returns"
    targets = dict.fromkeys(repr(edge.target) for edge in graph.successes([before.name]))
    return f"{before.name!r} goes to {' or '.join(targets)}"


def fall_throughs(graph: Graph) -> Iterator[Finding]:
    """Yield a finding where one branch runs on into another. That may be meant, so only clear cases are errors."""
    flow = graph.flow
    order = {name: at for at, name in enumerate(flow.nodes)}
    edges = [edge for name in graph.reached for edge in graph.edges[name] if not isinstance(edge.target, Exit)]
    joins = {edge.target for edge in edges if edge.source.next is not None and edge.on in ("next", "yes", "continue")}
    for fall in edges:
        node, target = fall.source, flow.nodes[fall.target]
        if node.next is not None or fall.on not in ("next", "yes", "continue") or fall.target in joins:
            continue
        if isinstance(node, Handoff) and node.to != HUMAN:
            continue
        forks = [edge for edge in edges if edge.target == fall.target and order[edge.source.name] < order[node.name]]
        for fork in forks:
            path = _other_branch(graph, fork, node)
            if path is None or (error := _is_error(fork, path, node, target)) is None:
                continue
            when = "if staff continue the flow, " if isinstance(node, Handoff) else ""
            message = f"{when}it runs on into {target.name!r}, which begins the branch {describe_edge(fork)}."
            fix = f"Add next=END to {node.name!r}. If both are meant to run, say so with next={target.name!r}."
            steps = (*map(describe_edge, (*graph.reached[fork.source.name], *path, fall)), target.name)
            yield Finding("fall_through", node.place, message, fix, error, flow.name, node.name, steps)
            break


def _other_branch(graph: Graph, fork: Edge, node: Node) -> Path | None:
    """Return a path from the fork's source to `node` that avoids the fork's target."""
    return graph.paths_from(fork.source.name, lambda edge: edge.target != fork.target).get(node.name)


def _is_error(fork: Edge, path: Path, node: Node, target: Node) -> bool | None:
    """Return True for an error, False for a warning, and None if this is just the usual way to skip some steps."""
    siblings = isinstance(fork.source, Decide) and fork.on == path[0].on == "case"
    into_failure = fork.on in FAILURES and path[0].on == "next"
    closing = isinstance(target, Reply | Handoff)
    if siblings or into_failure:
        return isinstance(node, Reply) and closing
    acted = any(isinstance(edge.source, Action) and not edge.source.tool.read_only for edge in path)
    return False if isinstance(node, Reply | Handoff) and (closing or acted) else None


def busy_loops(graph: Graph) -> Iterator[Finding]:
    def is_busy(edge: Edge) -> bool:
        return not _may_wait(edge.source)

    def is_steady(edge: Edge) -> bool:
        node = edge.source
        if isinstance(node, Decide) and any(isinstance(one, Predicate) for one in node.conditions.values()):
            return False
        # A loop with a branch for errors may be meant to run until its tool raises.
        if any(other.on in FAILURES and other.target is not HUMAN for other in graph.edges[node.name]):
            return False
        return is_busy(edge) and edge.on not in FAILURES and not names_in(graph.condition(edge)) & changing

    reported: set[str] = set()
    for endless in (True, False):
        for name in graph.reached:
            if name in reported or not _cycle(graph, name, is_busy):
                continue
            around = [other for other in graph.paths_from(name, is_busy) if name in graph.paths_from(other, is_busy)]
            changing = {value for other in around for value in graph.flow.nodes[other].sets()}
            if not (cycle := _cycle(graph, name, is_steady if endless else is_busy)):
                continue
            node = graph.flow.nodes[name]
            path_in = find_path(graph, node, all_of(*map(graph.condition, cycle))) if endless else graph.reached[name]
            if path_in is None or (not endless and all(map(is_steady, cycle))):
                continue
            reported.update(around)
            end = "nothing in it can end it" if endless else "only a tool or a predicate can end it"
            message = f"this loop never waits, and {end}. After max_steps nodes, the conversation goes to a person."
            fix = "Put a collect or a confirm in the loop, or lead out of it."
            if any(edge.on == "on_error" for edge in cycle):
                fix = "Ask before trying again, or bound the tries with @tool(retries=…)."
            yield graph.finding("loop_never_waits", node, (*path_in, *cycle), message, fix, error=endless)


def _cycle(graph: Graph, name: str, allowed: Callable[[Edge], bool]) -> Path:
    for last, path in graph.paths_from(name, allowed).items():
        for edge in graph.edges[last]:
            if edge.target == name and not isinstance(edge.target, Exit) and allowed(edge):
                return (*path, edge)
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
