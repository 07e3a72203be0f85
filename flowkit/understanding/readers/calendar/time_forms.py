"""Defines the ways to write a time: "6", "6:15 pm", "quarter to six in the evening", "in two hours"."""

import re
from datetime import UTC, datetime, time, timedelta
from typing import Literal, NamedTuple

from flowkit.authoring.formatting import conventions
from flowkit.understanding.readers.calendar.grammar import Grammar, Match

TIMES = Grammar("time", anchors="number figure named_hour hour_unit minute_unit part_of_hour now")
"""A time's value is a Clock, or a datetime if it is counted from now."""

_DIGITAL = re.compile(r"(\d\d?)([:.])(\d\d)(?::(\d\d)(?:\.\d+)?)?")
# The hours that each part of the day covers, generously. Past 24 they run into the next day.
_HOURS = {
    "morning": range(12),
    "midday": range(10, 16),
    "afternoon": range(11, 23),
    "evening": range(13, 25),
    "night": range(18, 30),
}


class Clock(NamedTuple):
    hour: int
    minute: int = 0
    """The minute is negative for "ten to six"."""
    second: int = 0
    literal: bool = False
    """The time is written as only a 24-hour clock would write it: "06:15"."""
    half: Literal["am", "pm"] | None = None
    daypart: str | None = None
    marked: bool = True
    bare: bool = False
    """The time was written as a number alone."""
    usable: bool = True

    def readings(self) -> tuple[time, ...]:
        """Return the times that it can stand for, the earlier first."""
        if not self.usable or (self.half == "am" and self.hour > 12):
            return ()
        if not 1 <= self.hour <= 12:
            return (self._at(self.hour),)
        both = tuple(sorted(self._at(self.hour + hours) for hours in (0, 12)))
        # Whether "ten to twelve pm" is before noon or before midnight depends on who says it.
        if self.half and not (self.hour == 12 and self.minute < 0):
            return (self._at(self.hour % 12 + (12 if self.half == "pm" else 0)),)
        if self.daypart:
            return within(self.daypart, both) or both
        return (self._at(self.hour),) if self.literal else both

    def _at(self, hour: int) -> time:
        return time(*divmod((hour * 60 + self.minute) % (24 * 60), 60), self.second)


def within(daypart: str, times: tuple[time, ...]) -> tuple[time, ...]:
    hours = _HOURS[daypart]
    return tuple(moment for moment in times if moment.hour in hours or moment.hour + 24 in hours)


_UNUSABLE = Clock(0, usable=False)


def _is_counting(match: Match) -> bool:
    return match.precedes("counted", "unit") and not (match.follows("at") and match.precedes("daypart"))


def _is_padded(digits: str) -> bool:
    return len(digits) == 2 and digits.startswith("0")


@TIMES.rule("hour", "number")
def _hour(match: Match) -> Clock | None:
    if match["number"] > 24 or _is_counting(match) or match.precedes("minute_unit"):
        return None
    padded = _is_padded(match.scene.tokens[match.first].text)
    return Clock(match["number"], literal=padded, marked=False, bare=True)


@TIMES.rule("minute", "oh? number minute_unit?")
def _minute(match: Match) -> int | None:
    fits = match["number"] < (10 if "oh" in match else 60)
    return match["number"] if fits and not _is_counting(match) and not match.precedes("hour_unit", "oclock") else None


@TIMES.rule("face", "figure oclock|hour_mark|hour_unit?")
def _digital(match: Match) -> Clock | None:
    if not (parts := _DIGITAL.fullmatch(match["figure"])):
        return None
    hour, minute, second = int(parts[1]), int(parts[3]), int(parts[4] or 0)
    marked = parts[2] == ":" or "oclock" in match or "hour_mark" in match
    if not marked and (match.precedes("counted", "unit", "minute_unit") or "hour_unit" in match):
        return None
    if hour > 24 or minute > 59 or second > 59:
        return _UNUSABLE if marked else None
    literal = _is_padded(parts[1]) or match.ends_with("hour_mark") or _has_24_hours(match)
    return Clock(hour, minute, second, literal=literal, marked=marked)


def _has_24_hours(match: Match) -> bool:
    return bool(conventions(match.scene.message.locale)["clock"] == 24)


