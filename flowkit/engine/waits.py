"""What all interrupts of a flow share: opening one, withdrawing it, and putting off a question."""

from datetime import UTC, timedelta
from typing import Any

from flowkit.authoring.saying import join_words
from flowkit.engine.handoffs import out_of_patience
from flowkit.engine.outcomes import Outcome, Wait
from flowkit.engine.turn import TurnState
from flowkit.state.secrets import masked
from flowkit.state.snapshot import Question, Run, Task
from flowkit.state.views import values_of

OF_A_FLOW = ("approval", "input", "failure")


def wait_on(
    turn: TurnState, task: Task, kind: str, message: str, *, expires: timedelta | None = None, **details: Any
) -> None:
    """Open an interrupt. One for staff parks the task, and one for the customer leaves it in the conversation."""
    task.unpark()
    withdraw_unwanted(turn)
    run = task.runs[-1]
    if intent := run.intent:
        details |= {"tool": intent.tool, "tool_call_id": intent.id, "arguments": masked(intent.arguments)}
    for_staff = details.get("audience") != "customer"
    values = values_of(task) if for_staff else {}
    flow = task.runs[0].flow if run.node else None  # A model's call is in none.
    interrupt = turn.open_interrupt(kind, message, expires=expires, flow=flow, values=values, **details)
    task.interrupt, task.parked, run.question = interrupt.id, for_staff, None


def withdraw_unwanted(turn: TurnState) -> None:
    """Close each interrupt whose flow has been cancelled, or has gone back to change what it asked about.

    Whatever drops or moves a flow need not know about interrupts, as this runs before every commit.
    """
    for interrupt in [interrupt for interrupt in turn.interrupts if interrupt.kind in OF_A_FLOW]:
        task = turn.snapshot.waiting_on(interrupt.id)
        if task and not task.parked and task.runs[-1].intent is None:
            task.unpark()
        if task is None or task.interrupt is None:
            turn.close_interrupt(interrupt, "withdrawn")


def amendable(turn: TurnState) -> list[Task]:
    """The flows that wait on staff and that the customer may still correct or cancel, oldest first."""
    kinds = {interrupt.id: interrupt.kind for interrupt in turn.interrupts if interrupt.audience == "staff"}
    return [task for task in turn.snapshot.tasks if kinds.get(task.interrupt or "") in ("approval", "input")]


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
    run.question, turn.snapshot.aside = turn.ask(question), None  # A yes is to whatever was asked last.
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
