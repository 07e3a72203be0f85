"""Reads dates and times that belong together, as moments in the customer's zone."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.calendar.days import Length, distinct, shift
from flowkit.understanding.readers.calendar.tokens import Roles, tokenize
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.dates import find_dates
from flowkit.understanding.readers.times import find_moments, from_other_zone, narrow
from flowkit.understanding.text.message import Message

_JOINTS = ("at", "on", "around", "comma", "dash", "of", "from", "between", "during", "the", "early", "daypart", "zone")
"""Only these roles may stand between a date and its time."""
_LINKS = ("until", "dash", "or", "and", "at")
_SMALL_HOURS = time(5)


class _Part(NamedTuple):
    day: Candidate | None
    clock: Candidate | None
    start: int
    end: int


def find_datetimes(message: Message, slot: Slot | None = None) -> list[Candidate]:
    """Return the moments in order. A date with no time gives plain dates, and a time with no date plain times."""
    parts = _paired(message, _parts(message, slot))
    has_date = any(part.day for part in parts)
    found: list[Candidate] = []
    for index, (day, clock, start, end) in enumerate(parts):
        if day and clock:
            found.append(_combined(message, day, clock, slot)._replace(start=start, end=end))
        elif day:
            found.append(day)
        elif clock and index and parts[index - 1].clock and _only(message, parts[index - 1].end, start, _LINKS):
            found.append(_continued(message, found[-1], clock) if found else clock)
        elif clock and (clock.marked or not has_date):
            found.append(_without_a_day(message, clock))
    return [candidate._replace(values=narrow(candidate.values, slot)) for candidate in found]


def _parts(message: Message, slot: Slot | None) -> list[_Part]:
    dates = find_dates(message, slot)
    clocks = find_moments(message, [day for day in dates if day.marked or not _is_figure(message, day)], slot)
    parts = [_Part(None, clock, clock.start, clock.end) for clock in clocks]
    # What could be either, such as "6.10", is a time here.
    taken = {position for clock in clocks for position in range(clock.start, clock.end)}
    parts += [_Part(day, None, day.start, day.end) for day in dates if taken.isdisjoint(range(day.start, day.end))]
    return sorted(parts, key=lambda part: part.start)


def _is_figure(message: Message, day: Candidate) -> bool:
    return any("figure" in roles for roles in _roles(message, day.start, day.end))


def _paired(message: Message, parts: Sequence[_Part]) -> list[_Part]:
    paired: list[_Part] = []
    for part in parts:
        if paired and _adjoin(message, paired[-1], part):
            last = paired.pop()
            part = _Part(last.day or part.day, last.clock or part.clock, last.start, part.end)
        paired.append(part)
    days = [part.day for part in paired if part.day]
    clocks = [part.clock for part in paired if part.clock and (part.clock.marked or part.day)]
    if len(days) != 1 or len(clocks) != 1 or any(part.day and part.clock for part in paired):
        return paired
    if any("not" in token.roles for token in tokenize(message)):
        return paired
    # One of each, however far apart. The span is the date's, as what lies between may be for other fields.
    return [_Part(days[0], clocks[0], days[0].start, days[0].end)]


def _adjoin(message: Message, left: _Part, right: _Part) -> bool:
    clock = left.clock or right.clock
    if clock is None or (left.day and left.clock) or bool(left.day) == bool(right.day):
        return False
    # "Tomorrow for 6" is more often a party than an hour.
    if not clock.marked and (left.clock or message.folded[left.end : right.start].strip() in (",", "-")):
        return False
    return _only(message, left.end, right.start, (*_JOINTS, "daypart_alone", *["for"] * clock.marked))


def _roles(message: Message, start: int, end: int) -> Iterator[Roles]:
    tokens = tokenize(message)
    first, last = (bisect_left(tokens, position, key=lambda token: token.start) for position in (start, end))
    return (token.roles for token in tokens[first:last])


def _only(message: Message, start: int, end: int, allowed: Sequence[str]) -> bool:
    return all(not roles.keys().isdisjoint(allowed) for roles in _roles(message, start, end))


def _combined(message: Message, day: Candidate, clock: Candidate, slot: Slot | None) -> Candidate:
    abroad = [one for when in day.values if (one := from_other_zone(message, clock, when)) != clock]
    if abroad:
        return abroad[0]._replace(values=tuple(moment for one in abroad for moment in one.values), marked=True)
    moments = _moments(message, day, clock, slot)
    return Candidate(day.start, day.end, moments, doubt=day.doubt or clock.doubt, problem=day.problem)


def _without_a_day(message: Message, clock: Candidate) -> Candidate:
    """Refuse a time in another zone, since the day that the customer gives next would be that zone's too."""
    abroad = from_other_zone(message, clock, message.today) != clock
    return clock._replace(values=(), problem="other_zone") if abroad else clock


def _moments(message: Message, day: Candidate, clock: Candidate, slot: Slot | None) -> tuple[datetime, ...]:
    if clock.values and isinstance(counted := clock.values[0], datetime):
        return (counted,) if counted.date() in day.values else ()
    at_night = any(
        "night" in (roles.get("daypart"), roles.get("hint")) or roles.get("named_hour") == 0
        for roles in _roles(message, min(day.start, clock.start), max(day.end, clock.end))
    )
    moments = []
    for moment in clock.values:
        days = day.values
        if at_night and moment < _SMALL_HOURS:
            # "Friday night at 1" is on Saturday by the calendar, though not everybody counts it so.
            days = distinct(() if days == (message.today,) else days, shift(days, Length(1)))
        moments += [found for one in days for found in _in_zone(message, one, moment)]
    in_tense = [m for m in moments if not (slot and slot.tense) or (m < message.now) == (slot.tense == "past")]
    return tuple(sorted(in_tense or moments))


def _continued(message: Message, previous: Candidate, clock: Candidate) -> Candidate:
    """Put the second time of "tomorrow from 6 pm to 8 pm" on the day of the first."""
    starts = [value for value in previous.values if isinstance(value, datetime)]
    clock = _without_a_day(message, clock)
    if clock.problem or not starts or not all(isinstance(value, time) for value in clock.values):
        return clock
    ranged = any("until" in roles or "dash" in roles for roles in _roles(message, previous.end, clock.start))
    moments = set()
    for start in starts:
        same_day = [found for moment in clock.values for found in _in_zone(message, start.date(), moment)]
        next_day = (_in_zone(message, day, t) for day in shift((start.date(),), Length(1)) for t in clock.values[:1])
        later = [moment for moment in same_day if moment > start] or [m for found in next_day for m in found]
        moments.update(later[:1] if ranged else same_day)
    return Candidate(clock.start, clock.end, tuple(sorted(moments)), doubt=clock.doubt)


def _in_zone(message: Message, day: date, moment: time) -> tuple[datetime, ...]:
    """Return nothing for a time that the clocks skip that day."""
    local = datetime.combine(day, moment, message.now.tzinfo)
    try:
        return (local,) if local.astimezone(UTC).astimezone(local.tzinfo).time() == moment else ()
    except OverflowError:
        return ()
