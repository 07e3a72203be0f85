"""Passes a conversation from one agent to another."""

from copy import deepcopy
from typing import Any

from flowkit.authoring.agent import Agent
from flowkit.authoring.hooks import Briefing
from flowkit.authoring.shapes import checked_values
from flowkit.engine.prompts import window
from flowkit.engine.runs.history import had_effect
from flowkit.engine.tools import memory
from flowkit.engine.tools.invocation import run_hook
from flowkit.engine.turn.outcomes import Transfer
from flowkit.engine.turn.questions import drop_questions
from flowkit.engine.turn.state import TurnState, raise_if_store_failed
from flowkit.models import tracing
from flowkit.state.snapshot import Line, ModelContext, Task
from flowkit.state.text import shorten, storable


async def transfer_to_agent(turn: TurnState, transfer: Transfer, leaving: Task | None) -> str | None:
    """Switch agents and end the task `leaving`. Return None, or the reason why a person must take over instead."""
    snapshot, source, most = turn.snapshot, turn.agent.name, turn.app.max_handoffs
    pair = sorted((source, transfer.to))
    bounces = snapshot.bounces + 1 if pair == snapshot.pair else 1
    if (receiver := turn.app.agents.get(transfer.to)) is None:
        return f"there is no agent {transfer.to!r} to pass it to"
    if turn.agent_switches >= most:
        return f"it was passed between agents {most} times in one turn"
    if bounces > most + 1:
        return f"it was passed between {pair[0]} and {pair[1]} {most + 1} times in a row"
    reason = shorten(transfer.reason, 2000)
    try:
        filtered = await _filtered(turn, receiver, reason)
    except Exception as error:
        raise_if_store_failed(error)
        turn.log.error(error)
        return f"the input filter of {receiver.name} failed"

    if leaving and not (leaving.parked or leaving.interrupt):
        snapshot.drop(leaving)
        if any(map(had_effect, leaving.runs)):
            snapshot.spent.append(leaving.runs[0].flow)
    turn.reply.say()
    record_handoff(turn, receiver.name, reason)
    if filtered:
        filtered.after = turn.log.seq
    turn.switch(agent=receiver.name)
    snapshot.filtered, snapshot.pair, snapshot.bounces = filtered, pair, bounces
    drop_questions(turn)
    snapshot.arriving, turn.agent_switches = True, turn.agent_switches + 1
    return None


def record_handoff(turn: TurnState, target: str, reason: str, queue: str | None = None) -> None:
    source = turn.snapshot.agent
    attributes = {"gen_ai.agent.name": source, "gen_ai.conversation.id": turn.conversation_id}
    with tracing.span(f"handoff {target}", {**attributes, "flowkit.handoff.target": target}):
        turn.log.emit("handoff", source=source, target=target, reason=reason, queue=queue)


async def _filtered(turn: TurnState, receiver: Agent, reason: str) -> ModelContext | None:
    """Run the receiver's input filter. Its result is stored, so that later turns show no more than this one does."""
    if receiver.input_filter is None:
        return None
    await memory.load(turn)
    context, known = turn.snapshot.context, memory.everything(turn)
    lines = window.latest(window.lines_of(context, await window.events_of(turn, context)), turn.app.max_history)
    given = Briefing(
        source=turn.agent.name, reason=reason, summary=context.summary, history=deepcopy(lines), memory=deepcopy(known)
    )
    left, _ = await run_hook(turn, receiver.input_filter, given)
    if not (isinstance(left, Briefing) and all(isinstance(line, Line) for line in left.history)):
        raise TypeError("an input filter must return its briefing, or dataclasses.replace(briefing, history=…)")
    carried = [_copy(line) for line in left.history]
    # Whatever else the filter hides, the receiver has to deal with the customer's message.
    message = [line for line in lines if line.role == "customer" and turn.message.seq in (0, line.seq)][-1:]
    carried += [line for line in message if all(line.seq != kept.seq for kept in carried)]
    carried.append(Line("note", window.passed(turn.agent.name, receiver.name, storable(str(left.reason)))))
    shown: dict[str, Any] = checked_values(left.memory, 4 * memory.MAX_SIZE)
    changed = {key: shown.get(key) for key in (*known, *shown) if shown.get(key) != known.get(key)}
    summary = shorten(storable(left.summary or ""), window.MAX_SUMMARY)
    return ModelContext(summary=summary, carried=window.latest(carried, turn.app.max_history), memory=changed)


def _copy(line: Line) -> Line:
    arguments = None if line.arguments is None else checked_values(line.arguments, window.MAX_RESULT * 10)
    return Line(str(line.role), storable(line.text), line.tool, arguments, line.seq)
