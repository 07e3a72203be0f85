"""The operations that are PostgreSQL's own."""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from anyio import to_thread
from pydantic_core import to_json

from flowkit.state.arrivals import Arrival
from flowkit.state.codec import encode
from flowkit.state.deliveries import Delivery, Queued
from flowkit.state.errors import LockLost, StoreError
from flowkit.state.store import Busy, Commit, Lease, Record
from flowkit.stores.postgres import schema
from flowkit.stores.postgres.database import Database
from flowkit.stores.postgres.keeper import TERM_SECONDS, Keeper
from flowkit.stores.postgres.news import News
from flowkit.stores.sql import SQLStore, micros, moment, receipt_of

# One statement sees one state of the database, and it deletes no arrival. So a message that is stored at the same
# moment either stops the erasure or outlives it. The function `flowkit.erase` would delete that message.
_ERASE_UNLESS_ARRIVALS = """WITH
    idle AS (SELECT id FROM (SELECT ?::text COLLATE "C" AS id) AS wanted
        WHERE NOT EXISTS (SELECT FROM flowkit.arrivals WHERE conversation_id = wanted.id)),
    released AS (DELETE FROM flowkit.leases WHERE conversation_id = (SELECT id FROM idle) AND token = ?
        RETURNING conversation_id AS id),
    gone AS (DELETE FROM flowkit.conversations WHERE id = (SELECT id FROM released) RETURNING key),
    events AS (DELETE FROM flowkit.events WHERE conversation = (SELECT key FROM gone)),
    receipts AS (DELETE FROM flowkit.receipts WHERE conversation = (SELECT key FROM gone)),
    interrupts AS (DELETE FROM flowkit.interrupts WHERE conversation = (SELECT key FROM gone)),
    outbox AS (DELETE FROM flowkit.outbox WHERE conversation = (SELECT key FROM gone)),
    memories AS (DELETE FROM flowkit.memories WHERE conversation = (SELECT key FROM gone)),
    channel_data AS (DELETE FROM flowkit.channel_data WHERE conversation_id = (SELECT id FROM released))
    SELECT flowkit.require_sync() FROM idle
    WHERE EXISTS (SELECT FROM released) OR NOT EXISTS (SELECT FROM flowkit.conversations c WHERE c.id = idle.id)"""


