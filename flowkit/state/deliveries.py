"""What leaves through `deliver`: words for a customer outside their own turn, and notices for staff."""

from dataclasses import dataclass
from datetime import datetime

from flowkit.state.events import Audience
from flowkit.state.interrupts import Interrupt


@dataclass(frozen=True, slots=True, kw_only=True)
class Delivery:
    id: str
    """The same on every attempt, so that the receiver can drop a repeat."""
    conversation_id: str
    audience: Audience
    text: str
    role: str = "bot"
    """Or "operator"."""
    choices: tuple[str, ...] = ()
    interrupt: Interrupt | None = None
    """What a notice for staff is about."""


@dataclass(frozen=True, slots=True)
class Queued:
    """A delivery in the outbox."""

    position: int
    delivery: Delivery
    attempts: int
    due_at: datetime
