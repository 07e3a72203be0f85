"""Asks questions."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC

from flowkit.authoring.formatting import join_words
from flowkit.engine.turn.outcomes import Outcome, Transfer, Wait
from flowkit.engine.turn.state import TurnState
from flowkit.state.snapshot import Question, Run, Task

MAX_MISSES = 3


def ask(turn: TurnState, run: Run, question: Question) -> Outcome:
    """Put a flow's question, unless the flow is going on from an answer while the customer is busy elsewhere."""
    if transfer := out_of_patience(turn):
        return transfer
    task = turn.snapshot.task
    if task and put_behind(turn, task):
        turn.say()
        return Wait()
    if task and task.background:
        task.background, task.opened_at = False, turn.now.astimezone(UTC)
    announce_queued(turn)
    run.question, turn.snapshot.clarification = turn.ask(question), None  # A yes is to whatever was asked last.
    turn.snapshot.secret_asked |= question.secret
    return Wait()


def announce_queued(turn: TurnState) -> None:
    """Before a question, tell the customer which of their requests are waiting their turn."""
    untold = [task for task in reversed(turn.snapshot.tasks) if task.queued == "untold"]
    for task in untold:
        task.queued = "told"
    if untold:
        labels = dict.fromkeys(f'"{turn.flow_label(task.runs[0].flow)}"' for task in untold)
        turn.preface(turn.phrase("next_up", flows=join_words(list(labels), turn.locale, "and")))


def put_behind(turn: TurnState, task: Task) -> bool:
    """Whether a task in the background has had to make way. It comes up again when the others have ended."""
    snapshot = turn.snapshot
    if not task.background or not (turn.hold or any(not other.background for other in snapshot.unparked)):
        return False
    snapshot.drop(task)
    snapshot.tasks.insert(0, task)
    return True


def yes_and_no(turn: TurnState) -> list[str]:
    return [turn.phrase("yes"), turn.phrase("no")]


def out_of_patience(turn: TurnState) -> Transfer | None:
    """Asked before any question is put again."""
    if not turn.missed or turn.snapshot.misses + 1 < MAX_MISSES:
        return None
    turn.unsay()
    turn.preface(turn.phrase("give_up"))
    return Transfer(f"{MAX_MISSES} messages in a row were not understood", cause="not_understood")


def clarify(turn: TurnState, question: Question) -> Outcome:
    if transfer := out_of_patience(turn):
        return transfer
    announce_queued(turn)
    turn.snapshot.clarification = turn.ask(question)
    return Wait()


def offer_person(turn: TurnState) -> Outcome:
    return clarify(turn, Question("person", turn.phrase("offer_person"), yes_and_no(turn)))


def too_late(turn: TurnState) -> Outcome:
    turn.preface(turn.phrase("too_late"))
    return offer_person(turn)


@contextmanager
def counting_misses(turn: TurnState, *, late: bool) -> Iterator[None]:
    """Begin the bot's work on a message. One that is `late` is never a miss, and so never the last straw."""
    snapshot, before = turn.snapshot, turn.snapshot.misses
    snapshot.spent, snapshot.made = [], {}
    if late:
        snapshot.misses = min(before, MAX_MISSES - 2)
    yield
    if snapshot.burst or (late and turn.missed):
        snapshot.misses = before
    else:
        snapshot.misses = snapshot.misses + 1 if turn.missed else 0
