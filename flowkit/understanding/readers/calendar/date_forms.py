"""Defines the ways to write a date: "the 3rd", "March 3, 2025", "03/04", "tomorrow", "next Friday", "in 18 days"."""

import re

from flowkit.authoring.formatting import conventions
from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.calendar.days import (
    Days,
    Length,
    Outlook,
    Written,
    beyond,
    distinct,
    full_year,
    in_week,
    month_after,
    nth_day,
    shift,
)
from flowkit.understanding.readers.calendar.grammar import Grammar, Match, Scene
from flowkit.understanding.text.characters import fold
from flowkit.understanding.text.wording import asks_about

DATES = Grammar(
    "date",
    anchors="number figure ordinal month_name month_short weekday_name weekday_short near_day holiday unit vague_days "
    "working_days from_now",
)
VAGUE = Written(exact=())

_VERY_NEAR = 7
_NEAR = 30
"""A date this many days ago may not mean next year's. "January 5", said on January 6, is yesterday or a slip."""
_YEARS = range(1900, 2200)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)(?:\2(\d{4}|\d\d))?")
_MEASURES = ("counted", "unit", "half_day", "oclock", "hour_mark", "hour_unit", "minute_unit")
"""A number before one of these roles belongs to it, and is no day or year."""
_UNITS = {
    "day": Length(days=1),
    "week": Length(days=7),
    "fortnight": Length(days=14),
    "month": Length(months=1),
    "year": Length(months=12),
}
_UNKNOWN = Length()
"""An empty length stands for a vague one, such as "a few days"."""


def is_birth_date(slot: Slot | None) -> bool:
    if slot is None or slot.tense == "future":
        return False
    return asks_about(slot, "calendar.birth") and not asks_about(slot, "calendar.not_birth")


def outlook_of(scene: Scene) -> Outlook:
    tense = "past" if scene.is_birth_date else scene.tense
    # A field with a tense turns a near date on the wrong side down. Any other would take it, so it asks sooner.
    return Outlook(scene.message.today, -1 if tense == "past" else 1, _NEAR if tense else _VERY_NEAR, _NEAR)


@DATES.rule("day", "number", "ordinal")
def _day(match: Match) -> int | None:
    day: int = match.get("number", match.get("ordinal"))
    return day if 1 <= day <= 31 and ("ordinal" in match or not match.precedes(*_MEASURES)) else None


DATES.alias("month", "name", "name=month_name", "name=month_short dot?")


@DATES.rule("year", "number")
def _year(match: Match) -> int | None:
    return match["number"] if is_year(match) else None


def is_year(match: Match) -> bool:
    busy = match.precedes(*_MEASURES) or match.follows("currency")
    return match.scene.roles(match.first).get("number", 0) in _YEARS and not busy


@DATES.rule("year", "the|day_article? unit number")
def _named_year(match: Match) -> int | None:
    return match["number"] if match["unit"] == "year" and match["number"] in _YEARS else None


@DATES.rule("year", "century=number oh? number")
def _spoken_year(match: Match) -> int | None:
    fits = match["century"] in (19, 20) and match["number"] in (range(10) if "oh" in match else range(10, 100))
    return match["century"] * 100 + match["number"] if fits and match.opens_with("spelled") else None


@DATES.rule("year", "apostrophe digits")
def _clipped_year(match: Match) -> int | None:
    return full_year(match["digits"], outlook_of(match.scene)) if len(match["digits"]) == 2 else None


@DATES.rule("day_and_month", "day dot? of|dash? month")
def _day_then_month(match: Match) -> Written | None:
    if "of" not in match and match.ends_with("also_a_word") and not (match.closes or match.precedes("number")):
        return None  # "2 may come"
    dotted = "dot" in match and "{day}." in conventions(match.scene.message.locale)["date"]
    loose = not (match.opens_with("ordinal") or "of" in match or dotted)
    if loose and (match.precedes("ordinal") or (match.follows("at") and match.precedes("number"))):
        return None  # "for 2 March 3rd", "at 7 March 3"
    return None if loose and _precedes_day_and_year(match) else Written(match["day"], match["month"])


