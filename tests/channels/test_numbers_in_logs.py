"""Logs and traces hold no phone number, and still lead an operator to the conversation."""

import asyncio
import logging
import re

import pytest
import structlog

from flowkit import Flow, action, reply
from flowkit.channels.twilio import SMS, WhatsApp
from flowkit.state.aliases import aliased
from tests.models.test_tracing import spans  # noqa: F401
from tests.support.serving import ANA

pytestmark = pytest.mark.anyio

DIGITS = "5555550123"


@pytest.mark.parametrize("kind", [SMS, WhatsApp])
async def test_a_failed_text_leaves_one_alias_everywhere_and_no_number(serve, twilio, caplog, spans, kind):  # noqa: F811
    seen = []

    async def look() -> None:
        seen.extend([structlog.contextvars.get_contextvars(), [task.get_name() for task in asyncio.all_tasks()]])

    caplog.set_level(logging.DEBUG)
    chat = await serve(kind(**twilio.options), flows=[Flow("f", action("a", look), reply("r", "Hi."), examples=["go"])])
    twilio.faults.append((500, {}))
    url, sender = f"{chat.base}/channels/{kind.name}", f"{kind._prefix}+1{DIGITS}"
    await chat.http.post(url, **twilio.signed(url, twilio.text("go", sender)))
    await chat.wait()
    await chat.http.get(f"/v1/conversations/{kind.name}:+1{DIGITS}", headers={"authorization": f"Bearer {ANA}"})
    search = {"user_id": f"{kind.name}:+1{DIGITS}"}
    await chat.http.get("/v1/conversations", params=search, headers={"authorization": f"Bearer {ANA}"})
    places = [caplog.text, str(seen), "".join(span.to_json() for span in spans())]
    assert "delivery failed" in caplog.text and "/v1/conversations/" in caplog.text
    assert [DIGITS in place for place in places] == [False] * 3
    [[alias], *others] = [list(set(re.findall(f"{kind.name}:#\\w+", place))) for place in places]
    assert others == [[alias]] * 2


@pytest.mark.each_store
async def test_a_search_for_the_alias_finds_the_conversation(chat, caplog):
    caplog.set_level(logging.INFO, "flowkit")
    for number in range(3):
        await chat.runtime.send(f"sms:+1555555012{number}", "get me a person")
    logged = dict.fromkeys(re.findall("conversation_id='(.*?)'", caplog.text))
    found = [[one.id for one in await chat.runtime.conversations(prefix=alias)] for alias in logged]
    assert found == [[f"sms:+1555555012{number}"] for number in range(3)]


@pytest.mark.parametrize(
    "text",
    [
        "+447700900123",
        "voice:+15555550123",
        "15555550123@s.whatsapp.net",
        "user_07700900123",
        "tel (415) 555-0123",
        "415.555.0123",
        "06.12.34.56.78",
        "call-_+15555550123_a1",
        "sms%3A%2B15555550123",
        "sms:+15555550123-1767225600",
        "conversation 'sms:+15555550123' is damaged",
    ],
)
def test_a_number_is_hidden_however_it_is_written(text):
    assert not re.search(r"0123|56\.78", aliased(text))


@pytest.mark.parametrize(
    "text",
    [
        "c1",
        "chatwoot:42",
        "voice:CA" + "1234567890abcdef" * 2,
        "12345678-1234-4123-8123-123456789012",
        "int_1234567890123456",
        "visit-2026-01-05",
        "postgresql://192.168.100.200:5432/bot",
    ],
)
def test_other_ids_are_logged_as_they_are(text):
    assert aliased(text) == text
