"""What a model sees of the past, working memory, and the summaries that are written after a turn."""

import asyncio

import pytest
from pydantic import SecretStr

from flowkit import Flow, ToolContext, action, reply, tool
from flowkit.models.requests import Client, ModelFailure, Response
from tests.support.chat import of_type

pytestmark = pytest.mark.anyio


class Parrot(Client):
    """Its summaries come only when `go` is set."""

    name = provider = "parrot"

    def __init__(self, summary="They like teapots."):
        self.prompts, self.summary, self.go, self.writing = [], summary, asyncio.Event(), asyncio.Event()
        self.go.set()

    async def request(self, prompt, on_delta):
        self.prompts.append(prompt)
        if prompt.purpose != "summarise":
            return Response("Quite so.")
        self.writing.set()
        await self.go.wait()
        if self.summary is None:
            raise ModelFailure("rejected", "no")
        return Response(self.summary)

    def asked(self, purpose):
        return [prompt for prompt in self.prompts if prompt.purpose == purpose]


async def chatter(chat, count, filler=""):
    for number in range(count):
        turn = await chat.send(f"fact <{number}> {filler}")
        await chat.runtime.run_due()
    return turn


@pytest.mark.parametrize("filler", ["", "tea " * 400], ids=["short", "long"])
async def test_every_message_is_in_the_window_or_has_been_summarised_once(bot, filler):
    chat = await bot(model=(parrot := Parrot()), instructions="Chat.")
    turn = await chatter(chat, 60, filler)
    last = parrot.asked("talk")[-1]
    earlier = [prompt for prompt in parrot.prompts[: parrot.prompts.index(last)] if prompt.purpose == "summarise"]
    assert [sum(f"<{n}>" in prompt.text for prompt in (*earlier, last)) for n in range(60)] == [1] * 60
    assert ("They like teapots." in last.messages[0].text, len(last.text) < 18_000, turn.usage.calls) == (True, True, 1)
    assert "Summary so far" in earlier[-1].text


async def test_the_window_stays_bounded_when_no_summary_can_be_made(bot):
    await chatter(await bot(model=(parrot := Parrot(None)), instructions="Chat."), 80)
    assert len(parrot.asked("talk")[-1].messages) == len(parrot.asked("talk")[50].messages) < 70


async def test_a_summary_holds_up_no_turn(bot):
    chat = await bot(model=(parrot := Parrot()), instructions="Chat.", max_history=500)
    parrot.go.clear()
    await chat.send("tea " * 50, "milk " * 50)
    await parrot.writing.wait()
    assert await chat.say("still there?") == "Quite so."
    parrot.go.set()


async def test_a_summary_of_a_forgotten_conversation_does_not_land_in_a_new_one(bot):
    chat = await bot(model=(parrot := Parrot()), instructions="Chat.", max_history=500)
    parrot.go.clear()
    await chat.send("tea " * 50, "milk " * 50)
    await parrot.writing.wait()
    await chat.runtime.forget(chat.id)
    await chat.send("new here")
    parrot.go.set()
    await chatter(chat, 2)
    assert "teapots" not in parrot.asked("talk")[-1].text


async def test_an_overflow_is_compacted_and_tried_once_more(bot, llm):
    chat = await bot(model=llm, instructions="Chat.")
    for _ in range(10):
        llm.says("Quite so.")
    await chatter(chat, 10, "tea " * 50)
    llm.fails("overflow").says("Yes.").summarises("Much tea.").says("Indeed.")
    assert await chat.say("is that all?") == "Yes."
    full, compact = llm.prompts[10:12]
    assert (len(compact.text) < len(full.text) / 2, compact.messages[-1].text) == (True, "is that all?")
    await chat.runtime.run_due()
    await chat.send("sure?")
    assert ("Much tea." in llm.prompts[-1].text, "<0>" in llm.prompts[-1].text) == (True, False)


async def test_a_second_overflow_gets_an_apology(bot, llm):
    chat = await bot(model=llm.fails("overflow").fails("overflow"), instructions="Chat.")
    assert (await chat.say("tea " * 7000)).startswith("Sorry, I can't answer")


