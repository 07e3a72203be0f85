"""Reads lengths of time: "90 min", "an hour and a half", "1h30", or a bare number if the question names its unit."""

import re
from collections.abc import Iterator
from datetime import timedelta
from fractions import Fraction

from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.numbers.measures import UNITS, Measure, find_measures, units_asked
from flowkit.understanding.readers.numbers.quantities import find_quantities, may_count, stands_alone
from flowkit.understanding.readers.qualifiers import qualified
from flowkit.understanding.text.message import Message

_LIKE_A_CLOCK = re.compile(r"\d+[.,](?:15|30|45)(?!\d)")
"""People who write "1.30 hours" mostly mean an hour and a half."""
_DIGITAL = re.compile(r"(?<![\w:])(\d{1,3}):([0-5]\d)(?::([0-5]\d))?(?![\d:])")


def find_durations(message: Message, slot: Slot) -> list[Candidate]:
    """Return the lengths of time in order. A month or a year has no fixed length, so it is in doubt."""
    asked = [unit for unit in units_asked(slot) if UNITS[unit].dimension == "time"]
    unit = asked[0] if len(asked) == 1 else ""
    found = list(_digital(message, unit))
    found = found or [_measured(message, one) for one in find_measures(message, timing=True) if one.dimension == "time"]
    return qualified(message, slot, found or _bare(message, unit), "most least over under rate change")


def _measured(message: Message, measure: Measure) -> Candidate:
    # "Half a day" is four hours to some and twelve to others.
    rough = any(not UNITS[unit].exact or (unit == "day" and number < 1) for number, unit in measure.parts)
    rough = rough or ("hour" in measure.units and bool(_LIKE_A_CLOCK.match(message.text, measure.start)))
    values = _length(measure.in_unit("second")) if measure.parts else ()
    doubt = message.text[measure.start : measure.end] if rough else ""
    return Candidate(measure.start, measure.end, values, not _may_be_a_time(message, measure), doubt)


def _may_be_a_time(message: Message, measure: Measure) -> bool:
    """Return True for the "14h30" of "demain 14h30", which is a time of day unless a length was asked for."""
    if message.is_all(measure.start, measure.end) or message.follows(measure.start, "measures.lasting"):
        return False
    return any(measure.start <= start < measure.end for start, _ in message.find("measures.clock_words"))


def _digital(message: Message, unit: str) -> Iterator[Candidate]:
    """Read "1:30", which is a length only as the whole answer or before a unit."""
    for match in _DIGITAL.finditer(message.folded):
        hours_end, minutes_end = (message.after(match.end(), f"units.{name}") for name in ("hour", "minute"))
        end = hours_end or minutes_end or match.end()
        if not message.is_all(match.start(), end) or message.follows(match.start(), "numbers.clock_before"):
            continue
        if message.precedes(end, "numbers.clock_after"):
            continue
        seconds = Fraction(int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0))
        sure = hours_end or match[3] or not (minutes_end or unit == "minute")
        length = _length(seconds / (60 if minutes_end else 1))
        yield Candidate(match.start(), end, length, doubt="" if sure else match[0])


def _bare(message: Message, unit: str) -> Iterator[Candidate]:
    for one in find_quantities(message):
        is_bare = may_count(message, one) and stands_alone(message, one)
        if not is_bare or message.follows(one.start, "numbers.currencies"):
            continue
        if not unit:
            yield Candidate(one.start, one.end, (), marked=False, problem="need_unit")
        else:
            values = _length(Fraction(one.value) * UNITS[unit].size) if one.sure else ()
            doubt = "" if UNITS[unit].exact else message.text[one.start : one.end]
            yield Candidate(one.start, one.end, values, marked=False, doubt=doubt)


def _length(seconds: Fraction) -> tuple[timedelta, ...]:
    return (timedelta(seconds=round(seconds)),) if 0 <= seconds < timedelta.max.days else ()
