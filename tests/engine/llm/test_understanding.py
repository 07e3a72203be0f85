"""A model helps to understand, and is believed no further than the customer's own words go."""

import json
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import Field, SecretStr

from flowkit import Agent, Email, Flow, Runtime, action, collect, confirm, reply
from flowkit.models.requests import Client, Response
from flowkit.testing import ScriptedModel
from tests.support.chat import model, of_type
from tests.support.shop import ASK_ORDER, ASK_REASON, CONFIRM, DONE, NOT_FOUND, Claim, Shop

pytestmark = pytest.mark.anyio

AGAIN = "Sorry, I didn't catch that. It tells me which order you mean. "


@pytest.fixture
async def chat(bot, shop, llm):
    return await bot(shop.refund(), shop.balance(), model=llm)


async def test_the_five_turn_refund_takes_no_call(bot, shop, llm):
    chat = await bot(shop.refund(), model=llm, instructions="Be kind.", tools=[shop.find_order])
    turns = [await chat.send(text) for text in ("I want a refund", "ZZ-0000", "AB-1234", "it came damaged", "yes")]
    await chat.runtime.run_due()
    assert turns[-1].text == DONE
    assert (llm.prompts, [turn.usage.calls for turn in turns]) == ([], [0] * 5)


async def test_a_choice_by_meaning_is_taken_when_a_confirm_will_show_it(bot, llm):
    flow = Flow("refund", collect("c", Claim), confirm("check", "Refund {{ order_id }}, {{ reason }}?"))
    chat = await bot(flow, model=llm)
    await chat.start(values={"order_id": "AB-1234"})
    llm.understands("answer", values={"reason": ("in pieces", "damaged")})
    turn = await chat.send("it turned up in pieces")
    assert (turn.text, turn.usage.calls) == ("Refund AB-1234, damaged?", 1)


async def test_an_inference_that_no_confirm_will_show_is_put_to_the_customer(chat, llm, shop):
    await chat.send("refund AB-1234")
    llm.understands("answer", values={"reason": ("in pieces", "damaged")})
    assert await chat.say("it turned up in pieces") == "Did you mean damaged?"
    assert "reason" not in await chat.values()
    await chat.restart()
    assert await chat.say("yes") == CONFIRM
    assert shop.refunds == []


async def test_a_guess_that_is_turned_down_leaves_the_question_open(chat, llm):
    await chat.send("refund AB-1234")
    llm.understands("answer", values={"reason": ("in pieces", "late")})
    await chat.send("it turned up in pieces")
    assert await chat.say("no") == f"Okay. {ASK_REASON}"


@pytest.mark.parametrize(
    ("said", "values"),
    [
        ("the usual one", {"order_id": "CD-5678"}),
        ("the usual one", {"order_id": ("the usual one", "CD-5678")}),
        ("the usual one", {"order_id": ("", "CD-5678")}),
        ("it ends in 5678", {"order_id": ("5678", "CD-5678")}),
        ("the usual one", {"reason": "late"}),
        ("the usual one", {"reason": ("the", "late")}),
        ("the usual one", {"reason": ("usual", "stolen")}),
        ("the usual one", {"total": "usual"}),
    ],
)
async def test_a_value_from_old_history_or_from_nowhere_is_not_taken(chat, llm, shop, said, values):
    await chat.send("refund CD-5678, late", "cancel", "I want a refund")
    llm.understands("answer", values=values)
    assert await chat.say(said) == AGAIN + ASK_ORDER
    assert await chat.values() == {}


async def test_an_id_may_be_tidied(chat, llm):
    await chat.send("I want a refund")
    llm.understands("answer", values={"order_id": ("A*B*1*2*3*4", "AB-1234")})
    assert await chat.say("it says A*B*1*2*3*4") == ASK_REASON


async def test_an_inferred_figure_is_asked_about_and_then_validated_like_any_other(bot, llm):
    flow = Flow("book", collect("c", model(guests=(int, Field(le=8))), ask="How many?"), reply("ok", "{{ guests }}."))
    chat = await bot(flow, model=llm)
    await chat.start()
    llm.understands("answer", values={"guests": ("whole football team", 11)})
    assert await chat.say("the whole football team") == "Did you mean 11?"
    assert await chat.say("yes") == "It can be at most 8. How many?"