async def test_after_a_resume_the_model_sees_what_the_operator_said_and_that_it_is_its_turn(bot, llm):
    chat = await bot(model=llm.says("It's on its way."), instructions="Help.")
    await chat.send("I want a person")
    await chat.runtime.operator_reply(chat.id, "I've sent a new kettle.", by="ana")
    await chat.resume(summary="Replacement sent.")
    await chat.send("when will it come?")
    [prompt] = [prompt for prompt in llm.prompts if prompt.purpose == "talk"]
    system = " ".join(said.text for said in prompt.messages if said.role == "system")
    assert all(text in system for text in ("I've sent a new kettle.", "Replacement sent.", "your turn again"))


async def test_a_hold_does_not_wait_for_its_summary(bot):
    chat = await bot(model=(parrot := Parrot("They want a person.")))
    parrot.go.clear()
    turn = await chat.send("I want a person")
    await parrot.writing.wait()
    assert [item.summary for item in await chat.runtime.inbox()] == [None]
    assert (turn.status, turn.usage.calls, (await chat.send("hello?")).usage.calls) == ("held", 0, 0)
    await chat.runtime.take_over(chat.id, by="ana")
    parrot.go.set()
    assert len(await chat.told("staff")) == 1
    assert [(item.summary, item.assignee) for item in await chat.runtime.inbox()] == [("They want a person.", "ana")]
    assert [event.audience for event in await chat.events("summary")] == ["staff"]


async def test_a_hold_outlasts_a_summary_that_fails(bot):
    chat = await bot(model=Parrot(None))
    await chat.send("I want a person")
    await chat.runtime.run_due()
    assert [item.summary for item in await chat.runtime.inbox()] == [None]
    assert [event.status for event in await chat.events("model_call")] == ["rejected"]


async def test_a_summary_that_comes_after_the_resume_reopens_nothing(bot):
    chat = await bot(model=(parrot := Parrot()))
    parrot.go.clear()
    await chat.send("I want a person")
    await chat.resume()
    parrot.go.set()
    await chat.runtime.run_due()
    assert (await chat.runtime.inbox(), await chat.events("summary")) == ([], [])


def keep(key: str, value: str | None, scope: str, ctx: ToolContext) -> None:
    ctx.remember(key, value, scope=scope)


def keeping(key, value, scope):
    return "keep", {"key": key, "value": value, "scope": scope}


async def test_memory_is_kept_for_the_conversation_or_the_user_and_erased_by_forget(bot, llm):
    chat = await bot(model=llm, tools=[keep])

    async def known(conversation_id, user_id):
        llm.says("Hi.")
        await chat.runtime.send(conversation_id, "what do you know?", user_id=user_id)
        return [word for word in ("kettle", "Annie") if f'": "{word}"' in llm.prompts[-1].text]

    llm.calls(keeping("topic", "kettle", "conversation"), keeping("name", "Annie", "user")).says("Noted.")
    await chat.send("note this", user_id="ann")
    await chat.restart()
    assert (await known("c1", "ann"), await known("c2", "ann"), await known("c3", "bob")) == (
        ["kettle", "Annie"],
        ["Annie"],
        [],
    )
    await chat.runtime.forget("c1")
    assert (await known("c1", "ann"), await known("c2", "ann")) == ([], [])


def writing(write):
    @tool(read_only=True)
    def read(ctx: ToolContext) -> dict:
        return dict(ctx.memory)

    return Flow("f", action("w", write, on_error="r"), action("r", read), reply("say", "{{ r | tojson }}"))


async def test_tools_read_what_tools_wrote_and_none_removes_it(bot):
    def write(ctx: ToolContext) -> None:
        ctx.remember("a", 1)
        ctx.remember("b", [2], scope="user")
        ctx.remember("a", None)

    assert (await (await bot(writing(write))).start()).text == '{"b": [2]}'


@pytest.mark.parametrize(
    ("key", "value", "scope", "why"),
    [
        ("pin", SecretStr("1234"), "user", "cannot hold a secret"),
        ("big", "x" * 7_995, "conversation", "Remove some keys"),
        ("", 1, "user", "not blank"),
        ("a", 1, "world", "scope must be"),
        ("a", object(), "user", "plain data"),
    ],
)
async def test_what_memory_cannot_hold_fails_the_tool_and_keeps_nothing(bot, key, value, scope, why):
    def write(ctx: ToolContext) -> None:
        ctx.remember("first", 1)
        ctx.remember(key, value, scope=scope)

    turn = await (await bot(writing(write))).start(user_id="ann")
    assert (turn.text.endswith("{}"), why in of_type(turn.events, "error")[0].text) == (True, True)
