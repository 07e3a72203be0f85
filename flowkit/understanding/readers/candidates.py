"""What readers give back."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple


class Role(StrEnum):
    """What a value or a field stands for, where a flow may have two of a kind."""

    NONE = ""
    START = "start"
    END = "end"
    CUSTOMER = "customer"
    OTHER_PERSON = "other person"


class Certainty(IntEnum):
    """How strongly the message shows some words to be a name or a place."""

    IF_NAMED = 0
    """They are one only if the words beside them name a field: "the venue is"."""
    POSSIBLE = 1
    """They look like one or stand where one could, but not both."""
    LIKELY = 2
    """They look like one, in the middle of a sentence: "with Ann"."""
    OFFERED = 3
    """They head the message, or follow a cue such as "it's" or "from"."""
    STATED = 4
    """The customer says that they are one: "my name is"."""


class Candidate(NamedTuple):
    """A span of the message that could be a value of some kind."""

    start: int
    end: int
    values: tuple[Any, ...]
    """One value; several if the span is ambiguous ("at 6"); none if it is of this kind but unusable ("31 June")."""
    marked: bool = True
    """It shows its kind by itself ("6 pm", "$40"). Unmarked ("6", "the 3rd"), it needs a question or a cue."""
    doubt: str = ""
    """Words beside it that could change its meaning. With any, the customer is asked "Did you mean…?" first."""
    problem: str = ""
    """The key of a phrase that says why a span with no values cannot be used, such as "need_year"."""
    role: Role = Role.NONE
    rank: int = 0
    """How well it answers the question, among a field's candidates. For a name or a place, this is a `Certainty`."""
    named: frozenset[str] = frozenset()
    """The fields that the words beside it point to."""

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end


@dataclass(frozen=True, slots=True)
class Reading:
    """A span that was given to a field."""

    field: str
    start: int
    end: int
    values: tuple[Any, ...]
    """One value, or the few between which the customer must choose."""
    unsure: tuple[Any, ...] = ()
    """If the value depends on what day it is and that is not known, all that it may be, with the likeliest first."""
    doubt: str = ""
    problem: str = ""
    """Both are as for a `Candidate`. A reading with a problem has no values."""
