"""Puts two kinds of failure before staff: a call with an unknown outcome, and an error under `on_error=REVIEW`."""

from dataclasses import replace
from typing import Any

from flowkit.authoring.nodes import HUMAN, Action
from flowkit.authoring.optional_results import can_do_without
from flowkit.authoring.shapes import digest
from flowkit.authoring.tools import Tool
from flowkit.engine.runs.history import had_effect
from flowkit.engine.tools import workers
from flowkit.engine.tools.invocation import CutOff, Returned, left_unfinished
from flowkit.engine.tools.journal import Result, as_json, new_intent, report_of
from flowkit.engine.turn.outcomes import Continue, Outcome, Suspend, Transfer
from flowkit.engine.turn.state import TurnState
from flowkit.state.interrupts import RISKY, Interrupt
from flowkit.state.secrets import masked, scrub
from flowkit.state.snapshot import Snapshot, Task, UnknownOutcome
from flowkit.state.views import values_of

MAX_RETRIES = 3
"""Staff may retry one node this many times in one run."""
MAX_DECISIONS = 10
"""A run takes this many verdicts on failures before its next error goes to a person as a handoff."""


def park_unknown(turn: TurnState, task: Task, node: Action | None, cut: CutOff | None = None) -> Continue | Transfer:
    """Park a task whose call has an unknown outcome, and put the call before staff.

    If the tool raised under the default `on_error`, the whole conversation goes to a person. `cut` is None if the call
    was found unfinished in the store, and `node` is None if a deploy has removed the action.
    """
    run = task.runs[-1]
    intent = run.intent
    assert intent
    cut = cut or left_unfinished(intent)
    if cut.still_running and node:
        turn.transaction.follow(intent.id, node.tool, cut.still_running)
    if cut.error:
        turn.log.error(cut.error, flow=run.flow if run.node else None, node=run.node or None, tool=intent.tool)
    mark_unknown(turn, task, node, cut.why)
    turn.reply.drop_preface()
    turn.reply.preface(turn.phrase("unknown_outcome"))
    if cut.error and node and node.on_error is HUMAN:
        return hold_for_unknown(turn, task)
    open_unlisted(turn)
    turn.reply.say()
    return Continue()


def mark_unknown(turn: TurnState, task: Task, node: Action | None, why: str) -> None:
    """Record that nobody knows the outcome of a task's call, and park the task."""
    run = task.runs[-1]
    intent = run.intent
    assert intent
    intent.unknown_outcome = UnknownOutcome(
        scrub(
            f"The outcome of {intent.tool} is unknown: {why}. It may or may not have happened. "
            f"Look for it in the system that it calls (idempotency key {intent.id})."
        ),
        ["went_through", "did_not_happen", *(_verdicts(turn, task, node) if node else ())],
        turn.phrase(not_done_phrase(task)),
        node.tool.description if node else None,
        node.tool.result.schema if node else None,
        running=workers.may_be_running(intent.worker, intent.id),
        late_result=intent.unknown_outcome.late_result if intent.unknown_outcome and intent.finished else None,
    )
    task.interrupt, task.parked, task.decision, run.question = None, True, None, None


def not_done_phrase(task: Task) -> str:
    """Name the phrase that tells the customer of a failed call, which depends on whether earlier calls went through.

    A customer who heard only that it did not go through would ask again for the part that did.
    """
    return "partly_happened" if any(map(had_effect, task.runs)) else "did_not_happen"


def hold_for_unknown(turn: TurnState, task: Task) -> Continue | Transfer:
    """Return a transfer to a person for an unknown outcome. During a hold, open a "failure" interrupt instead."""
    intent = task.runs[-1].intent
    assert intent and intent.unknown_outcome
    task.interrupt, task.parked = None, True
    if not turn.hold:
        return Transfer(intent.unknown_outcome.message, cause="error")
    open_unlisted(turn)
    turn.reply.say()
    return Continue()


def review(turn: TurnState, task: Task, node: Action, problem: str) -> Outcome:
    """Ask staff for a verdict on an action's error, unless a sticky verdict already covers it."""
    run = task.runs[-1]
    if run.intent and run.intent.unknown_outcome:
        return park_unknown(turn, task, node, CutOff(problem.rstrip(".")))
    if run.decisions >= MAX_DECISIONS:
        return Transfer(f"{problem} (this run has already had {MAX_DECISIONS} verdicts)")
    run.intent = run.intent or new_intent(node.tool, {})
    run.intent.signature = digest([node.name, problem])
    verdicts = (*_verdicts(turn, task, node), "fail")
    standing = run.standing.get(run.intent.signature)
    if standing and standing.verdict in verdicts:
        turn.log.note(f"The verdict {standing.verdict!r} on an earlier failure like this one stands.")
        turn.reply.drop_preface()
        task.decision = standing
        return Continue()
    about: dict[str, Any] = {"description": node.tool.description, "response_schema": node.tool.result.schema}
    about |= {"expires": node.expires, "verdicts": verdicts}
    return Suspend("failure", problem, about, turn.phrase("in_review"))


