"""The queries. Each method hands one function to the worker's thread, which alone touches the database."""

import secrets
import sqlite3
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from time import time
from typing import Any, TypeVar

from pydantic_core import from_json, to_json

from flowkit.state.codec import decode, encode
from flowkit.state.errors import LockLost, StoreDamaged, StoreError
from flowkit.state.events import Event
from flowkit.state.interrupts import Interrupt
from flowkit.state.store import Busy, Commit, Lease, Receipt, Record
from flowkit.stores.sqlite.worker import Worker

LEASE_SECONDS = 4.0
"""How long a dead or frozen process keeps a conversation. A live one renews four times as often."""

_T = TypeVar("_T")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_KEY = "(SELECT key FROM conversations WHERE id = ?)"
_EVENTS = f"SELECT seq, type, at, audience, data FROM events {{}} WHERE conversation = {_KEY}"


class SQLiteStore:
    def __init__(self, path: Path) -> None:
        self.name = f"the store {path}"
        self._path = path
        self._worker: Worker | None = None
        self._held: dict[str, str] = {}  # Conversation ids by token. Only the worker's thread uses it.

    async def open(self) -> None:
        self._worker = Worker(self._path, self._renew, LEASE_SECONDS / 4)
        try:
            await self._run(lambda db: self._held.clear())
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        if self._worker:
            await self._worker.close()

    async def lock(self, conversation_id: str, message_id: str | None = None) -> Lease | Busy:
        def work(db: sqlite3.Connection) -> Lease | Busy:
            # A plain read first, so that those who wait do not compete with the holder for the write lock.
            if busy := _holder(db, conversation_id):
                return busy
            token = secrets.token_hex(8)
            with _transaction(db, durable=False):
                if busy := _holder(db, conversation_id):
                    return busy
                query = "REPLACE INTO leases (conversation_id, token, expires) VALUES (?, ?, ?)"
                db.execute(query, (conversation_id, token, time() + LEASE_SECONDS))
                record = self._load(db, conversation_id)
                receipt = _receipt(db, conversation_id, message_id) if record and message_id else None
            self._held[token] = conversation_id
            return Lease(conversation_id, token, record, receipt)

        return await self._run(work)

    async def commit(self, lease: Lease, commit: Commit, *, release: bool) -> None:
        def work(db: sqlite3.Connection) -> None:
            with _transaction(db, durable=True):
                _fence(db, lease, release=release)
                _write(db, lease.conversation_id, commit)
            if release:
                self._held.pop(lease.token, None)

        await self._run(work)

    async def release(self, lease: Lease) -> None:
        def work(db: sqlite3.Connection) -> None:
            # No longer renewed, it runs out by itself even if the disk refuses the delete.
            if self._held.pop(lease.token, None):
                with suppress(LockLost, sqlite3.Error), _transaction(db, durable=False):
                    _fence(db, lease, release=True)

        await self._run(work)

    async def erase(self, lease: Lease) -> None:
        def work(db: sqlite3.Connection) -> None:
            with _transaction(db, durable=True):
                _fence(db, lease, release=True)
                for table in ("events", "receipts", "interrupts"):
                    db.execute(f"DELETE FROM {table} WHERE conversation = {_KEY}", (lease.conversation_id,))
                db.execute("DELETE FROM conversations WHERE id = ?", (lease.conversation_id,))
            self._held.pop(lease.token, None)
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # The log still has the old pages.

        await self._run(work)

    async def request_stop(self, conversation_id: str) -> bool:
        def work(db: sqlite3.Connection) -> bool:
            with _transaction(db, durable=False):
                query = "UPDATE leases SET stop = 1 WHERE conversation_id = ? AND expires > ?"
                return db.execute(query, (conversation_id, time())).rowcount > 0

        return await self._run(work)

    async def stop_requested(self, lease: Lease) -> bool:
        query = "SELECT stop FROM leases WHERE conversation_id = ? AND token = ?"
        if rows := await self._rows(query, lease.conversation_id, lease.token):
            return bool(rows[0][0])
        raise LockLost(lease.conversation_id)

    async def load(self, conversation_id: str) -> Record | None:
        def work(db: sqlite3.Connection) -> Record | None:
            db.execute("BEGIN")
            with db:
                return self._load(db, conversation_id)

        return await self._run(work)

    async def events(self, conversation_id: str, after: int = 0, limit: int | None = None) -> list[Event]:
        query = f"{_EVENTS.format('')} AND seq > ? ORDER BY seq LIMIT ?"
        return await self._events(query, conversation_id, after, -1 if limit is None else limit)

    async def handoffs(self, conversation_id: str) -> list[Event]:
        query = f"{_EVENTS.format('INDEXED BY events_handoffs')} AND type = 'handoff' ORDER BY seq"
        return await self._events(query, conversation_id)

    async def last_messages(self, conversation_id: str, count: int) -> list[Event]:
        query = f"{_EVENTS.format('')} AND type = 'message' ORDER BY seq DESC LIMIT ?"
        return (await self._events(query, conversation_id, count))[::-1]

    async def interrupt(self, interrupt_id: str) -> Interrupt | None:
        rows = await self._rows("SELECT id, data FROM interrupts WHERE id = ?", interrupt_id)
        return self._interrupt(*rows[0]) if rows else None

    async def inbox(self, after: str | None, limit: int) -> list[Interrupt]:
        query = """SELECT id, data FROM interrupts WHERE status = 'open' AND audience = 'staff'
            AND position > coalesce((SELECT position FROM interrupts WHERE id = ?), 0) ORDER BY position LIMIT ?"""
        return [self._interrupt(*row) for row in await self._rows(query, after, limit)]

    async def due(self, now: datetime, limit: int) -> list[str]:
        query = "SELECT id FROM conversations WHERE due_at <= ? ORDER BY due_at LIMIT ?"
        return [row[0] for row in await self._rows(query, _micros(now), limit)]

    def _run(self, work: Callable[[sqlite3.Connection], _T]) -> Awaitable[_T]:
        if self._worker is None:
            raise StoreError(f"{self.name} is not open.")
        return self._worker.run(work)

    def _rows(self, query: str, *parameters: object) -> Awaitable[list[Any]]:
        return self._run(lambda db: db.execute(query, parameters).fetchall())

    async def _events(self, query: str, conversation_id: str, *parameters: object) -> list[Event]:
        rows = await self._rows(query, conversation_id, *parameters)
        try:
            return [
                Event(conversation_id, seq, kind, _EPOCH + at * _MICROSECOND, audience, dict(from_json(data)))
                for seq, kind, at, audience, data in rows
            ]
        except (ValueError, TypeError, OverflowError):
            raise StoreDamaged(
                f"an event of conversation {conversation_id!r} in {self.name} is damaged. Restore it from a backup."
            ) from None

    def _interrupt(self, interrupt_id: str, data: str) -> Interrupt:
        return decode(Interrupt, data, f"interrupt {interrupt_id!r} in {self.name}")

    def _load(self, db: sqlite3.Connection, conversation_id: str) -> Record | None:
        query = "SELECT key, snapshot, seq, status FROM conversations WHERE id = ?"
        if (row := db.execute(query, (conversation_id,)).fetchone()) is None:
            return None
        key, snapshot, seq, status = row
        query = "SELECT id, data FROM interrupts WHERE conversation = ? AND status = 'open' ORDER BY position"
        rows = db.execute(query, (key,)).fetchall() if status != "active" else ()
        return Record(snapshot, seq, [self._interrupt(*row) for row in rows])

    def _renew(self, db: sqlite3.Connection) -> None:
        if self._held:
            with _transaction(db, durable=False):
                rows = [(time() + LEASE_SECONDS, held, token) for token, held in self._held.items()]
                db.executemany("UPDATE leases SET expires = ? WHERE conversation_id = ? AND token = ?", rows)


