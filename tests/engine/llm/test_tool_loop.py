"""Tools that a model calls have every guarantee of an action."""

import asyncio
from datetime import timedelta
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import AfterValidator

from flowkit import Agent, Approval, Block, Flow, Passage, ToolContext, action, confirm, handoff, reply, tool
from flowkit.testing import ScriptedModel
from tests.support.chat import of_type, refused
from tests.support.shop import ASK_REASON, CONFIRM

pytestmark = pytest.mark.anyio

ASKED = "That needs a colleague's approval. I've asked for it, and I'll tell you here as soon as I have an answer."
PERSON = " Would you like to talk to a person?"


class Bank:
    def __init__(self):
        self.paid = []

    @tool(approval=lambda amount: amount > 100)
    def pay(self, amount: Decimal, memo: str = "") -> str:
        """Pay the customer."""
        self.paid.append(amount)
        return f"P{len(self.paid)}"

    @tool(approval=Approval(audience="customer"))
    def charge(self, amount: Decimal) -> str:
        """Charge your card."""
        self.paid.append(-amount)
        return "C1"


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
async def chat(bot, llm, shop, bank):
    return await bot(model=llm, tools=[shop.find_order, bank.pay, bank.charge])


def results(prompt):
    return [said.text for said in prompt.messages if said.role == "tool"]


def pay(amount):
    return "pay", {"amount": amount}


async def test_two_calls_at_once_each_have_their_own_record_and_result(chat, llm):
    llm.calls(("find_order", {"order_id": "AB-1234"}), pay(5), text="Let me see.").says("I have paid it.")
    turn = await chat.send("sort out AB-1234")
    assert turn.text == "Let me see.\nI have paid it."
    calls, ends = of_type(turn.events, "tool_call"), of_type(turn.events, "tool_result")
    assert [e.tool_call_id for e in calls] == [e.tool_call_id for e in ends]
    assert len({e.tool_call_id for e in calls}) == 2
    assert results(llm.prompts[1]) == ['{"id": "AB-1234", "total": "40.00"}', '"P1"']
    offered = {offer.name: offer for offer in llm.prompts[0].tools}
    assert (offered["pay"].description, offered["pay"].schema["required"]) == ("Pay the customer.", ["amount"])


async def test_a_later_turn_sees_earlier_results_once(chat, llm):
    llm.calls(pay(5)).says("Paid.").says("It was P1.")
    await chat.send("pay me")
    await chat.restart()
    await chat.send("what was the reference?")
    assert results(llm.prompts[1]) == results(llm.prompts[2]) == ['"P1"']


async def test_a_recoverable_error_is_the_result_and_no_error(chat, llm):
    llm.calls(("find_order", {"order_id": "X"})).says("Which one?")
    turn = await chat.send("find it")
    assert results(llm.prompts[1]) == ["It did not work: no such order. Tell the customer: I can't find that order."]
    assert (turn.status, of_type(turn.events, "error")) == ("active", [])


async def test_any_other_error_goes_to_a_person_and_leaks_nothing(bot, llm, bank):
    def explode():
        raise RuntimeError("db password is hunter2")

    chat = await bot(model=llm.calls(("explode", {}), pay(5)), tools=[explode, bank.pay])
    turn = await chat.send("go")
    assert (turn.status, bank.paid) == ("held", [])
    assert (turn.interrupts[0].unknown_outcome, "hunter2" in turn.text) == (True, False)
    await chat.resume()
    llm.says("Hello again.")
    await chat.send("and now?")
    assert "hunter2" not in next(prompt for prompt in llm.prompts[1:] if prompt.purpose == "talk").text


@pytest.mark.parametrize(
    ("arguments", "told"),
    [({}, "it needs amount"), ({"amount": "lots"}, "does not fit"), ({"amount": 1, "amont": 2}, "takes no 'amont'")],
)
async def test_arguments_that_do_not_fit_never_reach_the_tool(chat, llm, bank, arguments, told):
    llm.calls(("pay", arguments)).says("How much?")
    assert await chat.say("pay me") == "How much?"
    assert (told in results(llm.prompts[1])[0], bank.paid) == (True, [])


