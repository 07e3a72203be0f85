"""What the choice reader takes, checks or leaves. The cases are model-labelled."""

from dataclasses import replace

import pytest

from flowkit.authoring.slots import Kind, Option, Slot
from flowkit.understanding.readers.choices.reader import find_choices
from tests.understanding.readers.answering import choice, message, read

CHECKED = "checked"
TABLET = choice("model", "Tab 9", "Tab 9 Plus", "Tab 11")
LEVEL = choice("level", "Level 3", "Level 4", "Level 6")
DATA = choice("plan", "1 GB", "3 GB", "20 GB")
FAULT = choice("reason", "broken", "wrong size", "not delivered")
HOTEL = choice("hotel", "Marriott Hotel", "Old Mill Inn", "Riverside Inn")
DOCTOR = choice("doctor", "Dr. Okafor", "Dr. Lindqvist")
BURGER = choice("dish", "Chicken burger", "Beef burger", "Fish and chips")
QUIET, LONG, WET = (
    "black, 4 hours, not resistant, $49.10",
    "black, 8 hours, IPX7, $61.00",
    "white, 4 hours, IPX7, $55.50",
)
BUDS = choice("variant", QUIET, LONG, WET, numbered=True)
S, M, XL = "color: blue / size: S", "color: blue / size: M", "color: red / size: XL"
SHIRT = choice("variant", S, M, XL, numbered=True)
SILVER, WHITE, WATCH = "Desk Lamp (silver, USB)", "Desk Lamp (white, battery)", "Smart Watch (black, leather)"
RETURN = {"many": True, "numbered": True, "question": "Which items would you like to return?"}
GOODS = choice("items", SILVER, WHITE, WATCH, "Toaster", "Running Shoes", **RETURN)
HOME = choice("items", "Toaster", "Lamp", "Mug", "Smart Watch", **RETURN)
ORDER = choice("order", "#W111 (1 item, $15)", "#W222 (2 items, $40)", numbered=True)
VISIT = choice("visit", "Monday 9:00", "Monday 14:30", "Tuesday 9:00")
BOOTS = choice("boots", "1, rubber", "3, suede", "2, suede", numbered=True)
WINDOW = choice("slot", "Morning (9 to 12)", "Evening (5 to 8 pm)", numbered=True)


def picked(text, slot, locale="en", *, asked=True, current=None):
    """Return the value that is taken, a tuple of those that are offered, CHECKED for one in doubt, or None."""
    found = find_choices(message(text, locale), slot, asked=asked, current=current)
    found = [candidate for candidate in found if asked or candidate.marked]
    values = [value for candidate in found for value in candidate.values]
    values = [value for index, value in enumerate(values) if value not in values[:index]]
    if len(values) != 1:
        return tuple(values) or None
    return CHECKED if any(candidate.doubt for candidate in found) else values[0]


