"""Failures that staff decide, and questions that staff answer."""

import asyncio
import threading
from collections.abc import AsyncIterator
from datetime import date, timedelta

import pytest
from pydantic import BaseModel, Field, field_validator

from flowkit import REVIEW, Flow, NoEffectError, RecoverableToolError, ToolContext, action, collect, decide, reply, tool
from tests.support.chat import model, of_type, refused
from tests.support.shop import Receipt

pytestmark = pytest.mark.anyio


class Flaky:
    def __init__(self, failures):
        self.failures, self.keys = failures, []

    def pay(self, ctx: ToolContext) -> Receipt:
        self.keys.append(ctx.idempotency_key)
        if len(self.keys) <= self.failures:
            raise ConnectionRefusedError("the bank is down")
        return Receipt(id="R1")


def reviewed(function, **options):
    said = "{% if paid is none %}Skipped{% else %}Got {{ paid.id | default(paid) }}{% endif %}."
    return Flow("f", action("paid", function, on_error=REVIEW, **options), reply("r", said))


@pytest.mark.parametrize(
    ("verdict", "value", "said", "calls"),
    [("retry", None, "Got R1.", 2), ("substitute", {"id": "X"}, "Got X.", 1), ("skip", None, "Skipped.", 1)],
)
async def test_each_verdict(bot, verdict, value, said, calls):
    flaky = Flaky(1)
    chat = await bot(reviewed(flaky.pay))
    turn = await chat.start()
    [item] = turn.interrupts
    assert (turn.status, item.kind, item.verdicts) == ("waiting", "failure", ("retry", "substitute", "skip", "fail"))
    assert "the bank is down" in item.message and "bank" not in turn.text
    await chat.restart()
    assert (await chat.answer(verdict, value=value)).text == said
    assert (len(flaky.keys), len(set(flaky.keys))) == (calls, 1)


async def test_fail_goes_to_a_person_and_never_back_to_review(bot):
    chat = await bot(reviewed(Flaky(9).pay))
    await chat.start()
    assert [item.kind for item in (await chat.answer("fail")).interrupts] == ["handoff"]


@pytest.mark.parametrize(
    ("verdict", "value"), [("substitute", None), ("substitute", {"id": 1}), ("skip", 1), ("end_stream", None)]
)
async def test_a_verdict_or_value_that_does_not_fit_is_refused(bot, verdict, value):
    chat = await bot(reviewed(Flaky(1).pay))
    [item] = (await chat.start()).interrupts
    async with chat.desk() as desk:
        with refused("invalid_verdict" if verdict == "end_stream" else "invalid_value"):
            await desk.answer(item.id, verdict, value=value)
    assert await chat.runtime.inbox() == [item]


@pytest.mark.parametrize("sticky", [False, True])
async def test_retries_of_a_node_are_capped(bot, sticky):
    flaky = Flaky(99)
    chat = await bot(reviewed(flaky.pay))
    await chat.start()
    for _ in range(1 if sticky else 3):
        turn = await chat.answer("retry", sticky=sticky)
    assert (len(flaky.keys), turn.interrupts[0].verdicts) == (4, ("substitute", "skip", "fail"))
    with refused("invalid_verdict"):
        await chat.answer("retry")


async def test_a_sticky_verdict_covers_the_same_failure_in_that_run_only(bot):
    errors = iter(map(NoEffectError, "aaba"))

    def fail() -> None:
        raise next(errors)

    chat = await bot(Flow("f", action("a", fail, on_error=REVIEW, next="a")))
    await chat.start()
    [item] = (await chat.answer("skip", sticky=True)).interrupts
    assert item.message.endswith("NoEffectError: b")
    await chat.answer("fail")
    await chat.resume()
    assert (await chat.start()).interrupts[-1].message.endswith("NoEffectError: a")


async def test_decisions_in_a_run_are_capped(bot):
    flaky = Flaky(99)
    chat = await bot(Flow("f", action("a", flaky.pay, on_error=REVIEW, next="a")))
    await chat.start()
    assert ((await chat.answer("skip", sticky=True)).status, len(flaky.keys)) == ("held", 11)


async def test_a_review_that_expires_fails(bot):
    chat = await bot(reviewed(Flaky(1).pay, expires=timedelta(hours=1)))
    await chat.start()
    await chat.wait(hours=1)
    assert [item.kind for item in await chat.runtime.inbox()] == ["handoff"]


async def test_a_retry_needs_no_second_approval(bot):
    chat = await bot(reviewed(tool(approval=True)(Flaky(1).pay)))
    await chat.start()
    await chat.answer("approve")
    assert (await chat.answer("retry")).text == "Got R1."


@pytest.mark.parametrize("breaks", [False, True])
async def test_a_streaming_tool_shows_its_chunks_and_can_be_ended_where_it_broke(bot, breaks):
    async def pages() -> AsyncIterator[int]:
        yield 1
        yield 2
        if breaks:
            raise OSError

    chat = await bot(reviewed(pages))
    turn = await chat.start()
    assert [e.data["result"] for e in turn.events if e.data.get("preliminary")] == [1, 2]
    assert (await chat.answer("end_stream") if breaks else turn).text == "Got 1 and 2."


