"""Failures that staff decide: an unknown outcome, and an error under `on_error=REVIEW`."""

from dataclasses import replace
from typing import Any

from flowkit.authoring.nodes import Action
from flowkit.authoring.shapes import digest
from flowkit.authoring.tools import Tool
from flowkit.engine.calls import Result, as_json, new_intent, report_of
from flowkit.engine.invoke import CutOff, Raised, Returned
from flowkit.engine.outcomes import Moved, Outcome, Transfer
from flowkit.engine.turn import TurnState
from flowkit.engine.waits import wait_on
from flowkit.state.secrets import masked
from flowkit.state.snapshot import Run, Task

MAX_RETRIES = 3
"""Of one node in one run."""
MAX_DECISIONS = 10
"""In one run."""


async def park_unknown(turn: TurnState, task: Task, node: Action | None, cut: CutOff) -> None:
    """Leave a call of unknown outcome for staff. It never expires. Without `node`, a deploy has removed it."""
    run = task.runs[-1]
    assert run.intent
    if cut.still_running and node:
        await turn.journal.follow(run.intent.id, node.tool, cut.still_running)
    wait_on(
        turn,
        task,
        "failure",
        f"The outcome of {run.intent.tool} is unknown: {cut.why}. It may or may not have happened. "
        f"Look for it in the system that it calls (idempotency key {run.intent.id}).",
        unknown_outcome=True,
        running=bool(cut.still_running),
        **_offer(run, node),
    )
    turn.say(turn.phrase("unknown_outcome"))


def review(turn: TurnState, task: Task, node: Action, problem: str) -> Outcome:
    run = task.runs[-1]
    if run.decisions >= MAX_DECISIONS:
        return Transfer(f"{problem} (this run has already had {MAX_DECISIONS} verdicts)")
    run.intent = run.intent or new_intent(node.tool, {})
    run.intent.signature = digest([node.name, problem])
    offer = _offer(run, node)
    standing = run.standing.get(run.intent.signature)
    if standing and standing.verdict in offer["verdicts"]:
        turn.note(f"The verdict {standing.verdict!r} on an earlier failure like this one stands.")
        turn.unsay()
        task.decision = standing
    else:
        wait_on(
            turn,
            task,
            "failure",
            problem,
            expires=None if run.in_doubt else node.expires,
            unknown_outcome=bool(run.in_doubt),
            **offer,
        )
        turn.say(turn.phrase("in_review"))
    return Moved()


async def attach_late_result(turn: TurnState, call_id: str, tool: Tool[..., Any], ending: Result) -> None:
    """A call that timed out has ended after all."""
    ending = as_json(turn, tool, ending.value) if isinstance(ending, Returned) else ending
    report = report_of(ending)
    turn.emit("tool_result", tool=tool.name, tool_call_id=call_id, late=True, **report)
    for interrupt in [i for i in turn.interrupts if i.kind == "failure" and i.tool_call_id == call_id]:
        task = turn.snapshot.waiting_on(interrupt.id)
        verdicts = interrupt.verdicts
        if task and (intent := task.runs[-1].intent) and not isinstance(ending, Raised | CutOff):
            intent.finished = True  # And a finished call never runs again.
            verdicts = tuple(verdict for verdict in verdicts if verdict != "retry")
        turn.update_interrupt(replace(interrupt, running=False, late_result=masked(report), verdicts=verdicts))


def _offer(run: Run, node: Action | None) -> dict[str, Any]:
    assert run.intent
    if node is None:
        return {"verdicts": ("fail",)}
    spent = run.retries.get(node.name, 0) >= MAX_RETRIES or run.decisions >= MAX_DECISIONS
    allowed = {
        "retry": not (spent or run.intent.finished),
        "substitute": not node.tool.result.has_secrets,  # Answers are kept, and shown to staff.
        "skip": True,
        "end_stream": node.tool.streams and bool(run.intent.chunks),
        "fail": True,
    }
    verdicts = tuple(verdict for verdict in allowed if allowed[verdict])
    return {"verdicts": verdicts, "description": node.tool.description, "response_schema": node.tool.result.schema}
