"""A value is read whole or not at all, since a piece of one is a wrong value."""

from datetime import date, time

import pytest

from flowkit.authoring.slots import Kind, Slot
from tests.understanding.readers.answering import answer, choice


@pytest.mark.parametrize(
    ("kind", "locale", "text", "value"),
    [
        (Kind.DATE, "en", "it expires 2028-Nov-04", date(2028, 11, 4)),
        (Kind.DATE, "es", "el trigesimo primero de julio", date(2026, 7, 31)),
        (Kind.DATE, "es", "el décimo segundo de agosto", date(2026, 8, 12)),
        (Kind.DATE, "es", "el decimoquinto de agosto", date(2026, 8, 15)),
        (Kind.DATE, "de", "am 3. 5. 2028", date(2028, 5, 3)),
        (Kind.TIME, "de", "um 16 Uhr und 40 Minuten", time(16, 40)),
        (Kind.TIME, "de", "um 16 Uhr und 4 Personen", time(16)),
        (Kind.TIME, "en", "27 past 7 pm", time(19, 27)),
        (Kind.TIME, "en", "at 7 thirty pm", time(19, 30)),
        (Kind.TIME, "en", "at 7 : 30 pm", time(19, 30)),
        (Kind.TIME, "en", "option 2: 11 am", time(11)),
        (Kind.TIME, "es", "a las 9 de la noche y media", time(21, 30)),
        (Kind.TIME, "fr", "à 18 heures trois quarts", time(18, 45)),
        (Kind.AMOUNT, "en", "a quarter of a million euros", 250_000),
        (Kind.AMOUNT, "en", "$2 hundred million", 200_000_000),
        (Kind.AMOUNT, "fr", "un demi million d'euros", 500_000),
        (Kind.AMOUNT, "en", "2 1/2 dollars", 2.5),
        (Kind.INTEGER, "en", "just one of us is coming", 1),
        (Kind.PHONE, "en", "reach me on+45 11 22 33 44", "+4511223344"),
    ],
)
def test_every_part_of_a_value_is_read(kind, locale, text, value):
    assert answer(text, Slot("value", kind), locale) == value


@pytest.mark.parametrize(
    ("kind", "locale", "text"),
    [
        (Kind.DATE, "en", "the second Friday"),
        (Kind.DATE, "fr", "le premier lundi"),
        (Kind.DATE, "en", "in 2019, on May 5"),
        (Kind.DATE, "en", "half a year ago"),
        (Kind.TIME, "en", "7 o'clock and 12 minutes"),
        (Kind.TIME, "en", "three quarters past 7 pm"),
        (Kind.TIME, "de", "um 18 30 Uhr"),
        (Kind.AMOUNT, "en", "a third of a million dollars"),
        (Kind.AMOUNT, "en", "two and a quarter million dollars"),
        (Kind.AMOUNT, "en", "a few hundred dollars"),
        (Kind.AMOUNT, "en", "half a dollar"),
        (Kind.AMOUNT, "en", "2 1/3 dollars"),
        (Kind.INTEGER, "de", "zwei Drittel"),
    ],
)
def test_a_value_with_a_part_left_over_is_not_taken(kind, locale, text):
    assert answer(text, Slot("value", kind), locale) is None


@pytest.mark.parametrize(("text", "value"), [("sorry for the late reply", None), ("sorry I'm late, early", "early")])
def test_an_apology_chooses_nothing(text, value):
    assert answer(text, choice("sitting", "early", "late")) == value
