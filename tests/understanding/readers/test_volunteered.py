"""What a message gives to fields that it was not asked about, and to which of two alike."""

from datetime import date, time

import pytest
from pydantic import BaseModel

from flowkit import Flow, PersonName, Place, collect, reply
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.slots.ahead import opening_slots
from flowkit.understanding.slots.assign import assign
from tests.understanding.readers.answering import choice, message, read

OWN = Slot("name", Kind.NAME, question="May I have your name?")
PARTY = [Slot("organiser", Kind.NAME, question="Who is the host?"), OWN]
GIFT = [OWN, Slot("to", Kind.NAME, question="Who should we send it to?")]
MEETING = [
    Slot("user_name", Kind.NAME),
    Slot("guest_name", Kind.NAME, question="Who would you like to meet?"),
    Slot("start_time", Kind.TIME),
    Slot("end_time", Kind.TIME),
]
STAY = [Slot("room_number", Kind.INTEGER), Slot("guests", Kind.INTEGER), Slot("rooms", Kind.INTEGER)]
RIDE = [Slot("booking_id", Kind.INTEGER), Slot("count", Kind.INTEGER, question="How many bags do you have?")]
CLAIM = [
    Slot("order_id", Kind.PATTERN, pattern=r"^[A-Z]{2}-\d{4}$"),
    Slot("day", Kind.DATE),
    Slot("hours", Kind.INTEGER),
]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Hi, I'm Ana", "Ana"),
        ("hi im ana and i need a hand", "ana"),
        ("I am Tariq Oyelaran, I'd like to come", "Tariq Oyelaran"),
        ("Ana here", "Ana"),
        ("hey, Oyelaran here, quick question", "Oyelaran"),
        ("good morning this is Ana", "Ana"),
        ("Hello, it's Ana", "Ana"),
        ("name Ana", "Ana"),
        ("my name is tariq and i want to come", "tariq"),
        ("Ana's the name", "Ana"),
        ("HI I AM ANA", "ANA"),
        ("I'm Ana looking for a table", "Ana"),
        ("put it under Oyelaran", "Oyelaran"),
        ("I'm hungry", None),
        ("i'm famished", None),
        ("I'm Having Trouble", None),
        ("I'm Locked Out", None),
        ("This is Ridiculous", None),
        ("I'm Canadian", None),
        ("I'm Ana's brother", None),
        ("I'm not Ana", None),
        ("new here", None),
        ("is Ana here?", None),
        ("don't send Alex", None),
        ("I'm coming with Alex", None),
        ("my name is misspelled", None),
        ("call me asap", None),
        ("the company name is Acme", None),
        ("her name is Ana", None),
    ],
)
def test_an_introduction_fills_the_customers_own_name_and_no_other(text, name):
    assert read(text, PARTY) == ({"name": name} if name else {})


@pytest.mark.parametrize(
    ("slots", "text", "values"),
    [
        (PARTY, "I'm Ana, coming to Ben's party", {"name": "Ana", "organiser": "Ben"}),
        (PARTY, "it's for james' birthday", {"organiser": "james"}),
        (PARTY, "the host is Oyelaran", {"organiser": "Oyelaran"}),
        (PARTY, "the host's name is Ben and my name is Ana", {"name": "Ana", "organiser": "Ben"}),
        (PARTY, "my cousin Ben is hosting", {"organiser": "Ben"}),
        (PARTY, "I'll come in Ben's car", {}),
        (GIFT, "Ana here, send it to Ben", {"name": "Ana", "to": "Ben"}),
        (GIFT, "flowers to my sister Mei Ito", {"to": "Mei Ito"}),
        (GIFT, "don't send it to Ben", {}),
        (GIFT, "I'd like to pay my water bill", {}),
        (GIFT, "send it to storage", {}),
        (GIFT, "I spoke to Ben", {}),
        (GIFT, "send it to London", {}),
        (
            MEETING,
            "I'm Ana, book me in with Ben Ito from 2pm to 3pm",
            {"user_name": "Ana", "guest_name": "Ben Ito", "start_time": time(14), "end_time": time(15)},
        ),
        ([Slot("doctor", Kind.NAME)], "my name is Ana", {}),
        (
            [OWN, choice("doctor", "Dr. Lee", "Dr. Ito")],
            "this is Lee, for Dr. Ito",
            {"name": "Lee", "doctor": "Dr. Ito"},
        ),
        (
            [Slot("first_name", Kind.NAME), Slot("surname", Kind.NAME)],
            "I'm Mei Ito",
            {"first_name": "Mei", "surname": "Ito"},
        ),
        ([Slot("first_name", Kind.NAME), Slot("surname", Kind.NAME)], "my surname is Ito", {"surname": "Ito"}),
    ],
)
def test_somebody_elses_name_goes_to_the_field_that_the_words_point_to(slots, text, values):
    assert read(text, slots) == values


@pytest.mark.parametrize(
    ("asked", "text", "values"),
    [
        ("organiser", "Ben", {"organiser": "Ben"}),
        ("organiser", "the name is Ben", {"organiser": "Ben"}),
        ("organiser", "his name is Ben", {"organiser": "Ben"}),
        ("organiser", "Ben. I'm Ana by the way", {"organiser": "Ben", "name": "Ana"}),
        ("organiser", "I'm Ana", {"name": "Ana"}),
        ("name", "Ana, and Ben is the host", {"organiser": "Ben", "name": "Ana"}),
        ("name", "Ana, a friend of Ben", {"name": "Ana"}),
    ],
)
def test_an_answer_may_give_both_names(asked, text, values):
    assert read(text, PARTY, asked=[asked]) == values


