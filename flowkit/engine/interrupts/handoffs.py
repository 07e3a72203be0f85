"""Passes the conversation to a person or to another agent. Every transfer comes through here."""

from flowkit.authoring.nodes import HUMAN
from flowkit.engine.interrupts import failures
from flowkit.engine.interrupts.teams import record_handoff, transfer_to_agent
from flowkit.engine.turn import metrics
from flowkit.engine.turn.outcomes import Transfer
from flowkit.engine.turn.questions import drop_questions
from flowkit.engine.turn.state import TurnState
from flowkit.state.interrupts import Interrupt
from flowkit.state.snapshot import Task
from flowkit.state.text import shorten, storable
from flowkit.state.views import values_of

_RECENT_MESSAGES = 10


async def hand_over(turn: TurnState, transfer: Transfer, leaving: Task | None = None) -> None:
    """Carry out a transfer. A person gets the flow as it stands, whereas a transfer to an agent ends `leaving`."""
    if transfer.to != HUMAN and not turn.hold:
        if (problem := await transfer_to_agent(turn, transfer, leaving)) is None:
            return
        transfer, turn.reply.spoke = Transfer(f"{problem} (last: {transfer.reason})"), False
    # If a task has just been parked on an unknown outcome, the transfer is for it and not for the task in progress.
    task = None if failures.unlisted(turn.snapshot) else turn.snapshot.task
    if turn.hold:
        turn.reply.say()
        whom = "a person" if transfer.to == HUMAN else transfer.to
        queue = f" (queue {transfer.queue})" if transfer.queue else ""
        turn.log.note(f"The bot would have passed this to {whom}{queue}: {transfer.reason}", values=values_of(task))
        # Continuing a hold is for the flow that it shows, and must not take another past its own handoff.
        if task and task.background and len(turn.snapshot.unparked) > 1:
            turn.snapshot.drop(task)
    if task:
        task.background = False
    if turn.hold:
        return
    if turn.reply.has_preface or not turn.reply.spoke:
        turn.reply.say(turn.phrase("handoff"))
    for queued in (other for other in reversed(turn.snapshot.tasks) if other.queued and other is not task):
        turn.log.note(f"The customer has also asked for flow {queued.runs[0].flow!r}.", values=values_of(queued))
    await open_hold(turn, transfer, notify=True)


async def open_hold(turn: TurnState, transfer: Transfer, *, notify: bool) -> Interrupt:
    snapshot = turn.snapshot
    reason, queue = shorten(transfer.reason, 2000), transfer.queue and storable(transfer.queue)
    record_handoff(turn, HUMAN.value, reason, queue)
    cause = transfer.cause or ("error" if any(event.type == "error" for event in turn.log.events) else "other")
    metrics.handed_off(turn, cause)
    snapshot.pair, snapshot.bounces, snapshot.arriving = [], 0, False
    stored = await turn.transaction.last_messages(_RECENT_MESSAGES)
    messages = {event.seq: event for event in (*stored, *turn.log.events) if event.type == "message"}
    recent = [{"role": event.role or "", "text": shorten(event.text, 500)} for event in messages.values()]
    drop_questions(turn)
    for task in snapshot.tasks:
        task.runs[-1].question = None
    unknown = next(iter(failures.unlisted(snapshot)), None)
    about = {
        "verdicts": ("resume", "continue"),
        "flow": snapshot.task.runs[0].flow if snapshot.task else None,
        "values": values_of(snapshot.task),
    }
    hold = turn.interrupts.open(
        "handoff",
        reason,
        notify=notify,
        expires=None if unknown else transfer.expires,
        cause=cause.partition(" ")[0],
        queue=queue,
        assignee=transfer.assignee,
        recent=tuple(recent[-_RECENT_MESSAGES:]),
        **(failures.details(unknown, "handoff") if unknown else about),
    )
    if unknown:
        unknown.interrupt = hold.id
    return hold
