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
    """The words count only if those beside them name a field: "the venue is"."""
    POSSIBLE = 1
    """The words look like a name or a place, or stand where one could, but not both."""
    LIKELY = 2
    """The words look like a name or a place, in the middle of a sentence: "with Ann"."""
    OFFERED = 3
    """The words head the message, or follow a cue such as "it's" or "from"."""
    STATED = 4
    """The customer says what the words are: "my name is"."""


class Candidate(NamedTuple):
    """A span of the message that could be a value of some kind."""

    start: int
    end: int
    values: tuple[Any, ...]
    """An ambiguous span ("at 6") has several values, and an unusable one ("31 June") has none."""
    marked: bool = True
    """A marked span shows its kind by itself ("6 pm", "$40"). Others ("6", "the 3rd") need a question or a cue."""
    doubt: str = ""
    """A doubt is nearby words that could change the meaning. The customer is then asked "Did you mean…?"."""
    problem: str = ""
    """The problem is the key of a built-in sentence, such as "need_year", that says why there are no values."""
    role: Role = Role.NONE
    rank: int = 0
    """A higher rank answers the question better. For a name or a place, it is a `Certainty`."""
    named: frozenset[str] = frozenset()
    """The words beside the span point to these fields."""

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
    """There is one value, or a few between which the customer must choose."""
    unsure: tuple[Any, ...] = ()
    """If the value depends on today's date, which is unknown, `unsure` lists what it may be, likeliest first."""
    doubt: str = ""
    problem: str = ""
    """`doubt` and `problem` are those of the `Candidate`. A reading with a problem has no values."""


def overlap(one: Candidate | Reading, other: Candidate | Reading) -> bool:
    return one.start < other.end and other.start < one.end
