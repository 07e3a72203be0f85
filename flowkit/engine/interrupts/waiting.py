"""What all interrupts of a flow share: opening one, withdrawing it, and putting off a question."""

from datetime import timedelta
from typing import Any

from flowkit.engine.turn.state import TurnState
from flowkit.state.secrets import masked
from flowkit.state.snapshot import Task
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
