from datetime import UTC, datetime

import pytest

from flowkit.authoring.locales import parse_locale
from flowkit.understanding.intents.cues import content_of, declines, is_correction, is_question, wants_switch
from flowkit.understanding.text.message import Message

SHOWN = {
    is_question: {
        "en": "do you have a car | what's the fee | ok, and the fee? | is breakfast included? | can I keep the box?"
        " | are you open on Sunday? | could you tell me the price | can I get the address?",
        "es": "¿cuánto cuesta? | dónde está la tienda | ¿tienen aparcamiento?",
        "fr": "c'est combien | est-ce que vous livrez ? | quand arrive le colis",
        "de": "was kostet das | gibt es Parkplätze? | wann kommt das Paket",
    },
    is_correction: {
        "en": "no, Friday | actually three | I meant May | make it 7 | Tuesday instead | change the date"
        " | sorry, it's AB-1243 | wait, 4",
        "es": "no, el viernes | quise decir tres",
        "fr": "en fait trois | pardon, c'est mardi",
        "de": "nein, Freitag | ich meinte drei",
    },
    wants_switch: {
        "en": "check my balance instead | forget that, where's my parcel",
        "es": "olvídalo, quiero mi saldo",
        "fr": "laisse tomber, où est mon colis",
        "de": "zeig mir stattdessen den Kontostand",
    },
    declines: {
        "en": "no | none | nothing else | no thanks | N/A | no, I'm good",
        "es": "ninguna, gracias",
        "fr": "non merci | rien",
        "de": "nein danke | keine",
    },
}
NOT_SHOWN = {
    is_question: {
        "en": "how about Friday? | can we do 6pm? | AB-1234? | would Friday work? | is Friday available? | why not"
        " | can I get my money back | it broke when I opened it | Will Smith | May 3 | that's what I said",
        "es": "¿qué tal el viernes? | ¿puede ser a las 6? | el martes",
        "fr": "et si on disait vendredi ? | mardi ou jeudi ?",
        "de": "wie wäre es mit Freitag? | geht es am Freitag?",
    },
    is_correction: {"en": "Friday | no | no problem, Friday | sorry | don't change the date", "es": "no sé"},
    wants_switch: {"en": "what's my balance | it came in red instead of blue | forget it | don't forget the receipt"},
    declines: {"en": "no onions | nothing spicy | thanks | yes | ", "de": "keine Zwiebeln"},
}


def rows(table):
    return [
        (cue, locale, text) for cue, texts in table.items() for locale in texts for text in texts[locale].split(" | ")
    ]


def message(text, locale):
    return Message(text, parse_locale(locale), datetime(2026, 3, 2, tzinfo=UTC))


@pytest.mark.parametrize(("cue", "locale", "text"), rows(SHOWN))
def test_a_cue_is_seen(cue, locale, text):
    assert cue(message(text, locale))


@pytest.mark.parametrize(("cue", "locale", "text"), rows(NOT_SHOWN))
def test_a_look_alike_is_not_a_cue(cue, locale, text):
    assert not cue(message(text, locale))


@pytest.mark.parametrize(
    ("locale", "text", "words"),
    [
        ("en", "What's the delivery address, please?", ["delivery", "address"]),
        ("fr", "Quelle est l’adresse de la société ?", ["adresse", "societe"]),
    ],
)
def test_content_words_are_folded_and_without_stop_words(locale, text, words):
    assert [word.text for word in content_of(message(text, locale))] == words
