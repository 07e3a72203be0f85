import pytest

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.slots.assign import assign
from tests.understanding.readers.answering import answer, choice, message, read, volunteered

PLACE = Slot("spot", Kind.PLACE)
CITY = Slot("city", Kind.PLACE)
JOURNEY = [
    Slot("first", Kind.PLACE, question="Where shall we pick you up?"),
    Slot("second", Kind.PLACE, question="And where are you going?"),
]
WHEN = [Slot("day", Kind.DATE), Slot("time", Kind.TIME), Slot("seats", Kind.INTEGER), Slot("name", Kind.NAME)]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("Tromsø", "Tromsø"),
        ("kalamazoo", "kalamazoo"),
        ("little rock", "little rock"),
        ("New york", "New york"),
        ("JFK", "JFK"),
        ("The Hague", "The Hague"),
        ("it's The Hague", "The Hague"),
        ("The airport", "airport"),
        ("the old town hall please", "old town hall"),
        ("um, the train station I guess", "train station"),
        ("Oak and 12th", "Oak and 12th"),
        ("3rd & Pine", "3rd & Pine"),
        ("elm and walnut", "elm and walnut"),
        ("on the corner of Elm and Walnut", "Elm and Walnut"),
        ("Elm and Walnut and I'm in a hurry", "Elm and Walnut"),
        ("the library and hurry", "library"),
        ("St. Mary's", "St. Mary's"),
        ("near St. Mary's Hospital, thanks", "St. Mary's Hospital"),
        ("It's on Oak St. Come quickly", "Oak St"),
        ("221B Baker Street", "221B Baker Street"),
        ("14 west 42nd street", "14 west 42nd street"),
        ("Flat 7, 31 Mill Rd, Derby DE1 3AH", "Flat 7, 31 Mill Rd, Derby DE1 3AH"),
        ("31 Mill Road\nDerby\nDE1 3AH", "31 Mill Road, Derby, DE1 3AH"),
        ("90 Pine Ave, Salem, OR 97301", "90 Pine Ave, Salem, OR 97301"),
        ("Springfield, Illinois", "Springfield, Illinois"),
        ("Heathrow Terminal 5", "Heathrow Terminal 5"),
        ("the Museum of Modern Art", "Museum of Modern Art"),
        ("Newcastle upon Tyne", "Newcastle upon Tyne"),
        ("Rio de Janeiro", "Rio de Janeiro"),
        ("the Starbucks on Union Street", "Starbucks on Union Street"),
        ("lake tahoe", "lake tahoe"),
        ('"Bed and Biscuit"', "Bed and Biscuit"),
        ("I'm in Dayton right now", "Dayton"),
        ("Dayton tomorrow at 6pm", "Dayton"),
        ("Dayton. My sister lives there", "Dayton"),
        ("Dayton, it's for a wedding", "Dayton"),
        ("I was thinking Dayton", "Dayton"),
        ("I'd like to know about Dayton", "Dayton"),
        ("not Dayton, Akron", "Akron"),
        ("Dayton, sorry, Akron", "Akron"),
        ("Dayton or Akron", ("Dayton", "Akron")),
        ("home", "home"),
        ("my office", "my office"),
    ],
)
def test_an_answer_gives_the_place_without_the_sentence_around_it(text, place):
    assert answer(text, PLACE) == place