def _precedes_day_and_year(match: Match) -> bool:
    """Return True if a day and a year follow, as they follow "2 March" in "for 2 March 3, 2025"."""
    roles, year_at = match.scene.roles, match.last + 1 + match.precedes("comma", skip=1)
    return 1 <= roles(match.last).get("number", 0) <= 31 and roles(year_at).get("number", 0) in _YEARS


@DATES.rule("day_and_month", "month dash? the? day")
def _month_then_day(match: Match) -> Written | None:
    if match.opens_with("number") or ("the" in match and not match.ends_with("ordinal")):
        return None  # The French "sept" is also seven.
    in_words = match.opens_with("also_a_word") and match.ends_with("spelled")
    if in_words and not (match.closes or match.precedes("number")):
        return None  # "you may first need"
    return Written(match["day"], match["month"])


@DATES.rule("day_and_month", "month_name comma|dot the? ordinal", "ordinal comma of month_name")
def _with_a_pause(match: Match) -> Written | None:
    """Read the transcribed "June, 9th". In "away in June, the 9th is fine", the comma ends a clause instead."""
    whole = "of" in match or (match.follows("edge", "on", "for", "weekday_name", "comma") and match.closes)
    return Written(match["ordinal"], match["month_name"]) if whole and match["ordinal"] in range(1, 32) else None


@DATES.rule("day_and_month", "ordinal in month_name")
def _day_in_month(match: Match) -> Written:
    return Written(match["ordinal"], match["month_name"])


@DATES.rule("day_and_month", "holiday")
def _holiday(match: Match) -> Written:
    month, day = match["holiday"].split("/")
    return Written(int(day), int(month))


@DATES.rule(
    "full", "day_and_month", "day_and_month comma|of|dash|in? year", "early_year=year comma|dash? day_and_month"
)
def _with_year(match: Match) -> Written | None:
    introduced = "dash" in match or match.follows("stop", "on", "for", "in")
    if "early_year" in match and match.opens_with("digits") and not introduced:
        return None  # "room 2010 March 3"
    written: Written = match["day_and_month"]
    return written._replace(year=match.get("year", match.get("early_year")))


@DATES.rule("full", "day dot number dot year?", "day dot number dot digits")
def _spaced_out(match: Match) -> Written | None:
    """Read "3. 5. 2019"."""
    if not 1 <= match["number"] <= 12 or conventions(match.scene.message.locale)["date_order"] != "DMY":
        return None
    if "digits" not in match:
        return Written(match["day"], match["number"], match.get("year"))
    if len(match["digits"]) == 2 and match.scene.is_birth_date:
        return Written(match["day"], match["number"], full_year(match["digits"], outlook_of(match.scene)))
    return VAGUE if match.precedes("edge") and len(match["digits"]) == 2 else None


@DATES.rule("full", "day dash month dash digits", "month dash day dash digits")
def _dashed_with_short_year(match: Match) -> Written | None:
    year = full_year(match["digits"], outlook_of(match.scene))
    return Written(match["day"], match["month"], year) if len(match["digits"]) == 2 else None


@DATES.rule("full", "day_and_month comma|of? oh? number")
def _with_short_year(match: Match) -> Written | None:
    """Read the 85 of "9 June 85". A number that could be a day, or one in words, is a year only in a birth date."""
    number = match["number"]
    digits = f"{number:02}" if "oh" in match or number > 9 else match.scene.tokens[match.last - 1].text
    if len(digits) != 2 or not digits.isdigit() or not match.closes:
        return None
    if (10 <= number <= 31 or match.ends_with("spelled")) and not match.scene.is_birth_date:
        return None
    written: Written = match["day_and_month"]
    return written._replace(year=full_year(digits, outlook_of(match.scene)))


