"""An effect that may have happened stays in doubt, and runs no second time, until a person says what became of it."""

from contextlib import closing, suppress
from datetime import timedelta

import httpx
import pytest

from flowkit import (
    END,
    REVIEW,
    Flow,
    FlowkitError,
    NoEffectError,
    RecoverableToolError,
    ToolContext,
    action,
    call,
    collect,
    decide,
    reply,
    tool,
)
from tests.support.bank import Bank, by_httpx
from tests.support.chat import model, refused
from tests.support.shop import DONE, Order, Receipt

pytestmark = pytest.mark.anyio

UNSURE = "I couldn't confirm whether that went through"
NOT_DONE = "A colleague has checked, and that didn't go through."
WENT_THROUGH = "A colleague has checked, and that did go through."


@pytest.fixture
def bank():
    with closing(Bank()) as bank:
        yield bank


@pytest.fixture
def pay(bank):
    def pay(order: Order, reason: str, ctx: ToolContext) -> Receipt:
        return Receipt(id=by_httpx(bank, ctx.idempotency_key))

    return pay


@pytest.fixture
async def chat(bot, shop, bank, pay):
    """The bank has paid a refund, and dropped the connection."""
    bank.faults = ["drop"]
    chat = await bot(shop.refund(pay=pay), shop.balance())
    chat.turn = await chat.send("refund AB-1234, damaged", "yes")
    return chat


async def the_item(chat):
    [item] = await chat.runtime.inbox()
    return item


async def settle(chat, verdict, **options):
    return await chat.runtime.answer((await the_item(chat)).id, verdict, **options)


@pytest.mark.each_store
async def test_the_conversation_is_held_and_nobody_is_told_that_it_failed(chat, bank):
    item = await the_item(chat)
    assert (chat.turn.status, item.kind, item.unknown_outcome) == ("held", "handoff", True)
    assert (item.tool_call_id, item.flow, item.arguments["order"]["id"]) == (bank.keys[0], "refund", "AB-1234")
    assert item.verdicts == ("went_through", "did_not_happen", "retry", "substitute", "resume")
    assert chat.turn.text.startswith(UNSURE)
    for words in (chat.turn.text, item.message, *await chat.told("staff")):
        assert "fail" not in words and "went wrong on" not in words


async def test_any_other_error_of_an_effect_is_in_doubt_too(bot, shop):
    chat = await bot(shop.refund(pay=lambda order: {}["receipt"]))
    [item] = (await chat.send("refund AB-1234, damaged", "yes")).interrupts
    assert (item.kind, item.unknown_outcome, "KeyError" in item.message) == ("handoff", True, True)


@pytest.mark.each_store
@pytest.mark.parametrize("values", [None, {"order_id": "CD-5678"}])
async def test_continue_is_refused_and_changes_nothing(chat, bank, values):
    before = await chat.events()
    async with chat.desk() as desk:
        for runtime in (chat.runtime, desk):
            with refused("conflict", "nobody knows whether pay went through"):
                await runtime.resume("c1", continue_flow=True, values=values)
    assert (await chat.events(), len(bank.keys)) == (before, 1)


@pytest.mark.each_store
@pytest.mark.parametrize("again", ["refund AB-1234, damaged", "refund AB-1234, late"])
async def test_no_resume_time_or_prune_clears_the_doubt_or_lets_the_customer_repeat_it(chat, bank, again):
    async with chat.desk() as desk:
        assert (await desk.resume("c1")).status == "waiting"
    await chat.restart()
    await chat.wait(days=400)
    assert await chat.runtime.prune(timedelta(days=1)) == 0
    item = await the_item(chat)
    assert (item.kind, item.unknown_outcome, item.tool_call_id) == ("failure", True, bank.keys[0])
    assert "still checking" in await chat.say(again, "yes") or (await chat.state()).status == "held"
    with suppress(FlowkitError):
        await chat.resume(continue_flow=True)
    assert (len(bank.keys), item in await chat.runtime.inbox()) == (1, True)


