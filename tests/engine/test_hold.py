import asyncio

import pytest

from flowkit import (
    HANDOFF_TO_HUMAN_MESSAGE,
    HELD_FOR_HUMAN_MESSAGE,
    HUMAN,
    Flow,
    FlowkitError,
    Runtime,
    ToolContext,
    action,
    confirm,
    decide,
    handoff,
    reply,
)
from tests.support.chat import MONDAY, of_type
from tests.support.shop import ASK_ORDER, ASK_REASON, CONFIRM, DONE, Order, Receipt

pytestmark = pytest.mark.anyio


def ask_for_person(ctx: ToolContext) -> None:
    ctx.say("Let me see.")
    ctx.handoff("the tool wants one")
    ctx.handoff("and again")


def explode() -> None:
    raise RuntimeError("password=hunter2")


def ask_and_explode(ctx: ToolContext) -> None:
    ctx.handoff()
    explode()


WAYS = {
    "node": [handoff("h")],
    "tool": [action("a", ask_for_person), reply("never", "Never said.")],
    "next": [action("a", lambda: None, next=HUMAN)],
    "branch": [decide("d", {HUMAN: "true"})],
    "error": [action("a", explode)],
    "tool and node": [action("a", ask_for_person), handoff("h", queue="billing")],
    "tool and error": [action("a", ask_and_explode)],
}


@pytest.mark.parametrize("message", ["go", "go, and get me a person"])
@pytest.mark.parametrize("way", WAYS)
async def test_every_way_to_a_person_is_one_event_one_entry_and_one_notice(bot, way, message):
    chat = await bot(Flow("f", *WAYS[way], examples=["go"]))
    turn = await chat.send(message)
    assert turn.status == "held"
    assert turn.text.count(HANDOFF_TO_HUMAN_MESSAGE) == 1
    assert "hunter2" not in turn.text and "Never" not in turn.text
    assert await chat.say("get me a person") == HELD_FOR_HUMAN_MESSAGE
    [event] = await chat.events("handoff")
    [entry] = (await chat.state()).handoffs
    assert (entry.source, entry.target, entry.reason, entry.at) == ("support", "human", event.reason, MONDAY)
    assert [item.id for item in await chat.runtime.inbox()] == [item.id for item in turn.interrupts]
    assert [item.kind for item in turn.interrupts] == ["handoff"]


async def test_a_turn_that_has_spoken_adds_no_notice(bot):
    chat = await bot(Flow("f", handoff("h", say="Billing will help.", queue="billing")))
    turn = await chat.start()
    assert (turn.text, turn.interrupts[0].queue) == ("Billing will help.", "billing")


async def test_an_apology_is_always_followed_by_the_notice(bot):
    chat = await bot(Flow("f", reply("r", "Checking."), action("a", explode)))
    assert (await chat.start()).text.endswith(HANDOFF_TO_HUMAN_MESSAGE)


async def test_staff_get_the_reason_the_values_and_the_recent_messages(chat):
    await chat.send("I want a refund", "EF-9012", "late")
    [item] = await chat.runtime.inbox()
    assert (item.conversation_id, item.message, item.flow) == ("c1", "large refund", "refund")
    assert item.values["order"] == {"id": "EF-9012", "total": "2000.00"}
    assert [m["text"] for m in item.recent] == [
        "I want a refund",
        ASK_ORDER,
        "EF-9012",
        ASK_REASON,
        "late",
        HANDOFF_TO_HUMAN_MESSAGE,
    ]


async def test_held_messages_are_stored_and_answered_but_never_read(chat, shop):
    await chat.send("get me a person")
    lines = ["I want a refund", "AB-1234, damaged", "yes"]
    for line in lines:
        turn = await chat.send(line)
        assert (turn.text, turn.status) == (HELD_FOR_HUMAN_MESSAGE, "held")
    assert HELD_FOR_HUMAN_MESSAGE != HANDOFF_TO_HUMAN_MESSAGE
    await chat.restart()
    await chat.resume()
    assert await chat.say("I want a refund") == ASK_ORDER
    assert [e.text for e in await chat.events("message") if e.role == "customer"][1:4] == lines
    assert shop.lookups == shop.refunds == []


async def test_a_resume_records_itself_keeps_the_summary_and_drops_the_flow(chat, shop):
    await chat.send("refund AB-1234, damaged", "I want a person")
    turn = await chat.resume(summary="Paid by hand.", by="dana")
    assert [(e.type, e.text) for e in turn.events] == [("resumed", ""), ("note", "Paid by hand."), ("done", "")]
    assert (turn.status, await chat.values(), await chat.runtime.inbox()) == ("active", {}, [])
    await chat.send("yes")
    assert shop.refunds == []


