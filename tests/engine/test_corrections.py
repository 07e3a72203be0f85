"""An operator's corrections at a hand-back, and an approver's edits."""

from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import BaseModel, Field, field_validator

from flowkit import (
    END,
    HUMAN,
    Choices,
    Flow,
    NoEffectError,
    action,
    call,
    collect,
    confirm,
    decide,
    handoff,
    reply,
    tool,
)
from tests.support.chat import model, refused
from tests.support.shop import ASK_ORDER, CONFIRM, Claim, Order, Receipt

pytestmark = pytest.mark.anyio


async def go_on(chat, **values):
    return await chat.resume(continue_flow=True, values=values)


@pytest.mark.each_store
async def test_the_customer_confirms_a_new_figure_before_it_is_charged(bot, shop):
    charged = []

    def charge(order: Order) -> Receipt:
        if order.id == "AB-1234":
            raise NoEffectError
        charged.append(order.total)
        return Receipt(id="R1")

    chat = await bot(shop.refund(pay=charge))
    await chat.send("refund AB-1234, damaged", "yes")
    assert ((await go_on(chat, order_id="CD-5678")).text, charged) == ("Refund 75.00 for CD-5678?", [])
    await chat.send("yes")
    assert (charged, (await chat.events("flow_ended"))[0].status) == ([75], "finished")


@pytest.mark.each_store
@pytest.mark.parametrize("with_app", [True, False])
async def test_a_branch_that_used_the_value_is_passed_again(bot, shop, with_app):
    flow = Flow(
        "refund",
        collect("claim", Claim),
        action("order", shop.find_order),
        decide("paid", {"no": lambda order: any(order.id == paid for paid, _ in shop.refunds)}),
        confirm("check", "Refund {{ order_id }}?"),
        action("receipt", shop.pay_refund, next=END),
        reply("no", "Already refunded."),
        examples=["refund my order"],
    )
    chat = await bot(flow)
    await chat.send("refund AB-1234, late", "yes", "refund CD-5678, late", "I want a person")
    async with chat.desk() as desk:
        await (chat.runtime if with_app else desk).resume("c1", continue_flow=True, values={"order_id": "AB-1234"})
    assert await chat.told() == ["Already refunded."]
    await chat.send("yes")
    assert len(shop.refunds) == 1


@pytest.mark.each_store
async def test_a_correction_that_cannot_work_is_refused_and_the_operator_keeps_the_hold(chat):
    await chat.send("refund AB-1234, late", "I want a person")
    await chat.runtime.take_over("c1", by="dana")
    before, heard = (await chat.state(), await chat.events()), []
    with refused("invalid_value", "no such order"):
        await chat.resume(continue_flow=True, values={"order_id": "ZZ-0000"}, listener=heard.append)
    assert (await chat.state(), await chat.events(), heard) == (*before, [])
    turn = await chat.resume(continue_flow=True, listener=heard.append)
    assert [event for event in heard if not event.type.startswith("text_")] == turn.events


@pytest.mark.each_store
async def test_one_that_was_saved_without_the_app_returns_to_the_same_operator_as_it_was(chat):
    await chat.send("refund AB-1234, late", "I want a person")
    await chat.runtime.assign("c1", to="dana", queue="billing")
    async with chat.desk() as desk:
        await desk.resume("c1", continue_flow=True, values={"order_id": "ZZ-0000"})
    assert await chat.told() == []
    [hold] = await chat.runtime.inbox()
    assert (hold.assignee, hold.queue, hold.values["order_id"]) == ("dana", "billing", "AB-1234")
    assert ("no such order" in hold.message, (await go_on(chat)).text) == (True, CONFIRM)


async def test_continuing_into_the_same_error_is_refused(bot):
    chat = await bot(Flow("f", action("a", tool(read_only=True)(lambda: 1 / 0))))
    [hold] = (await chat.start()).interrupts
    with refused("conflict", "ZeroDivisionError"):
        await go_on(chat)
    assert await chat.runtime.inbox() == [hold]


async def test_a_choice_is_checked_again(bot):
    @tool(read_only=True)
    def stock(shop: str) -> list[str]:
        return {"north": ["lamp", "desk"], "south": ["desk", "chair"]}[shop]

    flow = Flow(
        "f",
        collect("where", model(shop=str)),
        action("items", stock),
        collect("what", model(item=str), ask="Which?", choices={"item": Choices("items")}),
        confirm("check", "The {{ item }} from {{ shop }}?"),
    )
    chat = await bot(flow)
    await chat.start(values={"shop": "north"})
    await chat.send("lamp", "I want a person")
    with refused("invalid_value", "not one of the choices"):
        await go_on(chat, item="chair")
    assert (await go_on(chat, shop="south")).text == "Which?\n1. desk\n2. chair"


