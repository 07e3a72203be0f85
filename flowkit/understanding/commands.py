"""Defines the commands that a message can be understood as. The engine acts on these, and never on the text."""

from dataclasses import dataclass, field
from typing import Any, Literal

from flowkit.state.snapshot import EarlierMessage
from flowkit.understanding.intents.requests import Request


@dataclass(frozen=True, slots=True)
class SetValue:
    """The customer answers a question, volunteers a value, or corrects one."""

    field: str
    value: Any
    unsure: tuple[Any, ...] = ()
    """If the value depends on what day it is, and that is not known, these are its possible values, likeliest first."""
    doubt: str = ""
    """These words could change its meaning. If there are any, the ranker turns the command into a `Guess`."""


@dataclass(frozen=True, slots=True)
class Unusable:
    """A value was given that cannot be used as it is, such as a birth date without its year."""

    field: str
    problem: str
    """This is the key of the phrase that tells the customer why."""


@dataclass(frozen=True, slots=True)
class LateAnswer:
    """The customer answers the question that the flow in progress interrupted."""

    field: str
    value: Any


@dataclass(frozen=True, slots=True)
class WhichValue:
    """A value was given, but it could be any of these."""

    field: str
    values: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class HalfValue:
    """The customer gave a date without its time, or a time without its date."""

    field: str
    values: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class WhichField:
    """The customer gave a correction that fits each of these fields."""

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
    """A new run starts even if that flow is in progress."""
    replaces: bool = False
    """The customer wants it instead of the flow in progress."""
    refers_back: bool = False
    """It is about the same thing as the flow that it replaces: "I'd rather exchange it"."""
    said: EarlierMessage | None = field(default=None, compare=False, repr=False)
    """This is what the request said apart from its values. It is kept for the flow's later questions."""


@dataclass(frozen=True, slots=True)
class Withdraw:
    """The customer no longer wants these flows, which were waiting their turn."""

    flows: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class AskOutcome:
    """The customer asks how a finished flow ended."""

    flow: str
    about: tuple[Any, ...] = ()
    """The question names these values. A finished flow with other values is not the one that is meant."""


@dataclass(frozen=True, slots=True)
class CannotDo:
    """The customer wants something cancelled, and no flow does that."""


@dataclass(frozen=True, slots=True)
class Unserved:
    """Beside the commands before it, the message asks for something that was not understood."""


@dataclass(frozen=True, slots=True)
class Closing:
    """The customer ends the exchange and asks for nothing: "finally, something went right"."""


@dataclass(frozen=True, slots=True)
class WhichFlow:
    flows: tuple[str, ...]
    text: str
    """The values in this message go to whichever flow is chosen."""


@dataclass(frozen=True, slots=True)
class Answer:
    yes: bool


@dataclass(frozen=True, slots=True)
class Correction:
    """The customer takes something back, when no flow is in progress to correct."""


@dataclass(frozen=True, slots=True)
class SideQuestion:
    """The customer asks a question that no flow answers."""


@dataclass(frozen=True, slots=True)
class Guess:
    """The meaning is in doubt, so the customer must agree to it first."""

    intent: Literal["value", "start", "transfer", "cancel", "person"]
    target: str = ""
    """This is the name of the field, the flow or the agent."""
    value: Any = None


@dataclass(frozen=True, slots=True)
class PassTo:
    """Leave the flow in progress, and have another agent deal with an earlier message."""

    agent: str
    text: str
    seq: int


@dataclass(frozen=True, slots=True)
class Handled:
    """Knowledge or a guard has answered the message. The open question stays open."""


@dataclass(frozen=True, slots=True)
class Unclear:
    pass


Command = (
    SetValue
    | Unusable
    | Withdraw
    | AskOutcome
    | CannotDo
    | Unserved
    | Closing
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
