from datetime import UTC, datetime

import pytest

from flowkit.authoring.locales import parse_locale
from flowkit.understanding.intents.consent import read_boolean, read_consent
from flowkit.understanding.text.message import Message


def message(text, locale="en"):
    return Message(text, parse_locale(locale), datetime(2026, 3, 2, tzinfo=UTC))


def rows(**texts):
    return [(locale, text) for locale, joined in texts.items() for text in joined.split(" | ")]


@pytest.mark.parametrize(
    ("locale", "text"),
    rows(
        en="y | YES!! | yesss | yse | corect | 👍🏽 | ok | yes, no problem | why not | sure, why not? | actually yes"
        " | that’s spot on, cheers | go ahead and book it then | I'm fine with that | yes, nothing to change"
        " | Yes, that's right. What's the address? | yep whats the fee | Lovely. Could I have the shop's phone number?",
        es="sí | siii | vale, gracias | claro que sí | de acuerdo, adelante | ¿por qué no? | sí, no hay problema"
        " | Sí, correcto. ¿Cuál es la dirección?",
        fr="oui | ouais c'est bon | d’accord, merci | tout à fait | oui, pas de problème | Oui. C'est combien ?",
        de="ja | jaaa bitte | das stimmt so | in Ordnung, danke | ja, kein Problem | Ja, genau. Was kostet das?",
    ),
)
def test_a_clear_yes_is_consent(locale, text):
    assert read_consent(message(text, locale)) is True


@pytest.mark.parametrize(
    ("locale", "text"),
    rows(
        en="n | nooo | 👎 | no thanks | that's not quite right | absolutely not | please don't | not Tuesday, Friday"
        " | no, make it Tuesday | make it Tuesday instead | actually I need three | sorry, it's CD-5678"
        " | yes but change the day | could you make it 7? | no, Friday. That would be great | we are five",
        es="no | no, gracias | claro que no | no es correcto | mejor el martes | en realidad somos tres",
        fr="non merci | ce n'est pas ça | pas du tout | plutôt mardi | en fait nous sommes trois | pas d'accord",
        de="nein | das stimmt nicht | auf keinen Fall | lieber am Dienstag | eigentlich brauche ich drei",
    ),
)
def test_a_no_or_a_correction_is_a_refusal(locale, text):
    assert read_consent(message(text, locale)) is False


@pytest.mark.parametrize(
    ("locale", "text"),
    rows(
        en=" | ... | ok but only half | yes but for CD-5678 | do I get shipping back | ok, and the fee? | yes?"
        " | not sure | no idea | yes if it's free | yes when I get paid | yes, to my other card | yes, $5"
        " | yes 😡 | yeah right"
        " | yes, can you send it to my new address? | yes. what about Tuesday? | Yes. Tell me the price first"
        " | is that right | no, that's right | you sure | good morning | thanks | I want a good table | I will confirm"
        " | you said it was good | ok wait | right now I need a human | no, get me a person"
        " | the email did not come | yes as soon as I pay | yes, and a car | yes, by transfer",
        es="no sé | sí, pero solo la mitad | si es gratis | vale, ¿y la comisión? | ¿sí?"
        " | sí, ¿puedes enviarlo a otra tarjeta?",
        fr="je ne sais pas | oui mais seulement la moitié | oui si c'est gratuit | ok, et les frais ? | peut-être",
        de="weiß nicht | ja, aber nur die Hälfte | ja wenn es nichts kostet | ok, und die Gebühr? | stimmt das",
    ),
)
def test_anything_doubtful_is_neither(locale, text):
    assert read_consent(message(text, locale)) is None


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        ("Cancel order AB-1234?", "yes, cancel it", True),
        ("Refund order AB-1234?", "yes, cancel it", None),
        ("Refund order AB-1234?", "yes refund AB-1234", True),
        ("Refund order AB-1234?", "yes refund AB-1243", None),
        ("Change your plan?", "yes, change it", True),
        ("Move 50 from savings to checking?", "yes, to checking", True),
        ("Move 50 from savings to checking?", "yes, to savings", None),
        ("A table for 4 on May 2?", "yes, for 2", None),
    ],
)
def test_a_yes_may_repeat_the_question_but_not_rearrange_it(question, text, expected):
    assert read_consent(message(text), question) is expected


@pytest.mark.parametrize(
    ("expected", "locale", "text"),
    [
        *(
            (True, *row)
            for row in rows(en="I do | yes, two of them | true | with | we have one | 1", es="sí, dos | con")
        ),
        *((True, *row) for row in rows(fr="si | oui, deux | j'en ai un", de="doch | ja, zwei | habe ich")),
        *(
            (False, *row)
            for row in rows(en="I don't | without | false | nope | I don't have any | none", es="sin | no tengo")
        ),
        *((False, *row) for row in rows(fr="sans | je n'en ai pas", de="ohne | habe ich nicht | keine")),
        *(
            (None, *row)
            for row in rows(en="I don't know | maybe | yes if it's free | I have a question | do I? | blue")
        ),
    ],
)
def test_a_yes_or_no_field_takes_looser_answers(expected, locale, text):
    assert read_boolean(message(text, locale)) is expected


@pytest.mark.parametrize(("text", "expected"), [("with milk", True), ("without milk", False), ("with ice", None)])
def test_a_yes_or_no_field_takes_its_own_subject(text, expected):
    assert read_boolean(message(text), "Would you like milk?") is expected


@pytest.mark.parametrize(
    ("locale", "text"),
    rows(
        en="that was accurate | you were right | I concur | you have my approval | yes, thanks a bunch"
        " | Yes. Total cost? | yes, and I'd also like the phone number of the clinic | Yes. Give me their rating."
        " | Yes. Is it direct, with no stops? | Yes. Can you also let me know the arrival time?",
        es="sí, y dame el teléfono del hotel",
        fr="oui, et donnez-moi l'adresse",
        de="ja, und ich brauche noch die Telefonnummer",
    ),
)
def test_a_yes_may_be_worded_freely_and_ask_for_facts_in_any_form(locale, text):
    assert read_consent(message(text, locale)) is True


@pytest.mark.parametrize(
    "text",
    [
        *["yes, the blue one", "Boston is fine", "yes, the billing address", "yes, no stops", "Yes. Window seat?"],
        *["Yes. I need the address updated.", "Yes. Give me the cheaper fare.", "Yes. How do I cancel?"],
        *["sure, when pigs fly", "it would have been great", "that was right last time", "it has to be right"],
    ],
)
def test_a_choice_a_demand_or_a_jibe_is_no_consent(text):
    assert read_consent(message(text)) is not True


@pytest.mark.parametrize(
    ("locale", "text"),
    rows(
        en="yes, that sounds smashing | yep, you're a lifesaver | Yes please, the neighbours are away that week"
        " | yes, thanks for sorting this out | yes because the lid leaks | Yes. The pool is heated?"
        " | yes, and I need the front desk number",
        es="sí, eres un sol | sí, gracias por la paciencia",
        fr="oui, vous êtes formidable",
        de="ja, das klingt traumhaft",
    ),
)
def test_a_yes_may_bring_harmless_chatter(locale, text):
    assert read_consent(message(text, locale)) is True


@pytest.mark.parametrize(
    "text",
    [
        *["yes, I'll pay cash", "yes, my wife is coming too", "yes, I have a new card", "yes, that is Bristol"],
        *["yes, it should be blue", "that is steep", "ok, you are a thief", "yes, and wrap it", "yes, in velvet"],
    ],
)
def test_chatter_that_could_change_the_deal_or_has_no_plain_yes_is_no_consent(text):
    assert read_consent(message(text)) is not True
