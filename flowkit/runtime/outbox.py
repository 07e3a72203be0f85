"""Emptying a conversation's outbox into `deliver`: one at a time, in order, and at least once."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from flowkit.authoring.shapes import describe
from flowkit.engine.notices import park_delivery
from flowkit.runtime.late import Submit
from flowkit.runtime.leases import take_lease
from flowkit.runtime.log import log
from flowkit.state.deliveries import Delivery, Queued
from flowkit.state.errors import NotFound
from flowkit.state.store import Store

MAX_ATTEMPTS = 10

_TIMEOUT_SECONDS = 30
_LONGEST_PAUSE = timedelta(hours=1)


class Outbox:
    def __init__(
        self,
        store: Store,
        clock: Callable[[], datetime],
        deliver: Callable[[Delivery], Awaitable[object]],
        submit: Submit,
    ) -> None:
        self._store = store
        self._clock = clock
        self._deliver = deliver
        self._submit = submit

    async def empty(self, conversation_id: str) -> None:
        # A lease of its own, so that a slow channel holds up no turn, and `deliver` may call the runtime.
        lease, _ = await take_lease(self._store, f"\noutbox {conversation_id}", patient=False)
        if lease is None:
            return
        try:
            while (queued := await self._store.next_delivery(conversation_id)) and queued.due_at <= self._clock():
                await self._store.stop_requested(lease)  # Raises if this process has stalled and lost the lease.
                if problem := await self._attempt(queued.delivery):
                    await self._failed(queued, problem)
                else:
                    await self._store.remove_delivery(queued)
        finally:
            await self._store.release(lease)

    async def _attempt(self, delivery: Delivery) -> BaseException | None:
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                if inspect.isawaitable(sending := self._deliver(delivery)):
                    await sending
        except (Exception, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return error
        return None

    async def _failed(self, queued: Queued, error: BaseException) -> None:
        conversation_id, attempts = queued.delivery.conversation_id, queued.attempts + 1
        log(
            logging.WARNING,
            "delivery failed",
            conversation_id=conversation_id,
            attempts=attempts,
            error=type(error).__name__,
        )
        if attempts < MAX_ATTEMPTS:
            pause = min(timedelta(seconds=3**queued.attempts), _LONGEST_PAUSE)
            await self._store.postpone_delivery(queued, self._clock() + pause)
            return
        why = f"{attempts} attempts failed, the last with {describe(error)}"
        with suppress(NotFound):  # Forgotten meanwhile.
            await self._submit(conversation_id, partial(park_delivery, delivery=queued.delivery, why=why))
        await self._store.remove_delivery(queued)
