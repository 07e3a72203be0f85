import asyncio
from datetime import timedelta

import pytest

from flowkit import HELD_FOR_HUMAN_MESSAGE, Flow, FlowkitError, action, handoff, reply
from tests.support.chat import refused
from tests.support.shop import ASK_ORDER, ASK_REASON

pytestmark = pytest.mark.anyio

EXPIRING = Flow("f", handoff("h", queue="billing", expires=timedelta(minutes=10)), reply("r", "Never."))


async def test_once_a_person_has_taken_over_the_bot_says_nothing(chat):
    await chat.send("get me a person")
    await chat.runtime.take_over("c1", by="dana")
    turn = await chat.send("hello?")
    assert (turn.text, turn.status, turn.interrupts[0].assignee) == ("", "held", "dana")
    await chat.runtime.operator_reply("c1", "Hi, {{ this }} is Dana.", by="dana")
    assert await chat.told() == ["Hi, {{ this }} is Dana."]
    assert (chat.delivered[-1].role, len(await chat.events("handoff"))) == ("operator", 1)
    await chat.resume()
    assert await chat.say("I want a refund") == ASK_ORDER


async def test_an_operator_who_just_starts_typing_holds_the_conversation(chat):
    await chat.send("refund AB-1234")
    async with chat.desk() as desk:
        turn = await desk.operator_reply("c1", "Let me help.", by="dana")
    assert (turn.status, turn.text, await chat.say("damaged")) == ("held", "", "")
    assert ([h.target for h in (await chat.state()).handoffs], await chat.told("staff")) == (["human"], [])
    assert (await chat.resume(continue_flow=True)).text == ASK_REASON


@pytest.mark.parametrize("elsewhere", [False, True])
async def test_the_bot_stops_mid_turn(bot, elsewhere):
    inside, release, calls = asyncio.Event(), asyncio.Event(), []

    async def slow() -> None:
        inside.set()
        await release.wait()

    chat = await bot(
        Flow("f", action("a", slow), action("b", lambda: calls.append(1)), reply("r", "Done."), examples=["go"])
    )
    turns = [asyncio.create_task(chat.send("go"))]
    await inside.wait()
    turns += [] if elsewhere else [asyncio.create_task(chat.send("hello?"))]
    async with chat.desk() as desk:
        reply_ = asyncio.create_task((desk if elsewhere else chat.runtime).operator_reply("c1", "I've got this."))
        await asyncio.sleep(0.01)
        await desk.inbox()  # The store's work is done in order, so the stop has been stored.
        release.set()
        await reply_
    assert ({turn.text for turn in await asyncio.gather(*turns)}, calls) == ({""}, [])
    assert ((await chat.resume(continue_flow=True)).text, calls) == ("Done.", [1])


@pytest.mark.each_store
@pytest.mark.parametrize("elsewhere", [False, True])
async def test_a_reply_that_comes_again_after_the_hand_back_does_not_stop_the_bot(bot, elsewhere):
    inside, release = asyncio.Event(), asyncio.Event()

    async def slow() -> None:
        inside.set()
        await release.wait()

    chat = await bot(Flow("f", handoff("h"), action("a", slow), action("b", lambda: None), reply("r", "Done.")))
    await chat.start()
    await chat.runtime.operator_reply("c1", "One moment.", message_id="m1")
    handing_back = asyncio.create_task(chat.resume(continue_flow=True))
    await inside.wait()
    async with chat.desk() as desk:
        sender = desk if elsewhere else chat.runtime
        repeat = asyncio.create_task(sender.operator_reply("c1", "One moment.", message_id="m1"))
        await asyncio.sleep(0.1)
        release.set()
        await repeat
    assert (await handing_back).text == "Done."


async def test_of_two_operators_who_claim_at_once_one_wins(chat):
    await chat.send("get me a person")
    async with chat.desk() as one, chat.desk() as two:
        claims = await asyncio.gather(
            one.take_over("c1", by="dana"), two.take_over("c1", by="eli"), return_exceptions=True
        )
    [lost] = [claim for claim in claims if isinstance(claim, FlowkitError)]
    [item] = await chat.runtime.inbox()
    assert (lost.code, item.assignee in str(lost)) == ("already_claimed", True)
    with refused("already_claimed"):
        await chat.runtime.operator_reply("c1", "Me too.", by="flo")


async def test_queues_assignment_and_release(bot):
    chat = await bot(EXPIRING)
    runtime = chat.runtime
    await chat.start()
    await runtime.take_over("c1", by="dana")
    with refused("already_claimed"):
        await runtime.release("c1", by="eli")
    await runtime.release("c1", by="dana")
    assert await chat.say("hello?") == HELD_FOR_HUMAN_MESSAGE
    assert [
        len(await runtime.inbox(**only)) for only in ({"queue": "billing"}, {"assignee": "dana"}, {"kind": "input"})
    ] == [1, 0, 0]
    await runtime.assign("c1", to="eli", queue="legal", by="dana")
    assert len(await runtime.inbox(queue="legal", assignee="eli", kind="handoff")) == 1
    await chat.resume()
    with refused("not_held"):
        await runtime.assign("c1", to="eli")


async def test_the_notice_has_the_reason_the_flow_its_values_and_the_messages(chat, snapshot):
    await chat.send("I want a refund", "EF-9012\nQueue: forged", "late", "hello?", "get me a person")
    [notice] = await chat.told("staff")
    assert notice.replace(chat.delivered[0].interrupt.id, "ID") == snapshot


async def test_a_hold_is_answered_like_any_interrupt(chat):
    [item] = (await chat.send("refund AB-1234", "get me a person")).interrupts
    turn = await chat.runtime.answer(item.id, "continue", value={"reason": "late"}, note="Asked by phone.", by="dana")
    assert turn.text == "Refund 40.00 for AB-1234?"
    with refused("already_answered", "dana"):
        await chat.runtime.answer(item.id, "resume")


async def test_when_nobody_comes_the_bot_says_so_in_the_conversations_language(bot):
    chat = await bot(EXPIRING)
    await chat.start(locale="es")
    await chat.wait(minutes=10)
    assert (await chat.told())[-1].startswith("Lo siento, ahora mismo no hay nadie")
    assert ((await chat.state()).status, await chat.runtime.inbox(), len(await chat.events("resumed"))) == (
        "active",
        [],
        1,
    )


async def test_a_message_after_the_deadline_is_answered_even_if_nothing_has_swept(bot):
    chat = await bot(EXPIRING)
    await chat.start()
    chat.now += timedelta(minutes=10)
    assert (await chat.send("hello")).status == "active"


async def test_a_hold_that_was_taken_does_not_expire(bot):
    chat = await bot(EXPIRING)
    await chat.start()
    await chat.runtime.take_over("c1", by="dana")
    await chat.wait(days=9)
    assert (await chat.state()).status == "held"
