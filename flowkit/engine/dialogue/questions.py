"""Asks questions."""

from collections.abc import Iterator
from contextlib import contextmanager

from flowkit.authoring.formatting import join_words
from flowkit.authoring.slots import Kind
from flowkit.engine import masking
from flowkit.engine.turn.outcomes import (
    Outcome,
    Transfer,
    Wait,
)
from flowkit.engine.turn.state import TurnState, yes_and_no
from flowkit.state.snapshot import Question, Task
from flowkit.state.views import question_id

MAX_MISSES = 3


def send_question(turn: TurnState, question: Question) -> Question:
    """Send a question to the customer, and note on it which message that was."""
    turn.reply.say(question.text, question.choices, question_id=question_id(turn.log.seq + 1))
    question.seq, question.unheard = turn.log.seq, False
    if not turn.message.seq:
        turn.snapshot.unprompted = turn.log.seq
    return question


def ask(turn: TurnState, task: Task, question: Question) -> Transfer | Wait:
    """Put a flow's question, unless the flow is going on from an answer while the customer is busy elsewhere."""
    if transfer := give_up_if_stuck(turn):
        return transfer
    if put_behind(turn, task):
        turn.reply.say()
        return Wait()
    if task.background:
        task.background, task.opened_at = False, turn.log.now()
    announce_queued(turn)
    task.runs[-1].question, turn.snapshot.clarification = (
        send_question(turn, question),
        None,
    )  # A yes is to whatever was asked last.
    turn.snapshot.secret_asked |= question.secret
    return Wait()


def announce_queued(turn: TurnState) -> None:
    """Before a question, tell the customer which of their requests are waiting their turn."""
    untold = [task for task in reversed(turn.snapshot.tasks) if task.queued == "untold"]
    for task in untold:
        task.queued = "told"
    if untold:
        labels = dict.fromkeys(f'"{turn.flow_label(task.runs[0].flow)}"' for task in untold)
        turn.reply.preface(turn.phrase("next_up", flows=join_words(list(labels), turn.locale, "and")))


def put_behind(turn: TurnState, task: Task) -> bool:
    """Whether a task in the background has had to make way. It comes up again when the others have ended."""
    snapshot = turn.snapshot
    if not task.background or not (turn.hold or any(not other.background for other in snapshot.unparked)):
        return False
    snapshot.drop(task)
    snapshot.tasks.insert(0, task)
    return True


def give_up_if_stuck(turn: TurnState) -> Transfer | None:
    """Asked before any question is put again."""
    if not turn.message.missed or turn.snapshot.misses + 1 < MAX_MISSES:
        return None
    turn.reply.drop_preface()
    turn.reply.preface(turn.phrase("give_up"))
    return Transfer(f"{MAX_MISSES} messages in a row were not understood", cause="not_understood")


def clarify(turn: TurnState, question: Question) -> Outcome:
    if transfer := give_up_if_stuck(turn):
        return transfer
    announce_queued(turn)
    turn.snapshot.clarification = send_question(turn, question)
    return Wait()


def offer_person(turn: TurnState) -> Outcome:
    return clarify(turn, Question("person", turn.phrase("offer_person"), yes_and_no(turn)))


def too_late(turn: TurnState) -> Outcome:
    turn.reply.preface(turn.phrase("too_late"))
    return offer_person(turn)


@contextmanager
def counting_misses(turn: TurnState, *, crossed_reply: bool) -> Iterator[None]:
    """Begin the bot's work on a message. One that is `late` is never a miss, and so never the last straw."""
    snapshot, before = turn.snapshot, turn.snapshot.misses
    snapshot.spent, snapshot.made = [], {}
    if crossed_reply:
        snapshot.misses = min(before, MAX_MISSES - 2)
    yield
    if snapshot.burst or (crossed_reply and turn.message.missed):
        snapshot.misses = before
    else:
        snapshot.misses = snapshot.misses + 1 if turn.message.missed else 0


def free_text_field(turn: TurnState) -> str | None:
    """Return the name of the field for free text that the open question asks for, if that is all it asks."""
    asked = [] if turn.snapshot.clarification else masking.asked_slots(turn.app, turn.snapshot)
    return asked[0].name if len(asked) == 1 and asked[0].kind is Kind.TEXT else None
