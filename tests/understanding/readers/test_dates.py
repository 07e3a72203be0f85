from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from flowkit.authoring.locales import parse_locale
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.readers.dates import find_dates
from flowkit.understanding.text.message import Message

WEDNESDAY = datetime(2025, 3, 5, 15, 20, tzinfo=ZoneInfo("America/Chicago"))


def find(text, locale="en-US", tense=None, now=WEDNESDAY):
    return find_dates(Message(text, parse_locale(locale), now), Slot("day", Kind.DATE, tense=tense))


def read(text, **options):
    """Each candidate's values, without the year if it is this one."""
    return [" ".join(str(day).removeprefix("2025-") for day in found.values) for found in find(text, **options)]


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("today if you can", "03-05"),
        ("tommorow", "03-06"),
        ("make that the day after tmrw", "03-07"),
        ("in 18 days", "03-23"),
        ("two weeks from now", "03-19"),
        ("in a fortnight's time", "03-19"),
        ("in one week and 2 days", "03-14"),
        ("it broke 3 days ago", "03-02"),
        ("friday", "03-07"),
        ("on sat at 7", "03-08"),
        ("next Monday", "03-10"),
        ("Tuesday of next week", "03-11"),
        ("this past Friday", "02-28"),
        ("a week on Monday", "03-17"),
        ("Monday week", "03-17"),
        ("two days before the 20th", "03-18"),
        ("the 3rd", "04-03"),
        ("the twenty-second, please", "03-22"),
        ("the 12th in June", "06-12"),
        ("3rd of next month", "04-03"),
        ("first Monday of April", "04-07"),
        ("the last day of next month", "04-30"),
        ("Febuary 2nd", "2026-02-02"),
        ("Feb 29", "2028-02-29"),
        ("Jan. 5, 2027", "2027-01-05"),
        ("May 5 '85", "1985-05-05"),
        ("sixth of June nineteen ninety two", "1992-06-06"),
        ("28-Nov-26", "2026-11-28"),
        ("April 9 next year", "2026-04-09"),
        ("2025-12-01", "12-01"),
        ("４/１５", "04-15"),
        ("15/4", "04-15"),
        ("Friday the 14th", "03-14"),
        ("next Friday, March 14", "03-14"),
        ("Monday, February 24", "02-24"),
        ("Christmas Eve", "12-24"),
        ("for 2 March 13th", "03-13"),
        ("at 7 March 13", "03-13"),
        ("13 March 4 people", "03-13"),
    ],
)
def test_a_date_is_read_however_it_is_put(text, day):
    assert read(text) == [day]


@pytest.mark.parametrize(
    ("locale", "text", "day"),
    [
        ("es", "mañana por la mañana", "03-06"),
        ("es", "pasado mañana", "03-07"),
        ("es", "el primero de mayo", "05-01"),
        ("es", "3 de mayo del año 2027", "2027-05-03"),
        ("es", "viernes 14", "03-14"),
        ("es", "el lunes de la semana que viene", "03-10"),
        ("es", "hace tres días", "03-02"),
        ("fr", "après-demain", "03-07"),
        ("fr", "le 1er août", "08-01"),
        ("fr", "le sept mai", "05-07"),
        ("fr", "le 3 du mois prochain", "04-03"),
        ("fr", "mardi en huit", "03-18"),
        ("de", "übermorgen", "03-07"),
        ("de", "Montag Morgen", "03-10"),
        ("de", "am dritten Mai", "05-03"),
        ("de", "am 12.4.", "04-12"),
        ("de", "Freitag, den 14.", "03-14"),
        ("de", "morgen in einer Woche", "03-13"),
    ],
)
def test_each_language_has_its_own_ways(locale, text, day):
    assert read(text, locale=locale) == [day]


@pytest.mark.parametrize(
    ("locale", "days"),
    [("en-US", "06-07"), ("en-GB", "07-06"), ("en-PH", "06-07"), ("de-AT", "07-06"), ("en-CA", "06-07 07-06")],
)
def test_the_region_gives_the_order_of_day_and_month(locale, days):
    assert read("06/07", locale=locale) == [days]


@pytest.mark.parametrize(
    ("locale", "text"),
    [
        *[("en", text) for text in ("6005", "4", "AB-1234", "XY-03/04", "$3/4", "1/2 of it", "open 24/7", "5.5 stars")],
        *[("en", text) for text in ("may I ask something", "2 may come", "do you have a car", "I sat down")],
        *[("en", text) for text in ("the second one", "the 3rd floor", "my 2nd order", "the two of us", "April Smith")],
        ("en", "monday@example.com"),
        ("es", "por la mañana"),
        ("es", "un segundo"),
        ("fr", "sept personnes"),
        ("de", "Guten Morgen, Fr. Müller"),
        ("de", "so gegen 7"),
    ],
)
def test_what_only_looks_like_a_date_is_none(locale, text):
    assert find(text, locale) == []


@pytest.mark.parametrize(
    "text",
    [
        "next week",
        "in March",
        "in a few days",
        "in 2 or 3 days",
        "every Monday",
        "a Friday in April",
        "the 12th next year",
        "Friday of the following week",
        "31 June",
        "Friday, March 8",
        "23 Sep 20",
        "May 3, 1085",
        "3rd Febry",
    ],
)
def test_a_vague_or_impossible_date_has_no_value(text):
    assert read(text) == [""]


@pytest.mark.parametrize(
    ("text", "days"),
    [("next Friday", "03-07 03-14"), ("Wednesday", "03-05 03-12"), ("for 2 weeks from Monday", "03-10 03-24")],
)
def test_a_date_that_people_take_two_ways_has_both_values(text, days):
    assert read(text) == [days]


@pytest.mark.parametrize(
    ("locale", "text", "days"),
    [
        ("en", "June 3 to 7", ["06-03", "06-07"]),
        ("en", "3-7 June", ["06-03", "06-07"]),
        ("en", "June 10-12, 2026", ["2026-06-10", "2026-06-12"]),
        ("en", "from the 3rd to the 7th, for two", ["04-03", "04-07"]),
        ("en", "28th to 3rd of June", ["05-28", "06-03"]),
        ("en", "Dec 28 to Jan 3", ["12-28", "2026-01-03"]),
        ("en", "from today until Friday", ["03-05", "03-07"]),
        ("es", "desde hoy hasta el viernes", ["03-05", "03-07"]),
        ("de", "ab heute bis Freitag", ["03-05", "03-07"]),
        ("en", "Mon-Fri", ["03-10", "03-14"]),
        ("en", "June 7 or 3", ["06-07", "06-03"]),
        ("en", "we come on June 3 and leave on the 7th", ["06-03", "06-07"]),
        ("en", "move it from Monday to Friday", ["03-10", "03-07"]),
        ("en", "June 7 to June 3", ["06-07", "06-03"]),
        ("en", "not Monday, the 11th", ["03-10", "03-11"]),
        ("es", "del 10 al 14 de junio", ["06-10", "06-14"]),
        ("fr", "du 10 au 14 juin", ["06-10", "06-14"]),
        ("de", "10.-14. Juni", ["06-10", "06-14"]),
    ],
)
def test_dates_side_by_side_are_read_together(locale, text, days):
    assert read(text, locale=locale) == days


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("Monday", ["03-03"]),
        ("the 20th", ["02-20"]),
        ("June 1", ["2024-06-01"]),
        ("3/4/30", ["1930-03-04"]),
        ("Friday to Monday", ["02-28", "03-03"]),
    ],
)
def test_a_past_slot_looks_backwards(text, days):
    assert read(text, tense="past") == days


@pytest.mark.parametrize(
    ("text", "tense", "days"),
    [
        ("March 4", None, ["03-04"]),
        ("February 14", None, ["02-14 2026-02-14"]),
        ("February 14", "future", ["02-14"]),
        ("March 3 to 9", None, ["03-03", "03-09"]),
        ("Wednesday, March 4", None, ["2026-03-04"]),
        ("April 1 to March 20", None, ["04-01", "2026-03-20"]),
        ("March 8", "past", ["03-08"]),
    ],
)
def test_a_near_date_keeps_its_year_unless_the_words_say_otherwise(text, tense, days):
    assert read(text, tense=tense) == days


def test_today_is_the_customers_and_not_that_of_utc():
    monday_evening = datetime(2025, 3, 3, 20, tzinfo=ZoneInfo("America/Chicago"))
    assert find("Tuesday", now=monday_evening)[0].values == (date(2025, 3, 4),)


@pytest.mark.parametrize(
    ("text", "span", "marked"),
    [
        ("in 18 days at 6:15 for 7", "in 18 days", True),
        ("not the 3rd of May", "the 3rd of May", True),
        ("for the 3rd", "the 3rd", False),
        ("on the 3rd", "the 3rd", True),
    ],
)
def test_the_span_is_the_whole_date_and_no_more(text, span, marked):
    assert [(text[found.start : found.end], found.marked) for found in find(text)] == [(span, marked)]
