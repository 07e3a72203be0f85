"""Failures that staff decide: an unknown outcome, and an error under `on_error=REVIEW`."""

from typing import Any

from flowkit.authoring.nodes import HUMAN, Action
from flowkit.authoring.optional import can_do_without
from flowkit.authoring.shapes import digest
from flowkit.authoring.tools import Tool
from flowkit.engine import doubts, workers
from flowkit.engine.calls import Result, as_json, new_intent, report_of
from flowkit.engine.invoke import CutOff, Returned, left_unfinished
from flowkit.engine.outcomes import Moved, Outcome, Transfer
from flowkit.engine.reporting import record_error
from flowkit.engine.trail import did_anything
from flowkit.engine.turn import TurnState
from flowkit.engine.waits import wait_on
from flowkit.state.secrets import scrub
from flowkit.state.snapshot import Doubt, Task

MAX_RETRIES = 3
"""Of one node in one run."""
MAX_DECISIONS = 10
"""In one run."""


def park_unknown(turn: TurnState, task: Task, node: Action | None, cut: CutOff | None = None) -> Moved | Transfer:
    """Leave a call of unknown outcome for staff. If the tool raised under the default `on_error`, that is a handoff.

    Without `cut`, the call was found unfinished in the store. Without `node`, a deploy has removed the action.
    """
    run = task.runs[-1]
    intent = run.intent
    assert intent
    cut = cut or left_unfinished(intent)
    if cut.still_running and node:
        turn.journal.follow(intent.id, node.tool, cut.still_running)
    if cut.error:
        record_error(turn, cut.error, flow=run.flow if run.node else None, node=run.node or None, tool=intent.tool)
    doubt_call(turn, task, node, cut.why)
    turn.unsay()
    turn.preface(turn.phrase("unknown_outcome"))
    if cut.error and node and node.on_error is HUMAN:
        return to_a_person(turn, task)
    doubts.list_all(turn)
    turn.say()
    return Moved()


def doubt_call(turn: TurnState, task: Task, node: Action | None, why: str) -> None:
    """Record that nobody knows the outcome of a task's call, and park the task."""
    run = task.runs[-1]
    intent = run.intent
    assert intent
    intent.doubt = Doubt(
        scrub(
            f"The outcome of {intent.tool} is unknown: {why}. It may or may not have happened. "
            f"Look for it in the system that it calls (idempotency key {intent.id})."
        ),
        ["went_through", "did_not_happen", *(_verdicts(turn, task, node) if node else ())],
        turn.phrase(not_done_phrase(task)),
        node.tool.description if node else None,
        node.tool.result.schema if node else None,
        running=workers.may_be_running(intent.worker, intent.id),
        late_result=intent.doubt.late_result if intent.doubt and intent.finished else None,
    )
    task.interrupt, task.parked, task.decision, run.question = None, True, None, None


def not_done_phrase(task: Task) -> str:
    """Name the phrase that tells the customer of a failed call, which depends on whether earlier calls went through.

    A customer who heard only that it did not go through would ask again for the part that did.
    """
    return "partly_happened" if any(map(did_anything, task.runs)) else "did_not_happen"


def to_a_person(turn: TurnState, task: Task) -> Moved | Transfer:
    """Hold the conversation over an unknown outcome. If it is held already, the outcome is an item of its own."""
    intent = task.runs[-1].intent
    assert intent and intent.doubt
    task.interrupt, task.parked = None, True
    if not turn.hold:
        return Transfer(intent.doubt.message, cause="error")
    doubts.list_all(turn)
    turn.say()
    return Moved()


def review(turn: TurnState, task: Task, node: Action, problem: str) -> Outcome:
    run = task.runs[-1]
    if run.intent and run.intent.doubt:
        return park_unknown(turn, task, node, CutOff(problem.rstrip(".")))
    if run.decisions >= MAX_DECISIONS:
        return Transfer(f"{problem} (this run has already had {MAX_DECISIONS} verdicts)")
    run.intent = run.intent or new_intent(node.tool, {})
    run.intent.signature = digest([node.name, problem])
    verdicts = (*_verdicts(turn, task, node), "fail")
    standing = run.standing.get(run.intent.signature)
    if standing and standing.verdict in verdicts:
        turn.note(f"The verdict {standing.verdict!r} on an earlier failure like this one stands.")
        turn.unsay()
        task.decision = standing
    else:
        wait_on(
            turn,
            task,
            "failure",
            problem,
            expires=node.expires,
            verdicts=verdicts,
            description=node.tool.description,
            response_schema=node.tool.result.schema,
        )
        turn.say(turn.phrase("in_review"))
    return Moved()


async def attach_late_result(turn: TurnState, call_id: str, tool: Tool[..., Any], ending: Result) -> None:
    """A call that timed out has ended after all."""
    report = report_of(as_json(turn, tool, ending.value) if isinstance(ending, Returned) else ending)
    turn.emit("tool_result", tool=tool.name, tool_call_id=call_id, late=True, **report)
    doubts.attach_late_result(turn, call_id, report)


async def attach_lost_result(turn: TurnState, call_id: str, report: dict[str, Any]) -> None:
    """A call ended in a turn that could not be stored, as when its worker was frozen for longer than its lease."""
    for item in [item for item in turn.interrupts if item.unknown_outcome and item.tool_call_id == call_id]:
        turn.emit("tool_result", tool=item.tool, tool_call_id=call_id, late=True, **report)
        doubts.attach_late_result(turn, call_id, report)


def can_skip(turn: TurnState, task: Task, node: Action) -> bool:
    """Whether the flow can go on from an action with None as its result."""
    return can_do_without(turn.flow_of(task.runs[-1]), node, returns=len(task.runs) > 1)


def _verdicts(turn: TurnState, task: Task, node: Action) -> list[str]:
    run = task.runs[-1]
    assert run.intent
    spent = run.retries.get(node.name, 0) >= MAX_RETRIES or run.decisions >= MAX_DECISIONS
    allowed = {
        "retry": not (spent or run.intent.finished),
        "substitute": not node.tool.result.has_secrets,  # Answers are kept, and shown to staff.
        "skip": can_skip(turn, task, node),
        "end_stream": node.tool.streams and bool(run.intent.chunks),
    }
    return [verdict for verdict in allowed if allowed[verdict]]
