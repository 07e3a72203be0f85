from datetime import date

import pytest

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.intents.consent import read_consent
from tests.understanding.readers.answering import answer, choice, message, read, volunteered

DAY = Slot("day", Kind.DATE)
MORNING, AFTERNOON, EVENING = "Morning (8 to noon)", "Afternoon (noon to 5)", "Evening (5 to 9)"
WINDOW = choice("window", MORNING, AFTERNOON, EVENING)
REASON = choice("reason", "damaged", "late")


@pytest.mark.parametrize(
    ("text", "locale", "left"),
    [
        ("Um, uh, the, er, second one.", "en", "the second one."),
        ("No, um, late", "en", "No, late"),
        ("Ah, not, ah, Friday", "en", "not Friday"),
        ("It's not... uh... Friday. Um, Monday", "en", "It's not Friday. Monday"),
        ("euh, pas, euh, lundi", "fr", "pas lundi"),
        ("ER, 1234", "en", "ER, 1234"),
        ("uh huh, yes", "en", "uh huh, yes"),
        ("Ji-ho Um, thanks", "en", "Ji-ho Um, thanks"),
        ("Um, ", "en", "Um, "),
        ("er, nicht ich", "de", "er, nicht ich"),
    ],
)
def test_only_a_hesitation_is_dropped(text, locale, left):
    assert message(text, locale).text == left


def test_a_hesitation_does_not_cut_a_denial_from_its_value():
    assert answer("Not, uh, Friday", DAY) is None
    assert answer("It was not, um, damaged. It was late.", REASON) == "late"
    assert answer("No, um, late", REASON) == "late"


@pytest.mark.parametrize(
    ("text", "slot"),
    [
        ("not uh Friday", DAY),
        ("not um uh on Friday", DAY),
        ("Not our Friday.", DAY),
        ("Not, oh, Friday.", DAY),
        ("I can't do, I'm Friday.", DAY),
        ("not uh Friday or Saturday", DAY),
        ("Not them all morning.", WINDOW),
        ("It wasn't um, damaged", REASON),
        ("not all damaged", REASON),
        ("not uh damaged or late", REASON),
        ("not uh damaged, or late", REASON),
        ("cheese but not uh ham, olives", choice("toppings", "cheese", "ham", "olives", many=True)),
    ],
)
def test_a_value_is_not_taken_when_a_misheard_hesitation_hides_its_denial(text, slot):
    assert answer(text, slot) is None


@pytest.mark.parametrize(
    ("text", "slot", "value"),
    [
        ("Not our Friday. Saturday.", DAY, date(2026, 6, 6)),
        ("Not at all, Friday is fine", DAY, date(2026, 6, 5)),
        ("why not uh Friday", DAY, date(2026, 6, 5)),
        ("It wasn't um, damaged, it was late.", REASON, "late"),
        ("late and not uh damaged", REASON, "late"),
        ("I'm not, I'm retired", choice("work", "employed", "retired"), "retired"),
        ("not ER, dental", choice("ward", "ER", "dental", "eyes"), "dental"),
    ],
)
def test_such_a_denial_reaches_no_further_than_its_value(text, slot, value):
    assert answer(text, slot) == value


def test_an_unpunctuated_hesitation_hides_no_denial_in_other_languages():
    assert answer("pas euh vendredi", DAY, "fr") is None
    assert answer("nicht äh Freitag", DAY, "de") is None


@pytest.mark.parametrize("text", ["The 20, all third.", "June 20 are third", "July 30, uh, first, please"])
def test_half_of_a_day_is_not_taken_for_the_day(text):
    assert answer(text, DAY) is None


def test_an_ordinal_with_a_noun_of_its_own_leaves_the_day_whole():
    assert answer("June 20, first class", DAY) == date(2026, 6, 20)


@pytest.mark.parametrize("text", ["No, I said the evening.", "Sorry, I meant the evening", "No, make that evening."])
def test_a_part_of_a_name_corrects_a_choice(text):
    assert read(text, [WINDOW], current={"window": MORNING}) == {"window": EVENING}


@pytest.mark.parametrize(
    ("text", "consent"),
    [
        ("Er, yes.", True),
        ("erm yes", True),
        ("Go, uh, ahead", True),
        ("Not, um, correct.", False),
        ("No, uh, problem", False),
    ],
)
def test_consent_is_heard_through_hesitations(text, consent):
    assert read_consent(message(text)) is consent


@pytest.mark.parametrize("text", ["I can't, uh, wait", "That's not, um, wrong", "Don't, uh, go ahead", "um, uh, hmm"])
def test_dropping_a_hesitation_makes_no_yes(text):
    assert read_consent(message(text)) is not True


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("The 7th.", date(2026, 6, 7)),
        ("July, uh, 9th.", date(2026, 7, 9)),
        ("July. The 9th.", date(2026, 7, 9)),
        ("The 2nd, uh, of July.", date(2026, 7, 2)),
        ("The twenty, um, third.", date(2026, 6, 23)),
        ("Friday. The 12th.", date(2026, 6, 12)),
        ("Friday, uh, the 12th", date(2026, 6, 12)),
        ("Friday. Next week.", date(2026, 6, 12)),
        ("I can't do Friday. The 11th.", date(2026, 6, 11)),
        ("I'm away in July, the 9th is fine", (date(2026, 6, 9), date(2026, 7, 9))),
    ],
)
def test_a_pause_inside_a_date_does_not_split_it(text, day):
    assert answer(text, DAY) == day


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("The afternoon would be best.", AFTERNOON),
        ("No, morning is good for me, thanks", MORNING),
        ("The morning one.", MORNING),
        ("The evening slot would be easier.", EVENING),
        ("Evening is easier for me.", EVENING),
        ("I'll take the first slot.", MORNING),
        ("The last window, please.", EVENING),
        ("After 5p.m.", EVENING),
        ("At 3 p.m.", AFTERNOON),
        ("How about 8 p.m.?", EVENING),
        ("9 a.m. would be great", MORNING),
        ("Before noon.", MORNING),
        ("5 to 9 p.m.", EVENING),
        ("5 p.m.", (AFTERNOON, EVENING)),
        ("after 3 pm", (AFTERNOON, EVENING)),
    ],
)
def test_a_stretch_of_the_day_is_chosen_by_approval_or_by_a_time(text, value):
    assert answer(text, WINDOW) == value


@pytest.mark.parametrize(
    "text",
    [
        "I don't think the morning is good",
        "The morning is good for nobody",
        "I work in the morning",
        "Not the morning one",
        "not the first slot",
        "The morning slot is no good",
        "The first slot is no good",
        "The first slot doesn't work",
        "Good morning, one.",
        "not at 3 pm",
        "not before 10 am",
        "I leave at 10 am",
        "3 pm doesn't work",
        "11 pm",
    ],
)
def test_a_time_that_is_only_mentioned_chooses_nothing(text):
    assert answer(text, WINDOW) is None


def test_a_time_chooses_only_when_asked_and_among_known_hours():
    assert volunteered("3 pm", WINDOW) is None
    assert answer("14:30", choice("slot", "08:00-12:00", "12:00-18:00")) == "12:00-18:00"
    assert answer("3 pm", choice("size", "1 to 2", "2 to 4")) is None
    assert answer("3 pm", choice("slot", AFTERNOON, "2 to 4")) is None
