"""What only PostgreSQL has: a pool, a network, a server that restarts, and notifications."""

import asyncio
import subprocess
import sys
from contextlib import AsyncExitStack, aclosing, closing, suppress

import psycopg
import pytest

from flowkit import Agent, Flow, FlowkitError, Runtime, action, reply
from flowkit.runtime import events
from flowkit.state.store import Commit
from flowkit.stores import store_for
from flowkit.stores.postgres import database
from tests.support import postgres
from tests.support.chat import MONDAY, refused
from tests.support.shop import CONFIRM, DONE

pytestmark = pytest.mark.anyio

OURS = "FROM pg_stat_activity WHERE application_name = 'flowkit' AND datname = current_database()"


@pytest.fixture
def url(cluster, shared_database):
    cluster.empty(shared_database)
    return shared_database


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def calling(function):
    return Agent("a", flows=[Flow("f", action("result", function), reply("r", "{{ result }}"), examples=["go"])])


@pytest.mark.parametrize("pooler", [False, True])
async def test_500_turns_wait_on_their_tools_at_once_with_a_pool_of_ten(cluster, url, pooler):
    waiting, go = [], asyncio.Event()

    async def slow() -> str:
        waiting.append(1)
        await go.wait()
        return "Done."

    async with AsyncExitStack() as stack:
        address = stack.enter_context(cluster.pooled(url)) if pooler else url
        runtime = await stack.enter_async_context(Runtime(calling(slow), store=f"{address}?pool_size=10"))
        stack.callback(go.set)
        turns = asyncio.gather(*(runtime.send(f"c{number}", "go") for number in range(500)))
        await until(lambda: len(waiting) == 500)
        query = f"SELECT count(*), count(*) FILTER (WHERE state = 'idle in transaction') {OURS}"
        [(connections, pinned)] = cluster.execute(query, url)
        assert (0 < connections <= 11, pinned) == (True, 0)  # One more renews the leases.
        assert await runtime.inbox() == []
        go.set()
        assert {turn.text for turn in await turns} == {"Done."}


async def test_workers_that_start_together_migrate_once(cluster, new_database):
    url = new_database
    stores = [store_for(url) for _ in range(6)]
    await asyncio.gather(*(store.open() for store in stores))
    await asyncio.gather(*(store.close() for store in stores))
    assert cluster.execute("SELECT version FROM flowkit.about", url) == [(2,)]


async def test_a_role_that_owns_only_the_schema_is_enough(cluster, new_database):
    url = new_database
    cluster.execute("CREATE ROLE modest LOGIN")
    modest = url.replace("flowkit@", "modest@")
    with refused("store_unavailable", "that schema's owner"):
        await Runtime(store=modest).__aenter__()
    cluster.execute("CREATE SCHEMA flowkit AUTHORIZATION modest", url)
    async with Runtime(Agent("a"), store=modest) as runtime:
        assert (await runtime.send("c1", "get me a person")).status == "held"


async def test_pollers_share_out_what_is_due(url):
    stores = [store_for(url) for _ in range(3)]
    async with AsyncExitStack() as stack:
        for store in stores:
            await store.open()
            stack.push_async_callback(store.close)
        for number in range(30):
            commit = Commit(snapshot="s", seq=0, at=MONDAY, status="active", due_at=MONDAY)
            await store.commit(await store.lock(f"c{number}"), commit, release=True)
        with psycopg.connect(url) as stalled:
            stalled.execute("SELECT FROM flowkit.conversations WHERE id = 'c0' FOR UPDATE")
            shares = await asyncio.gather(*(store.due(MONDAY, 10, claim=True) for store in stores))
    claimed = [name for share in shares for name in share]
    assert sorted(claimed) == sorted(f"c{number}" for number in range(1, 30))


async def test_a_cancelled_call_ends_so_whenever_the_cancellation_comes(url):
    for steps in range(8):
        store = store_for(url)
        await store.open()
        with suppress(asyncio.CancelledError):
            call = asyncio.ensure_future(store.inbox_size())
            while not (call.done() or store._database._pool.get_stats().get("connections_ms")):
                await asyncio.sleep(0)
            for _ in range(steps):
                await asyncio.sleep(0)
            cancelled = call.cancel()
            await call
        assert await store.recall("the next statement gets its own answer") is None
        await store.close()
        assert call.cancelled() == cancelled


class TestWatching:
    async def next_message(self, reader, writer, ready):
        await writer.send("c1", "hello")
        seen = (await reader.conversation("c1")).seq
        async with asyncio.timeout(30), aclosing(reader.watch("c1", after=seen)) as events:
            following = asyncio.ensure_future(anext(events))
            await ready()
            await writer.send("c1", "again")
            return (await following).text

    async def test_another_worker_is_told_without_polling(self, url, monkeypatch):
        monkeypatch.setattr(events, "_BACKUP_POLL_SECONDS", 1e12)
        async with Runtime(Agent("a"), store=url) as writer, Runtime(store=url) as reader:

            async def listening():
                await until(lambda: reader._services.store._notifications._is_listening)
                await asyncio.sleep(0.3)  # Past the last poll.

            assert await self.next_message(reader, writer, listening) == "again"

    async def test_behind_a_pooler_it_polls(self, cluster, url):
        with cluster.pooled(url) as pooled:
            async with Runtime(Agent("a"), store=pooled) as writer, Runtime(store=pooled) as reader:
                assert await self.next_message(reader, writer, lambda: asyncio.sleep(0.3)) == "again"
                assert not reader._services.store._notifications._is_listening


