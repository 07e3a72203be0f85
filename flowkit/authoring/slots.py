"""A field of a collect node, described in the terms that readers need."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal


class Kind(StrEnum):
    TEXT = "text"
    PATTERN = "pattern"
    CHOICE = "choice"
    BOOL = "bool"
    INTEGER = "integer"
    AMOUNT = "amount"
    DATE = "date"
    TIME = "time"
    DATETIME = "datetime"
    EMAIL = "email"
    PHONE = "phone"
    NAME = "name"
    PLACE = "place"
    DURATION = "duration"
    SECRET = "secret"
    CUSTOM = "custom"


@dataclass(frozen=True, slots=True)
class Option:
    value: Any
    label: str
    synonyms: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Slot:
    name: str
    kind: Kind
    required: bool = True
    description: str = ""
    options: tuple[Option, ...] = ()
    """In the order in which the customer sees them."""
    many: bool = False
    """The field is a list of its options."""
    pattern: str = ""
    minimum: Any = None
    maximum: Any = None
    """Bounds only settle between readings ("at 6"). The field's own validation has the last word."""
    tense: Literal["past", "future"] | None = None
    reader: Callable[[str], Any] | None = None
    """The author's own reader: the message in, a value or None out."""
    label: str = ""
    """What customers are told that the field is called."""
    question: str = ""
    """The author's own question for this field alone, as a template, in every language that it is written in."""
    wording: str = ""
    """All that the field's flow says to customers, as templates. It shows, for one, which currency the flow means."""
    versions: tuple[tuple[str, str, str], ...] = ()
    """For each language that the flow is written in, its tag with the `question` and the `wording` in it alone."""
    numbered: bool = False
    """The customer has been shown the options as a numbered list."""


def is_numbered_in(question: str, options: Sequence[Option]) -> bool:
    """Return True if an author's own question numbers the options in order, as "1 for small, 2 for large" does."""
    places = (rf"\b{place}\b\D{{1,8}}{re.escape(option.label)}" for place, option in enumerate(options, 1))
    return len(options) > 1 and all(re.search(place, question, re.IGNORECASE) for place in places)