class PostgresStore(SQLStore):
    def __init__(self, url: str) -> None:
        self._database = Database(url)
        self.name, self.url = self._database.name, self._database.url
        self._news = News(self._database)
        self._keeper: Keeper | None = None
        self._commits = count()

    async def open(self) -> None:
        self._keeper = Keeper(self._database, await to_thread.run_sync(self.connect))
        await self._database.open()

    def connect(self) -> psycopg.Connection[Any]:
        """To a store that has been checked and migrated."""
        connection = None
        try:
            connection = self._database.connect()
            schema.prepare(connection, self.name, may_create=self.may_create, may_migrate=self.may_migrate)
        except BaseException as error:
            if connection:
                connection.close()
            raise (self.explain(error) if isinstance(error, psycopg.Error) else error) from None
        return connection

    def explain(self, error: psycopg.Error) -> StoreError:
        return self._database.explain(error)

    async def close(self) -> None:
        keeper, self._keeper = self._keeper, None
        await self._news.close()
        await self._database.close()
        if keeper:
            await to_thread.run_sync(keeper.close)

    def listen(self, ring: Callable[[Sequence[str]], None]) -> bool:
        return self._keeper is not None and self._news.listen(ring)

    async def lock(self, conversation_id: str, message_id: str | None = None) -> Lease | Busy:
        token = secrets.token_hex(8)
        take = "take_lease(?, ?, ?, ?)", conversation_id, token, TERM_SECONDS, message_id
        taken, found = await self._call(*take)
        if not taken and found[0] == 0:
            query = "DELETE FROM flowkit.leases WHERE conversation_id = ? AND expires = 'epoch'"
            await self._rows(query, conversation_id)
            taken, found = await self._call(*take)
        if not taken:
            return Busy(*found)
        receipt = receipt_of(message_id, found[4]) if message_id and found and found[4] else None
        lease = Lease(conversation_id, token, self._record(found), receipt)
        self._held[token] = conversation_id
        return lease

    async def commit(self, lease: Lease, commit: Commit, *, release: bool) -> None:
        mark, seconds = f"{lease.token} {next(self._commits)}", None if release else TERM_SECONDS
        given = lease.conversation_id, lease.token, mark, seconds, _json(commit)
        if not await self._call("commit_turn(?, ?, ?, ?, ?)", *given):
            raise LockLost(lease.conversation_id)
        if release:
            self._held.pop(lease.token, None)
        self._news.tell(lease.conversation_id)

    async def release(self, lease: Lease) -> None:
        # No longer renewed, it runs out by itself even if the database is away.
        if self._held.pop(lease.token, None) is not None:
            with suppress(StoreError):
                query = b"SELECT flowkit.release_lease(%s, %s)"
                await self._database.run(query, [lease.conversation_id, lease.token], patience=1)

    async def erase(self, lease: Lease, *, spare_arrivals: bool = False) -> bool:
        if spare_arrivals:
            if not await self._rows(_ERASE_UNLESS_ARRIVALS, lease.conversation_id, lease.token):
                return False
        elif not await self._call("erase(?, ?)", lease.conversation_id, lease.token):
            raise LockLost(lease.conversation_id)
        self._held.pop(lease.token, None)
        self._news.tell(lease.conversation_id)
        return True

    async def request_stop(self, conversation_id: str) -> bool:
        query = "UPDATE flowkit.leases SET stop = true WHERE conversation_id = ? AND expires > 'epoch' RETURNING 1"
        return bool(await self._rows(query, conversation_id))

    async def load(self, conversation_id: str) -> Record | None:
        return self._record(await self._call("load(?, NULL)", conversation_id))

    async def latest(self, conversation_ids: Sequence[str]) -> dict[str, int]:
        query = "SELECT id, seq FROM flowkit.conversations WHERE id = ANY (?)"
        return dict(await self._rows(query, list(conversation_ids)))

    async def due(self, now: datetime, limit: int, *, claim: bool = False) -> list[str]:
        if claim:
            # The negative term turns off the function's own allowance for a restart, which goes by the clock.
            found = await self._rows("SELECT flowkit.claim_due(?, ?, ?)", micros(now), limit, -TERM_SECONDS)
        else:
            query = """(SELECT DISTINCT conversation_id FROM flowkit.arrivals LIMIT ?)
                UNION ALL (SELECT id FROM flowkit.conversations WHERE due_at <= ? ORDER BY due_at LIMIT ?)"""
            found = await self._rows(query, limit, micros(now), limit)
        return list(dict.fromkeys(row[0] for row in found))[:limit]

    async def add_arrival(self, conversation_id: str, arrival: Arrival, most: int | None) -> bool:
        return bool(await self._call("add_arrival(?, ?, ?, ?)", conversation_id, arrival.id, encode(arrival), most))

    async def undelivered(
        self, now: datetime, limit: int, channels: Sequence[str], *, claim: bool = False
    ) -> list[tuple[str, str]]:
        query = """SELECT DISTINCT id, channel FROM flowkit.outbox o JOIN flowkit.conversations ON key = conversation
            WHERE o.due_at <= ? AND channel = ANY (?) LIMIT ?"""
        if claim:
            query = "SELECT DISTINCT * FROM flowkit.claim_deliveries(moment => ?, channels => ?, most => ?)"
        return await self._rows(query, micros(now), list(channels), limit)

    async def replace_delivery(self, queued: Queued, others: Sequence[Delivery]) -> None:
        await self._call("replace_delivery(?, ?)", queued.position, to_json(_deliveries(others)).decode())

    @property
    def _held(self) -> dict[str, str]:
        return self._keeper.held if self._keeper else {}

    def _rows(self, query: str, *parameters: object) -> Awaitable[list[Any]]:
        return self._database.run(_native(query), [_plain(value) for value in parameters])

    def _write(self, query: str, *parameters: object) -> Awaitable[object]:
        return self._rows(f"WITH written AS ({query}) SELECT flowkit.require_sync()", *parameters)

    async def _call(self, function: str, *parameters: object) -> Any:
        return (await self._rows(f"SELECT flowkit.{function}", *parameters))[0][0]

    def _record(self, found: list[Any] | None) -> Record | None:
        if found is None:
            return None
        snapshot, seq, updated_at, interrupts, _ = found
        return Record(snapshot, seq, [self._interrupt(*row) for row in interrupts or ()], moment(updated_at))


@lru_cache(maxsize=512)
def _native(query: str) -> bytes:
    return query.replace("?", "%s").encode()


def _plain(value: Any) -> Any:
    """Text cannot hold NUL. Records escape it, so this only touches names that nothing is found by."""
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


def _deliveries(deliveries: Sequence[Delivery]) -> list[tuple[str, str]]:
    return [(delivery.channel or "", encode(delivery)) for delivery in deliveries]


def _json(commit: Commit) -> str:
    receipt = commit.receipt
    given = {
        "user_id": commit.user_id,
        "status": commit.status,
        "seq": commit.seq,
        "at": micros(commit.at),
        "due_at": commit.due_at and micros(commit.due_at),
        "snapshot": commit.snapshot,
        "events": [(e.seq, e.type, micros(e.at), e.audience, to_json(e.data).decode()) for e in commit.events],
    }
    optional = {
        "receipt": receipt
        and (receipt.message_id, receipt.first_seq, receipt.last_seq, " ".join(receipt.interrupt_ids)),
        "interrupts": [
            (i.id, i.status, i.audience, i.kind, _plain(i.queue), i.assignee, encode(i)) for i in commit.interrupts
        ],
        "deliveries": _deliveries(commit.deliveries),
        "memory": sorted(commit.memory.items()),
        "tallies": sorted((*map(_plain, metric), count) for metric, count in commit.metrics.items()),
    }
    return to_json(given | {name: value for name, value in optional.items() if value}).decode()
