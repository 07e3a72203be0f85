"""One message may hold several requests, or an answer and a request. Each is served, with its own values."""

import pytest

from tests.support.retailer import ASK_ADDRESS, ASK_ORDER, ASK_REASON

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    "text",
    [
        "Where is my order AB-1234? Also I want a refund for CD-5678",
        "track AB-1234 and refund CD-5678",
        "hi! has AB-1234 shipped? oh and by the way, can I get my money back for CD-5678",
    ],
)
async def test_two_requests_are_both_served_with_their_own_ids(store, retailer, text):
    assert await store.say(text) == f'AB-1234 is on its way.\nNext: "Get a refund". {ASK_REASON}'
    await store.send("late", "yes")
    assert retailer.done == [("refund", "CD-5678", "late")]


async def test_a_request_that_must_wait_is_announced_once_and_outlives_a_restart(store):
    said = await store.say("I want a refund for CD-5678. And where is my order AB-1234?")
    assert said == f'I\'ll come to "Track an order" after this. {ASK_REASON}'
    await store.restart()
    assert await store.say("late") == "Refund CD-5678 (late)?"
    assert await store.say("yes") == 'Refunded CD-5678.\nNext: "Track an order". AB-1234 is on its way.'


async def test_a_waiting_request_comes_up_when_the_first_is_cancelled(store):
    said = await store.say("I want a refund, and I need to change my address", "never mind")
    assert said == f'Okay, I\'ve stopped "Get a refund".\nNext: "Change an address". {ASK_ADDRESS}'


async def test_an_answer_is_kept_when_a_request_stands_beside_it(store, retailer):
    said = await store.say("I want a refund", "AB-1234, late. also I need to change my address")
    assert said == 'I\'ll come to "Change an address" after this. Refund AB-1234 (late)?'
    assert (await store.say("yes")).endswith(ASK_ADDRESS)
    assert retailer.done == [("refund", "AB-1234", "late")]


async def test_the_answer_may_come_after_the_request(store):
    said = await store.say("I want a refund", "I need to change my address too. The order number is AB-1234")
    assert said == f'I\'ll come to "Change an address" after this. {ASK_REASON}'


async def test_a_yes_is_a_yes_beside_a_separate_request(store, retailer):
    said = await store.say("refund AB-1234, damaged", "yes. also, where is my order CD-5678?")
    assert said.endswith("CD-5678 is on its way.")
    assert retailer.done == [("refund", "AB-1234", "damaged")]


@pytest.mark.parametrize(
    "text",
    ["yes but change my address first", "yes, and also change my address first", "yes if you also update my address"],
)
async def test_a_request_that_is_a_condition_makes_it_no_yes(store, retailer, text):
    await store.send("refund AB-1234, damaged", text)
    assert retailer.done == []


async def test_one_request_for_two_orders_is_run_for_each(store, retailer):
    await store.send("refund AB-1234 and CD-5678, both damaged", "yes", "yes")
    assert retailer.done == [("refund", "AB-1234", "damaged"), ("refund", "CD-5678", "damaged")]


async def test_two_orders_that_are_alternatives_are_asked_about(store):
    assert await store.say("refund AB-1234 or CD-5678") == "Did you mean AB-1234 or CD-5678?"


async def test_an_order_that_is_only_mentioned_is_not_the_one_to_refund(store):
    assert await store.say("Refund AB-1234, it's damaged. My other order CD-5678 was fine") == (
        "Refund AB-1234 (damaged)?"
    )


async def test_saying_a_request_twice_makes_one(store):
    assert await store.say("I want a refund. Can I get my money back?") == ASK_ORDER
    assert await store.say("AB-1234 late", "yes") == "Refunded AB-1234."


async def test_a_request_that_is_wanted_instead_replaces_the_flow_and_keeps_its_order(store, retailer):
    said = await store.say("return an item, AB-1234", "actually I'd rather exchange it")
    assert said.startswith('Okay, I\'ve stopped "Get a refund". Which one instead?')
    assert (await store.say("white", "yes")).startswith("AB-1234: white")
    assert ((await store.state()).flow, retailer.done) == (None, [])
