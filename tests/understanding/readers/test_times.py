from datetime import datetime, time
from zoneinfo import ZoneInfo

import pytest

from flowkit.authoring.locales import parse_locale
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.readers.times import find_times, settle_time
from flowkit.understanding.text.message import Message

NOW = datetime(2025, 3, 5, 15, 20, tzinfo=ZoneInfo("America/Chicago"))


def message(text, locale="en-US"):
    return Message(text, parse_locale(locale), NOW)


def read(text, locale="en-US", **bounds):
    found = find_times(message(text, locale), Slot("time", Kind.TIME, **bounds))
    return [" ".join(f"{moment:%H:%M}" for moment in candidate.values) for candidate in found]


@pytest.mark.parametrize(
    ("locale", "text", "moment"),
    [
        ("en", "21:05", "21:05"),
        ("en", "06:15", "06:15"),
        ("en", "18h30", "18:30"),
        ("en", "at 1830", "18:30"),
        ("en", "630pm", "18:30"),
        ("en", "7.30 P.M.", "19:30"),
        ("en", "12 am", "00:00"),
        ("en", "noon", "12:00"),
        ("en", "six oh five pm", "18:05"),
        ("en", "twenty five to nine at night", "20:35"),
        ("en", "2 at night", "02:00"),
        ("en", "tomorrow morning at 7", "07:00"),
        ("en", "for 4 at 7 tonight", "19:00"),
        ("en", "dinner at 7", "19:00"),
        ("en", "for 4 after 6pm", "18:00"),
        ("en", "for 4 11 am", "11:00"),
        ("en", "a table for 4 - 7pm", "19:00"),
        ("en", "half an hour before 6pm", "17:30"),
        ("es", "20 minutos después de las 8 de la tarde", "20:20"),
        ("de", "18 Uhr 5", "18:05"),
        ("en", "3pm CST", "15:00"),
        ("en", "in two hours", "17:20"),
        ("en", "in an hour and a half", "16:50"),
        ("es", "a la una y media de la tarde", "13:30"),
        ("es", "las 9 menos diez de la mañana", "08:50"),
        ("es", "10:30 h", "10:30"),
        ("fr", "8h30", "08:30"),
        ("fr", "ce soir à 8h", "20:00"),
        ("fr", "minuit moins le quart", "23:45"),
        ("de", "7:30", "07:30"),
        ("de", "18 Uhr 30", "18:30"),
        ("de", "fünf vor halb acht abends", "19:25"),
        ("de", "heute Morgen um 7", "07:00"),
    ],
)
def test_a_time_is_read_however_it_is_put(locale, text, moment):
    assert read(text, locale) == [moment]


@pytest.mark.parametrize(
    ("locale", "text", "both"),
    [
        ("en", "at 6", "06:00 18:00"),
        ("en", "6:15", "06:15 18:15"),
        ("en", "six thirty", "06:30 18:30"),
        ("en", "half six", "06:30 18:30"),
        ("en", "for 2 tonight", "02:00 14:00"),
        ("en", "not tonight, at 6", "06:00 18:00"),
        ("en", "good evening, at 6", "06:00 18:00"),
        ("de", "halb sechs", "05:30 17:30"),
        ("es", "mañana a las 10:30", "10:30 22:30"),
        ("fr", "à huit heures", "08:00 20:00"),
    ],
)
def test_an_hour_that_could_be_morning_or_evening_has_both_values(locale, text, both):
    assert read(text, locale) == [both]


@pytest.mark.parametrize(
    ("bounds", "left"),
    [
        ({"minimum": time(11)}, "18:00"),
        ({"maximum": time(11)}, "06:00"),
        ({"minimum": time(5), "maximum": time(23)}, "06:00 18:00"),
        ({"minimum": time(9), "maximum": time(17)}, "06:00 18:00"),
    ],
)
def test_bounds_settle_an_hour_only_when_they_leave_one_reading(bounds, left):
    assert read("at 6", **bounds) == [left]


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("6 to 8 pm", ["18:00", "20:00"]),
        ("6pm to 8", ["18:00", "20:00"]),
        ("between 11 and 1pm", ["11:00", "13:00"]),
        ("8 or 7pm", ["20:00", "19:00"]),
    ],
)
def test_linked_times_share_their_half_of_the_day(text, times):
    assert read(text) == times


@pytest.mark.parametrize("text", ["25:00", "13 am", "3pm IST", "10 to 6", "an hour after 11 in the morning"])
def test_an_impossible_or_doubtful_time_has_no_value(text):
    assert read(text) == [""]


@pytest.mark.parametrize(
    "text",
    ["for 15", "I have 2 kids", "for 1 night", "for 2 hours", "at 5 dollars", "$7.30", "March 3 in the evening", "-2"],
)
def test_a_number_with_another_job_is_no_time(text):
    assert read(text) == []


@pytest.mark.parametrize(
    ("text", "span", "marked"),
    [
        ("6", "6", False),
        ("for 6", "6", False),
        ("at 6", "6", True),
        ("in 18 days at 6:15 for 7", "6:15", True),
        ("at ten to 6 in the evening, 2 people", "ten to 6 in the evening", True),
    ],
)
def test_a_time_is_marked_when_it_shows_its_kind(text, span, marked):
    assert [(text[found.start : found.end], found.marked) for found in find_times(message(text))] == [(span, marked)]


@pytest.mark.parametrize(
    ("locale", "text", "hour"),
    [
        *[("en", text, 18) for text in ("evening", "pm", "the later one", "6pm", "18", "tonight", "early evening")],
        *[("en", text, 18) for text in ("not morning", "I can't do mornings", "evening not morning", "no, evening")],
        *[("en", text, 6) for text in ("in the morning", "a.m.", "earlier please", "not the later one")],
        *[("en", text, None) for text in ("6", "7pm", "morning or evening?", "good morning", "I am not sure")],
        *[("en", text, None) for text in ("morning is no good", "I'll tell you later", "one second")],
        ("es", "mañana", 6),
        ("es", "por la tarde", 18),
        ("fr", "pas le matin", 18),
        ("de", "abends", 18),
    ],
)
def test_morning_or_evening_is_settled_only_by_a_clear_answer(locale, text, hour):
    assert settle_time(message(text, locale), [time(6), time(18)]) == (hour and time(hour))
