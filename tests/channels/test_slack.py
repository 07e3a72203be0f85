import asyncio
import json
import subprocess
import sys
import threading
from decimal import Decimal

import pytest
from slack_sdk import WebClient

from flowkit import Flow, action, collect, handoff, reply, tool
from flowkit.channels.slack import Slack
from flowkit.channels.slack.blocks import plain
from flowkit.engine.tools import workers
from tests.support.chat import model
from tests.support.shop import DONE, Order, Receipt

pytestmark = pytest.mark.anyio


def words(card):
    return "\n".join(block["text"]["text"] for block in card["blocks"] if block["type"] == "section")


def buttons(card):
    return [one["action_id"] for block in card["blocks"] if block["type"] == "actions" for one in block["elements"]]


def labels(card):
    return {one["action_id"]: one["text"]["text"] for one in card["blocks"][-1].get("elements", ())}


@pytest.fixture
async def staffed(serve, slack, shop):
    @tool(approval=True)
    async def pay(order: Order, reason: str) -> Receipt:
        return await shop.pay_refund(order, reason)

    async def start(*texts, flows=(), **options):
        chat = await serve(Slack(**slack.options), flows=flows or [shop.refund(pay=pay)], **options)

        async def post(*requests):
            for request in requests:
                assert (await chat.http.post("/channels/slack", **request)).status_code == 200
            await chat.runtime.run_due()

        chat.post = post
        await chat.send(*texts)
        await chat.runtime.run_due()
        return chat

    return start


APPROVAL = "refund my order AB-1234, late", "yes"


async def test_a_button_approves_once_and_the_message_says_who_did(staffed, slack, shop):
    chat = await staffed(*APPROVAL)
    [card] = slack.cards
    assert (buttons(card), "AB-1234" in words(card)) == (["approve", "deny"], True)
    click = slack.click(card, "approve")
    await chat.post(click, click, slack.click(card, "approve", "U0BO"), slack.click(card, "deny", "U0BO"))
    [card] = slack.cards
    assert (buttons(card), words(card).endswith("Decided by ana: approve.")) == ([], True)
    assert (await chat.told(), len(shop.refunds), len(await chat.told("staff"))) == ([DONE], 1, 1)
    [refusal] = slack.thread(card)
    assert "already answered 'approve' by ana" in refusal


async def test_the_message_is_updated_when_it_is_decided_with_the_store_alone(staffed, slack):
    chat = await staffed(*APPROVAL)
    async with chat.desk() as desk:
        await desk.answer((await desk.inbox())[0].id, "deny", by="cy")
    await chat.runtime.run_due()
    assert [(buttons(card), words(card).splitlines()[-1]) for card in slack.cards] == [([], "Decided by cy: deny.")]


async def test_only_listed_users_may_act(staffed, slack):
    chat = await staffed("get me a person")
    [card] = slack.cards
    await chat.post(slack.click(card, "resume", "U0EVE"), slack.reply(card, "hello", "U0EVE"))
    assert ((await chat.state()).status, await chat.told()) == ("held", [])
    assert [whisper["user"] for whisper in slack.whispers] == ["U0EVE", "U0EVE"]


async def test_a_holds_thread_is_the_conversation(staffed, slack):
    chat = await staffed("get me a person", "my kettle")
    [card] = slack.cards
    answer = slack.reply(card, "See <https://shop.example/a?b=1&amp;c=2> &lt;3")
    await chat.post(answer, answer, slack.reply(card, "Customer: my kettle", bot_id="B1"))
    await chat.post(slack.reply(card, "edited", subtype="message_changed"), slack.reply(card, "me too", "U0BO"))
    await chat.send("thanks")
    await chat.runtime.operator_reply(chat.id, "From the desk.", by="ana")
    assert await chat.told() == ["See https://shop.example/a?b=1&c=2 <3", "From the desk."]
    mirrored, refusal, *rest = slack.thread(card)
    assert (mirrored, rest) == ("Customer: my kettle", ["Customer: thanks", "ana: From the desk."])
    assert ("ana already has" in refusal, "ana has this" in words(slack.cards[0])) == (True, True)


async def test_a_reply_to_a_hold_that_has_ended_takes_nothing_over(staffed, slack):
    chat = await staffed("get me a person")
    [card] = slack.cards
    await chat.post(slack.click(card, "resume"), slack.reply(card, "what a grump"))
    assert ((await chat.state()).status, await chat.told()) == ("active", [])
    assert "did not get this" in slack.thread(card)[0]


@pytest.fixture
def unlucky(shop):
    """A refund that is paid, after which its connection is lost."""

    async def pay(order: Order, reason: str) -> Receipt:
        await shop.pay_refund(order, reason)
        raise ConnectionResetError

    return [shop.refund(pay=pay)]


async def test_an_unknown_outcome_is_asked_about_in_plain_words_until_somebody_says(staffed, slack, shop, unlucky):
    chat = await staffed(*APPROVAL, flows=unlucky)
    for verdict in ("resume", "fail", "went_through"):
        card = slack.cards[-1]
        assert {"It went through", "It did not go through", "Run it again"} < set(labels(card).values())
        asking_first = [one["action_id"] for one in card["blocks"][-1]["elements"] if "confirm" in one]
        assert asking_first == ["did_not_happen", "retry"]
        assert "fail" not in f"{words(card)} {list(labels(card).values())}".lower()
        await chat.post(slack.click(card, verdict))
    assert [words(card).splitlines()[-1].split(" with ")[0] for card in slack.cards] == [
        "Given back to the bot by ana",
        "Handed to a person by ana",
        "Decided by ana: It went through.",
    ]
    assert (len(shop.refunds), await chat.runtime.inbox()) == (1, [])


