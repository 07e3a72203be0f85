"""Leases do not depend on the time of day. Only the clock that the store reads is stepped, never the machine's."""

import asyncio
import time
from contextlib import AsyncExitStack
from dataclasses import replace

import pytest

from flowkit.state.overview import Metric
from flowkit.state.store import Busy, Commit, Lease, take_lease
from flowkit.stores import store_for
from flowkit.stores.sqlite import leases as sqlite_leases
from tests.support.chat import MONDAY

pytestmark = pytest.mark.anyio

YEAR = 365 * 86_400
DUE = Commit(snapshot="s", seq=0, at=MONDAY, status="active", due_at=MONDAY)
# These shadow the server's own functions in one database.
STEPPED_CLOCK = """
    CREATE TABLE public.step AS SELECT interval '0 s' AS size;
    CREATE FUNCTION public.now() RETURNS timestamptz LANGUAGE sql AS 'SELECT pg_catalog.now() + size FROM public.step';
    CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql
        AS 'SELECT pg_catalog.clock_timestamp() + size FROM public.step';
    ALTER DATABASE {} SET search_path = public, pg_catalog"""


class Machine:
    def __init__(self, url, set_clock, stack):
        self.url, self.set_clock, self._stack = url, set_clock, stack

    async def open(self):
        store = store_for(self.url)
        await store.open()
        self._stack.push_async_callback(store.close)
        return store


@pytest.fixture(params=["sqlite", "postgres"])
async def machine(request, tmp_path, monkeypatch):
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path / 'bot.db'}"

        def set_clock(seconds):
            monkeypatch.setattr(sqlite_leases, "time", lambda: time.time() + seconds)

    else:
        cluster = request.getfixturevalue("cluster")
        url = cluster.database()
        cluster.execute(STEPPED_CLOCK.format(url.rpartition("/")[2]), url)

        def set_clock(seconds):
            cluster.execute(f"UPDATE public.step SET size = interval '{seconds} s'", url)

    async with AsyncExitStack() as stack:
        yield Machine(url, set_clock, stack)


async def test_a_live_holder_keeps_its_lease_through_any_step(machine):
    holder, other = await machine.open(), await machine.open()
    await holder.commit(lease := await holder.lock("c"), DUE, release=False)
    for seconds in (5, -5, YEAR, -YEAR):
        machine.set_clock(seconds)
        assert isinstance(await other.lock("c"), Busy)
        assert await other.due(MONDAY, 9, claim=True) == []
        assert await other.request_stop("c")
    await holder.commit(lease, DUE, release=True)


@pytest.mark.parametrize("seconds", [-YEAR, YEAR])
async def test_a_process_that_starts_after_a_step_replaces_a_dead_holder_and_no_other(machine, seconds):
    dead, live = await machine.open(), await machine.open()
    await dead.commit(await dead.lock("c"), DUE, release=False)
    await dead.lock("call")
    await live.lock("kept")
    await dead.close()
    machine.set_clock(seconds)
    successor = await machine.open()
    async with asyncio.timeout(30):
        assert isinstance((await take_lease(successor, "call"))[0], Lease)
        while (due := await successor.due(MONDAY, 9, claim=True)) == []:
            await asyncio.sleep(0.05)
        assert due == ["c"]
        assert isinstance((await take_lease(successor, "c"))[0], Lease)
    assert isinstance(await successor.lock("kept"), Busy)


async def test_the_metrics_of_a_dead_holder_are_counted_once(machine):
    metric = Metric("2025-03-03", "asked")
    dead, successor = await machine.open(), await machine.open()
    await dead.commit(await dead.lock("c"), DUE, release=False)
    await dead.commit(await dead.lock("d"), replace(DUE, metrics={metric: 1}), release=False)
    await dead.close()
    assert await successor.metrics(metric.day) == [(metric, 1)]
    async with asyncio.timeout(30):
        lease, _ = await take_lease(successor, "d")
    await successor.commit(lease, replace(DUE, metrics={metric: 2}), release=True)
    assert await successor.metrics(metric.day) == [(metric, 3)]


async def test_a_holder_that_stalled_can_still_commit_if_nobody_took_its_lease(machine):
    holder, other = await machine.open(), await machine.open()
    await holder.commit(lease := await holder.lock("c"), DUE, release=False)
    holder._held.clear()  # Its renewals stop.
    async with asyncio.timeout(30):
        while not await other.due(MONDAY, 9, claim=True):
            await asyncio.sleep(0.05)
    await holder.commit(lease, DUE, release=False)
    assert isinstance(await other.lock("c"), Busy)


async def test_due_work_that_was_claimed_just_before_a_step_back_is_offered_again(machine):
    store = await machine.open()
    await store.commit(await store.lock("c"), DUE, release=True)
    assert await store.due(MONDAY, 9, claim=True) == ["c"]
    machine.set_clock(-YEAR)
    async with asyncio.timeout(30):
        while not await store.due(MONDAY, 9, claim=True):
            await asyncio.sleep(0.05)