class TestAfterAnEffect:
    @pytest.fixture
    async def chat(self, bot):
        self.done = []
        flow = Flow(
            "f",
            collect("c", model(seats=int, plan=str, email=str)),
            decide("free", {END: "plan == 'free'"}),
            action("booked", lambda seats: self.done.append(seats)),
            confirm("check", "Send the tickets to {{ email }}?"),
            handoff("help"),
            action("sent", lambda email: self.done.append(email)),
        )
        chat = await bot(flow)
        await chat.start(values={"seats": 2, "plan": "paid", "email": "a@example.com"})
        await chat.send("yes")
        return chat

    @pytest.mark.parametrize("values", [{"seats": 3}, {"plan": "free"}])
    async def test_what_the_effect_went_by_cannot_be_changed(self, chat, values):
        with refused("invalid_value", "already acted on it"):
            await go_on(chat, **values)

    async def test_anything_else_can_and_the_effect_is_not_redone(self, chat):
        assert (await go_on(chat, email="b@example.com", seats=2)).text == "Send the tickets to b@example.com?"
        assert ((await chat.send("yes")).status, self.done) == ("active", [2, "b@example.com"])


@pytest.mark.parametrize("way", ["review", HUMAN])
class TestAReview:
    @pytest.fixture
    async def chat(self, bot, way):
        flow = Flow(
            "f",
            collect("c", model(amount=int)),
            decide("size", {way: "amount > 100", "no": "amount > 900"}),
            confirm("check", "Pay {{ amount }}?", next=END),
            handoff("review", next="check"),
            reply("no", "Too much."),
        )
        chat = await bot(flow)
        await chat.start(values={"amount": 500})
        return chat

    async def test_the_reviewers_own_correction_is_not_reviewed_again(self, chat):
        assert (await go_on(chat, amount=400)).text == "Pay 400?"

    async def test_the_customers_next_correction_is(self, chat):
        await go_on(chat, amount=400)
        assert (await chat.send("make it 800")).status == "held"


async def test_continuing_past_a_branch_to_a_person_still_takes_the_other_branches(bot):
    branches = decide("d", {HUMAN: "amount > 100", "no": "amount > 50"})
    chat = await bot(Flow("f", branches, reply("ok", "Paid.", next=END), reply("no", "No."), inputs=model(amount=int)))
    await chat.start(values={"amount": 500})
    assert (await go_on(chat)).text == "No."


async def test_a_result_that_the_operator_gives_stands_until_the_customer_changes_the_order(chat, shop):
    await chat.send("refund AB-1234, late", "I want a person")
    turn = await go_on(chat, order_id="CD-5678", order={"id": "CD-5678", "total": "10"})
    assert turn.text == "Refund 10 for CD-5678?"
    await chat.wait(hours=1)
    assert (await chat.say("repeat"), shop.lookups) == ("Refund 10 for CD-5678?", ["AB-1234"])
    assert (await chat.say("no, AB-1234")).endswith(CONFIRM)


async def test_a_callers_value_is_corrected_while_its_sub_flow_waits(bot, shop):
    inner = Flow("inner", confirm("check", "Pay {{ total }}?"), inputs=model(total=Decimal))
    flow = Flow(
        "f",
        collect("claim", Claim, ask=ASK_ORDER),
        action("order", shop.find_order),
        call("paid", inner, args={"total": "order.total"}),
    )
    chat = await bot(flow)
    await chat.start(values={"order_id": "AB-1234", "reason": "late"})
    await chat.send("I want a person")
    assert (await go_on(chat, order_id="CD-5678")).text == "Pay 75.00?"


Amount = Annotated[Decimal, Field(gt=0, le=500, decimal_places=2)]


class Credit(BaseModel):
    amount: Amount

    @field_validator("amount")
    @classmethod
    def lucky(cls, value):
        if value == 13:
            raise ValueError("must not be 13")
        return value


def edited_flows(paid):
    @tool(approval=True)
    def pay(amount: Decimal) -> None:
        paid.append(amount)

    @tool(read_only=True)
    def find() -> Credit:
        return Credit(amount=400)

    paying, said = action("paid", pay), reply("r", "Paid {{ amount }}.")
    asking = Flow("asking", collect("c", Credit), returns="amount")
    inner = Flow("inner", paying, inputs=model(amount=Decimal))
    by_path = action("paid", pay, args={"amount": "credit.amount"})
    return {
        "answer": Flow("f", collect("c", Credit), paying, said),
        "input": Flow("f", paying, said, inputs=Credit),
        "attribute": Flow("f", action("credit", find), by_path, reply("r", "Paid {{ credit.amount }}.")),
        "caller's answer": Flow("f", collect("c", Credit), call("done", inner), said),
        "sub-flow's answer": Flow("f", call("amount", asking), paying, said),
    }


