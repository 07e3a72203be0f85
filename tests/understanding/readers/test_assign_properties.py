from decimal import Decimal
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowkit.authoring.formatting import format_value
from flowkit.authoring.locales import languages, parse_locale
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.slots.assign import assign
from flowkit.understanding.slots.fields import named_fields
from tests.understanding.readers.answering import NOW, answer, choice, message

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
LOCALES = [*languages(), "en-GB", "es-MX", "fr-CA", "de-CH"]
SLOTS = [
    *(Slot(kind.value, kind) for kind in Kind if kind not in (Kind.CHOICE, Kind.PATTERN)),
    Slot("adults", Kind.INTEGER, minimum=1),
    Slot("check_out", Kind.DATE),
    Slot("order_id", Kind.PATTERN, pattern=r"^[A-Z]{2}-\d{4}$"),
    Slot("login", Kind.PATTERN, pattern=r"\w+"),
    choice("origin", "London", "Paris", "BA 2 at 9:30 am", "", "not sure"),
    choice("destination", "London", "Paris"),
    choice("toppings", "ham", "extra ham", "A", many=True),
    choice("empty"),
]
NAMES = [slot.name for slot in SLOTS]
FRAGMENTS = (
    "0|1|2|-3|07|1,250|2.5|1234|4155552671|9:30|3rd|one|un|zero|double|million|and a half|k|$|€|cents|-|+|.|,|@|'|½|"
    "at|dot|no|not|or|and|from|to|for|me|my wife|a|AB|Ann|my name is|adults|people|nights|June|Friday|pm|London|"
    "Paris|ham|all|the last|change|sorry|jo@example.com"
)
sentences = st.lists(
    st.tuples(st.sampled_from(FRAGMENTS.split("|")), st.sampled_from(["", " ", " ", " "])), max_size=12
)
texts = st.text() | sentences.map(lambda parts: "".join(word + gap for word, gap in parts))


@settings(seeded, max_examples=400)
@given(texts, st.sampled_from(LOCALES), st.sets(st.sampled_from(NAMES)), st.sets(st.sampled_from(NAMES)))
def test_any_text_gives_readings_that_keep_apart(text, locale, asked, filled):
    said, current = message(text, locale), dict.fromkeys(filled - asked, 2)
    current |= {"toppings": ["ham"]} if "toppings" in current else {}
    readings = assign(said, SLOTS, asked=sorted(asked), question=text, current=current)
    assert set(named_fields(said, SLOTS)) <= set(NAMES)
    assert all(reading.values or reading.problem for reading in readings)
    assert all(0 <= reading.start < reading.end <= len(said.text) for reading in readings)
    for one, other in combinations(readings, 2):
        tied = (one.start, one.end) == (other.start, other.end) and {one.field, other.field} <= current.keys()
        assert tied or one.end <= other.start or other.end <= one.start


@seeded
@given(st.integers(-(10**15), 10**15) | st.integers(-50, 3000), st.sampled_from(LOCALES))
def test_a_whole_number_that_the_bot_says_is_read_back(value, locale):
    assert answer(format_value(value, parse_locale(locale), NOW), Slot("value", Kind.INTEGER), locale) == value


@seeded
@given(st.integers(-(10**12), 10**12) | st.integers(0, 3200), st.integers(0, 4), st.sampled_from(LOCALES))
def test_an_amount_that_the_bot_says_is_read_back(digits, places, locale):
    value = Decimal(digits).scaleb(-places)
    assert answer(format_value(value, parse_locale(locale), NOW), Slot("value", Kind.AMOUNT), locale) == value


@pytest.mark.parametrize("unit", ["1 ", "9", "one ", "a", "a.", "ham or ", "Ann "])
def test_a_very_long_message_is_no_count(unit):
    assert "integer" not in {r.field for r in assign(message(unit * (8000 // len(unit))), SLOTS, asked=["integer"])}
