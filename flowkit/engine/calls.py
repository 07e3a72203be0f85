"""The one path of every tool call, and the journal that keeps an effect from happening twice.

Before an effect, its intent is committed. The next commit replaces the intent with the result. So an intent that
is found in the store belongs to a call that was cut off, and whose outcome nobody knows.
"""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json, to_json

from flowkit.authoring.shapes import describe, digest
from flowkit.authoring.tools import RecoverableToolError, Tool
from flowkit.engine.invoke import Attempt, CutOff, Raised, Returned
from flowkit.engine.outcomes import Transfer
from flowkit.engine.turn import TurnState
from flowkit.state.snapshot import Intent, Run, Task
from flowkit.state.text import shorten
from flowkit.state.views import values_of

MAX_ATTEMPTS = 3
"""Of an idempotent call that keeps being cut off."""


@dataclass(frozen=True, slots=True)
class Unusable:
    """The tool finished, but the flow cannot keep what it returned."""

    why: str


Result = Returned | Raised | CutOff | Unusable


async def call_tool(
    turn: TurnState, run: Run, tool: Tool[..., Any], arguments: dict[str, Any], typed: Mapping[str, Any]
) -> tuple[Result, Transfer | None]:
    """`arguments` are JSON, and `typed` the same for the function. A returned value comes back as JSON.

    Also gives the transfer that the tool asked for, if any.
    """
    intent = run.intent or Intent(f"call_{secrets.token_hex(12)}", tool.name, digest(arguments), arguments)
    if run.intent is None:
        turn.emit("tool_call", tool=tool.name, tool_call_id=intent.id, node=run.node, arguments=_copy(arguments))
    result: Result = CutOff("its process stopped")
    transfer = None
    while isinstance(result, CutOff) and _may_run(tool, intent, arguments):
        intent.attempts += 1
        if not tool.read_only:
            run.intent = intent
            await turn.checkpoint()
        attempt = Attempt(turn, tool, intent.id)
        result = await attempt.run(typed)
        transfer = transfer or attempt.transfer
    if isinstance(result, Returned):
        result = _as_json(turn, tool, result.value)
    elif isinstance(result, CutOff) and tool.read_only and run.intent is None:
        result = Raised(TimeoutError(result.why))

    if isinstance(result, Unusable):
        intent.finished = True
    elif not isinstance(result, CutOff):
        run.intent = None
    turn.unsaved_result = not tool.read_only
    turn.emit("tool_result", tool=tool.name, tool_call_id=intent.id, **_report(result))
    return result, transfer


def park(turn: TurnState, task: Task, intent: Intent, why: str) -> None:
    """Leave a call of unknown outcome for staff, and its flow with it."""
    task.interrupt = turn.open_interrupt(
        "failure",
        f"The outcome of {intent.tool} is unknown: {why}. It may or may not have happened. "
        f"Look for it in the system that it calls (idempotency key {intent.id}).",
        flow=task.runs[0].flow,
        values=values_of(task),
        tool=intent.tool,
        tool_call_id=intent.id,
        arguments=intent.arguments,
    ).id
    turn.say(turn.phrase("unknown_outcome"))


def is_parked(turn: TurnState, tool: Tool[..., Any], arguments: dict[str, Any]) -> bool:
    """Whether this very call is already with staff, from an earlier run."""
    intents = (task.runs[-1].intent for task in turn.snapshot.tasks if task.interrupt)
    return any(intent and (intent.tool, intent.arguments) == (tool.name, arguments) for intent in intents)


def _may_run(tool: Tool[..., Any], intent: Intent, arguments: dict[str, Any]) -> bool:
    if intent.attempts == 0:
        return True
    same_call = (intent.tool, intent.digest) == (tool.name, digest(arguments))  # A deploy may have come between.
    return tool.idempotent and not tool.read_only and same_call and intent.attempts < MAX_ATTEMPTS


def _as_json(turn: TurnState, tool: Tool[..., Any], value: Any) -> Returned | Unusable:
    if tool.result.annotation is None:
        return Returned(None)
    try:
        text = tool.result.dump(value)
        if len(text) <= turn.app.max_result_size:
            return Returned(from_json(text))
    except Exception as error:
        return Unusable(f"its result does not fit its return annotation, or is not JSON ({describe(error)})")
    limit = turn.app.max_result_size
    return Unusable(f"its result is too_large: {len(text):,} bytes, and the limit is {limit:,}. Return less")


def _report(result: Result) -> dict[str, Any]:
    match result:
        case Returned(value):
            return {"status": "ok", "result": _copy(value)}
        case Raised(RecoverableToolError() as error):
            return {"status": "recoverable", "text": shorten(error.message, 2000)}
        case Raised(error):
            return {"status": "error", "text": shorten(describe(error), 2000)}
        case Unusable(why):
            return {"status": "unusable", "text": shorten(why, 2000)}
        case CutOff(why):
            return {"status": "unknown", "text": why}


def _copy(data: Any) -> Any:
    """A copy, as whoever reads an event must not be able to change the flow's values."""
    return from_json(to_json(data))
