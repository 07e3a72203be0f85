"""What the runtime needs of a store. Stores know no flows: a snapshot is a string to them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Protocol

from flowkit.state.arrivals import Arrival
from flowkit.state.deliveries import Delivery, Queued
from flowkit.state.events import Event
from flowkit.state.interrupts import Interrupt
from flowkit.state.overview import Metric
from flowkit.state.views import ConversationSummary

AT_ONCE = datetime(1970, 1, 1, tzinfo=UTC)
"""A time that is due by any process's clock."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.05


@dataclass(frozen=True, slots=True)
class Record:
    """A conversation as of its last commit."""

    snapshot: str
    seq: int
    interrupts: Sequence[Interrupt]
    """The open ones, oldest first."""
    updated_at: datetime


@dataclass(frozen=True, slots=True)
class Receipt:
    """Where the turn of a message id lies in the log, so that a repeat of it can get the same result."""

    message_id: str
    first_seq: int
    last_seq: int
    interrupt_ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Lease:
    """The right to change one conversation, and what was found on taking it. The store keeps it alive."""

    conversation_id: str
    token: str
    record: Record | None
    receipt: Receipt | None


@dataclass(frozen=True, slots=True)
class Busy:
    """Somebody else has the lease. While they live, `heartbeat` keeps changing."""

    heartbeat: float
    seq: int
    """How far the conversation had got."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Commit:
    """Stored whole or not at all."""

    snapshot: str
    seq: int
    at: datetime
    status: str
    user_id: str | None = None
    due_at: datetime | None = None
    """When the conversation next needs work with no message to prompt it."""
    events: Sequence[Event] = ()
    interrupts: Sequence[Interrupt] = ()
    """New or changed."""
    deliveries: Sequence[Delivery] = ()
    receipt: Receipt | None = None
    """It removes the arrival of the same id."""
    memory: Mapping[str, str | None] = field(default_factory=dict)
    """Changes to the working memory of `user_id`, as JSON. None removes a key."""
    metrics: Mapping[Metric, int] = field(default_factory=dict)
    """To be added."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    limit: int
    after: str = ""
    """The id of the last one seen."""
    newest_first: bool = False
    """By when they began. Otherwise they are in the order of their ids."""
    prefix: str = ""
    """Of the id, or of the id as logs show it."""
    status: str | None = None
    user_id: str | None = None
    changed_since: datetime | None = None
    idle_since: datetime | None = None
    began_before: datetime | None = None


