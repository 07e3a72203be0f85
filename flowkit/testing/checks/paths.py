"""Looking for a path that a conversation can take, and at whose end something is true."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from flowkit.authoring.edges import FAILURES, Edge
from flowkit.authoring.nodes import END, Exit, Node
from flowkit.testing.checks.graph import Graph, Path
from flowkit.testing.checks.logic import Formula, can_hold, conjuncts, given, names_in

_MOST_STATES = 5_000


@dataclass(frozen=True, slots=True)
class _State:
    at: str | None
    names: frozenset[str]
    known: tuple[Formula, ...]
    path: Path


def find_path(
    graph: Graph, goal: Node | None, wanted: Formula, *, start: tuple[str, frozenset[str]] | None = None
) -> Path | None:
    """The shortest. With no `goal`, one on which the flow succeeds. `start` is a node, and the names set there."""
    first, names = start or (graph.flow.first, graph.inputs)
    target, asked = goal.name if goal else None, names_in(wanted)
    tested = {name: names_in(*map(graph.condition, ways)) for name, ways in graph.ways.items()}
    live: dict[str | None, set[str]] = {None: asked}
    queue, seen = deque([_State(first, names, (), ())]), set[object]()
    while queue and len(seen) < _MOST_STATES:
        state = queue.popleft()
        if state.at == target and can_hold(given(wanted, state.names), state.known, graph.type_of):
            return state.path
        for after in _next(graph, state, succeeding=goal is None):
            if target is not None and target != after.at and target not in graph.flow.reach.get(after.at or "", ()):
                continue
            if after.at is not None and after.at not in live:
                live[after.at] = asked.union(*(tested[name] for name in (after.at, *graph.flow.reach[after.at])))
            # Paths that differ only in what nothing ahead tests are one, which keeps the search from doubling.
            matter = live[after.at]
            key = after.at, after.names & matter, frozenset(one for one in after.known if names_in(one) & matter)
            if key not in seen:
                seen.add(key)
                queue.append(after)
    return None


def _next(graph: Graph, state: _State, *, succeeding: bool) -> Iterator[_State]:
    for way in graph.ways[state.at] if state.at is not None else ():
        leaves = isinstance(way.target, Exit)
        if (leaves and way.target is not END) or (succeeding and _fails(way)):
            continue
        condition = given(graph.condition(way), state.names)
        if condition is not True and not can_hold(condition, state.known, graph.type_of):
            continue
        changed = set() if way.on == "on_denied" else way.source.sets().keys()
        names = state.names.difference(changed) if way.on in FAILURES else state.names.union(changed)
        known = [one for one in (*state.known, *conjuncts(condition)) if not names_in(one) & changed]
        yield _State(None if leaves else way.target, names, tuple(dict.fromkeys(known)), (*state.path, way))


def _fails(way: Edge) -> bool:
    """A sub-flow that has taken it returns nothing."""
    return way.on in FAILURES or (way.on == "on_no" and isinstance(way.target, Exit))
