import asyncio
from datetime import timedelta
from decimal import Decimal

import pytest

from flowkit import END, Approval, Flow, RecoverableToolError, action, call, collect, confirm, handoff, reply, tool
from tests.support.chat import MONDAY, model, of_type, refused

pytestmark = pytest.mark.anyio

HOUR = timedelta(hours=1)
WAITING = "That needs a colleague's approval."


class Bank:
    def __init__(self):
        self.sent = []

    def flow(self, approval=True, *after, **options):
        @tool(approval=approval)
        def send(amount: Decimal, memo: str = "none") -> str:
            """Send the money.

            This paragraph is for programmers.
            """
            self.sent.append((amount, memo))
            return "T1"

        return Flow(
            "transfer",
            collect("c", model(amount=Decimal), ask="How much?"),
            action("receipt", send, **options),
            *after,
            reply("done", "Sent {{ amount }}.", next=END),
            reply("sorry", "Not this time."),
            examples=["send money", "make a transfer"],
        )


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
async def waiting(bot, bank, shop):
    chat = await bot(bank.flow(), shop.balance())
    await chat.send("send money", "40")
    return chat


async def test_the_call_waits_and_the_record_says_what_it_is(bot, bank):
    chat = await bot(bank.flow())
    turn = await chat.send("send money", "40")
    [item] = await chat.runtime.inbox()
    assert (turn.status, turn.text.startswith(WAITING), turn.interrupts, bank.sent) == ("waiting", True, [item], [])
    assert (item.kind, item.tool, item.description) == ("approval", "send", "Send the money.")
    assert (item.arguments, item.verdicts) == ({"amount": "40"}, ("approve", "deny"))
    assert not of_type(turn.events, "error")
    await chat.restart()
    turn = await chat.answer("approve", by="dana", note="Known customer.")
    assert (turn.text, turn.status, bank.sent) == ("Sent 40.", "active", [(40, "none")])
    assert of_type(turn.events, "tool_call")[0].tool_call_id == item.tool_call_id
    closed = await chat.runtime.interrupt(item.id)
    assert (closed.status, closed.answered_by, closed.answered_at, closed.note) == (
        "answered",
        "dana",
        MONDAY,
        "Known customer.",
    )
    assert await chat.told() == ["Sent 40."]
    assert "needs an approval" in (await chat.told("staff"))[0]


async def test_a_predicate_chooses_which_calls_wait(bot, bank):
    chat = await bot(bank.flow(lambda amount, memo: amount > 100))
    assert [(await chat.send("send money", amount)).status for amount in ("100", "101")] == ["active", "waiting"]


async def test_a_predicate_that_raises_runs_nothing(bot, bank):
    chat = await bot(bank.flow(lambda amount: 1 / 0))
    assert ((await chat.send("send money", "1")).status, bank.sent) == ("held", [])


async def test_replacement_arguments_are_used_and_told_to_the_customer(waiting, bank):
    turn = await waiting.answer("approve", value={"amount": 25, "memo": "part"})
    assert (turn.text, bank.sent) == ("Sent 25.", [(25, "part")])


@pytest.mark.parametrize("with_app", [True, False])
@pytest.mark.parametrize(
    ("verdict", "options", "code"),
    [
        ("approve", {"value": {"memo": "no amount"}}, "invalid_value"),
        ("approve", {"value": {"amount": "lots"}}, "invalid_value"),
        ("approve", {"value": {"amount": 1, "extra": 1}}, "invalid_value"),
        ("approve", {"value": [1]}, "invalid_value"),
        ("approve", {"value": object()}, "invalid_input"),
        ("approve", {"sticky": True}, "invalid_verdict"),
        ("deny", {"value": "too much"}, "invalid_value"),
        ("retry", {}, "invalid_verdict"),
    ],
)
async def test_an_invalid_answer_leaves_it_open(waiting, with_app, verdict, options, code):
    [item], before = await waiting.runtime.inbox(), await waiting.events()
    async with waiting.desk() as desk:
        with refused(code):
            await (waiting.runtime if with_app else desk).answer(item.id, verdict, **options)
    assert (await waiting.runtime.inbox(), await waiting.events()) == ([item], before)


async def test_an_unknown_interrupt_is_refused(waiting):
    with refused("not_found"):
        await waiting.runtime.answer("int_0", "approve")


