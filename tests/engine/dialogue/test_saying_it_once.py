"""Names and places that a customer gives early reach the questions that would have asked for them."""

import pytest

from flowkit import Agent, Flow, PersonName, Place, collect, reply
from flowkit.testing.exploring.search import Explorer
from tests.support.chat import model

RIDE = Flow(
    "ride",
    collect("who", model(name=PersonName), ask={"name": "Who is it for?"}),
    collect("where", model(a=Place, b=Place), ask={"a": "Where are you now?", "b": "Where to?"}),
    reply("done", "{{ name }}: {{ a }} > {{ b }}"),
    examples=["I need a taxi"],
)


@pytest.mark.anyio
async def test_an_opening_fills_both_ends_of_a_journey_in_a_later_collect(bot):
    chat = await bot(RIDE)
    said = await chat.say("I'm Ana and I need a taxi to the zoo from Oak and 12th")
    assert said == "Ana: Oak and 12th > zoo"


@pytest.mark.anyio
async def test_a_sentence_that_holds_no_place_is_not_stored_as_one(bot):
    chat = await bot(RIDE)
    await chat.say("I need a taxi", "Ana", "we haven't decided yet")
    assert await chat.values() == {"name": "Ana"}


def test_the_explorer_can_answer_a_question_for_a_place():
    found = Explorer(Agent("a", flows=[RIDE])).explore(8, seed=0)
    assert (found.findings, found.unanswered) == ([], [])
