"""A customer says a thing once."""

from datetime import timedelta
from typing import Literal

import pytest

from flowkit import Email, Flow, FutureDate, RecoverableToolError, action, call, collect, confirm, reply
from tests.support.chat import model
from tests.support.retailer import ASK_ORDER, ORDER

pytestmark = pytest.mark.anyio


def asking(name, **fields):
    return Flow(name, collect("form", model(**fields), ask=f"{name}?"), returns=next(iter(fields)))


async def test_the_opening_answers_a_sub_flows_question(store):
    assert await store.say("show my orders, I'm jo@example.com") == "Orders of jo@example.com."


async def test_the_opening_picks_from_a_list_that_is_looked_up_later(bot, retailer):
    chat = await bot(retailer.cancel())
    assert await chat.say("cancel my order W222") == "Cancel order W222?"


async def test_a_greeting_is_answered_and_its_name_is_kept(store):
    assert (await store.say("Hello. My name is Jane Doe")).startswith("Hello!")
    await store.restart()
    assert await store.say("find my account", "28236") == "Jane Doe of 28236."


async def test_a_greeting_is_forgotten_after_a_long_silence(store):
    await store.send("Hello. My name is Jane Doe")
    store.now += timedelta(days=3)
    await store.send("find my account")
    assert await store.values() == {}


async def test_a_name_and_a_zip_code_are_both_taken(store):
    assert await store.say("find my account", "mei kovacs 28236") == "mei kovacs of 28236."


async def test_a_value_is_used_once(bot):
    nodes = collect("own", model(email=Email)), call("friend", asking("friend", other=Email))
    chat = await bot(Flow("invite", *nodes, examples=["invite a friend"]))
    assert await chat.say("invite a friend, I'm jo@example.com") == "friend?"


async def test_a_rejected_value_is_not_read_again(bot):
    tried = []

    def check(email: str) -> None:
        tried.append(email)
        raise RecoverableToolError("unknown", fields=["email"], say="Not found.")

    identify = Flow("identify", collect("who", model(email=Email), ask="Email?"), action("check", check))
    chat = await bot(Flow("orders", call("who", identify), examples=["show my orders"]))
    assert (await chat.say("show my orders, I'm jo@example.com"), tried) == ("Not found. Email?", ["jo@example.com"])


async def test_nothing_earlier_answers_a_confirm_or_a_yes_or_no_field(bot):
    inner = Flow("inner", collect("form", model(sure=bool), ask="Sure?"), confirm("check", "Go?"))
    chat = await bot(Flow("close", call("inner", inner), examples=["close my account"]))
    assert await chat.say("yes, close my account, yes I'm sure") == "Sure?"
    assert await chat.say("yes, yes, go") == "Go?"


async def test_a_date_in_a_story_or_a_question_answers_no_later_question(bot):
    nodes = collect("form", model(story=str), ask="What happened?"), call("day", asking("pickup", day=FutureDate))
    chat = await bot(Flow("complain", *nodes, examples=["I want to complain"]), timezone="UTC")
    assert await chat.say("are you open on Sunday?", "I want to complain", "it came on Friday, broken") == "pickup?"


async def test_a_date_from_another_day_is_only_suggested(bot):
    nodes = collect("form", ORDER), call("day", asking("pickup", day=FutureDate)), reply("done", "{{ day }}")
    chat = await bot(Flow("collect", *nodes, examples=["book a pickup"]), timezone="UTC")
    await chat.send("book a pickup for Friday")
    chat.now += timedelta(hours=20)
    assert await chat.say("AB-1234") == "pickup? If it's Friday, March 7, just say yes."


async def test_only_the_last_few_messages_are_kept(bot):
    counts = [collect(f"c{n}", model(**{f"f{n}": Literal["red", "blue"]}), ask=f"{n}?") for n in range(8)]
    chat = await bot(Flow("f", *counts, call("who", asking("email", email=Email)), examples=["paint"]))
    await chat.send("paint, I'm jo@example.com")
    assert await chat.say(*["red, lovely weather"] * 8) == "email?"


