"""Tells the understanding layer where the conversation stands."""

from typing import Any

from flowkit.authoring.slots import Kind, Slot
from flowkit.engine.collecting import slot_of
from flowkit.engine.turn import TurnState
from flowkit.engine.waits import amendable
from flowkit.state.snapshot import Run
from flowkit.understanding.situation import Situation, slots_ahead


def situation_of(turn: TurnState) -> Situation:
    flows, index, snapshot = turn.agent.offered, turn.app.indexes[turn.agent.name], turn.snapshot
    task = snapshot.task or amendable(turn)
    # The flow of a parked task has not been checked against a deploy, and will be when it is answered.
    if task is None or (task.parked and not all(_is_current(turn, run) for run in task.runs)):
        return Situation(flows, index, aside=snapshot.aside)
    run = task.runs[-1]
    owners = {slot.name: (slot, run) for slot in _slots(turn, run)}
    hidden = set(turn.flow_of(run).answers)
    for caller in reversed(task.runs[:-1]):  # What was told to a caller can still be corrected.
        owners |= {s.name: (s, caller) for s in _slots(turn, caller) if s.name in caller.given and s.name not in hidden}
        hidden |= turn.flow_of(caller).answers
    current = {name: _value(turn, *owned) for name, owned in owners.items() if owned[1].given.get(name) is not None}
    behind = snapshot.interrupted
    left_open = behind.question.fields if behind and behind.question else ()
    return Situation(
        flows,
        index,
        flow=task.runs[0].flow,
        waiting=task.parked,
        question=run.question,
        aside=snapshot.aside,
        slots=[slot for slot, _ in owners.values()],
        current=current,
        skipped={name for name in owners if name in run.values and name not in current},
        interrupted=[slot for slot in _slots(turn, behind) if slot.name in left_open] if behind and left_open else (),
    )


def _is_current(turn: TurnState, run: Run) -> bool:
    flow = turn.agent.catalog.get(run.flow)
    return flow is not None and flow.definition == run.definition


def _slots(turn: TurnState, run: Run) -> list[Slot]:
    """Of the collects that were passed, the one that is open, and those to come."""
    flow = turn.flow_of(run)
    asked = run.question.fields if run.question else ()
    met = [flow.collects[name] for name in (*(step.node for step in run.trail), run.node) if name in flow.collects]
    slots = {
        name: slot_of(turn, run, node, name)
        for node in met
        for name in node.form.fields
        if name not in node.offers or name in asked or name in run.given
    }
    return [*slots.values(), *(slots_ahead(flow, run.node, slots) if run.node else ())]


def _value(turn: TurnState, slot: Slot, run: Run) -> Any:
    """In the form in which a reader would give it."""
    flow, given = turn.flow_of(run), run.given[slot.name]
    if slot.kind is Kind.SECRET or any(slot.name in node.offers for node in flow.collects.values()):
        return given
    try:
        return flow.shapes[slot.name].load(given)
    except ValueError:
        return given  # Only the model's own validators can make sense of it.
