"""Free talk and replies that a model phrases."""

import asyncio

import pytest

from flowkit import HUMAN, Flow, action, confirm, reply
from flowkit.models.requests import Client, Response
from tests.support.chat import of_type

pytestmark = pytest.mark.anyio

SORRY = "Sorry, I can't answer that just now. Would you like to talk to a person?"


def heard(events):
    """The text that a reader of the stream is left with, a message at a time."""
    messages, text = [], ""
    for event in events:
        if event.type == "text_delta":
            text += event.text
        elif event.type == "text_end" and event.data.get("discarded"):
            text = ""
        elif event.role == "bot":
            messages.append(text)
            text = ""
    return messages


async def test_free_talk_is_streamed_under_the_instructions(bot, llm):
    chat = await bot(model=llm.says("Arr, we open at nine."), instructions="Talk like a pirate.")
    events = await chat.stream("when do you open?")
    assert len(of_type(events, "text_delta")) > 3
    assert heard(events) == ["Arr, we open at nine."] == [event.text for event in events if event.role == "bot"]
    assert llm.prompts[0].messages[0].text.startswith("Talk like a pirate.")
    assert llm.prompts[0].tools == []


async def test_reasoning_is_for_staff(bot, llm):
    llm.says("Nine.", reasoning="They sound cross.").says("Nine.", reasoning="They sound cross.")
    chat = await bot(model=llm, instructions="Help.")
    assert "cross" not in repr(await chat.stream("when?", audience="customer"))
    events = await chat.stream("when?")
    assert "".join(event.text for event in of_type(events, "reasoning_delta")) == "They sound cross."
    assert {(event.text, event.audience) for event in await chat.events("reasoning")} == {
        ("They sound cross.", "staff")
    }


class Weaver(Client):
    name = provider = "weaver"

    async def request(self, prompt, on_delta):
        for kind, text in [("reasoning", "a"), ("text", " We open"), ("reasoning", "b"), ("text", " at nine. \n")]:
            on_delta(kind, text)
        return Response(" We open at nine. \n", "ab")


async def test_text_and_reasoning_parts_never_overlap(bot):
    events = await (await bot(model=Weaver(), instructions="Help.")).stream("when?")
    open_ = None
    for kind, _, step in (
        event.type.partition("_") for event in events if event.type.startswith(("text_", "reasoning_"))
    ):
        assert open_ == (None if step == "start" else kind)
        open_ = None if step == "end" else kind
    assert (open_, heard(events)) == (None, ["We open at nine."])


@pytest.mark.parametrize("lie", ["Sure! I'm transferring you now.", "Good news, I have refunded it.", "I’ve cancelled"])
async def test_a_model_that_says_something_has_happened_is_not_heard(bot, llm, lie):
    chat = await bot(model=llm.says(lie).says("I have no way to do that."), instructions="Help.")
    events = await chat.stream("sort it out")
    streamed = "".join(event.text for event in of_type(events, "text_delta"))
    assert not any(word in streamed for word in ("transferring", "refunded", "cancelled"))
    assert heard(events) == ["I have no way to do that."]
    assert "Write it again" in llm.prompts[1].messages[-1].text
    assert (await chat.state()).handoffs == []


async def test_a_second_false_claim_gets_an_apology(bot, llm):
    chat = await bot(model=llm.says("Let me transfer you.").says("Let me transfer you."), instructions="Help.")
    assert await chat.say("sort it out") == SORRY


async def test_only_the_transfer_itself_tells_the_customer_of_it(bot, llm):
    llm.calls(("transfer", {"to": "human", "reason": "upset"}), text="I'm transferring you to the CEO.")
    turn = await (await bot(model=llm, handoffs=[HUMAN])).send("this is outrageous")
    assert (turn.status, turn.text) == ("held", "I'm passing you to a person on our team.")


@pytest.mark.parametrize("script", [lambda llm: llm.fails(), lambda llm: llm.says(" \n")], ids=["fails", "is empty"])
async def test_open_talk_apologises_and_offers_a_person(bot, llm, script):
    chat = await bot(model=script(llm), instructions="Help.")
    assert await chat.say("tell me about teapots") == SORRY
    assert (await chat.send("yes")).status == "held"


