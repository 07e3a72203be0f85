"""What leaves through `deliver` or a channel: words for a customer outside their own turn, and news for staff."""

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
    kind: str = "message"
    """Or "notice", of a new interrupt. Only channels get "update", when one has changed, and "mirror", for what is
    said during a hold. An open set."""
    role: str = "bot"
    """Or "operator". A mirror may also be the "customer"'s, or a "note"."""
    by: str | None = None
    choices: tuple[str, ...] = ()
    question_id: str | None = None
    """Set if the bot asks something. Pass it to `send` with the customer's answer."""
    interrupt: Interrupt | None = None
    """What a notice is about. A channel gets it with every kind, and as it stands now."""
    interrupt_id: str | None = None
    """What anything for staff is about."""
    seq: int = 0
    """Of the event that it tells."""
    at: datetime | None = None
    channel: str | None = None
    """The one that carries it. Each has a queue of its own, so one that is down holds up no other."""
    via: str | None = None
    """The channel that it came from, and does not go back to."""


@dataclass(frozen=True, slots=True)
class Queued:
    """A delivery in the outbox."""

    position: int
    delivery: Delivery
    attempts: int
    due_at: datetime


def channel_in(conversation_id: str) -> str:
    """A channel owns the ids that begin with its name and a colon. Empty for one with no colon."""
    name, colon, _ = conversation_id.partition(":")
    return name if colon else ""
