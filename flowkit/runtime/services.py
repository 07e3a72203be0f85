"""A runtime's parts, wired together, and their life from opening to closing."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass
from typing import Any, Protocol

from anyio import CancelScope

from flowkit.engine.masking import finder_for
from flowkit.engine.turn.app import App
from flowkit.engine.turn.state import TurnState
from flowkit.runtime.arrivals import is_claiming, store_arrival
from flowkit.runtime.background.late_results import LateCalls
from flowkit.runtime.background.outbox import DELIVER, Carrier, Deliver, Outbox, Queue
from flowkit.runtime.background.polling import DueWork
from flowkit.runtime.background.summaries import Summaries
from flowkit.runtime.events import Observers, Watchers
from flowkit.runtime.jobs import Jobs, reply_receipt
from flowkit.runtime.queue import Lanes, outcome_of
from flowkit.runtime.startup import equip
from flowkit.runtime.transaction import Entry, Services
from flowkit.state.arrivals import Arrival
from flowkit.state.deliveries import channel_in
from flowkit.state.errors import InvalidInput, NotReady
from flowkit.state.events import Event
from flowkit.state.secrets import Vault
from flowkit.state.store import Store
from flowkit.state.views import Turn
from flowkit.stores import store_for
from flowkit.stores.memory import MemoryStore

_SECONDS_TO_DELIVER = _SECONDS_TO_SUMMARISE = 5


class Attachable(Carrier, Protocol):
    """What a runtime needs of a `flowkit.channels.Channel`."""

    name: str
    has_customers: bool

    def _attached(self, core: "Core") -> AbstractAsyncContextManager[None]: ...


def channels_by_name(channels: Sequence[Attachable]) -> dict[str, Attachable]:
    if not isinstance(channels, list | tuple) or any(
        isinstance(c, type) or not hasattr(c, "_attached") for c in channels
    ):
        raise InvalidInput("channels must be a list of channels, as in channels=[SMS(), Slack()].")
    named: dict[str, Attachable] = {}
    for channel in channels:
        if not re.fullmatch("[a-z][a-z0-9_-]{0,39}", name := str(getattr(channel, "name", ""))) or name == DELIVER:
            raise InvalidInput(
                f"{type(channel).__name__} needs a `name` in lower-case letters, other than {DELIVER!r}."
            )
        if name in named:
            raise InvalidInput(f"two channels are named {name!r}. Leave one out, or set its `name` to another.")
        named[name] = channel
    return named


@dataclass(frozen=True, slots=True)
class Parts:
    """What the host gave."""

    store: str | MemoryStore
    app: App
    vault: Vault
    max_queued: int
    deliver: Deliver | None
    channels: Sequence[Attachable]
    on_event: Callable[[Event], object] | None


class Core:
    def __init__(self, parts: Parts) -> None:
        self.parts, self.app, self.vault = parts, parts.app, parts.vault
        self.vault.finder = finder_for(self.app) if self.app.agents else None
        self.lanes, self.observers = Lanes(parts.max_queued), Observers(parts.on_event)
        self.channels = channels_by_name(parts.channels)
        self.store: Store = parts.store if isinstance(parts.store, MemoryStore) else store_for(parts.store)
        app, store, observers, deliver = self.app, self.store, self.observers, parts.deliver
        self.is_open = False
        self.late = LateCalls(self.staff)
        self.watchers = Watchers(store, observers, lambda: self.is_open)
        self._sending: DueWork[Queue] | None = None
        self._outbox = outbox = Outbox(store, app.clock, self.staff, deliver, self.channels, self._dispatch)
        if deliver or self.channels:
            self._sending = DueWork(
                lambda limit, claim: store.undelivered(app.clock(), limit, outbox.served, claim=claim),
                lambda queue: asyncio.create_task(outbox.empty(queue)),
            )
        self._summaries = Summaries(app, store, self._amend)
        self._equipment = AsyncExitStack()
        services = Services(
            app,
            store,
            observers,
            self.late,
            self._summaries,
            dispatch=self._dispatch if self._sending else None,
            has_deliver=deliver is not None,
            channels={name for name, channel in self.channels.items() if channel.has_customers},
        )
        self.jobs = Jobs(services, self.lanes, self.vault)
        turns = DueWork(lambda limit, claim: store.due(app.clock(), limit, claim=claim), self.jobs.due)
        self._due: list[DueWork[Any]] = [work for work in (turns if app.agents else None, self._sending) if work]

    async def open(self) -> None:
        if self.is_open:
            raise NotReady("this runtime is already open. Open it once, and share it.")
        self.app.clock()
        async with AsyncExitStack() as stack:
            await equip(self.app, stack)
            for channel in self.channels.values():
                await stack.enter_async_context(channel._attached(self))
            await self.store.open()
            self._equipment = stack.pop_all()
        self.is_open = True
        for work in self._due:
            work.start()

    async def close(self) -> None:
        self.is_open = False
        self.watchers.close()
        for work in self._due:
            work.stop()
        # A cancel scope around the host would otherwise cut off running turns at the first await.
        with CancelScope(shield=True), self.jobs.hurrying():
            try:
                await self.lanes.drain()
                self.late.close()
                await self._summaries.finish(_SECONDS_TO_SUMMARISE)
                if self._sending:
                    await self._sending.finish(_SECONDS_TO_DELIVER)
                await self.lanes.drain()
                await self.observers.close()
            finally:
                await self.store.close()
                await self._equipment.aclose()

    async def run_due(self) -> None:
        with self.jobs.hurrying():
            for work in self._due:
                await self.jobs.finish_arrivals()
                await work.run()
            await self.jobs.finish_arrivals()
        await self._summaries.finish()

    async def accept(self, conversation_id: str, arrival: Arrival, *, stale: bool = False) -> None:
        """Returns once it is on disk. Any process with the app runs it, this one at once."""
        most = self.lanes.max_queued + 1
        await store_arrival(self.app, self.store, self.vault, conversation_id, arrival, stale=stale, most=most)
        if is_claiming(arrival) and not await self.store.receipt(conversation_id, arrival.id):
            await self.stop(conversation_id)
        if self.app.agents and self.is_open:
            self.jobs.arrived(conversation_id)

    def is_a_channels(self, conversation_id: str) -> bool:
        return channel_in(conversation_id) in self.channels

    async def stop(self, conversation_id: str) -> bool:
        if self.lanes.stop(conversation_id):
            return True
        if running := await self.store.request_stop(conversation_id):
            self.lanes.stop(conversation_id)  # A turn of this process may have begun meanwhile.
        return running

    async def staff(self, conversation_id: str, entry: Entry, **options: Any) -> Turn:
        receipt = reply_receipt(options.get("message_id"))
        if options.get("claiming") and receipt and await self.store.receipt(conversation_id, receipt):
            options["claiming"] = False  # A repeat takes nothing over, so it must not stop or silence the bot.
        return await outcome_of(self.jobs.staff(conversation_id, entry, **options), conversation_id)

    def _dispatch(self, queue: Queue) -> None:
        if self._sending and queue[1] in self._outbox.served:
            self._sending.begin(queue)

    async def _amend(self, conversation_id: str, since: list[Event], change: Callable[[TurnState], None]) -> None:
        await outcome_of(self.jobs.amend(conversation_id, since, change), conversation_id)
