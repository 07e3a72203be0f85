"""With no time zone, a date that depends on what day it is reaches nothing until the customer has seen it."""

from datetime import UTC, date, datetime, time

import pytest
from pydantic import create_model

from flowkit import (
    END,
    Agent,
    Flow,
    FutureDate,
    PastDate,
    action,
    call,
    collect,
    confirm,
    decide,
    handoff,
    reply,
    tool,
)
from flowkit.testing import Chat, ScriptedModel

EVENING = datetime(2026, 1, 7, 1, tzinfo=UTC)  # It is 5 pm on Tuesday, January 6 in California.
LATE = datetime(2026, 1, 7, 7, tzinfo=UTC)  # It is still Tuesday there, and Wednesday in most of the country.
NOON = datetime(2026, 1, 6, 20, tzinfo=UTC)
CHECK = "Did you mean Wednesday, January 7?"


class Diary:
    def __init__(self):
        self.booked = []

    def book(self, day):
        self.booked.append(day)

    def chat(self, *before, kind=FutureDate, now=EVENING, fields=None, after=(), zone=None, **options):
        form = create_model("Visit", day=(kind, ...), **{name: (one, ...) for name, one in (fields or {}).items()})
        nodes = (collect("form", form, ask="When?"), *before, action("book", self.book), *after)
        flow = Flow("visit", *nodes, examples=["book a visit"])
        return Chat(Agent("clinic", flows=[flow], **options), now=now, timezone=zone)


@pytest.fixture
def diary():
    return Diary()


@tool(read_only=True)
def is_free(day: date) -> bool:
    return True


@tool(read_only=True)
def is_open() -> bool:
    return True


@pytest.mark.parametrize(
    ("locale", "hour", "text", "day"),
    [
        ("en-US", (7, 1), "tomorrow", 7),
        ("en-US", (7, 1), "tonight", 6),
        ("en-US", (7, 1), "January 6", 6),
        ("en-US", (7, 1), "the 6th", 6),
        ("en-US", (7, 1), "in 3 days", 9),
        ("en-US", (7, 1), "Wednesday", 7),
        ("en-AU", (6, 20), "today", 7),
        ("en-NZ", (6, 12), "tomorrow", 8),
        ("es-MX", (7, 2), "mañana", 7),
        ("es-419", (7, 1), "hoy", 6),
        ("fr-CA", (7, 2), "après-demain", 8),
        ("fr", (6, 23), "demain", 8),
        ("de", (6, 23), "heute", 7),
    ],
)
def test_a_date_is_read_on_the_regions_day_and_used_only_after_a_yes(diary, locale, hour, text, day):
    with diary.chat(locale=locale, now=datetime(2026, 1, *hour, tzinfo=UTC)) as chat:
        chat.start("visit")
        check = chat.send(text)
        assert str(day) in check.text
        assert not diary.booked
        chat.send({"en": "yes", "es": "sí", "fr": "oui", "de": "ja"}[locale[:2]])
    assert diary.booked == [date(2026, 1, day)]


@pytest.mark.parametrize(
    ("options", "text", "day"),
    [
        ({"now": NOON}, "tomorrow", 7),
        ({"timezone": "UTC"}, "tomorrow", 8),
        ({"zone": "America/Los_Angeles"}, "tomorrow", 7),
        ({"locale": "en-GB"}, "tomorrow", 8),
        ({}, "January 20", 20),
        ({}, "January 6, 2026", 6),
        ({}, "Friday", 9),
        ({"now": LATE}, "tomorrow the 7th", 7),
    ],
)
def test_a_date_that_is_certain_is_not_checked(diary, options, text, day):
    with diary.chat(**options) as chat:
        chat.start("visit")
        chat.send(text)
    assert diary.booked == [date(2026, 1, day)]


def test_a_no_offers_the_other_day_and_never_leads_to_a_person(diary):
    with diary.chat(now=LATE) as chat:
        assert chat.send("book a visit tomorrow").text == "Did you mean Thursday, January 8?"
        for _ in range(3):
            assert chat.send("no").text == CHECK
            assert chat.send("no").text == "Okay. When?"
            chat.send("tomorrow")
        chat.send("no", "yes")
    assert diary.booked == [date(2026, 1, 7)]


@pytest.mark.parametrize("answer", ["no, January 12", "the 12th", "Monday"])
def test_another_date_answers_the_check(diary, answer):
    with diary.chat() as chat:
        chat.send("book a visit tomorrow", answer)
    assert diary.booked == [date(2026, 1, 12)]


def test_a_check_that_is_passed_over_leaves_the_date_untaken(diary):
    with diary.chat() as chat:
        assert chat.send("book a visit tomorrow", "purple monkeys").text.endswith("When?")
        chat.send("yes")
    assert not diary.booked


def test_one_check_covers_two_dates_and_keeps_the_rest_of_the_message(diary):
    done = reply("done", "Until {{ until }}, at {{ hour }}.")
    with diary.chat(fields={"until": date, "hour": time}, after=[done]) as chat:
        chat.start("visit")
        assert chat.send("today until tomorrow, at 6").text == (
            "Did you mean Tuesday, January 6 and Wednesday, January 7?"
        )
        assert chat.send("yes").text == "Is that morning or evening: 6 am or 6 pm?"
        assert chat.send("evening").text == "Until Wednesday, January 7, at 6 pm."


@pytest.mark.parametrize("texts", [["tomorrow at 3pm"], ["3pm", "tomorrow"]])
def test_a_date_with_a_time_is_checked_too(diary, texts):
    with diary.chat(kind=datetime) as chat:
        chat.start("visit")
        assert chat.send(*texts).text == "Did you mean Wednesday, January 7 at 3 pm?"
        chat.send("yes")
    assert diary.booked == [datetime(2026, 1, 7, 15, tzinfo=UTC)]