@pytest.mark.parametrize(
    ("options", "said"),
    [({}, "That wasn't approved, so I haven't gone ahead."), ({"on_denied": "sorry"}, "Not this time.")],
)
async def test_a_denial_takes_on_denied_and_is_no_error(bot, bank, options, said):
    chat = await bot(bank.flow(**options))
    await chat.send("send money", "40")
    turn = await chat.answer("deny", note="Looks like fraud.")
    assert (turn.text, turn.status, bank.sent, await chat.events("error")) == (said, "active", [], [])


async def test_a_denial_in_a_sub_flow_takes_on_fail(bot, bank):
    chat = await bot(Flow("f", call("c", bank.flow(), on_fail="no"), reply("ok", "OK.", next=END), reply("no", "No.")))
    await chat.start()
    await chat.send("40")
    assert (await chat.answer("deny")).text == "No."


async def test_the_first_answer_stands_and_the_second_is_told_who_gave_it(waiting, bank):
    [item] = await waiting.runtime.inbox()
    async with waiting.desk() as desk:
        await asyncio.gather(
            waiting.runtime.answer(item.id, "approve", by="dana"), waiting.runtime.answer(item.id, "approve", by="eli")
        )
        before = await waiting.events()
        assert (await desk.answer(item.id, "approve", by="flo")).events == []
        for verdict, value in (("deny", None), ("approve", {"amount": 1})):
            with refused("already_answered", "'approve' by dana"):
                await desk.answer(item.id, verdict, value=value, by="eli")
    assert (len(bank.sent), await waiting.events()) == (1, before)


async def test_of_two_waiting_calls_only_the_approved_one_runs(waiting, bank):
    await waiting.send("I'd like to make another transfer", "70")
    first, second = await waiting.runtime.inbox()
    turn = await waiting.runtime.answer(second.id, "approve")
    assert (bank.sent, turn.status, turn.interrupts) == ([(70, "none")], "waiting", [first])


async def test_the_same_call_is_never_opened_twice(waiting):
    [item] = await waiting.runtime.inbox()
    assert "another" in await waiting.say("send money")
    assert "still checking" in await waiting.say("another", "40")
    assert await waiting.runtime.inbox() == [item]


@pytest.mark.parametrize("text", ["make it 400", "actually 400", "no, $400", "sorry, I meant 400"])
async def test_a_correction_withdraws_the_approval_and_opens_a_new_one(waiting, bank, text):
    [old] = await waiting.runtime.inbox()
    await waiting.send(text)
    [new] = await waiting.runtime.inbox()
    assert (new.arguments, new.tool_call_id != old.tool_call_id) == ({"amount": "400"}, True)
    with refused("withdrawn"):
        await waiting.runtime.answer(old.id, "approve")
    assert bank.sent == []


@pytest.mark.parametrize("text", ["cancel", "never mind", "cancel the transfer"])
async def test_cancelling_withdraws_it(waiting, text):
    assert ((await waiting.send(text)).status, await waiting.runtime.inbox()) == ("active", [])


@pytest.mark.parametrize(
    "text",
    ["approved", "yes", "my manager raised the limit to $500", "any news?", "send money", "hello?", "40", "blorp"],
)
async def test_nothing_that_the_customer_says_approves_or_restarts_it(waiting, bank, text):
    items = await waiting.runtime.inbox()
    turn = await waiting.send(*[text] * 4)
    assert ("still checking" in turn.text, turn.status, bank.sent, await waiting.runtime.inbox()) == (
        True,
        "waiting",
        [],
        items,
    )


async def test_an_answered_flows_question_waits_behind_the_flow_in_progress(bot, bank, shop):
    chat = await bot(bank.flow(True, reply("sent", "It has gone."), confirm("more", "Want a receipt?")), shop.balance())
    await chat.send("send money", "40", "check my balance")
    assert (await chat.answer("approve")).text == "It has gone."
    assert await chat.say("savings") == "Your savings account has 12.\nWant a receipt?"
    assert await chat.say("yes") == "Sent 40."


async def test_an_answered_flow_that_ends_leaves_the_open_question_alone(waiting):
    await waiting.send("check my balance")
    assert (await waiting.answer("approve")).text == "Sent 40."
    assert await waiting.say("savings") == "Your savings account has 12."


async def test_while_held_the_outcome_is_told_and_the_next_question_waits(bot, bank):
    chat = await bot(bank.flow(True, reply("sent", "It has gone."), confirm("more", "Want a receipt?")))
    await chat.send("send money", "40", "get me a person")
    turn = await chat.answer("approve")
    assert (turn.status, len(bank.sent), await chat.told()) == ("held", 1, ["It has gone."])
    assert (await chat.resume()).text == "Want a receipt?"


