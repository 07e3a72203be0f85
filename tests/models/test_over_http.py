"""The real client library against a provider on loopback, which misbehaves in every way that hosted ones do."""

import asyncio
import json

import pytest
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel

from flowkit import Agent, Runtime, tool
from flowkit.state.views import Usage
from tests.support.chat import of_type, refused
from tests.support.provider import (
    anthropic_message,
    completion,
    error,
    half,
    hang_up,
    openai_response,
    raw,
    serving,
    silence,
)
from tests.support.shop import ASK_ORDER, DONE

pytestmark = pytest.mark.anyio

MODEL = "openai-chat:stand-in"
SORRY = "Sorry, I can't answer that just now. Would you like to talk to a person?"
OVERFLOW = "request (5031 tokens) exceeds the available context size (4096 tokens), try increasing it"
# The fault that staff are told of, and how many attempts it is worth.
FAULTS = {
    "500": (error(500, "oops"), "unavailable", 2),
    "503 page": (raw(503, "<html>down</html>", "text/html"), "unavailable", 2),
    "429": (error(429, "slow down", retry_after=0), "rate_limited", 2),
    "429 for long": (error(429, "slow down", retry_after=60), "rate_limited", 1),
    "401": (error(401, "bad key"), "rejected", 1),
    "overflow": (error(400, OVERFLOW, kind="exceed_context_size_error"), "overflow", 2),
    "hangs up": (hang_up, "unavailable", 2),
    "silent": (silence, "timeout", 1),
    "empty": (completion(""), "junk", 1),
    "cut by length": (completion('{"intent": "sta', finish="length"), "cut_off", 1),
    "filtered": (completion("Well", finish="content_filter"), "cut_off", 1),
}
JUNK = {
    "page": raw(200, "<html>Sign in</html>", "text/html"),
    "no choices": raw(200, '{"choices": []}'),
    "broken JSON": raw(200, '{"id": '),
    "broken events": raw(200, "data: {{{\n\n", "text/event-stream"),
}


@pytest.fixture
async def provider(monkeypatch):
    async with serving() as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        monkeypatch.setenv("OPENAI_API_KEY", "not-a-key")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url.removesuffix("/v1"))
        monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-key")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield provider


async def test_a_streamed_answer_with_its_reasoning_and_usage(provider, bot):
    provider.will(completion("We open at nine.", reasoning="Easy."))
    chat = await bot(model=MODEL, instructions="Help.")
    events = await chat.stream("when do you open?", message_id="m1")
    kinds = list(dict.fromkeys(event.type for event in events if event.type.startswith(("text_", "reasoning_"))))
    assert kinds == [f"{kind}_{step}" for kind in ("reasoning", "text") for step in ("start", "delta", "end")]
    assert "".join(event.text for event in of_type(events, "text_delta")) == "We open at nine."
    usage = Usage(calls=1, input_tokens=100, output_tokens=20, cached_tokens=60, reasoning_tokens=5)
    assert (await chat.send("when do you open?", message_id="m1")).usage == usage
    assert [message["role"] for message in provider.requests[0]["messages"]] == ["system", "system", "user"]


async def test_understanding_asks_for_its_schema_and_reads_a_fenced_answer(provider, bot, shop):
    provider.will(completion('```json\n{"intent": "start", "target": "refund", "values": []}\n```'))
    assert await (await bot(shop.refund(), model=MODEL)).say("cough up") == ASK_ORDER
    schema = provider.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["target"]["enum"] == ["", "refund"]


async def test_tool_calls_and_their_reasoning_go_back_to_the_provider_after_a_restart(provider, bot, shop):
    calls = [("find_order", '{"order_id": "AB-1234"}'), ("find_order", '{"order_id": "CD-5678"}')]
    provider.will(completion(reasoning="Look first.", calls=calls), completion("Found both."))
    chat = await bot(
        model=MODEL, tools=[tool(read_only=True, approval=lambda order_id: "C" in order_id)(shop.find_order)]
    )
    await chat.send("find them")
    await chat.restart()
    assert (await chat.answer("approve")).text == "Found both."
    asked, *results = provider.requests[1]["messages"][-3:]
    assert (
        [call["id"] for call in asked["tool_calls"]] == [result["tool_call_id"] for result in results] == ["c0", "c1"]
    )
    assert ("Look first." in json.dumps(asked), "75.00" in results[1]["content"]) == (True, True)


@pytest.mark.parametrize(
    "arguments", ['{"order_id": ', "[1]", '{"order_id": NaN}', '{"order_id": ' + "[" * 99 + "]" * 99 + "}"]
)
async def test_junk_arguments_are_the_calls_result(provider, bot, shop, arguments):
    provider.will(completion(calls=[("find_order", arguments)]), completion("Which order?"))
    assert await (await bot(model=MODEL, tools=[shop.find_order])).say("find it") == "Which order?"
    assert (provider.requests[1]["messages"][-1]["content"].startswith("It was not run"), shop.lookups) == (True, [])