@pytest.mark.parametrize(
    "call", [("teleport", {}), ("transfer", {"to": "legal"}), ("start_flow", {"flow": "teleport"})], ids=lambda c: c[0]
)
async def test_a_name_that_does_not_exist_is_told_once_and_then_the_turn_degrades(bot, llm, shop, bank, call):
    chat = await bot(shop.refund(), model=llm.understands("other").calls(call).calls(call, pay(5)), tools=[bank.pay])
    turn = await chat.send("beam me up")
    assert results(llm.prompts[2])[0].startswith("There is no ")
    assert (turn.text, bank.paid) == ("Sorry, I can't answer that just now." + PERSON, [])


async def test_when_the_steps_run_out_the_customer_still_hears_something(bot, llm, shop):
    for _ in range(3):
        llm.calls(("find_order", {"order_id": "AB-1234"}))
    turn = await (await bot(model=llm, tools=[shop.find_order], max_model_calls=3)).send("look")
    assert (turn.text.endswith(PERSON), turn.usage.calls, len(shop.lookups)) == (True, 3, 2)
    assert "no more tools" in llm.prompts[-1].messages[-1].text


async def test_an_effect_is_not_passed_off_as_a_failure_when_the_model_then_fails(chat, llm):
    llm.calls(pay(5)).fails()
    assert (await chat.say("pay me")).startswith("I've acted on your request")


async def test_the_same_effect_is_made_once_however_often_it_is_asked_for(chat, llm, bank):
    llm.calls(pay(5), pay("5.0")).calls(("pay", {"amount": 5.0, "memo": ""}), pay(6)).says("Paid.")
    await chat.send("pay me")
    assert bank.paid == [5, 6]
    assert '"P1"' in results(llm.prompts[2])[2]


async def test_several_calls_wait_are_answered_singly_and_the_loop_goes_on_from_the_store(chat, llm, bank):
    llm.calls(pay(200), pay(5), pay(300))
    turn = await chat.send("pay me thrice")
    assert (turn.status, turn.text, bank.paid) == ("waiting", ASKED, [5])
    await chat.close()
    async with chat.desk() as desk:
        first, second = await desk.inbox()
        assert (first.flow, first.arguments) == (None, {"amount": 200})
        assert (await desk.answer(first.id, "approve", value={"amount": 150})).pending
    await chat.open()
    assert (await chat.told(), bank.paid) == ([], [5, 150])
    llm.says("Two went through.")
    turn = await chat.runtime.answer(second.id, "deny", note="too much for one day")
    assert (await chat.told(), turn.status, of_type(await chat.events(), "error")) == (
        ["Two went through."],
        "active",
        [],
    )
    assert results(llm.prompts[1]) == [
        'Staff changed the arguments to {"amount": 150}. It gave "P2"',
        '"P1"',
        "It was not approved, and was not run. The reason: too much for one day"
        " (A colleague wrote this for you. Do not pass it on to the customer.)",
    ]


async def test_several_can_be_answered_together_with_a_default(chat, llm, bank):
    llm.calls(pay(200), pay(300), pay(400)).says("Sorted.")
    first, second, _ = (await chat.send("pay me")).interrupts
    with refused("invalid_value"):
        await chat.runtime.answer_many(chat.id, {first.id: "deny", second.id: {"verdict": "approve", "value": {}}})
    assert len(await chat.runtime.inbox()) == 3
    assert (await chat.runtime.answer_many(chat.id, {first.tool_call_id: "deny"})).status == "waiting"
    turn = await chat.runtime.answer_many(chat.id, {first.tool_call_id: "deny"}, default="approve", by="ana")
    assert (turn.text, bank.paid) == ("Sorted.", [300, 400])
    with refused("already_answered"):
        await chat.runtime.answer_many(chat.id, {second.id: "deny"})
    assert (await chat.runtime.answer_many(chat.id, default="deny")).events == []


