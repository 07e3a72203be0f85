"""The append-only log of a conversation. Transcripts, traces and streams are all views of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Audience = Literal["customer", "staff"]


@dataclass(frozen=True, slots=True)
class Event:
    """One thing that happened. `data` has all of its details, and the properties name the usual ones.

    A property that does not apply to the type is empty. Types are an open set: pass over unknown ones.
    """

    conversation_id: str
    seq: int
    """Counts from 1 with no gaps. An event that is only streamed repeats the number of the last stored one."""
    type: str
    at: datetime
    audience: Audience
    data: Mapping[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return str(self.data.get("text", ""))

    @property
    def role(self) -> str | None:
        return self.data.get("role")

    @property
    def choices(self) -> list[str]:
        return list(self.data.get("choices", ()))

    @property
    def question_id(self) -> str | None:
        """Set on a message in which the bot asks something. Pass it back with the answer."""
        return self.data.get("question_id")

    @property
    def interim(self) -> bool:
        """Said by a tool while it worked."""
        return bool(self.data.get("interim"))

    @property
    def source(self) -> str | None:
        return self.data.get("source")

    @property
    def target(self) -> str | None:
        return self.data.get("target")

    @property
    def reason(self) -> str | None:
        return self.data.get("reason")

    @property
    def tool(self) -> str | None:
        return self.data.get("tool")

    @property
    def tool_call_id(self) -> str | None:
        return self.data.get("tool_call_id")

    @property
    def status(self) -> str | None:
        return self.data.get("status")

    def to_json(self) -> dict[str, Any]:
        head = {"conversation_id": self.conversation_id, "seq": self.seq, "type": self.type}
        return {**head, "at": self.at.isoformat(), "audience": self.audience, **self.data}
