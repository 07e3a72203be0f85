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
    """"handoff" for a hold, "failure" for a call whose outcome is unknown. An open set."""
    message: str
    created_at: datetime
    status: str = "open"
    audience: Audience = "staff"
    verdicts: tuple[str, ...] = ()
    queue: str | None = None
    flow: str | None = None
    values: dict[str, Any] = field(default_factory=dict)
    """What the flow had gathered when this was opened."""
    recent: tuple[dict[str, str], ...] = ()
    """The last few messages before it, each a `role` and a `text`."""
    tool: str | None = None
    tool_call_id: str | None = None
    arguments: dict[str, Any] | None = None
    response_schema: dict[str, Any] | None = None
    expires_at: datetime | None = None

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = adapter(Interrupt).dump_python(self, mode="json")
        return data
