"""The turn for a customer's message: record it, and then have the bot answer unless a person has the conversation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from flowkit.engine import guards, masking, tallies
from flowkit.engine.deploys import reconcile
from flowkit.engine.dialogue import secret_answers
from flowkit.engine.dialogue.dispatch import attend, obey, turn_away
from flowkit.engine.interpreter import advance, safely
from flowkit.engine.questions import understand_value
from flowkit.engine.turn import TurnState
from flowkit.state.secrets import MASK
from flowkit.understanding.commands import Command


async def hear(
    turn: TurnState,
    said: str | tuple[str, Any],
    *,
    message_id: str | None,
    early: bool,
    unseen: bool,
    silent: bool,
    attachments: Sequence[str] = (),
    commands: list[Command] | None = None,
) -> None:
    """A customer's message, or the id of the open question and a value for it.

    `early`: another turn ended after it was sent. `unseen`: that turn was not a reply to the customer, and asked
    something new. `silent`: a person is about to take over.
    """
    snapshot = turn.snapshot
    text, commands = (said, commands) if isinstance(said, str) else understand_value(turn, *said)
    early = early or bool(snapshot.last_asked and snapshot.last_asked.unheard)
    asking = bool(snapshot.question and snapshot.question.secret)
    secret, snapshot.secret_asked = asking or snapshot.secret_asked, False
    earlier = snapshot.secrecy
    masked = await masking.mask_message(turn, text, whole=secret)
    screened = await guards.screen(turn, () if secret else turn.agent.input_guards, text if secret else masked.text)
    turn.emit("message", "customer", role="customer", text=MASK if secret else screened.text, message_id=message_id)
    turn.heard_seq = turn.seq
    for link in (masking.mask_link(turn, link) for link in attachments):
        turn.note(f"The customer attached {link}", attachment=link)
    tallies.began(turn)
    if hold := turn.hold:
        turn.update_interrupt(replace(hold, unanswered=hold.unanswered + 1))
    guards.record(turn, screened, "input", message=turn.heard_seq)
    if turn.hold and not (turn.hold.taken_at or silent):
        turn.emit("message", "customer", role="bot", text=turn.phrase("held"))
    if turn.hold or silent:
        return
    while snapshot.unheard:
        turn.say(snapshot.unheard.pop(0))
    turn.spoke = False
    if attachments:
        turn.say(turn.phrase("attachment"))
        if not (text.strip() or snapshot.last_asked):
            return
    snapshot.spent, snapshot.made = [], {}
    turn.heard = None if secret or screened.block else screened.text
    if await reconcile(turn):
        # A secret whose question has been overtaken must not become the answer to another.
        text = "" if secret and not asking else screened.text
        if not screened.passed:
            outcome = turn_away(turn, screened)
        elif commands and not screened.rewritten:
            outcome = await safely(obey(turn, commands if secret else secret_answers.in_form(turn, commands, masked)))
        elif MASK in text and not secret:
            outcome = await safely(secret_answers.attend(turn, text, masked, earlier, early=early, unseen=unseen))
        else:
            outcome = await safely(attend(turn, text, early=early, unseen=unseen))
        await advance(turn, outcome)
    snapshot.misses = snapshot.misses + 1 if turn.missed else 0
    break_silence(turn)


def break_silence(turn: TurnState) -> None:
    """A customer who has written hears something, unless the turn was stopped."""
    run = turn.snapshot.run
    turn.say()
    if not (turn.spoke or turn.hold or turn.stopped or (run and run.halted)):
        turn.say(turn.phrase("okay"))
