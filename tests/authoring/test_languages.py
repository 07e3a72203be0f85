from datetime import date
from decimal import Decimal

import pytest

from flowkit import HELD_FOR_HUMAN_MESSAGE, Flow, collect, confirm, reply
from flowkit.authoring.locales import languages, parse_locale
from flowkit.authoring.templates import Template
from tests.support.chat import model

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("language", languages())
def test_every_language_has_every_phrase_with_the_same_values(language):
    def names(tag):
        return {key: Template(text).names for key, text in parse_locale(tag).table("phrases").items()}

    assert names(language) == names("en")


@pytest.mark.parametrize(
    ("locale", "answers"),
    [
        ("en-US", ["send money", "03/04", "$1,250.50", "no, make it Friday", "yes", "I want a person"]),
        ("en-GB", ["send money", "03/04", "£1,250.50", "no, make it Friday", "yes", "I want a person"]),
        (
            "es",
            ["enviar dinero", "mañana", "1.250,50 €", "no, mejor el viernes", "sí", "quiero hablar con una persona"],
        ),
        (
            "fr",
            [
                "envoyer de l'argent",
                "demain",
                "1 250,50 €",
                "non, plutôt vendredi",
                "oui",
                "je veux parler à un conseiller",
            ],
        ),
        (
            "de",
            [
                "Geld senden",
                "morgen",
                "1.250,50 €",
                "nein, lieber Freitag",
                "ja",
                "ich will einen Mitarbeiter sprechen",
            ],
        ),
    ],
)
async def test_a_conversation_in_each_language(bot, snapshot, locale, answers):
    flow = Flow(
        "pay",
        collect("c", model(day=date, amount=Decimal), ask={"day": {"en": "When?", "es": "¿Cuándo?", "de": "Wann?"}}),
        confirm(
            "check",
            {
                "en": "{{ amount }} on {{ day }}?",
                "en-GB": "{{ amount }} on {{ day }}, then?",
                "fr": "{{ amount }} le {{ day }} ?",
            },
        ),
        reply("done", "{{ amount | string }} {{ day.isoformat() }}"),
        examples=["send money", "enviar dinero", "envoyer de l'argent", "Geld senden"],
    )
    chat = await bot(flow)
    await chat.send(answers[0], locale=locale)
    assert await chat.say(*answers[1:-1]) == "1250.50 2025-03-07"
    assert (await chat.send(answers[-1])).status == "held"
    assert await chat.transcript() == snapshot


async def test_an_agent_replaces_a_phrase_for_the_languages_that_it_names(bot):
    chat = await bot(Flow("f", reply("r", "Hi.")), phrases={"handoff": "Hang on.", "held": {"es": "Espere."}})
    assert [await chat.say("get me a person"), await chat.say("hello")] == ["Hang on.", HELD_FOR_HUMAN_MESSAGE]
    assert await chat.say("hola", locale="es-MX") == "Espere."
