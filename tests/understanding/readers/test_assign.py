from datetime import date, datetime, time
from decimal import Decimal
from itertools import permutations, product

import pytest

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.slots.assign import assign
from tests.understanding.readers.answering import NOW, choice, message, read

STAY = [Slot("check_in", Kind.DATE), Slot("check_out", Kind.DATE), Slot("guests", Kind.INTEGER)]
TABLE = [Slot("day", Kind.DATE), Slot("time", Kind.TIME), Slot("party_size", Kind.INTEGER), Slot("name", Kind.NAME)]
FAMILY = [Slot("adults", Kind.INTEGER), Slot("children", Kind.INTEGER), Slot("nights", Kind.INTEGER)]
TRIP = [choice("destination", "London", "Paris", "Rome"), choice("origin", "London", "Paris", "Rome")]
PIZZA = [
    choice("size", "small", "large"),
    choice("toppings", "ham", "olives", many=True),
    Slot("quantity", Kind.INTEGER),
]
CLAIM = [
    Slot("order_id", Kind.PATTERN, pattern=r"^[A-Z]{2}-\d{4}$"),
    choice("reason", "damaged", "late", "wrong item"),
    Slot("quantity", Kind.INTEGER),
    Slot("amount", Kind.AMOUNT),
]


def june(day):
    return date(2026, 6, day)


BOOKED = {"day": june(5), "time": time(19), "party_size": 2, "name": "Ann"}
STAYING = {"check_in": june(3), "check_out": june(7), "guests": 2}
CLAIMED = {"order_id": "AB-1234", "reason": "late"}


@pytest.mark.parametrize(
    ("slots", "text", "values"),
    [
        (STAY, "from the 3rd to the 7th, for two", {"check_in": june(3), "check_out": june(7), "guests": 2}),
        (STAY, "June 3-7, 4 people", {"check_in": june(3), "check_out": june(7), "guests": 4}),
        (STAY, "until June 7 from June 3", {"check_in": june(3), "check_out": june(7)}),
        (STAY, "leaving on the 7th, arriving on the 3rd", {"check_in": june(3), "check_out": june(7)}),
        (STAY, "June 3 and June 7", {"check_in": june(3), "check_out": june(7)}),
        (STAY, "a room on Friday for 3 nights", {"check_in": june(5)}),
        (STAY, "guests: 3", {"guests": 3}),
        (STAY, "I've asked 3 times", {}),
        (
            TABLE,
            "table for 4 tomorrow at 7pm, name is Ann",
            {"day": june(2), "time": time(19), "party_size": 4, "name": "Ann"},
        ),
        (TABLE, "a table for me and my wife", {"party_size": 2}),
        (FAMILY, "2 adults and 1 child", {"adults": 2, "children": 1}),
        (FAMILY, "one kid, two adults, 5 nights", {"adults": 2, "children": 1, "nights": 5}),
        (FAMILY, "2 adults 1 child", {"adults": 2, "children": 1}),
        (FAMILY, "adults 2 children 1", {"adults": 2, "children": 1}),
        (FAMILY, "two adults and a child", {"adults": 2, "children": 1}),
        (FAMILY, "2 adults, no wait, 3", {"adults": 3}),
        (FAMILY, "2 adults and no children", {"adults": 2, "children": 0}),
        (FAMILY, "for two", {}),
        (TRIP, "to Paris from London", {"origin": "London", "destination": "Paris"}),
        (TRIP, "London to Paris", {"origin": "London", "destination": "Paris"}),
        (TRIP, "I want to fly to Rome", {"destination": "Rome"}),
        (TRIP, "Paris", {}),
        (TRIP, "move me to Paris", {"destination": "Paris"}),
        (PIZZA, "ham, large, and olives", {"size": "large", "toppings": ["ham", "olives"]}),
        (PIZZA, "2 small with ham", {"size": "small", "toppings": ["ham"], "quantity": 2}),
        (CLAIM, "refund for ab-1234 please, it came damaged", {"order_id": "AB-1234", "reason": "damaged"}),
        (CLAIM, "AB 1234, quantity 2, $30", {"order_id": "AB-1234", "quantity": 2, "amount": Decimal(30)}),
        (CLAIM, "I want to return 2 lamps", {"quantity": 2}),
        (CLAIM, "my phone 12 broke", {}),
    ],
)
def test_an_opening_message_fills_the_fields_that_it_clearly_gives(slots, text, values):
    assert read(text, slots) == values