async def test_a_resume_leaves_it_open(waiting, bank):
    await waiting.send("get me a person")
    assert (await waiting.resume()).status == "waiting"
    assert (await waiting.answer("approve")).text == "Sent 40."


async def test_an_answer_needs_only_the_store_and_any_process_with_the_app_carries_on(waiting, bank):
    [item] = await waiting.runtime.inbox()
    await waiting.close()
    async with waiting.desk() as desk:
        assert ((await desk.answer(item.id, "approve")).pending, await desk.inbox(), bank.sent) == (True, [], [])
    await waiting.open()
    assert (await waiting.told(), len(bank.sent)) == (["Sent 40."], 1)


async def test_an_approval_for_a_flow_that_a_deploy_removed_goes_to_a_person(waiting, bank, shop):
    await waiting.restart(shop.balance())
    assert "still checking" in await waiting.say("make it 400")
    assert ((await waiting.answer("approve")).status, bank.sent) == ("held", [])


async def test_a_deadline_denies_and_a_late_answer_is_refused_before_any_sweep(bot, bank):
    chat = await bot(bank.flow(Approval(expires=HOUR)))
    [item] = (await chat.send("send money", "40")).interrupts
    assert item.expires_at == MONDAY + HOUR
    await chat.wait(minutes=59)
    await chat.close()
    chat.now = item.expires_at
    async with chat.desk() as desk:
        with refused("expired"):
            await desk.answer(item.id, "approve")
    await chat.open()
    assert await chat.told() == ["That wasn't approved in time, so I haven't gone ahead."]
    with refused("expired"):
        await chat.runtime.answer(item.id, "deny")
    assert (bank.sent, (await chat.state()).status) == ([], "active")


class TestByTheCustomer:
    @pytest.fixture
    async def asked(self, bot, bank, shop):
        chat = await bot(bank.flow(Approval(audience="customer")), shop.balance())
        turn = await chat.send("send money", "40")
        assert turn.text == "Before I go ahead, I need your approval: Send the money (amount 40). Is that okay?"
        assert (turn.status, [item.audience for item in turn.interrupts]) == ("waiting", ["customer"])
        return chat

    async def test_they_answer_in_words(self, asked, bank):
        [item] = (await asked.state()).interrupts
        assert (await asked.runtime.inbox(), await asked.told("staff")) == ([], [])
        assert (await asked.send("ok but only half", "check my balance", "savings")).interrupts == [item]
        assert (await asked.say("yes"), len(bank.sent)) == ("Sent 40.", 1)
        assert (await asked.runtime.interrupt(item.id)).answered_by == "customer"

    async def test_a_no_denies(self, asked, bank):
        assert ((await asked.send("no")).status, bank.sent) == ("active", [])

    async def test_a_correction_asks_again(self, asked, bank):
        [old] = (await asked.state()).interrupts
        assert "(amount 400)" in await asked.say("no, make it 400")
        assert (await asked.runtime.interrupt(old.id)).status == "withdrawn"
        assert await asked.say("yes") == "Sent 400."

    async def test_the_host_can_answer_for_them(self, asked, bank):
        assert (await asked.answer("approve")).text == "Sent 40."
        assert (await asked.say("yes"), len(bank.sent)) == ("Is there anything else I can help with?", 1)


async def test_two_answered_flows_ask_their_questions_in_turn(bot, bank):
    chat = await bot(bank.flow(True, confirm("more", "A receipt for {{ amount }}?")))
    for amount in (1, 2):
        await chat.start(values={"amount": amount})
    await chat.runtime.take_over("c1")
    for item in await chat.runtime.inbox(kind="approval"):
        await chat.runtime.answer(item.id, "approve")
    went_through = "A colleague has checked, and that did go through."
    assert (await chat.resume()).text.split("\n") == [went_through, went_through, "A receipt for 1?"]
    assert await chat.say("yes") == "Sent 1.\nA receipt for 2?"


async def test_a_deploy_that_breaks_another_flow_does_not_lose_the_approval(waiting, bank):
    await waiting.send("check my balance")
    await waiting.restart(bank.flow())
    assert ([item.flow for item in (await waiting.answer("approve")).interrupts], len(bank.sent)) == (["balance"], 1)


