"""The demo's shop keeps its records in the store, and checks them before it acts."""

from datetime import timedelta

import pytest

from flowkit import Runtime
from flowkit.demo import agent

pytestmark = pytest.mark.anyio


@pytest.mark.each_store
async def test_refunds_and_deliveries_outlast_a_restart(bot):
    chat = await bot(*agent.flows)
    await chat.send("refund AB-1234, damaged", "yes", "move my delivery of CD-5678 to Friday", "morning", "yes")
    await chat.restart()
    assert "already been refunded" in await chat.say("refund AB-1234, damaged")
    assert "arrives on Friday" in await chat.say("where is my order CD-5678")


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
    await chat.send(*opening, user_id="ann")
    for text in ("refund CD-5678, damaged", "yes"):
        await chat.runtime.send("her other chat", text, user_id="ann")
    turn = await chat.send("yes", user_id="ann")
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
