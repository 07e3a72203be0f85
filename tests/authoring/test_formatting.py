from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import Enum
from zoneinfo import ZoneInfo

import pytest

from flowkit.authoring.formatting import format_value, join_words, separators
from flowkit.authoring.locales import parse_locale

NOW = datetime(2024, 3, 1, 9, tzinfo=ZoneInfo("America/Chicago"))


class Delivery(Enum):
    POST = "by post"
    NEXT_DAY = 2


@pytest.mark.parametrize(
    ("locale", "value", "said"),
    [
        ("en-US", date(2024, 3, 8), "Friday, March 8"),
        ("en-GB", date(2024, 3, 8), "Friday 8 March"),
        ("en-US", date(2024, 12, 6), "Friday, December 6, 2024"),
        ("en-US", date(2023, 12, 29), "Friday, December 29, 2023"),
        ("es", date(2024, 3, 8), "viernes 8 de marzo"),
        ("fr", date(2024, 5, 1), "mercredi 1er mai"),
        ("de", date(2024, 3, 8), "Freitag, 8. März"),
        ("en", time(18, 30), "6:30 pm"),
        ("en", time(0), "12 am"),
        ("es", time(18, 30), "18:30 h"),
        ("es-MX", time(18, 30), "6:30 p. m."),
        ("fr", time(18, 30), "18 h 30"),
        ("de", time(6, 5), "06:05 Uhr"),
        ("en", datetime(2024, 3, 9, 1, tzinfo=UTC), "Friday, March 8 at 7 pm"),
        ("en", Decimal("42.50"), "42.50"),
        ("en", Decimal("1250.5"), "1,250.50"),
        ("de", Decimal("1250.5"), "1.250,50"),
        ("en", Decimal("40"), "40"),
        ("en", Decimal("1E+3"), "1,000"),
        ("en", Decimal("-0.125"), "-0.125"),
        ("fr", 2.5, "2,5"),
        ("en", 3.0, "3"),
        ("en", 1e-7, "0.0000001"),
        ("es", True, "sí"),
        ("de", False, "nein"),
        ("en", 12345, "12345"),
        ("en", Delivery.POST, "by post"),
        ("en", Delivery.NEXT_DAY, "next day"),
        ("en", ["ham", True, 3], "ham, yes and 3"),
        ("fr", {"b", "a"}, "a et b"),
        ("en", [], ""),
    ],
)
def test_a_value_is_said_as_people_say_it(locale, value, said):
    assert format_value(value, parse_locale(locale), NOW) == said


@pytest.mark.parametrize(
    ("locale", "items", "conjunction", "said"),
    [
        ("en", ["tea"], "or", "tea"),
        ("en", ["tea", "milk", "juice"], "or", "tea, milk or juice"),
        ("es", ["Ana", "Inés"], "and", "Ana e Inés"),
        ("es", ["agua", "hielo"], "and", "agua y hielo"),
        ("es", ["siete", "ocho"], "or", "siete u ocho"),
    ],
)
def test_a_list_ends_with_the_languages_conjunction(locale, items, conjunction, said):
    assert join_words(items, parse_locale(locale), conjunction) == said


@pytest.mark.parametrize(
    ("locale", "marks"), [("es-ES", (",", ".")), ("es-MX", (".", ",")), ("de-CH", (".", "'")), ("fr", (",", " "))]
)
def test_separators_follow_the_region(locale, marks):
    assert separators(parse_locale(locale)) == marks
