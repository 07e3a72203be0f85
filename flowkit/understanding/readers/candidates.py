"""What readers give back."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Candidate:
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
