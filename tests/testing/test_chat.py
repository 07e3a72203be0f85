from datetime import UTC, datetime, timedelta

import pytest

from flowkit import Agent, Approval, Flow, RecoverableToolError, Runtime, ToolContext, action, reply, tool
from flowkit.testing import Chat
from tests.support.chat import refused
from tests.support.shop import CONFIRM, DONE


@pytest.fixture
def chat(shop):
    with Chat(Agent("support", flows=[shop.refund()])) as chat:
        yield chat


def test_tools_run_for_real_unless_they_are_stubbed(chat, shop):
    payments = chat.stub(shop.pay_refund, {"id": "R1"})
    assert chat.send("refund AB-1234, damaged").text == CONFIRM
    assert chat.conversation.node == "check"
    assert chat.send("yes").text == DONE
    assert (shop.lookups, shop.refunds) == (["AB-1234"], [])
    assert [(call["order"].id, call["reason"]) for call in payments] == [("AB-1234", "damaged")]


def test_a_stub_gives_its_results_in_turn_and_repeats_the_last(chat):
    chat.stub(
        "find_order", RecoverableToolError("gone", say="Not that one."), lambda order_id: {"id": order_id, "total": 5}
    )
    assert chat.send("refund AB-1234, damaged").text.startswith("Not that one.")
    assert chat.send("ZZ-0001, late").text == "Refund 5 for ZZ-0001?"
    assert chat.send("no, ZZ-0002").text.endswith("Refund 5 for ZZ-0002?")
    chat.stub("pay_refund", ConnectionRefusedError)
    assert chat.send("yes").status == "held"
    assert chat.answer("resume").status == "active"


def test_a_stub_takes_what_it_names_and_its_assertions_fail_the_test(chat):
    async def pay(reason, context: ToolContext):
        assert reason == "late"
        context.say("Paying.")
        return {"id": "R1"}

    chat.stub("pay_refund", pay)
    assert chat.send("refund AB-1234, late", "yes").text == f"Paying.\n{DONE}"
    with pytest.raises(AssertionError, match="damaged"):
        chat.send("refund AB-1234, damaged", "yes")


def test_mistakes_are_named(chat):
    with refused("not_found", "Did you mean 'pay_refund'"):
        chat.stub("pay_refnd")
    with refused("not_found", "no open interrupt"):
        chat.answer("approve")
    with refused("invalid_input", "forward"):
        chat.wait(hours=-1)


def test_waiting_moves_the_clock_and_does_what_falls_due():
    @tool(approval=Approval(expires=timedelta(hours=2)))
    def pay() -> None: ...

    def plan(ctx: ToolContext) -> None:
        ctx.schedule("payout", at=ctx.now + timedelta(days=1))

    flows = [Flow("later", action("planned", plan)), Flow("payout", action("paid", pay), reply("r", "Paid."))]
    with Chat(Agent("a", flows=flows), now=datetime(2030, 1, 1, tzinfo=UTC)) as chat:
        chat.start("later")
        assert chat.wait(hours=23).events == []
        assert chat.wait(hours=1).status == "waiting"
        assert (chat.wait(hours=2).status, chat.now) == ("active", datetime(2030, 1, 2, 2, tzinfo=UTC))


def test_a_runtime_lends_its_deps_and_keeps_its_store_and_deliveries_to_itself(tmp_path):
    def whose(ctx: ToolContext) -> str:
        return ctx.deps

    async def deliver(delivery):
        delivered.append(delivery)

    delivered, agent = [], Agent("a", flows=[Flow("f", action("name", whose), reply("r", "{{ name }}"))])
    runtime = Runtime(agent, store=f"sqlite:///{tmp_path}/live.db", deps="real", deliver=deliver)
    with Chat(runtime) as real, Chat(runtime, deps="fake") as fake:
        assert (real.start("f").text, fake.start("f").text) == ("real", "fake")
    assert (delivered, list(tmp_path.iterdir())) == ([], [])
