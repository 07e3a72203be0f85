"""An effect that overlaps with something else: another request, a deploy, a question, or a store that fails."""

import asyncio
import subprocess
import sys

import pytest

from flowkit import Flow, StoreError, action, collect, reply
from flowkit.engine.tools import workers
from tests.support.chat import MONDAY, model
from tests.support.unreliable_shop import ALREADY, UnreliableShop

pytestmark = [pytest.mark.anyio, pytest.mark.each_store]


@pytest.fixture
def shop():
    return UnreliableShop(lambda: MONDAY, None)


async def time_out() -> str:
    raise TimeoutError


async def test_a_yes_does_not_rest_on_a_look_up_from_before_another_flows_payment(bot, shop):
    chat = await bot(shop.refund())
    await chat.send("refund CD-5678, damaged", "yes", "refund CD-5678, late")
    await chat.answer("approve")
    assert (await chat.say("yes")).endswith(ALREADY)
    assert (len(shop.payments), await chat.runtime.inbox()) == (1, [])


async def test_an_approval_does_not_rest_on_a_look_up_from_before_another_flows_payment(bot, shop):
    chat = await bot(shop.refund())
    await chat.send("refund CD-5678, damaged", "yes", "refund CD-5678, late", "yes")
    first, second = await chat.runtime.inbox()
    await chat.runtime.answer(first.id, "approve")
    assert (await chat.runtime.answer(second.id, "approve")).text.endswith(ALREADY)
    assert len(shop.payments) == 1


async def test_an_approval_does_not_let_a_call_repeat_one_that_has_since_come_into_doubt(bot, shop):
    chat = await bot(shop.refund())
    await chat.send("refund CD-5678, damaged", "yes", "refund CD-5678, late", "yes")
    shop.mishap = ("time-out", True)
    for approval in await chat.runtime.inbox():
        await chat.runtime.answer(approval.id, "approve")
    assert len(shop.payments) == 1


async def test_the_customer_hears_that_it_went_through_before_the_flow_asks_them_more(bot):
    ask = collect("where", model(email=str), ask="Where shall I send the receipt?")
    chat = await bot(Flow("pay", action("receipt", time_out), ask, reply("done", "Paid."), examples=["pay me"]))
    [hold] = (await chat.send("pay me")).interrupts
    assert "did go through" in (await chat.runtime.answer(hold.id, "substitute", value="R1")).text


async def test_a_field_that_a_deploy_adds_does_not_come_between_a_payment_and_its_outcome(bot):
    def flow(**fields):
        form = collect("claim", model(count=int, **fields))
        return Flow("pay", form, action("receipt", time_out), reply("done", "Paid."), examples=["pay me"])

    chat = await bot(flow())
    [hold] = (await chat.send("pay me", "2")).interrupts
    await chat.restart(flow(reason=str))
    assert (await chat.runtime.answer(hold.id, "substitute", value="R1")).text == "Paid."


async def test_a_worker_that_fails_to_flag_anothers_call_does_not_report_that_call_as_ended(bot, monkeypatch):
    async def pay() -> str:
        failures.extend([StoreError("gone")] * 2)  # For the result, and for the first attempt to flag the call.
        return "R1"

    async def commit(*arguments, **options):
        if failures:
            raise failures.pop()
        await real_commit(*arguments, **options)

    failures = []
    chat = await bot(Flow("pay", action("receipt", pay), examples=["pay me"]))
    core = chat.runtime._services
    real_commit, core.store.commit = core.store.commit, commit
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        # The call is journalled as another live process's, which has not reported back.
        with monkeypatch.context() as patch:
            patch.setattr(workers, "this_worker", lambda: f"process {other.pid} on {workers._machine()}")
            patch.setattr("flowkit.runtime.background.late_results.LateCalls.salvage", lambda *arguments: None)
            with pytest.raises(StoreError):
                await chat.send("pay me")
        while failures or not await chat.runtime.inbox():
            await asyncio.gather(chat.runtime.run_due(), chat.send("hello?"), return_exceptions=True)
        await chat.send("hello?")
        [item] = await chat.runtime.inbox()
        other.kill()
    assert (item.running, item.late_result, "retry" in item.verdicts) == (True, None, False)
