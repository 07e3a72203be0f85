"""The operations that are SQLite's own. Each method hands one function to the worker's thread, which does it all."""

import os
import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import to_json

from flowkit.state.arrivals import Arrival
from flowkit.state.deliveries import Delivery, Queued
from flowkit.state.errors import LockLost, NotFound, StoreError
from flowkit.state.events import Event
from flowkit.state.store import Busy, Commit, Lease, Receipt, Record
from flowkit.stores.heartbeats import BEAT_SECONDS, Heartbeats
from flowkit.stores.sql import EVENTS, RECEIPT, SQLStore, micros, moment, receipt_of
from flowkit.stores.sqlite import leases, rows, wal
from flowkit.stores.sqlite.leases import transaction
from flowkit.stores.sqlite.worker import Worker

_T = TypeVar("_T")


class SQLiteStore(SQLStore):
    def __init__(self, path: Path) -> None:
        self.name = f"the store {path}"
        self.url = f"sqlite:///{path}"
        self._path = path
        self._worker: Worker | None = None
        self._held: dict[str, str] = {}  # Conversation ids by token. Only the worker's thread uses it.
        self._heartbeats = Heartbeats()

    async def open(self) -> None:
        if not (self.may_create or os.path.exists(self._path)):
            raise NotFound(f"there is no store at {self._path}. Run this where the bot runs, or pass --store URL.")
        self._worker = Worker(self._path, self._tick, BEAT_SECONDS, may_migrate=self.may_migrate)

        def begin(db: sqlite3.Connection) -> None:
            self._held.clear()
            self._heartbeats.reset()
            self._tick(db)

        try:
            await self._run(begin)
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        if self._worker:
            await self._worker.close()

    def listen(self, ring: Callable[[Sequence[str]], None]) -> bool:
        return False

    async def lock(self, conversation_id: str, message_id: str | None = None) -> Lease | Busy:
        def work(db: sqlite3.Connection) -> Lease | Busy:
            if isinstance(token := leases.take(db, conversation_id), Busy):
                return token
            record = self._load(db, conversation_id)
            receipt = _receipt(db, conversation_id, message_id) if record and message_id else None
            return Lease(conversation_id, token, record, receipt)

        def keep(taken: Lease | Busy) -> None:
            if isinstance(taken, Lease):
                self._held[taken.token] = conversation_id

        return await self._open_worker.change(work, keep, durable=False)

    async def commit(self, lease: Lease, commit: Commit, *, release: bool) -> None:
        def work(db: sqlite3.Connection) -> None:
            leases.fence(db, lease, release=release)
            rows.write(db, lease.conversation_id, commit)

        await self._open_worker.change(work, lambda _: release and self._held.pop(lease.token, None), durable=True)

    async def release(self, lease: Lease) -> None:
        def work(db: sqlite3.Connection) -> None:
            # No longer renewed, it runs out by itself even if the disk refuses the delete.
            if self._held.pop(lease.token, None) is not None:
                with suppress(LockLost, sqlite3.Error), transaction(db, durable=False):
                    leases.fence(db, lease, release=True)

        await self._run(work)

    async def erase(self, lease: Lease, *, spare_arrivals: bool = False) -> bool:
        def work(db: sqlite3.Connection) -> bool:
            with transaction(db, durable=True):
                if spare_arrivals and rows.has_arrivals(db, lease.conversation_id):
                    return False
                leases.fence(db, lease, release=True)
                rows.erase(db, lease.conversation_id)
                wal.request_emptying(db)
            self._held.pop(lease.token, None)
            _empty_log(db)
            return True

        return await self._run(work)

    async def request_stop(self, conversation_id: str) -> bool:
        return await self._run(lambda db: leases.request_stop(db, conversation_id))

    async def load(self, conversation_id: str) -> Record | None:
        def work(db: sqlite3.Connection) -> Record | None:
            db.execute("BEGIN")
            with db:
                return self._load(db, conversation_id)

        return await self._run(work)

    async def latest(self, conversation_ids: Sequence[str]) -> dict[str, int]:
        query = "SELECT c.id, c.seq FROM json_each(?) AS wanted CROSS JOIN conversations AS c ON c.id = wanted.value"
        return dict(await self._rows(query, to_json(conversation_ids).decode()))

    async def handoffs(self, conversation_id: str) -> list[Event]:
        query = EVENTS.replace("events", "events INDEXED BY events_handoffs")
        return await self._events(f"{query} AND type = 'handoff' ORDER BY seq", conversation_id)

    async def due(self, now: datetime, limit: int, *, claim: bool = False) -> list[str]:
        query = """WITH busy AS (SELECT conversation_id FROM leases WHERE ? AND expires != 0)
            SELECT * FROM (SELECT DISTINCT conversation_id FROM arrivals WHERE conversation_id NOT IN busy LIMIT ?)
            UNION ALL SELECT * FROM
            (SELECT id FROM conversations WHERE due_at <= ? AND id NOT IN busy ORDER BY due_at LIMIT ?)"""
        found = await self._rows(query, claim, limit, micros(now), limit)
        return list(dict.fromkeys(row[0] for row in found))[:limit]

    async def add_arrival(self, conversation_id: str, arrival: Arrival, most: int | None) -> bool:
        return await self._change(lambda db: rows.add_arrival(db, conversation_id, arrival, most))

    async def undelivered(
        self, now: datetime, limit: int, channels: Sequence[str], *, claim: bool = False
    ) -> list[tuple[str, str]]:
        query = """SELECT DISTINCT id, channel FROM outbox INDEXED BY outbox_due
            CROSS JOIN conversations ON key = conversation
            WHERE channel IN (SELECT value FROM json_each(?)) AND outbox.due_at <= ? LIMIT ?"""
        return await self._rows(query, to_json(channels).decode(), micros(now), limit)

    async def replace_delivery(self, queued: Queued, others: Sequence[Delivery]) -> None:
        def work(db: sqlite3.Connection) -> None:
            if db.execute("DELETE FROM outbox WHERE position = ?", (queued.position,)).rowcount:
                rows.enqueue(db, others)

        await self._change(work)

    def _tick(self, db: sqlite3.Connection) -> None:
        try:
            leases.renew(db, self._held)
            leases.mark_lapsed(db, self._heartbeats)
        except sqlite3.Error:
            self._heartbeats.reset()
        _empty_log(db)

    def _change(self, work: Callable[[sqlite3.Connection], _T]) -> Awaitable[_T]:
        return self._open_worker.change(work, lambda _: None, durable=True)

    def _write(self, query: str, *parameters: object) -> Awaitable[int]:
        return self._change(lambda db: db.execute(_native(query), parameters).rowcount)

    @property
    def _open_worker(self) -> Worker:
        if self._worker is None:
            raise StoreError(f"{self.name} is not open.")
        return self._worker

    def _run(self, work: Callable[[sqlite3.Connection], _T]) -> Awaitable[_T]:
        return self._open_worker.run(work)

    def _rows(self, query: str, *parameters: object) -> Awaitable[list[Any]]:
        return self._run(lambda db: db.execute(_native(query), parameters).fetchall())

    def _load(self, db: sqlite3.Connection, conversation_id: str) -> Record | None:
        query = """SELECT key, snapshot, seq, updated_at,
            EXISTS (SELECT 1 FROM interrupts WHERE conversation = key AND interrupts.status = 'open')
            FROM conversations WHERE id = ?"""
        if (row := db.execute(query, (conversation_id,)).fetchone()) is None:
            return None
        key, snapshot, seq, updated_at, waits = row
        query = "SELECT id, data FROM interrupts WHERE conversation = ? AND status = 'open' ORDER BY position"
        interrupts = [self._interrupt(*row) for row in db.execute(query, (key,)).fetchall()] if waits else []
        return Record(snapshot, seq, interrupts, moment(updated_at))


def _empty_log(db: sqlite3.Connection) -> None:
    with suppress(sqlite3.Error):  # The request stays in the file, and the next tick tries again.
        wal.empty_if_requested(db)


@lru_cache(maxsize=512)
def _native(query: str) -> str:
    return query.replace("flowkit.", "")


def _receipt(db: sqlite3.Connection, conversation_id: str, message_id: str) -> Receipt | None:
    row = db.execute(_native(RECEIPT), (conversation_id, message_id)).fetchone()
    return receipt_of(message_id, row) if row else None