@DATES.rule("full", "day_and_month comma? number")
def _with_a_doubtful_number(match: Match) -> Written | None:
    """Refuse "23 Sep 20", whose 20 may be the year, the day, an hour or a count, and the slip "May 3, 1085"."""
    least = 1 if match.opens_with("number") and "comma" not in match else 13
    fits = least <= match["number"] <= 31 or (match["number"] >= 100 and match["number"] not in _YEARS)
    return VAGUE if fits and match.precedes("stop") else None


@DATES.rule("full", "figure")
def _year_first(match: Match) -> Written | None:
    if not (parts := _YEAR_FIRST.fullmatch(match["figure"])):
        return None
    year, month, day = int(parts[1]), int(parts[3]), int(parts[4])
    return Written(day, month, year) if year in _YEARS and day and month else None


@DATES.rule("full", "figure dot?")
def _year_last(match: Match) -> Written | None:
    if not (parts := _YEAR_LAST.fullmatch(match["figure"])):
        return None
    first, second = int(parts[1]), int(parts[3])
    if not (1 <= min(first, second) <= 12 and max(first, second) <= 31):
        return None
    dotted_pair = parts[2] == "." and not parts[4]
    if "dot" in match and not dotted_pair:
        return None
    if not parts[4] and (match.precedes(*_MEASURES, "of") or (dotted_pair and match.follows("at", "around"))):
        return None
    outlook = outlook_of(match.scene)
    year = full_year(parts[4], outlook) if parts[4] else None
    readings = [Written(day, month, year) for day, month in _days_and_months(first, second, match.scene)]
    if dotted_pair and (readings[0].day != first or not match.closes):
        return None
    either = Written(year=year, exact=distinct(*(reading.resolve(outlook) for reading in readings)))
    written = readings[0] if len(readings) == 1 else either
    # "6.10" is as much a time or a price.
    return written._replace(marked=not dotted_pair or match.follows("on", "day_article"))


def _days_and_months(first: int, second: int, scene: Scene) -> list[tuple[int, int]]:
    if first == second or max(first, second) > 12:
        return [(max(first, second), min(first, second))]
    readings = {"DMY": (first, second), "MDY": (second, first)}
    order = conventions(scene.message.locale)["date_order"]
    return [readings[order]] if order else list(readings.values())


DATES.alias("numbered", "full", "the|day_article? full")


@DATES.rule("numbered", "the|day_article? ordinal")
def _ordinal_day(match: Match) -> Written | None:
    introduced = "the" in match or "day_article" in match or match.follows("edge", "on")
    # Words such as "first" have many other uses, so they need more around them than "1st" does.
    fits = (introduced and match.closes) if match.ends_with("spelled") else (introduced or match.closes)
    return _day_alone(match, match["ordinal"]) if fits and match["ordinal"] in range(1, 32) else None


@DATES.rule("numbered", "day_article day dot?", "the day")
def _plain_day(match: Match) -> Written | None:
    if match.ends_with("ordinal"):
        return None
    if "the" in match and (match.ends_with("spelled") or match.opens_with("at")):
        return None  # "the two", "las 7"
    fits = match.closes or ("day_article" in match and not match.ends_with("spelled"))
    return _day_alone(match, match["day"]) if fits else None


def _day_alone(match: Match, day: int) -> Written | None:
    # In German a dot may still stand between the number and its noun.
    skip = int(match.precedes("dot") and match.ends_with("number"))
    if match.precedes("of", "month_name", "month_short", "counted", "ranked", "unit", skip=skip):
        return None
    if _is_garbled_month(match.scene, match.first - 1) or _is_garbled_month(match.scene, match.last + skip):
        return VAGUE
    return Written(day, marked=match.follows("on") or match.opens_with("on"))


def _is_garbled_month(scene: Scene, index: int) -> bool:
    """Return True for the "Febry" of "3rd Febry". Reading only "3rd" would give the wrong month."""
    months = conventions(scene.message.locale)["months"]
    return not scene.roles(index) and any(scene.tokens[index].text.startswith(fold(name[:3])) for name in months)


@DATES.rule("numbered", "the|day_article? day dot? of the? unit")
def _day_of_the_month(match: Match) -> Written | None:
    return Written(match["day"]) if match["unit"] == "month" else None