@TIMES.rule("face", "number oclock|hour_unit?")
def _run_together(match: Match) -> Clock | None:
    """Read "630pm", "at 1830" or "0600 hours"."""
    text = match.scene.tokens[match.first].text
    hour, minute = divmod(match["number"], 100)
    padded = len(text) == 4 and text.startswith("0")
    if not (hour or padded) or hour > 23 or minute > 59:
        return None
    labelled = "oclock" in match or ("hour_unit" in match and (padded or hour > 12))
    introduced = match.follows("at") or (match.follows("edge") and match.precedes("edge") and minute % 5 == 0)
    if labelled or match.precedes("half_day") or ("hour_unit" not in match and introduced and match.closes):
        return Clock(hour, minute, literal=padded or labelled, marked=labelled)
    return None


@TIMES.rule("face", "hour oclock|hour_mark minute?", "hour oclock minute=fraction")
def _oclock(match: Match) -> Clock | None:
    clock, word = match["hour"], match.scene.roles(match.first + 1)
    if "hour_unit" in word:
        # The same word measures time: "2h", "deux heures".
        if match.follows("lasting") or clock.hour == 24 or match.precedes("later"):
            return None
        if "oclock" not in word and "minute" not in match and clock.hour <= 12 and not match.follows("at"):
            return None
    if match.ends_with("fraction") and not match.precedes("stop", "closer", "of"):
        return None
    if len(match.scene.tokens[match.last - 1].text) == 1 and "minute" in match and not match.closes:
        return None  # "18 Uhr 4 Stühle"
    return Clock(clock.hour, match.get("minute", 0), literal=clock.literal or "hour_mark" in word)


@TIMES.rule("face", "hour minute")
def _spoken(match: Match) -> Clock | None:
    """Read "six thirty" or "6 30"."""
    minute, second = match["minute"], match.scene.tokens[match.first + 1]
    if minute < 10 and "oh" not in second.roles and not _is_padded(second.text):
        return None
    if 10 <= minute <= 12 and match.follows("for", "of") and match.precedes("half_day", "during"):
        return None  # "for 4 11 am"
    mixed = match.opens_with("spelled") != match.ends_with("spelled")
    if match.ends_with("minute_unit") or (mixed and not (minute > 12 and match.precedes("half_day"))):
        return None
    clock: Clock = match["hour"]
    return clock._replace(minute=minute, bare=False, marked=match.opens_with("spelled") and clock.hour <= 12)


@TIMES.rule("face", "hour colon digits oclock?")
def _spaced_out(match: Match) -> Clock | None:
    """Read "6 : 30"."""
    if len(match["digits"]) != 2 or int(match["digits"]) > 59 or _is_counting(match):
        return None
    if 10 <= int(match["digits"]) <= 24 and not match.follows("at"):
        return None  # "option 2: 11 am"
    return Clock(match["hour"].hour, int(match["digits"]), literal=match["hour"].literal or _has_24_hours(match))


@TIMES.rule("face", "named_hour minute?", "hour oclock? named_hour")
def _noon_or_midnight(match: Match) -> Clock | None:
    minute = match.get("minute", 0)
    if ("hour" in match and match["hour"].hour != 12) or ("minute" in match and (minute < 10 or minute % 5)):
        return None
    return Clock(match["named_hour"], minute, literal=True)


@TIMES.rule("face", "part_hour hour oclock?")
def _part_hour(match: Match) -> Clock | None:
    """Read "half six", which is 6:30 in English and 5:30 in German."""
    hour = match["hour"].hour
    return Clock(hour, match["part_hour"]) if 1 <= hour <= 12 and not match.precedes("hour_unit") else None


@TIMES.rule("dial", "clock=hour|face half_day?")
@TIMES.rule("told", "clock=shifted half_day?")
def _with_half(match: Match) -> Clock | None:
    clock: Clock = match["clock"]
    if "half_day" not in match:
        return clock
    return None if clock.half else clock._replace(half=match["half_day"], marked=True, bare=False)


TIMES.alias("told", "dial", "dial")


@TIMES.rule(
    "shifted", "one? fraction past|to|after|before at? dial", "number minute_unit? past|to|after|before at? dial"
)
def _minutes_first(match: Match) -> Clock | None:
    clock, minutes = match["dial"], match.get("fraction", match.get("number"))
    if not 0 < minutes < 60 or clock.minute not in (0, -30):
        return None
    if "number" in match and "minute_unit" not in match and "past" not in match:
        if minutes % 5 or minutes > 25 or clock.hour > 12 or match.follows("from", "between"):
            return None
        # "5 to 7" may be a range, and "we are ten after 6" a count.
        doubtful = "after" in match or "before" in match or ("to" in match and _could_be_range(match, minutes))
        if doubtful and not match.follows("at") and not (match.follows("edge") and match.opens_with("spelled")):
            return None if match.follows("for", "of") and "to" not in match else _UNUSABLE
    return _shift(clock, minutes if "past" in match or "after" in match else -minutes)


