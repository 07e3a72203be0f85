import pytest

from flowkit.authoring.slots import Kind, Slot
from tests.understanding.readers.answering import answer, volunteered


def code(pattern):
    return Slot("code", Kind.PATTERN, pattern=pattern)


ORDER = code(r"^[A-Z]{2}-\d{4}$")


@pytest.mark.parametrize(
    "text",
    [
        "AB-1234",
        "AB 1234",
        "ab1234",
        "ab-1234.",
        "AB-1234's box",
        "ab - 1234",
        "a-b-12-34",
        "ab 12 34",
        "ＡＢ－１２３４",
        "it's “AB-1234”, thanks",
        "order #ab1234 for 2 things",
        "a b one two three four",
        "alpha bravo dash one two three four",
        "A, B, twelve thirty-four",
        "AB-1234, I mean ab 1234",
        "not CD-5678, AB-1234",
        "I don't want AB-1234",
    ],
)
def test_a_code_is_put_into_shape(text):
    assert answer(text, ORDER) == "AB-1234"


@pytest.mark.parametrize(
    "text",
    [
        "it is 1234",
        "is 1234",
        "IT IS 1234",
        "it's 1234",
        "my id 1234",
        "1234",
        "AB-12345",
        "XAB-1234",
        "AB-1234-X",
        "AB-123",
        "a b one two three four five",
        "AB 12 34 56",
    ],
)
def test_words_and_longer_tokens_are_no_code(text):
    assert answer(text, ORDER) is None


@pytest.mark.parametrize(
    ("pattern", "text", "value"),
    [
        (r"[A-Z]{2}-\d{4}", "for ab 1234 please", "AB-1234"),
        (r"[A-Z]{2}-\d{4}", "AB-12345", None),
        (r"^[A-Z]{2}-\d{4}$", "it is IS-1234", "IS-1234"),
        (r"^[A-Z]{2}-\d{4}$", "x y double five oh one", "XY-5501"),
        (r"^ORD-\d+$", "ord 77 and 2 more", "ORD-77"),
        (r"^(\d{4}-){2}\d{4}$", "1111 2222 3333", "1111-2222-3333"),
        (r"^\d{5}(-\d{4})?$", "zip is 941031234", "94103-1234"),
        (r"^\d{6}$", "123 456", "123456"),
        (r"^\d{4}$", "2026", "2026"),
        (r"^[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}$", "sw1a1aa", "SW1A 1AA"),
        (r"^[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}$", "it's sw1a 1aa", "SW1A 1AA"),
        (r"^[A-Z0-9]{6}$", "please use x7k9qp", "X7K9QP"),
        (r"^[A-Z0-9]{6}$", "it's qwerty", "QWERTY"),
        (r"^[A-Z0-9]{6}$", "please repeat", None),
        (r"^[a-z]{3}_\d{2}$", "ABC 12", "abc_12"),
        (r"^#\d{4}$", "it's #1234", "#1234"),
        (r"^#\d{4}$", "1234", "#1234"),
        (r"^INV-", "INV-2026-7", "INV-2026-7"),
        (r"^\p{Lu}\d{3}$", "é123", "É123"),
        (r"^(?!00)\d{4}$", "it's 1234", "1234"),
        (r"^\w+$", "my login is zorro", "zorro"),
        (r"^\w+$", "why do you need it?", None),
        (r"^.+$", "flat 2, over the shop", "flat 2, over the shop"),
        (r"^(\w+-?)+!$", "a" * 100, None),
    ],
)
def test_any_pattern_is_understood(pattern, text, value):
    assert answer(text, code(pattern)) == value


@pytest.mark.parametrize(
    ("pattern", "text", "value"),
    [
        (ORDER.pattern, "refund ab 1234 please", "AB-1234"),
        (r"^\w+$", "refund ab12 please", None),
        (r".+", "refund please", None),
        (r"^\d{5}$", "send 10000", None),
        (r"^\d{5}$", "the code is 10000", "10000"),
    ],
)
def test_a_code_is_taken_unasked_only_if_it_can_be_nothing_else(pattern, text, value):
    assert volunteered(text, code(pattern)) == value


def test_a_code_is_dictated_in_other_languages():
    assert answer("a be guion uno dos tres cuatro", ORDER, "es") == "AB-1234"
    assert answer("A B tiret un deux trois quatre", ORDER, "fr") == "AB-1234"
    assert answer("Anton Berta eins zwo drei vier", ORDER, "de") == "AB-1234"
