"""Labels, descriptions and what tools say, in the customer's language."""

from enum import Enum
from typing import Literal

import pytest
from pydantic import BaseModel, Field, field_validator

from flowkit import (
    Agent,
    Approval,
    Block,
    Flow,
    RecoverableToolError,
    ToolContext,
    action,
    collect,
    confirm,
    decide,
    reply,
    tool,
)
from tests.support.chat import model, refused

pytestmark = pytest.mark.anyio

Reason = Literal["damaged", "late", "wrong_item"]
SPANISH = {
    "Get a refund.": "Pedir un reembolso",
    "reason": "motivo",
    "order_id": "número de pedido",
    "damaged": "dañado",
    "late": "con retraso",
    "wrong item": "artículo equivocado",
    "We need it to find your parcel": "Lo necesitamos para encontrar su paquete",
    "Orders never end in 0": "Ningún pedido termina en 0",
    "I can't find it.": "No lo encuentro.",
    "Looking.": "Buscando.",
    "Not that.": "Eso no.",
    "Pay the refund": "Pagar el reembolso",
}
WORDS = {text: {"es": version} for text, version in SPANISH.items()}
LABELS = ["dañado", "con retraso", "artículo equivocado"]


class Claim(BaseModel):
    order_id: str = Field(pattern=r"^[A-Z]{2}-\d{4}$", description="We need it to find your parcel")
    reason: Reason

    @field_validator("order_id")
    @classmethod
    def real(cls, value):
        if value.endswith("0"):
            raise ValueError("Orders never end in 0")
        return value


@tool(read_only=True)
def find(order_id: str, reason: str, ctx: ToolContext) -> str:
    ctx.say("Looking.")
    if order_id != "AB-1234":
        raise RecoverableToolError("none", fields=["order_id"], say="I can't find it.")
    return reason


REFUND = Flow(
    "refund",
    collect("claim", Claim),
    action("found", find),
    confirm("check", "¿{{ order_id }}, {{ reason }}?"),
    decide("kind", {"sorry": "reason == 'damaged'"}, otherwise="done"),
    reply("sorry", "Lo siento."),
    reply("done", "Hecho."),
    description="Get a refund",
    examples=["I want a refund", "quiero que me devuelvan el dinero"],
)


@pytest.fixture
async def chat(bot):
    return await bot(REFUND, locale="es", translations=WORDS)


async def choices(chat):
    return (await chat.events("message"))[-1].choices


async def test_the_customer_sees_translations_and_the_flow_gets_the_values(chat):
    assert "- Pedir un reembolso" in await chat.say("¿qué puedes hacer?")
    assert (await chat.say(*await choices(chat))).endswith("número de pedido.")
    assert (await chat.say("AB-1234")).endswith("motivo.")
    assert await choices(chat) == LABELS
    assert await chat.say("llegó dañado") == "Buscando.\n¿AB-1234, dañado?"
    assert await chat.values() == {"order_id": "AB-1234", "reason": "damaged", "found": "damaged"}
    assert await chat.say("sí") == "Lo siento.\nHecho."


@pytest.mark.parametrize("said", ["articulo equivocado", "wrong item"])
async def test_a_choice_is_read_from_the_first_message_by_either_name(chat, said):
    heard = await chat.say(f"quiero que me devuelvan el dinero, AB-1234, {said}")
    assert heard.endswith("¿AB-1234, artículo equivocado?")


async def test_a_choice_of_a_later_collect_is_read_by_its_translation(bot):
    nodes = collect("a", model(count=int)), collect("b", model(reason=Reason)), reply("r", "{{ count }}, {{ reason }}")
    chat = await bot(Flow("f", *nodes), locale="es", translations=WORDS)
    await chat.start()
    assert await chat.say("3, artículo equivocado") == "3, artículo equivocado"


async def test_a_field_is_changed_by_its_translated_name(chat):
    await chat.start(values={"order_id": "AB-1234", "reason": "late"})
    await chat.send("no")
    assert await choices(chat) == ["número de pedido", "motivo"]
    assert (await chat.say("el motivo")).endswith("motivo.")
    assert (await chat.say("dañado")).endswith("¿AB-1234, dañado?")


async def test_a_description_a_validator_and_a_tool_speak_the_language(chat):
    await chat.start(values={"reason": "late"})
    assert (await chat.say("¿por qué lo necesitas?")).startswith("Lo necesitamos para encontrar su paquete.")
    assert (await chat.say("AB-1230")).startswith("Ningún pedido termina en 0.")
    assert (await chat.say("AB-9999")).startswith("Buscando.\nNo lo encuentro.")


async def test_a_guard_speaks_the_language(bot):
    chat = await bot(REFUND, locale="es", translations=WORDS, input_guards=[lambda text: Block("no", say="Not that.")])
    assert await chat.say("hola") == "Eso no."