@pytest.mark.parametrize(
    "text",
    [
        "No, we're taking the bus",
        "I don't know yet",
        "why do you need that?",
        "somewhere warm",
        "hang on",
        "tomorrow at 5",
        "at 6pm",
        "on the 5th",
        "in March",
        "in 10 minutes",
        "for 4 people",
        "I want to book",
        "I need to think",
        "I have to ask my wife",
        "let me talk to Ben",
        "my name is Ana",
        "Good Morning",
        "not the airport",
        "42",
        "two",
        "how long will it take the cab to arrive?",
        "where is my luggage",
        "jo@example.com",
        "AB-1234",
    ],
)
def test_times_people_and_verbs_are_no_place(text):
    assert answer(text, PLACE) is None


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("a cab from Union Square to the zoo", "Union Square", "zoo"),
        ("I'd like to get to Oak and 12th from the bus station", "bus station", "Oak and 12th"),
        ("from dayton to akron tomorrow at 5 for 2 people", "dayton", "akron"),
        ("I Need A Cab From Dayton To Akron", "Dayton", "Akron"),
        ("FROM DAYTON TO AKRON PLEASE", "DAYTON", "AKRON"),
        ("Leeds to Akron", "Leeds", "Akron"),
        ("Tickets to Akron", None, "Akron"),
        ("I have to reach Union Station", None, "Union Station"),
        ("starting at Mill Square and ending at Elm Park", "Mill Square", "Elm Park"),
        ("to the zoo from elm and walnut by bus", "elm and walnut", "zoo"),
        ("dayton -> akron", "dayton", "akron"),
        ("directions from 'Pier 39' to 'City Hall'", "Pier 39", "City Hall"),
        ("from 'Rooms with a View' to 'Top of the World'", "Rooms with a View", "Top of the World"),
        ("from 2nd and Pine to 9th Avenue on the 3rd", "2nd and Pine", "9th Avenue"),
        ("I'm at 5 Mill Road and need to get to St. Luke's by 6", "5 Mill Road", "St. Luke's"),
        ("pick me up at the Ritz and drop me off at Euston", "Ritz", "Euston"),
        ("take me to fenway", None, "fenway"),
        ("I'm flying to Oslo to see Ben", None, "Oslo"),
        ("leaving from Dayton on Friday", "Dayton", None),
        ("my destination is Akron", None, "Akron"),
        ("I need to book a ride to get to work", None, None),
        ("I want to Book a cab", None, None),
        ("I'm going to need a cab", None, None),
        ("it is going to rain", None, None),
        ("from 9 to 5", None, None),
        ("from Monday to Friday", None, None),
        ("send the receipt to Ben", None, None),
        ("I have a meeting at Siemens", None, None),
        ("I'm in a hurry", None, None),
        ("last time you took me to Akron", None, None),
        ("I don't want to go to Akron", None, None),
    ],
)
def test_the_ends_of_a_journey_are_told_apart_without_a_question(text, first, second):
    found = read(text, JOURNEY + WHEN)
    assert (found.get("first"), found.get("second")) == (first, second)


@pytest.mark.parametrize(
    ("asked", "text", "values"),
    [
        ("first", "Dayton", {"first": "Dayton"}),
        ("first", "to Akron", {"second": "Akron"}),
        ("first", "Dayton, and I'm heading to Akron", {"first": "Dayton", "second": "Akron"}),
        ("second", "Akron, from the bus station", {"first": "bus station", "second": "Akron"}),
        ("second", "to work", {"second": "work"}),
        ("name", "Ana, I'm outside the library", {"name": "Ana", "first": "library"}),
    ],
)
def test_a_place_goes_to_the_end_that_its_words_name_whatever_was_asked(asked, text, values):
    assert read(text, JOURNEY + WHEN, asked=[asked]) == values


@pytest.mark.parametrize(
    ("text", "town"),
    [
        ("what's the weather like in duluth?", "duluth"),
        ("will it rain in Duluth on Friday", "Duluth"),
        ("forecast for Santa Fe please", "Santa Fe"),
        ("chicago weather", "chicago"),
        ("I'm in Leeds, but what about the weather in Hull?", "Hull"),
        ("a room at the Hilton in Duluth", "Duluth"),
        ("the weather in celsius", None),
        ("can I have it in English", None),
        ("I work at Siemens", None),
        ("hi, I'm Sydney", None),
    ],
)
def test_a_town_is_taken_unasked_only_where_it_is_plainly_one(text, town):
    assert read(text, [CITY, Slot("name", Kind.NAME)]).get("city") == town


