import asyncio
import re
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import SecretStr
from twilio.request_validator import RequestValidator
from twilio.rest import Client

from flowkit import HANDOFF_TO_HUMAN_MESSAGE, Flow, action, collect, reply
from flowkit.authoring.locales import languages, parse_locale
from flowkit.channels.channel import split
from flowkit.channels.twilio import SMS, WhatsApp
from flowkit.channels.twilio.keywords import without_opt_out
from flowkit.server import Caller
from tests.support.chat import model
from tests.support.shop import ASK_ORDER, ASK_REASON, CONFIRM, DONE, Order, Receipt
from tests.support.vendors import HANG_UP

pytestmark = pytest.mark.anyio

NUMBER = "+15555550123"
CLAIM = "refund my order AB-1234, damaged"


@pytest.fixture
async def phone(serve, twilio):
    async def start(*flows, kind=SMS, channel=None, **options):
        made = kind(**twilio.options, **(channel or {}))
        chat = await serve(made, flows=flows, conversation=f"{made.name}:{NUMBER}", **options)
        url, sender = f"{chat.base}/channels/{made.name}", NUMBER if kind is SMS else f"whatsapp:{NUMBER}"

        async def post(form, to=url):
            response = await chat.http.post(to, **twilio.signed(to, form))
            assert (response.status_code, len(ElementTree.fromstring(response.text))) == (200, 0)

        async def text(*bodies, **more):
            """Gives what the last of them was answered with."""
            for body in bodies:
                before = len(twilio.sent)
                await post(twilio.text(body, sender, **more))
                await chat.runtime.run_due()
            return [form["Body"] for form in twilio.sent[before:]]

        chat.post, chat.text = post, text
        return chat

    return start


async def test_a_refund_by_text_with_numbered_choices(phone, twilio, shop):
    chat = await phone()
    assert await chat.text("hi") == [
        "Hello! I can help with these, or you can ask for a person:\n1. Refund\n2. Balance"
    ]
    assert await chat.text("1") == [ASK_ORDER]
    assert await chat.text("ab1234") == [f"{ASK_REASON}\n1. damaged\n2. late\n3. wrong item"]
    assert await chat.text("3.") == [f"{CONFIRM}\n1. Yes\n2. No"]
    assert (await chat.text("1"), shop.refunds, chat.delivered) == ([DONE], [("AB-1234", "wrong item")], [])
    assert {(form["From"], form["To"]) for form in twilio.sent} == {(twilio.number, NUMBER)}


async def test_choices_that_are_numbers_are_not_numbered(phone):
    chat = await phone(
        Flow("f", collect("c", model(n=Literal[2, 4, 6]), ask="Size?"), reply("r", "{{ n }}"), examples=["size"])
    )
    assert (await chat.text("size"), await chat.text("2")) == (["Size?\n- 2\n- 4\n- 6"], ["2"])


async def test_a_message_goes_out_as_twilios_own_client_sends_it(phone, twilio):
    await (await phone()).text("I want a refund")
    client = Client(twilio.account, twilio.token)
    client.api.base_url = twilio.url
    callback = twilio.sent[0]["StatusCallback"]
    client.messages.create(to=NUMBER, from_=twilio.number, body=ASK_ORDER, status_callback=callback)
    client.http_client.session.close()
    ours, theirs = ((r.path, r.headers["authorization"], r.headers["content-type"]) for r in twilio.requests)
    assert (ours, twilio.sent[0]) == (theirs, twilio.sent[1])


async def test_a_slow_tool_delays_no_acknowledgement_and_a_repeat_runs_nothing_twice(phone, twilio, shop):
    gate = asyncio.Event()

    async def pay(order: Order, reason: str) -> Receipt:
        await gate.wait()
        return await shop.pay_refund(order, reason)

    chat = await phone(shop.refund(pay=pay))
    await chat.text(CLAIM)
    yes, thanks = twilio.text("yes"), twilio.text("thanks")
    for form in (yes, yes, thanks, yes):
        await chat.post(form)
    gate.set()
    await chat.runtime.run_due()
    await chat.post(yes)
    await chat.runtime.run_due()
    assert ([form["Body"] for form in twilio.sent[1:]], len(shop.refunds)) == ([DONE, "You're welcome."], 1)


async def test_a_yes_to_a_confirm_that_is_stuck_or_bounced_pays_nothing(phone, twilio, shop):
    chat = await phone()
    twilio.faults = [(503, {})]
    assert await chat.text(CLAIM, "yes") == []
    await chat.wait(seconds=1)
    status = {"MessageSid": "SM1", "MessageStatus": "undelivered", "ErrorCode": "30003", "To": NUMBER}
    await chat.post(status, twilio.sent[-1]["StatusCallback"])
    assert (await chat.text("yes"), shop.refunds) == ([f"{CONFIRM}\n1. Yes\n2. No"], [])
    assert await chat.text("yes") == [DONE]