async def test_a_secret_is_not_kept(store):
    await store.send("hello, my name is Jo and my PIN is 48213")
    await store.send("find my account")
    assert await store.values() == {"name": "Jo"}


class TestAfterAFlow:
    @pytest.fixture
    async def rebooked(self, store):
        assert await store.say("rebook the delivery of CD-5678", "Friday", "evening", "yes") == "Moved."
        return store

    async def test_its_order_is_offered_and_not_assumed(self, rebooked):
        assert await rebooked.say("where is it now?") == f"{ASK_ORDER} If it's CD-5678, just say yes."
        assert await rebooked.say("yes") == "CD-5678 is on its way."

    async def test_the_offer_can_be_declined_or_passed_over(self, rebooked):
        assert await rebooked.say("where is it now?", "no") == ASK_ORDER
        assert "is on its way" not in await rebooked.say("yes")
        assert await rebooked.say("AB-1234") == "AB-1234 is on its way."

    @pytest.mark.parametrize("text", ["rebook the delivery", "track another parcel"])
    async def test_nothing_is_offered_for_what_is_plainly_another_order(self, rebooked, text):
        assert await rebooked.say(text) == ASK_ORDER

    async def test_a_yes_that_was_sent_before_the_offer_does_not_take_it(self, rebooked):
        earlier = [event.question_id for event in await rebooked.events("message") if event.question_id][-1]
        await rebooked.send("where is it now?")
        assert "is on its way" not in await rebooked.say("yes", question_id=earlier)


@pytest.mark.parametrize("text", ["any news on my refund?", "has my refund gone through?"])
async def test_asking_after_a_finished_flow_tells_how_it_ended(store, retailer, text):
    said = await store.say("refund AB-1234, late", "yes", "thanks", text)
    assert said == 'The last I have on "Get a refund" is this: Refunded AB-1234.'
    assert ((await store.state()).flow, len(retailer.done)) == (None, 1)


async def test_the_outcome_for_one_order_is_not_given_for_another(store):
    assert "Refunded" not in await store.say("refund AB-1234, late", "yes", "any news on my refund for CD-5678?")


async def test_asking_after_a_refund_that_was_never_made_starts_none(store):
    await store.send("any news on my refund?")
    assert (await store.state()).flow is None


async def test_a_value_that_was_said_twice_is_not_assumed_for_a_second_field(bot):
    own = collect("own", model(email=Email), ask="Your email?")
    chat = await bot(Flow("invite", own, call("friend", asking("theirs", other=Email)), examples=["invite a friend"]))
    said = await chat.say("hi, I'm jo@example.com", "invite a friend, I'm jo@example.com")
    assert said == "theirs? If it's jo@example.com, just say yes."


async def test_a_value_from_a_message_that_was_not_understood_is_only_suggested(store):
    assert (await store.say("the toaster is brilliant", "send things back")).endswith("If it's Toaster, just say yes.")


@pytest.mark.parametrize("then", ["no sorry that's my wife's name", "I want a human"])
async def test_a_greeting_is_forgotten_once_it_is_taken_back_or_a_person_has_had_the_conversation(store, then):
    if (await store.send("hi, I'm Jane Doe", then)).status != "active":
        await store.resume()
    await store.send("find my account")
    assert await store.values() == {}


async def test_the_bot_has_no_news_of_a_flow_once_a_person_has_written(store):
    await store.send("refund AB-1234 late", "never mind", "I want a human")
    await store.runtime.operator_reply(store.id, "I have refunded it for you")
    await store.resume()
    assert "stopped" not in await store.say("any news on my refund?")


async def test_the_values_of_a_flow_that_is_only_offered_are_not_kept_for_the_one_in_progress(store):
    assert await store.say("find my account", "still waiting for my refund AB-1234") == 'Did you mean "Get a refund"?'
