import asyncio

import anyio
import pytest

from flowkit import Agent, Flow, FlowkitError, Runtime, action, confirm, reply, tool
from tests.support.chat import of_type, refused
from tests.support.shop import ASK_REASON, CONFIRM, DONE

pytestmark = [pytest.mark.anyio, pytest.mark.each_store]


class Gate:
    """A flow that waits inside its first effect until it is let go."""

    def __init__(self):
        self.inside, self.release, self.calls = asyncio.Event(), asyncio.Event(), []
        self.flow = Flow("f", action("a", self.first), action("b", self.second), reply("r", "Done."), examples=["go"])

    async def first(self) -> None:
        self.inside.set()
        await self.release.wait()
        self.calls.append("first")

    async def second(self) -> None:
        self.calls.append("second")


@pytest.fixture
def gate():
    return Gate()


async def test_a_repeated_message_id_gets_the_first_result_and_cannot_serve_as_the_yes(chat, shop):
    first = await chat.send("ok refund AB-1234, damaged", message_id="m1")
    await chat.restart()
    assert await chat.send("ok refund AB-1234, damaged", message_id="m1") == first
    assert (first.text, shop.lookups, shop.refunds) == (CONFIRM, ["AB-1234"], [])
    assert await chat.events() == first.events


@pytest.mark.parametrize("key", [".", ".."])
async def test_a_conversation_id_that_no_url_could_reach_is_refused(chat, key):
    with refused("invalid_input", "part of a URL"):
        await chat.runtime.send(key, "hello")


async def test_copies_that_arrive_together_run_once(chat, shop):
    await chat.send("refund AB-1234, damaged")
    turns = await asyncio.gather(*(chat.send("yes", message_id="m") for _ in range(5)))
    assert ({turn.text for turn in turns}, len(shop.refunds)) == ({DONE}, 1)


async def test_messages_that_arrive_together_are_read_in_order(chat):
    turns = await asyncio.gather(chat.send("refund"), chat.send("AB-1234"), chat.send("cancel"))
    assert [turn.events[0].text for turn in sorted(turns, key=lambda turn: turn.events[0].seq)] == [
        "refund",
        "AB-1234",
        "cancel",
    ]
    assert ([turn.text for turn in turns[:2]], (await chat.state()).flow) == (["", ASK_REASON], None)


async def test_a_doubled_yes_does_not_answer_the_next_confirm(bot):
    chat = await bot(Flow("f", confirm("a", "First?"), confirm("b", "Second?"), reply("r", "Done.")))
    await chat.start()
    turns = await asyncio.gather(chat.send("yes"), chat.send("yes"))
    assert [turn.text for turn in turns] == ["Second?", "Second?"]


async def test_two_runtimes_take_turns(bot):
    inside = []

    @tool(read_only=True)
    async def look() -> int:
        inside.append(1)
        await asyncio.sleep(0.002)
        return len([inside.pop() for _ in list(inside)])

    flow = Flow("f", action("a", look), reply("r", "{{ a }}"), examples=["go"])
    one, two = await bot(flow), await bot(flow)
    turns = await asyncio.gather(*(chat.send("go") for chat in (one, two) * 10))
    assert {turn.text for turn in turns} == {"1"}
    events = await one.events()
    assert [event.seq for event in events] == list(range(1, len(events) + 1))


@pytest.mark.parametrize("how", ["task", "scope", "stream"])
async def test_a_caller_that_leaves_only_detaches(bot, gate, how):
    chat = await bot(gate.flow)
    if how == "stream":
        async with chat.runtime.stream("c1", "go"):
            await gate.inside.wait()
    elif how == "scope":
        async with anyio.create_task_group() as group:
            group.start_soon(chat.send, "go")
            await gate.inside.wait()
            group.cancel_scope.cancel()
    else:
        task = asyncio.create_task(chat.send("go"))
        await gate.inside.wait()
        task.cancel()
    asyncio.get_running_loop().call_later(0.02, gate.release.set)
    await chat.restart()
    assert gate.calls == ["first", "second"]
    assert (await chat.transcript()).endswith("bot: Done.")


