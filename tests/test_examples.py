import pytest

from examples import restaurant
from flowkit.demo import agent as demo

pytestmark = pytest.mark.anyio


async def test_the_restaurant(bot, snapshot):
    chat = await bot(*restaurant.agent.flows)
    await chat.send("a table for four tomorrow at 7", "it's under Ada Byron", "no, make it five", "yes")
    await chat.send("quiero reservar una mesa para dos", "el viernes a las 9", "Inés", "sí", locale="es")
    assert (await chat.transcript()).count("A0304-195") == 1
    assert await chat.transcript() == snapshot


async def test_the_demo_moves_a_delivery_for_a_hurried_customer(bot, snapshot):
    chat = await bot(*demo.flows)
    await chat.send(
        "hiya", "can u deliver cd5678 on sunday instead", "sat then", "afternon", "no wait friday", "3", "ya"
    )
    assert "arrives on Friday, March 7" in await chat.say("wheres my order", "CD-5678")
    assert await chat.transcript() == snapshot