async def test_outages_and_429s_lose_nothing_and_repeat_no_part(phone, twilio):
    words = " ".join(f"Sentence {number} is here." for number in range(200))
    chat = await phone(Flow("f", reply("long", words), reply("short", "The end."), examples=["terms"]))
    twilio.faults = [None, HANG_UP, (500, {}), (429, {}), *[(429, {"retry-after": "60"})] * 12]
    await chat.text("terms")
    for _ in range(16):
        await chat.wait(seconds=60)
    bodies = [form["Body"] for form in twilio.sent]
    assert (len(bodies), " ".join(bodies), await chat.runtime.inbox()) == (4, f"{words} The end.", [])
    assert all(body.endswith(".") for body in bodies)


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.text("ab .\n😀", max_size=80), st.integers(2, 20))
def test_splitting_keeps_every_character_within_the_limit(text, limit):
    parts = split(text, limit)
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(0 < len(part.encode("utf-16-le")) <= 2 * limit for part in parts)


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ('You can also say "cancel".', 'You can also say "never mind".'),
        ("Reply YES or CANCEL", 'Reply YES or "never mind"'),
        ("Text back quit if not.", 'Text back "never mind" if not.'),
        ("Just type: “Stop.”", 'Just type: "never mind".'),
        ("Reply yes or cancel", 'Reply yes or "never mind"'),
        ("Reply **CANCEL**, or YES/END", 'Reply "never mind", or YES/"never mind"'),
        ("Reply 'yes' to go on, or 'stop' if not.", "Reply 'yes' to go on, or \"never mind\" if not."),
        ("Text us CANCEL. Reply STOP to opt out.", 'Text us "never mind". Reply STOP to opt out.'),
        ("To unsubscribe, text STOP.", None),
        ("Reply STOP to cancel, HELP for help.", None),
        ('You said "cancel", so press the "Cancel" button.', None),
        ("Reply by Friday or cancel online.", None),
        ("I can cancel it, or stop it at the end.", None),
        ("Say end of the month if you like.", None),
    ],
)
def test_nobody_is_told_to_text_an_opt_out_word(written, sent):
    assert without_opt_out(written) == (sent or written)


@pytest.mark.parametrize("language", languages())
def test_no_built_in_phrase_quotes_an_opt_out_word_by_text(language):
    said = without_opt_out(" ".join(parse_locale(language).table("phrases").values()))
    assert not re.search(r"(?i)[\"„«] ?(stop|cancel|end|quit)\b", said)


async def test_the_words_that_replace_cancel_do_cancel(phone):
    chat = await phone()
    assert '"never mind"' in (await chat.text(CLAIM, "no"))[0]
    assert await chat.text("never mind") == ['Okay, I\'ve stopped "Refund".']


async def test_an_opt_out_parks_a_delivery_and_opting_in_with_yes_confirms_nothing(phone, twilio, shop):
    chat = await phone()
    await chat.text(CLAIM)
    twilio.opted_out.add(NUMBER)
    assert (await chat.text("Cancel"), len(twilio.requests)) == ([], 1)
    await chat.runtime.operator_reply(chat.id, "Are you there?")
    await chat.wait(days=1)
    parked = (await chat.runtime.inbox(kind="delivery"))[0]
    assert ("opted out" in parked.message, len(twilio.requests)) == (True, 2)
    twilio.opted_out.clear()
    await chat.runtime.answer(parked.id, "retry")
    await chat.runtime.run_due()
    assert (twilio.sent[-1]["Body"], shop.refunds) == ("Are you there?", [])


async def test_a_yes_after_an_opt_out_is_asked_about_again(phone, shop):
    chat = await phone()
    assert (await chat.text(CLAIM, "STOP", "yes"), shop.refunds) == ([f"{CONFIRM}\n1. Yes\n2. No"], [])


async def test_whatsapp_parks_what_falls_outside_the_window(phone, twilio):
    chat = await phone(kind=WhatsApp)
    assert await chat.text("get me a person") == [HANDOFF_TO_HUMAN_MESSAGE]
    assert twilio.sent[0]["To"] == f"whatsapp:{NUMBER}"
    await chat.wait(hours=25)
    await chat.runtime.operator_reply(chat.id, "Sorry for the wait.")
    await chat.wait(hours=5)
    [parked] = await chat.runtime.inbox(kind="delivery")
    assert ("24-hour window" in parked.message, len(twilio.requests)) == (True, 1)


async def test_a_closed_window_that_twilio_reports_later_is_parked_once(phone, twilio):
    chat = await phone(kind=WhatsApp)
    await chat.text("I want a refund")
    for sid, status in (("SM1", "sent"), ("SM1", "failed"), ("SM1", "failed"), ("SM2", "undelivered")):
        form = {"MessageSid": sid, "MessageStatus": status, "ErrorCode": "63016", "To": f"whatsapp:{NUMBER}"}
        await chat.post(form, twilio.sent[0]["StatusCallback"])
    await chat.runtime.run_due()
    [parked] = await chat.runtime.inbox()
    assert ("24-hour window" in parked.message, parked.arguments["text"], len(twilio.sent)) == (True, ASK_ORDER, 1)


