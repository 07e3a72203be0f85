"""The demo's shop keeps its records in the store, and checks them before it acts."""

import asyncio
from datetime import timedelta

import pytest

from flowkit import Runtime
from flowkit.demo import agent
from flowkit.testing import Chat

pytestmark = pytest.mark.anyio


@pytest.mark.each_store
async def test_refunds_and_deliveries_outlast_a_restart(bot):
    chat = await bot(*agent.flows)
    await chat.send("refund AB-1234, damaged", "yes", "move my delivery of CD-5678 to Friday", "morning", "yes")
    await chat.restart()
    assert "already been refunded" in await chat.say("refund AB-1234, damaged")
    assert "arrives on Friday" in await chat.say("where is my order CD-5678")


@pytest.mark.each_store
async def test_another_conversation_finds_the_refund_even_when_the_first_is_forgotten(bot):
    chat = await bot(*agent.flows)
    reference = (await chat.say("refund AB-1234, damaged", "yes")).split()[-1]
    await chat.runtime.forget(chat.id)
    turn = await chat.runtime.send("another chat", "refund AB-1234, damaged")
    assert turn.text == f"That order has already been refunded. The reference is {reference}"


@pytest.mark.each_store
async def test_pruning_leaves_the_shops_records(bot):
    chat = await bot(*agent.flows)
    await chat.send("refund AB-1234, damaged", "yes")
    for _ in range(2):
        await chat.wait(days=100)
        await chat.runtime.prune(timedelta(days=1))
    assert "already been refunded" in await chat.say("refund AB-1234, damaged")


@pytest.mark.each_store
async def test_conversations_that_confirm_at_the_same_instant_get_one_refund(bot):
    runtimes = [(await bot(*agent.flows)).runtime for _ in range(2)]
    customers = [(runtimes[number % 2], f"c{number}") for number in range(6)]
    for runtime, name in customers:
        assert (await runtime.send(name, "refund AB-1234, damaged")).text.startswith("Refund $42.50")
    turns = await asyncio.gather(*(runtime.send(name, "yes") for runtime, name in customers))
    outcomes = sorted(("Done." in turn.text, "already been refunded" in turn.text) for turn in turns)
    assert outcomes == [(False, True)] * 5 + [(True, False)]


def test_the_demo_run_again_refunds_nothing_twice_unless_its_store_is_new(shell):
    first, again, fresh = (
        shell.run("demo", *options, typed="refund AB-1234, damaged\nyes\n").stdout
        for options in ([], [], ["--store", "sqlite:///another.db"])
    )
    assert ["Done." in said for said in (first, again, fresh)] == [True, False, True]
    assert "already been refunded" in again


def test_each_test_chat_has_a_shop_of_its_own():
    with Chat(agent) as one, Chat(agent) as other:
        for chat in (one, other):
            assert "Done." in chat.send("refund AB-1234, damaged", "yes").text
        assert "already been refunded" in one.runtime.send("another chat", "refund AB-1234, damaged").text


async def test_two_stores_share_no_orders():
    for _ in range(2):
        async with Runtime(agent, store="memory:") as runtime:
            await runtime.send("c", "refund AB-1234, damaged")
            assert "Done." in (await runtime.send("c", "yes")).text


@pytest.mark.parametrize(
    "opening", [["refund CD-5678, damaged"], ["move my delivery of CD-5678 to Friday", "morning"]], ids=["pay", "move"]
)
async def test_the_tools_refuse_an_order_that_was_refunded_after_it_was_looked_up(bot, opening):
    chat = await bot(*agent.flows)
    await chat.send(*opening)
    for text in ("refund CD-5678, damaged", "yes"):
        await chat.runtime.send("another chat", text)
    turn = await chat.send("yes")
    assert ("already been refunded" in turn.text, "Done." in turn.text, turn.status) == (True, False, "active")


async def test_a_refunded_order_is_offered_no_delivery(bot):
    chat = await bot(*agent.flows)
    await chat.send("refund CD-5678, damaged", "yes")
    assert "no delivery to move" in await chat.say("move my delivery of CD-5678 to Friday")


async def test_a_slot_that_has_passed_is_neither_offered_nor_booked(bot):
    chat = await bot(*agent.flows)
    chat.now = chat.now.replace(hour=16, minute=58)
    offer = await chat.say("move my delivery of CD-5678 to today")
    assert ("Morning" in offer, "Afternoon" in offer) == (False, True)
    await chat.send("afternoon")
    chat.now += timedelta(minutes=3)
    assert "That time has passed" in await chat.say("yes")
    assert "Afternoon" not in await chat.say("today")
