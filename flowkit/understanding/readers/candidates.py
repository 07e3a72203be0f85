"""Defines the candidates that readers find, and the readings that they become once a field has taken them."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple


class Role(StrEnum):
    """Says what a value or a field stands for, where a flow may have two of a kind."""

    NONE = ""
    START = "start"
    END = "end"
    CUSTOMER = "customer"
    OTHER_PERSON = "other person"


class Certainty(IntEnum):
    """Says how strongly the message shows some words to be a name or a place."""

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
    """There are several if the span is ambiguous ("at 6"), and none if it is of this kind but unusable ("31 June")."""
    marked: bool = True
    """It shows its kind by itself ("6 pm", "$40"). Unmarked ("6", "the 3rd"), it needs a question or a cue."""
    doubt: str = ""
    """These words beside it could change its meaning. If there are any, the customer is asked "Did you mean…?"."""
    problem: str = ""
    """This is the key of a phrase that says why a span with no values cannot be used, such as "need_year"."""
    role: Role = Role.NONE
    rank: int = 0
    """A higher rank answers the question better. For a name or a place, it is a `Certainty`."""
    named: frozenset[str] = frozenset()
    """The words beside it point to these fields."""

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
    """This is one value, or the few between which the customer must choose."""
    unsure: tuple[Any, ...] = ()
    """If the value depends on what day it is, and that is not known, these are its possible values, likeliest first."""
    doubt: str = ""
    problem: str = ""
    """`doubt` and `problem` are those of the `Candidate`. A reading with a problem has no values."""


def overlap(one: Candidate | Reading, other: Candidate | Reading) -> bool:
    return one.start < other.end and other.start < one.end