async def test_an_approval_is_translated_for_the_customer(bot):
    @tool(approval=Approval(audience="customer"))
    def pay(reason: Reason) -> None:
        """Pay the refund."""

    flow = Flow("f", collect("c", model(reason=Reason)), action("paid", pay))
    chat = await bot(flow, locale="es", translations=WORDS)
    assert "Pagar el reembolso (motivo con retraso)" in (await chat.start(values={"reason": "late"})).text


async def test_a_form_has_the_translated_labels_and_takes_them(chat):
    await chat.start(values={"order_id": "AB-1234"})
    question = (await chat.state()).question
    assert question.response_schema["properties"]["reason"] == {"type": "string", "enum": LABELS, "title": "motivo"}
    await chat.runtime.respond(chat.id, question.id, {"reason": "con retraso"})
    assert (await chat.values())["reason"] == "late"


async def test_enums_and_lists_are_translated_and_free_text_is_not(bot):
    class State(Enum):
        OK = "fine"
        BAD = "damaged"

    form = model(state=State, reasons=list[Reason], note=str)
    flow = Flow("f", collect("c", form), reply("r", "{{ state }} / {{ reasons }} / {{ note }}"))
    chat = await bot(flow, locale="es", translations=WORDS)
    values = {"state": "damaged", "reasons": ["damaged", "wrong_item"], "note": "late"}
    assert (await chat.start(values=values)).text == "dañado / dañado y artículo equivocado / late"


@pytest.mark.parametrize(
    ("locale", "labels"),
    [("es-MX", ["dañado", "demorado"]), ("es-ES", ["dañado", "tarde"]), ("de", ["damaged", "late"])],
)
async def test_a_region_comes_before_its_language_and_then_the_text_as_written(bot, locale, labels):
    words = {"damaged": {"es": "dañado"}, "late": {"es": "tarde", "es_mx": "demorado"}}
    chat = await bot(Flow("f", collect("c", model(reason=Literal["damaged", "late"]))), translations=words)
    await chat.start(locale=locale)
    assert await choices(chat) == labels


@pytest.mark.parametrize(
    ("said", "translated"),
    [
        ("Order AB-1 went to New York.", "A New York fue el pedido AB-1."),
        ("Order {city} went to $1.50", "A $1.50 fue el pedido {city}."),
        ("Order 0 went to nobody.", "No se envió."),
        ("Order AB-1 went missing.", "Order AB-1 went missing."),
    ],
)
async def test_placeholders_carry_values_into_the_translation_of_what_a_tool_says(bot, said, translated):
    def look(ctx: ToolContext) -> None:
        ctx.say(said)

    words = {
        "Order {id} went to {city}.": {"es": "A {city} fue el pedido {id}."},
        "Order 0 went to nobody.": {"es": "No se envió."},
    }
    chat = await bot(Flow("f", action("a", look), reply("r", "Fin.")), locale="es", translations=words)
    assert (await chat.start()).text == f"{translated}\nFin."


@pytest.mark.parametrize(("locale", "value"), [("es", "damaged"), ("en", None)])
async def test_a_translated_choice_has_synonyms_in_its_own_language_only(bot, locale, value):
    flow = Flow("f", collect("c", model(reason=Reason)), confirm("check", "{{ reason }}?"))
    chat = await bot(flow, locale=locale, translations={"damaged": {"es": ["dañado", "roto", "pierde agua"]}})
    await chat.start()
    assert ("dañado" in await chat.say("pierde agua")) == (locale == "es")
    assert (await chat.values()).get("reason") == value


async def test_a_button_with_a_curly_apostrophe_starts_its_flow(bot):
    flow = Flow("help", reply("r", "Voilà."), examples=["something is broken"])
    chat = await bot(flow, locale="fr", translations={"help": {"fr": "l’assistance"}})
    await chat.send("que peux-tu faire ?")
    assert await choices(chat) == ["L’assistance"]
    assert await chat.say("L’assistance") == "Voilà."


@pytest.mark.parametrize(
    ("translations", "why"),
    [
        (["damaged"], "must be a dict"),
        ({"damaged": "dañado"}, "a text for each locale"),
        ({"damaged": {"es": " "}}, "a text for each locale"),
        ({"damaged": {"es": []}}, "a text for each locale"),
        ({"damaged": {"es": ["dañado", 1]}}, "a text for each locale"),
        ({"No order {id}": {"es": "No existe {ids}"}}, "unknown placeholder 'ids'"),
        ({1: {"es": "uno"}}, "a text for each locale"),
        ({"es": {"damaged": "dañado"}}, "'damaged' is not supported"),
        ({"damaged": {"es": "mal"}, "late": {"es": "Mal"}}, "'damaged' and 'late' read the same in es"),
    ],
)
def test_malformed_translations_are_refused(translations, why):
    with refused("invalid_flow", why):
        Agent("a", flows=[REFUND], translations=translations)
