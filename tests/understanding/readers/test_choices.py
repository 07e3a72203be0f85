import pytest

from flowkit.authoring.slots import Kind, Option, Slot
from tests.understanding.readers.answering import answer, choice, volunteered

REASON = choice("reason", "damaged", "late", "wrong item", "not delivered")
PIZZA = choice("pizza", "margherita", "pepperoni", "four cheese", numbered=True)
CARD = choice("card", "debit card", "credit card", "cash")
TOPPINGS = choice("toppings", "cheese", "ham", "olives", many=True, numbered=True)
FLIGHT = choice("flight", "BA 117 at 9:30 am", "BA 175 at 2:00 pm", "VS 3 at 6:15 pm")


@pytest.mark.parametrize(
    ("slot", "text", "value"),
    [
        (REASON, "It came DAMAGED!", "damaged"),
        (REASON, "there's some damage", "damaged"),
        (REASON, "damagd", "damaged"),
        (REASON, "the item was wrong", "wrong item"),
        (REASON, "wrong items", "wrong item"),
        (REASON, "wrong", "wrong item"),
        (REASON, "it was never delivered", "not delivered"),
        (REASON, "it wasn't delivered", "not delivered"),
        (REASON, "it was delivered late", "late"),
        (REASON, "I'll tell you later", None),
        (REASON, "it's undamaged", None),
        (REASON, "you have the wrong person", None),
        (PIZZA, "peperoni", "pepperoni"),
        (PIZZA, "the cheese one", "four cheese"),
        (CARD, "debit", "debit card"),
        (CARD, "by card", ("debit card", "credit card")),
        (CARD, "creditcard", "credit card"),
        (CARD, "debit or cash", ("debit card", "cash")),
        (CARD, "cash, no wait, credit card", "credit card"),
        (CARD, "cash, no wait, credit", "credit card"),
        (FLIGHT, "ba117", "BA 117 at 9:30 am"),
        (FLIGHT, "the 9:30", "BA 117 at 9:30 am"),
        (FLIGHT, "the 2pm one", "BA 175 at 2:00 pm"),
        (FLIGHT, "BA", ("BA 117 at 9:30 am", "BA 175 at 2:00 pm")),
        (FLIGHT, "BA 118", None),
        (FLIGHT, "9:30 pm", None),
        (FLIGHT, "I am not sure", None),
        (choice("plan", "Plan A", "Plan B"), "plan b", "Plan B"),
        (choice("plan", "Plan A", "Plan B"), "B", "Plan B"),
        (choice("plan", "Plan A", "Plan B"), "a plan", ("Plan A", "Plan B")),
        (choice("size", "S", "M", "L"), "I'm an L", "L"),
        (choice("size", "S", "M", "L"), "m", "M"),
        (choice("step", "check_in", "check_out"), "check out", "check_out"),
        (choice("day", "Monday", "Friday"), "on Friday at 3", "Friday"),
        (choice("reason", "late", "other"), "other", "other"),
        (choice("reason", "late", "other"), "my other order is missing", None),
    ],
)
def test_an_option_is_found_by_its_name(slot, text, value):
    assert answer(text, slot) == value


@pytest.mark.parametrize(
    ("slot", "text", "value"),
    [
        (REASON, "not damaged, just late", "late"),
        (REASON, "late, not damaged", "late"),
        (REASON, "damaged, no it's late", "late"),
        (REASON, "it isn't damaged or late", None),
        (PIZZA, "not pepperoni", None),
        (PIZZA, "I don't want the pepperoni", None),
        (PIZZA, "margherita instead of pepperoni", "margherita"),
        (PIZZA, "no, pepperoni", "pepperoni"),
        (PIZZA, "why not pepperoni", "pepperoni"),
        (CARD, "not credit, debit", "debit card"),
        (choice("account", "checking", "savings"), "not checking", "savings"),
        (choice("account", "checking", "savings"), "I'm not checking anything today", None),
    ],
)
def test_a_refused_option_is_not_chosen(slot, text, value):
    assert answer(text, slot) == value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("the second one", "pepperoni"),
        ("2", "pepperoni"),
        ("option 3 please", "four cheese"),
        ("first", "margherita"),
        ("the last", "four cheese"),
        ("the middle one", "pepperoni"),
        ("not the first, the second", "pepperoni"),
        ("1 or 2", ("margherita", "pepperoni")),
        ("7", None),
        ("I need 2 of something", None),
        ("on the 2nd", None),
        ("2 pm", None),
        ("wait a second", None),
        ("first tell me the price", None),
        ("same as last time", None),
    ],
)
def test_a_position_picks_from_the_options_as_offered(text, value):
    assert answer(text, PIZZA) == value


def test_a_position_or_a_part_of_a_name_means_nothing_unless_asked():
    assert volunteered("the second one", PIZZA) is None
    assert volunteered("I like cheese", PIZZA) is None
    assert volunteered("one pepperoni to go", PIZZA) == "pepperoni"


def test_a_number_that_is_a_label_is_no_position():
    seats = choice("seats", "2", "4", "6")
    assert [answer(text, seats) for text in ("2", "four", "1", "the third one", "at 4 pm")] == [
        "2",
        "4",
        None,
        "6",
        None,
    ]