@pytest.mark.parametrize(
    ("slot", "text", "value"),
    [
        (TABLET, "tab 9", "Tab 9"),
        (TABLET, "the 9 plus", "Tab 9 Plus"),
        (TABLET, "tab 9, not the plus", "Tab 9"),
        (TABLET, "tab 11 ultra", CHECKED),
        (TABLET, "tab 11 plus", None),
        (TABLET, "tab 11 titan", CHECKED),
        (TABLET, "tab 9e", CHECKED),
        (TABLET, "tab 10", None),
        (LEVEL, "4", "Level 4"),
        (LEVEL, "she's in third level", "Level 3"),
        (LEVEL, "level five", None),
        (LEVEL, "level 4.5", None),
        (LEVEL, "my son is 6", None),
        (LEVEL, "level 3 or 4", ("Level 3", "Level 4")),
        (LEVEL, "above level 4", CHECKED),
        (DATA, "three gigs", "3 GB"),
        (DATA, "one gig", "1 GB"),
        (DATA, "the 20gb one", "20 GB"),
        (DATA, "2 GB", None),
        (DATA, "20 TB", None),
        (DATA, "1.5 GB", None),
        (DATA, "give me 3 minutes", None),
        (FAULT, "something's wrong with the lid", None),
        (FAULT, "what size is it", None),
        (FAULT, "the size is fine", None),
        (FAULT, "there's a crack down the middle", None),
        (FAULT, "it was the wrong size", "wrong size"),
        (FAULT, "it broke the first time", None),
        (FAULT, "hang on one second", None),
        (FAULT, "it's the second time", None),
        (HOTEL, "We're at the Riverside Inn, lovely place", "Riverside Inn"),
        (HOTEL, "marriot", "Marriott Hotel"),
        (HOTEL, "the old mill", "Old Mill Inn"),
        (HOTEL, "Marriott, room 12", "Marriott Hotel"),
        (HOTEL, "the Holiday Inn", None),
        (HOTEL, "the Sheraton hotel", None),
        (HOTEL, "the inn", ("Old Mill Inn", "Riverside Inn")),
        (DOCTOR, "doctor okafor if she's free", "Dr. Okafor"),
        (DOCTOR, "Dr. Patel", None),
        (BURGER, "chicken please", "Chicken burger"),
        (BURGER, "fish & chips", "Fish and chips"),
        (BURGER, "chicken curry", CHECKED),
        (BURGER, "a lamb burger", None),
        (BURGER, "a double beef burger", CHECKED),
        (FAULT, "what's wrong with you", None),
        (VISIT, "monday 2:30pm", "Monday 14:30"),
        (VISIT, "tuesday at 10", None),
        (VISIT, "wednesday at 9", None),
        (LEVEL, "first", None),
        (choice("reason", "late", "broken"), "it has been noisy lately", None),
        (choice("year", "Year 1", "Year 2"), "second year", "Year 2"),
        (choice("method", "PayPal", "Cash"), "pay pal", "PayPal"),
        (choice("step", "Publish", "Delete"), "don't publish it", CHECKED),
        (choice("way", "Leeds to York", "York to Leeds"), "york to leeds please", "York to Leeds"),
        (choice("age", "Under 18", "Adult"), "over 18", CHECKED),
        (choice("room", "Smoking", "Non-smoking"), "no smoking please", "Non-smoking"),
    ],
)
def test_an_option_is_taken_only_if_the_words_beside_it_are_explained(slot, text, value):
    assert picked(text, slot) == value


