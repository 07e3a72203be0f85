"""A store for tests and experiments, which keeps its contents for as long as the object lives.

It is built on dictionaries because SQLite in memory makes a test's conversation about 15% slower.
"""

import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count, dropwhile, islice
from time import monotonic

from flowkit.state.aliases import begins_with
from flowkit.state.arrivals import Arrival
from flowkit.state.deliveries import Delivery, Queued
from flowkit.state.errors import LockLost
from flowkit.state.events import Event
from flowkit.state.interrupts import Interrupt
from flowkit.state.overview import Metric
from flowkit.state.store import AT_ONCE, Busy, Commit, Lease, Receipt, Record, Search
from flowkit.state.views import ConversationSummary


@dataclass(slots=True)
class _Conversation:
    summary: ConversationSummary
    snapshot: str = ""
    events: list[Event] = field(default_factory=list)
    receipts: dict[str, Receipt] = field(default_factory=dict)
    open: dict[str, Interrupt] = field(default_factory=dict)


class MemoryStore:
    """It copies what goes in and out, so that a caller who changes an event cannot change history."""

    name, url, may_create, may_migrate = "the memory store", "memory:", True, True

    def __init__(self) -> None:
        self._conversations: dict[str, _Conversation] = {}
        self._interrupts: dict[str, Interrupt] = {}
        self._due: dict[str, datetime] = {}
        self._outbox: dict[str, dict[str, list[Queued]]] = {}
        self._arrivals: dict[str, dict[str, Arrival]] = {}
        self._channel_data: dict[str, tuple[str, str]] = {}
        self._memory: dict[str, dict[str, tuple[str, str]]] = {}
        """For each user and key, this has the conversation that wrote the value, and the value."""
        self._metrics: Counter[Metric] = Counter()
        self._revision = 0
        self._positions = count()
        self._tokens: dict[str, str] = {}
        self._stops: set[str] = set()

    async def open(self) -> None:
        pass

    async def close(self) -> None:
        self._tokens.clear()
        self._stops.clear()

    def listen(self, on_change: Callable[[Sequence[str]], None]) -> bool:
        return False

    async def lock(self, conversation_id: str, message_id: str | None = None) -> Lease | Busy:
        if conversation_id in self._tokens:
            return Busy(monotonic(), len(self._log(conversation_id)))
        token = self._tokens[conversation_id] = secrets.token_hex(8)
        receipt = await self.receipt(conversation_id, message_id) if message_id else None
        return Lease(conversation_id, token, await self.load(conversation_id), receipt)

    async def commit(self, lease: Lease, commit: Commit, *, release: bool) -> None:
        self._fence(lease)
        summary = ConversationSummary(
            id=lease.conversation_id,
            status=commit.status,
            user_id=commit.user_id,
            created_at=commit.at,
            updated_at=commit.at,
        )
        conversation = self._conversations.setdefault(lease.conversation_id, _Conversation(summary))
        conversation.snapshot = commit.snapshot
        conversation.summary = replace(summary, created_at=conversation.summary.created_at)
        conversation.events += map(_copy, commit.events)
        for interrupt in deepcopy(commit.interrupts):
            self._interrupts[interrupt.id] = conversation.open[interrupt.id] = interrupt
            if interrupt.status != "open":
                del conversation.open[interrupt.id]
        self._enqueue(commit.deliveries)
        for key, value in commit.memory.items():
            kept = self._memory.setdefault(commit.user_id or "", {})
            kept.pop(key, None)
            if value is not None:
                kept[key] = lease.conversation_id, value
        self._metrics.update(commit.metrics)
        self._revision += bool(commit.interrupts)
        if commit.receipt:
            conversation.receipts[commit.receipt.message_id] = commit.receipt
            await self.remove_arrival(lease.conversation_id, commit.receipt.message_id)
        if commit.due_at:
            self._due[lease.conversation_id] = commit.due_at
        else:
            self._due.pop(lease.conversation_id, None)
        if release:
            await self.release(lease)

    async def release(self, lease: Lease) -> None:
        if self._tokens.get(lease.conversation_id) == lease.token:
            del self._tokens[lease.conversation_id]
            self._stops.discard(lease.conversation_id)

    async def erase(self, lease: Lease, *, spare_arrivals: bool = False) -> bool:
        self._fence(lease)
        gone = lease.conversation_id
        if spare_arrivals and gone in self._arrivals:
            return False
        self._conversations.pop(gone, None)
        self._revision += 1
        self._due.pop(gone, None)
        self._outbox.pop(gone, None)
        self._arrivals.pop(gone, None)
        self._channel_data = {key: kept for key, kept in self._channel_data.items() if kept[0] != gone}
        left = {user: {k: v for k, v in kept.items() if v[0] != gone} for user, kept in self._memory.items()}
        self._memory = {user: kept for user, kept in left.items() if kept}
        self._interrupts = {key: item for key, item in self._interrupts.items() if item.conversation_id != gone}
        await self.release(lease)
        return True

    async def request_stop(self, conversation_id: str) -> bool:
        if running := conversation_id in self._tokens:
            self._stops.add(conversation_id)
        return running

    async def stop_requested(self, lease: Lease) -> bool:
        self._fence(lease)
        return lease.conversation_id in self._stops

    async def load(self, conversation_id: str) -> Record | None:
        if conversation := self._conversations.get(conversation_id):
            interrupts = list(map(deepcopy, conversation.open.values()))
            return Record(conversation.snapshot, len(conversation.events), interrupts, conversation.summary.updated_at)
        return None

    async def receipt(self, conversation_id: str, message_id: str) -> Receipt | None:
        conversation = self._conversations.get(conversation_id)
        return conversation.receipts.get(message_id) if conversation else None

    async def conversations(self, search: Search) -> list[ConversationSummary]:
        ids = [key for key in sorted(self._conversations) if key > search.after]
        if search.newest_first:
            ids = list(reversed(self._conversations))
            ids = list(dropwhile(lambda key: key != search.after, ids))[1:] if search.after else ids
        found = (self._conversations[key].summary for key in ids)
        return list(islice((one for one in found if _fits(one, search)), search.limit))

    async def metrics(self, first_day: str) -> list[tuple[Metric, int]]:
        return [(metric, count) for metric, count in self._metrics.items() if metric.day >= first_day]

    async def latest(self, conversation_ids: Sequence[str]) -> dict[str, int]:
        return {key: len(self._log(key)) for key in conversation_ids if key in self._conversations}

    async def events(self, conversation_id: str, after: int = 0, limit: int | None = None) -> list[Event]:
        return [_copy(event) for event in self._log(conversation_id)[after : None if limit is None else after + limit]]

    async def handoffs(self, conversation_id: str) -> list[Event]:
        return [_copy(event) for event in self._log(conversation_id) if event.type == "handoff"]

    async def last_messages(self, conversation_id: str, count: int) -> list[Event]:
        messages = (event for event in reversed(self._log(conversation_id)) if event.type == "message")
        return [_copy(event) for event in islice(messages, count)][::-1]

    async def memory(self, user_id: str) -> dict[str, str]:
        return {key: value for key, (_, value) in sorted(self._memory.get(user_id, {}).items())}

    async def interrupt(self, interrupt_id: str) -> Interrupt | None:
        return deepcopy(self._interrupts.get(interrupt_id))

    async def inbox(self, after: str | None, limit: int, **equal: str) -> list[Interrupt]:
        items = iter(self._interrupts.values())
        if after is not None:
            items = islice(dropwhile(lambda item: item.id != after, items), 1, None)
        return deepcopy(list(islice((item for item in items if _waits(item, equal)), limit)))

    async def inbox_size(self, **equal: str) -> int:
        return sum(_waits(item, equal) for item in self._interrupts.values())

    async def inbox_revision(self) -> int:
        return self._revision

    async def due(self, now: datetime, limit: int, *, claim: bool = False) -> list[str]:
        overdue = sorted((key for key, at in self._due.items() if at <= now), key=self._due.__getitem__)
        due = dict.fromkeys([*self._arrivals, *overdue])
        return [key for key in due if not (claim and key in self._tokens)][:limit]

    async def add_arrival(self, conversation_id: str, arrival: Arrival, most: int | None) -> bool:
        waiting = self._arrivals.get(conversation_id, {})
        if arrival.id not in waiting and most is not None and len(waiting) >= most:
            return False
        self._arrivals.setdefault(conversation_id, {}).setdefault(arrival.id, deepcopy(arrival))
        return True

    async def arrivals(self, conversation_id: str) -> list[Arrival]:
        return deepcopy(list(self._arrivals.get(conversation_id, {}).values()))

    async def remove_arrival(self, conversation_id: str, arrival_id: str) -> None:
        if (waiting := self._arrivals.get(conversation_id)) and waiting.pop(arrival_id, None) and not waiting:
            del self._arrivals[conversation_id]

    async def remember(self, conversation_id: str, key: str, value: str) -> None:
        self._channel_data[key] = conversation_id, value

    async def recall(self, key: str) -> str | None:
        return self._channel_data[key][1] if key in self._channel_data else None

    async def channel_data_only(self) -> list[str]:
        return list({owner for owner, _ in self._channel_data.values()} - self._conversations.keys())

    async def undelivered(
        self, now: datetime, limit: int, channels: Sequence[str], *, claim: bool = False
    ) -> list[tuple[str, str]]:
        heads = ((key, name, queue[0]) for key, queues in self._outbox.items() for name, queue in queues.items())
        return [(key, name) for key, name, head in heads if name in channels and head.due_at <= now][:limit]

    async def deliveries(self, conversation_id: str) -> list[Queued]:
        queues = self._outbox.get(conversation_id, {}).values()
        return deepcopy(sorted((queued for queue in queues for queued in queue), key=lambda queued: queued.position))

    async def next_deliveries(self, conversation_id: str) -> dict[str, Queued]:
        return {name: deepcopy(queue[0]) for name, queue in self._outbox.get(conversation_id, {}).items()}

    async def replace_delivery(self, queued: Queued, others: Sequence[Delivery]) -> None:
        key, queue = queued.delivery.conversation_id, self._queue_of(queued)
        if (at := next((at for at, one in enumerate(queue) if one.position == queued.position), None)) is not None:
            del queue[at]
            self._enqueue(others)
            self._outbox[key] = {name: left for name, left in self._outbox[key].items() if left}
            if not self._outbox[key]:
                del self._outbox[key]

    async def postpone_delivery(self, queued: Queued, until: datetime, attempts: int) -> None:
        queue = self._queue_of(queued)
        queue[:] = [replace(q, due_at=until, attempts=attempts * (q.position == queued.position)) for q in queue]

    def _queue_of(self, queued: Queued) -> list[Queued]:
        return self._outbox.get(queued.delivery.conversation_id, {}).get(queued.delivery.channel or "", [])

    def _enqueue(self, deliveries: Sequence[Delivery]) -> None:
        for delivery in deepcopy(deliveries):
            queue = self._outbox.setdefault(delivery.conversation_id, {}).setdefault(delivery.channel or "", [])
            queue.append(Queued(next(self._positions), delivery, 0, queue[0].due_at if queue else AT_ONCE))

    def _log(self, conversation_id: str) -> list[Event]:
        conversation = self._conversations.get(conversation_id)
        return conversation.events if conversation else []

    def _fence(self, lease: Lease) -> None:
        if self._tokens.get(lease.conversation_id) != lease.token:
            raise LockLost(lease.conversation_id)


def _waits(item: Interrupt, equal: dict[str, str]) -> bool:
    return all(getattr(item, name) == value for name, value in {"status": "open", "audience": "staff", **equal}.items())


def _fits(one: ConversationSummary, search: Search) -> bool:
    return (
        begins_with(one.id, search.prefix)
        and search.status in (None, one.status)
        and search.user_id in (None, one.user_id)
        and not (search.changed_since and one.updated_at < search.changed_since)
        and not (search.idle_since and one.updated_at >= search.idle_since)
        and not (search.began_before and one.created_at >= search.began_before)
    )


def _copy(event: Event) -> Event:
    return Event(event.conversation_id, event.seq, event.type, event.at, event.audience, deepcopy(event.data))