async def test_another_order_can_be_refunded_meanwhile(chat):
    await chat.resume()
    assert await chat.say("refund CD-5678, damaged", "yes") == DONE


async def test_handing_it_to_a_person_and_back_keeps_the_doubt(chat, bank):
    for verdict, kind in [("resume", "failure"), ("fail", "handoff")] * 2:
        await settle(chat, verdict)
        item = await the_item(chat)
        assert (item.kind, item.unknown_outcome, "failed" in item.message) == (kind, True, False)
    assert len(bank.keys) == 1


@pytest.mark.each_store
@pytest.mark.parametrize("handed_back", [False, True])
@pytest.mark.parametrize("with_app", [True, False])
@pytest.mark.parametrize(
    ("verdict", "value", "said", "requests"),
    [
        ("retry", None, DONE, 2),
        ("substitute", {"id": "R1"}, DONE, 1),
        ("went_through", None, WENT_THROUGH, 1),
        ("did_not_happen", None, NOT_DONE, 1),
    ],
)
async def test_a_person_says_what_happened(chat, bank, handed_back, with_app, verdict, value, said, requests):
    if handed_back:
        await chat.resume()
    async with chat.desk() as desk:
        await (chat.runtime if with_app else desk).answer((await the_item(chat)).id, verdict, value=value)
    assert (await chat.told(), len(bank.keys), len(set(bank.keys))) == ([said], requests, 1)
    still_held = verdict == "did_not_happen" and not handed_back
    assert [item.unknown_outcome for item in await chat.runtime.inbox()] == [False] * still_held


async def test_the_result_can_be_given_as_a_value_of_the_hand_back(chat, bank):
    with refused("invalid_value"):
        await chat.resume(continue_flow=True, values={"receipt": 7})
    turn = await chat.resume(continue_flow=True, values={"receipt": {"id": "R1"}})
    assert (turn.text, turn.status, len(bank.keys)) == (DONE, "active", 1)


async def test_once_it_is_known_not_to_have_happened_the_operator_keeps_an_ordinary_hold(chat, bank):
    await chat.runtime.take_over("c1", by="dana")
    for _ in range(2):
        await settle(chat, "did_not_happen", by="dana")
    hold = await the_item(chat)
    assert (hold.assignee, hold.verdicts, hold.withheld) == ("dana", ("resume", "continue"), (NOT_DONE,))
    turn = await chat.resume(continue_flow=True, values={"order_id": "CD-5678"})
    assert (turn.text, len(bank.keys)) == (f"{NOT_DONE}\nRefund 75.00 for CD-5678?", 1)


async def test_a_retry_that_cannot_connect_leaves_the_first_attempt_in_doubt(chat, bank):
    bank.close()
    await settle(chat, "retry")
    item = await the_item(chat)
    assert (item.unknown_outcome, item.tool_call_id) == (True, bank.keys[0])


async def test_a_deploy_that_removes_the_flow_does_not_lose_the_doubt(chat, shop):
    await chat.restart(shop.balance())
    await settle(chat, "retry")
    [item] = [item for item in await chat.runtime.inbox() if item.unknown_outcome]
    assert WENT_THROUGH in (await chat.runtime.answer(item.id, "went_through")).text
    assert not any(item.unknown_outcome for item in await chat.runtime.inbox())


@pytest.mark.parametrize(("losses", "status"), [(2, "active"), (9, "held")])
async def test_an_idempotent_tool_is_tried_again_under_one_key_and_not_by_the_customer(bot, shop, bank, losses, status):
    @tool(idempotent=True)
    def pay(order: Order, ctx: ToolContext) -> Receipt:
        try:
            return Receipt(id=by_httpx(bank, ctx.idempotency_key))
        except httpx.HTTPError as error:
            raise RecoverableToolError("the bank is slow") from error

    bank.faults = ["drop"] * losses
    chat = await bot(shop.refund(pay=pay))
    assert (await chat.send("refund AB-1234, damaged", "yes")).status == status
    assert (len(bank.keys), len(set(bank.keys))) == (3, 1)


