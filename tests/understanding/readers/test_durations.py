from datetime import timedelta
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from flowkit import Agent, Flow, collect, confirm, reply
from flowkit.authoring.formatting import format_value
from flowkit.authoring.locales import languages, parse_locale
from flowkit.authoring.slots import Kind, Slot
from flowkit.testing import Chat
from tests.understanding.readers.answering import volunteered
from tests.understanding.readers.outcomes import NOW, Checked, Refused, outcome

DAY = 24 * 60


def minutes(count):
    return timedelta(minutes=count)


@pytest.mark.parametrize(
    ("locale", "text", "length"),
    [
        ("en", "90 min", 90),
        ("en", "45mins please", 45),
        ("en", "45m", 45),
        ("en", "1h30", 90),
        ("en", "2h 15m", 135),
        ("en", "1h30m", 90),
        ("en", "1:45", 105),
        ("en", "2:30 hours", 150),
        ("en", "1.25 hrs", 75),
        ("en", "2½ hours", 150),
        ("en", "1 1/2 hours", 90),
        ("en", "1/2 an hour", 30),
        ("en", "half an hour", 30),
        ("en", "a half-hour", 30),
        ("en", "a quarter of an hour", 15),
        ("en", "three quarters of an hour", 45),
        ("en", "just an hour", 60),
        ("en", "one hour and a half", 90),
        ("en", "an hour and a quarter", 75),
        ("en", "one and a quarter hours", 75),
        ("en", "two and a half hours", 150),
        ("en", "an hour and twenty minutes", 80),
        ("en", "2 hours, 10 minutes", 130),
        ("en", "one hour forty", 100),
        ("en", "a 45-minute slot", 45),
        ("en", "a couple of hours", 120),
        ("en", "about 3 hours I think", 180),
        ("en", "for 2 hours from 3pm", 120),
        ("en", "2 hours, 4 people", 120),
        ("en", "2 hours, no wait, 3 hours", 180),
        ("en", "not 2 hours, 3 hours", 180),
        ("en", "2 days", 2 * DAY),
        ("en", "three nights", 3 * DAY),
        ("en", "a week and 2 days", 9 * DAY),
        ("en", "a fortnight", 14 * DAY),
        ("es", "hora y media", 90),
        ("es", "media hora", 30),
        ("es", "dos horas y cuarto", 135),
        ("es", "tres cuartos de hora", 45),
        ("es", "una hora y 20 minutos", 80),
        ("es", "unos quince días", 15 * DAY),
        ("fr", "une heure et demie", 90),
        ("fr", "une demi-heure", 30),
        ("fr", "un quart d'heure", 15),
        ("fr", "pendant 2h15", 135),
        ("fr", "deux heures trente", 150),
        ("fr", "une semaine", 7 * DAY),
        ("de", "anderthalb Stunden", 90),
        ("de", "dreieinhalb Stunden", 210),
        ("de", "eine halbe Stunde", 30),
        ("de", "eine Dreiviertelstunde", 45),
        ("de", "1,5 Std.", 90),
        ("de", "1 Std. 20 Min.", 80),
        ("de", "zwei Tage", 2 * DAY),
    ],
)
def test_a_length_of_time_is_read_however_it_is_put(locale, text, length):
    assert outcome(text, Kind.DURATION, locale=locale) == minutes(length)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("2 or 3 hours", (minutes(120), minutes(180))),
        ("30-45 min", (minutes(30), minutes(45))),
        ("between 1 and 2 hours", (minutes(60), minutes(120))),
        ("2 hours or 3", (minutes(120), minutes(180))),
        ("a month", Checked(minutes(30 * DAY))),
        ("3 business days", Checked(minutes(3 * DAY))),
        ("half a day", Checked(minutes(DAY / 2))),
        ("less than an hour", Checked(minutes(60))),
        ("2 hours a day", Checked(minutes(120))),
        ("an hour longer", Checked(minutes(60))),
        ("90", Refused("need_unit")),
        ("1.30 hours", Checked(minutes(78))),
        ("2/3 of an hour", None),
        ("two 30 minute lessons", None),
        ("a few hours", None),
        ("in 2 hours", None),
        ("3 days ago", None),
        ("at 2:30", None),
        ("twice a week", None),
        ("one second", None),
        ("give me a minute", None),
        ("$40", None),
    ],
)
def test_what_is_not_one_exact_length_is_not_taken(text, result):
    assert outcome(text, Kind.DURATION) == result


@pytest.mark.parametrize(
    ("locale", "question", "text", "length"),
    [
        ("en", "How many minutes?", "40", 40),
        ("en", "How long (in hours)?", "1.5", 90),
        ("en", "How many minutes?", "2 hours", 120),
        ("es", "¿Cuántas noches?", "tres", 3 * DAY),
        ("fr", "Combien d'heures ?", "2", 120),
        ("de", "Wie viele Tage?", "4", 4 * DAY),
    ],
)
def test_a_bare_number_has_the_unit_of_the_question(locale, question, text, length):
    assert outcome(text, Kind.DURATION, question, locale) == minutes(length)


def test_a_length_needs_no_question_unless_it_could_be_a_time_of_day():
    assert volunteered("book a court for 90 minutes", Slot("length", Kind.DURATION)) == minutes(90)
    assert volunteered("book a court tomorrow 14h30", Slot("length", Kind.DURATION)) is None


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from(languages()), st.integers(0, 400 * DAY * 60))
def test_a_length_that_the_bot_says_is_read_back(language, seconds):
    length = timedelta(seconds=seconds)
    assert outcome(format_value(length, parse_locale(language), NOW), Kind.DURATION, locale=language) == length


class Hire(BaseModel):
    length: Annotated[timedelta, Field(ge=minutes(30), le=minutes(180))]


def test_a_timedelta_field_is_bounded_stored_and_said_in_words():
    nodes = collect("ask", Hire, ask="For how long?"), confirm("check", "Hire it for {{ length }}?")
    flow = Flow("hire", *nodes, reply("done", "That is {{ length.seconds }} seconds."), examples=["hire a bike"])
    with Chat(Agent("shop", flows=[flow])) as chat:
        chat.send("hire a bike")
        assert "It can be at most 3 hours." in chat.send("2 days").text
        assert chat.send("1h45").text == "Hire it for 1 hour and 45 minutes?"
        assert chat.send("yes").text.startswith("That is 6300 seconds.")
