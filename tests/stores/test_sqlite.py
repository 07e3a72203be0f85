import asyncio
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import pytest

from flowkit import Runtime, StoreError
from flowkit.state.errors import LockLost
from flowkit.state.store import Commit
from flowkit.stores import store_for
from flowkit.stores.sqlite import schema
from flowkit.stores.sqlite.store import SQLiteStore
from tests.support.chat import MONDAY
from tests.support.shop import CONFIRM, DONE

pytestmark = [pytest.mark.anyio, pytest.mark.sqlite_only]


def sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def cut(path, length):
    path.write_bytes(path.read_bytes()[:length])


def replace_with_another_programs(path):
    path.unlink()
    sql(path, "CREATE TABLE conversations (name)")


DAMAGE = {
    "cut to nothing": lambda path: cut(path, 0),
    "cut to a byte": lambda path: cut(path, 1),
    "cut in the header": lambda path: cut(path, 50),
    "cut at a page": lambda path: cut(path, -4096),
    "cut in the last page": lambda path: cut(path, -7),
    "text": lambda path: path.write_text("name,total\n" * 500),
    "another program's": replace_with_another_programs,
    "newer": lambda path: sql(path, "PRAGMA user_version = 99"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bot.db"


@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_damaged_foreign_or_newer_file_is_refused_by_name_and_left_alone(chat, path, damage):
    await chat.send("I want a refund")
    await chat.close()
    DAMAGE[damage](path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=r"bot\.db") as refusal:
        await chat.open()
    assert refusal.value.code == ("store_too_new" if damage == "newer" else "store_damaged")
    assert path.read_bytes() == before


async def test_a_log_without_its_file_is_refused(url, tmp_path):
    (tmp_path / "bot.db-wal").write_bytes(b"x")
    with pytest.raises(StoreError, match="its log"):
        await Runtime(store=url).__aenter__()


@pytest.mark.parametrize(
    ("snapshot_text", "code"),
    [("", "store_damaged"), ('{"v":1,"data":{"agent":7}}', "store_damaged"), ('{"v":99,"data":{}}', "store_too_new")],
)
async def test_a_damaged_conversation_is_never_treated_as_new_but_can_be_forgotten(chat, path, snapshot_text, code):
    await chat.send("I want a refund")
    sql(path, f"UPDATE conversations SET snapshot = '{snapshot_text}'")
    with pytest.raises(StoreError, match="'c1'") as refusal:
        await chat.send("AB-1234")
    assert (refusal.value.code, sql(path, "SELECT snapshot FROM conversations")) == (code, [(snapshot_text,)])
    await chat.runtime.forget("c1")


async def test_a_migration_runs_once_and_keeps_conversations(chat, path, monkeypatch):
    await chat.send("refund AB-1234, damaged")
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, ("ALTER TABLE events ADD COLUMN extra",)))
    await chat.restart()
    await chat.restart()
    assert (await chat.say("yes"), sql(path, "PRAGMA user_version")) == (DONE, [(len(schema.MIGRATIONS),)])


async def test_a_migration_that_fails_changes_nothing(chat, path, monkeypatch):
    await chat.close()
    before = sql(path, "SELECT sql FROM sqlite_master"), sql(path, "PRAGMA user_version")
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, ("DROP TABLE events", "nonsense")))
    with pytest.raises(StoreError):
        await chat.open()
    assert (sql(path, "SELECT sql FROM sqlite_master"), sql(path, "PRAGMA user_version")) == before


async def traced(chat):
    statements = []
    await chat.runtime._services.store._run(lambda db: db.set_trace_callback(statements.append))
    return statements


def synced_commits(statements):
    count, synced = 0, True
    for statement in statements:
        synced = statement.endswith("FULL") if statement.startswith("PRAGMA synchronous") else synced
        assert synced or "leases" in statement or not statement.startswith(("INSERT", "UPDATE", "DELETE"))
        count += synced and statement == "COMMIT"
    return count


