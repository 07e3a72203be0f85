"""Every format that has been released opens whole, and each conversation in it carries on."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import psycopg
import pytest
from click.testing import CliRunner

from flowkit import HELD_FOR_HUMAN_MESSAGE
from flowkit.cli import main
from flowkit.state import codec
from flowkit.stores.postgres import schema as postgres_schema
from flowkit.stores.sqlite import schema as sqlite_schema
from tests.support.chat import MONDAY, refused
from tests.support.stored import FOLDER, runtime_on

pytestmark = pytest.mark.anyio


@pytest.fixture(params=sorted(path.name for path in FOLDER.glob("*.sql")))
def stored(request, tmp_path):
    return restore(request, tmp_path, FOLDER / request.param)


@pytest.fixture(params=["sqlite", "postgres"])
def troubled(request, tmp_path):
    """Release 0.1.0 left these conversations with a doubt that it did not record, or a reminder that it held back."""
    return restore(request, tmp_path, FOLDER / "troubled" / f"1.{request.param}.sql")


def restore(request, tmp_path, path):
    script = path.read_text("utf-8")
    if "postgres" in path.name:
        request.getfixturevalue("cluster").execute(script, url := request.getfixturevalue("new_database"))
        return url
    with closing(sqlite3.connect(tmp_path / "bot.db")) as db:
        db.executescript(script)
    return f"sqlite:///{tmp_path / 'bot.db'}"


def test_the_newest_files_are_of_todays_format():
    newest = max(int(path.name.partition(".")[0]) for path in FOLDER.glob("*.sql"))
    sqlite, postgres = ((FOLDER / f"{newest}.{kind}.sql").read_text("utf-8") for kind in ("sqlite", "postgres"))
    assert f"PRAGMA user_version = {len(sqlite_schema.MIGRATIONS)};" in sqlite
    assert f"INSERT INTO flowkit.about VALUES ({len(postgres_schema._FILES)}," in postgres
    assert f'{{"v":{codec.FORMAT},' in sqlite


async def test_each_conversation_carries_on(stored):
    paid, told = [], {}

    async def deliver(delivery):
        told.setdefault((delivery.conversation_id, delivery.audience), []).append(delivery.text)

    async with runtime_on(stored, MONDAY + timedelta(days=2), deps=paid, deliver=deliver) as runtime:
        approval, failure, hold = await runtime.inbox()
        assert (approval.arguments["amount"], failure.unknown_outcome, hold.assignee) == ("250", True, "operator")
        assert sum(day.conversations for day in (await runtime.overview()).days) >= 4
        assert await runtime._services.store.recall("thread") == '"T1"'

        assert (await runtime.send("midway", "anything", message_id="m2")).text == "How much?"
        assert (await runtime.send("midway", "40")).text.endswith('We were on "Refund". How much?')
        assert (await runtime.send("midway", "40")).text == "Refund 40 for AB-1234?"
        assert (await runtime.send("midway", "yes")).text == "Paid R1."

        assert (await runtime.answer(approval.id, "approve")).text == "Paid R1."
        assert (await runtime.answer(failure.id, "substitute", value="R0")).text == "Paid R0."

        said = [event.text for event in await runtime.events("held") if event.type == "message"]
        assert said[-3:] == ["héllo? 🙂", HELD_FOR_HUMAN_MESSAGE, "I'm here."]
        await runtime.resume("held", continue_flow=True)
        assert (await runtime.send("held", "yes")).text == "Paid R1."

        await runtime.run_due()
        assert await runtime.inbox() == []
        for summary in await runtime.conversations():
            events = await runtime.events(summary.id)
            assert [event.seq for event in events] == list(range(1, len(events) + 1))

    assert [payment[:3] for payment in paid] == [("AB-1234", amount, "4821") for amount in ("40", "250", "20")]
    assert paid[1][3] == 1  # This is the user's working memory.
    assert (told["scheduled", "customer"], told["arrived", "customer"]) == (["Remember CD-5678."], ["PIN?"])
    assert (told["held", "customer"][0], "needs a person" in told["held", "staff"][0]) == ("I'm here.", True)


@pytest.mark.parametrize("key", ["raised", "given up"])
async def test_a_payment_that_may_have_happened_before_the_upgrade_is_not_repeated_after_it(troubled, key):
    paid = []
    async with runtime_on(troubled, MONDAY + timedelta(hours=1), deps=paid) as runtime:
        await runtime.run_due()
        [hold] = (await runtime.conversation(key)).interrupts
        [call] = [event for event in await runtime.events(key) if event.type == "tool_call" and event.tool == "pay"]
        assert (hold.kind, hold.unknown_outcome, hold.tool_call_id) == ("handoff", True, call.tool_call_id)
        assert hold.arguments == call.data["arguments"]
        with refused("conflict"):
            await runtime.resume(key, continue_flow=True)
        assert (await runtime.answer(hold.id, "substitute", value="R0")).text == "Paid R0."
    assert paid == []


async def test_a_reminder_that_a_silent_customer_held_back_goes_out_after_the_upgrade(troubled):
    async with runtime_on(troubled, MONDAY + timedelta(days=2), deps=[]) as runtime:
        await runtime.run_due()
        assert [event.text for event in await runtime.events("silent") if event.role][-1] == "Remember CD-5678."
        assert await runtime._services.store.due(MONDAY + timedelta(days=2), 9) == []


def test_checking_a_store_before_a_deploy_does_not_migrate_it(troubled):
    result = CliRunner().invoke(main, ["check", "--app", "tests.support.stored:agent", "--store", troubled])
    assert "3 conversations" in result.output
    if troubled.startswith("sqlite"):
        with closing(sqlite3.connect(troubled.removeprefix("sqlite:///"))) as db:
            assert db.execute("PRAGMA user_version").fetchone() == (1,)
    else:
        with psycopg.connect(troubled) as db:
            assert db.execute("SELECT version FROM flowkit.about").fetchone() == (1,)
