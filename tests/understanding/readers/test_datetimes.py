from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import pytest

from flowkit.authoring.locales import parse_locale
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.readers.datetimes import find_datetimes
from flowkit.understanding.text.message import Message

CHICAGO = ZoneInfo("America/Chicago")
WEDNESDAY = datetime(2025, 3, 5, 15, 20, 45, tzinfo=CHICAGO)


def find(text, locale="en-US", now=WEDNESDAY, **slot):
    return find_datetimes(Message(text, parse_locale(locale), now), Slot("when", Kind.DATETIME, **slot))


def values(text, **options):
    return [found.values for found in find(text, **options)]


def march(day, hour, minute=0):
    return datetime(2025, 3, day, hour, minute, tzinfo=CHICAGO)


@pytest.mark.parametrize(
    ("locale", "text", "moment"),
    [
        ("en", "tomorrow at 7pm", march(6, 19)),
        ("en", "7pm on the 12th", march(12, 19)),
        ("en", "Friday evening at 7", march(7, 19)),
        ("en", "at 7 tomorrow morning", march(6, 7)),
        ("en", "tonight at midnight", march(6, 0)),
        ("en", "in 2 hours", march(5, 17, 20)),
        ("en", "2025-03-08T18:30", march(8, 18, 30)),
        ("es", "mañana a las 9 de la mañana", march(6, 9)),
        ("fr", "demain à 18h30", march(6, 18, 30)),
        ("de", "am 12.3. um 10.30 Uhr", march(12, 10, 30)),
    ],
)
def test_a_date_and_a_time_make_one_moment_in_the_customers_zone(locale, text, moment):
    assert values(text, locale=locale) == [(moment,)]


def test_an_open_hour_gives_both_moments():
    assert values("tomorrow at 7") == [(march(6, 7), march(6, 19))]
    assert values("Friday at midnight") == [(march(7, 0), march(8, 0))]


def test_a_tense_or_a_bound_settles_an_open_hour():
    assert values("today at 7", tense="future") == [(march(5, 19),)]
    assert values("today at 7", tense="past") == [(march(5, 7),)]
    assert values("tomorrow at 7", minimum=datetime(2025, 3, 6, 12)) == [(march(6, 19),)]


def test_half_an_answer_is_given_as_that_half():
    assert values("tomorrow") == [(date(2025, 3, 6),)]
    assert values("tomorrow for 6") == [(date(2025, 3, 6),)]
    assert values("at 7") == [(time(7), time(19))]


def test_what_lies_between_a_date_and_its_time_is_left_for_other_fields():
    text = "tomorrow for 2 people at 8pm"
    assert [(text[found.start : found.end], found.values) for found in find(text)] == [("tomorrow", (march(6, 20),))]


def test_the_end_of_a_range_follows_its_start():
    assert values("tomorrow from 6pm to 8pm") == [(march(6, 18),), (march(6, 20),)]
    assert values("Friday 10pm to 2am") == [(march(7, 22),), (march(8, 2),)]


@pytest.mark.parametrize("text", ["next week at 7pm", "March 9 at 2:30am", "March 8 at 6pm IST"])
def test_a_vague_day_a_skipped_hour_or_an_unclear_zone_gives_no_value(text):
    assert values(text) == [()]


def test_hours_from_now_are_real_hours_when_the_clocks_change():
    [(moment,)] = values("in 2 hours", now=march(9, 1))
    assert moment.astimezone(UTC) == datetime(2025, 3, 9, 9, tzinfo=UTC)
