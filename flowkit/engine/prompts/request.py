"""Calls a model for a turn, and logs the call."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from flowkit.engine.prompts.streaming import ReplyStream
from flowkit.engine.turn.state import TurnState
from flowkit.models.calls import ModelCaller, Stopped
from flowkit.models.requests import Client, ModelFailure, Prompt, Response
from flowkit.state.text import shorten, storable

_WILL_FAIL_AGAIN = ("timeout", "unavailable", "rate_limited")
_STORED_LENGTH = 16_000


async def request(
    turn: TurnState, client: Client | None, make: Callable[[bool], Prompt], stream: ReplyStream | None = None
) -> Response | None:
    """Return the model's response, or None if there is no model, it fails, or the turn is stopped or held.

    A failure is logged for staff, and the customer is told nothing. `make(True)` must return a shorter prompt.
    """
    if client is None or client in turn.models.down or turn.hold:
        return None
    if turn.unsaved_result:
        await turn.checkpoint()
    asking = ModelCaller(
        client,
        turn.conversation_id,
        turn.app.model_timeout,
        account=lambda details: turn.log.emit("model_call", agent=turn.agent.name, **details),
        on_delta=stream.receive if stream else None,
        stop_requested=turn.transaction.stop_requested,
        kept=partial(_kept, guarded=bool(turn.agent.output_guards)),
    )
    response = None
    try:
        if await turn.transaction.stop_requested():
            raise Stopped
        response = await asking.ask(make)
    except Stopped:
        turn.stopped = True
    except ModelFailure as failure:
        if failure.fault in _WILL_FAIL_AGAIN:  # One turn does not wait for it twice.
            turn.models.down.append(client)
        problem = f"The model {client.name} gave no usable answer ({failure.fault}): {shorten(str(failure), 1000)}"
        turn.log.emit("error", text=problem, error="ModelFailure", fault=failure.fault)
    if stream and response is None:
        stream.withdraw()
    if response and response.reasoning:
        turn.log.emit("reasoning", text=shorten(response.reasoning, _STORED_LENGTH))
    return response


def _kept(prompt: Prompt, response: Response, *, guarded: bool) -> dict[str, Any]:
    """Return enough of a response to replay the turn, but no words that an output guard has yet to see."""
    calls = json.dumps([[call.tool, call.arguments] for call in response.calls], ensure_ascii=False)
    return {
        "output": None if guarded and prompt.purpose != "understand" else response.text or None,
        "calls": json.loads(storable(calls)) if response.calls and len(calls) <= _STORED_LENGTH else None,
    }