@pytest.mark.parametrize(
    ("slot", "text", "value"),
    [
        (BUDS, "black, 4 hours, not resistant", QUIET),
        (BUDS, "the four hour ones in black", QUIET),
        (BUDS, "ipx7 and white", WET),
        (BUDS, "the ones that aren't water resistant", QUIET),
        (BUDS, "black", (QUIET, LONG)),
        (BUDS, "black but not the 8 hour one", QUIET),
        (BUDS, "the $61 one", LONG),
        (BUDS, "the cheapest", QUIET),
        (BUDS, "the cheapest with IPX7", WET),
        (BUDS, "the most expensive one", LONG),
        (BUDS, "not the cheapest", None),
        (BUDS, "white, 6 hours", CHECKED),
        (BUDS, "white, 8 hours, IPX7", (LONG, WET)),
        (BUDS, "green, 8 hours", CHECKED),
        (BUDS, "black, 4 hours, resistant", CHECKED),
        (SHIRT, "small, blue", S),
        (SHIRT, "blue in a medium", M),
        (SHIRT, "size m", M),
        (SHIRT, "extra large", XL),
        (SHIRT, "blue", (S, M)),
        (SHIRT, "blue but not size S", M),
        (SHIRT, "red in large", CHECKED),
        (SHIRT, "red, XL, silk", CHECKED),
        (SHIRT, "the red one, my wife loves that colour", XL),
        (BOOTS, "suede, 2", "2, suede"),
        (BOOTS, "rubber, 4", CHECKED),
        (BOOTS, "2", ("3, suede", "2, suede")),
        (choice("laptop", "i5, 8GB", "i7, 8GB"), "the i7", "i7, 8GB"),
        (choice("camera", "4K, waterproof: yes", "4K, waterproof: no"), "not waterproof", "4K, waterproof: no"),
    ],
)
def test_an_option_is_matched_attribute_by_attribute(slot, text, value):
    assert picked(text, slot) == value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("the silver lamp and the shoes", [SILVER, "Running Shoes"]),
        ("lamp, white, and toaster", [WHITE, "Toaster"]),
        ("both lamps", [SILVER, WHITE]),
        ("all the lamps and the watch", [SILVER, WHITE, WATCH]),
        ("the lamp", ([SILVER], [WHITE])),
        ("1 and 4", [SILVER, "Toaster"]),
        ("1, 3 and 5", [SILVER, WATCH, "Running Shoes"]),
        ("everything but the lamps and the watch", ["Toaster", "Running Shoes"]),
        ("all except 1 and 2", [WATCH, "Toaster", "Running Shoes"]),
        ("all but the lamp, the watch and the shoes", ([WHITE, "Toaster"], [SILVER, "Toaster"])),
        ("all but the small toaster", CHECKED),
        ("everything except the blender", None),
        ("I'll keep both lamps, the rest can go back", [WATCH, "Toaster", "Running Shoes"]),
        ("return the toaster, I'm keeping the rest", ["Toaster"]),
        ("keep everything except the toaster", ["Toaster"]),
        ("everything is fine apart from the shoes", ["Running Shoes"]),
        ("the toaster is great but the shoes pinch", ["Running Shoes"]),
        ("the toaster and the watch are fine, just the shoes", ["Running Shoes"]),
        ("the toaster smokes and the shoes are too small", ["Toaster", "Running Shoes"]),
        ("the toaster doesn't work", ["Toaster"]),
        ("I don't want the toaster", ["Toaster"]),
        ("I'm not happy with the toaster", ["Toaster"]),
        ("I'm happy with the toaster", None),
        ("I don't want to return the toaster", None),
        ("the toaster, that's all", ["Toaster"]),
        ("the silver toaster", CHECKED),
        ("the toaster and the blender", CHECKED),
        ("the blender and the toaster", CHECKED),
        ("the tennis shoes", CHECKED),
        ("not all of them", None),
        ("I like the toaster, the shoes go back", CHECKED),
    ],
)
def test_a_list_holds_what_is_wanted_and_not_what_is_kept(text, value):
    assert picked(text, GOODS) == value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("yes and the watch too", ["Toaster", "Lamp", "Smart Watch"]),
        ("also the mug", ["Toaster", "Lamp", "Mug"]),
        ("oh I forgot the mug", ["Toaster", "Lamp", "Mug"]),
        ("and the mug", ["Toaster", "Lamp", "Mug"]),
        ("can you just add the mug", ["Toaster", "Lamp", "Mug"]),
        ("not the toaster", ["Lamp"]),
        ("remove the lamp", ["Toaster"]),
        ("take the lamp off", ["Toaster"]),
        ("actually I'll keep the lamp", ["Toaster"]),
        ("just the watch", ["Smart Watch"]),
        ("only the lamp", ["Lamp"]),
        ("no, the mug", ["Mug"]),
        ("swap the lamp for the mug", ["Toaster", "Mug"]),
        ("the mug instead of the lamp", ["Toaster", "Mug"]),
        ("drop the lamp and add the mug", ["Toaster", "Mug"]),
        ("actually all of them", ["Toaster", "Lamp", "Mug", "Smart Watch"]),
        ("yes, the lamp is broken", None),
        ("yes that's all", None),
        ("yes, all correct", None),
        ("yes that's everything", None),
        ("don't remove the lamp", None),
        ("remove the lamp and the toaster", None),
        ("the mug has a chip", CHECKED),
    ],
)
def test_a_list_is_added_to_and_taken_from(text, value):
    assert picked(text, HOME, asked=False, current=["Toaster", "Lamp"]) == value


@pytest.mark.parametrize(
    ("text", "span"),
    [("yes and the watch too", "and the watch too"), ("please remove the lamp", "remove the lamp")],
)
def test_the_span_of_a_change_covers_the_words_that_make_it(text, span):
    (found,) = find_choices(message(text), HOME, current=["Toaster", "Lamp"])
    assert text[found.start : found.end] == span


def test_options_with_the_same_label_are_taken_one_at_a_time_or_together():
    options = (Option(1, "Skateboard"), Option(2, "Vacuum"), Option(3, "Skateboard"))
    slot = Slot("items", Kind.CHOICE, options=options, many=True, numbered=True)
    texts = ("the skateboard", "both skateboards", "1 and 3", "the two skateboards", "the skateboards", "3")
    assert [picked(text, slot) for text in texts] == [[1], [1, 3], [1, 3], [1, 3], [1, 3], [3]]
    assert picked("the other skateboard too", slot, asked=False, current=[1]) == [1, 3]


