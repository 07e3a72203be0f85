"""The one record for everything that waits on a person."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from flowkit.state.codec import adapter
from flowkit.state.events import Audience


@dataclass(frozen=True, slots=True, kw_only=True)
class Interrupt:
    id: str
    conversation_id: str
    kind: str
    """One of "handoff", "approval", "input", "failure" and "delivery". An open set."""
    message: str
    created_at: datetime
    status: str = "open"
    """Then "answered", "expired" or "withdrawn"."""
    audience: Audience = "staff"
    verdicts: tuple[str, ...] = ()
    """Those that are allowed now."""
    response_schema: dict[str, Any] | None = None
    """JSON Schema for the `value` of an answer."""
    expires_at: datetime | None = None

    flow: str | None = None
    values: dict[str, Any] = field(default_factory=dict)
    """What the flow had gathered when this was opened."""
    recent: tuple[dict[str, str], ...] = ()
    """The last few messages before a hold, each a `role` and a `text`."""
    cause: str | None = None
    """Of a hold, in the overview's terms."""
    summary: str | None = None
    """Of the conversation before a hold. A model writes it a moment after the hold has begun."""
    queue: str | None = None
    assignee: str | None = None
    taken_at: datetime | None = None
    """When a person took over the hold. From then on the bot says nothing."""
    replied_at: datetime | None = None
    """When a person first wrote to the customer in this hold."""
    unanswered: int = 0
    """The customer's messages since the hold began, or since a person last wrote."""
    withheld: tuple[str, ...] = ()
    """What the bot has to tell the customer, and will as soon as the operator lets go of the hold."""

    tool: str | None = None
    description: str | None = None
    tool_call_id: str | None = None
    arguments: dict[str, Any] | None = None
    unknown_outcome: bool = False
    """The call may have had its effect, and a person must say whether it did. A failure or a hold can have this."""
    running: bool = False
    """The call may still be at work: it timed out on a thread, or its process is not known to have ended."""
    worker: str | None = None
    """The process that made that call."""
    late_result: dict[str, Any] | None = None
    """How it ended after its time-out: a `status`, and a `result` or a `text`."""

    verdict: str | None = None
    value: Any = None
    note: str | None = None
    answered_by: str | None = None
    answered_at: datetime | None = None

    def is_overdue(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = adapter(Interrupt).dump_python(self, mode="json")
        return data