DATES.alias("date", "numbered", "numbered")


@DATES.rule("date", "day dot?", "the|day_article? day dot? comma|of? year")
def _end_of_a_range(match: Match) -> Written | None:
    linked = match.follows("until", "dash", "or", "and") or match.precedes("until", "dash", "or", "and")
    if not linked or not match.closes or ("dot" in match and match.precedes("edge")):
        return None
    return Written(match["day"], year=match.get("year"), needs_partner=True)


# The rest are given from today or by name.


def _today(match: Match) -> Days:
    return (match.scene.message.today,)


def _days(match: Match, name: str) -> Days:
    written: Written = match[name]
    return written.resolve(outlook_of(match.scene))


@DATES.rule("named", "near_day")
def _near_day(match: Match) -> Written | None:
    if match.opens_with("daypart_alone") and match.follows("weekday_name", "near_day"):
        return None  # One word is both "tomorrow" and "morning" in some languages.
    if abs(match["near_day"]) > 1 and match.follows("unit") and match.follows("number", skip=1):
        return VAGUE  # "2 jours après demain" is three days away, and "2 jours après-demain" two.
    return Written(exact=shift(_today(match), Length(match["near_day"])))


@DATES.rule("date", "from_now")
def _start_of_a_range(match: Match) -> Written | None:
    """Read "from today", which is one token, as the first day of "from today until Friday"."""
    ranged = match.precedes("until") and not match.follows("unit", "hour_unit", "minute_unit")
    return Written(exact=_today(match)) if ranged else None


DATES.alias("weekday", "name", "name=weekday_name", "name=weekday_short dot?")


@DATES.rule("named", "day_article? weekday")
def _plain_weekday(match: Match) -> Written:
    return Written(weekday=match["weekday"])


@DATES.rule("named", "the|day_article? coming weekday", "the|day_article? weekday coming")
def _coming_weekday(match: Match) -> Written:
    return Written(exact=beyond(match["weekday"], Outlook(match.scene.message.today, 1)))


@DATES.rule("named", "the|day_article? relative weekday", "the|day_article? weekday relative")
def _relative_weekday(match: Match) -> Written | None:
    if match.ends_with("relative") and match.precedes("unit", "daypart", "weekday_name"):
        return None  # It belongs to the word that follows.
    weekday, step, outlook = match["weekday"], match["relative"], outlook_of(match.scene)
    if step == 0:
        return Written(exact=_today(match) if weekday == outlook.origin.isoweekday() else beyond(weekday, outlook))
    # "Next Friday" is the first one to come for some people, and next week's for others. Often those are the same.
    outlook = Outlook(outlook.origin, 1 if step > 0 else -1)
    nearest = shift(beyond(weekday, outlook), Length(7 * (step - outlook.direction)))
    return Written(exact=distinct(nearest, in_week(weekday, step, outlook)))


@DATES.rule("period", "the? step=relative|coming unit", "the? unit step=relative|coming")
def _period(match: Match) -> Written | None:
    step, today = int(match["step"]), match.scene.message.today
    if match.ends_with("relative", "coming") and match.precedes("weekday_name", "unit"):
        return None  # "a week next Friday"
    if match["unit"] == "week":
        return VAGUE._replace(week=step)
    if match["unit"] == "month":
        year, month = month_after(today, step)
        return VAGUE._replace(month=month, year=year)
    return VAGUE._replace(year=today.year + step) if match["unit"] == "year" else None


@DATES.rule("period", "month comma|of? year")
def _month_of_a_year(match: Match) -> Written:
    return VAGUE._replace(month=match["month"], year=match["year"])


@DATES.rule("year", "period")
def _relative_year(match: Match) -> int | None:
    return None if match["period"].month else match["period"].year


@DATES.rule("named", "day_article? weekday comma|dot|of|in? period", "period comma|dot? on|day_article? weekday")
def _weekday_of_a_week(match: Match) -> Written | None:
    if _joins_sentences(match):
        return None
    week = match["period"].week
    return VAGUE if week is None else Written(exact=in_week(match["weekday"], week, outlook_of(match.scene)))