class TestOutages:
    async def test_a_crash_of_the_server_in_the_middle_of_a_payment_loses_nothing(self, shop):
        with closing(postgres.Cluster(fsync="off", synchronous_commit="off")) as own:

            def pay(order_id: str) -> dict:
                shop.refunds.append(order_id)
                own.stop(crash=True)
                return {"id": "R1"}

            async with Runtime(Agent("a", flows=[shop.refund(pay=pay)]), store=own.url()) as runtime:
                await runtime.send("c1", "refund AB-1234, damaged")
                paying = asyncio.ensure_future(runtime.send("c1", "yes"))
                await until(lambda: own._server.returncode is not None)
                await asyncio.to_thread(own.start)
                assert ((await paying).text, shop.refunds) == (DONE, ["AB-1234"])

    async def test_cut_connections_are_made_again(self, cluster, chat, url):
        await chat.send("refund AB-1234")
        assert cluster.execute(f"SELECT count(pg_terminate_backend(pid)) {OURS}", url)[0][0]
        assert await chat.say("damaged") == CONFIRM

    async def test_a_commit_whose_answer_was_lost_is_stored_once(self, chat, shop, monkeypatch):
        run = database.Database.run

        async def twice(self, *arguments, **options):
            await run(self, *arguments, **options)
            return await run(self, *arguments, **options)

        monkeypatch.setattr(database.Database, "run", twice)
        assert await chat.say("refund AB-1234, damaged", "yes") == DONE
        events = await chat.events()
        assert ([event.seq for event in events], len(shop.refunds)) == (list(range(1, len(events) + 1)), 1)
        await chat.runtime.forget("c1")
        with refused("not_found"):
            await chat.state()


class TestRefusals:
    @pytest.mark.parametrize(
        ("change", "code"),
        [
            ("UPDATE flowkit.about SET version = 99", "store_too_new"),
            ("DROP TABLE flowkit.about", "store_damaged"),
            ("DROP TABLE flowkit.events", "store_damaged"),
            ("UPDATE flowkit.conversations SET snapshot = 'x'", "store_damaged"),
        ],
    )
    async def test_a_newer_or_damaged_store_is_never_taken_for_an_empty_one(self, cluster, new_database, change, code):
        url = new_database
        async with Runtime(Agent("a"), store=url) as runtime:
            await runtime.send("c1", "hello")
        cluster.execute(change, url)
        with refused(code, url):
            async with Runtime(Agent("a"), store=url) as runtime:
                await runtime.send("c1", "hello")

    async def test_a_database_that_cannot_hold_all_text(self, cluster):
        with refused("store_unavailable", "UTF8"):
            await Runtime(store=cluster.database("ENCODING 'LATIN1' TEMPLATE template0")).__aenter__()

    @pytest.mark.parametrize(
        "address",
        [
            "nobody:hunter2@127.0.0.1:{port}/postgres",
            "flowkit:hunter2@127.0.0.1:{port}/missing",
            "flowkit@127.0.0.1:{port}/missing?password=hunter2",
            "flowkit:hunter2%zz@127.0.0.1:{port}/postgres",
            "flowkit:hunter2@127.0.0.1:{port}/postgres?colour=red",
            "flowkit:hunter2@127.0.0.1:{port}/postgres?pool_size=0",
        ],
    )
    async def test_no_error_shows_the_password(self, cluster, address):
        with pytest.raises(FlowkitError) as refusal:
            await Runtime(store="postgresql://" + address.format(port=cluster.port)).__aenter__()
        assert "hunter2" not in str(refusal.value)
        assert refusal.value.__cause__ is None

    @pytest.mark.parametrize("password", ["a@hunter2", "hunter2/a", "a/hunter2", "hunter2?a=b", "hunter2#a"])
    def test_nor_does_the_name_of_a_store_whose_password_is_not_encoded(self, password):
        try:
            shown = store_for(f"postgresql://flowkit:{password}@127.0.0.1/bot").name
        except FlowkitError as refusal:
            shown = str(refusal)
        assert "hunter2" not in shown

    def test_without_the_extra_it_names_the_command(self, monkeypatch):
        for name in [name for name in sys.modules if name.startswith("flowkit.stores.postgres")]:
            monkeypatch.delitem(sys.modules, name)
        monkeypatch.setitem(sys.modules, "psycopg", None)
        with refused("missing_extra", r"\[postgres\]"):
            Runtime(store="postgresql://127.0.0.1/bot")

    def test_a_command_for_staff_creates_no_tables(self, cluster, new_database, shell):
        url = new_database
        result = shell.run("inbox", "--store", url)
        assert (result.returncode, "no flowkit tables" in result.stderr) == (1, True)
        assert cluster.execute("SELECT FROM pg_namespace WHERE nspname = 'flowkit'", url) in (None, [])


async def test_a_dump_of_the_schema_restores_as_a_working_store(cluster, chat, url, shop):
    await chat.send("refund AB-1234, damaged")
    await chat.close()
    dump = subprocess.run([postgres.program("pg_dump"), "--schema=flowkit", url], capture_output=True, check=True)
    cluster.execute("DROP SCHEMA flowkit CASCADE", url)
    restore = [postgres.program("psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1", url]
    subprocess.run(restore, input=dump.stdout, capture_output=True, check=True)
    await chat.open()
    assert await chat.say("yes") == DONE
    assert (await chat.runtime.send("c2", "hello")).events[0].seq == 1
