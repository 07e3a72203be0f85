from decimal import Decimal

import pytest

from flowkit.understanding.readers.numbers.numerals import find_numerals
from tests.understanding.readers.answering import message


@pytest.mark.parametrize(
    ("locale", "text", "values"),
    [
        ("en", "forty-two, 1,250.50 and two point five", ["42", "1250.50", "2.5"]),
        ("en", "1.250,50 or 1,5", ["1250.50", "1.5"]),
        ("en", "1.250", ["1.25"]),
        ("de", "1.250", ["1250"]),
        ("fr", "1 250,50", ["1250.50"]),
        ("en", "03.04.2027", ["3", "4", "2027"]),
        ("es", "veintidos", ["22"]),
        ("de", "fuenfundzwanzig oder zwolf", ["25", "12"]),
        ("fr", "quatre-vingt-dix", ["90"]),
        ("de", "eine Woche", ["1"]),
        ("es", "a la una", ["1"]),
    ],
)
def test_digits_and_words_have_their_value(locale, text, values):
    assert [numeral.value for numeral in find_numerals(message(text, locale))] == list(map(Decimal, values))


@pytest.mark.parametrize(
    ("locale", "text"),
    [
        ("en", "no one told me"),
        ("en", "that one"),
        ("en", "one moment"),
        ("en", "hundreds of times"),
        ("es", "una mesa"),
        ("fr", "un problème"),
        ("de", "ein Zimmer"),
        ("en", "9" * 5000),
    ],
    ids=lambda text: text[:20],
)
def test_what_only_looks_like_a_number_is_none(locale, text):
    assert find_numerals(message(text, locale)) == ()


def test_an_ordinal_spans_its_ending():
    found = find_numerals(message("the 3rd or the second one"))
    assert [(n.start, n.end, n.value, n.ordinal, n.spelled) for n in found] == [
        (4, 7, 3, True, False),
        (15, 21, 2, True, True),
    ]
