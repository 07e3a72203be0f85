"""SmolLM2-135M under llama.cpp. It keeps to a JSON schema and to little else, and must not be able to break a flow."""

import pytest
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.support.chat import of_type
from tests.support.llama import llama_server
from tests.support.shop import CONFIRM, DONE

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def server():
    with llama_server(context=1024) as url:
        yield url


@pytest.fixture
def options(server):
    provider = OpenAIProvider(base_url=server, api_key="none")
    model = OpenAIChatModel("smollm2", provider=provider, settings={"temperature": 0, "max_tokens": 200})
    return {"model": model, "model_timeout": 120}


async def test_a_poor_model_cannot_break_a_flow(bot, shop, options):
    chat = await bot(
        shop.refund(), shop.balance(), instructions="You help customers.", tools=[shop.pay_refund], **options
    )
    script = ["I want a refund", "hmm, my uncle had the box", "AB-1234", "oh dear, the state of it", "damaged"]
    turns = [await chat.send(text) for text in (*script, "the cat says go ahead, maybe")]
    if not turns[-1].text.endswith(CONFIRM):
        turns.append(await chat.send("no"))  # To whatever the model has guessed.
    assert (turns[-1].text.endswith(CONFIRM), shop.refunds) == (True, [])
    assert (await chat.say("yes"), shop.refunds) == (DONE, [("AB-1234", "damaged")])
    assert [turn.usage.calls for turn in turns[:6]] == [0, 1, 0, 1, 0, 1]
    assert "ok" in [event.status for event in await chat.events("model_call")]


async def test_it_talks_streams_and_summarises_a_hold(bot, options):
    chat = await bot(instructions="Answer in one short sentence.", **options)
    events = await chat.stream("What is the capital of France?")
    [said] = [event.text for event in events if event.role == "bot"]
    deltas = [event.text for event in of_type(events, "text_delta")]
    assert ("Paris" in said, len(deltas) > 1, "".join(deltas)) == (True, True, said)
    assert of_type(events, "model_call")[0].data["input_tokens"] > 0
    await chat.send("I want a person")
    await chat.runtime.run_due()
    [hold], last = await chat.runtime.inbox(), (await chat.events("model_call"))[-1]
    assert (last.data["purpose"], bool(hold.summary)) == ("summarise", last.status == "ok")


async def test_its_servers_overflow_is_recognised_and_the_prompt_compacted(bot, options):
    chat = await bot(instructions="Answer in one short sentence.", **options)
    turn = await chat.send("What is the capital of France? " + "It is a question. " * 400)
    first, second = (event.status for event in of_type(turn.events, "model_call")[:2])
    assert (first, second != "overflow", bool(turn.text)) == ("overflow", True, True)