@pytest.mark.parametrize("name", FAULTS)
async def test_open_talk_apologises_and_a_flow_goes_on(provider, bot, shop, name):
    provider.otherwise, fault, attempts = FAULTS[name]
    timeout = 0.3 if name == "silent" else 20
    talking = await bot(model=MODEL, instructions="Help.", model_timeout=timeout)
    turn = await talking.runtime.send("c2", "tell me a story")
    assert (turn.text, turn.usage.calls) == (SORRY, attempts)
    assert name == "silent" or len(provider.requests) == attempts
    assert [event.data["fault"] for event in of_type(turn.events, "error")] == [fault]
    chat = await bot(shop.refund(), model=MODEL, model_timeout=timeout)
    said = await chat.say("I want a refund", "blorp")
    assert said == f"Sorry, I didn't catch that. It tells me which order you mean. {ASK_ORDER}"
    assert await chat.say("AB-1234", "late", "yes") == DONE


@pytest.mark.parametrize("name", JUNK)
async def test_junk_is_never_heard(provider, bot, shop, name):
    provider.otherwise = JUNK[name]
    assert await (await bot(shop.refund(), model=MODEL, instructions="Help.")).say("tell me a story") == SORRY


@pytest.mark.parametrize("then", ["close", "reset", "error", "stall", "drip", "flood"])
async def test_half_a_stream_is_withdrawn_and_never_stored(provider, bot, then):
    provider.otherwise = half(then)
    chat = await bot(model=MODEL, instructions="Help.", model_timeout=0.4 if then in ("stall", "drip") else 20)
    events = await chat.stream("what is my balance?", audience="customer")
    ends = [event.data for event in of_type(events, "text_end")]
    assert (ends[-1], all(end == {"discarded": True} for end in ends[:-1])) == ({}, True)
    assert then != "close" or len(ends) == 2
    assert await chat.transcript() == f"customer: what is my balance?\nbot: {SORRY}"


@pytest.mark.parametrize(("model", "stream"), [("anthropic:x", anthropic_message), ("openai:x", openai_response)])
async def test_so_is_half_a_stream_of_another_protocol(provider, bot, model, stream):
    provider.will(stream("You can bring it."), stream("You can bring it, but only if", whole=False))
    chat = await bot(model=model, instructions="Help.")
    assert (await chat.say("a question"), await chat.say("another question")) == ("You can bring it.", SORRY)


async def test_a_provider_that_is_down(provider, bot):
    chat = await bot(model=MODEL, instructions="Help.")
    provider.stop()
    assert await chat.say("tell me a story") == SORRY
    assert (await chat.send("yes")).status == "held"


@pytest.mark.parametrize("first", ["500", "429", "overflow"])
async def test_one_more_try_can_save_the_turn(provider, bot, first):
    provider.will(FAULTS[first][0], completion("Once upon a time."))
    turn = await (await bot(model=MODEL, instructions="Help.")).send("tell me a story")
    assert (turn.text, turn.usage.calls, of_type(turn.events, "error")) == ("Once upon a time.", 2, [])


async def test_a_fallback_model_takes_over(provider, bot):
    provider.will(error(500, "oops"), completion("Second best."))
    turn = await (await bot(model=FallbackModel(MODEL, "openai-chat:spare"), instructions="Help.")).send("a story")
    assert (turn.text, [request["model"] for request in provider.requests]) == ("Second best.", ["stand-in", "spare"])


async def test_a_model_object_that_cannot_stream(bot):
    model = FunctionModel(lambda messages, info: ModelResponse([TextPart("All at once.")]))
    events = await (await bot(model=model, instructions="Help.")).stream("a story")
    assert [event.text for event in of_type(events, "text_delta")] == ["All at once."]


@pytest.mark.parametrize(
    ("model", "fix"),
    [("llama", "provider:name"), ("nobody:x", "nobody"), ("openai:gpt", "OPENAI_API_KEY"), (42, "is not a model")],
)
async def test_a_model_that_cannot_be_used_is_refused_at_start_up(monkeypatch, model, fix):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    with refused("invalid_flow", f"(?s)agent 'a': .*{fix}"):
        await Runtime(Agent("a", model=model), store="memory:").__aenter__()


async def test_the_demo_takes_a_model(provider, shell):
    provider.will(completion('{"intent": "other"}'), completion("We sell kettles."))
    result = await asyncio.to_thread(
        shell.run, "demo", "--model", MODEL, typed="what do you sell\nrefund AB-1234, late\nyes\n"
    )
    assert (result.stderr, len(provider.requests)) == ("", 2)
    assert "bot> We sell kettles." in result.stdout
    assert "Your reference is" in result.stdout
