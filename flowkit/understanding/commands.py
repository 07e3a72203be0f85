"""All that a message can mean. The engine sees these, and never the text."""

from dataclasses import dataclass
from typing import Any, Literal

from flowkit.understanding.requests import Request


@dataclass(frozen=True, slots=True)
class SetValue:
    """An answer, a value that was volunteered, or a correction."""

    field: str
    value: Any
    unsure: tuple[Any, ...] = ()
    """If the value depends on what day it is and that is not known, all that it may be, with the likeliest first."""


@dataclass(frozen=True, slots=True)
class LateAnswer:
    """An answer to the question that the flow in progress interrupted."""

    field: str
    value: Any


@dataclass(frozen=True, slots=True)
class WhichValue:
    """A value was given, but it could be any of these."""

    field: str
    values: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class HalfValue:
    """A date without its time, or a time without its date."""

    field: str
    values: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class WhichField:
    """A correction that could be of any of these fields."""

    fields: tuple[str, ...]
    values: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Reopen:
    """The customer named a field to change, without its new value."""

    field: str


@dataclass(frozen=True, slots=True)
class StartFlow:
    flow: str
    afresh: bool = False
    """Even if that flow is in progress."""


@dataclass(frozen=True, slots=True)
class WhichFlow:
    flows: tuple[str, ...]
    text: str
    """The message, whose values belong to whichever flow is chosen."""


@dataclass(frozen=True, slots=True)
class Answer:
    """Yes or no."""

    yes: bool


@dataclass(frozen=True, slots=True)
class Correction:
    """The customer takes something back, when no flow is in progress to correct."""


@dataclass(frozen=True, slots=True)
class SideQuestion:
    """A question that no flow answers."""


@dataclass(frozen=True, slots=True)
class Guess:
    """What only a model has understood, and the customer must agree to first."""

    intent: Literal["value", "start", "transfer", "cancel", "person"]
    target: str = ""
    """The field, flow or agent."""
    value: Any = None


@dataclass(frozen=True, slots=True)
class PassTo:
    """Leave the flow in progress, and have another agent deal with an earlier message."""

    agent: str
    text: str
    seq: int


@dataclass(frozen=True, slots=True)
class Handled:
    """The message has had its answer, from knowledge or from a guard. Whatever was open still is."""


@dataclass(frozen=True, slots=True)
class Unclear:
    pass


Command = (
    SetValue
    | LateAnswer
    | WhichValue
    | HalfValue
    | WhichField
    | Reopen
    | StartFlow
    | WhichFlow
    | Answer
    | Correction
    | SideQuestion
    | Guess
    | PassTo
    | Handled
    | Unclear
    | Request
)
