"""In each case, the values are in brackets. The result has a sign for each: affirmed (+), denied (-) or unsure (?)."""

import re

import pytest

from flowkit.understanding.text.negation import Subject, denial_of, denials_of, is_negative
from tests.understanding.readers.answering import message

REFERENCE, NUMBER, MOMENT, OPTION = Subject


def signs(marked, subject, locale="en"):
    found = enumerate(re.finditer(r"\[.*?]", marked))
    spans = [(match.start() - 2 * count, match.end() - 2 * count - 2) for count, match in found]
    denials = denials_of(message(re.sub(r"[][]", "", marked), locale), spans, subject)
    return "".join("+" if denial is None else "-" if denial.sure else "?" for denial in denials)


@pytest.mark.parametrize(
    ("text", "subject", "expected"),
    [
        ("I don't want [AB-1234]", REFERENCE, "+"),
        ("I never got [AB-1234]", REFERENCE, "+"),
        ("[AB-1234] is no good", REFERENCE, "+"),
        ("not [AB-1234], [CD-5678]", REFERENCE, "-+"),
        ("[AB-1234] isn't the one", REFERENCE, "-"),
        ("I don't want [Friday]", MOMENT, "-"),
        ("I'm out [Monday]. [Wednesday]?", MOMENT, "-+"),
        ("no [Friday]", MOMENT, "+"),
        ("no [ham]", OPTION, "-"),
        ("no it's [ham]", OPTION, "+"),
        ("[3] is too many", NUMBER, "-"),
        ("I didn't get my [$40]", NUMBER, "+"),
    ],
)
def test_what_denies_a_value_depends_on_what_it_is(text, subject, expected):
    assert signs(text, subject) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("not [Monday] or [Tuesday]", "--"),
        ("not [Monday], [Tuesday]", "-+"),
        ("not [Monday], [Tuesday] or [Friday]", "---"),
        ("not [Monday], [Tuesday] and [Friday]", "-??"),
        ("not [Monday] or [Tuesday], [Friday]", "--+"),
        ("any day except [Monday], [Tuesday] and [Friday]", "---"),
        ("not [Monday] and [Tuesday] is fine", "-+"),
        ("[Monday], [Tuesday] and [Friday] are no good", "---"),
        ("[Monday], [Tuesday] is no good", "+-"),
        ("[Monday], not [Tuesday]", "+-"),
        ("not uh [Monday] or [Tuesday]", "??"),
    ],
)
def test_a_denial_reaches_along_a_list_and_no_further(text, expected):
    assert signs(text, MOMENT) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I don't think [Friday] works", "-"),
        ("[Friday]? No thanks.", "-"),
        ("[Friday] I can't", "-"),
        ("not our [Friday]", "?"),
        ("I won't have a car on [Friday]", "?"),
        ("I can't do any day except [Friday]", "?"),
        ("I don't mind [Friday]", "+"),
        ("why not [Friday]", "+"),
        ("I don't know maybe [Friday]", "+"),
        ("I can't wait for [Friday]", "+"),
        ("that doesn't work so [Friday]", "+"),
        ("[Friday] is not bad", "+"),
        ("[Friday], no problem", "+"),
    ],
)
def test_a_negation_that_may_be_about_something_else_is_not_sure(text, expected):
    assert signs(text, MOMENT) == expected


@pytest.mark.parametrize(
    ("locale", "text"),
    [
        ("es", "no puedo el [lunes] ni el [martes], mejor el [jueves]"),
        ("fr", "[lundi] et [mardi] ne me va pas, plutôt [jeudi]"),
        ("de", "weder [Montag] noch [Dienstag], sondern [Donnerstag]"),
    ],
)
def test_denials_are_read_in_every_language(locale, text):
    assert signs(text, MOMENT, locale) == "--+"


def test_a_denial_spans_its_own_words():
    denial = denial_of(message("ok, rather than the ham"), 20, 23, OPTION)
    assert (denial.start, denial.end) == (4, 23)


def test_a_text_is_negative_unless_its_negation_is_an_idiom():
    texts = ("doesn't work", "never came", "no problem", "knot")
    assert [is_negative(text, "en") for text in texts] == [True, True, False, False]