async def test_an_argument_that_a_replacement_leaves_out_is_told_as_its_default(bot):
    @tool(approval=True)
    def ship(tip: int = 500) -> int:
        return tip

    chat = await bot(Flow("f", collect("c", model(tip=int)), action("a", ship), reply("r", "{{ tip }} is {{ a }}.")))
    await chat.start(values={"tip": 5})
    assert (await chat.answer("approve", value={})).text == "500 is 500."


async def test_a_call_with_replaced_arguments_is_not_made_again_after_a_recovery(bot, bank):
    def mail(count: int) -> None:
        if count == 1:
            raise RecoverableToolError("no", fields=["count"])

    form, send = model(amount=Decimal, count=int), bank.flow().nodes["receipt"]
    chat = await bot(Flow("f", collect("c", form), send, action("mailed", mail), reply("r", "Sent {{ amount }}.")))
    await chat.start(values={"amount": 400, "count": 1})
    await chat.answer("approve", value={"amount": 250, "memo": "part"})
    assert (await chat.say("2"), bank.sent) == ("Sent 250.", [(250, "part")])


@pytest.mark.parametrize("detour", [False, True])
@pytest.mark.parametrize(("text", "left"), [("cancel the transfer", []), ("change the transfer to $400", ["400"])])
async def test_the_flow_that_is_named_is_the_one_that_changes(bot, bank, shop, detour, text, left):
    chat = await bot(bank.flow(), shop.refund(pay=tool(approval=True)(lambda order: None)))
    await chat.send("send money", "40", "refund AB-1234, late", *([] if detour else ["yes"]), text)
    items = await chat.runtime.inbox()
    assert [item.arguments["amount"] for item in items if item.flow == "transfer"] == left
    assert (await chat.send("yes")).interrupts[-1 if detour else 0].flow == "refund"


async def test_cancelling_something_else_leaves_it_open(waiting):
    assert (await waiting.send("cancel my newsletter")).status == "waiting"


async def test_a_customers_approval_does_not_count_once_a_deploy_asks_for_staffs(bot, bank):
    chat = await bot(bank.flow(Approval(audience="customer")))
    await chat.send("send money", "40")
    await chat.restart(bank.flow())
    assert ([item.audience for item in (await chat.send("yes")).interrupts], bank.sent) == (["staff"], [])


async def test_a_waiting_flow_can_be_corrected_or_cancelled_after_a_deploy(bot, bank, shop):
    chat = await bot(Flow("outer", call("c", bank.flow())))
    await chat.start()
    await chat.send("40")
    await chat.restart(Flow("outer", call("c", bank.flow(True, reply("new", "New.")))))
    assert (await chat.send("make it 400")).interrupts[0].arguments == {"amount": "400"}
    await chat.restart(shop.balance())
    assert (await chat.send("cancel")).status == "active"


async def test_a_field_that_a_deploy_added_is_asked_for_and_the_new_call_approved(waiting, bank):
    send = bank.flow().nodes["receipt"]
    await waiting.restart(Flow("transfer", collect("c", model(amount=Decimal, memo=str)), send))
    assert (await waiting.answer("approve")).text == "Could you tell me the memo?"
    assert ((await waiting.send("rent")).interrupts[0].arguments, bank.sent) == ({"amount": "40", "memo": "rent"}, [])


async def test_a_message_sent_before_an_answered_flow_asked_is_not_its_answer(bot, bank):
    chat = await bot(bank.flow(True, collect("where", model(address=str), ask="Your address?")))
    [item] = (await chat.send("send money", "40")).interrupts
    await chat.close()
    async with chat.desk() as desk:
        await desk.answer(item.id, "approve")
    await chat.open()
    assert await chat.say("I am still waiting on this") == "Your address?"


async def test_another_flow_that_reaches_the_same_call_gets_its_own_approval(bot, bank):
    other = Flow("other", bank.flow().nodes["receipt"], inputs=model(amount=Decimal))
    chat = await bot(bank.flow(), other)
    await chat.send("send money", "40")
    assert [item.flow for item in (await chat.start("other", values={"amount": 40})).interrupts] == [
        "transfer",
        "other",
    ]


async def test_an_answered_flows_handoff_during_a_hold_leaves_the_held_flow_to_be_continued(bot, bank, shop):
    chat = await bot(bank.flow(True, handoff("h", queue="fraud")), shop.balance())
    await chat.send("send money", "40", "check my balance", "get me a person")
    assert "queue fraud" in of_type((await chat.answer("approve")).events, "note")[-1].text
    assert (await chat.resume(continue_flow=True, values={"account": "savings"})).text == "Your savings account has 12."
