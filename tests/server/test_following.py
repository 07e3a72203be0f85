"""A client that sends one message at a time can say which will follow, so that they are read as one."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from flowkit import Block
from flowkit.server import create_app
from tests.support.parcels import ADDRESS, SEND_IT, WHOLE, move
from tests.support.serving import ANA, SECRET, hosting
from tests.support.shop import CONFIRM

pytestmark = [pytest.mark.anyio, pytest.mark.each_store]


@pytest.fixture
async def serve(bot, shop):
    async with AsyncExitStack() as stack:

        async def start(**options):
            chat = await bot(move(), shop.refund(), **options)
            site = create_app(chat.runtime, staff_keys={"ana": ANA}, token_secret=SECRET)
            chat.http = await stack.enter_async_context(hosting(site))
            return chat

        yield start


async def post(chat, text, *following, key=None, **more):
    body = {"text": text, "following": [{"id": other[:20], "text": other} for other in following], **more}
    headers = {"authorization": f"Bearer {ANA}", "idempotency-key": key or text}
    return (await chat.http.post("/v1/conversations/c1/messages", json=body, headers=headers)).json()


async def test_the_parts_may_go_to_different_servers_and_be_sent_twice(serve):
    servers = [await serve(), await serve()]
    await servers[0].send("change my address")
    turns = [await post(servers[copy], *ADDRESS[at:]) for at in range(4) for copy in (at % 2, 1 - at % 2)]
    assert [turn["text"] for turn in turns] == [""] * 6 + [SEND_IT] * 2
    assert turns[0]["pending"]


async def test_parts_that_are_posted_at_once_make_one_answer_however_they_race(serve):
    chat = await serve()
    await chat.send("change my address")
    asked = (await chat.state()).question.id
    await asyncio.gather(*(post(chat, text, question_id=asked) for text in ADDRESS))
    state = await chat.state()
    assert (state.status, sorted(state.values["address"].split("\n"))) == ("active", sorted(ADDRESS))


async def test_if_the_last_part_never_comes_the_rest_are_answered_after_a_restart(serve):
    chat = await serve()
    await chat.send("change my address")
    for at in range(4):
        await post(chat, *ADDRESS[at:], "England")
    await chat.restart()
    assert await chat.told() == []
    await chat.wait(seconds=5)
    assert await chat.told() == [SEND_IT]


async def test_if_another_message_comes_instead_the_rest_are_answered_before_it(serve):
    chat = await serve(deliver=None)
    await chat.send("change my address")
    await post(chat, WHOLE, "England", key="first")
    assert await chat.say("yes") == f"{SEND_IT}\n{SEND_IT}"


async def test_a_yes_that_waited_for_a_message_which_never_came_pays_nothing(serve, shop):
    chat = await serve()
    await chat.send("refund AB-1234, late")
    await post(chat, "yes", "wait, no")
    await chat.wait(seconds=5)
    assert (await chat.told(), shop.refunds) == ([CONFIRM], [])


async def test_a_part_that_is_blocked_after_all_costs_none_of_the_others(serve):
    chat = await serve(input_guards=[lambda text: Block("abuse") if "idiot" in text else None])
    await chat.send("change my address")
    await post(chat, WHOLE, "England", key="first")
    assert (await post(chat, "you idiot", key="England"))["text"].startswith(SEND_IT)
    assert await chat.values() == {"address": WHOLE}


async def test_nothing_waits_for_a_message_that_will_be_refused(serve):
    chat = await serve(max_message_length=50)
    await chat.send("change my address")
    assert (await post(chat, WHOLE, "x" * 51, key="first"))["text"] == SEND_IT