@pytest.mark.parametrize(
    ("locale", "address"),
    [
        ("es", "Avenida de la Constitución 14, 41001 Sevilla"),
        ("es", "calle Mayor, 5"),
        ("es", "La Coruña"),
        ("fr", "8 avenue Victor Hugo, 75016 Paris"),
        ("de", "Berliner Straße 5, 10715 Berlin"),
        ("de", "Hauptstr. 7"),
    ],
)
def test_an_address_is_whole_in_the_order_of_its_language(locale, address):
    assert answer(address, PLACE, locale) == address


def test_an_address_is_taken_unasked_only_with_its_number():
    address = Slot("delivery_address", Kind.PLACE)
    assert volunteered("send it to 8 Mill Road", address) == "8 Mill Road"
    assert volunteered("I bought it in Leeds", address) is None


def test_an_option_on_offer_is_no_place():
    assert read("a room at Seaview Lodge", [PLACE, choice("hotel", "Seaview Lodge", "Ritz")]) == {
        "hotel": "Seaview Lodge"
    }


@pytest.mark.parametrize("text", ["to Paris and Rome", "to the airport sharpish", "to Dayton ish"])
def test_a_place_whose_edges_are_unsure_is_doubted(text):
    (reading,) = assign(message(text), [PLACE], asked=["spot"])
    assert reading.doubt


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("change the pickup to the library", {"pickup": "library"}),
        ("no, to Toledo", {"destination": "Toledo"}),
        ("Toledo instead of Dayton", {"pickup": "Toledo"}),
        ("no, rubbish", {}),
        ("no, That's Wrong", {}),
        ("actually it's for Anna", {}),
    ],
)
def test_a_correction_changes_the_end_that_it_is_about(text, values):
    slots = [Slot("pickup", Kind.PLACE), Slot("destination", Kind.PLACE)]
    assert read(text, slots, current={"pickup": "Dayton", "destination": "Akron"}) == values


@pytest.mark.parametrize(
    ("locale", "text", "first", "second"),
    [
        ("es", "un taxi desde la calle Mayor 5 hasta el aeropuerto", "calle Mayor 5", "aeropuerto"),
        ("es", "quiero ir de Soria a Santiago de Compostela mañana", "Soria", "Santiago de Compostela"),
        ("es", "de soria a teruel", "soria", "teruel"),
        ("es", "estoy en la plaza del Sol y voy al hospital", "plaza del Sol", "hospital"),
        ("es", "voy a reservar a las 5", None, None),
        ("es", "voy a necesitar un taxi a nombre de Ana", None, None),
        ("fr", "de la gare du Nord à l'aéroport s'il vous plaît", "gare du Nord", "aéroport"),
        ("fr", "je suis au 12 rue de la Paix et je vais à Saint-Denis", "12 rue de la Paix", "Saint-Denis"),
        ("fr", "un train d'Arles à Nîmes demain", "Arles", "Nîmes"),
        ("fr", "j'ai besoin de partir à 8h", None, None),
        ("de", "vom Hauptbahnhof zur Goethestraße 12 bitte", "Hauptbahnhof", "Goethestraße 12"),
        ("de", "ich möchte morgen von Ulm nach Frankfurt am Main fahren", "Ulm", "Frankfurt am Main"),
        ("de", "nach Ulm am Freitag", None, "Ulm"),
        ("de", "ich brauche ein Taxi zum Einkaufen", None, None),
        ("de", "ich bin in Eile", None, None),
        ("fr", "j'ai envie de manger à midi", None, None),
        ("de", "von Montag bis Freitag", None, None),
    ],
)
def test_places_are_read_in_every_language(locale, text, first, second):
    found = read(text, JOURNEY + WHEN, locale)
    assert (found.get("first"), found.get("second")) == (first, second)