@pytest.mark.parametrize(
    "nodes",
    [
        [confirm("ok", "Book {{ day }}?")],
        [confirm("ok", "Book {{ day.strftime('%B %d') }}?")],
        [action("free", is_free), confirm("ok", "Book {{ day }}?")],
        [action("open", is_open), decide("gate", {END: "not open"}), confirm("ok", "Book {{ day }}?")],
        [call("hello", Flow("hello", action("open", is_open))), confirm("ok", "Book {{ day }}?")],
    ],
)
def test_a_confirm_that_shows_the_date_stands_in_for_the_check(diary, nodes):
    with diary.chat(*nodes) as chat:
        assert chat.send("book a visit tomorrow").text.startswith("Book ")
        chat.send("yes")
    assert diary.booked == [date(2026, 1, 7)]


@pytest.mark.parametrize(
    "nodes",
    [
        [confirm("ok", "Book it?")],
        [confirm("ok", "Book it in {{ day.strftime('%B') }}?")],
        [confirm("ok", "Book it{% if day.day > 20 %} on {{ day }}{% endif %}?")],
        [confirm("ok", {"es": "¿El {{ day }}?", "en": "Book it?"})],
        [decide("gate", {END: "day.weekday() == 3"}), confirm("ok", "Book {{ day }}?")],
        [action("free", is_free), decide("gate", {END: "not free"}), confirm("ok", "Book {{ day }}?")],
        [action("open", is_open), decide("gate", {"book": "open"}), confirm("ok", "Book {{ day }}?")],
        [action("hold", lambda day: None), confirm("ok", "Book {{ day }}?")],
        [handoff("desk"), confirm("ok", "Book {{ day }}?")],
        [reply("done", "See you on {{ day }}.", next=END)],
    ],
)
def test_a_confirm_that_may_hide_the_date_or_come_too_late_does_not(diary, nodes):
    with diary.chat(*nodes) as chat:
        assert chat.send("book a visit tomorrow").text == CHECK


def test_a_correction_is_checked_and_its_yes_is_no_yes_to_the_confirm(diary):
    with diary.chat(confirm("ok", "Book it?")) as chat:
        assert chat.send("book a visit on January 20", "no, make it tomorrow").text == CHECK
        assert chat.send("yes").text == "Book it?"
        assert not diary.booked
        chat.send("yes")
    assert diary.booked == [date(2026, 1, 7)]


def test_a_correction_that_fits_two_fields_is_checked_once_one_is_picked(diary):
    with diary.chat(confirm("ok", "Book it?"), fields={"reminder": FutureDate}) as chat:
        chat.start("visit", values={"day": "2026-01-20", "reminder": "2026-01-19"})
        assert chat.send("no, tomorrow", "the reminder").text == CHECK


@pytest.mark.parametrize("value", ["2026-01-06", "2026-02-06"])
def test_a_date_that_a_model_found_is_checked_whichever_day_it_counted_from(diary, value):
    llm = ScriptedModel()
    with diary.chat(confirm("ok", "Book it in {{ day.year }}?"), model=llm) as chat:
        llm.understands("start", target="visit", values={"day": ("the 6th", value)})
        assert chat.send("book a visit for my tooth, the 6th").text == "Did you mean Tuesday, January 6?"
    assert "probably Tuesday 2026-01-06" in str(llm.prompts[0])


@pytest.mark.parametrize(
    ("kind", "locale", "now", "text", "reason"),
    [
        (PastDate, "en-US", EVENING, "tomorrow", "That date is still to come."),
        (FutureDate, "en-AU", NOON, "yesterday", "That date has already passed."),
    ],
)
def test_words_that_are_on_the_wrong_side_in_every_zone_are_still_turned_down(diary, kind, locale, now, text, reason):
    with diary.chat(kind=kind, locale=locale, now=now) as chat:
        chat.start("visit")
        assert chat.send(text).text == f"{reason} When?"


def test_a_past_date_can_be_today_east_of_utc(diary):
    with diary.chat(kind=PastDate, locale="en-AU", now=NOON) as chat:
        chat.send("book a visit today", "yes")
    assert diary.booked == [date(2026, 1, 7)]


@pytest.mark.parametrize("text", ["January 5", "December 30", "the first Monday of January"])
def test_a_day_that_has_just_passed_is_not_taken_for_next_years(diary, text):
    with diary.chat(now=NOON, timezone="America/Los_Angeles") as chat:
        chat.start("visit")
        assert chat.send(text).text == "That date has already passed. When?"


def test_a_yes_to_a_confirm_for_the_customers_today_goes_ahead(diary):
    with diary.chat(confirm("ok", "Book {{ day }}?")) as chat:
        assert chat.send("book a visit today").text == "Book Tuesday, January 6?"
        chat.send("yes")
    assert diary.booked == [date(2026, 1, 6)]


def test_a_host_can_give_the_customers_today(diary):
    with diary.chat() as chat:
        chat.start("visit", values={"day": "2026-01-06"})
    assert diary.booked == [date(2026, 1, 6)]


def test_an_operator_can_give_the_customers_today(diary):
    with diary.chat() as chat:
        chat.send("book a visit", "I want a person")
        chat.runtime.resume(chat.id, continue_flow=True, values={"day": "2026-01-06"})
    assert diary.booked == [date(2026, 1, 6)]


def test_a_model_that_talks_is_told_that_the_day_is_not_certain():
    llm = ScriptedModel().says("Hello.")
    with Chat(Agent("clinic", model=llm, instructions="Be kind."), now=EVENING) as chat:
        chat.send("what day is it?")
    assert "probably Tuesday 2026-01-06" in str(llm.prompts[0])
