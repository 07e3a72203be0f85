"""Keeping an unknown outcome in the inbox until a person says what happened. None of this needs the app.

The doubt is kept on the call's intent, and its task stays parked. One open interrupt always shows it: the hold that
the call caused, or else a failure. When that interrupt closes without settling the doubt, another is opened.
"""

from dataclasses import replace
from typing import Any

from flowkit.engine import workers
from flowkit.engine.turn import TurnState
from flowkit.state.interrupts import Interrupt
from flowkit.state.secrets import masked
from flowkit.state.snapshot import Intent, Snapshot, Task
from flowkit.state.views import values_of

RISKY = ("retry", "did_not_happen")
"""The verdicts after which the effect could happen twice, if the first call is still at work."""


def unlisted(snapshot: Snapshot) -> list[Task]:
    """The tasks with an unknown outcome that no interrupt shows yet."""
    waiting = (task for task in (*snapshot.tasks, *snapshot.calls) if task.parked)
    return [task for task in waiting if not (task.interrupt or task.decision) and _doubted(task)]


def list_all(turn: TurnState) -> None:
    """Open a failure for each unknown outcome that is not in the inbox. This runs before every commit."""
    for task in unlisted(turn.snapshot):
        intent = _doubted(task)
        assert intent and intent.doubt
        task.interrupt = turn.open_interrupt("failure", intent.doubt.message, **details(task, "failure")).id


def details(task: Task, kind: str) -> dict[str, Any]:
    """The attributes of the interrupt that shows a task's unknown outcome."""
    intent = _doubted(task)
    assert intent and intent.doubt
    doubt = intent.doubt
    verdicts = [verdict for verdict in doubt.verdicts if not (intent.finished and verdict in RISKY)]
    return {
        "verdicts": (*verdicts, "resume" if kind == "handoff" else "fail"),
        "flow": task.runs[0].flow if task.runs[-1].node else None,  # A model's call is in no flow.
        "values": values_of(task),
        "tool": intent.tool,
        "tool_call_id": intent.id,
        "arguments": masked(intent.arguments),
        "description": doubt.description,
        "response_schema": doubt.response_schema,
        "unknown_outcome": True,
        "running": doubt.running,
        "worker": intent.worker if doubt.running else None,
        "late_result": masked(doubt.late_result),
    }


def attach_late_result(turn: TurnState, call_id: str, report: dict[str, Any]) -> None:
    """Show staff how a call ended after its outcome had been flagged as unknown."""
    for task in (*turn.snapshot.tasks, *turn.snapshot.calls):
        if (intent := _doubted(task)) and intent.doubt and intent.id == call_id:
            intent.doubt.running, intent.doubt.late_result = False, report
            intent.finished = report["status"] in ("ok", "unusable")  # A finished call never runs again.
            for item in [item for item in turn.interrupts if item.id == task.interrupt]:
                turn.update_interrupt(replace(item, **details(task, item.kind)))


def as_shown(item: Interrupt) -> Interrupt:
    """While the call may be running, the risky verdicts are left out, as they need `force`."""
    if workers.is_running(item):
        return replace(item, verdicts=tuple(verdict for verdict in item.verdicts if verdict not in RISKY))
    return replace(item, running=False) if item.running else item


def _doubted(task: Task) -> Intent | None:
    intent = task.runs[-1].intent
    return intent if intent and intent.doubt else None
