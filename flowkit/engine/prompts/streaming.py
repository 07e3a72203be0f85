"""Streams a model's words to the customer as they come, or holds them back if output guards must see them first."""

from typing import Literal

from flowkit.engine.tools import guards
from flowkit.engine.turn.state import TurnState
from flowkit.state.text import storable
from flowkit.understanding.llm.claims import Claim, claims_in


class ReplyStream:
    """Streams one response. The parts never overlap, and add up to the message unless they are withdrawn."""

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
        """Tell a reader to drop the text that it has had since the last message."""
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
