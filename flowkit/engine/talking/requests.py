"""The one way from a turn to a model."""

from collections.abc import Callable

from flowkit.engine.talking.speech import Speech
from flowkit.engine.turn import TurnState
from flowkit.models.asking import Asking, Stopped
from flowkit.models.requests import Client, ModelFailure, Prompt, Response
from flowkit.state.text import shorten

_WILL_FAIL_AGAIN = ("timeout", "unavailable", "rate_limited")
_STORED_REASONING = 16_000


async def request(
    turn: TurnState, client: Client | None, make: Callable[[bool], Prompt], speech: Speech | None = None
) -> Response | None:
    """None if there is no model, it failed, or the turn was stopped. Staff have then been told, and nothing is said."""
    if client is None or client in turn.down or turn.hold:
        return None
    if turn.unsaved_result:
        await turn.checkpoint()
    asking = Asking(
        client,
        turn.conversation_id,
        turn.app.model_timeout,
        account=lambda details: turn.emit("model_call", agent=turn.agent.name, **details),
        on_delta=speech.hear if speech else None,
        stop_requested=turn.journal.stop_requested,
    )
    response = None
    try:
        if await turn.journal.stop_requested():
            raise Stopped
        response = await asking.ask(make)
    except Stopped:
        turn.stopped = True
    except ModelFailure as failure:
        if failure.fault in _WILL_FAIL_AGAIN:  # One turn does not wait for it twice.
            turn.down.append(client)
        problem = f"The model {client.name} gave no usable answer ({failure.fault}): {shorten(str(failure), 1000)}"
        turn.emit("error", text=problem, error="ModelFailure", fault=failure.fault)
    if speech and response is None:
        speech.withdraw()
    if response and response.reasoning:
        turn.emit("reasoning", text=shorten(response.reasoning, _STORED_REASONING))
    return response