class Store(Protocol):
    """Any method may raise `StoreError`. One that takes a lease raises `LockLost` if it has passed to another."""

    name: str
    """For errors."""
    url: str
    """Like the name, it never holds a password."""
    may_create: bool
    """If not, opening a store that does not exist raises `NotFound`."""
    may_migrate: bool
    """If not, an older store is left as it is, so that the release which wrote it can still open it."""

    async def open(self) -> None: ...

    async def close(self) -> None: ...

    def listen(self, ring: Callable[[Sequence[str]], None]) -> bool:
        """Have `ring` told which conversations other processes change. False while they must be polled instead."""

    async def lock(self, conversation_id: str, message_id: str | None = None) -> Lease | Busy:
        """Take the lease without waiting. The conversation need not exist, so any key can be leased."""

    async def commit(self, lease: Lease, commit: Commit, *, release: bool) -> None:
        """Returns once it is on disk."""

    async def release(self, lease: Lease) -> None:
        """Does nothing if the lease has already gone."""

    async def erase(self, lease: Lease, *, spare_arrivals: bool = False) -> bool:
        """Remove every trace of the conversation, with what it last wrote to its user's memory, and release.

        With `spare_arrivals`, do nothing and return False if an arrival is waiting. That is for conversations with
        nothing in the inbox, so `inbox_revision` need not change.
        """

    async def request_stop(self, conversation_id: str) -> bool:
        """Leave word for the holder of the lease. False if there is none."""

    async def stop_requested(self, lease: Lease) -> bool: ...

    async def load(self, conversation_id: str) -> Record | None: ...

    async def receipt(self, conversation_id: str, message_id: str) -> Receipt | None: ...

    async def conversations(self, search: Search) -> list[ConversationSummary]: ...

    async def metrics(self, first_day: str) -> list[tuple[Metric, int]]:
        """From that day on. Erasing a conversation leaves them."""

    async def latest(self, conversation_ids: Sequence[str]) -> dict[str, int]:
        """The `seq` of each that exists."""

    async def events(self, conversation_id: str, after: int = 0, limit: int | None = None) -> list[Event]: ...

    async def handoffs(self, conversation_id: str) -> list[Event]: ...

    async def last_messages(self, conversation_id: str, count: int) -> list[Event]:
        """Oldest first."""

    async def memory(self, user_id: str) -> dict[str, str]:
        """By key, in order."""

    async def interrupt(self, interrupt_id: str) -> Interrupt | None: ...

    async def inbox(self, after: str | None, limit: int, **equal: str) -> list[Interrupt]:
        """Open interrupts for staff, oldest first, from after the one with that id.

        `equal` filters by `kind`, `queue` or `assignee`.
        """

    async def inbox_size(self, **equal: str) -> int: ...

    async def inbox_revision(self) -> int:
        """Changes whenever an interrupt is opened, changed or erased."""

    async def due(self, now: datetime, limit: int, *, claim: bool = False) -> list[str]:
        """Conversations that have arrivals, then those whose `due_at` has come, the longest overdue first.

        `claim` leaves out those that are leased, and may keep the rest from other pollers for a second.
        """

    async def add_arrival(self, conversation_id: str, arrival: Arrival, most: int | None) -> bool:
        """On disk when it returns. Does nothing if one with that id is waiting. False if `most` others are."""

    async def arrivals(self, conversation_id: str) -> list[Arrival]:
        """Oldest first. The conversation need not exist."""

    async def remove_arrival(self, conversation_id: str, arrival_id: str) -> None: ...

    async def remember(self, conversation_id: str, key: str, value: str) -> None:
        """For channels. A key is the store's, and goes when the conversation that last set it is erased."""

    async def recall(self, key: str) -> str | None: ...

    async def channel_data_only(self) -> list[str]:
        """Return the ids under which a channel has remembered something, but which have no conversation."""

    async def undelivered(
        self, now: datetime, limit: int, channels: Sequence[str], *, claim: bool = False
    ) -> list[tuple[str, str]]:
        """Each conversation and channel whose next delivery is due. With no channel, the name is empty."""

    async def deliveries(self, conversation_id: str) -> list[Queued]:
        """Return all that the conversation has in the outbox, oldest first."""

    async def next_deliveries(self, conversation_id: str) -> dict[str, Queued]:
        """By channel."""

    async def replace_delivery(self, queued: Queued, others: Sequence[Delivery]) -> None:
        """Remove it, and queue the others. Does nothing if it has already gone."""

    async def postpone_delivery(self, queued: Queued, until: datetime, attempts: int) -> None:
        """Those behind it in its conversation and channel wait too."""


@asynccontextmanager
async def leased(store: Store, key: str) -> AsyncIterator[Lease]:
    """Hold the lease on a key, which keeps every other process from taking it."""
    lease, _ = await take_lease(store, key)
    assert lease
    try:
        yield lease
    finally:
        await store.release(lease)


async def take_lease(
    store: Store, name: str, message_id: str | None = None, *, patient: bool = True
) -> tuple[Lease | None, Busy | None]:
    """Wait for a lease, and return it with the `Busy` that the first attempt met, if any.

    Unless `patient` is set, give up as soon as the holder shows that it is alive. The lease is then None.
    """
    pause = _FIRST_PAUSE
    first = last = await store.lock(name, message_id)
    while isinstance(last, Busy) and (patient or last == first):
        await asyncio.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)
        last = await store.lock(name, message_id)
    return last if isinstance(last, Lease) else None, first if isinstance(first, Busy) else None
