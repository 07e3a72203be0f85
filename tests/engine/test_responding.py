"""Answering the open question with data, as a form does."""

from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from flowkit import Block, Choices, Flow, Reader, action, collect, reply
from tests.support.chat import model, refused
from tests.support.shop import CONFIRM, DONE

pytestmark = pytest.mark.anyio


async def respond(chat, value, **options):
    return await chat.runtime.respond(chat.id, (await chat.state()).question.id, value, **options)


async def test_values_go_in_unread_and_the_transcript_has_words_for_them(bot):
    form = model(day=date, note=str, extras=list[Literal["a cot", "a dog bed"]])
    chat = await bot(Flow("f", collect("c", form, ask="Details?"), reply("r", "{{ day }}: {{ note }}, {{ extras }}")))
    await chat.start()
    turn = await respond(chat, {"day": "2025-04-03", "note": "cancel", "extras": ["a cot"]})
    assert (turn.text, turn.events[0].text) == ("Thursday, April 3: cancel, a cot", '2025-04-03, cancel, ["a cot"]')


async def test_a_choice_is_offered_and_given_by_its_label_alone(bot):
    class Room(BaseModel):
        name: str
        cost_price: int

    def rooms() -> list[Room]:
        return [Room(name="Blue", cost_price=70)]

    pick = collect("c", model(room=Room), choices={"room": Choices("rooms", label="{{ item.name }}")})
    chat = await bot(Flow("f", action("rooms", rooms), pick, reply("r", "{{ room.cost_price }}")))
    await chat.start()
    assert "cost_price" not in repr((await chat.state()).question)
    with refused("invalid_value"):
        await respond(chat, {"room": {"name": "Blue", "cost_price": 1}})
    assert (await respond(chat, {"room": "Blue"})).text == "70"


async def test_the_authors_reader_and_validators_still_have_their_say(bot):
    code = Annotated[int, Reader(lambda text: len(text) if text.isalpha() else None), Field(le=3)]
    chat = await bot(Flow("f", collect("c", model(size=code), ask="Size?"), reply("r", "{{ size }}")))
    await chat.start()
    said = [(await respond(chat, {"size": text})).text for text in ("12", "abcd", "ab")]
    assert said == ["Sorry, I didn't catch that. Size?", "It can be at most 3. Size?", "2"]


async def test_an_answer_is_to_one_asking_of_one_question(chat, shop):
    await chat.send("refund AB-1234, late")
    asked = (await chat.state()).question
    assert (asked.kind, asked.text, asked.response_schema) == ("confirm", CONFIRM, {"type": "boolean"})
    await chat.send("no, CD-5678")
    for code, question, value in [
        ("already_answered", asked.id, True),
        ("not_found", "ask_999", True),
        ("invalid_value", (await chat.state()).question.id, "yes"),
        ("invalid_input", (await chat.state()).question.id, {"$secret": "x"}),
    ]:
        with refused(code):
            await chat.runtime.respond(chat.id, question, value)
    assert ((await respond(chat, True)).text, shop.refunds) == (DONE, [("CD-5678", "late")])


async def test_a_hold_closes_the_question(chat):
    await chat.send("refund AB-1234, late")
    asked = (await chat.state()).question
    await chat.runtime.take_over(chat.id)
    with refused("already_answered"):
        await chat.runtime.respond(chat.id, asked.id, True)


async def test_guards_see_it(bot):
    flow = Flow("f", collect("c", model(note=str), ask="Note?"), reply("r", "{{ note }}"))
    chat = await bot(
        flow, input_guards=[lambda text: Block("no", say="No.") if "bad" in text else text.replace("7", "#")]
    )
    await chat.start()
    assert [(await respond(chat, {"note": text})).text for text in ("bad", "pin 777")] == ["No. Note?", "pin ###"]


async def test_a_listener_that_raises_fails_no_turn(chat):
    assert (await chat.send("refund AB-1234, late", listener=lambda event: 1 / 0)).text == CONFIRM
