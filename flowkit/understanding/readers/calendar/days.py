"""Works out which days a written date, such as "the 3rd" or "Friday", can stand for."""

from calendar import monthrange
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from flowkit.authoring.formatting import NEARBY

Days = tuple[date, ...]

_LONGEST_WAIT = 8 * 12
"""At most this many months lie between one 29 February and the next."""


class Outlook(NamedTuple):
    """Says from which day a partial date is sought, and in which direction: 1 is forwards and -1 backwards."""

    origin: date
    direction: int
    slack: int = 0
    """A day and month that lie up to this many days the other way are taken as they are, and not a year further on."""
    doubt: int = 0
    """Up to this many days the other way, the customer is asked which of the two years they mean."""

    def choose(self, behind: Days, ahead: Days) -> Days:
        """Choose between a yearly date's nearest occurrences on each side of the origin."""
        if not behind or (distance := abs(behind[0] - self.origin).days) > max(self.slack, self.doubt):
            return ahead
        return behind if distance <= self.slack else distinct(behind, ahead)


class Length(NamedTuple):
    days: int = 0
    months: int = 0


class Written(NamedTuple):
    day: int | None = None
    month: int | None = None
    year: int | None = None
    weekday: int | None = None
    """Monday is 1."""
    week: int | None = None
    """The week is counted from the current one. Only a vague span, such as "next week", has it."""
    exact: Days | None = None
    """`exact` holds the days if no search is needed, as for "tomorrow". It is empty for a vague span."""
    marked: bool = True
    needs_partner: bool = False
    """The date is a plain number, which is a day only at one end of a range."""

    def resolve(self, outlook: Outlook) -> Days:
        if self.exact is not None:
            return self.exact
        if self.day is None:
            return _weekday(self.weekday, outlook) if self.weekday else ()
        if self.month and self.year is not None:
            return self._agreeing(day_of(self.year, self.month, self.day))
        behind = _seek(self.day, self.month, Outlook(outlook.origin, -outlook.direction)) if self.month else ()
        if days := outlook.choose(self._agreeing(behind), self._agreeing(_seek(self.day, self.month, outlook))):
            return days
        # The weekday in "Monday, February 25" can show that the one on the other side of today is meant.
        return self._agreeing(day for day in behind if abs(day - outlook.origin) <= NEARBY)

    def _agreeing(self, days: Iterable[date]) -> Days:
        return tuple(day for day in days if self.weekday in (None, day.isoweekday()))


def distinct(*groups: Iterable[date]) -> Days:
    return tuple(sorted({day for group in groups for day in group}))


def day_of(year: int, month: int, day: int) -> Days:
    try:
        return (date(year, month, day),)
    except ValueError:
        return ()


def month_after(day: date, months: int) -> tuple[int, int]:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return year, month + 1


def shift(days: Days, length: Length, direction: int = 1) -> Days:
    """Move the days, unless they leave the calendar. A month after 31 January is the last of February."""
    try:
        return tuple(_shifted(day, length.days * direction, length.months * direction) for day in days)
    except (ValueError, OverflowError):
        return ()


def _shifted(day: date, days: int, months: int) -> date:
    year, month = month_after(day, months)
    return date.fromordinal(date(year, month, min(day.day, monthrange(year, month)[1])).toordinal() + days)


def beyond(weekday: int, outlook: Outlook) -> Days:
    """Return the nearest such weekday, not counting the origin."""
    distance = (weekday - outlook.origin.isoweekday()) * outlook.direction % 7 or 7
    return shift((outlook.origin,), Length(distance), outlook.direction)


def in_week(weekday: int, week: int, outlook: Outlook) -> Days:
    today = outlook.origin
    days = shift((today,), Length(7 * week + weekday - today.isoweekday()))
    if today.isoweekday() != 7 or weekday == 7 or outlook.direction < 0:
        return days
    # On a Sunday, people differ on whether the new week has begun.
    return distinct(days if week else (), shift(days, Length(7)))


def nth_day(position: int, weekday: int | None, year: int, month: int) -> Days:
    """Return the nth day of a month, or its nth such weekday. Position 1 is the first, and -1 the last."""
    days = [day for n in range(1, 32) for day in day_of(year, month, n) if weekday in (None, day.isoweekday())]
    return tuple(days[-1:] if position < 0 else days[position - 1 : position])


def full_year(digits: str, outlook: Outlook) -> int:
    """Expand two digits to a year at most twenty years ahead, or not ahead at all when looking back."""
    if len(digits) > 2:
        return int(digits)
    latest = outlook.origin.year + (20 if outlook.direction > 0 else 0)
    return latest - (latest - int(digits)) % 100


def _weekday(weekday: int, outlook: Outlook) -> Days:
    # Said on a Friday, "Friday" is as likely to be a week away as to be today.
    return distinct(beyond(weekday, outlook), [outlook.origin] if outlook.origin.isoweekday() == weekday else [])


def _seek(day: int, month: int | None, outlook: Outlook) -> Days:
    origin, direction = outlook.origin, outlook.direction
    for distance in range(_LONGEST_WAIT + 1):
        year, this_month = month_after(origin, distance * direction)
        found = day_of(year, this_month, day) if month in (None, this_month) else ()
        if found and (found[0] - origin).days * direction >= 0:
            return found
    return ()
