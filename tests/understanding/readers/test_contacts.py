import pytest

from flowkit.authoring.slots import Kind, Slot
from tests.understanding.readers.answering import answer, volunteered

EMAIL = Slot("email", Kind.EMAIL)
PHONE = Slot("phone", Kind.PHONE)


@pytest.mark.parametrize(
    ("locale", "text", "address"),
    [
        ("en", "Jo@Example.com", "jo@example.com"),
        ("en", "write to <jo.o'neil+shop@mail.example.co.uk>.", "jo.o'neil+shop@mail.example.co.uk"),
        ("en", "jo at example dot com", "jo@example.com"),
        ("en", "it's jo dot ray 7 at example dot com thanks", "jo.ray7@example.com"),
        ("en", "j o underscore r at example.com", "jo_r@example.com"),
        ("en", "jo (at) example (dot) com", "jo@example.com"),
        ("en", "jo @ example.com", "jo@example.com"),
        ("en", "reach me at jo at example dot com", "jo@example.com"),
        ("en", "not jo@example.com, al@example.com", "al@example.com"),
        ("es", "jo guion bajo r arroba example punto com", "jo_r@example.com"),
        ("fr", "jo arobase example point fr", "jo@example.fr"),
        ("de", "jo at example punkt de", "jo@example.de"),
    ],
)
def test_an_email_is_read_typed_or_spoken(locale, text, address):
    assert answer(text, EMAIL, locale) == address


@pytest.mark.parametrize(
    "text",
    [
        "jo@example",
        "jo..ray@example.com",
        "jo@@example.com",
        "jo@example..com",
        "I'm at example.com",
        "I bought it at example.com",
        "I work at example.com",
        "jo ray at example dot com",
        "why do you need it?",
    ],
)
def test_no_address_is_made_from_a_part_of_something(text):
    assert answer(text, EMAIL) is None


@pytest.mark.parametrize(
    ("locale", "text", "number"),
    [
        ("en-US", "(415) 555-2671", "+14155552671"),
        ("en-US", "call 415.555.2671 after 5", "+14155552671"),
        ("en-US", "1-415-555-2671", "+14155552671"),
        ("en-US", "555 123 4567", "+15551234567"),
        ("en-US", "four one five, triple five, two six seven one", "+14155552671"),
        ("en-US", "+44 (0)20 7946 0958", "+442079460958"),
        ("en-US", "0044 20 7946 0958", "+442079460958"),
        ("en-GB", "oh two oh 7946 0958", "+442079460958"),
        ("es", "612 34 56 78", "+34612345678"),
        ("fr", "zéro six douze trente-quatre cinquante-six soixante-dix-huit", "+33612345678"),
        ("de", "030 / 1234567", "+49301234567"),
        ("en-US", "555-2671", None),
        ("en-US", "020 7946 0958", None),
        ("de", "03.04.2027", None),
        ("en-US", "AB-4155552671", None),
    ],
)
def test_a_phone_number_is_given_in_e164(locale, text, number):
    assert answer(text, PHONE, locale) == number


def test_contacts_need_no_question():
    assert volunteered("mail jo@example.com", EMAIL) == "jo@example.com"
    assert volunteered("ring 415 555 2671", PHONE) == "+14155552671"