@pytest.mark.parametrize(
    ("locale", "text", "values"),
    [
        ("es", "hola, soy Ana y voy a la fiesta de Bruno", {"name": "Ana", "organiser": "Bruno"}),
        ("es", "soy nuevo aquí", {}),
        ("fr", "bonjour, c'est Ana, pour la fête d'Yves", {"name": "Ana", "organiser": "Yves"}),
        ("fr", "je suis en retard", {}),
        ("de", "hallo, ich bin Ana, der Gastgeber ist Jens", {"name": "Ana", "organiser": "Jens"}),
        ("de", "ich bin Kunde", {}),
        ("de", "ich bin Rentner", {}),
    ],
)
def test_people_are_told_apart_in_every_language(locale, text, values):
    assert read(text, PARTY, locale) == values


def test_a_name_and_a_code_side_by_side_are_both_taken():
    slots = [OWN, Slot("zip", Kind.PATTERN, pattern=r"^\d{5}$")]
    assert read("tariq oyelaran 90417", slots, asked=["name", "zip"]) == {"name": "tariq oyelaran", "zip": "90417"}


def test_an_address_leaves_its_postcode_to_the_field_for_it_and_keeps_its_house_number():
    slots = [Slot("address", Kind.PLACE), Slot("zip", Kind.PATTERN, pattern=r"^\d{5}$")]
    found = read("20417 Pine Ave, Salem 97301", slots, asked=["address", "zip"])
    assert found == {"address": "20417 Pine Ave, Salem", "zip": "97301"}
    assert read("it's 20417 Pine Ave", slots[1:], asked=["zip"]) == {}


@pytest.mark.parametrize(
    ("slots", "text", "values"),
    [
        (STAY, "room 12", {"room_number": 12}),
        (STAY, "I'm in room no. 12, towels for 3 people", {"room_number": 12, "guests": 3}),
        (STAY, "2 rooms for 5", {"rooms": 2, "guests": 5}),
        (STAY, "the number is 12", {"room_number": 12}),
        (STAY[1:], "room 12", {}),
        (RIDE, "ride ID 77", {"booking_id": 77}),
        (RIDE, "the ID is 77 and I have 2 bags", {"booking_id": 77, "count": 2}),
        (RIDE, "reservation #77", {"booking_id": 77}),
        (RIDE, "my phone number is 5550177", {}),
        (RIDE, "my PIN is 7731", {}),
        (RIDE, "I booked 2 hours ago", {}),
        (RIDE[:1], "a booking for 3", {}),
        ([Slot("flight", Kind.INTEGER)], "a seat on flight 88", {"flight": 88}),
        ([Slot("flight", Kind.INTEGER)], "my flight is 2 hours late", {}),
        ([Slot("flight", Kind.INTEGER)], "a flight on 12 June", {}),
        ([Slot("account", Kind.PATTERN, pattern=r"^\d{7,}$")], "my phone number is 5550177", {}),
    ],
)
def test_a_number_goes_to_the_field_that_the_words_beside_it_name(slots, text, values):
    assert read(text, slots) == values


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Refund AB-1234, it's damaged. My other order CD-5678 was fine", {"order_id": "AB-1234"}),
        ("CD-5678 arrived fine but AB-1234 didn't", {"order_id": "AB-1234"}),
        ("thanks for sorting CD-5678. Now AB-1234 is late", {"order_id": "AB-1234"}),
        ("where is my other order CD-5678?", {"order_id": "CD-5678"}),
        ("I want a refund because AB-1234 broke", {"order_id": "AB-1234"}),
        ("can you check if AB-1234 has shipped", {"order_id": "AB-1234"}),
        ("come on Friday, because I fly on Saturday", {"day": date(2026, 6, 5)}),
        ("cancel it unless it comes on Friday", {}),
        ("I have been waiting 3 hours", {}),
        ("thanks for sorting CD-5678", {}),
    ],
)
def test_a_value_in_a_side_remark_does_not_compete_with_the_request(text, values):
    assert read(text, CLAIM) == values


def test_an_answer_that_is_only_in_a_side_remark_is_doubted():
    (reading,) = assign(message("last time it was a Friday"), CLAIM, asked=["day"])
    assert reading.doubt


def test_a_number_with_another_label_is_doubted_as_an_answer():
    (reading,) = assign(message("my PIN is 7731"), RIDE, asked=["booking_id"])
    assert (reading.values, reading.doubt) == ((7731,), "pin")


def test_what_follows_a_complete_answer_does_not_compete_with_it():
    assert read("6. My son turns 30", STAY, asked=["guests"]) == {"guests": 6}


@pytest.mark.parametrize("text", ["hmm wednesday is better", "oh wait, I'm out Monday. Wednesday?"])
def test_a_day_that_is_preferred_replaces_the_one_that_was_given(text):
    assert read(text, CLAIM, current={"day": date(2026, 6, 8)}) == {"day": date(2026, 6, 3)}


class Who(BaseModel):
    name: PersonName


class Trip(BaseModel):
    host: PersonName
    origin: Place
    destination: Place
    outbound: date
    inbound: date


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("I'm Ana, going from Hull to York", {"name": "Ana", "origin": "Hull", "destination": "York"}),
        ("from June 3 to June 7", {"outbound": date(2026, 6, 3), "inbound": date(2026, 6, 7)}),
        ("Ben is the host", {"host": "Ben"}),
        ("York, June 3", {}),
    ],
)
def test_later_fields_of_one_kind_take_only_values_that_name_them(text, values):
    flow = Flow("trip", collect("who", Who), collect("trip", Trip), reply("done", "Booked."), examples=["a trip"])
    assert read(text, opening_slots(flow)) == values