@pytest.mark.parametrize(
    ("code", "answers", "default"),
    [
        ("invalid_input", None, None),
        ("invalid_input", ["approve"], None),
        ("invalid_input", {"x": {"value": 1}}, None),
        ("invalid_verdict", None, "aprove"),
        ("not_found", {"int_nothing": "approve"}, "approve"),
    ],
)
async def test_a_malformed_set_of_answers_changes_nothing(chat, llm, code, answers, default):
    llm.calls(pay(200))
    await chat.send("pay me")
    with refused(code):
        await chat.runtime.answer_many(chat.id, answers, default=default)
    assert len(await chat.runtime.inbox()) == 1


async def test_the_customer_can_go_on_talking_and_no_second_interrupt_opens(chat, llm, bank):
    llm.calls(pay(200)).calls(pay(200)).says("It's with a colleague.").says("Approved, and paid.")
    turn = await chat.send("pay me", "do it again then")
    assert (turn.text, len(turn.interrupts)) == ("It's with a colleague.", 1)
    assert "waits for a colleague" in llm.prompts[1].text
    assert ((await chat.answer("approve")).text, bank.paid) == ("Approved, and paid.", [200])


async def test_the_customer_can_cancel_what_waits(chat, llm):
    llm.calls(pay(200))
    [waiting] = (await chat.send("pay me")).interrupts
    turn = await chat.send("cancel")
    assert (turn.text, turn.status) == ("Okay, I've stopped that.", "active")
    with refused("withdrawn"):
        await chat.runtime.answer(waiting.id, "approve")


async def test_a_customers_yes_does_not_approve_what_needs_staff(chat, llm, bank):
    llm.calls(pay(200)).says("Still waiting.")
    assert ((await chat.send("pay me", "yes")).status, bank.paid) == ("waiting", [])


async def test_the_customer_approves_each_call_in_turn(chat, llm, bank):
    llm.calls(("charge", {"amount": 7}), ("charge", {"amount": 8})).says("One charge made.")
    assert "Charge your card (amount 7)" in await chat.say("buy both")
    assert (await chat.runtime.answer_many(chat.id, default="approve")).events == []
    await chat.restart()
    assert "(amount 8)" in await chat.say("yes")
    turn = await chat.send("no")
    assert (turn.text, turn.status, bank.paid) == ("One charge made.", "active", [-7])


async def test_an_approval_that_the_customer_passes_over_is_withdrawn(chat, llm, bank):
    llm.calls(("charge", {"amount": 7})).says("Is it sunny there?").says("Good.")
    turn = await chat.send("buy it", "ok but only half")
    assert (turn.status, turn.text) == ("active", "That wasn't approved, so I haven't gone ahead.\nIs it sunny there?")
    assert (await chat.say("yes"), bank.paid) == ("Good.", [])


async def test_a_hold_withdraws_the_customers_approval(chat, llm):
    llm.calls(("charge", {"amount": 7}))
    await chat.send("buy it")
    turn = await chat.runtime.take_over(chat.id, by="ana")
    assert [item.kind for item in turn.interrupts] == ["handoff"]


async def test_an_approval_under_a_hold_runs_the_tool_and_no_model(chat, llm, bank):
    llm.calls(pay(200))
    await chat.send("pay me", "I want a person")
    turn = await chat.answer("approve")
    assert (turn.text.startswith("I've acted on your request"), turn.usage.calls, bank.paid) == (True, 0, [200])
    assert 'pay: "P1"' in of_type(turn.events, "note")[0].text


async def test_an_approval_that_expires_is_a_denial(bot, llm):
    @tool(approval=Approval(expires=timedelta(hours=1)))
    def wipe() -> None:
        raise AssertionError

    chat = await bot(model=llm.calls(("wipe", {})).says("Nobody agreed."), tools=[wipe])
    await chat.send("wipe it")
    await chat.wait(hours=2)
    assert await chat.told() == ["Nobody agreed."]
    assert "nobody answered in time" in results(llm.prompts[1])[0]