async def test_a_call_that_may_be_running_cannot_be_run_again_and_its_late_result_is_shown(staffed, slack):
    finish = threading.Event()

    @tool(timeout=0.05)
    def pay() -> str:
        finish.wait(30)
        return "R7"

    chat = await staffed("pay it", flows=[Flow("f", action("paid", pay), examples=["pay it"])])
    [card] = slack.cards
    finish.set()
    assert ("may still be running" in words(card), {"retry", "did_not_happen"} & set(buttons(card))) == (True, set())
    async for _ in chat.runtime.watch_inbox():
        if (await chat.runtime.inbox())[0].late_result:
            break
    await chat.runtime.run_due()
    [card] = slack.cards
    assert ("R7" in words(card), "running" in words(card), "retry" in buttons(card)) == (True, False, False)


async def test_checking_again_brings_the_buttons_back_once_the_worker_has_ended(staffed, slack, unlucky, monkeypatch):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as worker:
        names = iter([f"process {worker.pid} on {workers._machine()}"])
        monkeypatch.setattr(workers, "this_worker", lambda own=workers.this_worker: next(names, own()))
        chat = await staffed(*APPROVAL, flows=unlucky)
        await chat.post(slack.click(slack.cards[0], "check_again"))
        assert "retry" not in buttons(slack.cards[0])
        worker.communicate(b"\n")
    await chat.post(slack.click(slack.cards[0], "check_again"))
    assert {"retry", "check_again"} & set(buttons(slack.cards[0])) == {"retry"}


async def test_an_earlier_holds_button_and_thread_leave_a_colleagues_hold_alone(staffed, slack):
    chat = await staffed("get me a person")
    [old] = slack.cards
    await chat.resume()
    await chat.runtime.take_over(chat.id, by="bo")
    await chat.post(slack.click(old, "resume"), slack.click(old, "continue"), slack.reply(old, "bye"))
    assert ([hold.assignee for hold in await chat.runtime.inbox()], await chat.told()) == (["bo"], [])


async def test_staff_type_an_answer_into_the_message(staffed, slack):
    flow = Flow(
        "quote",
        collect("c", model(price=Decimal, rush=bool, code=str, days=int), ask="What price?", audience="staff"),
        reply("r", "{{ price }} {{ rush }} {{ code }} {{ days + 1 }}"),
        examples=["a quote"],
    )
    chat = await staffed("a quote", flows=[flow])
    [card] = slack.cards
    await chat.post(slack.click(card, "provide", typed=["12.50", "yes", "007", "soon"]))
    assert ("days" in slack.thread(card)[0], buttons(slack.cards[0])) == (True, ["provide", "cancel"])
    await chat.post(slack.click(card, "provide", typed=["12.50", "yes", "007", "2"]))
    assert await chat.told() == ["12.50 yes 007 3"]


async def test_customer_text_cannot_ping_or_overflow(staffed, slack):
    flow = Flow(
        "f", collect("c", model(what=str), ask="What?"), handoff("h", reason="{{ what }}"), examples=["complain"]
    )
    nasty = "<!channel> <@U0ANA> <https://evil.example|bank> @here " + "<&> " * 2000
    await staffed("complain", nasty, nasty, flows=[flow])
    sent = [json.loads(request.body) for request in slack.requests]
    assert ("<" in json.dumps(sent), '"mrkdwn"}' in json.dumps(sent)) == (False, False)
    assert all(one["parse"] == "none" and not (one["link_names"] or one["unfurl_links"]) for one in sent)
    assert "".join(slack.thread(slack.cards[0])).count("&lt;&amp;&gt;") == 2000


async def test_slack_being_down_holds_up_neither_the_customer_nor_deliver(staffed, slack):
    slack.faults = [(500, {}), (429, {"retry-after": "0"})]
    chat = await staffed("get me a person", "hello?")
    await chat.runtime.operator_reply(chat.id, "Here.", by="ana")
    assert (await chat.told(), len(await chat.told("staff")), slack.messages) == (["Here."], 1, {})
    for _ in range(2):
        await chat.wait(seconds=1)
    [card] = slack.cards
    assert (slack.thread(card), len(await chat.told("staff"))) == (["Customer: hello?", "ana: Here."], 1)


async def test_a_notice_that_slack_never_takes_is_parked_without_a_loop(staffed, slack):
    slack.token = "revoked"
    chat = await staffed("get me a person")
    for _ in range(25):
        await chat.wait(hours=1)
    [parked] = await chat.runtime.inbox(kind="delivery")
    assert ("invalid_auth" in parked.message, len(slack.requests)) == (True, 10)


async def test_what_is_sent_is_what_slacks_own_client_sends(staffed, slack):
    await staffed("get me a person")
    ours = json.loads(slack.requests[0].body)
    await asyncio.to_thread(WebClient(slack.token, base_url=f"{slack.url}/api/").chat_postMessage, **ours)
    first, second = ((r.path, r.headers["authorization"], json.loads(r.body)) for r in slack.requests)
    assert first == second


async def test_the_challenge_is_answered_only_when_signed_and_fresh(staffed, slack):
    chat, body = await staffed("hi"), json.dumps({"type": "url_verification", "challenge": "abc"})
    requests = slack.signed(body), slack.signed(body, age=400), {"content": body}
    good, *bad = [await chat.http.post("/channels/slack", **one) for one in requests]
    assert (good.text, [one.status_code for one in bad]) == ("abc", [403, 403])


def test_slacks_markup_does_not_reach_the_customer():
    assert plain("<@U0BO> write to <mailto:a@b.example|a@b.example>, or see <https://b.example|our page>") == (
        "write to a@b.example, or see our page (https://b.example)"
    )
