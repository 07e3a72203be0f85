"""What `prune` spares, and what does not keep it away."""

from datetime import timedelta

import pytest

from flowkit import Approval, Flow, action, reply, tool
from flowkit.channels.chatwoot import Chatwoot
from flowkit.channels.twilio import SMS
from flowkit.state.arrivals import Arrival
from tests.support.chat import refused

pytestmark = [pytest.mark.anyio, pytest.mark.each_store]

MONTH, SMS_ID = timedelta(days=30), "sms:+15555550123"
NEWS = Flow("news", reply("paid", "Your refund is paid."))


async def text(chat, twilio, body):
    url = f"{chat.base}/channels/sms"
    assert (await chat.http.post(url, **twilio.signed(url, twilio.text(body)))).status_code == 200


async def prune(chat, older_than=MONTH, **later):
    """From a process that has only the store, as the command does."""
    chat.now += timedelta(**later)
    async with chat.desk() as desk:
        return await desk.prune(older_than)


async def test_a_reply_that_waits_for_its_channels_worker_is_spared_and_then_sent(serve, twilio):
    chat = await serve(SMS(**twilio.options), conversation=SMS_ID)
    await text(chat, twilio, "get me a person")
    await chat.wait()
    chat.options |= {"channels": [], "deliver": None}
    await chat.restart()
    await chat.runtime.operator_reply(SMS_ID, "It is paid.")
    await chat.resume()
    assert await prune(chat, timedelta(days=1), days=2) == 0
    chat.options["channels"] = [SMS(**twilio.options)]
    await chat.restart()
    await chat.wait()
    assert "It is paid." in [form["Body"] for form in twilio.sent]
    assert await prune(chat, timedelta(days=1)) == 1


async def test_a_message_that_no_process_has_sorted_is_spared_for_a_channel_or_while_it_is_fresh(bot):
    chat = await bot(NEWS, deliver=None)
    for conversation_id in (SMS_ID, "web:7"):
        await chat.runtime.start(conversation_id, "news")
    assert await prune(chat, timedelta(days=1), days=2) == 0
    assert await prune(chat, days=365) == 1
    assert [one.id for one in await chat.runtime.conversations()] == [SMS_ID]


async def test_a_message_that_arrives_between_the_check_and_the_erasure_is_spared(chat, monkeypatch):
    await chat.send("hello")
    await chat.close()
    chat.now += 2 * MONTH
    async with chat.desk() as desk:
        store = desk._services.store
        erase = store.erase

        async def arrive_first(lease, **options):
            await store.add_arrival("c1", Arrival(id="m", kind="message", channel="sms", text="hi"), None)
            return await erase(lease, **options)

        monkeypatch.setattr(store, "erase", arrive_first)
        assert (await desk.prune(MONTH), len(await store.arrivals("c1"))) == (0, 1)
        assert (await desk.events("c1"))[0].text == "hello"
    await chat.open()


async def test_a_text_that_comes_as_its_conversation_is_pruned_is_answered(serve, twilio, monkeypatch):
    chat = await serve(sms := SMS(**twilio.options), conversation=SMS_ID)
    await text(chat, twilio, "hello")
    await chat.wait()
    accept = sms.accept

    async def prune_first(*arguments, **options):
        assert await prune(chat, days=60) == 1
        await accept(*arguments, **options)

    monkeypatch.setattr(sms, "accept", prune_first)
    await text(chat, twilio, "hello")
    await chat.wait()
    assert (len(twilio.sent), await chat.runtime.inbox()) == (2, [])


@pytest.mark.parametrize(("audience", "erased"), [("customer", 1), ("staff", 0)])
async def test_an_approval_keeps_prune_away_only_if_it_waits_on_staff(bot, audience, erased):
    @tool(approval=Approval(audience=audience))
    def pay() -> None: ...

    chat = await bot(Flow("f", action("a", pay), examples=["pay it"]))
    assert [item.kind for item in (await chat.send("pay it")).interrupts] == ["approval"]
    await chat.wait()
    assert await prune(chat, days=60) == erased


async def test_pruning_leaves_no_row_behind(bot, shop):
    chat = await bot(shop.refund(), deliver=None)
    await chat.send("get me a person", message_id="m", user_id="ann")
    await chat.resume()
    store = chat.runtime._services.store
    await store.remember("c1", "key", "value")
    await store._write("INSERT INTO flowkit.memories SELECT 'ann', 'name', key, '1' FROM flowkit.conversations")
    tables = ["conversations", "events", "receipts", "interrupts", "outbox", "memories", "channel_data"]

    async def filled():
        return [table for table in tables if await store._rows(f"SELECT 1 FROM flowkit.{table}")]

    assert await filled() == tables
    assert (await prune(chat, days=60), await filled()) == (1, [])


@pytest.mark.parametrize("how", ["prune", "forget"])
async def test_a_chatwoot_conversation_with_no_message_is_erased_too(serve, chatwoot, how):
    chat = await serve(Chatwoot(**chatwoot.options))
    chatwoot.set("open")
    for hook in chatwoot.hooks:
        assert (await chat.http.post("/channels/chatwoot", **chatwoot.signed(hook))).is_success
    store = chat.runtime._services.store
    await prune(chat, days=29)
    assert await store.channel_data_only() == ["chatwoot:42"]
    await (prune(chat, days=2) if how == "prune" else chat.runtime.forget("chatwoot:42"))
    assert await store.channel_data_only() == []
    with refused("not_found"):
        await chat.runtime.forget("chatwoot:42")


async def test_channel_data_of_unknown_age_goes_one_period_after_prune_first_meets_it(chat):
    store = chat.runtime._services.store
    await store.remember("pager:7", "key", "value")
    await prune(chat, days=365)
    assert await store.recall("key") == "value"
    await prune(chat, days=31)
    assert await store.recall("key") is None
