"""The one path to a person, whoever asks for it."""

from copy import deepcopy

from flowkit.authoring.nodes import HUMAN
from flowkit.engine.outcomes import Transfer
from flowkit.engine.turn import TurnState
from flowkit.state.text import shorten, storable
from flowkit.state.views import values_of

MAX_MISSES = 3

_RECENT_MESSAGES = 10


async def hand_over(turn: TurnState, transfer: Transfer) -> None:
    """Hold the conversation. The flow stays where it is, in case the operator wants it to go on."""
    if turn.status == "held":
        return
    snapshot = turn.snapshot
    if turn.owes_words:
        turn.say(turn.phrase("handoff"))
    reason, queue = shorten(transfer.reason, 2000), transfer.queue and storable(transfer.queue)
    turn.emit("handoff", source=turn.agent.name, target=HUMAN.value, reason=reason, queue=queue)
    stored = await turn.journal.last_messages(_RECENT_MESSAGES)
    messages = {event.seq: event for event in (*stored, *turn.events) if event.type == "message"}
    recent = [{"role": event.role or "", "text": shorten(event.text, 500)} for event in messages.values()]
    turn.open_interrupt(
        "handoff",
        reason,
        verdicts=("resume", "continue"),
        queue=queue,
        flow=snapshot.task.runs[0].flow if snapshot.task else None,
        values=deepcopy(values_of(snapshot.task)),
        recent=tuple(recent[-_RECENT_MESSAGES:]),
    )
    snapshot.aside, turn.missed = None, False
    if snapshot.run:
        snapshot.run.question = None


def out_of_patience(turn: TurnState) -> Transfer | None:
    """Asked before any question is put again."""
    if not turn.missed or turn.snapshot.misses + 1 < MAX_MISSES:
        return None
    turn.preface(turn.phrase("give_up"))
    return Transfer(f"{MAX_MISSES} messages in a row were not understood")