async def test_a_time_out_is_an_unknown_outcome_that_staff_settle(bot, llm):
    @tool(timeout=0.01)
    async def wire() -> str:
        await asyncio.Event().wait()

    chat = await bot(model=llm.calls(("wire", {})).calls(("wire", {})).says("Wait.").says("It went."), tools=[wire])
    turn = await chat.send("wire it")
    assert (turn.text.startswith("I couldn't confirm"), [item.kind for item in turn.interrupts]) == (True, ["failure"])
    assert len((await chat.send("try it once more")).interrupts) == 1
    assert (await chat.answer("substitute", value="W1")).text == "It went."
    assert results(llm.prompts[-1])[-1] == '"W1"'


async def test_words_from_the_background_are_followed_by_the_open_question_again(bot, llm, shop, bank):
    llm.understands("other").calls(pay(200)).says("Paid. Anything else?")
    chat = await bot(shop.refund(), model=llm, tools=[bank.pay])
    await chat.send("gimme", "refund AB-1234, damaged")
    assert (await chat.answer("approve")).text == f"Paid. Anything else?\n{CONFIRM}"


async def test_a_flow_does_not_ask_for_a_call_that_a_model_already_has(bot, llm, bank):
    flow = Flow("payout", action("p", bank.pay, args={"amount": "200"}), reply("ok", "Paid."), examples=["pay me out"])
    chat = await bot(flow, model=llm.understands("other").calls(pay(200)), tools=[bank.pay])
    assert len((await chat.send("gimme", "pay me out")).interrupts) == 1


async def test_the_model_can_start_a_flow_whose_values_come_from_the_message(bot, llm, shop, bank):
    llm.understands("other").calls(("start_flow", {"flow": "refund", "order_id": "CD-5678"}))
    chat = await bot(shop.refund(), model=llm, tools=[bank.pay])
    assert await chat.say("cough up for AB-1234") == ASK_REASON
    assert await chat.values() == {"order_id": "AB-1234"}


async def test_a_tool_can_hand_off_from_the_loop(bot, llm):
    def escalate(ctx: ToolContext) -> None:
        ctx.handoff("fraud", queue="risk")

    turn = await (await bot(model=llm.calls(("escalate", {})), tools=[escalate])).send("help")
    assert [(item.message, item.queue) for item in turn.interrupts] == [("fraud", "risk")]


async def test_a_deploy_that_removes_a_waiting_tool_calls_a_person(chat, llm, bank):
    llm.calls(pay(200))
    await chat.send("pay me")
    chat.options["tools"] = []
    await chat.restart()
    assert ((await chat.answer("approve")).status, bank.paid) == ("held", [])


async def test_a_yes_is_to_the_last_question_even_if_an_approval_was_open(bot, llm, bank):
    nodes = action("p", bank.pay, args={"amount": "200"}), confirm("mail", "Email a receipt?"), reply("ok", "Sent.")
    chat = await bot(Flow("payout", *nodes), model=llm.calls(("charge", {"amount": 99})), tools=[bank.charge])
    [waiting] = (await chat.start()).interrupts
    await chat.send("buy it")
    await chat.runtime.answer(waiting.id, "approve")
    assert (await chat.say("yes"), bank.paid) == ("Sent.", [200])


async def test_an_open_approval_is_asked_again_after_a_built_in_phrase(chat, llm):
    llm.calls(pay(200)).calls(("charge", {"amount": 7})).fails()
    staff, _ = (await chat.send("pay me", "buy it")).interrupts
    assert (await chat.runtime.answer(staff.id, "approve")).text.endswith("Is that okay?")