@pytest.mark.parametrize(
    ("slots", "asked", "text", "values"),
    [
        (
            TABLE,
            "party_size",
            "in 18 days at 6:15 for 7",
            {"day": june(19), "time": (time(6, 15), time(18, 15)), "party_size": 7},
        ),
        (TABLE, "party_size", "7", {"party_size": 7}),
        (TABLE, "time", "7", {"time": (time(7), time(19))}),
        (TABLE, "time", "4 people", {"party_size": 4}),
        (TABLE, "time", "for 2 at 7pm", {"time": time(19), "party_size": 2}),
        (TABLE, "time party_size", "at 7 for 4", {"time": (time(7), time(19)), "party_size": 4}),
        (TABLE, "name", "April Jones", {"name": "April Jones"}),
        (TABLE, "day", "31 June", {}),
        (STAY, "check_out", "the 7th", {"check_out": june(7)}),
        (STAY, "check_in", "the 3rd to the 7th", {"check_in": june(3), "check_out": june(7)}),
        (STAY, "check_in check_out", "June 3", {"check_in": june(3)}),
        (FAMILY, "adults", "2 kids", {"children": 2}),
        (FAMILY, "adults", "2, and 1 child", {"adults": 2, "children": 1}),
        (FAMILY, "adults children", "2 and 1", {"adults": 2, "children": 1}),
        (TRIP, "origin", "Paris", {"origin": "Paris"}),
        (TRIP, "origin", "to Paris", {"destination": "Paris"}),
        (CLAIM, "quantity", "AB 1234", {"order_id": "AB-1234"}),
        (CLAIM, "quantity", "$30", {"amount": Decimal(30)}),
        (CLAIM, "amount", "30", {"amount": Decimal(30)}),
    ],
)
def test_the_field_that_was_asked_for_has_first_claim(slots, asked, text, values):
    assert read(text, slots, asked=asked.split()) == values


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("not Friday, Tuesday", june(2)),
        ("Tuesday instead of Friday", june(2)),
        ("Tuesday, not Friday", june(2)),
        ("I can't do Friday or Saturday, Tuesday then", june(2)),
        ("Friday doesn't work, how about Tuesday", june(2)),
        ("Friday, no wait, Tuesday", june(2)),
        ("move it from Friday to Tuesday", june(2)),
        ("why not Tuesday", june(2)),
        ("Tuesday or Friday", (june(2), june(5))),
        ("not Friday", None),
    ],
)
def test_only_what_the_customer_stands_by_is_read(text, day):
    assert read(text, TABLE, asked=["day"]).get("day") == day


@pytest.mark.parametrize(
    ("slots", "current", "text", "values"),
    [
        (TABLE, BOOKED, "no, make it three", {"party_size": 3}),
        (TABLE, BOOKED, "actually 4", {"party_size": 4}),
        (TABLE, BOOKED, "no, Tuesday", {"day": june(2)}),
        (TABLE, BOOKED, "no, the 9th", {"day": june(9)}),
        (TABLE, BOOKED, "no, at 8pm for 5", {"time": time(20), "party_size": 5}),
        (TABLE, BOOKED, "change the time to 8", {"time": (time(8), time(20))}),
        (TABLE, BOOKED, "no, it's Anna", {"name": "Anna"}),
        (TABLE, BOOKED, "no, rubbish", {}),
        (TABLE, BOOKED, "wait, one more person", {}),
        (TABLE, BOOKED, "yes, Friday", {"day": june(5)}),
        (TABLE, BOOKED, "yes, thanks a million", {}),
        (TABLE, BOOKED, "no, thanks a million", {}),
        (TABLE, BOOKED, "yes but can I bring 2 dogs", {}),
        (STAY, STAYING, "no, check out on the 9th", {"check_out": june(9)}),
        (STAY, STAYING, "no, until the 9th", {"check_out": june(9)}),
        (STAY, STAYING, "the 4th instead of the 3rd", {"check_in": june(4)}),
        (STAY, STAYING, "change it from the 7th to the 9th", {"check_out": june(9)}),
        (STAY, STAYING, "no, from the 4th to the 9th", {"check_in": june(4), "check_out": june(9)}),
        (STAY, STAYING, "change it from 2 to 3", {"guests": 3}),
        (CLAIM, CLAIMED, "yes but for CD-5678", {"order_id": "CD-5678"}),
        (CLAIM, CLAIMED, "no, not late, damaged", {"reason": "damaged"}),
    ],
)
def test_a_correction_goes_to_the_filled_field_that_it_fits(slots, current, text, values):
    assert read(text, slots, current=current) == values


