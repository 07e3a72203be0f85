"""OpenAI's APIs are asked to keep nothing, unless the author says otherwise."""

import json

import pytest
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.models.wrapper import WrapperModel

from tests.models.test_over_http import provider  # noqa: F401
from tests.support.provider import anthropic_message, completion, error, openai_response, openai_tool_call
from tests.support.shop import ASK_ORDER

# ruff: noqa: F811
pytestmark = pytest.mark.anyio

UNSET = "unset"


def stores(provider):
    return [request.get("store", UNSET) for request in provider.requests]


@pytest.mark.parametrize(
    ("make", "answer", "store"),
    [
        (lambda: "openai:x", openai_response, False),
        (lambda: "openai-chat:x", completion, False),
        (lambda: OpenAIResponsesModel("x", settings={"temperature": 0}), openai_response, False),
        (lambda: WrapperModel(OpenAIChatModel("x")), completion, False),
        (lambda: WrapperModel(FallbackModel("openai:x", "anthropic:x")), openai_response, False),
        (lambda: OpenAIResponsesModel("x", settings={"openai_store": True}), openai_response, True),
        (lambda: OpenAIChatModel("x", settings={"extra_body": {"store": True}}), completion, True),
        (lambda: "anthropic:x", anthropic_message, UNSET),
    ],
)
async def test_store_is_false_unless_the_author_sets_it(provider, bot, make, answer, store):
    provider.will(answer("Hello."))
    assert await (await bot(model=make(), instructions="Help.")).say("a story") == "Hello."
    assert stores(provider) == [store]


async def test_each_model_of_a_fallback_keeps_its_own_choice_and_the_authors_objects_are_unchanged(provider, bot):
    provider.will(error(500, "oops"), openai_response("Hello."))
    models = [OpenAIChatModel("x", settings={"openai_store": True}), OpenAIResponsesModel("y")]
    fallback = FallbackModel(*models)
    assert await (await bot(model=fallback, instructions="Help.")).say("a story") == "Hello."
    assert (stores(provider), fallback.models, models[1].settings) == ([True, False], models, None)


async def test_rounds_of_tool_calls_carry_their_reasoning_with_them(provider, bot, shop):
    calls = [openai_tool_call(n, "find_order", {"order_id": order}) for n, order in enumerate(["AB-1234", "CD-5678"])]
    provider.will(*calls, openai_response("Found both."))
    model = OpenAIResponsesModel("x", profile={"openai_supports_encrypted_reasoning_content": True})
    assert await (await bot(model=model, tools=[shop.find_order])).say("find them") == "Found both."
    assert (stores(provider), shop.lookups) == ([False] * 3, ["AB-1234", "CD-5678"])
    # OpenAI cannot look up an item that it has not stored, so each must come back whole.
    last = provider.requests[-1]
    reasoning = [item["encrypted_content"] for item in last["input"] if item.get("type") == "reasoning"]
    assert (reasoning, "previous_response_id" in last) == (["sealed 0", "sealed 1"], False)
    assert "item_reference" not in json.dumps(last)


@pytest.mark.parametrize("streamed", [True, False])
async def test_a_compatible_server_that_refuses_the_field_is_asked_without_it(provider, bot, shop, streamed):
    answer = completion("Hello." if streamed else '{"intent": "start", "target": "refund", "values": []}')
    provider.will(error(400, 'Unknown name "store": Cannot find field.'), answer, answer)
    options = {"instructions": "Help."} if streamed else {}
    chat = await bot(*([] if streamed else [shop.refund()]), model="openai-chat:x", **options)
    for conversation_id in ("c1", "c2"):
        assert (await chat.runtime.send(conversation_id, "cough up")).text == ("Hello." if streamed else ASK_ORDER)
    assert stores(provider) == [False, UNSET, UNSET]


async def test_the_responses_api_is_never_asked_without_it(provider, bot):
    provider.otherwise = error(400, "store must be true")
    await (await bot(model="openai:x", instructions="Help.")).send("a story")
    assert stores(provider) == [False]
