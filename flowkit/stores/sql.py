"""The queries that SQLite and PostgreSQL have in common. Their tables have the same names and columns."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic_core import from_json

from flowkit.state import aliases
from flowkit.state.arrivals import Arrival
from flowkit.state.codec import decode
from flowkit.state.deliveries import Delivery, Queued
from flowkit.state.errors import LockLost, StoreDamaged
from flowkit.state.events import Event
from flowkit.state.interrupts import Interrupt
from flowkit.state.overview import Metric
from flowkit.state.store import Lease, Receipt, Search
from flowkit.state.views import ConversationSummary

LEASE_SECONDS = 4.0
"""How long a lease must be seen to go unrenewed before it lapses."""

KEY = "(SELECT key FROM flowkit.conversations WHERE id = ?)"
EVENTS = f"SELECT seq, type, at, audience, data FROM flowkit.events WHERE conversation = {KEY}"
RECEIPT = (
    f"SELECT first_seq, last_seq, interrupt_ids FROM flowkit.receipts WHERE conversation = {KEY} AND message_id = ?"
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_ALL = 2**62
_PAGE = 500


def micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def moment(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


def receipt_of(message_id: str, row: Sequence[Any]) -> Receipt:
    return Receipt(message_id, row[0], row[1], tuple(row[2].split()))


class SQLStore(ABC):
    name: str
    may_create = may_migrate = True

    @abstractmethod
    def _rows(self, query: str, *parameters: object) -> Awaitable[list[Any]]:
        """Each parameter is a "?", and each table is named in the schema "flowkit"."""

    @abstractmethod
    def _write(self, query: str, *parameters: object) -> Awaitable[object]: ...

    async def stop_requested(self, lease: Lease) -> bool:
        query = "SELECT stop FROM flowkit.leases WHERE conversation_id = ? AND token = ?"
        if found := await self._rows(query, lease.conversation_id, lease.token):
            return bool(found[0][0])
        raise LockLost(lease.conversation_id)

    async def receipt(self, conversation_id: str, message_id: str) -> Receipt | None:
        found = await self._rows(RECEIPT, conversation_id, message_id)
        return receipt_of(message_id, found[0]) if found else None

    async def conversations(self, search: Search) -> list[ConversationSummary]:
        if (start := aliases.before_alias(search.prefix)) is None:
            return await self._conversations(search)
        # No index covers aliases, so go through every id that begins in the same way.
        found: list[ConversationSummary] = []
        wider = replace(search, prefix=start, limit=_PAGE)
        while len(found) < search.limit and (page := await self._conversations(wider)):
            found += [one for one in page if aliases.begins_with(one.id, search.prefix)]
            wider = replace(wider, after=page[-1].id)
        return found[: search.limit]

    async def _conversations(self, search: Search) -> list[ConversationSummary]:
        conditions = {
            f"key < {KEY}" if search.newest_first else "id > ?": search.after or None,
            "id >= ?": search.prefix or None,
            "id < ?": f"{search.prefix}\U0010ffff" if search.prefix else None,
            # Said again in so many words, or the partial index is not used.
            "status = ?" if search.status == "active" else "status = ? AND status != 'active'": search.status,
            "user_id = ?": search.user_id,
            "updated_at >= ?": search.changed_since and micros(search.changed_since),
            "updated_at < ?": search.idle_since and micros(search.idle_since),
            "created_at < ?": search.began_before and micros(search.began_before),
        }
        used = {condition: value for condition, value in conditions.items() if value is not None}
        query = f"""SELECT id, status, user_id, created_at, updated_at FROM flowkit.conversations
            WHERE {" AND ".join(used) or "TRUE"} ORDER BY {"key DESC" if search.newest_first else "id"} LIMIT ?"""
        found = await self._rows(query, *used.values(), search.limit)
        return [
            ConversationSummary(id=key, status=status, user_id=user, created_at=moment(made), updated_at=moment(last))
            for key, status, user, made, last in found
        ]

    async def events(self, conversation_id: str, after: int = 0, limit: int | None = None) -> list[Event]:
        query = f"{EVENTS} AND seq > ? ORDER BY seq LIMIT ?"
        return await self._events(query, conversation_id, after, _ALL if limit is None else limit)

    async def handoffs(self, conversation_id: str) -> list[Event]:
        return await self._events(f"{EVENTS} AND type = 'handoff' ORDER BY seq", conversation_id)

    async def last_messages(self, conversation_id: str, count: int) -> list[Event]:
        query = f"{EVENTS} AND type = 'message' ORDER BY seq DESC LIMIT ?"
        return (await self._events(query, conversation_id, count))[::-1]

    async def memory(self, user_id: str) -> dict[str, str]:
        query = "SELECT name, value FROM flowkit.memories WHERE user_id = ? ORDER BY name"
        return dict(await self._rows(query, user_id))

    async def interrupt(self, interrupt_id: str) -> Interrupt | None:
        found = await self._rows("SELECT id, data FROM flowkit.interrupts WHERE id = ?", interrupt_id)
        return self._interrupt(*found[0]) if found else None

    async def inbox(self, after: str | None, limit: int, **equal: str) -> list[Interrupt]:
        waiting, values = _waiting(equal)
        query = f"""SELECT id, data {waiting} AND position >
            coalesce((SELECT position FROM flowkit.interrupts WHERE id = ?), 0) ORDER BY position LIMIT ?"""
        return [self._interrupt(*row) for row in await self._rows(query, *values, after, limit)]

    async def inbox_size(self, **equal: str) -> int:
        waiting, values = _waiting(equal)
        return int((await self._rows(f"SELECT count(*) {waiting}", *values))[0][0])

    async def inbox_revision(self) -> int:
        return int((await self._rows("SELECT coalesce(sum(revision), 0) FROM flowkit.inbox"))[0][0])

    async def metrics(self, first_day: str) -> list[tuple[Metric, int]]:
        query = "SELECT day, name, flow, detail, sum(count) FROM flowkit.tallies WHERE day >= ? GROUP BY 1, 2, 3, 4"
        return [(Metric(*row[:-1]), int(row[-1])) for row in await self._rows(query, first_day)]

    async def arrivals(self, conversation_id: str) -> list[Arrival]:
        query = "SELECT data FROM flowkit.arrivals WHERE conversation_id = ? ORDER BY position"
        what = f"a message for conversation {conversation_id!r} in {self.name}"
        return [decode(Arrival, data, what) for (data,) in await self._rows(query, conversation_id)]

    async def remove_arrival(self, conversation_id: str, arrival_id: str) -> None:
        query = "DELETE FROM flowkit.arrivals WHERE conversation_id = ? AND id = ?"
        await self._write(query, conversation_id, arrival_id)

    async def remember(self, conversation_id: str, key: str, value: str) -> None:
        query = """INSERT INTO flowkit.channel_data (name, conversation_id, value) VALUES (?, ?, ?)
            ON CONFLICT (name) DO UPDATE SET conversation_id = excluded.conversation_id, value = excluded.value"""
        await self._write(query, key, conversation_id, value)

    async def recall(self, key: str) -> str | None:
        found = await self._rows("SELECT value FROM flowkit.channel_data WHERE name = ?", key)
        return found[0][0] if found else None

    async def channel_data_only(self) -> list[str]:
        query = """SELECT DISTINCT conversation_id FROM flowkit.channel_data
            WHERE NOT EXISTS (SELECT 1 FROM flowkit.conversations WHERE id = conversation_id)"""
        return [row[0] for row in await self._rows(query)]

    async def deliveries(self, conversation_id: str) -> list[Queued]:
        query = f"SELECT position, data, attempts, due_at FROM flowkit.outbox WHERE conversation = {KEY} ORDER BY 1"
        return [self._queued(conversation_id, *row) for row in await self._rows(query, conversation_id)]

    async def next_deliveries(self, conversation_id: str) -> dict[str, Queued]:
        query = f"""SELECT channel, position, data, attempts, due_at FROM flowkit.outbox
            WHERE position IN (SELECT min(position) FROM flowkit.outbox WHERE conversation = {KEY} GROUP BY channel)"""
        found = await self._rows(query, conversation_id)
        return {channel: self._queued(conversation_id, *row) for channel, *row in found}

    async def postpone_delivery(self, queued: Queued, until: datetime, attempts: int) -> None:
        query = f"""UPDATE flowkit.outbox SET due_at = ?, attempts = CASE WHEN position = ? THEN ? ELSE attempts END
            WHERE conversation = {KEY} AND channel = ?"""
        queue = queued.delivery.conversation_id, queued.delivery.channel or ""
        await self._write(query, micros(until), queued.position, attempts, *queue)

    async def _events(self, query: str, conversation_id: str, *parameters: object) -> list[Event]:
        found = await self._rows(query, conversation_id, *parameters)
        try:
            return [
                Event(conversation_id, seq, kind, moment(at), audience, dict(from_json(data)))
                for seq, kind, at, audience, data in found
            ]
        except (ValueError, TypeError, OverflowError):
            raise StoreDamaged(
                f"an event of conversation {conversation_id!r} in {self.name} is damaged. Restore it from a backup."
            ) from None

    def _queued(self, conversation_id: str, position: int, data: str, attempts: int, due_at: int) -> Queued:
        what = f"a delivery of conversation {conversation_id!r} in {self.name}"
        return Queued(position, decode(Delivery, data, what), attempts, moment(due_at))

    def _interrupt(self, interrupt_id: str, data: str) -> Interrupt:
        return decode(Interrupt, data, f"interrupt {interrupt_id!r} in {self.name}")


def _waiting(equal: dict[str, str]) -> tuple[str, list[str]]:
    names = [name for name in ("kind", "queue", "assignee") if name in equal]
    filters = "".join(f" AND {name} = ?" for name in names)
    waiting = f"FROM flowkit.interrupts WHERE status = 'open' AND audience = 'staff'{filters}"
    return waiting, [equal[name] for name in names]