async def test_resuming_what_is_not_held_is_refused_and_changes_nothing(chat):
    await chat.send("get me a person")
    await chat.resume(summary="first")
    await chat.send("refund AB-1234, damaged")
    before = await chat.events()
    with pytest.raises(FlowkitError) as refusal:
        await chat.resume(summary="second")
    assert refusal.value.code == "not_held"
    assert await chat.events() == before
    assert await chat.say("yes") == DONE


async def test_a_message_the_instant_after_a_resume_is_answered_by_the_bot(chat):
    await chat.send("get me a person")
    _, turn = await asyncio.gather(chat.resume(), chat.send("I want a refund"))
    assert turn.text == ASK_ORDER


async def test_a_held_conversation_cannot_be_started(chat):
    await chat.send("get me a person")
    with pytest.raises(FlowkitError) as refusal:
        await chat.start()
    assert refusal.value.code == "held"


async def test_continuing_goes_on_after_the_handoff_node(chat):
    await chat.send("refund EF-9012, late")
    assert (await chat.resume(continue_flow=True)).text == "Refund 2,000.00 for EF-9012?"
    assert await chat.say("yes") == DONE


async def test_continuing_asks_the_open_question_again_unless_the_operator_answers_it(chat):
    await chat.send("refund AB-1234", "I want a person")
    assert (await chat.resume(continue_flow=True)).text == ASK_REASON
    await chat.send("I want a person")
    assert (await chat.resume(continue_flow=True, values={"reason": "late"})).text == CONFIRM


async def test_a_value_that_the_operator_corrects_redoes_what_was_looked_up_with_it(chat, shop):
    await chat.send("refund EF-9012, late")
    assert (await chat.resume(continue_flow=True, values={"order_id": "AB-1234"})).text == CONFIRM
    await chat.send("yes")
    assert shop.refunds == [("AB-1234", "late")]


@pytest.mark.parametrize(
    "values",
    [{"reason": "bored"}, {"raeson": "late"}, {"order": {"id": 1}}, {"reason": None}, {"receipt": {"id": "R"}}, [1]],
)
async def test_values_that_do_not_fit_are_refused_and_the_hold_stays(chat, values):
    await chat.send("refund EF-9012, late")
    before = await chat.events()
    with pytest.raises(FlowkitError) as refusal:
        await chat.resume(continue_flow=True, values=values)
    assert refusal.value.code == "invalid_value"
    assert ((await chat.state()).status, await chat.events()) == ("held", before)


async def test_after_an_error_continuing_tries_again_or_takes_the_operators_result(bot, shop):
    tries = []

    def pay(order: Order) -> Receipt:
        tries.append(order.id)
        raise ConnectionRefusedError

    chat = await bot(shop.refund(pay=pay))
    await chat.send("refund AB-1234, late", "yes")
    assert (await chat.resume(continue_flow=True)).status == "held"
    assert (await chat.resume(continue_flow=True, values={"receipt": Receipt(id="R1")})).text == DONE
    assert len(tries) == 2


async def test_a_no_that_went_to_a_person_is_not_turned_into_a_yes_by_continuing(bot):
    chat = await bot(Flow("f", confirm("check", "Sure?", on_no=HUMAN), reply("r", "Went ahead.")))
    await chat.start()
    assert (await chat.send("no")).status == "held"
    assert (await chat.resume(continue_flow=True)).text == "Sure?"


async def test_continuing_needs_only_the_store(chat):
    await chat.send("refund EF-9012, late")
    await chat.close()
    async with Runtime(store=chat.url) as desk:
        turn = await desk.resume("c1", continue_flow=True)
    assert (turn.pending, turn.status, turn.text) == (True, "active", "")
    await chat.open()
    await chat.runtime.run_due()
    assert (await chat.events("message"))[-1].text == "Refund 2,000.00 for EF-9012?"


async def test_bad_values_given_without_the_app_bring_the_conversation_back_to_the_inbox(chat):
    await chat.send("refund EF-9012, late")
    async with Runtime(store=chat.url) as desk:
        await desk.resume("c1", continue_flow=True, values={"reason": "bored"})
    await chat.runtime.run_due()
    [item] = await chat.runtime.inbox()
    assert "reason" in item.message and item.values["reason"] == "late"


async def test_a_yes_to_a_confirm_that_was_not_yet_asked_is_not_consent(chat, shop):
    await chat.send("refund EF-9012, late")
    async with Runtime(store=chat.url) as desk:
        await chat.close()
        await desk.resume("c1", continue_flow=True)
    await chat.open()
    turn = await chat.send("yes")
    assert (turn.text, shop.refunds) == ("Refund 2,000.00 for EF-9012?", [])
    assert len(of_type(turn.events, "done")) == 1
