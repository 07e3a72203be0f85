"""Dates that are given by number: "the 3rd", "March 3, 2025", "03/04". `relative_forms` adds the rest."""

import re
from dataclasses import replace

from flowkit.authoring.formatting import conventions
from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.calendar.days import Outlook, Written, distinct, full_year
from flowkit.understanding.readers.calendar.grammar import Grammar, Match, Scene
from flowkit.understanding.readers.wording import asks_about
from flowkit.understanding.text.characters import fold

DATES = Grammar(
    "date",
    anchors="number figure ordinal month_name month_short weekday_name weekday_short near_day holiday unit vague_days "
    "working_days from_now",
)
VAGUE = Written(exact=())

_VERY_NEAR = 7
_NEAR = 30
"""Days. "January 5", said on January 6, is yesterday or a slip, and is not taken for a day in another year."""
_YEARS = range(1900, 2200)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)(?:\2(\d{4}|\d\d))?")
_MEASURES = ("counted", "unit", "half_day", "oclock", "hour_mark", "hour_unit", "minute_unit")
"""A number before one of these is busy with it."""


def is_birth_date(slot: Slot | None) -> bool:
    if slot is None or slot.tense == "future":
        return False
    return asks_about(slot, "calendar.birth") and not asks_about(slot, "calendar.not_birth")


def outlook_of(scene: Scene) -> Outlook:
    tense = "past" if is_birth_date(scene.slot) else scene.slot.tense if scene.slot else None
    # A field with a tense turns a near date on the wrong side down. Any other would take it, so it asks sooner.
    return Outlook(scene.message.today, -1 if tense == "past" else 1, _NEAR if tense else _VERY_NEAR, _NEAR)


@DATES.rule("day", "number", "ordinal")
def _day(match: Match) -> int | None:
    day: int = match.get("number", match.get("ordinal"))
    return day if 1 <= day <= 31 and ("ordinal" in match or not match.precedes(*_MEASURES)) else None


@DATES.rule("month", "name=month_name", "name=month_short dot?")
def _month(match: Match) -> int:
    return int(match["name"])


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
    """As "2 March" does in "for 2 March 3, 2025"."""
    roles, year_at = match.scene.roles, match.last + 1 + match.precedes("comma", skip=1)
    return 1 <= roles(match.last).get("number", 0) <= 31 and roles(year_at).get("number", 0) in _YEARS


@DATES.rule("day_and_month", "month dash? the? day")
def _month_then_day(match: Match) -> Written | None:
    if match.opens_with("number") or ("the" in match and not match.ends_with("ordinal")):
        return None  # The French "sept" is also seven.
    if (
        match.opens_with("also_a_word")
        and match.ends_with("spelled")
        and not (match.closes or match.precedes("number"))
    ):
        return None  # "you may first need"
    return Written(match["day"], match["month"])


@DATES.rule("day_and_month", "month_name comma|dot the? ordinal", "ordinal comma of month_name")
def _with_a_pause(match: Match) -> Written | None:
    """Speech written down: "June, 9th". In "away in June, the 9th is fine", the pause ends a clause."""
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
    return replace(written, year=match.get("year", match.get("early_year")))


@DATES.rule("full", "day dot number dot year?", "day dot number dot digits")
def _spaced_out(match: Match) -> Written | None:
    """The form "3. 5. 2019"."""
    if not 1 <= match["number"] <= 12 or conventions(match.scene.message.locale)["date_order"] != "DMY":
        return None
    if "digits" not in match:
        return Written(match["day"], match["number"], match.get("year"))
    if len(match["digits"]) == 2 and is_birth_date(match.scene.slot):
        return Written(match["day"], match["number"], full_year(match["digits"], outlook_of(match.scene)))
    return VAGUE if match.precedes("edge") and len(match["digits"]) == 2 else None


@DATES.rule("full", "day dash month dash digits", "month dash day dash digits")
def _dashed_with_short_year(match: Match) -> Written | None:
    digits = match["digits"]
    return (
        Written(match["day"], match["month"], full_year(digits, outlook_of(match.scene))) if len(digits) == 2 else None
    )


@DATES.rule("full", "day_and_month comma|of? oh? number")
def _with_short_year(match: Match) -> Written | None:
    """Read the 85 of "9 June 85". A number that could be a day, or one in words, is a year only in a birth date."""
    number = match["number"]
    digits = f"{number:02}" if "oh" in match or number > 9 else match.scene.tokens[match.last - 1].text
    if len(digits) != 2 or not digits.isdigit() or not match.closes:
        return None
    if (10 <= number <= 31 or match.ends_with("spelled")) and not is_birth_date(match.scene.slot):
        return None
    written: Written = match["day_and_month"]
    return replace(written, year=full_year(digits, outlook_of(match.scene)))


@DATES.rule("full", "day_and_month comma? number")
def _with_a_doubtful_number(match: Match) -> Written | None:
    """The 20 in "23 Sep 20" may be the year, the day, an hour or a count. The 1085 in "May 3, 1085" is a slip."""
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
    return replace(written, marked=not dotted_pair or match.follows("on", "day_article"))


def _days_and_months(first: int, second: int, scene: Scene) -> list[tuple[int, int]]:
    if first == second or max(first, second) > 12:
        return [(max(first, second), min(first, second))]
    readings = {"DMY": (first, second), "MDY": (second, first)}
    order = conventions(scene.message.locale)["date_order"]
    return [readings[order]] if order else list(readings.values())


@DATES.rule("numbered", "the|day_article? full")
def _with_article(match: Match) -> Written:
    written: Written = match["full"]
    return written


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
    """Reading "3rd Febry" as "3rd" would put it in the wrong month."""
    months = conventions(scene.message.locale)["months"]
    return not scene.roles(index) and any(scene.tokens[index].text.startswith(fold(name[:3])) for name in months)


@DATES.rule("numbered", "the|day_article? day dot? of the? unit")
def _day_of_the_month(match: Match) -> Written | None:
    return Written(match["day"]) if match["unit"] == "month" else None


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
