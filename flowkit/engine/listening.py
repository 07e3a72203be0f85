"""Tells the understanding layer where the conversation stands."""

from typing import Any

from flowkit.authoring.slots import Slot
from flowkit.engine.collecting import slot_of
from flowkit.engine.turn import TurnState
from flowkit.state.snapshot import Run
from flowkit.understanding.situation import Situation, slots_ahead


def situation_of(turn: TurnState) -> Situation:
    flows, index, task = turn.agent.offered, turn.app.indexes[turn.agent.name], turn.snapshot.task
    if task is None:
        return Situation(flows, index, aside=turn.snapshot.aside)
    run = task.runs[-1]
    slots = _slots(turn, run)
    current = {slot.name: _value(turn, run, slot) for slot in slots if run.given.get(slot.name) is not None}
    skipped = {slot.name for slot in slots if slot.name in run.values and slot.name not in current}
    behind = turn.snapshot.interrupted
    return Situation(
        flows,
        index,
        flow=task.runs[0].flow,
        question=run.question,
        aside=turn.snapshot.aside,
        slots=slots,
        current=current,
        skipped=skipped,
        interrupted=[s for s in _slots(turn, behind) if s.name in behind.question.fields]
        if behind and behind.question
        else (),
    )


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


def _value(turn: TurnState, run: Run, slot: Slot) -> Any:
    """In the form in which a reader would give it."""
    flow, given = turn.flow_of(run), run.given[slot.name]
    if any(slot.name in node.offers for node in flow.collects.values()):
        return given
    try:
        return flow.shapes[slot.name].load(given)
    except ValueError:
        return given  # Only the model's own validators can make sense of it.
