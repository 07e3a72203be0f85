"""The ways into a turn. One that raises a refusal has stored nothing."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from flowkit.authoring.nodes import HUMAN
from flowkit.engine.continuing import refresh, supply
from flowkit.engine.deploys import reconcile
from flowkit.engine.dialogue import MAX_TASKS, respond
from flowkit.engine.interpreter import advance
from flowkit.engine.listening import situation_of
from flowkit.engine.outcomes import Failed, Outcome, Transfer
from flowkit.engine.trail import begin
from flowkit.engine.turn import TurnState
from flowkit.state.errors import Conflict, Held, InvalidInput, LockLost, NotFound, NotHeld, StoreError, suggest
from flowkit.state.snapshot import Continuation, Task
from flowkit.understanding.message import Message
from flowkit.understanding.understand import understand


async def hear(turn: TurnState, text: str, *, message_id: str | None, early: bool) -> None:
    """A customer's message."""
    turn.emit("message", "customer", role="customer", text=text, message_id=message_id)
    if turn.status == "held":
        turn.say(turn.phrase("held"))
        return
    if await reconcile(turn):
        try:
            commands = await understand(Message(text, turn.locale, turn.now), situation_of(turn))
            outcome = respond(turn, commands, early=early)
        except Exception as error:  # From the author's own readers, validators or router.
            outcome = Failed(error, HUMAN)
        await advance(turn, outcome)
    turn.snapshot.misses = turn.snapshot.misses + 1 if turn.missed else 0
    _break_silence(turn)


async def start(turn: TurnState, flow_name: str, values: Mapping[str, Any]) -> None:
    """A flow that the host begins. One that was in progress returns when this ends."""
    flows = {flow.name: flow for flow in turn.agent.flows}
    if flow_name not in flows:
        raise NotFound(f"agent {turn.agent.name!r} has no flow {flow_name!r}. {suggest(flow_name, flows)}")
    if turn.status == "held":
        raise Held(f"conversation {turn.conversation_id!r} is held for a person. Resume it first.")
    flow = flows[flow_name]
    run = begin(flow, values)
    for node in flow.collects.values() if run.given else ():
        for problem in node.form.review(run.given, turn.now.date()).problems:
            raise InvalidInput(f"the values do not fit flow {flow_name!r}: {problem.field}: {problem.message}.")
    if not await reconcile(turn):
        turn.note(f"Flow {flow_name!r} was not started, as the conversation has just gone to a person.")
        return
    snapshot = turn.snapshot
    snapshot.tasks = [task for task in snapshot.tasks if task.interrupt or task.runs[0].flow != flow_name]
    if sum(task.interrupt is None for task in snapshot.tasks) >= MAX_TASKS:
        raise Conflict(f"conversation {turn.conversation_id!r} has {MAX_TASKS} flows open. Let one of them end first.")
    snapshot.tasks.append(Task([run]))
    snapshot.aside = None
    await advance(turn)
    turn.say()


async def resume(
    turn: TurnState, *, summary: str | None, continue_flow: bool, values: dict[str, Any], by: str | None
) -> None:
    """The end of a hold."""
    snapshot = turn.snapshot
    hold = next((interrupt for interrupt in turn.interrupts if interrupt.kind == "handoff"), None)
    if hold is None:
        raise NotHeld(f"conversation {turn.conversation_id!r} is not held for a person, so there is nothing to resume.")
    if values and snapshot.task is None:
        raise InvalidInput(f"conversation {turn.conversation_id!r} has no flow to take values. Resume it without them.")
    turn.close_interrupt(hold, "answered")
    turn.emit("resumed", by=by, continue_flow=continue_flow)
    if summary:
        turn.note(summary, by=by, summary=True)
    snapshot.misses = 0
    snapshot.failures.clear()
    if not continue_flow:
        snapshot.tasks = [task for task in snapshot.tasks if task.interrupt]
    elif turn.app.agents:
        await _go_on(turn, values, refuse=True)
    elif snapshot.task:
        snapshot.continuation = Continuation(values)


async def carry_on(turn: TurnState) -> None:
    """Work that another process left: a turn that was cut off, or a resume that was made without the app."""
    continuation, turn.snapshot.continuation = turn.snapshot.continuation, None
    await _go_on(turn, continuation.values if continuation else {}, refuse=False)
    if not continuation:
        _break_silence(turn)


async def _go_on(turn: TurnState, values: Mapping[str, Any], *, refuse: bool) -> None:
    if not await reconcile(turn) or (task := turn.snapshot.task) is None:
        return
    outcome: Outcome | None = None
    before = deepcopy(task.runs)
    try:
        outcome = supply(turn, task, values)
        if transfer := await refresh(turn, task, values) if values else None:
            task.runs, outcome = before, transfer
    except (StoreError, LockLost):
        raise
    except InvalidInput as refusal:
        if refuse:
            raise
        task.runs, outcome = before, Transfer(f"the flow could not go on: {refusal}")
    except Exception as error:
        task.runs, outcome = before, Failed(error, HUMAN)
    await advance(turn, outcome)
    turn.say()


def _break_silence(turn: TurnState) -> None:
    """A customer who has written hears something, unless the turn was stopped."""
    run = turn.snapshot.run
    turn.say()
    if not turn.spoke and not (run and run.halted):
        turn.say(turn.phrase("okay"))
