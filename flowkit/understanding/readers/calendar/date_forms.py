"""Dates that are given by number: "the 3rd", "March 3, 2025", "03/04". `relative_forms` adds the rest."""

import re
from dataclasses import replace

from flowkit.understanding.readers.calendar.days import Outlook, Written, date_order, distinct, full_year
from flowkit.understanding.readers.calendar.grammar import Grammar, Match, Scene

DATES = Grammar("date")
VAGUE = Written(exact=())

_YEARS = range(1900, 2200)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)(?:\2(\d{4}|\d\d))?")
_MEASURES = ("counted", "unit", "half_day", "oclock", "hour_mark", "hour_unit", "minute_unit")
"""A number before one of these is busy with it."""


def outlook_of(scene: Scene) -> Outlook:
    return Outlook(scene.message.now.date(), -1 if scene.slot and scene.slot.tense == "past" else 1)


@DATES.rule("day", "number", "ordinal")
def _day(match: Match) -> int | None:
    day: int = match.get("number", match.get("ordinal"))
    return day if 1 <= day <= 31 and ("ordinal" in match or not match.precedes(*_MEASURES)) else None


@DATES.rule("month", "name=month_name", "name=month_short dot?")
def _month(match: Match) -> int:
    return int(match["name"])


@DATES.rule("year", "number")
def _year(match: Match) -> int | None:
    return match["number"] if match["number"] in _YEARS and not match.precedes(*_MEASURES) else None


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
    if not match.opens_with("ordinal") and "of" not in match and "dot" not in match:
        if match.precedes("ordinal") or (match.follows("at") and match.precedes("number")):
            return None  # "for 2 March 3rd"
        if match.follows("dash") and "dash" in match and match.scene.roles(match.first - 2).get("month_name"):
            return None  # "March-3-April-4"
    return Written(match["day"], match["month"])


@DATES.rule("day_and_month", "month dash? the? day")
def _month_then_day(match: Match) -> Written | None:
    if match.opens_with("number") or ("the" in match and not match.ends_with("ordinal")):
        return None
    if match.opens_with("also_a_word") and match.ends_with("spelled") and not match.ends_with("ordinal"):
        return Written(match["day"], match["month"]) if match.closes or match.precedes("number") else None
    return Written(match["day"], match["month"])


@DATES.rule("day_and_month", "holiday")
def _holiday(match: Match) -> Written:
    month, day = match["holiday"].split("/")
    return Written(int(day), int(month))


@DATES.rule("full", "day_and_month", "day_and_month comma|of|dash|in? year", "year comma|dash? day_and_month")
def _with_year(match: Match) -> Written | None:
    if "year" in match and match.opens_with("digits") and not match.follows("stop", "on", "for"):
        # Before a date, only a year that stands clear is one. The number in "room 2010 March 3" is not.
        if match.scene.roles(match.first)["number"] == match["year"]:
            return None
    written: Written = match["day_and_month"]
    return replace(written, year=match.get("year"))


@DATES.rule("full", "day dash month dash digits", "month dash day dash digits")
def _dashed_with_short_year(match: Match) -> Written | None:
    digits = match["digits"]
    return (
        Written(match["day"], match["month"], full_year(digits, outlook_of(match.scene))) if len(digits) == 2 else None
    )


@DATES.rule("full", "day_and_month comma|of? digits")
def _with_short_year(match: Match) -> Written | None:
    digits = match["digits"]
    if len(digits) != 2 or 10 <= int(digits) <= 31 or not match.closes:
        return None
    written: Written = match["day_and_month"]
    return replace(written, year=full_year(digits, outlook_of(match.scene)))


@DATES.rule("full", "day month other=day")
def _between_two_numbers(match: Match) -> Written | None:
    """In "23 Sep 20" either number may be the day, and the other a year, an hour or a count."""
    doubtful = not match.ends_with("ordinal") and not match.follows("at") and match.precedes("stop")
    return VAGUE if doubtful and (match["other"] > 12 or not match.opens_with("ordinal")) else None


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
    written = readings[0] if len(readings) == 1 else Written(exact=distinct(*(r.resolve(outlook) for r in readings)))
    # "6.10" is as much a time or a price.
    return replace(written, marked=not dotted_pair or match.follows("on", "day_article"))


def _days_and_months(first: int, second: int, scene: Scene) -> list[tuple[int, int]]:
    if first == second or max(first, second) > 12:
        return [(max(first, second), min(first, second))]
    readings = {"DMY": (first, second), "MDY": (second, first)}
    order = date_order(scene.message.locale)
    return [readings[order]] if order else list(readings.values())


@DATES.rule("numbered", "the|day_article? full")
def _with_article(match: Match) -> Written:
    written: Written = match["full"]
    return written


@DATES.rule("numbered", "the|day_article? day dot?")
def _day_alone(match: Match) -> Written | None:
    ordinal = "ordinal" in match.scene.roles(match.last - 1 - ("dot" in match))
    article = "the" in match or "day_article" in match
    if not (ordinal or article) or ("dot" in match and (ordinal or "day_article" not in match)):
        return None
    if match.precedes("of", "month_name", "month_short", *_MEASURES[:2]) and not match.precedes("daypart"):
        return None
    if match.ends_with("spelled"):
        # Words such as "first" and "the two" have many other uses.
        introduced = (article or match.follows("edge", "on")) if ordinal else "day_article" in match
        if not (introduced and match.closes):
            return None
    elif not (ordinal or "day_article" in match or match.closes):
        return None
    return Written(match["day"], marked=match.follows("on") or match.opens_with("on"))


@DATES.rule("date", "numbered")
def _numbered(match: Match) -> Written:
    written: Written = match["numbered"]
    return written


@DATES.rule("date", "day dot?", "the|day_article? day dot? comma|of? year")
def _end_of_a_range(match: Match) -> Written | None:
    linked = match.follows("until", "dash", "or", "and") or match.precedes("until", "dash", "or", "and")
    if not linked or not match.closes or ("dot" in match and match.precedes("edge")):
        return None
    return Written(match["day"], year=match.get("year"), needs_partner=True)