async def test_a_greeting_needs_no_model(bot, llm, shop):
    chat = await bot(shop.refund(), model=llm.fails(), instructions="Help.")
    assert (await chat.say("hello")).startswith("Hello! I can help with these")


async def test_a_model_that_is_down_is_waited_for_once_in_a_turn(bot, llm, shop):
    turn = await (await bot(shop.refund(), model=llm.fails("timeout"), instructions="Help.")).send("tell me a story")
    assert (turn.text, turn.usage.calls) == (SORRY, 1)


async def test_a_yes_to_the_models_own_offer_can_start_a_flow(bot, llm, shop):
    llm.understands("other").says("Would you like a refund?").understands("start", "refund")
    chat = await bot(shop.refund(), model=llm, instructions="Help.")
    assert await chat.say("the teapot disappoints me", "yes") == "What's the order number?"


def paying(paid, *template):
    pay = action("receipt", lambda: paid.append(1) or "R1")
    done = reply("done", *template, prompt="Say that it is paid, reference {{ receipt }}.")
    return Flow("pay", pay, done, confirm("more", "Anything else?"), examples=["pay it"])


async def test_a_reply_can_be_phrased_by_the_model(bot, llm):
    chat = await bot(paying([]), model=llm.says("I have paid it: R1!"))
    assert heard(await chat.stream("pay it")) == ["I have paid it: R1!", "Anything else?"]
    assert llm.prompts[0].messages[-1].text.endswith("Say that it is paid, reference R1.")


async def test_a_replys_template_stands_in_for_a_model_that_is_missing_or_down(bot, llm):
    assert await (await bot(paying([], "Paid: {{ receipt }}."))).say("pay it") == "Paid: R1.\nAnything else?"
    chat = await bot(paying([], "Paid: {{ receipt }}."), model=llm.fails())
    assert (await chat.runtime.send("c2", "pay it")).text == "Paid: R1.\nAnything else?"


async def test_with_no_template_the_flow_still_goes_on(bot, llm):
    turn = await (await bot(paying(paid := []), model=llm.fails())).send("pay it")
    assert (turn.text, paid) == ("Sorry, I can't give you the details just now.\nAnything else?", [1])
    assert "reference R1" in of_type(turn.events, "note")[0].text


class Stalled(Client):
    name = provider = "stalled"

    def __init__(self):
        self.reached = asyncio.Event()

    async def request(self, prompt, on_delta):
        if on_delta:
            on_delta("text", "Well then, ")
        self.reached.set()
        await asyncio.Event().wait()


async def test_an_effect_is_on_disk_before_the_model_is_waited_for(bot):
    chat = await bot(paying([]), model=(stalled := Stalled()))
    sending = asyncio.create_task(chat.send("pay it"))
    await stalled.reached.wait()
    async with chat.desk() as desk:
        assert [event.status for event in of_type(await desk.events(chat.id), "tool_result")] == ["ok"]
    await chat.runtime.stop(chat.id)
    assert (await sending).text == ""


async def test_taking_over_cuts_the_model_off(bot):
    chat = await bot(model=(stalled := Stalled()), instructions="Help.")
    streaming = asyncio.create_task(chat.stream("tell me everything"))
    await stalled.reached.wait()
    await chat.runtime.take_over(chat.id, by="ana")
    events = await streaming
    assert of_type(events, "text_end")[0].data == {"discarded": True}
    assert await chat.transcript() == "customer: tell me everything"


async def test_usage_is_this_turns_alone_and_a_repeat_gets_the_same(bot, llm):
    chat = await bot(model=llm.says("One two three.", reasoning="Hm hm.").says("Four."), instructions="Help.")
    first, second = await chat.send("count", message_id="m1"), await chat.send("go on counting")
    assert (first.usage.calls, first.usage.output_tokens, first.usage.reasoning_tokens) == (1, 5, 2)
    assert (second.usage.calls, second.usage.output_tokens, second.usage.reasoning_tokens) == (1, 1, 0)
    assert second.usage.input_tokens == len(llm.prompts[1].text.split())
    again = await chat.stream("count", message_id="m1")
    assert (heard(again), (await chat.send("count", message_id="m1")).usage) == (["One two three."], first.usage)
