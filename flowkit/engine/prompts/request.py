"""Calls a model for a turn, logs the call, and streams the model's words to the customer.

An agent that has output guards streams no text, because the guards must see all of it first.
"""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from flowkit.engine.tools import guards
from flowkit.engine.turn.state import TurnState
from flowkit.models.calls import ModelCaller, Stopped
from flowkit.models.requests import Client, ModelFailure, Prompt, Response
from flowkit.state.text import shorten, storable
from flowkit.understanding.llm.claims import Claim, claims_in

_WILL_FAIL_AGAIN = ("timeout", "unavailable", "rate_limited")
_STORED_LENGTH = 16_000


class ReplyStream:
    """Streams one response in parts. The parts add up to the final message, unless `withdraw` is called."""

    def __init__(self, turn: TurnState, forbidden: tuple[Claim, ...] = ()) -> None:
        self._turn = turn
        self._forbidden = forbidden
        self._live = not turn.agent.output_guards
        self._text = ""
        self._sent = 0
        self._open: str | None = None

    def receive(self, kind: Literal["text", "reasoning", "other"], text: str) -> None:
        if kind == "reasoning":
            self._delta("reasoning", text)
        elif kind == "text" and self._live:
            self._text = (self._text + text).lstrip()
            safe, claim = len(self._text), None
            if self._forbidden:
                safe, claim = claims_in(self._turn.locale).scan(self._text, self._sent, self._forbidden)
            self._live = claim is None
            self._send(self._text[:safe].rstrip())

    def claim_in(self, text: str) -> Claim | None:
        return claims_in(self._turn.locale).scan(f"{text}.", 0, self._forbidden)[1] if self._forbidden else None

    async def say(self, text: str, *, interim: bool = False) -> guards.Screened:
        """End the stream, and say the whole text if the guards pass it."""
        if not text.startswith(self._text[: self._sent]):
            self.withdraw()
        if self._sent:
            self._send(text)
        self._close()
        if (screened := await guards.screen_output(self._turn, text)).passed:
            self._turn.reply.say_interim(screened.text) if interim else self._turn.reply.say(screened.text)
        return screened

    def withdraw(self) -> None:
        """Tell whoever is streaming the turn to discard the text that they have had since the last message."""
        if self._sent:
            self._begin("text")
            self._close(discarded=True)
        self._close()
        self._sent, self._text = 0, ""

    def _send(self, text: str) -> None:
        if len(text) > self._sent:
            if not self._sent and self._turn.reply.has_preface:
                self._close()
                self._turn.reply.say()
            self._delta("text", text[self._sent :])
            self._sent = len(text)

    def _delta(self, kind: str, text: str) -> None:
        self._begin(kind)
        self._emit("delta", text=storable(text))

    def _begin(self, kind: str) -> None:
        if self._open != kind:
            self._close()
            self._open = kind
            self._emit("start")

    def _close(self, **details: bool) -> None:
        if self._open:
            self._emit("end", **details)
            self._open = None

    def _emit(self, step: str, **details: object) -> None:
        self._turn.log.stream(f"{self._open}_{step}", "customer" if self._open == "text" else "staff", **details)


async def request(
    turn: TurnState, client: Client | None, make: Callable[[bool], Prompt], stream: ReplyStream | None = None
) -> Response | None:
    """Return the model's response, or None if there is no model, it fails, or the turn is stopped or held.

    A failure is logged for staff, and the customer is told nothing. `make(True)` builds a shorter prompt for a retry.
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
        if failure.fault in _WILL_FAIL_AGAIN:  # The turn does not wait for this model again.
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
