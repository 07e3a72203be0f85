import base64
import threading

import pytest
import standardwebhooks

from flowkit import Flow, action, tool
from flowkit.channels.webhook import Webhook
from tests.support.chat import MONDAY, refused
from tests.support.vendors import HANG_UP

pytestmark = pytest.mark.anyio

OLD, NEW = ("whsec_" + base64.b64encode(letter * 32).decode() for letter in (b"o", b"n"))


def verified(request, secret=NEW):
    return standardwebhooks.Webhook(secret).verify(request.body, dict(request.headers))


@pytest.mark.parametrize("option", ["deliver", "channels"])
async def test_the_standards_own_library_verifies_each_delivery_with_either_secret(bot, shop, receiver, option):
    hook = Webhook(receiver.url, secret=f"{OLD} {NEW}")
    chat = await bot(shop.refund(), **{option: hook if option == "deliver" else [hook]})
    await chat.send("get me a person", "hello?")
    await chat.runtime.operator_reply(chat.id, "Héllo", by="ana")
    await chat.runtime.run_due()
    notice, said = map(verified, receiver.requests)
    assert (notice["type"], notice["data"]["interrupt"]["kind"], notice["timestamp"]) == (
        "staff.notice",
        "handoff",
        MONDAY.isoformat(),
    )
    assert (said["type"], said["data"]["text"], said) == (
        "customer.message",
        "Héllo",
        verified(receiver.requests[1], OLD),
    )


async def test_only_a_2xx_succeeds_and_a_retry_keeps_its_id(bot, shop, receiver):
    chat = await bot(shop.refund(), deliver=Webhook(receiver.url, secret=NEW))
    receiver.faults = [(302, {"location": f"{receiver.url}/moved"}), (400, {}), HANG_UP, (429, {"retry-after": "600"})]
    await chat.start()
    counts = []
    for seconds in (0, 1, 3, 9, 599, 1, 3600):
        await chat.wait(seconds=seconds)
        counts.append(len(receiver.requests))
    assert counts == [1, 2, 3, 4, 4, 5, 5]
    assert len({(request.path, request.headers["webhook-id"]) for request in receiver.requests}) == 1


@pytest.mark.parametrize("option", ["deliver", "channels"])
async def test_a_notice_offers_no_retry_of_a_call_that_may_be_running(bot, receiver, option):
    finish, hook = threading.Event(), Webhook(receiver.url, secret=NEW)

    @tool(timeout=0.05)
    def pay() -> None:
        finish.wait(30)

    chat = await bot(Flow("f", action("paid", pay)), **{option: hook if option == "deliver" else [hook]})
    await chat.start()
    await chat.runtime.run_due()
    finish.set()
    [notice] = [body["data"] for body in map(verified, receiver.requests) if body["type"] == "staff.notice"]
    item = notice["interrupt"]
    assert (item["unknown_outcome"], item["running"], "retry" in item["verdicts"]) == (True, True, False)


async def test_a_410_is_parked_at_once(bot, shop, receiver):
    chat = await bot(shop.refund(), deliver=Webhook(receiver.url, secret=NEW))
    receiver.faults = [(410, {})]
    await chat.start()
    await chat.wait(days=1)
    assert (["410" in item.message for item in await chat.runtime.inbox()], len(receiver.requests)) == ([True], 1)


@pytest.mark.parametrize(
    ("url", "secret"), [("example.com", NEW), ("https://example.com", "whsec_short"), ("https://example.com", "é" * 40)]
)
def test_a_bad_setting_is_refused_by_name(url, secret):
    with refused("invalid_input", "FLOWKIT_WEBHOOK_"):
        Webhook(url, secret=secret)
