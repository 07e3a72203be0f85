from decimal import Decimal

import pytest

from flowkit.authoring.slots import Kind, Slot
from tests.understanding.readers.answering import answer

COUNT = Slot("value", Kind.INTEGER)
AMOUNT = Slot("value", Kind.AMOUNT)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("4", 4),
        ("４", 4),
        ("-2", -2),
        ("minus two", -2),
        ("well - 2", 2),
        ("0", 0),
        ("none", 0),
        ("twenty-three I guess", 23),
        ("1,200", 1200),
        ("a couple", 2),
        ("half a dozen", 6),
        ("two dozen", 24),
        ("3x", 3),
        ("x3", 3),
        ("5ppl", 5),
        ("just me", 1),
        ("me and my wife", 2),
        ("my wife, my son and I", 3),
        ("my parents and me", 3),
        ("me and 3 friends", 4),
        ("me plus one", 2),
        ("myself and two of my colleagues", 3),
        ("me, my husband and our 2 kids", 4),
        ("two adults and a child", 3),
        ("5 people, including 2 kids", 5),
        ("6 people, me and my wife and 4 friends", 6),
        ("it's late and I need 2", 2),
        ("only one in the end", 1),
        ("in 18 days at 6:15 for 7", 7),
        ("at 8 for 5", 5),
        ("3 for order AB-1234", 3),
        ("2 at $30 each", 2),
        ("4, we're at 12 Mill Road", 4),
        ("3 or 4", (3, 4)),
        ("3-4 people", (3, 4)),
        ("between 5 and 6", (5, 6)),
        ("2, no wait, 3", 3),
        ("not 2, 3", 3),
        ("four of us, maybe five", (4, 5)),
        ("we were 4 but now 6", 6),
        ("change it from 2 to 3", 3),
        ("no 3", 3),
    ],
)
def test_a_count_is_read(text, count):
    assert answer(text, COUNT, question="How many?") == count


@pytest.mark.parametrize(
    "text",
    [
        "2.5",
        "two and a half",
        "1/2",
        "2½",
        "AB-1234",
        "AB 1234",
        "order 5521",
        "jo99@example.com",
        "415-555-2671",
        "+44 20 7946 0958",
        "7 pm",
        "at 7",
        "on the 3rd",
        "June 3",
        "$40",
        "10%",
        "for three nights",
        "the blue one",
        "is there one near me",
        "no one",
        "one moment",
        "me and my kids",
        "a few",
        "more than 4",
        "I told you 3 times",
        "a couple of minutes",
        "07700 900123",
    ],
)
def test_a_number_that_is_something_else_is_no_count(text):
    assert answer(text, COUNT, question="How many people?") is None


@pytest.mark.parametrize(
    ("question", "text", "count"),
    [
        ("How long is the stay?", "3 nights", 3),
        ("How many nights?", "3 days, starting on the 9th", 3),
        ("How many nights?", "two weeks", None),
        ("How many nights?", "it's for 2 people", None),
        ("How many nights?", "in 3 days", None),
        ("How old is she?", "9 years old", 9),
        ("How many tickets?", "2 tickets for 3 people", 2),
        ("How many adults?", "1 child and 2 adults", 2),
        ("How many adults?", "2 kids", None),
        ("What's the order number?", "order 5521", 5521),
    ],
)
def test_a_length_of_time_answers_only_a_question_about_one(question, text, count):
    assert answer(text, COUNT, question=question) == count


@pytest.mark.parametrize(
    ("locale", "text", "count"),
    [
        ("es", "una mesa para dos", 2),
        ("es", "somos cinco", 5),
        ("es", "mi mujer y yo", 2),
        ("es", "una persona", 1),
        ("es", "dos adultos y un niño", 3),
        ("es", "2, no, 3", 3),
        ("es", "tengo un problema", None),
        ("fr", "une table pour quatre", 4),
        ("fr", "ma femme et moi", 2),
        ("fr", "une douzaine", 12),
        ("fr", "pas 2, 3", 3),
        ("de", "einen Tisch für sechs um 19 Uhr", 6),
        ("de", "wir sind zu dritt", 3),
        ("de", "nur ich", 1),
        ("de", "ich habe eine Frage", None),
    ],
)
def test_counts_are_read_in_every_language(locale, text, count):
    assert answer(text, COUNT, locale) == count


@pytest.mark.parametrize(
    ("locale", "text", "amount"),
    [
        ("en", "$1,250.50", "1250.50"),
        ("en", "1.250,50 €", "1250.50"),
        ("en", "forty bucks", "40"),
        ("en", "40", "40"),
        ("en", "40 to my landlord", "40"),
        ("en", "-$5", "-5"),
        ("en", "$.50", "0.50"),
        ("en", "12 dollars and 50 cents", "12.50"),
        ("en", "twelve pounds fifty", "12.50"),
        ("en", "99 cents", "0.99"),
        ("en", "a dollar", "1"),
        ("en", "two and a half dollars", "2.5"),
        ("en", "2k", "2000"),
        ("en", "$1.5m", "1500000"),
        ("en", "half a million", "500000"),
        ("en", "one thousand, two hundred dollars", "1200"),
        ("en", "2 thousand 500 dollars", "2500"),
        ("en", "GBP20", "20"),
        ("en", "2 tickets for $30", "30"),
        ("en", "for 2 $30", "30"),
        ("en", "$30 on the 5th at 4", "30"),
        ("en", "$50, sorry, $60", "60"),
        ("es", "doce euros con cincuenta", "12.50"),
        ("es", "2 millones de pesos", "2000000"),
        ("fr", "1 250,50 €", "1250.50"),
        ("fr", "1 000 000 000", "1000000000"),
        ("fr", "12€50", "12.50"),
        ("de", "1.250 Euro", "1250"),
        ("de", "20,- €", "20"),
    ],
)
def test_an_amount_is_read(locale, text, amount):
    assert answer(text, AMOUNT, locale) == Decimal(amount)


@pytest.mark.parametrize(
    "text",
    [
        "three seats",
        "6:30",
        "May 5",
        "AB-1234",
        "twelve fifty",
        "1 250 dollars",
        "find me one",
        "20%",
        "not $40",
    ],
)
def test_what_may_not_be_an_amount_is_not_taken_for_one(text):
    assert answer(text, AMOUNT) is None
