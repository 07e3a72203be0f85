"""Nodes that nothing leads to, and branches that run on into each other."""

from collections.abc import Iterator

from flowkit.authoring.edges import FAILURES, Edge
from flowkit.authoring.nodes import HUMAN, Action, Call, Decide, Exit, Handoff, Node, Reply
from flowkit.testing.checks.findings import Finding
from flowkit.testing.checks.graph import Graph, Path, spell_way


def unreachable_nodes(graph: Graph) -> Iterator[Finding]:
    """One finding for each stretch of them."""
    nodes, told = list(graph.flow.nodes.values()), set(graph.reached)
    for at, node in enumerate(nodes):
        if node.name in told:
            continue
        after = [name for name in graph.spread(node.name) if name not in told and name != node.name]
        told.update([node.name, *after])
        before = next(other for other in reversed(nodes[:at]) if other.name in graph.reached)
        others = f", nor to {', '.join(map(repr, after))} after it" if after else ""
        message = f"no path leads to it{others}: {_why(graph, before, node)}."
        fix = f"Name {node.name!r} in a branch or in next=, or remove it."
        path = (*map(spell_way, graph.reached[before.name]), before.name)
        yield Finding("unreachable_node", node.place, message, fix, True, graph.flow.name, node.name, path)


def _why(graph: Graph, before: Node, node: Node) -> str:
    for other in (graph.flow.nodes[name] for name in graph.reached):
        if any(target == node.name and not isinstance(target, Exit) for _, target in other.branches()):
            if isinstance(other, Action):
                return f"{other.tool.name} needs no approval, so {other.name!r} is never denied"
            return f"{other.name!r} never takes that branch"
    if isinstance(before, Handoff) and not graph.ways[before.name]:
        return f"the flow ends when {before.name!r} hands off to {before.to!r}"
    if isinstance(before, Call) and not graph.successes([before.name]):
        return f"flow {before.flow.name!r} never returns"
    targets = dict.fromkeys(repr(way.target) for way in graph.successes([before.name]))
    return f"{before.name!r} goes to {' or '.join(targets)}"


def fall_throughs(graph: Graph) -> Iterator[Finding]:
    """Skipping some nodes looks just like forgetting `next=END`, so only the clearest cases are errors."""
    flow = graph.flow
    order = {name: at for at, name in enumerate(flow.nodes)}
    ways = [way for name in graph.reached for way in graph.ways[name] if not isinstance(way.target, Exit)]
    joins = {way.target for way in ways if way.source.next is not None and way.on in ("next", "yes", "continue")}
    for fall in ways:
        node, target = fall.source, flow.nodes[fall.target]
        if node.next is not None or fall.on not in ("next", "yes", "continue") or fall.target in joins:
            continue
        if isinstance(node, Handoff) and node.to != HUMAN:
            continue
        forks = [way for way in ways if way.target == fall.target and order[way.source.name] < order[node.name]]
        for fork in forks:
            if (path := _beside(graph, fork, node)) is None or (error := _verdict(fork, path, node, target)) is None:
                continue
            when = "if staff continue the flow, " if isinstance(node, Handoff) else ""
            message = f"{when}it runs on into {target.name!r}, which begins the branch {spell_way(fork)}."
            fix = f"Add next=END to {node.name!r}. If both are meant to run, say so with next={target.name!r}."
            whole = (*graph.reached[fork.source.name], *path, fall)
            steps = (*map(spell_way, whole), target.name)
            yield Finding("fall_through", node.place, message, fix, error, flow.name, node.name, steps)
            break


def _beside(graph: Graph, fork: Edge, node: Node) -> Path | None:
    """From where a branch leaves to a node, by another branch."""
    return graph.spread(fork.source.name, lambda way: way.target != fork.target).get(node.name)


def _verdict(fork: Edge, path: Path, node: Node, target: Node) -> bool | None:
    """Whether it is an error. None if it is the usual way to skip some steps."""
    siblings = isinstance(fork.source, Decide) and fork.on == path[0].on == "case"
    into_failure = fork.on in FAILURES and path[0].on == "next"
    closing = isinstance(target, Reply | Handoff)
    if siblings or into_failure:
        return isinstance(node, Reply) and closing
    acted = any(isinstance(way.source, Action) and not way.source.tool.read_only for way in path)
    return False if isinstance(node, Reply | Handoff) and (closing or acted) else None
