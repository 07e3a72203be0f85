"""The events that a turn adds to its conversation's log."""

import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from flowkit.authoring.shapes import describe
from flowkit.state.events import Audience, Event
from flowkit.state.secrets import masked
from flowkit.state.text import shorten, storable


class EventLog:
    """Numbers a turn's events, and publishes each one to whoever is streaming the turn."""

    def __init__(
        self, conversation_id: str, seq: int, clock: Callable[[], datetime], publish: Callable[[Event], None]
    ) -> None:
        self.conversation_id, self._clock, self._publish = conversation_id, clock, publish
        self.first_seq = seq
        """`first_seq` is the number of the last event before the turn."""
        self.events: list[Event] = []
        self._paused_at: int | None = None

    @property
    def seq(self) -> int:
        return self.first_seq + len(self.events)

    @property
    def is_paused(self) -> bool:
        return self._paused_at is not None

    def now(self) -> datetime:
        return self._clock().astimezone(UTC)

    def emit(self, kind: str, audience: Audience = "staff", /, **details: Any) -> None:
        data = {key: storable(v) if isinstance(v, str) else v for key, v in details.items() if v is not None}
        if audience == "staff":  # Events for staff hold values and the words of tools, which may be secret.
            data = masked(data)
        self.events.append(Event(self.conversation_id, self.seq + 1, kind, self.now(), audience, data))
        if self._paused_at is None:
            self._publish(self.events[-1])

    def stream(self, kind: str, audience: Audience, /, **details: Any) -> None:
        """Publish an event without storing it."""
        if self._paused_at is None:
            self._publish(Event(self.conversation_id, self.seq, kind, self.now(), audience, details))

    def note(self, text: str, **details: Any) -> None:
        """Log a note for staff. A note may quote an exception, so models see it only if `for_models=True` is given."""
        self.emit("note", text=text, **details)

    def error(self, error: BaseException | str, **where: Any) -> str:
        """Record an error for staff, and return its description."""
        text = shorten(error if isinstance(error, str) else describe(error), 2000)
        if isinstance(error, BaseException):
            trace = [f"{f.filename}:{f.lineno} in {f.name}" for f in traceback.extract_tb(error.__traceback__)[-5:]]
            where |= {"error": type(error).__name__, "trace": trace}
        self.emit("error", text=text, **where)
        return text

    def pause(self) -> None:
        """Publish nothing until `unpause` or the next checkpoint, because what follows may still be refused."""
        if self._paused_at is None:
            self._paused_at = len(self.events)

    def unpause(self) -> None:
        for event in self.events[self._paused_at :] if self.is_paused else ():
            self._publish(event)
        self._paused_at = None
