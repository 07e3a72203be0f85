"""Computes the coordinates of a flow's diagram, which the desk draws in the browser.

The boxes stand in one column in the author's order, with jumps ahead on the right and jumps back on the left.
"""

from collections.abc import Collection
from dataclasses import dataclass

from flowkit.authoring.edges import edges_from
from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import END, HUMAN, Exit

_WIDTH, _HEIGHT, _GAP, _LANE, _MARGIN = 176, 36, 18, 12, 4
_DEFAULTS = {("on_error", HUMAN), ("on_denied", END), ("on_fail", HUMAN)}
_Lanes = dict[tuple[int, int], int]


@dataclass(frozen=True, slots=True)
class Box:
    node: str
    x: int
    y: int
    width: int
    height: int
    exits: list[str]
    """The exits from the flow that this node has, other than the default ones for a failure or a denial."""


@dataclass(frozen=True, slots=True)
class Arrow:
    source: str
    target: str
    points: list[tuple[int, int]]


@dataclass(frozen=True, slots=True)
class Layout:
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]


def layout(flow: Flow, owners: Collection[str]) -> Layout:
    names, row = list(flow.nodes), {name: at for at, name in enumerate(flow.nodes)}
    edges = {
        name: [(edge.on, edge.target) for edge in edges_from(flow, node, owners)] for name, node in flow.nodes.items()
    }
    pairs = {(row[name], row[target]) for name in names for _, target in edges[name] if not isinstance(target, Exit)}
    ahead, back = assign_lanes(pairs)
    left = _MARGIN + _LANE * max(back.values(), default=0)
    right, middle = left + _WIDTH, left + _WIDTH // 2

    def top(at: int) -> int:
        return _MARGIN + at * (_HEIGHT + _GAP)

    def points(source: int, target: int) -> list[tuple[int, int]]:
        if target == source + 1:
            return [(middle, top(source) + _HEIGHT), (middle, top(target))]
        side, out = (right, _LANE * ahead[source, target]) if target > source else (left, -_LANE * back[source, target])
        leaves, arrives = top(source) + _HEIGHT * 2 // 3, top(target) + _HEIGHT // 3
        return [(side, leaves), (side + out, leaves), (side + out, arrives), (side, arrives)]

    def exits(name: str) -> list[str]:
        found = (target for on, target in edges[name] if isinstance(target, Exit) and (on, target) not in _DEFAULTS)
        return list(dict.fromkeys(map(str, found)))

    return Layout(
        width=right + _LANE * max(ahead.values(), default=0) + _MARGIN,
        height=top(len(names)) - _GAP + _MARGIN,
        boxes=[Box(name, left, top(at), _WIDTH, _HEIGHT, exits(name)) for at, name in enumerate(names)],
        arrows=[Arrow(names[source], names[target], points(source, target)) for source, target in sorted(pairs)],
    )


def assign_lanes(arrows: Collection[tuple[int, int]]) -> tuple[_Lanes, _Lanes]:
    """Return the lanes of the arrows that jump ahead, and of those that jump back. An arrow is a pair of rows.

    Lanes count from 1, with the shortest jumps nearest to the boxes. Jumps that pass the same row never share a lane.
    """
    ahead: _Lanes = {}
    back: _Lanes = {}
    for jump in sorted(arrows, key=lambda jump: (abs(jump[0] - jump[1]), jump)):
        if jump[1] != jump[0] + 1:
            lanes = ahead if jump[1] > jump[0] else back
            taken = {lane for other, lane in lanes.items() if min(other) <= max(jump) and min(jump) <= max(other)}
            lanes[jump] = next(lane for lane in range(1, len(arrows) + 1) if lane not in taken)
    return ahead, back