@DATES.rule("numbered", "the|day_article? day dot? of|in? period", "period comma? on? the|day_article day")
def _day_of_a_month(match: Match) -> Written | None:
    period = match["period"]
    if match.opens_with("number") and "of" not in match:
        return None  # "for 2 next month"
    if period.week is not None:
        return None  # The day needs no help from "next week".
    return Written(match["day"], period.month, period.year) if period.month else VAGUE


@DATES.rule("numbered", "the? ordinal|relative weekday|unit of|in month|period")
def _nth_in_a_month(match: Match) -> Written:
    """Read "the first Monday of April" or "the last day of next month"."""
    period, outlook = match.get("period") or Written(month=match["month"]), outlook_of(match.scene)
    if not period.month or match.get("relative", -1) != -1 or match.get("unit", "day") != "day":
        return VAGUE
    years = [period.year] if period.year else [outlook.origin.year + step * outlook.direction for step in (-1, 0, 1)]
    days = [d for year in years for d in nth_day(match.get("ordinal", -1), match.get("weekday"), year, period.month)]
    ahead = tuple(day for day in days if period.year or (day - outlook.origin).days * outlook.direction >= 0)
    behind = tuple(day for day in days if day not in ahead)
    return Written(exact=outlook.choose(behind[-1:], ahead[:1]))


def _joins_sentences(match: Match) -> bool:
    """Return True if a full stop inside the match ends a sentence. In "Friday. The 12th." it is only a pause."""
    return "dot" in match and not (match.follows("stop") or (match.follows("on") and match.follows("stop", skip=1)))


@DATES.rule("both", "named comma|dot? on? numbered", "numbered comma? on? named")
def _named_and_numbered(match: Match) -> Written | None:
    named, numbered = match["named"], match["numbered"]
    if _joins_sentences(match):
        return None
    if "comma" in match and match.follows("not"):
        return None  # "not Monday, the 5th"
    if named.weekday:
        return _on_weekday(numbered, named.weekday)
    if numbered.day and not numbered.month:
        agreed = tuple(day for day in _days(match, "named") if day.day == numbered.day)
    else:
        agreed = tuple(day for day in _days(match, "named") if day in _days(match, "numbered"))
    return Written(exact=agreed)


def _on_weekday(written: Written, weekday: int) -> Written:
    exact = written.exact and tuple(day for day in written.exact if day.isoweekday() == weekday)
    return written._replace(weekday=weekday, exact=exact, marked=True)


@DATES.rule("both", "day_article? weekday day")
def _weekday_and_plain_day(match: Match) -> Written | None:
    usual = match.scene.message.locale.table("calendar")["plain_day_after_weekday"]
    fits = (usual or match["day"] > 12) and match.closes
    return Written(match["day"], weekday=match["weekday"]) if fits else None


@DATES.rule("date", "weekday comma? day_and_month comma|of? digits")
def _distant_year(match: Match) -> Written | None:
    """Take any four digits for the year if the weekday bears them out."""
    written: Written = match["day_and_month"]._replace(weekday=match["weekday"], year=int(match["digits"]))
    distant = len(match["digits"]) == 4 and not match.precedes("counted", "half_day", "hour_unit")
    return written if distant and written.resolve(outlook_of(match.scene)) else None


@DATES.rule("stretch", "number|one unit")
def _stretch(match: Match) -> Length:
    unit, count = _UNITS[match["unit"]], match.get("number", 1)
    return Length(unit.days * count, unit.months * count) if count else _UNKNOWN


@DATES.rule("length", "stretch", "stretch and? more=stretch")
def _length(match: Match) -> Length:
    first, more = match["stretch"], match.get("more", Length())
    return Length(first.days + more.days, first.months + more.months)


@DATES.rule("length", "few unit", "number or|until|dash number unit", "stretch and_a_half", "stretch or number")
def _rough_length(match: Match) -> Length | None:
    return None if "stretch" in match and "number" in match and not match.precedes("stop", "from_now") else _UNKNOWN


