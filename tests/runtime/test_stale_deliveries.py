"""What happens to deliveries that have waited a long time for a worker."""

from datetime import timedelta

import pytest

from flowkit import Flow, reply
from flowkit.channels import Channel, Undeliverable
from tests.support.shop import CONFIRM, DONE

pytestmark = [pytest.mark.anyio, pytest.mark.each_store]

NEWS = Flow("news", reply("paid", "Your refund is paid."), reply("bye", "Goodbye."))


class Pager(Channel):
    name = "pager"

    def __init__(self):
        self.sent = []

    async def send(self, delivery):
        self.sent.append(delivery.text)


async def give_deliver(chat, **later):
    chat.now += timedelta(**later)
    chat.options["deliver"] = chat.deliver
    await chat.restart()
    await chat.wait()


async def notes(chat):
    return [event for event in await chat.events("note") if "not_sent" in event.data]


@pytest.mark.parametrize("days", [8, 365])
async def test_a_first_deliver_gets_no_history_and_one_note_says_so(bot, days):
    chat = await bot(NEWS, deliver=None)
    await chat.send("get me a person")
    await chat.runtime.operator_reply("c1", "We have refunded you.")
    await chat.resume()
    await give_deliver(chat, days=days)
    [note] = await notes(chat)
    assert (chat.delivered, await chat.runtime.inbox(), note.audience) == ([], [], "staff")
    assert "1 message for staff" in note.text and "We have refunded you." in note.text
    await chat.start()
    assert await chat.told() == ["Your refund is paid.", "Goodbye."]
    await chat.wait(days=31)
    assert await chat.runtime.prune(timedelta(days=30)) == 1


async def test_after_a_long_weekend_the_customer_is_told_but_staff_hear_nothing_of_a_closed_hold(bot):
    chat = await bot(NEWS, deliver=None)
    await chat.send("get me a person")
    await chat.runtime.operator_reply("c1", "We have refunded you.")
    await chat.resume()
    await give_deliver(chat, days=4)
    assert ((await chat.told())[0], await chat.told("staff")) == ("We have refunded you.", [])
    assert len(await notes(chat)) == 1


async def test_the_notice_of_an_open_interrupt_is_sent_however_old(bot):
    chat = await bot(NEWS, deliver=None)
    await chat.send("get me a person")
    await give_deliver(chat, days=365)
    assert (len(await chat.told("staff")), await notes(chat)) == (1, [])


async def test_a_yes_does_not_answer_a_question_that_was_dropped(bot, shop):
    chat = await bot(shop.refund(), deliver=None)
    await chat.send("refund EF-9012, damaged")
    await chat.resume(continue_flow=True)
    await give_deliver(chat, days=8)
    assert "Refund 2,000.00 for EF-9012?" in (await notes(chat))[0].text
    assert (await chat.say("yes") != DONE, shop.refunds) == (True, [])


async def test_what_staff_retry_is_sent_however_old(bot, shop):
    async def refuse(delivery):
        raise Undeliverable("no route")

    chat = await bot(shop.refund(), deliver=refuse)
    await chat.start(values={"order_id": "AB-1234", "reason": "late"})
    await chat.wait()
    await give_deliver(chat, days=365)
    await chat.answer("retry")
    assert await chat.told() == [CONFIRM]


@pytest.mark.parametrize(("days", "items"), [(10, 1), (365, 0)])
async def test_after_an_outage_of_weeks_staff_decide_about_a_channels_messages(bot, days, items):
    chat = await bot(NEWS, deliver=None)
    chat.id = "pager:7"
    await chat.start()
    chat.options["channels"] = [pager := Pager()]
    await give_deliver(chat, days=days)
    assert (pager.sent, len(await notes(chat)), len(await chat.runtime.inbox())) == ([], 1, items)
    if items:
        await chat.answer("retry")
        await chat.wait()
        assert pager.sent == ["Your refund is paid.\n\nGoodbye."]
