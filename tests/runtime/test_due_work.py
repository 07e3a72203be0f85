"""Schedules, deliveries and retention."""

import asyncio
from datetime import timedelta

import pytest

from flowkit import Flow, ToolContext, action, collect, reply
from tests.support.chat import MONDAY, model, refused
from tests.support.shop import ASK_REASON

pytestmark = [pytest.mark.anyio, pytest.mark.each_store]

DAY = timedelta(days=1)
REMIND = Flow("remind", reply("r", "Remember {{ what }}."), inputs=model(what=str))


async def remind(chat, what, **options):
    return await chat.start("remind", values={"what": what}, **options)


class TestSchedules:
    async def test_a_start_fires_at_its_time_across_a_restart_and_once(self, bot):
        chat = await bot(REMIND)
        turn = await remind(chat, "it", at=MONDAY + DAY)
        assert (turn.text, turn.pending, [s.at for s in (await chat.state()).scheduled]) == ("", True, [MONDAY + DAY])
        await chat.wait(hours=23)
        assert await chat.told() == []
        await chat.restart()
        other = await bot(REMIND, deliver=chat.deliver, clock=lambda: chat.now)
        await asyncio.gather(chat.wait(hours=1), other.runtime.run_due())
        await chat.wait(days=1)
        assert await chat.told() == ["Remember it."]

    async def test_a_key_replaces_cancels_and_fires_once(self, bot):
        chat = await bot(REMIND)
        for what, key in (("old", "a"), ("new", "a"), ("cancelled", "b")):
            await remind(chat, what, at=MONDAY + DAY, key=key)
        await chat.runtime.unschedule("c1", "b")
        await chat.wait(days=1)
        await remind(chat, "again", at=MONDAY, key="a")
        assert [(await remind(chat, what, key="c")).text for what in ("now", "twice")] == ["Remember now."] * 2
        assert await chat.told() == ["Remember new.", "Remember now."]
        with refused("not_found"):
            await chat.runtime.unschedule("c1", "a")

    async def test_it_waits_for_an_active_customer_or_a_hold_and_takes_no_message_as_its_answer(self, bot, shop):
        survey = Flow("survey", collect("c", model(comment=str), ask="How did we do?"))
        chat = await bot(shop.refund(), survey)
        await chat.start("survey", at=MONDAY + DAY)
        await chat.wait(hours=23, minutes=59)
        await chat.send("I want a refund")
        await chat.wait(minutes=5)
        assert await chat.say("AB-1234") == ASK_REASON
        await chat.send("get me a person")
        await chat.wait(days=1)
        assert await chat.told() == []
        await chat.resume()
        assert (await chat.told(), await chat.values()) == (["How did we do?"], {})

    @pytest.mark.parametrize("fails", [False, True])
    async def test_a_tools_schedule_counts_only_if_the_tool_returns(self, bot, fails):
        def book(ctx: ToolContext) -> None:
            ctx.schedule("remind", at=ctx.now + DAY, key="gone", values={"what": "x"})
            ctx.unschedule("gone")
            ctx.schedule(REMIND, at=ctx.now + DAY, values={"what": "the visit"})
            assert not fails

        chat = await bot(Flow("book", action("a", book)), REMIND)
        await chat.start()
        assert len((await chat.state()).scheduled) == (not fails)
        await chat.wait(days=1)
        assert ("Remember the visit." in await chat.told()) != fails

    async def test_a_bad_schedule_is_refused_when_it_is_made(self, bot):
        chat = await bot(REMIND)
        for options in ({"at": MONDAY.replace(tzinfo=None)}, {"at": "tomorrow"}, {"at": MONDAY, "key": ""}):
            with refused("invalid_input"):
                await remind(chat, "it", **options)
        with refused("invalid_input"):
            await chat.start(at=MONDAY)
        for _ in range(100):
            await remind(chat, "it", at=MONDAY + DAY)
        with refused("too_large"):
            await remind(chat, "it", at=MONDAY + DAY)

    async def test_one_whose_flow_has_gone_goes_to_a_person(self, bot, shop):
        chat = await bot(REMIND)
        await remind(chat, "it", at=MONDAY + DAY)
        await chat.restart(shop.refund())
        await chat.wait(days=1)
        assert "could not start" in (await chat.runtime.inbox())[0].message