def test_a_correction_that_fits_two_fields_is_given_to_both_with_one_span():
    first, second = assign(message("no, change it to June 5"), STAY, current=STAYING)
    assert (first.field, second.field) == ("check_in", "check_out")
    assert (first.start, first.end, first.values) == (second.start, second.end, second.values)


def test_a_filled_field_takes_from_an_asked_one_only_by_name():
    context = {"asked": ["check_out"], "current": {"check_in": june(3)}}
    assert read("actually June 9", STAY, **context) == {"check_out": june(9)}
    assert read("actually check in on June 4", STAY, **context) == {"check_in": june(4)}


@pytest.mark.parametrize("text", ["June 20, 200 dollars", "Jun 20, 200 USD", "Jun. 20, 200 €", "june 20 200 dollars"])
def test_the_day_of_a_month_is_not_the_thousands_of_the_amount_after_it(text):
    slots = [Slot("day", Kind.DATE), Slot("amount", Kind.AMOUNT)]
    assert read(text, slots, asked=["day", "amount"]) == {"day": june(20), "amount": Decimal(200)}


@pytest.mark.parametrize("text", ["20, 200 dollars", "in June 45, 200 dollars", "it was in June. 20, 200 dollars"])
def test_what_may_be_thousands_with_a_space_in_them_is_no_amount(text):
    assert read(text, [Slot("amount", Kind.AMOUNT)], asked=["amount"]) == {}


@pytest.mark.parametrize(
    ("locale", "text", "values"),
    [
        ("en", "June 20, 2025 USD 200", {"day": date(2025, 6, 20)}),
        ("en", "June 20 EUR 200 please", {"day": june(20)}),
        ("en", "200 USD 20 June", {"day": june(20)}),
        ("en", "order 12345 USD 200", {"order_id": "12345"}),
        ("en", "order 12345 $ 200 refund", {"order_id": "12345"}),
        ("en", "200 GBP 12345", {"order_id": "12345"}),
        ("de", "20. Juni 2025 € 200", {"day": date(2025, 6, 20)}),
        ("es", "pedido 12345 MXN 200", {"order_id": "12345"}),
        ("fr", "20 juin 2025 EUR 200", {"day": date(2025, 6, 20)}),
    ],
)
def test_a_currency_between_two_numbers_goes_with_the_one_that_is_nothing_else(locale, text, values):
    slots = [Slot("day", Kind.DATE), Slot("order_id", Kind.PATTERN, pattern=r"^\d{5}$"), Slot("amount", Kind.AMOUNT)]
    assert read(text, slots, locale, asked=["day", "order_id", "amount"]) == {**values, "amount": Decimal(200)}


@pytest.mark.parametrize("text", ["for 30 USD 40", "30 € 40", "$ 30 $ 40", "30 $ 40 $", "USD 30 USD 40"])
def test_two_numbers_that_may_each_have_the_currency_are_put_to_the_customer(text):
    assert read(text, [Slot("amount", Kind.AMOUNT)], asked=["amount"]) == {"amount": (Decimal(30), Decimal(40))}


@pytest.mark.parametrize(
    ("locale", "text", "amount"),
    [
        ("en", "12 euros 50", "12.50"),
        ("en", "12€50", "12.50"),
        ("en", "12 USD 50 cents", "12.50"),
        ("fr", "12 € 50", "12.50"),
        ("de", "12 Euro 50", "12.50"),
        ("en", "12 euros 10 am", "12"),
    ],
)
def test_the_number_after_a_currency_is_cents_only_where_it_can_be_nothing_else(locale, text, amount):
    assert read(text, [Slot("amount", Kind.AMOUNT)], locale, asked=["amount"]) == {"amount": Decimal(amount)}


@pytest.mark.parametrize(("text", "amount"), [("June 20 USD 50", "50"), ("June 20 USD 50 and 20 cents", "50.20")])
def test_an_amount_after_a_date_and_a_currency_is_no_count(text, amount):
    slots = [Slot("count", Kind.INTEGER), Slot("amount", Kind.AMOUNT)]
    assert read(text, slots, asked=["count", "amount"]) == {"amount": Decimal(amount)}


