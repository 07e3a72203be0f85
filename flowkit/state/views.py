"""What the runtime gives back to its host."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Literal

from flowkit.state.codec import adapter
from flowkit.state.events import Event
from flowkit.state.interrupts import Interrupt
from flowkit.state.secrets import masked
from flowkit.state.snapshot import Task

Status = Literal["active", "waiting", "held"]
QUESTION_PREFIX = "ask_"


def hold_of(open_interrupts: Iterable[Interrupt]) -> Interrupt | None:
    for interrupt in open_interrupts:
        if interrupt.kind == "handoff":
            return interrupt
    return None


def status_of(open_interrupts: Sequence[Interrupt]) -> Status:
    """A status is never stored apart from its cause: a hold is exactly an open handoff interrupt."""
    if not open_interrupts:
        return "active"
    if hold_of(open_interrupts):
        return "held"
    return "waiting" if any(interrupt.kind != "delivery" for interrupt in open_interrupts) else "active"


def values_of(task: Task | None) -> dict[str, Any]:
    """All that a task has gathered. Inside a sub-flow, its values lie over those of its callers."""
    runs = task.runs if task else ()
    return {name: masked(value) for run in runs for name, value in (run.given | run.values).items()}


def question_id(seq: int) -> str:
    """A question is named for the message that asked it, so it has a new id each time that it is asked."""
    return f"{QUESTION_PREFIX}{seq}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """What a turn spent on language models."""

    calls: int = 0
    """Failed attempts too."""
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """Of the input, those that the provider had cached."""
    reasoning_tokens: int = 0
    """Of the output."""


_UNUSED = Usage()


def usage_in(events: Iterable[Event]) -> Usage:
    calls = [event.data for event in events if event.type == "model_call"]
    if not calls:
        return _UNUSED
    kinds = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")
    return Usage(calls=len(calls), **{kind: sum(call.get(kind, 0) for call in calls) for kind in kinds})


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    conversation_id: str
    status: Status
    events: list[Event]
    interrupts: list[Interrupt]
    """Those that were open when the turn ended."""
    pending: bool = False
    """Saved, but the flow goes on only later: when a process that has the app picks it up, or at its time."""
    usage: Usage = field(default_factory=Usage)

    @property
    def text(self) -> str:
        """All that the bot said, one message a line."""
        return "\n".join(event.text for event in self.events if event.type == "message" and event.role == "bot")

    def to_json(self) -> dict[str, Any]:
        return {
            "conversation_id": self.conversation_id,
            "text": self.text,
            "status": self.status,
            "pending": self.pending,
            "interrupts": [interrupt.to_json() for interrupt in self.interrupts],
            "events": [event.to_json() for event in self.events],
            "usage": asdict(self.usage),
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class Handoff:
    source: str
    target: str
    reason: str
    at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Scheduled:
    flow: str
    at: datetime
    key: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenQuestion:
    id: str
    """A new one each time that it is asked."""
    kind: str
    """Either "collect" or "confirm". An open set."""
    text: str
    choices: list[str]
    response_schema: dict[str, Any] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class ConversationSummary:
    id: str
    status: str
    user_id: str | None
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Conversation:
    id: str
    status: Status
    seq: int
    """Of its last event."""
    question: OpenQuestion | None
    agent: str
    user_id: str | None
    flow: str | None
    node: str | None
    path: list[str]
    """The nodes of that flow by which it has come to `node`."""
    values: dict[str, Any]
    """Of the current flow, as plain JSON, so that reading them needs no app."""
    interrupts: list[Interrupt]
    handoffs: list[Handoff]
    scheduled: list[Scheduled]

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = adapter(Conversation).dump_python(self, mode="json")
        return data


def last_question(conversation: Conversation | None, events: Sequence[Event]) -> str:
    """Return the id of the last question among these events, or "" if there is none."""
    # An open question that an earlier version asked has an id, which its event lacks.
    open_id = conversation.question.id if conversation and conversation.question else None
    for event in reversed(events):
        if event.question_id or question_id(event.seq) == open_id:
            return question_id(event.seq)
    return ""
