"""Looks ahead in the flows for the fields that the bot may ask for next, without running anything."""

from collections.abc import Collection, Iterator, Sequence

from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import Call, Collect, Confirm, Decide, Exit
from flowkit.authoring.slots import Slot
from flowkit.engine.turn.state import TurnState
from flowkit.understanding.commands import Command, Reopen, SetValue, StartFlow

_END = None
"""Stands among the fields for a way through a flow on which nothing more is asked."""


def next_fields(turn: TurnState, commands: Sequence[Command] = ()) -> list[Slot]:
    """Return the fields that the next question may be about, on any branch, if these commands were applied."""
    given = {command.field for command in commands if isinstance(command, SetValue)}
    reopened = {command.field for command in commands if isinstance(command, Reopen)}
    runs = [run for task in turn.snapshot.unparked for run in task.runs]
    found = [slot for run in runs for slot in turn.flow_of(run).slots if slot.name in reopened]
    places = [(turn.flow_of(run), run.node, given | run.given.keys()) for run in runs]
    for start in (command for command in reversed(commands) if isinstance(command, StartFlow)):
        flow = turn.app.flows[start.flow]
        places.append((flow, flow.first, given))
    for flow, node, filled in reversed(places):
        ahead = list(_ahead(flow, node, filled, set()))
        found += filter(None, ahead)
        if _END not in ahead:
            break
    return [turn.glossary.slot(slot) for slot in found]


def _ahead(flow: Flow, name: str | None, filled: Collection[str], passed: set[str]) -> Iterator[Slot | None]:
    """`passed` are the nodes that led here. The node that a run is waiting at has none."""
    if name is None or isinstance(name, Exit):
        yield _END
        return
    node, waiting = flow.nodes[name], not passed
    if name in passed or (isinstance(node, Confirm) and not waiting):
        return
    passed.add(name)
    if isinstance(node, Collect):
        empty = [slot for slot in flow.slots_by_node[name].values() if slot.name not in filled]
        for slot in empty:
            yield slot
            if slot.required:
                return
    elif isinstance(node, Call):
        inside = list(_ahead(node.flow, node.flow.first, filled, set()))
        yield from filter(None, inside)
        if _END not in inside and not waiting:
            return
    branches = [target for _, target in node.branches()] if isinstance(node, Decide | Confirm) else []
    for target in (flow.after(node), *branches):
        yield from _ahead(flow, target, filled, passed)
