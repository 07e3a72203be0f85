import asyncio
import functools
import json
import sys
import threading

import pytest

from flowkit import END, HANDOFF_TO_HUMAN_MESSAGE, Flow, ToolContext, action, reply, tool
from tests.support.chat import MONDAY, of_type, refused
from tests.support.shop import Order, Receipt

pytestmark = pytest.mark.anyio


def flow_of(function, **options):
    return Flow("f", action("a", function, **options), reply("done", "Done.", next=END), reply("sorry", "Sorry."))


async def test_a_sync_tool_does_not_block_the_event_loop(bot):
    release, inside = threading.Event(), threading.Event()

    def slow() -> bool:
        inside.set()
        return release.wait(30)

    chat = await bot(Flow("f", action("a", slow), reply("r", "{{ a }}")))
    turn = asyncio.create_task(chat.start())
    await asyncio.to_thread(inside.wait, 30)
    assert (await chat.runtime.send("other", "hello")).text
    release.set()
    assert (await turn).text == "yes"


async def test_the_context_says_who_where_and_when(bot):
    seen = []

    async def look(ctx: ToolContext) -> None:
        seen.append((ctx.conversation_id, ctx.user_id, ctx.deps, ctx.now, ctx.now.hour, ctx.idempotency_key))

    chat = await bot(flow_of(look), deps="db", timezone="Asia/Tokyo")
    await chat.start(user_id="u1")
    await chat.start()
    assert [entry[:5] for entry in seen] == [("c1", "u1", "db", MONDAY, 19)] * 2
    assert seen[0][5] != seen[1][5]


@pytest.mark.parametrize("sync", [True, False])
async def test_an_interim_message_is_streamed_while_the_tool_runs(bot, sync):
    heard = threading.Event()

    def slow(ctx: ToolContext) -> None:
        ctx.say("One {{ moment }}.")
        assert heard.wait(30)

    async def slow_async(ctx: ToolContext) -> None:
        await ctx.say("One {{ moment }}.")
        assert await asyncio.to_thread(heard.wait, 30)

    chat = await bot(Flow("f", action("a", slow if sync else slow_async), reply("r", "Done."), examples=["go"]))
    said = []
    async with chat.runtime.stream("c1", "go") as events:
        async for event in events:
            if event.role == "bot":
                said.append((event.text, event.interim))
                heard.set()
    assert said == [("One {{ moment }}.", True), ("Done.", False)]


async def test_any_callable_is_a_tool(bot):
    class Client:
        async def __call__(self) -> int:
            return 1

    async def add(x: int, y: int) -> int:
        return x + y

    flow = Flow(
        "f",
        action("x", Client()),
        action("b", functools.partial(add, y=2)),
        action("c", lambda b: add(b, 3)),
        reply("r", "{{ c }}"),
    )
    assert (await (await bot(flow)).start()).text == "6"


async def test_an_exception_is_told_to_staff_and_takes_on_error(bot):
    def explode() -> None:
        raise KeyError("s3cret \ud800")

    turn = await (await bot(flow_of(explode, on_error="sorry"))).start()
    [error] = of_type(turn.events, "error")
    assert (error.audience, "s3cret" in error.text) == ("staff", True)
    assert (turn.text, turn.status) == ("Sorry, something went wrong on my side. Sorry.", "active")


async def test_a_read_only_tool_that_times_out_is_an_ordinary_error(bot):
    @tool(read_only=True, timeout=0.01)
    async def stuck() -> None:
        await asyncio.Event().wait()

    turn = await (await bot(flow_of(stuck, on_error="sorry"))).start()
    assert (turn.text.endswith("Sorry."), turn.interrupts) == (True, [])


async def test_an_effect_that_times_out_has_an_unknown_outcome_and_is_never_run_again(bot, shop):
    release, calls = threading.Event(), []

    @tool(timeout=0.05)
    def pay(order: Order, ctx: ToolContext) -> Receipt:
        calls.append(order.id)
        release.wait(30)
        ctx.say("Too late to be heard.")

    chat = await bot(shop.refund(pay=pay))
    turn = await chat.send("refund AB-1234, late", "yes")
    release.set()
    [item] = await chat.runtime.inbox()
    assert (turn.status, item.kind, item.tool, item.arguments["order"]["id"]) == (
        "waiting",
        "failure",
        "pay",
        "AB-1234",
    )
    assert not of_type(turn.events, "error")
    for again in (["yes"], ["I want a refund"], ["refund AB-1234, damaged", "yes"]):
        assert "still checking" in await chat.say(*again)
    await chat.send("get me a person")
    assert (await chat.resume()).status == "waiting"
    assert (calls, [other.id for other in await chat.runtime.inbox()]) == (["AB-1234"], [item.id])
    assert "Too late" not in await chat.transcript()
    assert await chat.say("refund CD-5678, late") == "Refund 75.00 for CD-5678?"


@pytest.mark.parametrize(("stalls", "status"), [(1, "active"), (9, "waiting")])
async def test_an_idempotent_tool_that_times_out_runs_again_with_the_same_key(bot, stalls, status):
    keys = []

    @tool(idempotent=True, timeout=0.02)
    async def book(ctx: ToolContext) -> None:
        keys.append(ctx.idempotency_key)
        if len(keys) <= stalls:
            await asyncio.Event().wait()

    turn = await (await bot(flow_of(book))).start()
    assert (turn.status, len(keys), len(set(keys))) == (status, min(stalls + 1, 3), 1)


async def test_a_tool_that_ignores_cancellation_cannot_keep_the_turn(bot):
    release = asyncio.Event()

    @tool(timeout=0.01)
    async def stubborn() -> None:
        try:
            await release.wait()
        except asyncio.CancelledError:
            await release.wait()

    assert (await (await bot(flow_of(stubborn))).start()).status == "waiting"
    release.set()


async def test_a_tool_cannot_end_the_process(bot):
    assert (await (await bot(flow_of(lambda: sys.exit(1)))).start()).status == "waiting"


@pytest.mark.parametrize(
    "result",
    ["x" * 300_000, object(), "\ud800", json.loads("[" * 198 + "]" * 198)],
    ids=["large", "object", "surrogate", "deep"],
)
async def test_an_effect_whose_result_cannot_be_kept_goes_to_a_person_and_never_runs_again(bot, result):
    calls = []
    chat = await bot(flow_of(lambda: calls.append(1) or result, on_error="sorry"))
    turn = await chat.start()
    assert turn.text.endswith(HANDOFF_TO_HUMAN_MESSAGE) and "ran, but" in of_type(turn.events, "error")[0].text
    assert turn.text.startswith("That has gone through")
    with refused("conflict", "supply its result as the value 'a'"):
        await chat.resume(continue_flow=True)
    assert (await chat.resume(continue_flow=True, values={"a": "short"})).text == "Done."
    assert calls == [1]


async def test_an_argument_of_the_wrong_type_never_reaches_the_tool(bot):
    calls = []

    def pay(amount: int) -> None:
        calls.append(amount)

    turn = await (await bot(flow_of(pay, args={"amount": "'lots'"}))).start()
    assert (calls, "'amount'" in of_type(turn.events, "error")[0].text) == ([], True)