async def attach_late_result(turn: TurnState, call_id: str, tool: Tool[..., Any], ending: Result) -> None:
    """Record the result of a call that timed out and has now ended."""
    report = report_of(as_json(turn, tool, ending.value) if isinstance(ending, Returned) else ending)
    _record_late_result(turn, call_id, tool.name, report)


async def attach_lost_result(turn: TurnState, call_id: str, report: dict[str, Any]) -> None:
    """Record the result of a call whose turn could not be stored, as when its worker froze and lost its lease."""
    for item in turn.interrupts:
        if item.unknown_outcome and item.tool_call_id == call_id:
            _record_late_result(turn, call_id, item.tool, report)


def can_skip(turn: TurnState, task: Task, node: Action) -> bool:
    return can_do_without(turn.flow_of(task.runs[-1]), node, returns=len(task.runs) > 1)


def _verdicts(turn: TurnState, task: Task, node: Action) -> list[str]:
    run = task.runs[-1]
    assert run.intent
    spent = run.retries.get(node.name, 0) >= MAX_RETRIES or run.decisions >= MAX_DECISIONS
    allowed = {
        "retry": not (spent or run.intent.finished),
        "substitute": not node.tool.result.has_secrets,  # An answer is stored and shown to staff.
        "skip": can_skip(turn, task, node),
        "end_stream": node.tool.streams and bool(run.intent.chunks),
    }
    return [verdict for verdict in allowed if allowed[verdict]]


def unlisted(snapshot: Snapshot) -> list[Task]:
    """Return the tasks with an unknown outcome that no interrupt shows yet."""
    waiting = (task for task in snapshot.tasks_and_calls if task.parked and not (task.interrupt or task.decision))
    return [task for task in waiting if (intent := task.runs[-1].intent) and intent.unknown_outcome]


def open_unlisted(turn: TurnState) -> None:
    """Open a "failure" interrupt for each unknown outcome that lacks one. The runtime calls this at every commit."""
    for task in unlisted(turn.snapshot):
        intent = task.runs[-1].intent
        assert intent and intent.unknown_outcome
        task.interrupt = turn.interrupts.open("failure", intent.unknown_outcome.message, **details(task, "failure")).id


def details(task: Task, kind: str) -> dict[str, Any]:
    """Return the attributes of the interrupt that shows a task's unknown outcome."""
    intent = task.runs[-1].intent
    assert intent and intent.unknown_outcome
    unknown = intent.unknown_outcome
    verdicts = [verdict for verdict in unknown.verdicts if not (intent.finished and verdict in RISKY)]
    return {
        "verdicts": (*verdicts, "resume" if kind == "handoff" else "fail"),
        "flow": task.runs[0].flow if task.runs[-1].node else None,  # A model's call is in no flow.
        "values": values_of(task),
        "tool": intent.tool,
        "tool_call_id": intent.id,
        "arguments": masked(intent.arguments),
        "description": unknown.description,
        "response_schema": unknown.response_schema,
        "unknown_outcome": True,
        "running": unknown.running,
        "worker": intent.worker if unknown.running else None,
        "late_result": masked(unknown.late_result),
    }


def _record_late_result(turn: TurnState, call_id: str, tool: str | None, report: dict[str, Any]) -> None:
    """Show staff how a call ended after its outcome had been flagged as unknown."""
    turn.log.emit("tool_result", tool=tool, tool_call_id=call_id, late=True, **report)
    for task in turn.snapshot.tasks_and_calls:
        if (intent := task.runs[-1].intent) and intent.unknown_outcome and intent.id == call_id:
            intent.unknown_outcome.running, intent.unknown_outcome.late_result = False, report
            intent.finished = report["status"] in ("ok", "unusable")  # A finished call never runs again.
            if item := turn.interrupts.get(task.interrupt):
                turn.interrupts.update(item, **details(task, item.kind))


def as_shown(item: Interrupt) -> Interrupt:
    """Return an interrupt as staff see it. While its call may be running, verdicts that need `force` are left out."""
    if workers.is_running(item):
        return replace(item, verdicts=tuple(verdict for verdict in item.verdicts if verdict not in RISKY))
    return replace(item, running=False) if item.running else item
