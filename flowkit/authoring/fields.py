"""Field types and markers for the models that collect nodes fill."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ValidationInfo
from pydantic_core import PydanticCustomError

from flowkit.authoring.slots import Kind
from flowkit.authoring.templates import Text


@dataclass(frozen=True)
class Choices:
    """Offers options that are found at run time. `items` is an expression, and `label` a template that gets `item`."""

    items: str
    _: KW_ONLY
    label: Text = "{{ item }}"


class Synonyms:
    """Gives other words for a field's choices: `Annotated[Literal["damaged", "late"], Synonyms(damaged=["broken"])]`.

    Pass a mapping if a choice is not a valid Python name.
    """

    def __init__(self, words: Mapping[Any, Iterable[str]] | None = None, /, **named: Iterable[str]) -> None:
        given: dict[Any, Iterable[str]] = {**(words or {}), **named}
        self.words = {key: (others,) if isinstance(others, str) else tuple(others) for key, others in given.items()}


@dataclass(frozen=True)
class Reader:
    """Marks a field to be read by your own function: `Annotated[Size, Reader(read_size)]`.

    The function gets the customer's answer to the field's question. It returns the value, or None if it finds none.
    """

    read: Callable[[str], Any]


@dataclass(frozen=True)
class Tense:
    side: Literal["past", "future"]

    def check(self, value: date, info: ValidationInfo) -> date:
        """Validate against the conversation's date, if known. Any day that may be today is both past and future."""
        todays = info.context.get("todays") if isinstance(info.context, dict) else None
        if todays and self.side == "past" and value > max(todays):
            raise PydanticCustomError("date_past", "Date should not be in the future")
        if todays and self.side == "future" and value < min(todays):
            raise PydanticCustomError("date_future", "Date should not be in the past")
        return value


def _email(value: str) -> str:
    from email_validator import EmailNotValidError, validate_email

    try:
        return validate_email(value, check_deliverability=False).normalized.lower()
    except EmailNotValidError:
        raise PydanticCustomError("email", "Input should be an email address") from None


def _phone(value: str) -> str:
    if not re.fullmatch(r"\+[1-9][0-9]{4,14}", value):
        raise PydanticCustomError("phone", "Input should be a phone number such as +14155550123")
    return value


def _name(value: str) -> str:
    if not 0 < len(value.strip()) <= 200:
        raise PydanticCustomError("name", "Input should be a name")
    return value.strip()


def _place(value: str) -> str:
    if not 0 < len(value.strip()) <= 300:
        raise PydanticCustomError("place", "Input should be a place")
    return value.strip()


Email = Annotated[str, Kind.EMAIL, AfterValidator(_email)]
Phone = Annotated[str, Kind.PHONE, AfterValidator(_phone)]
PersonName = Annotated[str, Kind.NAME, AfterValidator(_name)]
Place = Annotated[str, Kind.PLACE, AfterValidator(_place)]
PastDate = Annotated[date, Tense("past"), AfterValidator(Tense("past").check)]
FutureDate = Annotated[date, Tense("future"), AfterValidator(Tense("future").check)]