@contextmanager
def _transaction(db: sqlite3.Connection, *, durable: bool) -> Iterator[None]:
    """Leases need no sync: a power cut that loses one also ends its holder. All else waits for the disk."""
    if not durable:
        db.execute("PRAGMA synchronous = NORMAL")
    try:
        db.execute("BEGIN IMMEDIATE")
        with db:
            yield
    finally:
        if not durable:
            db.execute("PRAGMA synchronous = FULL")


def _holder(db: sqlite3.Connection, conversation_id: str) -> Busy | None:
    query = "SELECT expires, seq FROM leases LEFT JOIN conversations ON id = conversation_id WHERE conversation_id = ?"
    row = db.execute(query, (conversation_id,)).fetchone()
    # One that runs out too far ahead was left before the machine's clock was set back.
    return Busy(row[0], row[1] or 0) if row and 0 < row[0] - time() < 2 * LEASE_SECONDS else None


def _fence(db: sqlite3.Connection, lease: Lease, *, release: bool) -> None:
    """In the same transaction as the write that it guards, so that a stalled holder cannot commit late."""
    mine = (lease.conversation_id, lease.token)
    if release:
        cursor = db.execute("DELETE FROM leases WHERE conversation_id = ? AND token = ?", mine)
    else:
        query = "UPDATE leases SET expires = ? WHERE conversation_id = ? AND token = ?"
        cursor = db.execute(query, (time() + LEASE_SECONDS, *mine))
    if not cursor.rowcount:
        raise LockLost(lease.conversation_id)


def _receipt(db: sqlite3.Connection, conversation_id: str, message_id: str) -> Receipt | None:
    query = f"SELECT first_seq, last_seq, interrupt_ids FROM receipts WHERE conversation = {_KEY} AND message_id = ?"
    row = db.execute(query, (conversation_id, message_id)).fetchone()
    return Receipt(message_id, row[0], row[1], tuple(row[2].split())) if row else None


def _write(db: sqlite3.Connection, conversation_id: str, commit: Commit) -> None:
    at, due_at = _micros(commit.at), commit.due_at and _micros(commit.due_at)
    [(key,)] = db.execute(
        """INSERT INTO conversations (id, user_id, status, seq, created_at, updated_at, due_at, snapshot)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET user_id = excluded.user_id, status = excluded.status, seq = excluded.seq,
            updated_at = excluded.updated_at, due_at = excluded.due_at, snapshot = excluded.snapshot
        RETURNING key""",
        (conversation_id, commit.user_id, commit.status, commit.seq, at, at, due_at, commit.snapshot),
    ).fetchall()
    db.executemany(
        "INSERT INTO events (conversation, seq, type, at, audience, data) VALUES (?, ?, ?, ?, ?, ?)",
        [(key, e.seq, e.type, _micros(e.at), e.audience, to_json(e.data).decode()) for e in commit.events],
    )
    for interrupt in commit.interrupts:
        db.execute(
            """INSERT INTO interrupts (id, conversation, status, audience, data) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (id) DO UPDATE SET status = excluded.status, data = excluded.data""",
            (interrupt.id, key, interrupt.status, interrupt.audience, encode(interrupt)),
        )
    if receipt := commit.receipt:
        db.execute(
            """INSERT INTO receipts (conversation, message_id, first_seq, last_seq, interrupt_ids)
            VALUES (?, ?, ?, ?, ?)""",
            (key, receipt.message_id, receipt.first_seq, receipt.last_seq, " ".join(receipt.interrupt_ids)),
        )


def _micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND
