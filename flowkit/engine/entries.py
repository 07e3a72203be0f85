"""The ways into a turn that can run flows. One that raises a refusal has stored nothing."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from flowkit.engine import guards, handbacks, schedules, verdicts
from flowkit.engine.deploys import reconcile
from flowkit.engine.dialogue import lapses
from flowkit.engine.dialogue.tasks import has_room
from flowkit.engine.handoffs import hand_over
from flowkit.engine.interpreter import advance, safely
from flowkit.engine.messages import break_silence
from flowkit.engine.outcomes import Transfer
from flowkit.engine.talking import history, loop
from flowkit.engine.today import todays
from flowkit.engine.trail import begin, sealed
from flowkit.engine.turn import TurnState
from flowkit.engine.verdicts import Answer
from flowkit.state.errors import (
    Conflict,
    FlowkitError,
    Held,
    LockLost,
    NotFound,
    StoreError,
)
from flowkit.state.interrupts import Interrupt
from flowkit.state.secrets import MASK
from flowkit.state.snapshot import Schedule, Talk, Task


async def start(
    turn: TurnState, flow_name: str, values: Mapping[str, Any], key: str | None, due: datetime | None = None
) -> None:
    """A flow that the host begins. One that was in progress returns when this ends."""
    run = begin(schedules.flow_named(turn, flow_name), values, check_on=todays(turn))
    if turn.hold:
        raise Held(f"conversation {turn.conversation_id!r} is held for a person. Resume it first, or start with at=.")
    if not await reconcile(turn):
        turn.note(f"Flow {flow_name!r} was not started, as the conversation has just gone to a person.")
        return
    turn.emit("started", flow=flow_name, values=sealed(run.secrets, values) or None, due=due and due.isoformat())
    snapshot = turn.snapshot
    snapshot.schedules = schedules.without(snapshot.schedules, key)
    lapses.drop_lapsed(turn)
    now = turn.now.astimezone(UTC)
    snapshot.cut_in_at = now if snapshot.last_asked else None
    spare = [task for task in snapshot.unparked if not (task.background or lapses.is_half_done(turn, task))]
    for task in spare:
        # The host's new run takes the place of an old one. A scheduled one may be about something else, and joins it.
        earlier = task.runs[0]
        same = not due or (run.values | run.given).items() <= (earlier.values | earlier.given).items()
        if earlier.flow == flow_name and same and not task.interrupt:
            snapshot.drop(task)
    if due and spare and not has_room(snapshot):
        lapses.drop(turn, spare[0])
    if not has_room(snapshot):
        raise Conflict(f"conversation {turn.conversation_id!r} has too many flows open. Let one of them end first.")
    # Its question waits if a secret is being typed. A scheduled flow has already waited for that.
    typing = snapshot.secret_asked and snapshot.task is not None and not due
    snapshot.tasks.append(Task([run], background=typing, opened_at=now))
    snapshot.aside = None
    await advance(turn)
    turn.say()


async def start_later(
    turn: TurnState, flow_name: str, values: Mapping[str, Any], key: str | None, at: datetime
) -> None:
    schedule = schedules.plan(turn, flow_name, at, key, values)
    turn.snapshot.schedules = schedules.added(turn.snapshot.schedules, schedule)
    turn.note(f"Flow {flow_name!r} is scheduled for {schedule.at:%Y-%m-%d %H:%M} UTC.", key=key)


async def unschedule(turn: TurnState, key: str) -> None:
    if all(schedule.key != key for schedule in turn.snapshot.schedules):
        raise NotFound(f"conversation {turn.conversation_id!r} has no start scheduled under the key {key!r}.")
    turn.snapshot.schedules = schedules.without(turn.snapshot.schedules, key)
    turn.note(f"The start scheduled under {key!r} was cancelled.", key=key)


async def drop_repeat(turn: TurnState, schedule: Schedule) -> None:
    turn.snapshot.schedules.remove(schedule)
    turn.note(f"Flow {schedule.flow!r} was not started, as the key {schedule.key!r} has already fired.")


async def start_scheduled(turn: TurnState, schedule: Schedule) -> None:
    turn.snapshot.schedules.remove(schedule)
    try:
        await start(turn, schedule.flow, schedule.values, None, schedule.at)
    except (StoreError, LockLost):
        raise
    except Exception as error:  # A deploy has come between, and there is no caller to refuse.
        why = str(error) if isinstance(error, FlowkitError) else type(error).__name__
        turn.note(f"The scheduled flow {schedule.flow!r} could not start: {why}")
        await hand_over(turn, Transfer(f"the scheduled flow {schedule.flow!r} could not start"))


async def resume(turn: TurnState, answer: Answer) -> None:
    """An answer to the hold, which ends it unless it only says that a call did not happen."""
    await handbacks.hand_back(turn, answer)
    if turn.app.agents and any(task.decision for task in (*turn.snapshot.tasks, *turn.snapshot.calls)):
        await turn.checkpoint()
        await _pick_up_answers(turn)
        await handbacks.go_on(turn)


async def answer(turn: TurnState, interrupt: Interrupt, given: Answer) -> None:
    if interrupt.kind == "handoff":
        await resume(turn, given)
    else:
        await answer_many(turn, [(interrupt, given)])


async def answer_many(turn: TurnState, answers: Sequence[tuple[Interrupt, Answer]]) -> None:
    """All are recorded before any is acted on, so that one refusal leaves every interrupt open."""
    for interrupt, given in answers:
        if interrupt.audience == "customer" and isinstance(given.value, dict):
            await guards.screen_edits(turn, interrupt.arguments or {}, given.value)
    for interrupt, given in answers:
        verdicts.record(turn, interrupt, given)
    if turn.app.agents and turn.snapshot.pending:
        await turn.checkpoint()  # The answers are safe before any of the author's code runs.
        await _pick_up_answers(turn)


async def carry_on(turn: TurnState, *, answering: bool = False) -> None:
    """Work that needs no message: a turn that was cut off, deadlines, and what was saved without the app.

    `answering` says that the turn which was cut off was a customer's, who is owed a reply.
    """
    continuation, turn.snapshot.continuation = turn.snapshot.continuation, None
    if turn.snapshot.turn:
        await _finish_talking(turn, answering=answering)
    if continuation:
        await handbacks.take_up(turn, continuation)
    elif turn.snapshot.turn:
        await handbacks.go_on(turn)
    if answering:
        break_silence(turn)
    was_held = turn.hold
    verdicts.expire(turn)
    if was_held and not turn.hold:
        await handbacks.go_on(turn)
    await _pick_up_answers(turn)


async def _finish_talking(turn: TurnState, *, answering: bool) -> None:
    """What a model, or an agent that had just taken over, was doing when the turn was cut off."""
    snapshot = turn.snapshot
    cut_off = [talk for talk in snapshot.talks if not talk.tasks or not all(task.interrupt for task in talk.tasks)]
    if answering and (cut_off or snapshot.arriving):
        lines = history.lines_of(snapshot.seen, await history.events_of(turn, snapshot.seen))
        for line in [line for line in lines if line.role == "customer"][-1:]:
            turn.heard, turn.heard_seq = None if line.text in (MASK, history.BLOCKED) else line.text, line.seq
    for talk in cut_off:
        await _pursue(turn, talk)
    if snapshot.arriving:
        await advance(turn)


async def _pursue(turn: TurnState, talk: Talk) -> None:
    await reconcile(turn)
    await advance(turn, await safely(loop.pursue(turn, talk)))
    turn.say()


async def _pick_up_answers(turn: TurnState) -> None:
    snapshot = turn.snapshot
    for talk in [talk for talk in snapshot.talks if any(task.decision for task in talk.tasks)]:
        turn.spoke = False
        await _pursue(turn, talk)
    while task := next((task for task in snapshot.tasks if task.parked and task.decision), None):
        await reconcile(turn)  # First the others, whose trouble is no reason to hold this one back.
        snapshot.to_front(task)
        assert task.decision
        verdict, run, node = task.decision.verdict, task.runs[-1], task.runs[-1].node
        task.parked, task.background, turn.spoke = False, True, False
        if await reconcile(turn):
            await advance(turn)
        turn.say()
        # The customer was promised word of how it ended, even if the flow has no reply for that.
        made = any(step.node == node and step.effect for step in run.trail)
        if made and verdict != "skip" and not turn.spoke:
            turn.say(turn.phrase("went_through"))