async def test_a_stream_without_end_is_cut_off_at_the_size_limit(bot):
    async def forever():
        while True:
            yield "x" * 1000

    turn = await (await bot(reviewed(forever), max_result_size=5000)).start()
    assert ("end_stream" in turn.interrupts[0].verdicts, len(of_type(turn.events, "tool_result"))) == (True, 5)


@pytest.mark.parametrize("options", [{"read_only": True}, {"idempotent": True}])
@pytest.mark.parametrize(("failures", "status"), [(2, "active"), (3, "waiting")])
async def test_automatic_retries(bot, options, failures, status):
    flaky = Flaky(failures)
    turn = await (await bot(reviewed(tool(retries=2, **options)(flaky.pay)))).start()
    assert (turn.status, len(flaky.keys), len(set(flaky.keys))) == (status, 3, 1)


async def test_an_error_after_a_time_out_does_not_say_that_nothing_happened(bot):
    calls = []

    @tool(idempotent=True, timeout=0.02)
    async def pay() -> None:
        calls.append(1)
        if len(calls) == 1:
            await asyncio.Event().wait()
        raise RecoverableToolError("already in progress")

    [item] = (await (await bot(Flow("f", action("a", pay)))).start()).interrupts
    assert (item.kind, item.expires_at) == ("failure", None)


@pytest.mark.parametrize("succeeds", [True, False])
async def test_retry_is_refused_while_the_call_runs_and_its_late_result_is_attached(bot, succeeds):
    release = threading.Event()

    @tool(timeout=0.05)
    def pay() -> Receipt:
        release.wait(30)
        if not succeeds:
            raise OSError("an unstorable \ud800")
        return Receipt(id="late")

    chat = await bot(reviewed(pay, expires=timedelta(hours=1)))
    [item] = (await chat.start()).interrupts
    assert (item.running, item.expires_at, "retry" in item.verdicts) == (True, None, False)
    async with chat.desk() as desk, asyncio.timeout(30):
        for verdict in ("retry", "did_not_happen"):
            with refused("still_running"):
                await desk.answer(item.id, verdict)
        release.set()
        async for event in desk.watch("c1"):
            if event.data.get("late"):
                break
        [item] = await desk.inbox()
    assert (item.running, "retry" in item.verdicts) == (False, not succeeds)
    assert item.late_result["status"] == ("ok" if succeeds else "error")
    if succeeds:
        assert ("did_not_happen" in item.verdicts, (await chat.answer("went_through")).text) == (False, "Got late.")


class Quote(BaseModel):
    price: int = Field(gt=0)
    ready: date
    parts: dict[str, int] = {}

    @field_validator("price")
    @classmethod
    def round_number(cls, value):
        if value % 10:
            raise ValueError("must be a multiple of ten")
        return value


class TestStaffInput:
    GOOD = (("price", 50), ("ready", "2025-03-07"))

    @pytest.fixture
    async def asked(self, bot):
        def check(price: int) -> None:
            if price > 100:
                raise RecoverableToolError("over budget")

        chat = await bot(
            Flow(
                "f",
                collect("c", model(count=int), ask="How many?"),
                collect("quote", Quote, ask="Price for {{ count }}?", audience="staff", expires=timedelta(days=1)),
                action("checked", check),
                decide("d", {"r": "ready.year"}),
                reply("r", "{{ price }}, by {{ ready }}."),
            )
        )
        await chat.start()
        turn = await chat.send("3")
        assert (turn.status, "Price" in turn.text, turn.interrupts[0].message) == ("waiting", False, "Price for 3?")
        return chat

    async def test_a_colleague_answers_and_the_customer_cannot(self, asked):
        await asked.send("the price is $10, ready tomorrow")
        assert (await asked.answer("provide", value=dict(self.GOOD))).text == "50, by Friday, March 7."

    @pytest.mark.parametrize(
        "value", [None, {"price": 50}, {"price": -10, "ready": "2025-03-07"}, {"price": 50, "ready": "soon"}]
    )
    async def test_the_store_alone_can_refuse_what_does_not_fit(self, asked, value):
        async with asked.desk() as desk:
            with refused("invalid_value"):
                await desk.answer((await desk.inbox())[0].id, "provide", value=value)

    async def test_a_validator_refuses_at_once_with_the_app_and_asks_again_without(self, asked):
        odd = dict(self.GOOD, price=55)
        with refused("invalid_value", "multiple of ten"):
            await asked.answer("provide", value=odd)
        async with asked.desk() as desk:
            await desk.answer((await desk.inbox())[0].id, "provide", value=odd)
        await asked.runtime.run_due()
        assert "multiple of ten" in (await asked.runtime.inbox())[0].message

    async def test_a_recoverable_error_asks_staff_again(self, asked):
        turn = await asked.answer("provide", value=dict(self.GOOD, price=500))
        assert [item.kind for item in turn.interrupts] == ["input"]

    async def test_a_correction_asks_staff_afresh(self, asked):
        assert [item.message for item in (await asked.send("make it 4")).interrupts] == ["Price for 4?"]

    @pytest.mark.parametrize("expires", [False, True])
    async def test_cancelling_or_expiry_ends_the_flow_and_says_so(self, asked, expires):
        await (asked.wait(days=1) if expires else asked.answer("cancel"))
        assert ((await asked.told())[-1].endswith("stopped there."), (await asked.state()).flow) == (True, None)
