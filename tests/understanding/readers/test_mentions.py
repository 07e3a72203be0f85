import pytest

from flowkit.authoring.locales import languages, parse_locale
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.slots.fields import named_fields
from tests.understanding.readers.answering import message

SLOTS = [
    Slot("order_id", Kind.PATTERN),
    Slot("check_in", Kind.DATE),
    Slot("check_out", Kind.DATE),
    Slot("at", Kind.TIME, label="sitting"),
    Slot("party_size", Kind.INTEGER),
    Slot("phone", Kind.PHONE),
    Slot("note", Kind.TEXT, description="A message for the kitchen"),
]


@pytest.mark.parametrize(
    ("locale", "text", "names"),
    [
        ("en", "wrong order number", ["order_id"]),
        ("en", "the phone number", ["phone"]),
        ("en", "the date", ["check_in", "check_out"]),
        ("en", "the checkout date", ["check_out"]),
        ("en", "number of people", ["party_size"]),
        ("en", "the time and the guests", ["at", "party_size"]),
        ("en", "the sitting", ["at"]),
        ("en", "my message", ["note"]),
        ("en", "not the date, the time", ["at"]),
        ("en", "the date is fine, it's the time", ["at"]),
        ("en", "nothing at all", []),
        ("es", "el número de personas", ["party_size"]),
        ("fr", "l'heure", ["at"]),
        ("de", "die Abreise", ["check_out"]),
    ],
)
def test_a_field_is_named_by_its_name_its_description_or_its_kind(locale, text, names):
    assert named_fields(message(text, locale), SLOTS) == names


@pytest.mark.parametrize("language", languages())
@pytest.mark.parametrize("table", ["names", "persons", "person_verbs", "person_cues", "places", "mentions", "kinds"])
def test_every_language_has_every_list_about_fields(language, table):
    assert parse_locale(language).table(table).keys() == parse_locale("en").table(table).keys()