@pytest.mark.parametrize(
    ("kind", "said", "value", "asked"),
    [
        (Decimal, "half of 80", ("80", 40), "40"),
        (Decimal, "3 and a half", ("3", "3.5"), "3.5"),
        (date, "Friday is impossible", ("Friday", "2025-03-07"), "Friday, March 7"),
        (Email, "ann lee example com", ("ann lee example com", "a.nnl@eeexample.com"), "a.nnl@eeexample.com"),
    ],
)
async def test_a_value_that_the_readers_did_not_trust_is_only_asked_about(bot, llm, kind, said, value, asked):
    flow = Flow("f", collect("c", model(it=kind), ask="Which?"), confirm("ok", "{{ it }}?"))
    chat = await bot(flow, model=llm.understands("answer", values={"it": value}))
    await chat.start()
    assert (await chat.say(said)).startswith(f"Did you mean {asked}")


async def test_the_ok_that_answers_take_your_time_agrees_to_no_guess(chat, llm, shop):
    await chat.send("refund AB-1234, late")
    llm.understands("cancel")
    assert (await chat.say("blorp", "hold on", "ok"), shop.refunds) == (CONFIRM, [])


async def test_an_inferred_date_survives_being_stored(bot, llm):
    chat = await bot(Flow("f", collect("c", model(day=date), ask="When?"), reply("ok", "{{ day }}.")), model=llm)
    await chat.start()
    llm.understands("answer", values={"day": ("St Patrick's", "2025-03-17")})
    assert await chat.say("on St Patrick's") == "Did you mean Monday, March 17?"
    assert await chat.say("yes") == "Monday, March 17."


async def test_a_model_cannot_say_yes_to_a_confirm(bot, shop):
    chat = await bot(shop.refund(), model=(llm := ScriptedModel().understands("yes")))
    await chat.send("refund AB-1234, damaged")
    assert await chat.say("the cat sat on it") == f"Sorry, I need a clear yes or no. {CONFIRM}"
    assert "yes" not in llm.prompts[0].schema["properties"]["intent"]["enum"]
    assert shop.refunds == []


@pytest.mark.parametrize(
    ("label", "asked", "after"),
    [
        (("cancel",), "Do you want to stop this request?", 'Okay, I\'ve stopped "Refund".'),
        (("start", "balance"), 'Did you mean "Balance"?', "Savings or current?"),
        (("person",), "Would you like to talk to a person?", "I'm passing you to a person on our team."),
    ],
)
async def test_what_would_lose_the_customers_place_needs_their_yes(chat, llm, label, asked, after):
    await chat.send("I want a refund")
    llm.understands(*label).understands(*label)
    assert await chat.say("blorp") == asked
    assert await chat.say("no") == f"Okay. {ASK_ORDER}"
    await chat.send("blorp")
    assert (await chat.say("yes")).startswith(after)


async def test_the_open_question_can_be_answered_over_a_guess(chat, llm):
    await chat.send("I want a refund")
    llm.understands("cancel")
    assert await chat.say("blorp", "AB-1234") == ASK_REASON


async def test_a_model_that_keeps_guessing_wrong_leads_to_a_person(chat, llm):
    await chat.send("I want a refund")
    llm.understands("cancel").understands("cancel").understands("cancel")
    assert (await chat.send("blorp", "blorp", "blorp")).status == "held"


async def test_a_model_finds_the_flow_and_the_readers_its_values(chat, llm):
    llm.understands("start", "refund")
    assert await chat.say("cough up for AB-1234") == ASK_REASON
    assert "- refund: Refund" in llm.prompts[0].messages[0].text


async def test_a_flow_that_acts_at_once_is_not_started_on_a_models_word(bot, llm):
    closed = []
    flow = Flow(
        "close", action("gone", lambda: closed.append(1)), reply("ok", "Closed."), examples=["close my account"]
    )
    chat = await bot(flow, model=llm)
    llm.understands("start", "close")
    assert (await chat.say("blorp"), closed) == ('Did you mean "Close"?', [])
    assert (await chat.say("yes"), closed) == ("Closed.", [1])


async def test_nor_is_one_that_comes_of_a_general_question(chat, llm):
    llm.understands("start", "refund")
    assert await chat.say("what do you sell?") == 'Did you mean "Refund"?'