async def test_a_failure_that_the_author_vouches_for_can_be_continued(bot, shop):
    errors = [NoEffectError("declined")]

    def pay(order: Order) -> Receipt:
        if errors:
            raise errors.pop()
        return Receipt(id="R1")

    chat = await bot(shop.refund(pay=pay))
    [item] = (await chat.send("refund AB-1234, damaged", "yes")).interrupts
    assert (item.unknown_outcome, (await chat.resume(continue_flow=True)).text) == (False, DONE)


@pytest.mark.parametrize("expires", [False, True])
async def test_an_error_under_review_that_nobody_settles_goes_to_a_person_in_doubt(bot, expires):
    chat = await bot(Flow("f", action("a", lambda: 1 / 0, on_error=REVIEW, expires=timedelta(hours=1))))
    await chat.start()
    await (chat.wait(hours=1) if expires else chat.answer("fail"))
    item = await the_item(chat)
    assert (item.kind, item.unknown_outcome) == ("handoff", True)


async def test_a_callers_on_fail_does_not_pass_the_doubt_off_as_a_failure(bot):
    inner = Flow("inner", action("a", lambda: 1 / 0))
    chat = await bot(Flow("f", call("c", inner, on_fail="no"), reply("ok", "OK.", next=END), reply("no", "Failed.")))
    assert (await chat.start()).text.startswith(UNSURE)
    assert (await settle(chat, "did_not_happen")).text == NOT_DONE


async def test_it_takes_on_error_once_it_is_known_not_to_have_happened(bot, bank):
    bank.faults = [503]
    paying = action("a", lambda: by_httpx(bank, "key"), on_error="sorry")
    chat = await bot(Flow("f", paying, reply("ok", "OK.", next=END), reply("sorry", "Try the shop.")))
    assert (await chat.start()).status == "waiting"
    assert (await settle(chat, "did_not_happen")).text == f"{NOT_DONE} Try the shop."


async def test_one_that_arises_during_a_hold_is_an_item_of_its_own(bot, shop, bank, pay):
    bank.faults = ["drop"]
    chat = await bot(shop.refund(pay=tool(approval=True)(pay)))
    await chat.send("refund AB-1234, damaged", "yes", "I want a person")
    await chat.answer("approve")
    await chat.answer("fail")
    assert [(item.kind, item.unknown_outcome) for item in await chat.runtime.inbox()] == [
        ("handoff", False),
        ("failure", True),
    ]


@pytest.mark.parametrize(("verdict", "requests"), [("retry", 2), ("went_through", 1), ("did_not_happen", 1)])
async def test_a_models_call_is_in_doubt_in_the_same_way(bot, llm, bank, verdict, requests):
    def refund(order_id: str, note: str, ctx: ToolContext) -> str:
        return by_httpx(bank, ctx.idempotency_key)

    bank.faults = ["drop"]
    chat = await bot(model=llm.calls(("refund", {"order_id": "A1", "note": "a"})), tools=[refund])
    [item] = (await chat.send("refund A1")).interrupts
    assert (item.kind, item.unknown_outcome) == ("handoff", True)
    await chat.resume()
    llm.calls(("refund", {"order_id": "A1", "note": "b"})).says("It is being checked.")
    await chat.send("do it again")
    llm.says("Here is how it ended.")
    assert (await settle(chat, verdict)).text.endswith("Here is how it ended.")
    assert (len(bank.keys), len(set(bank.keys)), await chat.runtime.inbox()) == (requests, 1, [])


def needs(receipt: Receipt) -> None: ...


def allows(receipt: Receipt | None) -> None: ...