@TIMES.rule("shifted", "wait after|before at? dial")
def _some_time_from(match: Match) -> Clock | None:
    if match.follows("lasting") or match.precedes("half_day"):
        return None
    if len(match["dial"].readings()) != 1:
        return _UNUSABLE  # A part of the day that follows would be taken for that of the result.
    return _shift(match["dial"], match["wait"] // timedelta(minutes=1 if "after" in match else -1))


def _could_be_range(match: Match, first: int) -> bool:
    return first <= 12 and match.opens_with("digits") and "until" in match.scene.roles(match.first + 1)


@TIMES.rule("shifted", "dial plus|minus the? amount=fraction|minute")
def _minutes_last(match: Match) -> Clock | None:
    clock = match["dial"]
    if clock.minute or match.is_between:
        return None
    if clock.bare and not match.ends_with("fraction") and not match.follows("at", "edge"):
        return None
    return _shift(clock, match["amount"] if "plus" in match else -match["amount"])


@TIMES.rule("time", "placed plus|minus the? amount=fraction|minute", "placed and_a_half")
def _minutes_after_daypart(match: Match) -> Clock | None:
    if match["placed"].minute or match.is_between or not match.closes:
        return None
    return _shift(match["placed"], match.get("amount", 30) * (-1 if "minus" in match else 1))


@TIMES.rule("shifted", "dial and_a_half")
def _and_a_half(match: Match) -> Clock | None:
    measuring = match.precedes("hour_unit", "unit", "counted") or match.follows("lasting")
    return None if measuring or match["dial"].minute else _shift(match["dial"], 30)


def _shift(clock: Clock, minutes: int) -> Clock:
    return clock._replace(minute=clock.minute + minutes, marked=True, bare=False)


@TIMES.rule("placed", "told roughly? comma? during? the? early? daypart")
def _daypart_last(match: Match) -> Clock | None:
    clock: Clock = match["told"]
    if clock.bare and not match.follows("at"):
        another_time = match.precedes("figure") or (match.precedes("at") and match.precedes("number", "figure", skip=1))
        counting = match.ends_with("counted") and "during" not in match
        if another_time or counting or "comma" in match or match.follows("of") or clock.hour > 12:
            return None  # "for 2 in the evening at 7", "1 night", "a party of 4 in the evening"
    return clock._replace(daypart=match["daypart"], marked=True, bare=False)


@TIMES.rule("placed", "daypart comma? at? around? told")
def _daypart_first(match: Match) -> Clock | None:
    clock: Clock = match["told"]
    if match.follows("not") or (clock.bare and "at" not in match and ("comma" in match or not match.closes)):
        return None
    return clock._replace(daypart=match["daypart"], marked=True, bare=False)


@TIMES.rule("time", "clock=told|placed", "clock=told|placed roughly")
def _time(match: Match) -> Clock | None:
    clock: Clock = match["clock"]
    return clock._replace(marked=True) if match.follows("at") or "roughly" in match else clock


@TIMES.rule("wait", "number|one minute_unit", "part_of_hour")
def _minutes(match: Match) -> timedelta:
    return timedelta(minutes=match.get("part_of_hour", match.get("number", 1)))


@TIMES.rule(
    "wait", "number|one hour_unit and_a_half?", "number and_a_half hour_unit", "number|one hour_unit and? minute"
)
def _hours(match: Match) -> timedelta:
    return timedelta(hours=match.get("number", 1), minutes=30 if "and_a_half" in match else match.get("minute", 0))


@TIMES.rule("time", "in around? wait hence?", "in? wait from_now", "wait ago", "ago_first wait")
def _from_now(match: Match) -> datetime | None:
    fraction_left = match.precedes("and", "plus") and any(match.precedes("fraction", skip=skip) for skip in (1, 2))
    if fraction_left or match.precedes("before", "after", "later"):
        return None
    now = match.scene.message.now
    wait = -match["wait"] if "ago" in match or "ago_first" in match else match["wait"]
    # By way of UTC, as adding to a local time ignores a change of the clocks.
    moment: datetime = (now.astimezone(UTC) + wait).astimezone(now.tzinfo)
    return moment.replace(second=0, microsecond=0)


@TIMES.rule("time", "now")
def _now(match: Match) -> datetime | None:
    """Read "now" only as the whole answer, since "now I need a refund" names no time."""
    alone = match.follows("edge") and (match.precedes("edge") or (match.closes and match.precedes("edge", skip=1)))
    return match.scene.message.now.replace(second=0, microsecond=0) if alone else None
