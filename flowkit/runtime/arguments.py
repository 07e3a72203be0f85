"""Checks the arguments of the public API, before anything touches the store."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic_core import to_json

from flowkit.authoring.agent import parse_timezone
from flowkit.authoring.locales import parse_locale
from flowkit.authoring.shapes import within_limits
from flowkit.state.errors import InvalidInput, InvalidVerdict, WrongUser
from flowkit.state.secrets import SEALED
from flowkit.state.snapshot import Snapshot
from flowkit.state.text import check_id

_VERDICTS_FOR_ALL = ("approve", "deny", "cancel", "retry", "skip", "end_stream", "fail")


@dataclass(frozen=True, slots=True)
class Customer:
    """What the application has passed in about the customer who is writing."""

    user_id: str | None = None
    locale: str | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        optional_id("user id", self.user_id)
        if self.locale is not None:
            parse_locale(self.locale)
        if self.timezone is not None:
            parse_timezone(self.timezone)

    def check_owner(self, snapshot: Snapshot, conversation_id: str) -> None:
        if self.user_id and snapshot.user_id and self.user_id != snapshot.user_id:
            raise WrongUser(f"conversation {conversation_id!r} belongs to another user. Use a new conversation id.")

    def apply(self, snapshot: Snapshot) -> None:
        snapshot.user_id = snapshot.user_id or self.user_id
        snapshot.locale = self.locale or snapshot.locale
        snapshot.timezone = self.timezone or snapshot.timezone


def checked_answers(answers: object, default: object) -> dict[str, Mapping[str, Any]]:
    if not isinstance(answers or {}, Mapping) or not (answers or default):
        raise InvalidInput("give answers as a dict, such as {interrupt.id: 'approve'}, or a default verdict, or both.")
    if default not in (None, *_VERDICTS_FOR_ALL):
        raise InvalidVerdict(f"{default!r:.40} cannot be a default. Use one of: {', '.join(_VERDICTS_FOR_ALL)}.")
    checked = {}
    for key, given in answers.items() if isinstance(answers, Mapping) else ():
        checked[check_id("interrupt id", key)] = one = given if isinstance(given, Mapping) else {"verdict": given}
        if "verdict" not in one or one.keys() - {"verdict", "value", "note"}:
            raise InvalidInput(f"the answer to {key!r} must be a verdict, or a dict of verdict, value and note.")
    return checked


def plain_value(value: Any, size: int) -> Any:
    """Return a customer's value as plain JSON, or refuse it if it takes more than `size` characters."""
    try:
        text = to_json(value)
    except ValueError:
        raise InvalidInput("the value must be plain JSON. Give a secret as a string.") from None
    if SEALED.encode() in text:
        raise InvalidInput(f"the value may not hold {SEALED!r}, which is how secrets are stored.")
    return within_limits("the value", text, size)


def filters(**given: str | None) -> dict[str, Any]:
    """Return the keyword arguments that are not None, after checking that each is a valid id."""
    return {name: check_id(name, value) for name, value in given.items() if value is not None}


def check_moment(what: str, value: datetime | None) -> datetime | None:
    if value is not None and not (isinstance(value, datetime) and value.utcoffset() is not None):
        raise InvalidInput(f"{what} must be an aware datetime, not {value!r:.60}.")
    return value


def check_seconds(what: str, value: float | timedelta) -> float:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 < seconds <= 3600:
        raise InvalidInput(f"{what} must be a number of seconds, above 0 and up to 3,600, not {value!r:.40}.")
    return seconds


def checked_clock(clock: Callable[[], datetime] | None) -> Callable[[], datetime]:
    if clock is None:
        return lambda: datetime.now(UTC)
    check_callable("clock", clock)

    def now() -> datetime:
        moment = clock()
        if not isinstance(moment, datetime) or moment.utcoffset() is None:
            raise InvalidInput(f"the clock gave {moment!r}. It must give an aware datetime, as datetime.now(UTC) does.")
        return moment

    return now


def check_callable(what: str, value: object) -> None:
    if value is not None and not callable(value):
        raise InvalidInput(f"{what} must be a function, not {type(value).__name__}.")


def check_audience(audience: object) -> None:
    if audience not in (None, "customer", "staff"):
        raise InvalidInput(f"the audience must be 'customer' or 'staff', not {audience!r:.40}.")


def optional_id(what: str, value: str | None) -> str | None:
    return None if value is None else check_id(what, value)


def check_name(by: str | None) -> str | None:
    return optional_id("operator's name", by)