@pytest.mark.parametrize(
    ("after", "offered"),
    [
        (reply("r", "Done."), True),
        (reply("r", "Your reference is {{ receipt.id }}."), False),
        (reply("r", "Your reference is {{ receipt }}."), False),
        (reply("r", "Done.{% if receipt %} It is {{ receipt.id }}.{% endif %}"), True),
        (reply("r", "{{ receipt.id if receipt is not none else 'Done.' }}"), True),
        (reply("r", "{{ receipt.id | default('Done.') }}"), True),
        (reply("r", "{{ receipt | default('pending') }}"), False),
        (reply("r", "{{ receipt | default('pending', true) }}"), True),
        (reply("r", "Done.{% if receipt is defined %}{{ receipt.id }}{% endif %}"), False),
        (decide("d", {END: "receipt.id == 'R1'"}), False),
        (decide("d", {END: "not receipt"}), True),
        (decide("d", {END: lambda receipt: receipt.id}), False),
        (action("a", needs), False),
        (action("a", allows), True),
        (action("a", lambda code: None, args={"code": "receipt.id"}), False),
    ],
)
async def test_skip_is_offered_only_where_the_flow_can_go_on(bot, after, offered):
    def pay() -> Receipt:
        raise NoEffectError

    chat = await bot(Flow("f", action("receipt", pay, on_error=REVIEW), after))
    [item] = (await chat.start()).interrupts
    assert ("skip" in item.verdicts) == offered
    if offered:
        assert (await chat.answer("skip")).status == "active"


def times_out() -> bool:
    raise TimeoutError


async def test_went_through_never_takes_the_flows_way_for_no_result(bot):
    flow = Flow(
        "f",
        action("paid", times_out),
        decide("d", {"no": "not paid"}),
        reply("ok", "Paid.", next=END),
        reply("no", "Declined."),
    )
    chat = await bot(flow)
    await chat.start()
    assert (await settle(chat, "went_through")).text == WENT_THROUGH


async def test_a_flow_with_more_to_do_waits_for_the_result_that_it_needs(bot):
    shipped = []
    flow = Flow("f", action("paid", times_out), action("shipped", lambda paid: shipped.append(paid)))
    chat = await bot(flow)
    await chat.start()
    [hold] = (await settle(chat, "went_through")).interrupts
    assert (hold.unknown_outcome, "supply its result" in hold.message) == (False, True)
    await chat.resume(continue_flow=True, values={"paid": True})
    assert shipped == [True]


@pytest.mark.parametrize("verdict", ["went_through", "retry"])
async def test_the_customer_hears_the_outcome_of_a_flow_that_has_no_reply_for_it(bot, bank, verdict):
    bank.faults = ["drop"]
    paying = action("a", lambda: by_httpx(bank, "key"), on_error="sorry", next=END)
    chat = await bot(Flow("f", paying, reply("sorry", "Sorry.")))
    await chat.start()
    assert (await settle(chat, verdict)).text == WENT_THROUGH


async def test_a_later_step_that_did_not_happen_is_not_passed_off_as_the_whole(bot):
    chat = await bot(Flow("f", action("paid", lambda: None), action("mailed", times_out)))
    await chat.start()
    assert "what came before it did" in (await settle(chat, "did_not_happen")).text


async def test_a_default_verdict_settles_no_doubt(bot):
    chat = await bot(Flow("f", action("paid", times_out, on_error=REVIEW)))
    [item] = (await chat.start()).interrupts
    assert ("skip" in item.verdicts, (await chat.runtime.answer_many("c1", default="skip")).interrupts) == (
        True,
        [item],
    )


async def test_a_repeat_that_was_stopped_is_not_paid_by_the_next_continue(chat, bank):
    await chat.resume()
    assert (await chat.send("refund AB-1234, late", "yes")).status == "held"
    await chat.answer("went_through")
    await chat.resume(continue_flow=True)
    assert len(bank.keys) == 1


async def test_a_repeat_is_known_by_the_customers_answers_when_its_arguments_are_new(bot):
    quotes, calls = iter(["Q-1", "Q-2"]), []

    def pay(quote: str) -> None:
        calls.append(quote)
        raise TimeoutError

    quoting = action("quote", tool(read_only=True)(lambda order_id: next(quotes)))
    chat = await bot(Flow("f", collect("c", model(order_id=str)), quoting, action("a", pay)))
    for order_id in ("AB-1234", "ab1234"):
        await chat.start(values={"order_id": order_id})
        await chat.resume()
    assert calls == ["Q-1"]
