"""The turn for a customer's message: record it, and then have the bot answer unless a person has the conversation."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from flowkit.engine import masking
from flowkit.engine.dialogue.apply import apply_commands
from flowkit.engine.dialogue.forms import understand_value
from flowkit.engine.dialogue.questions import counting_misses
from flowkit.engine.entry import bursts, secret_answers
from flowkit.engine.entry.dispatch import advance, dispatch_message, reject_message
from flowkit.engine.flows.deploys import reconcile
from flowkit.engine.flows.interpreter import safely
from flowkit.engine.tools import guards
from flowkit.engine.turn import metrics
from flowkit.engine.turn.outcomes import Outcome, Wait
from flowkit.engine.turn.state import TurnState
from flowkit.state.errors import LockLost, StoreError
from flowkit.state.secrets import MASK
from flowkit.state.snapshot import Burst, TextAnswer
from flowkit.understanding.commands import Command, SetValue

_TIME_TO_FOLLOW = timedelta(seconds=5)
"""How long a burst is kept for a next message that does not come, as when its process has died."""


async def handle_message(
    turn: TurnState,
    said: str | tuple[str, Any],
    *,
    message_id: str | None,
    early: bool,
    unseen: bool,
    silent: bool,
    attachments: Sequence[str] = (),
    commands: list[Command] | None = None,
    queue: bursts.Queue | None = None,
) -> None:
    """A customer's message, or the id of the open question and a value for it.

    `early`: another turn ended after it was sent. `unseen`: that turn was not a reply to the customer, and asked
    something new. `silent`: a person is about to take over. With a `queue`, it may be read together with others.
    """
    snapshot = turn.snapshot
    text, commands = (said, commands) if isinstance(said, str) else understand_value(turn, *said)
    early = early or bool(snapshot.last_asked and snapshot.last_asked.unheard)
    asking = bool(snapshot.question and snapshot.question.secret)
    secret, snapshot.secret_asked = asking or snapshot.secret_asked, False
    earlier = snapshot.secrecy
    masked = await masking.mask_message(turn, text, await bursts.around(turn, text, queue), whole=secret)
    screened = guards.Screened(text) if secret else await _screen(turn, masked.text, queue)
    _record(turn, MASK if secret else screened.text, message_id, attachments)
    guards.record(turn, screened, "input", message=turn.message.seq)
    if snapshot.burst and (secret or commands or not screened.passed) and not silent:
        await answer_burst(turn)  # This message was expected to join it, and cannot.
        early = True
    burst, snapshot.burst = snapshot.burst, None
    if turn.hold and not (turn.hold.taken_at or silent):
        turn.log.emit("message", "customer", role="bot", text=turn.phrase("held"))
    if turn.hold or silent:
        return
    while snapshot.unheard:
        turn.reply.say(snapshot.unheard.pop(0))
    turn.reply.spoke = False
    if attachments:
        turn.reply.say(turn.phrase("attachment"))
        if not (text.strip() or snapshot.last_asked):
            return
    # A secret whose question has been overtaken must not become the answer to another.
    text = "" if secret and not asking else (burst.text if burst else "") + screened.text
    early, late = early or bool(burst and burst.early), burst.late if burst else bool(queue and queue.late)
    turn.message.text = None if secret or screened.block else text
    has_mask = MASK in text and not secret
    is_queued = screened.passed and not (secret or commands or unseen)
    alone = bool(has_mask or attachments)
    as_usual = partial(dispatch_message, turn, text, early=early, unseen=unseen)
    if has_mask:
        as_usual = partial(secret_answers.dispatch_masked, turn, text, masked, earlier, early=early, unseen=unseen)
    outcome: Outcome | None = None
    with counting_misses(turn, late=late):
        if not await reconcile(turn):
            pass
        elif not screened.passed:
            outcome = reject_message(turn, screened)
        elif commands and not screened.rewritten:
            commands = commands if secret else await secret_answers.in_form(turn, commands, masked)
            outcome = await safely(_apply(turn, commands))
        elif queue and is_queued:
            outcome = await safely(
                _attend_in_queue(turn, text, queue, burst, as_usual, early=early, late=late, alone=alone)
            )
        else:
            outcome = await safely(as_usual())
        if alone or not (queue and is_queued):
            snapshot.text_answer = None
        if outcome and not snapshot.burst:
            secret_answers.seal_given(turn)
            await advance(turn, outcome)
    if not snapshot.burst:
        ensure_reply(turn)


async def answer_burst(turn: TurnState) -> None:
    """Answer stored messages without the one that was to follow. That may have taken back a yes, so none counts."""
    snapshot = turn.snapshot
    burst, snapshot.burst, snapshot.text_answer = snapshot.burst, None, None
    if burst is None or turn.hold:
        return
    turn.message.text, turn.message.seq = burst.text.strip() or None, burst.seq
    with counting_misses(turn, late=True):
        if await reconcile(turn):
            await advance(turn, await safely(dispatch_message(turn, burst.text.strip(), early=True, unseen=False)))
    ensure_reply(turn)


def ensure_reply(turn: TurnState) -> None:
    """A customer who has written hears something, unless the turn was stopped."""
    run = turn.snapshot.run
    turn.reply.say()
    if not (turn.reply.spoke or turn.hold or turn.stopped or (run and run.halted)):
        turn.reply.say(turn.phrase("okay"))


async def _apply(turn: TurnState, commands: list[Command]) -> Outcome:
    """Apply commands that came as data, and not as text, to the open question."""
    return apply_commands(turn, commands, turn.snapshot.task)


async def _screen(turn: TurnState, text: str, queue: bursts.Queue | None) -> guards.Screened:
    known = queue.screened.pop((turn.agent.name, text), None) if queue else None
    return known or await guards.screen(turn, turn.agent.input_guards, text)


def _record(turn: TurnState, text: str, message_id: str | None, attachments: Sequence[str]) -> None:
    turn.log.emit("message", "customer", role="customer", text=text, message_id=message_id)
    turn.message.seq = turn.log.seq
    for link in (masking.mask_link(turn, link) for link in attachments):
        turn.log.note(f"The customer attached {link}", attachment=link)
    metrics.began(turn)
    if hold := turn.hold:
        turn.interrupts.update(hold, unanswered=hold.unanswered + 1)


async def _attend_in_queue(
    turn: TurnState,
    text: str,
    queue: bursts.Queue,
    burst: Burst | None,
    as_usual: Callable[[], Awaitable[Outcome]],
    *,
    early: bool,
    late: bool,
    alone: bool,
) -> Outcome:
    """Keep the text for the next message, or add it to the last answer, or else deal with it as usual.

    A message with a secret or an attachment stands `alone`: it is kept only if it is a yes that must not count.
    """
    snapshot, run, answer = turn.snapshot, turn.snapshot.run, turn.snapshot.text_answer
    adds = late and not alone and await bursts.adds_to_last_answer(turn, text, queue)
    count = burst.count + 1 if burst else 1
    waiting = await queue.behind()
    try:
        kept = (
            await bursts.text_to_keep(turn, text, queue, waiting, count=count, adds=adds, alone=alone)
            if waiting
            else None
        )
    except (StoreError, LockLost):
        raise
    except Exception:  # An author's reader or router has failed. The turn of the message that causes it reports that.
        kept = None
    if kept is not None:
        due_at = turn.log.now() + _TIME_TO_FOLLOW
        snapshot.burst = Burst(kept, count, turn.message.seq, waiting[0].key, due_at, early, late)
        turn.message.seq = 0  # So that the last turn can still tell how long the customer had been silent.
        turn.reply.say()
        return Wait()
    if adds and run and answer:
        return await _apply(turn, [SetValue(answer.field, f"{run.given[answer.field]}\n{text.strip()}")])
    field, snapshot.text_answer = bursts.free_text_field(turn), None
    outcome = await as_usual()
    if field and run and run.given.get(field) == text.strip():
        snapshot.text_answer = TextAnswer(field, queue.question_id)
    return outcome