def test_a_bare_number_is_a_position_only_in_a_numbered_list():
    assert picked("2", HOTEL) is None
    assert picked("2", replace(HOTEL, numbered=True)) == "Old Mill Inn"
    assert picked("the second one", HOTEL) == "Old Mill Inn"
    assert picked("3", DATA) == "3 GB"
    assert picked("3", replace(DATA, numbered=True)) == ("3 GB", "20 GB")
    assert picked("1", ORDER) == "#W111 (1 item, $15)"
    assert picked("2", replace(ORDER, options=ORDER.options[::-1])) == "#W111 (1 item, $15)"


@pytest.mark.parametrize(
    ("slot", "text", "value"),
    [
        (ORDER, "cancel my order W222", "#W222 (2 items, $40)"),
        (ORDER, "I never got #w222", "#W222 (2 items, $40)"),
        (ORDER, "I don't want order W222 any more", "#W222 (2 items, $40)"),
        (ORDER, "I don't want to cancel W222", None),
        (ORDER, "cancel W223", None),
        (ORDER, "I ordered 2 items for $40", None),
        (WINDOW, "no, thursday morning", "Morning (9 to 12)"),
        (WINDOW, "Good morning, I need a delivery", None),
        (WINDOW, "I phoned you in the morning", None),
        (HOTEL, "a taxi from the Marriott", "Marriott Hotel"),
        (HOTEL, "Riverside", "Riverside Inn"),
        (HOTEL, "I need a hotel", None),
        (HOTEL, "my old booking", None),
        (DOCTOR, "can I see dr okafor on Friday", "Dr. Okafor"),
        (DOCTOR, "I'm Ada Okafor", None),
        (DOCTOR, "I need a doctor", None),
        (BUDS, "I want to exchange my white earbuds", None),
        (GOODS, "I'd like to return the toaster and the shoes", ["Toaster", "Running Shoes"]),
        (GOODS, "thanks for the toaster", None),
        (GOODS, "I want to watch my spending", None),
    ],
)
def test_an_earlier_message_picks_only_what_it_clearly_names(slot, text, value):
    assert picked(text, slot, asked=False) == value


@pytest.mark.parametrize(
    ("locale", "labels", "texts"),
    [
        (
            "es",
            "Tetera Lámpara Taza",
            ["todo menos la taza", "me quedo la taza, devuelvo el resto", "y la lámpara también", "quita la taza"],
        ),
        (
            "fr",
            "Théière Lampe Tasse",
            ["tout sauf la tasse", "je garde la tasse, je renvoie le reste", "et la lampe aussi", "enlevez la tasse"],
        ),
        (
            "de",
            "Kanne Lampe Tasse",
            ["alles außer der Tasse", "ich behalte die Tasse, den Rest zurück", "und die Lampe auch", "die Tasse raus"],
        ),
    ],
)
def test_lists_are_read_and_changed_in_every_language(locale, labels, texts):
    question = {"es": "¿Qué quieres devolver?", "fr": "Que voulez-vous retourner ?", "de": "Was geht zurück?"}[locale]
    slot, labels = choice("items", *labels.split(), many=True, question=question), labels.split()
    for text, current in zip(texts, (None, None, labels[:1], labels), strict=True):
        assert picked(text, slot, locale, asked=current is None, current=current) == labels[:2], text


@pytest.mark.parametrize(
    ("locale", "labels", "taken", "checked"),
    [
        ("es", ("azul, S", "azul, M", "rojo, S"), "la azul en talla pequeña", "la roja en grande"),
        ("fr", ("bleu, S", "bleu, M", "rouge, S"), "le bleu en petit", "le rouge en grand"),
        ("de", ("blau, S", "blau, M", "rot, S"), "das blaue in klein", "das rote in groß"),
    ],
)
def test_attributes_are_read_in_every_language(locale, labels, taken, checked):
    slot = choice("variant", *labels)
    assert [picked(text, slot, locale) for text in (taken, checked)] == [labels[0], CHECKED]


def test_a_choice_leaves_the_rest_of_the_message_to_other_fields():
    slots = [HOTEL, Slot("guests", Kind.INTEGER)]
    assert read("the Marriott for 3 guests", slots) == {"hotel": "Marriott Hotel", "guests": 3}