class Channel:
    def __init__(self):
        self.tried, self.sent, self.down = [], [], True

    async def __call__(self, delivery):
        self.tried.append(delivery)
        if self.down:
            raise ConnectionError("no route")
        self.sent.append(delivery.text)


class TestDeliveries:
    async def test_a_customers_own_turn_is_not_delivered(self, chat):
        await chat.send("refund AB-1234, damaged", "yes")
        assert await chat.told() == []

    async def test_a_failed_notice_is_retried_and_the_inbox_has_the_item_regardless(self, bot, shop):
        channel = Channel()
        chat = await bot(shop.refund(), deliver=channel)
        await chat.send("get me a person")
        await chat.wait()
        await chat.runtime.operator_reply("c1", "first")
        await chat.runtime.operator_reply("c1", "second")
        await chat.wait()
        assert (len(channel.tried), len(await chat.runtime.inbox())) == (1, 1)
        channel.down = False
        await chat.restart()
        await chat.wait(seconds=1)
        assert (channel.sent[1:], channel.tried[0].id) == (["first", "second"], channel.tried[1].id)

    async def test_one_that_keeps_failing_is_parked_in_the_inbox_and_can_be_sent_again(self, bot):
        channel = Channel()
        chat = await bot(REMIND, deliver=channel)
        await remind(chat, "it")
        for _ in range(12):
            await chat.wait(hours=1)
        [item] = await chat.runtime.inbox()
        assert (item.kind, "no route" in item.message, len(channel.tried)) == ("delivery", True, 10)
        assert (await chat.state()).status == "active"
        channel.down = False
        await chat.answer("retry")
        await chat.wait()
        assert (channel.sent, len({delivery.id for delivery in channel.tried})) == (["Remember it."], 1)

    async def test_a_stuck_conversation_delays_no_other_and_not_its_own_turns(self, bot):
        release, arrived = asyncio.Event(), asyncio.Event()

        async def deliver(delivery):
            await release.wait() if delivery.conversation_id == "c1" else arrived.set()

        chat = await bot(REMIND, deliver=deliver)
        await remind(chat, "it")
        await chat.runtime.start("c2", "remind", values={"what": "it"}, at=MONDAY)
        await asyncio.wait_for(asyncio.gather(arrived.wait(), chat.send("hello")), 20)
        release.set()

    async def test_a_deliver_that_is_cancelled_from_within_counts_as_failing(self, bot):
        tried = []

        async def deliver(delivery):
            tried.append(delivery)
            raise asyncio.CancelledError

        chat = await bot(REMIND, deliver=deliver)
        await remind(chat, "it")
        await chat.wait()
        await chat.wait()
        assert len(tried) == 1

    async def test_run_due_gets_through_a_backlog(self, bot):
        chat = await bot(REMIND)
        for number in range(250):
            await chat.runtime.start(f"c{number}", "remind", values={"what": str(number)}, at=MONDAY + DAY)
        await chat.wait(days=1)
        assert sorted(delivery.text for delivery in chat.delivered) == sorted(f"Remember {n}." for n in range(250))

    async def test_forget_takes_undelivered_messages_with_it(self, bot):
        channel = Channel()
        chat = await bot(REMIND, deliver=channel)
        await remind(chat, "it")
        await chat.wait()
        await chat.runtime.forget("c1")
        channel.down = False
        await chat.wait(days=1)
        assert channel.sent == []


async def test_prune_spares_open_work_and_what_is_recent(bot, shop):
    chat = await bot(shop.refund(), REMIND)
    runtime = chat.runtime
    await runtime.send("finished", "hello")
    await runtime.send("abandoned", "I want a refund")
    await runtime.send("held", "get me a person")
    await runtime.start("scheduled", "remind", values={"what": "it"}, at=MONDAY + 99 * DAY)
    await chat.wait(days=31)
    await runtime.send("recent", "hello")
    assert await runtime.prune(30 * DAY) == 2
    assert [one.id for one in await runtime.conversations()] == ["held", "recent", "scheduled"]
    for age in (-DAY, 30, timedelta.max):
        with refused("invalid_input"):
            await runtime.prune(age)