@pytest.mark.parametrize("source", edited_flows([]))
class TestEdits:
    @pytest.fixture
    async def chat(self, bot, source):
        self.paid = []
        chat = await bot(flow := edited_flows(self.paid)[source])
        if (await chat.start(values={"amount": 400} if flow.accepts else {})).status == "active":
            await chat.send("400")
        return chat

    @pytest.mark.parametrize("amount", [-50, "99.999", "5000", 13])
    async def test_an_edit_obeys_the_rules_of_its_source(self, chat, amount):
        with refused("invalid_value", "amount"):
            await chat.answer("approve", value={"amount": amount})
        async with chat.desk() as desk:  # With the store alone it is refused at once, or else asked for again.
            try:
                await desk.answer((await desk.inbox())[0].id, "approve", value={"amount": amount})
            except Exception as error:
                assert error.code == "invalid_value"
        await chat.wait()
        assert (self.paid, [item.kind for item in await chat.runtime.inbox()]) == ([], ["approval"])

    async def test_the_customer_is_told_the_amount_that_was_paid(self, chat):
        assert ((await chat.answer("approve", value={"amount": 250})).text, self.paid) == ("Paid 250.", [250])


@pytest.mark.each_store
@pytest.mark.parametrize("amount", [5000, "5000", "-50"])
async def test_a_fields_limits_are_checked_with_the_store_alone(bot, amount):
    chat = await bot(edited_flows([])["answer"])
    [item] = (await chat.start(values={"amount": 400})).interrupts
    async with chat.desk() as desk:
        with refused("invalid_value", "amount: .* (maximum|minimum)"):
            await desk.answer(item.id, "approve", value={"amount": amount})


def declined(amount: int) -> None:
    raise NoEffectError


AMOUNT = collect("c", model(amount=int))
CHECK = confirm("check", "Pay {{ amount }}?")
PAY = action("paid", declined)


@pytest.mark.parametrize(
    ("nodes", "name", "hint"),
    [
        (
            [
                AMOUNT,
                CHECK,
                call(
                    "x",
                    Flow("inner", action("paid", declined, args={"amount": "total"}), inputs=model(total=int)),
                    args={"total": "amount"},
                ),
            ],
            "total",
            "Correct 'amount' instead",
        ),
        ([call("amount", Flow("inner", AMOUNT, CHECK, returns="amount")), PAY], "amount", "has confirmed it"),
        ([AMOUNT, confirm("check", "Go ahead?"), action("held", lambda: None), PAY], "amount", "has confirmed it"),
    ],
)
async def test_a_correction_that_would_get_past_the_confirm_is_refused(bot, nodes, name, hint):
    chat = await bot(Flow("f", *nodes))
    await chat.start()
    await chat.send("40", "yes")
    with refused("invalid_value", hint):
        await go_on(chat, **{name: 999})


async def test_a_review_that_a_correction_made_needless_still_applies_to_the_next_pass(bot):
    flow = Flow(
        "f",
        AMOUNT,
        decide("size", {"review": "amount > 1000"}),
        confirm("more", "Another?", next="c", on_no=END),
        handoff("review", next="more"),
    )
    chat = await bot(flow)
    await chat.start(values={"amount": 5000})
    await go_on(chat, amount=50)
    assert (await chat.send("yes", "9000")).status == "held"


async def test_an_edit_can_neither_name_another_order_nor_break_a_branchs_rule(bot, shop):
    @tool(approval=True)
    def pay(order_id: str, amount: int) -> None: ...

    flow = Flow(
        "f",
        collect("c", model(order_id=str, amount=int)),
        action("order", shop.find_order),
        decide("fair", {"no": "amount > order.total"}),
        action("paid", pay, next=END),
        reply("no", "Too much."),
    )
    chat = await bot(flow)
    await chat.start(values={"order_id": "AB-1234", "amount": 30})
    for edit, hint in (({"order_id": "CD-5678"}, "another id"), ({"amount": 41}, "would not have led")):
        with refused("invalid_value", hint):
            await chat.answer("approve", value={"order_id": "AB-1234", "amount": 30, **edit})
    assert (await chat.answer("approve", value={"order_id": "AB-1234", "amount": 40})).status == "active"


async def test_an_edit_cannot_name_another_order_by_changing_a_second_attribute_too(bot, shop):
    @tool(approval=True)
    def pay(order_id: str, amount: Decimal) -> None: ...

    flow = Flow(
        "f",
        collect("c", model(order_id=str)),
        action("order", shop.find_order),
        action("paid", pay, args={"order_id": "order.id", "amount": "order.total"}),
    )
    chat = await bot(flow)
    await chat.start(values={"order_id": "AB-1234"})
    with refused("invalid_value", "another id"):
        await chat.answer("approve", value={"order_id": "CD-5678", "amount": "10"})
