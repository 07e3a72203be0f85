"""All that a message can mean. The engine sees these, and never the text."""

from dataclasses import dataclass, field
from typing import Any, Literal

from flowkit.state.snapshot import EarlierMessage
from flowkit.understanding.intents.requests import Request


@dataclass(frozen=True, slots=True)
class SetValue:
    """An answer, a value that was volunteered, or a correction."""

    field: str
    value: Any
    unsure: tuple[Any, ...] = ()
    """If the value depends on what day it is and that is not known, all that it may be, with the likeliest first."""
    doubt: str = ""
    """Words that could change its meaning. The ranker turns a value that has any into a `Guess`."""


@dataclass(frozen=True, slots=True)
class Unusable:
    """A value was given that cannot be used as it is, such as a birth date without its year."""

    field: str
    problem: str
    """The key of the phrase that says so."""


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
    replaces: bool = False
    """The customer wants it instead of the flow in progress."""
    refers_back: bool = False
    """It is about the same thing as the flow that it replaces: "I'd rather exchange it"."""
    said: EarlierMessage | None = field(default=None, compare=False, repr=False)
    """What is left of its part of the message, for its later questions."""


@dataclass(frozen=True, slots=True)
class Withdraw:
    """The customer no longer wants these flows, which were waiting their turn."""

    flows: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class AskOutcome:
    """The customer asks how a finished flow ended."""

    flow: str
    about: tuple[Any, ...] = ()
    """The values that the question names. If the flow had others, it was not the one that is meant."""


@dataclass(frozen=True, slots=True)
class CannotDo:
    """The customer wants something cancelled, and no flow does that."""


@dataclass(frozen=True, slots=True)
class Unserved:
    """Beside the commands before it, the message asks for something that was not understood."""


@dataclass(frozen=True, slots=True)
class Closing:
    """A remark that ends an exchange and asks for nothing: "finally, something went right"."""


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
    """A reading that is in doubt, which the customer must agree to first."""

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
