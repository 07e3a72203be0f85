"""The bot drops a flow only when that is what the customer means, and says what it has dropped."""

import pytest

from flowkit import Flow, collect, reply
from tests.support.chat import model
from tests.support.retailer import ASK_REASON

pytestmark = pytest.mark.anyio

CANNOT = "I can't cancel that here, so nothing has changed. Would you like to talk to a person?"


@pytest.mark.parametrize("text", ["please cancel", "cancel it", "cancel the order"])
async def test_cancel_does_not_drop_the_cancellation_that_is_being_confirmed(bot, retailer, text):
    chat = await bot(retailer.cancel())
    assert (await chat.say("cancel my order W111", text)).endswith("Cancel order W111?")
    assert await chat.say("yes") == "Cancelled W111."


@pytest.mark.parametrize("before", [[], ["where is my order"], ["refund AB-1234"]])
async def test_a_bot_that_cannot_cancel_an_order_says_so(store, before):
    assert await store.say(*before, "I want to cancel my order") == CANNOT


@pytest.mark.parametrize("text", ["never mind", "cancel the refund", "forget it, I found the receipt"])
async def test_a_dropped_flow_is_named(store, text):
    assert await store.say("I want a refund", text) == 'Okay, I\'ve stopped "Get a refund".'


@pytest.mark.parametrize("text", ["please cancel, I want to keep the table", "cancel that. I found it in the garage"])
async def test_a_request_that_awaits_approval_is_withdrawn(bot, retailer, text):
    chat = await bot(retailer.approved_refund(), retailer.track())
    await chat.send("refund AB-1234, damaged", "yes", text)
    assert ((await chat.state()).interrupts, retailer.done) == ([], [])


async def test_second_thoughts_that_may_be_the_reason_are_asked_about(store):
    assert await store.say("refund AB-1234", "I changed my mind") == "Do you want to stop this request?"
    assert ASK_REASON in await store.say("no")
    assert await store.say("I changed my mind", "yes") == 'Okay, I\'ve stopped "Get a refund".'


async def test_second_thoughts_are_the_free_text_answer_once_the_customer_says_so(bot):
    chat = await bot(Flow("f", collect("c", model(reason=str), ask="Why?"), reply("r", "<{{ reason }}>")))
    await chat.start()
    assert await chat.say("I changed my mind", "no") == "<I changed my mind>"


async def test_keeping_the_order_drops_its_cancellation(bot, retailer):
    chat = await bot(retailer.cancel())
    said = await chat.say("cancel my order W111", "Actually no, don't cancel it. I'll keep it")
    assert (said, retailer.done) == ('Okay, I\'ve stopped "Cancel an order".', [])