async def test_a_flow_can_begin_by_text(phone, twilio):
    chat = await phone(channel={"sender": "+15555550199"})
    await chat.start("refund")
    await chat.runtime.run_due()
    assert twilio.sent == [{"To": NUMBER, "From": "+15555550199", "Body": ASK_ORDER}]


async def test_an_attachment_is_a_link_for_staff_and_is_not_fetched(phone, receiver):
    chat = await phone()
    await chat.text("I want a refund")
    said = await chat.text("", NumMedia="1", MediaUrl0=f"{receiver.url}/photo", MediaContentType0="image/jpeg")
    assert said == ["I can't open attachments, but I've saved that for our team.", ASK_ORDER]
    [note] = await chat.events("note")
    assert (note.data["attachment"], note.audience, receiver.requests) == (f"{receiver.url}/photo", "staff", [])


@pytest.mark.sqlite_only
async def test_a_secret_is_never_stored_in_the_clear(phone, url):
    pins = []

    def check(pin: SecretStr) -> None:
        pins.append(pin.get_secret_value())

    flow = Flow("f", collect("c", model(pin=SecretStr), ask="PIN?"), action("a", check), examples=["unlock"])
    await (await phone(flow)).text("unlock", "zq4821zq")
    stored = b"".join(path.read_bytes() for path in Path(url.removeprefix("sqlite:///")).parent.glob("bot.db*"))
    assert (pins, b"zq4821zq" in stored, b"PIN?" in stored) == (["zq4821zq"], False, True)


@pytest.mark.parametrize(
    ("public_url", "called", "headers", "status"),
    [
        (None, "https://bot.example/channels/sms", {"host": "bot.example"}, 200),
        (None, "https://bot.example:443/channels/sms", {"x-forwarded-host": "bot.example, inner"}, 200),
        (
            None,
            "https://bot.example/a/channels/sms",
            {"x-forwarded-host": "bot.example", "x-forwarded-prefix": "/a"},
            200,
        ),
        ("https://bot.example/a/", "https://bot.example/a/channels/sms", {}, 200),
        ("https://bot.example", "https://other.example/channels/sms", {"host": "other.example"}, 403),
        (None, "https://bot.example/channels/sms", {}, 403),
    ],
)
async def test_the_signature_is_checked_behind_a_proxy(phone, twilio, public_url, called, headers, status):
    chat = await phone(channel={"public_url": public_url})
    signed = twilio.signed(called, twilio.text("héllo & more"))
    response = await chat.http.post("/channels/sms", data=signed["data"], headers=signed["headers"] | headers)
    await chat.runtime.run_due()
    assert (response.status_code, len(twilio.sent)) == (status, int(status == 200))
    assert all(
        re.match(r"https://bot\.example(:443|/a)?/channels/sms/status\?", f["StatusCallback"]) for f in twilio.sent
    )


async def test_a_changed_or_unsigned_request_is_refused_and_a_shared_key_is_not(phone, twilio):
    chat = await phone(channel={"signing_key": "shared"})
    url, form = f"{chat.base}/channels/sms", twilio.text("hi")
    shared = {
        "x-twilio-signature": RequestValidator("shared").compute_signature(url, form, "HMAC_SHA256"),
        "x-twilio-webhooks-signature-settings": "key=SK1,algorithm=HMAC_SHA256",
    }
    requests = [
        {"data": form},
        {**twilio.signed(url, form), "data": {**form, "Body": "yes"}},
        {"data": form, "headers": shared},
    ]
    assert [(await chat.http.post(url, **one)).status_code for one in requests] == [403, 403, 200]


async def test_a_web_customer_cannot_begin_a_conversation_in_the_name_of_a_phone(phone):
    chat = await phone(app={"authenticate": lambda connection: Caller.customer(user_id="eve")})
    posts = (chat.http.post(f"/v1/conversations/{key}/messages", json={"text": "hi"}) for key in (chat.id, "web:1"))
    assert [(await post).status_code for post in posts] == [403, 200]


async def test_a_choice_that_is_an_opt_out_word_asks_for_its_number(phone):
    flow = Flow("f", collect("c", model(do=Literal["pause", "cancel"]), ask="Which?"), examples=["my plan"])
    assert await (await phone(flow)).text("my plan") == ["Which?\n1. pause\n2. cancel (reply 2)"]


async def test_a_yes_that_twilio_takes_for_opting_in_still_answers_a_confirm(phone):
    chat = await phone()
    await chat.text(CLAIM)
    assert await chat.text("Yes", OptOutType="START") == [DONE]


async def test_a_customer_can_answer_a_flow_that_was_begun_under_the_hosts_own_user_id(phone):
    chat = await phone(channel={"sender": "+15555550199"})
    await chat.start("refund", user_id="customer-7")
    await chat.runtime.run_due()
    assert (await chat.text("AB-1234, late"), (await chat.state()).user_id) == (
        [f"{CONFIRM}\n1. Yes\n2. No"],
        "customer-7",
    )
