"""Dates that are given from today or by name: "tomorrow", "next Friday", "in 18 days", "next week"."""

from dataclasses import replace

from flowkit.understanding.readers.calendar.date_forms import DATES, VAGUE, outlook_of
from flowkit.understanding.readers.calendar.days import (
    Days,
    Length,
    Outlook,
    Written,
    beyond,
    distinct,
    in_week,
    month_after,
    nth_day,
    shift,
)
from flowkit.understanding.readers.calendar.grammar import Match

__all__ = ["DATES"]  # With the rules of both modules in it.

_UNITS = {
    "day": Length(days=1),
    "week": Length(days=7),
    "fortnight": Length(days=14),
    "month": Length(months=1),
    "year": Length(months=12),
}
_UNKNOWN = Length()
"""The length of "a few days"."""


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
    """The words "from today" are one token, which in "from today until Friday" is the first day."""
    ranged = match.precedes("until") and not match.follows("unit", "hour_unit", "minute_unit")
    return Written(exact=_today(match)) if ranged else None


@DATES.rule("weekday", "name=weekday_name", "name=weekday_short dot?")
def _weekday(match: Match) -> int:
    return int(match["name"])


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
        return replace(VAGUE, week=step)
    if match["unit"] == "month":
        year, month = month_after(today, step)
        return replace(VAGUE, month=month, year=year)
    return replace(VAGUE, year=today.year + step) if match["unit"] == "year" else None


@DATES.rule("period", "the? unclear|following unit", "the? unit following")
def _unclear_period(match: Match) -> Written:
    return VAGUE


@DATES.rule("period", "month comma|of? year")
def _month_of_a_year(match: Match) -> Written:
    return replace(VAGUE, month=match["month"], year=match["year"])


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
    """The forms "the first Monday of April" and "the last day of next month"."""
    period, outlook = match.get("period") or Written(month=match["month"]), outlook_of(match.scene)
    if not period.month or match.get("relative", -1) != -1 or match.get("unit", "day") != "day":
        return VAGUE
    years = [period.year] if period.year else [outlook.origin.year + step * outlook.direction for step in (-1, 0, 1)]
    days = [d for year in years for d in nth_day(match.get("ordinal", -1), match.get("weekday"), year, period.month)]
    ahead = tuple(day for day in days if period.year or (day - outlook.origin).days * outlook.direction >= 0)
    behind = tuple(day for day in days if day not in ahead)
    return Written(exact=outlook.choose(behind[-1:], ahead[:1]))


def _joins_sentences(match: Match) -> bool:
    """A recogniser writes a pause as a full stop: "Friday. The 12th." After more than a day, it is a real one."""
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
    return replace(written, weekday=weekday, exact=exact, marked=True)


@DATES.rule("both", "day_article? weekday day")
def _weekday_and_plain_day(match: Match) -> Written | None:
    usual = match.scene.message.locale.table("calendar")["plain_day_after_weekday"]
    fits = (usual or match["day"] > 12) and match.closes
    return Written(match["day"], weekday=match["weekday"]) if fits else None


@DATES.rule("date", "weekday comma? day_and_month comma|of? digits")
def _distant_year(match: Match) -> Written | None:
    """Any four digits are a year if the weekday bears them out."""
    written: Written = replace(match["day_and_month"], weekday=match["weekday"], year=int(match["digits"]))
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


@DATES.rule("date", "it=both|counted_off|period")
def _date(match: Match) -> Written:
    written: Written = match["it"]
    return written


@DATES.rule("date", "named")
def _named(match: Match) -> Written | None:
    written: Written = match["named"]
    if written.weekday and match.opens_with("also_a_word"):
        introduced = match.follows("stop", "on", "for", "from", "until", "or", "and", "dash", "not", "weekday_short")
        ended = match.closes or match.precedes("number", "figure", "daypart", "weekday_short")
        return (
            written if introduced and ended and (match.follows("on") or not match.opens_with("never_alone")) else None
        )
    return written


@DATES.rule("date", "month_name")
def _month_alone(match: Match) -> Written | None:
    """Several months are also first names, so this takes a preposition or the whole message."""
    introduced = match.follows("in", "of", "early", "relative") or (match.follows("edge") and match.precedes("stop"))
    return replace(VAGUE, month=match["month_name"]) if introduced else None


@DATES.rule(
    "date",
    "the? relative|coming? vague_days",
    "unclear|following weekday",
    "weekday following",
    "in number working_days",
)
@DATES.rule("date", "the? ordinal|relative weekday|unit of the whole=unit", "weekday in month_name")
def _vague(match: Match) -> Written:
    return VAGUE


@DATES.rule("period", "the unit after|before")
def _period_beside_something(match: Match) -> Written | None:
    return VAGUE if match.closes else None