def test_a_synonym_gives_the_value_of_its_option_even_if_that_is_unhashable():
    options = (Option({"id": 1}, "broken", ("in pieces", "cracked")), Option({"id": 2}, "late"))
    assert answer("it arrived in pieces, cracked", Slot("reason", Kind.CHOICE, options=options)) == {"id": 1}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("ham and cheese", ["cheese", "ham"]),
        ("olive", ["olives"]),
        ("all of them", ["cheese", "ham", "olives"]),
        ("everything except olives", ["cheese", "ham"]),
        ("cheese, no ham or olives", ["cheese"]),
        ("no ham", None),
        ("1 and 3", ["cheese", "olives"]),
        ("1, 2", ["cheese", "ham"]),
        ("ham or olives", (["ham"], ["olives"])),
        ("none", []),
        ("both", None),
        ("that's all wrong", None),
    ],
)
def test_a_list_field_takes_every_option_that_is_wanted(text, value):
    assert answer(text, TOPPINGS) == value


def test_both_means_the_two_that_there_are():
    assert answer("both please", choice("by", "email", "text", many=True)) == ["email", "text"]


@pytest.mark.parametrize(
    ("locale", "slot", "text", "value"),
    [
        ("es", choice("motivo", "dañado", "tarde", "otro"), "no está dañada, llegó tarde", "tarde"),
        ("es", choice("talla", "pequeño", "mediano", "grande"), "la pequena", "pequeño"),
        ("es", choice("talla", "pequeño", "mediano", "grande"), "el segundo", "mediano"),
        ("fr", choice("mode", "avion", "train", "car"), "pas l'avion, le train", "train"),
        ("fr", choice("mode", "avion", "train", "car"), "le dernier", "car"),
        ("de", choice("farbe", "rot", "grün", "blau"), "nicht rot sondern die grüne", "grün"),
        ("de", choice("farbe", "rot", "grün", "blau"), "die dritte", "blau"),
    ],
)
def test_options_are_read_in_every_language(locale, slot, text, value):
    assert answer(text, slot, locale) == value


FAULT = Slot(
    "reason",
    Kind.CHOICE,
    options=(
        Option("damaged", "damaged", ("doesn't work", "wont charge", "stopped turning")),
        Option("late", "late", ("hasn't arrived",)),
        Option("unfit", "unfit", ("wrong colour", "too tight")),
    ),
)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("yes, that works", None),
        ("it works", None),
        ("it charges", None),
        ("it has arrived", None),
        ("it keeps turning", None),
        ("the colour is fine", None),
        ("I love the colour", None),
        ("tight is good", None),
        ("it hasn't been damaged", None),
        ("it doesn't work", "damaged"),
        ("it doesnt work", "damaged"),
        ("it does not work", "damaged"),
        ("it isn't charging", "damaged"),
        ("it didn't even work", "damaged"),
        ("it no longer works", "damaged"),
        ("it won't charge", "damaged"),
        ("it never arrived", "late"),
        ("the colour", "unfit"),
        ("the colour is wrong", "unfit"),
        ("it's a bit tight", "unfit"),
    ],
)
def test_a_synonym_does_not_match_its_opposite(text, value):
    assert answer(text, FAULT) == value


@pytest.mark.parametrize(
    ("slot", "text", "value"),
    [
        (PIZZA, "The first one is no good", None),
        (PIZZA, "pepperoni is no good", None),
        (PIZZA, "the pepperoni pizza really isn't for me", None),
        (PIZZA, "pepperoni's not what I want", None),
        (PIZZA, "option 2 doesn't work for me", None),
        (PIZZA, "the last one won't do", None),
        (PIZZA, "pepperoni sounds awful", None),
        (PIZZA, "pepperoni? No thanks.", None),
        (PIZZA, "pepperoni and margherita are no good", None),
        (choice("product", "laptop", "phone"), "the laptop is not ok", None),
        (TOPPINGS, "ham, cheese and olives are no good", None),
        (PIZZA, "pepperoni is no good, margherita please", "margherita"),
        (PIZZA, "margherita, pepperoni is no good", "margherita"),
        (PIZZA, "pepperoni is not bad", "pepperoni"),
        (PIZZA, "pepperoni is good", "pepperoni"),
        (PIZZA, "pepperoni, no problem", "pepperoni"),
        (PIZZA, "pepperoni, why not", "pepperoni"),
        (REASON, "damaged, it's no good", "damaged"),
        (TOPPINGS, "cheese, ham is no good", ["cheese"]),
    ],
)
def test_an_option_that_is_then_turned_down_is_not_picked(slot, text, value):
    assert answer(text, slot) == value


@pytest.mark.parametrize(
    ("locale", "text"),
    [("de", "Pepperoni ist nicht gut"), ("es", "pepperoni no me gusta"), ("fr", "pepperoni ne me convient pas")],
)
def test_an_option_is_turned_down_in_every_language(locale, text):
    assert answer(text, PIZZA, locale) is None
