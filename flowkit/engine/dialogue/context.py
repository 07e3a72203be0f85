"""Tells the understanding layer where the conversation stands, and gets a message's commands from it."""

from dataclasses import dataclass
from typing import Any

from flowkit.authoring.slots import Kind, Slot
from flowkit.engine.dialogue.recall import recently_finished
from flowkit.engine.interrupts.waiting import amendable
from flowkit.engine.runs.compatibility import obstacle
from flowkit.engine.runs.history import collects_met
from flowkit.engine.runs.values import slot_of
from flowkit.engine.turn.state import TurnState, todays
from flowkit.state.snapshot import Run, Task
from flowkit.understanding.analysis import Analysis
from flowkit.understanding.commands import Command, SetValue
from flowkit.understanding.intents.requests import Request
from flowkit.understanding.propose import waiting as about_waiting
from flowkit.understanding.rank import Ranking, rank
from flowkit.understanding.situation import Situation
from flowkit.understanding.slots.ahead import slots_ahead
from flowkit.understanding.text.message import Message
from flowkit.understanding.understand import understand

_TAKE_ANY_WORDS = (Kind.TEXT, Kind.SECRET, Kind.NAME, Kind.PLACE, Kind.BOOL)


@dataclass(frozen=True, slots=True)
class ParsedMessage:
    commands: list[Command]
    about: Task | None
    """The task in progress, or one that waits on staff."""
    analysis: Analysis
    ranking: Ranking


async def interpret(
    turn: TurnState, text: str, *, question_replaced: bool = False, afresh: bool = False
) -> ParsedMessage:
    """Interpret a message by the rules, without changing anything.

    `question_replaced` says that the open question was put after the message was sent, so free text is no answer to it.
    With `afresh`, it is read as if no flow were open.
    """
    message = Message(text, turn.locale, turn.now, todays(turn))
    task, waiting = (None, []) if afresh else (turn.snapshot.task, amendable(turn))
    if waiting and not (turn.snapshot.question and turn.snapshot.question.secret):
        names = {other.runs[0].flow for other in (*waiting, *filter(None, [task]))}
        named = about_waiting.flow_named(message, [flow for name, flow in turn.app.flows.items() if name in names])
        meant = [
            other for other in waiting if other.runs[0].flow == named and not (task and task.runs[0].flow == named)
        ]
        analysis = Analysis(message, situation_of(turn, meant[-1])) if meant else None
        if analysis and (found := await about_waiting.propose(analysis)):
            ranking = rank(found)
            return ParsedMessage(ranking.commands, meant[-1], analysis, ranking)
        task = task or waiting[-1]
    analysis = Analysis(message, situation_of(turn, task))
    ranking = await understand(analysis)
    free = {slot.name for slot in analysis.situation.asked if slot.kind in _TAKE_ANY_WORDS}
    misplaced = question_replaced and any(isinstance(one, SetValue) and one.field in free for one in ranking.commands)
    return ParsedMessage([Request.REPEAT] if misplaced else ranking.commands, task, analysis, ranking)


def analyse(turn: TurnState, text: str, task: Task | None) -> Analysis:
    return Analysis(Message(text, turn.locale, turn.now, todays(turn)), situation_of(turn, task))


def situation_of(turn: TurnState, task: Task | None) -> Situation:
    flows, index, snapshot = turn.agent.offered, turn.app.indexes[turn.agent.name], turn.snapshot
    ended = recently_finished(turn)
    finished = [one.flow for one in ended if one.outcome]
    # A parked task that a deploy has broken goes to a person when it is answered.
    if task is None or (task.parked and obstacle(turn, task)):
        last = next((one.flow for one in ended[-1:] if one.fresh), None)
        return Situation(
            flows, index, turn.glossary, clarification=snapshot.clarification, finished=finished, just_finished=last
        )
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
        turn.glossary,
        flow=task.runs[0].flow,
        waiting=task.parked,
        question=run.question,
        clarification=snapshot.clarification,
        slots=[slot for slot, _ in owners.values()],
        current=current,
        skipped={name for name in owners if name in run.values and name not in current},
        queued=[other.runs[0].flow for other in snapshot.tasks if other.queued and other is not task],
        finished=finished,
        interrupted=[slot for slot in _slots(turn, behind) if slot.name in left_open] if behind and left_open else (),
    )


def _slots(turn: TurnState, run: Run) -> list[Slot]:
    """Of the collects that were passed, the one that is open, and those to come."""
    flow = turn.flow_of(run)
    asked = run.question.fields if run.question else ()
    slots = {
        name: slot_of(turn, run, node, name)
        for node in collects_met(flow, run)
        for name in node.form.fields
        if name not in node.offers or name in asked or name in run.given
    }
    return [*slots.values(), *map(turn.glossary.slot, slots_ahead(flow, run.node, slots) if run.node else ())]


def _value(turn: TurnState, slot: Slot, run: Run) -> Any:
    """In the form in which a reader would give it."""
    flow, given = turn.flow_of(run), run.given[slot.name]
    if slot.kind is Kind.SECRET or any(slot.name in node.offers for node in flow.collects.values()):
        return given
    try:
        return flow.shapes[slot.name].load(given)
    except ValueError:
        return given  # Only the model's own validators can make sense of it.
