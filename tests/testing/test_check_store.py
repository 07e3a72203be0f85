"""What the check says of a store is compared with what the deploy then does."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from pydantic import SecretStr

from flowkit import Agent, Flow, action, collect, confirm, reply, tool
from flowkit.authoring.locations import NOWHERE
from flowkit.state.secrets import Vault
from flowkit.stores import sqlite_path, store_for
from flowkit.testing.checks import deploys
from tests.support.chat import MONDAY, model

pytestmark = pytest.mark.anyio

ASK = collect("ask", model(n=int))
SURE = confirm("sure", "{{ n }}?")


@tool(approval=True)
def pay(n: int) -> str:
    return "paid"


async def check(url, *flows, key=None, **options):
    store = store_for(url)
    await store.open()
    try:
        found, _ = await deploys.check_store([Agent("support", flows=flows, **options)], store, Vault(key), NOWHERE)
    finally:
        await store.close()
    return found


@pytest.mark.parametrize(
    ("words", "deployed"),
    [
        ("no flow 'f'", Flow("g", ASK)),
        ("no node 'sure'", Flow("f", ASK, confirm("check", "?"))),
        ("no longer fit", Flow("f", collect("ask", model(n=bool)), SURE)),
        ("past where 'x' is now set", Flow("f", ASK, action("x", lambda: 1), SURE, reply("done", "{{ x }}"))),
        (None, Flow("f", ASK, SURE, reply("done", "Done"))),
        (None, Flow("f", collect("ask", model(n=int, m=int)), action("x", lambda: 1), SURE, reply("r", "{{ x }}"))),
    ],
)
async def test_a_conversation_is_named_if_it_would_go_to_a_person(bot, url, words, deployed):
    chat = await bot(Flow("f", ASK, SURE))
    await chat.start(values={"n": 7})
    found = await check(url, deployed)
    assert [(one.conversations, one.error, words in one.message) for one in found] == [(("c1",), True, True)] * bool(
        words
    )
    await chat.restart(deployed)
    assert ((await chat.send("yes")).status == "held") == bool(words)


@pytest.mark.each_store
async def test_a_flow_that_waits_on_staff_is_covered(bot, url):
    chat = await bot(Flow("f", ASK, action("paid", pay)))
    await chat.start(values={"n": 7})
    assert await check(url, *chat.flows) == []
    [found] = await check(url, deployed := Flow("f", ASK, action("sent", pay)))
    assert "once staff have answered" in found.message and found.path == ("ask", "paid")
    await chat.restart(deployed)
    assert (await chat.answer("approve")).status == "held"


async def test_a_models_waiting_call_is_covered(bot, url, llm):
    def retyped(n: str) -> str: ...
    def widened(n: int, why: str) -> str: ...

    retyped.__name__ = widened.__name__ = "pay"
    llm.calls(("pay", {"n": 7}))
    chat = await bot(model=llm, tools=[pay])
    assert (await chat.send("pay seven")).status == "waiting"
    assert await check(url, tools=[pay]) == []
    for tools, words in (([], "no longer has"), ([retyped], "does not fit"), ([widened], "now needs 'why'")):
        [found] = await check(url, tools=tools)
        assert found.error and words in found.message
    chat.options["tools"] = []
    await chat.restart()
    assert (await chat.answer("approve")).status == "held"


async def test_a_scheduled_start_is_covered(bot, url):
    chat = await bot(Flow("f", reply("r", "x"), inputs=model(n=int)))
    await chat.start(values={"n": 7}, at=MONDAY + timedelta(days=1))
    assert await check(url, *chat.flows) == []
    assert "no agent has it" in (await check(url))[0].message
    [found] = await check(url, deployed := Flow("f", reply("r", "x"), inputs=model(n=int, m=int)))
    assert "m: Field required" in found.message
    await chat.restart(deployed)
    await chat.wait(days=2)
    assert (await chat.state()).status == "held"


async def test_a_secret_that_the_check_cannot_open_is_no_error(bot, url):
    def log_in() -> model(token=SecretStr):
        return {"token": "hunter2"}

    nodes = action("login", log_in), confirm("sure", "?")
    await (await bot(Flow("f", *nodes), secret_key="key")).start()
    deployed = Flow("f", *nodes, reply("r", "x"))
    assert await check(url, deployed, key="key") == []
    assert [(one.code, one.error) for one in await check(url, deployed)] == [("not_checked", False)]


@pytest.mark.sqlite_only
async def test_a_store_is_paged_through_past_held_and_damaged_conversations(bot, url, monkeypatch):
    monkeypatch.setattr(deploys, "PAGE", 2)
    chat = await bot(Flow("f", ASK))
    for name in "abcde":
        await chat.runtime.start(name, "f")
    await chat.runtime.take_over("b")
    with closing(sqlite3.connect(sqlite_path(url))) as db, db:
        db.execute("UPDATE conversations SET snapshot = 'x' WHERE id = 'c'")
    assert [(one.code, one.error, "".join(one.conversations)) for one in await check(url)] == [
        ("stranded_conversation", True, "ade"),
        ("stranded_conversation", False, "b"),
        ("not_checked", False, "c"),
    ]