async def test_a_turn_is_one_synced_commit_and_an_effect_adds_one(chat):
    statements = await traced(chat)
    assert await chat.say("refund AB-1234, damaged") == CONFIRM
    assert synced_commits(statements) == 1
    await chat.send("yes")
    assert synced_commits(statements) == 3
    assert not [statement for statement in statements if "FROM events" in statement]


async def test_released_leases_do_not_pile_up_and_none_names_a_forgotten_conversation(chat, path):
    for number in range(100):
        await chat.runtime.send(f"c{number}", "I want a refund")
    assert len(sql(path, "SELECT * FROM leases")) <= 20
    await chat.runtime.forget("c99")
    assert sql(path, "SELECT * FROM leases WHERE conversation_id = 'c99'") == []
    assert sum(day.conversations for day in (await chat.runtime.overview()).days) == 100


async def test_a_damaged_interrupt_is_refused_and_leaves_no_lease_held(chat, path):
    await chat.send("get me a person")
    sql(path, "UPDATE interrupts SET data = 'x'")
    with pytest.raises(StoreError, match="interrupt"):
        await chat.send("hello?")
    assert sql(path, "SELECT * FROM leases WHERE conversation_id = 'c1' AND expires != 0") == []


async def test_the_file_is_in_wal_mode_with_full_syncs_and_not_for_other_users(path):
    store = SQLiteStore(path)
    await store.open()
    await store.release(await store.lock("c"))
    assert [await store._rows(f"PRAGMA {name}") for name in ("journal_mode", "synchronous")] == [[("wal",)], [(2,)]]
    await store.close()
    assert path.stat().st_mode & 0o007 == 0


async def test_the_snapshot_does_not_grow_with_the_conversation(chat, path):
    sizes = set()
    for _ in range(20):
        await chat.send("refund ZZ-0000, late", "AB-1234", "no, CD-5678", "yes", "get me a person")
        await chat.resume(summary="Fine.")
        sizes.add(sql(path, "SELECT length(snapshot) FROM conversations")[0][0])
    # The last reference that the bot gave gains a digit.
    assert max(sizes) - min(sizes) <= 1


async def test_on_a_full_disk_nothing_is_paid_and_the_message_can_be_sent_again(chat, shop):
    await chat.send("refund AB-1234, damaged")
    before, store = await chat.events(), chat.runtime._services.store
    await store._rows("PRAGMA max_page_count = 1")
    with pytest.raises(StoreError, match="room"):
        await chat.send("yes" + " " * 30_000, message_id="m")
    assert (shop.refunds, await chat.events()) == ([], before)
    await store._rows("PRAGMA max_page_count = 100000")
    assert await chat.say("yes", message_id="m") == DONE


async def test_commits_that_wait_together_share_a_transaction_and_one_that_fails_takes_no_other_with_it(url):
    store = store_for(url)
    await store.open()
    try:
        leases = await asyncio.gather(*(store.lock(f"c{number}") for number in range(20)))
        statements, go = [], threading.Event()

        async def commit_all(leases, seq):
            go.clear()
            busy = store._run(lambda db: db.set_trace_callback(statements.append) or go.wait())
            await asyncio.sleep(0.05)
            change = Commit(snapshot="s", seq=seq, at=MONDAY, status="active")
            commits = asyncio.gather(
                *(store.commit(lease, change, release=False) for lease in leases), return_exceptions=True
            )
            await asyncio.sleep(0)
            go.set()
            await busy
            return await commits

        assert await commit_all(leases, 1) == [None] * 20
        # Those that are not synced only renew the leases.
        assert statements.count("COMMIT") - statements.count("PRAGMA synchronous = NORMAL") == 1
        outcomes = await commit_all([*leases[:7], replace(leases[7], token="stale"), *leases[8:]], 2)
        assert [at for at, outcome in enumerate(outcomes) if isinstance(outcome, LockLost)] == [7]
        assert await store.latest([f"c{n}" for n in range(20)]) == {f"c{n}": 1 if n == 7 else 2 for n in range(20)}
    finally:
        await store.close()