def _moved(days: Days, length: Length, direction: int) -> Written:
    return VAGUE if length == _UNKNOWN else Written(exact=shift(days, length, direction))


@DATES.rule("counted_off", "in length hence?", "in? length from_now", "length ago", "ago_first length")
def _from_today(match: Match) -> Written | None:
    if match.ends_with("unit") and match.precedes("before", "after", "later"):
        return None  # "check in 2 days early"
    return _moved(_today(match), match["length"], -1 if "ago" in match or "ago_first" in match else 1)


@DATES.rule("counted_off", "in? length after|before|from|on anchor=named|numbered|both")
def _from_another_day(match: Match) -> Written | None:
    length, anchor = match["length"], _days(match, "anchor")
    if "on" in match and (length.days % 7 or length.months or "in" in match or not match["anchor"].weekday):
        return None
    moved = _moved(anchor, length, -1 if "before" in match else 1)
    # "For two weeks from Monday" may as well be a stay that starts on Monday.
    lasting = match.follows("for", "lasting") and ("from" in match or "on" in match)
    return Written(exact=distinct(anchor, moved.exact or ())) if lasting else moved


@DATES.rule("counted_off", "the? unit|weekday after|before anchor=named|numbered|both")
def _next_to_another_day(match: Match) -> Written:
    direction, anchor = -1 if "before" in match else 1, _days(match, "anchor")
    if "weekday" in match:
        return Written(exact=distinct(*(beyond(match["weekday"], Outlook(day, direction)) for day in anchor)))
    return _moved(anchor, _UNITS["day"], direction) if match["unit"] == "day" else VAGUE


@DATES.rule("counted_off", "named comma? in length hence?", "named length from_now", "in length comma? on? named")
def _weeks_from_a_named_day(match: Match) -> Written | None:
    length, weekday = match["length"], match["named"].weekday
    if length.months or length.days % 7:
        landing = shift(_today(match), length)
        return Written(exact=tuple(day for day in landing if day.isoweekday() == weekday)) if weekday else None
    # "Friday in two weeks" is counted from the coming Friday by some, and in whole weeks by others.
    by_weeks = in_week(weekday, length.days // 7, outlook_of(match.scene)) if weekday else ()
    return VAGUE if length == _UNKNOWN else Written(exact=distinct(shift(_days(match, "named"), length), by_weeks))


@DATES.rule("counted_off", "named week_later")
def _a_week_later(match: Match) -> Written | None:
    return _moved(_days(match, "named"), _UNITS["week"], 1) if match.closes else None


DATES.alias("date", "it", "it=both|counted_off|period")


@DATES.rule("date", "named")
def _named(match: Match) -> Written | None:
    written: Written = match["named"]
    if written.weekday and match.opens_with("also_a_word"):
        introduced = match.follows("stop", "on", "for", "from", "until", "or", "and", "dash", "not", "weekday_short")
        ended = match.closes or match.precedes("number", "figure", "daypart", "weekday_short")
        stands_alone = match.follows("on") or not match.opens_with("never_alone")
        return written if introduced and ended and stands_alone else None
    return written


@DATES.rule("date", "month_name")
def _month_alone(match: Match) -> Written | None:
    """Read a month alone only after a preposition or as the whole message, since several are also first names."""
    introduced = match.follows("in", "of", "early", "relative") or (match.follows("edge") and match.precedes("stop"))
    return VAGUE._replace(month=match["month_name"]) if introduced else None


@DATES.rule(
    "date",
    "the? relative|coming? vague_days",
    "unclear|following weekday",
    "weekday following",
    "in number working_days",
)
@DATES.rule("date", "the? ordinal|relative weekday|unit of the whole=unit", "weekday in month_name")
@DATES.rule("period", "the? unclear|following unit", "the? unit following")
def _vague(match: Match) -> Written:
    return VAGUE


@DATES.rule("period", "the unit after|before")
def _period_beside_something(match: Match) -> Written | None:
    return VAGUE if match.closes else None