@pytest.mark.parametrize("first", ["model", "flow"])
async def test_the_next_agent_does_not_repeat_an_effect_for_the_same_message(bot, llm, bank, first):
    nodes = action("p", bank.pay, args={"amount": "50"}), handoff("h", to="billing")
    flows = [Flow("payout", *nodes, examples=["pay me"])] if first == "flow" else []
    if first == "model":
        llm.calls(pay(50), ("transfer", {"to": "billing"}))
    billing = Agent(
        "billing", model=llm.calls(pay("50.00")).says("Done.").calls(pay(50)).says("Again."), tools=[bank.pay]
    )
    chat = await bot(*flows, model=llm, tools=[bank.pay], handoffs=["billing"], team=[billing])
    await chat.send("pay me")
    assert bank.paid == [50]
    assert (await chat.say("and once more")).startswith("I've already done this once.")
    assert (await chat.say("yes"), bank.paid) == ("Again.", [50, 50])


async def test_a_model_repeats_an_earlier_effect_only_if_the_customer_and_then_staff_agree(chat, llm, bank):
    llm.calls(pay(200)).says("Paid.").calls(pay(200)).says("Then I won't.").calls(pay("200.00")).says("Paid again.")
    await chat.send("pay me")
    await chat.answer("approve")
    await chat.restart()
    assert "Pay the customer (amount 200)" in await chat.say("did that go through?")
    assert (await chat.say("no"), bank.paid) == ("Then I won't.", [200])
    assert (await chat.say("pay me a second time", "yes"), bank.paid) == (ASKED, [200])
    assert ((await chat.answer("approve")).text, bank.paid) == ("Paid again.", [200, 200])


async def test_an_effect_on_one_order_is_no_ground_for_claiming_one_on_another(bot, llm):
    def refund(order_id: str) -> None: ...

    llm.calls(("refund", {"order_id": "AB-1"})).says("Done.").says("I have refunded order CD-2.")
    chat = await bot(model=llm.says("I have refunded order AB-1. CD-2 is still open."), tools=[refund])
    await chat.send("refund AB-1")
    assert await chat.say("and the other?") == "I have refunded order AB-1. CD-2 is still open."


async def test_free_talk_that_gets_a_help_pages_figure_wrong_gives_way_to_the_page(bot, llm):
    page = Passage("Gift wrapping costs $3 an item.", "Gifts")
    llm.says("Gift wrapping costs $1 an item.")
    chat = await bot(model=llm, instructions="Help.", knowledge=lambda query: [page])
    assert await chat.say("tell me about gift wrapping") == f"{page.text}\n(Source: Gifts)"


async def test_nor_does_a_flow_that_the_model_then_starts(bot, llm, bank):
    flow = Flow("payout", action("p", bank.pay, args={"amount": "50"}), examples=["pay me out"])
    billing = Agent("billing", flows=[flow])
    llm.calls(pay(50), ("transfer", {"to": "billing"}))
    turn = await (await bot(model=llm, tools=[bank.pay], handoffs=["billing"], team=[billing])).send("pay me out")
    assert (turn.status, bank.paid) == ("held", [50])


async def test_a_call_with_the_arguments_that_staff_put_in_is_a_repeat_too(chat, llm, bank):
    llm.calls(pay(500)).calls(pay(80)).says("Paid 80.")
    await chat.send("pay me")
    await chat.answer("approve", value={"amount": 80})
    assert bank.paid == [80]


async def test_a_cancellation_says_so_if_part_has_gone_through(chat, llm):
    llm.calls(pay(5), pay(200))
    assert "already gone through" in await chat.say("pay me", "cancel")


async def test_a_talk_does_not_go_on_under_another_agent(bot, llm, bank):
    llm.calls(pay(200)).calls(("transfer", {"to": "technical"}))
    with ScriptedModel().says("Technical here.") as other:
        technical = Agent("technical", model=other, instructions="Fix.")
        chat = await bot(model=llm, tools=[bank.pay], handoffs=["technical"], team=[technical])
        await chat.send("pay me", "wifi trouble")
        turn = await chat.answer("approve")
    assert (turn.text.startswith("I've acted on your request"), turn.usage.calls, bank.paid) == (True, 0, [200])