@pytest.mark.parametrize(
    ("locale", "text", "values"),
    [
        ("es", "45 euros 20 de junio", {"amount": 45, "day": june(20)}),
        ("de", "45 Euro 20. Juni", {"amount": 45, "day": june(20)}),
        ("fr", "le 20 juin 2000 €", {"amount": 2000, "day": june(20)}),
        ("fr", "à 19h 45 €", {"amount": 45, "time": time(19)}),
        ("de", "19:30 45 €", {"amount": 45, "time": time(19, 30)}),
        ("en", "$45 19:30 482913", {"amount": 45, "time": time(19, 30), "ref": "482913"}),
        ("en", "48 29 13", {"ref": "482913"}),
    ],
)
def test_an_amount_keeps_its_digits_and_takes_no_others(locale, text, values):
    slots = [Slot("ref", Kind.PATTERN, pattern=r"^\d{6}$"), *TABLE[:2], Slot("amount", Kind.AMOUNT)]
    assert read(text, slots, locale, asked=[slot.name for slot in slots]) == values


SIDE_BY_SIDE = [
    (Slot("day", Kind.DATE), june(20), ["June 20", "20 June", "June 20th", "6/20", "June twentieth"]),
    (Slot("day", Kind.DATE), date(2025, 6, 20), ["June 20, 2025", "20 June 2025"]),
    (Slot("time", Kind.TIME), time(12), ["noon", "12 pm", "at 12:00"]),
    (Slot("guests", Kind.INTEGER), 4, ["4 people", "for 4", "party of 4"]),
    (Slot("amount", Kind.AMOUNT), 45, ["$45", "45 dollars", "USD 45", "45 USD", "45 €"]),
    (Slot("amount", Kind.AMOUNT), 2000, ["2000 dollars", "EUR 2000"]),
    (Slot("ref", Kind.PATTERN, pattern=r"^\d{6}$"), "482913", ["482913"]),
]


@pytest.mark.parametrize("between", [" ", ", ", ". ", " - "])
def test_two_values_side_by_side_are_never_misread(between):
    wrong = {}
    for (one, first, firsts), (other, second, seconds) in permutations(SIDE_BY_SIDE, 2):
        meant = {one.name: first, other.name: second}
        for text in map(between.join, product(firsts, seconds)) if len(meant) == 2 else ():
            found = read(text, [one, other], asked=list(meant))
            if any(value != meant[name] and not isinstance(value, tuple) for name, value in found.items()):
                wrong[text] = found
    assert wrong == {}


def test_a_date_and_a_time_together_fill_a_datetime():
    slots = [Slot("when", Kind.DATETIME), Slot("guests", Kind.INTEGER)]
    assert read("tomorrow at 7pm for 3", slots) == {"when": datetime(2026, 6, 2, 19, tzinfo=NOW.tzinfo), "guests": 3}


def test_slots_that_other_code_reads_are_left_alone():
    slots = [Slot("note", Kind.TEXT), Slot("sure", Kind.BOOL), Slot("count", Kind.INTEGER, reader=len)]
    assert read("yes, 3", slots, asked=["note", "sure", "count"]) == {}


@pytest.mark.parametrize(
    ("locale", "slots", "text", "values"),
    [
        ("es", FAMILY, "un niño y dos adultos", {"adults": 2, "children": 1}),
        ("es", TRIP, "a Paris desde London", {"origin": "London", "destination": "Paris"}),
        ("es", STAY, "del 3 al 7 de junio para dos", {"check_in": june(3), "check_out": june(7), "guests": 2}),
        ("fr", STAY, "du 3 au 7 juin pour deux", {"check_in": june(3), "check_out": june(7), "guests": 2}),
        ("fr", FAMILY, "2 adultes pour une nuit", {"adults": 2, "nights": 1}),
        ("de", STAY, "vom 3. bis 7. Juni für zwei", {"check_in": june(3), "check_out": june(7), "guests": 2}),
        ("de", TRIP, "nach Paris von London", {"origin": "London", "destination": "Paris"}),
    ],
)
def test_fields_named_in_english_are_found_in_every_language(locale, slots, text, values):
    assert read(text, slots, locale) == values
