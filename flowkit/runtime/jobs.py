"""Every change to a conversation is a job: wait in its lane, take the lease, do the work, give the lease up."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

from flowkit.engine import entries
from flowkit.engine.turn import App, TurnState
from flowkit.runtime.arguments import Customer
from flowkit.runtime.lanes import Lane, Lanes
from flowkit.runtime.observers import Observers
from flowkit.runtime.tenure import Tenure
from flowkit.state.errors import NotFound
from flowkit.state.events import Event
from flowkit.state.store import Busy, Lease, Store
from flowkit.state.views import Turn

_T = TypeVar("_T")
_LONGEST_PAUSE = 0.05

Entry = Callable[[TurnState], Awaitable[None]]


class Jobs:
    def __init__(self, app: App, store: Store, lanes: Lanes, observers: Observers) -> None:
        self._app = app
        self._store = store
        self._lanes = lanes
        self._observers = observers

    def message(
        self,
        conversation_id: str,
        text: str,
        message_id: str | None,
        customer: Customer,
        listener: Callable[[Event], None] | None = None,
    ) -> asyncio.Task[Turn]:
        async def work(lane: Lane, lease: Lease, overtaken: bool) -> Turn:
            tenure = self._tenure(lane, lease)
            customer.check_owner(tenure.snapshot, conversation_id)
            early = await tenure.catch_up(message_id) or overtaken
            if tenure.receipt:
                return await tenure.replay(tenure.receipt, listener)
            customer.apply(tenure.snapshot)
            entry = partial(entries.hear, text=text, message_id=message_id, early=early)
            return await tenure.run(entry, message_id, listener)

        return self._submit(conversation_id, work, message_id=message_id, limited=True)

    def start(self, conversation_id: str, entry: Entry, customer: Customer) -> asyncio.Task[Turn]:
        async def work(lane: Lane, lease: Lease, overtaken: bool) -> Turn:
            tenure = self._tenure(lane, lease)
            customer.check_owner(tenure.snapshot, conversation_id)
            await tenure.catch_up()
            customer.apply(tenure.snapshot)
            return await tenure.run(entry)

        return self._submit(conversation_id, work, limited=True)

    def staff(self, conversation_id: str, entry: Entry) -> asyncio.Task[Turn]:
        """Never refused for a full queue: a flood of messages must not lock out the people who deal with it."""

        async def work(lane: Lane, lease: Lease, overtaken: bool) -> Turn:
            if lease.record is None:
                raise no_conversation(conversation_id, self._store)
            return await self._tenure(lane, lease).run(entry)

        return self._submit(conversation_id, work)

    def forget(self, conversation_id: str) -> asyncio.Task[None]:
        async def work(lane: Lane, lease: Lease, overtaken: bool) -> None:
            if lease.record is None:
                raise no_conversation(conversation_id, self._store)
            await self._store.erase(lease)
            self._observers.announce(conversation_id, ())

        return self._submit(conversation_id, work)

    def due(self, conversation_id: str) -> asyncio.Task[None] | None:
        """None if this process is already busy with the conversation."""

        async def job(lane: Lane, overtaken: bool) -> None:
            lease, _ = await self._take(conversation_id, None, patient=False)
            if isinstance(lease, Lease):
                async with self._holding(lane, lease):
                    await self._tenure(lane, lease).catch_up()

        return None if conversation_id in self._lanes else self._lanes.submit(conversation_id, job)

    def _tenure(self, lane: Lane, lease: Lease) -> Tenure:
        return Tenure(self._app, self._store, self._observers, lane, lease)

    def _submit(
        self,
        conversation_id: str,
        work: Callable[[Lane, Lease, bool], Awaitable[_T]],
        *,
        message_id: str | None = None,
        limited: bool = False,
    ) -> asyncio.Task[_T]:
        """`work` is told whether another turn, in any process, ended while it waited."""

        async def job(lane: Lane, overtaken: bool) -> _T:
            lease, first = await self._take(conversation_id, message_id, patient=True)
            assert isinstance(lease, Lease)
            moved = isinstance(first, Busy) and first.seq != (lease.record.seq if lease.record else 0)
            async with self._holding(lane, lease):
                return await work(lane, lease, overtaken or moved)

        return self._lanes.submit(conversation_id, job, limited=limited)

    async def _take(
        self, conversation_id: str, message_id: str | None, *, patient: bool
    ) -> tuple[Lease | Busy, Lease | Busy]:
        """The last try and the first. Unless `patient`, gives up on seeing that the holder is alive."""
        pause = 0.002
        first = last = await self._store.lock(conversation_id, message_id)
        while isinstance(last, Busy) and (patient or last == first):
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
            last = await self._store.lock(conversation_id, message_id)
        return last, first

    @asynccontextmanager
    async def _holding(self, lane: Lane, lease: Lease) -> AsyncIterator[None]:
        lane.running = True
        try:
            yield
        finally:
            held, lane.running, lane.stop = lane.running, False, False
            if held:  # A turn's last commit gives the lease up as well.
                await self._store.release(lease)


def no_conversation(conversation_id: str, store: Store) -> NotFound:
    return NotFound(f"there is no conversation {conversation_id!r} in {store.name}. Check the id and the store.")