async def test_a_model_can_overrule_the_router_about_a_question_that_has_an_id(bot, shop, llm):
    chat = await bot(shop.refund(), model=llm.understands("other").says("It is insured."), instructions="Help.")
    assert await chat.say("is my order AB-1234 insured?") == "It is insured."


async def test_a_remark_is_not_answered_as_if_it_were_a_question(chat, llm):
    llm.understands("wait").understands("other")
    assert await chat.say("I want a refund", "my wife has the paperwork") == "Of course, go ahead when you're ready."
    assert await chat.say("lovely weather") == AGAIN + ASK_ORDER


async def test_a_flow_that_does_not_exist_is_ignored(chat, llm):
    llm.understands("start", "teleport")
    turn = await chat.send("beam me up")
    assert turn.text.startswith("Sorry, I didn't catch that.")
    assert ("no flow 'teleport'" in of_type(turn.events, "note")[0].text, turn.usage.calls) == (True, 1)


async def test_the_call_sees_the_question_and_the_notes_and_a_note_does_not_pile_up(chat, llm):
    assert await chat.say("refund ZZ-0000, late") == f"{NOT_FOUND} {ASK_ORDER}"
    llm.understands("unclear").understands("unclear")
    await chat.send("blorp", "blarp")
    first, second = ([said.text for said in prompt.messages if said.role == "system"] for prompt in llm.prompts)
    assert ASK_ORDER in first[0]
    assert ["no such order" in text for text in first[1:]] == [True]
    assert second[1:] == []


async def test_a_cheaper_model_can_do_the_understanding(bot, shop, llm):
    with ScriptedModel().understands("other") as cheap:
        chat = await bot(
            shop.refund(), model=llm.says("A lovely day."), understanding_model=cheap, instructions="Chat."
        )
        assert await chat.say("nice weather") == "A lovely day."


async def test_a_secret_never_reaches_a_model(bot, llm):
    flow = Flow("pin", collect("a", model(pin=SecretStr), ask="PIN?"), collect("b", model(count=int), ask="How many?"))
    chat = await bot(flow, model=llm.understands("unclear"))
    await chat.start()
    await chat.send("it is tulip99 I think", "blorp")
    assert "tulip99" not in llm.prompts[0].text
    assert "pin" not in llm.prompts[0].schema["properties"]["values"]["items"]["properties"]["field"]["enum"]


async def test_with_the_model_down_the_flow_goes_on_with_the_readers(chat, llm):
    llm.fails().fails()
    assert await chat.say("I want a refund for my grandmother's teapot") == ASK_ORDER
    assert await chat.say("blorp") == AGAIN + ASK_ORDER
    assert await chat.say("AB-1234", "damaged", "yes") == DONE


class Babbler(Client):
    name = provider = "babbler"

    def __init__(self, answers):
        self.answers = iter(answers)

    async def request(self, prompt, on_delta):
        return Response(f"Your refund is done! {json.dumps(next(self.answers, {}))}")


WORDS = st.sampled_from(["blorp", "AB-1234", "CD-5678", "late", "yes", "refund", "balance", "reason", "order_id", ""])
JUNK = st.recursive(st.none() | st.integers() | WORDS, lambda inner: st.lists(inner, max_size=2), max_leaves=3)
ANSWERS = st.fixed_dictionaries(
    {
        "intent": st.sampled_from(["answer", "start", "cancel", "skip", "person", "other", "transfer", "yes"]) | JUNK,
        "target": JUNK,
        "values": st.lists(st.fixed_dictionaries({"field": JUNK, "quote": JUNK, "value": JUNK}), max_size=3) | JUNK,
    }
)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(ANSWERS, min_size=3, max_size=3))
async def test_whatever_a_model_answers_the_same_refund_is_made_and_none_of_its_text_is_heard(answers):
    shop = Shop()
    agent = Agent("support", flows=[shop.refund(), shop.balance()], model=Babbler(answers))
    async with Runtime(agent, store="memory:") as runtime:
        script = ["I want a refund", "blorp", "AB-1234", "blorp", "damaged", "blorp", "could you repeat that"]
        turns = [await runtime.send("c", text) for text in script]
        while not turns[-1].text.endswith(CONFIRM) and len(turns) < 9:
            turns.append(await runtime.send("c", "no"))
        assert shop.refunds == []
        turns.append(await runtime.send("c", "yes"))
    assert shop.refunds == [("AB-1234", "damaged")]
    assert not any("is done!" in turn.text for turn in turns)
