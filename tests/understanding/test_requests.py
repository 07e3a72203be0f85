from datetime import UTC, datetime

import pytest

from flowkit.authoring.locales import parse_locale
from flowkit.understanding.intents.requests import Request, cancelling_clause, read_request
from flowkit.understanding.text.message import Message

ASKED = {
    Request.PERSON: {
        "en": "agent | representative!! | right now I need a human | can I talk to someone | a real person please"
        " | this is not helping I want to speak with a manager | no, agent | humna | I want a human not a bot"
        " | why can't I talk to a human | my parcel is late, put me through to your team",
        "es": "agente | quiero hablar con una persona | no, necesito un humano | pásame con alguien",
        "fr": "un conseiller svp | je veux parler à quelqu'un | j'ai besoin d'un humain",
        "de": "Mitarbeiter! | ich möchte mit einem Menschen sprechen | kann ich mit jemandem reden?",
    },
    Request.CANCEL: {
        "en": "cancel | cancle | never mind | forget it | STOP | I changed my mind, cancel that"
        " | no, just cancel please",
        "es": "cancelar | olvídalo",
        "fr": "annulez | laisse tomber",
        "de": "bitte abbrechen | vergiss es",
    },
    Request.START_OVER: {"en": "can we start over? | restart", "es": "empezar de nuevo", "de": "nochmal von vorne"},
    Request.GO_BACK: {"en": "go back | wait, back", "es": "volver atrás", "fr": "revenir en arrière", "de": "zurück"},
    Request.REPEAT: {"en": "sorry, what? | say that again", "es": "¿puedes repetir?", "de": "wie bitte?"},
    Request.SKIP: {"en": "skip this one | I'd rather not say", "fr": "question suivante", "de": "überspringen"},
    Request.WHY: {"en": "why do you need it? | what's that for", "es": "¿para qué lo necesitas?", "fr": "pourquoi ?"},
    Request.HELP: {"en": "help | hi, what can you do?", "es": "necesito ayuda", "de": "was kannst du?"},
    Request.WAIT: {"en": "hold on | may I ask something | just a sec", "es": "un momento", "fr": "un instant"},
    Request.DONT_KNOW: {"en": "idk | I don't have it", "es": "no lo sé", "fr": "je ne sais pas", "de": "keine Ahnung"},
    Request.COMPLAINT: {
        "en": "this is useless | you're not helping | ugh, stupid bot | what a waste of time",
        "es": "no sirves para nada",
        "fr": "c'est nul",
        "de": "das bringt doch nichts",
    },
    Request.PREAMBLE: {"en": "ok so here's the thing | I have a problem", "es": "te cuento", "de": "also, folgendes"},
    Request.GREETING: {"en": "hello? | heyyy | good morning", "es": "buenos días", "fr": "bonjour", "de": "guten Tag"},
    Request.THANKS: {"en": "ok thanks a lot | thx", "es": "muchas gracias", "fr": "merci beaucoup", "de": "danke"},
    Request.GOODBYE: {"en": "thanks, bye | no thanks, that's all", "fr": "c'est tout, merci", "de": "das war's"},
}
NOT_ASKED = {
    "en": " | I don't need an agent, just the refund | I don't want to talk to a human | human resources letter"
    " | one person | table for 1 person | the delivery person was rude | my travel agent booked it | are you a human?"
    " | I spoke to an agent yesterday | I need a manager discount | send money to someone | cancel my order"
    " | don't cancel | hi, I want a refund | no thanks | yes thanks | morning | next Friday"
    " | the back is cracked | cancer",
    "es": "no quiero hablar con un agente | una persona | mesa para una persona | cancelar mi pedido | no, gracias",
    "fr": "je ne veux pas parler à un conseiller | une personne | ressources humaines | annuler ma commande",
    "de": "ich brauche keinen Mitarbeiter | eine Person | der Mitarbeiter war unhöflich | Bestellung stornieren",
}


def message(text, locale="en"):
    return Message(text, parse_locale(locale), datetime(2026, 3, 2, tzinfo=UTC))


def rows(texts):
    return [(locale, text) for locale, joined in texts.items() for text in joined.split(" | ")]


@pytest.mark.parametrize(("expected", "locale", "text"), [(key, *row) for key in Request for row in rows(ASKED[key])])
def test_a_request_is_recognised(expected, locale, text):
    assert read_request(message(text, locale)) is expected


@pytest.mark.parametrize(("locale", "text"), rows(NOT_ASKED))
def test_a_negated_or_passing_mention_is_no_request(locale, text):
    assert read_request(message(text, locale)) is None


@pytest.mark.parametrize(
    ("locale", "text", "expected"),
    [
        ("en", "cancel the refund", True),
        ("en", "could you call off my booking?", True),
        ("en", "I don't want the refund any more", True),
        ("en", "cancel that", False),
        ("en", "don't cancel the refund", False),
        ("en", "I don't want to cancel the refund any more", False),
        ("en", "I don't want onions", False),
        ("en", "what happens when I cancel the refund?", False),
        ("en", "the flight was cancelled", False),
        ("es", "ya no quiero el reembolso", True),
        ("es", "no quiero cancelar el reembolso", False),
        ("fr", "je ne veux plus du remboursement", True),
        ("fr", "n'annulez pas le remboursement", False),
        ("de", "ich will die Erstattung nicht mehr", True),
        ("de", "die Erstattung bitte nicht stornieren", False),
    ],
)
def test_cancelling_something_needs_an_object_and_no_negation(locale, text, expected):
    assert bool(cancelling_clause(message(text, locale))) is expected


def test_going_back_on_a_day_is_an_answer_and_no_request():
    assert read_request(Message("we will go back today", parse_locale("en"), datetime(2026, 3, 2, tzinfo=UTC))) is None
