"""A runtime's parts, wired together, and their life from opening to closing."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any

from anyio import CancelScope

from flowkit.engine.turn import App, TurnState
from flowkit.runtime.due import DueWork
from flowkit.runtime.equipping import equip
from flowkit.runtime.jobs import Jobs
from flowkit.runtime.lanes import Lanes, outcome_of
from flowkit.runtime.late import LateCalls
from flowkit.runtime.observers import Observers
from flowkit.runtime.outbox import Outbox
from flowkit.runtime.summaries import Summaries
from flowkit.runtime.tenure import Entry, Services
from flowkit.runtime.watching import Watchers
from flowkit.state.deliveries import Delivery
from flowkit.state.errors import NotReady
from flowkit.state.events import Event
from flowkit.state.secrets import Vault
from flowkit.state.views import Turn
from flowkit.stores import store_for

_SECONDS_TO_DELIVER = _SECONDS_TO_SUMMARISE = 5


class Core:
    def __init__(
        self,
        url: str,
        *,
        app: App,
        lanes: Lanes,
        observers: Observers,
        vault: Vault,
        deliver: Callable[[Delivery], Awaitable[object]] | None,
    ) -> None:
        self.app, self.url, self.lanes, self.observers, self.vault = app, url, lanes, observers, vault
        self.store = store = store_for(url)
        self.is_open = False
        self.late = LateCalls(store, self.staff)
        self.watchers = Watchers(store, observers, lambda: self.is_open)
        self._sending: DueWork | None = None
        if deliver:
            outbox = Outbox(store, app.clock, deliver, self.staff)
            self._sending = DueWork(
                lambda limit: store.undelivered(app.clock(), limit), lambda key: asyncio.create_task(outbox.empty(key))
            )
        self._summaries = Summaries(app, store, self._amend)
        self._equipment = AsyncExitStack()
        dispatch = self._sending.begin if self._sending else None
        self.jobs = Jobs(Services(app, store, observers, self.late, self._summaries, dispatch), lanes, vault)
        turns = DueWork(lambda limit: store.due(app.clock(), limit), self.jobs.due) if app.agents else None
        self._due = [work for work in (turns, self._sending) if work]

    async def open(self) -> None:
        if self.is_open:
            raise NotReady("this runtime is already open. Open it once, and share it.")
        self.app.clock()
        async with AsyncExitStack() as stack:
            await equip(self.app, stack)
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
        with CancelScope(shield=True):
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
        for work in self._due:
            await work.run()
        await self._summaries.finish()

    async def staff(self, conversation_id: str, entry: Entry, **options: Any) -> Turn:
        return await outcome_of(self.jobs.staff(conversation_id, entry, **options), conversation_id)

    async def _amend(self, conversation_id: str, since: list[Event], change: Callable[[TurnState], None]) -> None:
        await outcome_of(self.jobs.amend(conversation_id, since, change), conversation_id)