@pytest.mark.parametrize("elsewhere", [False, True])
async def test_stop_halts_at_the_next_node_and_the_flow_goes_on_only_with_a_yes(bot, gate, elsewhere):
    chat = await bot(gate.flow)
    task = asyncio.create_task(chat.send("go"))
    await gate.inside.wait()
    async with Runtime(store=chat.url) as other:
        await asyncio.sleep(0.01)
        assert await (other if elsewhere else chat.runtime).stop("c1")
    gate.release.set()
    turn = await task
    assert (gate.calls, turn.status, of_type(turn.events, "error")) == (["first"], "active", [])
    assert not await chat.runtime.stop("c1")
    assert (await chat.say("yes")).endswith("Shall I carry on?")
    assert (await chat.say("yes"), gate.calls) == ("Done.", ["first", "second"])


async def test_a_full_queue_is_refused_at_once_and_what_was_accepted_is_answered(bot, gate):
    chat = await bot(gate.flow)
    tasks = [asyncio.create_task(chat.send("hello" if number else "go")) for number in range(101)]
    await gate.inside.wait()
    with pytest.raises(FlowkitError) as refusal:
        await chat.send("one too many")
    assert refusal.value.code == "queue_full"
    gate.release.set()
    assert all(turn.text for turn in await asyncio.gather(*tasks))
    assert "too many" not in await chat.transcript()


async def test_the_first_user_owns_the_conversation(chat):
    await chat.send("hello")
    await chat.send("I want a refund", user_id="ann", message_id="m")
    for attempt in (
        chat.send("AB-1234", user_id="bob"),
        chat.send("x", user_id="bob", message_id="m"),
        chat.start(user_id="bob"),
    ):
        with pytest.raises(FlowkitError) as refusal:
            await attempt
        assert refusal.value.code == "wrong_user"
    assert await chat.say("AB-1234", user_id="ann") == ASK_REASON


@pytest.mark.sqlite_only
async def test_forget_leaves_no_trace_on_disk(chat, tmp_path):
    await chat.runtime.send("kept", "hello")
    await chat.send("refund EF-9012, late", "my nickname is Zaphod " * 500, user_id="Trillian")
    await chat.runtime.forget("c1")
    assert await chat.runtime.inbox() == []
    with pytest.raises(FlowkitError, match="no conversation"):
        await chat.events()
    copy = await anyio.run_process(["cat", *tmp_path.iterdir()])
    assert not any(word in copy.stdout for word in (b"Zaphod", b"Trillian", b"EF-9012"))
    assert b"kept" in copy.stdout
    assert (await chat.send("I want a refund")).events[0].seq == 1


async def test_the_inbox_is_paged_oldest_first(chat):
    for number in range(5):
        await chat.runtime.send(f"c{number}", "get me a person")
    page = await chat.runtime.inbox(limit=2)
    await chat.runtime.resume("c1")
    rest = await chat.runtime.inbox(after=page[-1].id)
    assert [item.conversation_id for item in page + rest] == ["c0", "c1", "c2", "c3", "c4"]


async def test_a_runtime_says_when_it_is_not_open_or_has_no_agent(shop):
    runtime = Runtime(Agent("a", flows=[shop.refund()]), store="memory:")
    with pytest.raises(FlowkitError, match="async with"):
        await runtime.send("c1", "hello")
    async with Runtime(store="memory:") as desk:
        with pytest.raises(FlowkitError, match="no agent"):
            await desk.send("c1", "hello")


async def test_with_several_agents_a_conversation_starts_with_the_first(shop):
    async with Runtime([Agent("a"), Agent("b", flows=[shop.refund()])], store="memory:") as runtime:
        await runtime.send("c1", "hello")
        assert (await runtime.conversation("c1")).agent == "a"


async def test_a_no_that_was_sent_before_the_confirm_does_not_answer_it(bot):
    chat = await bot(Flow("f", confirm("k", "Keep it?", on_no="r"), reply("r", "Returned."), examples=["go"]))
    turns = await asyncio.gather(chat.send("go"), chat.send("no"))
    assert [turn.text for turn in turns] == ["Keep it?", "Keep it?"]