@pytest.mark.parametrize(
    "call",
    [
        ("odd", {"key": "x"}),
        ("charge", {"amount": "1e9999999"}),
        ("pay", {"$secret": "a"}),
        ("note", {"text": "a" * 5000}),
    ],
    ids=["a validator raises", "endless", "sealed", "too long to ask"],
)
async def test_arguments_that_would_break_the_turn_are_refused_and_strand_nothing(bot, llm, bank, call):
    def odd(key: Annotated[str, AfterValidator(lambda key: {}[key])]): ...

    @tool(approval=Approval(audience="customer"))
    def note(text: str): ...

    chat = await bot(model=llm.calls(pay(5), call).says("Partly."), tools=[bank.pay, bank.charge, odd, note])
    turn = await chat.send("go")
    assert (turn.text, turn.interrupts, results(llm.prompts[1])[1][:14]) == ("Partly.", [], "It was not run")
    assert all(isinstance(event.data["arguments"], dict) for event in of_type(turn.events, "tool_call"))


async def test_only_so_many_calls_wait(chat, llm):
    for batch in range(4):
        llm.calls(*(pay(200 + 16 * batch + number) for number in range(16)))
    assert len((await chat.send("a", "b", "c", "d")).interrupts) == 50


async def test_no_prompt_quotes_an_exception(bot, llm):
    @tool(read_only=True, retries=1)
    def flaky() -> int:
        if next(tries) != 1:
            raise RuntimeError("hunter2")
        return 1

    tries = iter(range(9))
    chat = await bot(model=llm.calls(("flaky", {})).says("One.").calls(("flaky", {})), tools=[flaky])
    await chat.send("look", "look again")
    await chat.runtime.run_due()
    assert (llm.prompts[-1].purpose, "hunter2" in repr(llm.prompts)) == ("summarise", False)


async def test_a_side_question_leaves_the_customers_approval_open(bot, llm, bank):
    llm.calls(("charge", {"amount": 7})).cites("It shows on your card in a day.").says("Charged.")
    page = Passage("A charge shows on your card in a day.", "Cards")
    chat = await bot(model=llm, tools=[bank.charge], knowledge=lambda query: [page] if "?" in query else [])
    assert (await chat.say("buy it", "when does it show on the card?")).endswith("Is that okay?")
    assert (await chat.say("yes"), bank.paid) == ("Charged.", [-7])


async def test_a_flow_that_is_started_beside_an_approval_waits_for_it(bot, llm, bank, shop):
    llm.understands("other").calls(("charge", {"amount": 7}), ("start_flow", {"flow": "balance"}))
    chat = await bot(shop.balance(), model=llm, tools=[bank.charge])
    assert (await chat.say("gimme")).endswith("Is that okay?")
    assert (await chat.say("yes"), bank.paid) == ("Savings or current?", [-7])


async def test_an_effect_is_not_hidden_by_a_guard_that_blocks_the_words_about_it(bot, llm, bank):
    chat = await bot(model=llm.calls(pay(5)).says("Paid."), tools=[bank.pay], output_guards=[lambda text: Block("no")])
    assert (await chat.say("pay me")).startswith("I've acted on your request")


async def test_a_flow_that_was_answered_in_the_background_can_be_asked_for(bot, bank):
    nodes = action("p", bank.pay, args={"amount": "500"}), confirm("mail", "Email a receipt?")
    small = Flow(
        "small", confirm("k", "Pay 5?"), action("p", bank.pay, args={"amount": "5"}), examples=["small change"]
    )
    chat = await bot(Flow("big", *nodes, examples=["big payout"]), small)
    await chat.send("big payout", "small change")
    await chat.answer("approve")
    assert await chat.say("big payout") == "Email a receipt?"
