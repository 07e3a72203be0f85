"""A message or an operator's action counts only for what its sender was looking at, and no outcome goes untold."""

import pytest

from flowkit import HUMAN, Flow, action, collect, confirm, reply, tool
from tests.support.chat import model, of_type, refused
from tests.support.shop import ASK_REASON, CONFIRM, DONE

pytestmark = [pytest.mark.anyio, pytest.mark.each_store]

DENIED = "That wasn't approved, so I haven't gone ahead."


def asked_in(turn):
    return [event.question_id for event in turn.events if event.question_id][-1]


async def test_a_yes_answers_only_the_confirm_that_the_customer_saw(chat, shop):
    seen = asked_in(await chat.send("refund AB-1234, late"))
    assert seen == (await chat.state()).question.id
    await chat.start(values={"order_id": "CD-5678", "reason": "late"})
    for stale in (seen, "", "nonsense"):
        turn = await chat.send("yes", question_id=stale)
        assert (turn.text, turn.events[0].text, shop.refunds) == ("Refund 75.00 for CD-5678?", "yes", [])
    assert await chat.say("yes", question_id=asked_in(turn)) == DONE


async def test_a_yes_that_was_meant_for_an_operator_confirms_nothing(chat, shop):
    seen = asked_in(await chat.send("refund AB-1234, late"))
    await chat.runtime.operator_reply("c1", "Shall I look into it?", by="dana")
    await chat.resume(continue_flow=True)
    async with chat.runtime.stream("c1", "yes please", question_id=seen) as events:
        assert [event.text async for event in events if event.role == "bot"] == [CONFIRM]
    assert shop.refunds == []


@pytest.mark.parametrize(("kind", "text"), [(int, "5"), (bool, "yes"), (str, "it was fine")])
async def test_nor_does_a_stale_message_answer_a_question_that_the_host_has_opened(bot, shop, kind, text):
    chat = await bot(shop.refund(), Flow("other", collect("c", model(answer=kind), ask="Well?")))
    seen = asked_in(await chat.send("I want a refund"))
    await chat.start("other")
    assert (await chat.say(text, text, question_id=seen), await chat.values()) == ("Well?", {})
    assert (await chat.send("I want a person", question_id=seen)).status == "held"


async def test_a_customer_may_type_ahead_but_not_past_a_confirm(chat, shop):
    said = [await chat.say(text, question_id="") for text in ("I want a refund", "AB-1234", "late", "yes")]
    assert (said[1:], shop.refunds) == ([ASK_REASON, CONFIRM, CONFIRM], [])


async def test_a_question_id_must_be_a_string(chat):
    with refused("invalid_input", "question id"):
        await chat.send("yes", question_id=7)


ACTIONS = {
    "resume": {},
    "take_over": {},
    "operator_reply": {"text": "Hello."},
    "assign": {"to": "flo"},
    "release": {},
}


@pytest.mark.parametrize("name", ACTIONS)
async def test_an_action_from_a_stale_page_leaves_a_later_hold_alone(chat, name):
    async def act(hold):
        return await getattr(chat.runtime, name)("c1", **ACTIONS[name], interrupt_id=hold.id)

    [first] = (await chat.send("I want a person")).interrupts
    await chat.resume()
    with refused("not_held"):
        await act(first)
    [second] = (await chat.runtime.take_over("c1", by="eli")).interrupts
    before = await chat.events()
    with refused("conflict", "which eli has"):
        await act(first)
    assert (await chat.events(), await chat.runtime.inbox()) == (before, [second])
    assert (await act(second)).events


@pytest.mark.parametrize(("verdict", "outcome"), [("approve", DONE), ("deny", DENIED)])
class TestAnOutcomeDuringAHold:
    @pytest.fixture
    async def chat(self, bot, shop):
        chat = await bot(shop.refund(pay=tool(approval=True)(shop.pay_refund)))
        await chat.send("refund AB-1234, late", "yes", "I want a person")
        return chat

    async def test_a_customer_who_is_still_in_the_queue_hears_it_at_once(self, chat, verdict, outcome):
        assert ((await chat.answer(verdict)).status, await chat.told()) == ("held", [outcome])
        await chat.resume()
        assert await chat.told() == [outcome]

    @pytest.mark.parametrize("letting_go", ["resume", "release"])
    async def test_an_operator_is_shown_it_and_it_is_sent_when_they_let_go(self, chat, verdict, outcome, letting_go):
        await chat.runtime.take_over("c1", by="dana")
        turn = await chat.answer(verdict)
        assert (turn.interrupts[0].withheld, await chat.told()) == ((outcome,), [])
        assert of_type(turn.events, "note")[-1].text.endswith(outcome)
        async with chat.desk() as desk:
            await getattr(desk, letting_go)("c1")
        assert await chat.told() == [outcome]
        if letting_go == "release":
            await chat.resume()
            assert await chat.told() == [outcome]


async def test_a_denial_that_goes_to_a_person_is_told_too(bot):
    flow = Flow(
        "f", action("a", tool(approval=True)(lambda: None), on_denied=HUMAN), confirm("c", "More?"), reply("r", "OK")
    )
    chat = await bot(flow)
    await chat.start()
    await chat.runtime.take_over("c1")
    await chat.answer("deny")
    assert (await chat.resume()).text == DENIED


async def test_a_yes_does_not_answer_a_confirm_that_could_not_be_delivered(bot, shop):
    async def deliver(delivery):
        raise ConnectionError

    chat = await bot(shop.refund(), deliver=deliver)
    await chat.start(values={"order_id": "AB-1234", "reason": "late"})
    await chat.wait()
    assert [await chat.say("yes"), await chat.say("yes")] == [CONFIRM, DONE]
