import pytest

from flowkit.authoring.slots import Kind, Slot
from tests.understanding.readers.answering import answer, volunteered

NAME = Slot("customer", Kind.NAME)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Ann Okafor", "Ann Okafor"),
        ("ann okafor", "ann okafor"),
        ("ANN OKAFOR", "ANN OKAFOR"),
        ("Ann okafor", "Ann okafor"),
        ("ann", "ann"),
        ("Zoë O'Brien-Díaz.", "Zoë O'Brien-Díaz"),
        ("Ludwig van der Berg", "Ludwig van der Berg"),
        ("J. R. Hartley", "J. R. Hartley"),
        ("Dr. Ann Okafor", "Dr. Ann Okafor"),
        ("An Nguyen", "An Nguyen"),
        ("will smith", "will smith"),
        ("ann, 4 people", "ann"),
        ("Will Long", "Will Long"),
        ("April Day", "April Day"),
        ("王伟", "王伟"),
        ("my name is ann okafor and I need a table", "ann okafor"),
        ("My name is Hope", "Hope"),
        ("it's okafor", "okafor"),
        ("put it under Okafor please", "Okafor"),
        ("Under Okafor", "Okafor"),
        ("for Ann Okafor on Friday", "Ann Okafor"),
        ("Hi I'm Ann from New York", "Ann"),
        ("Thanks, Ann Okafor", "Ann Okafor"),
        ("under Ann's name", "Ann"),
        ("not Ann, it's Anna", "Anna"),
        ("Ana Sofía de las Heras y Soto", "Ana Sofía de las Heras y Soto"),
        ("Yusuf ibn Ahmad ibn Khalid Al Mansour", "Yusuf ibn Ahmad ibn Khalid Al Mansour"),
        ("jan van der meer", "jan van der meer"),
        ("Ann marie okafor", "Ann marie okafor"),
        ("my name is tom house", "tom house"),
        ("my name is ann fleming", "ann fleming"),
        ("Ann French", "Ann French"),
        ("it's ann lol", "ann"),
        ("Ann and Mary", ("Ann", "Mary")),
        ("ann reed", "ann reed"),
        ("tariq ahmed", "tariq ahmed"),
        ("ann kindred", "ann kindred"),
        ("Martin Luther King Jr.", "Martin Luther King Jr"),
        ("Ann, and be quick about it", "Ann"),
        ("Ann obviously", "Ann"),
        ("I already told you, Ann", "Ann"),
        ("i'm tariq", "tariq"),
    ],
)
def test_a_name_is_taken_as_typed(text, name):
    assert answer(text, NAME) == name


@pytest.mark.parametrize(
    "text",
    [
        "why do you need it",
        "no thanks",
        "No Thanks",
        "hang on",
        "will do",
        "May I?",
        "an apple",
        "Good Morning",
        "I'd rather not say",
        "I'm hungry",
        "it's complicated",
        "call me tomorrow",
        "my name is wrong",
        "Tuesday",
        "for March",
        "somewhere in New York",
        "AB-1234",
        "jo@example.com",
        "seven",
        "what are your opening hours",
        "my parcel never arrived",
        "package never came",
        "kettle arrived damaged",
        "screen is cracked",
        "Bill me later",
        "don't send Alex",
        "I'm stuck",
        "Ugh, why?",
    ],
)
def test_a_sentence_is_no_name(text):
    assert answer(text, NAME) is None


@pytest.mark.parametrize(
    ("locale", "text", "name"),
    [
        ("es", "me llamo María de la Cruz", "María de la Cruz"),
        ("es", "no lo sé", None),
        ("fr", "au nom de Jean-Luc Martin", "Jean-Luc Martin"),
        ("fr", "je ne sais pas", None),
        ("de", "ich heiße Jörg Müller", "Jörg Müller"),
        ("de", "auf Müller bitte", "Müller"),
        ("de", "Keine Ahnung", None),
    ],
)
def test_names_are_read_in_every_language(locale, text, name):
    assert answer(text, NAME, locale) == name


def test_a_name_is_taken_unasked_only_when_it_is_stated():
    assert volunteered("hi, my name is Ann Okafor", NAME) == "Ann Okafor"
    assert volunteered("a table for Ann Okafor", NAME) == "Ann Okafor"
    assert volunteered("a present for Ann Okafor", NAME) is None
