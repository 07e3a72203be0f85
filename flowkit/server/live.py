"""A runtime call, with the events of its turn as they happen."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Self

from flowkit.state.events import Event
from flowkit.state.views import Turn

Call = Callable[..., Coroutine[Any, Any, Turn]]
"""Takes `listener=`."""


class LiveTurn:
    """It starts when it is made, and buffers its turn, so a slow reader delays nothing. Leaving only detaches."""

    def __init__(self, call: Call) -> None:
        self.begun = asyncio.Event()
        """It has had its first event, or has ended."""
        self._queue: asyncio.Queue[Event | None] = asyncio.Queue()
        self._task = asyncio.create_task(call(listener=self._put))
        self._task.add_done_callback(self._ended)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._task.cancel()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        if (event := await self._queue.get()) is None:
            self._task.result()
            raise StopAsyncIteration
        return event

    @property
    def turn(self) -> Turn:
        """Once the events have ended."""
        return self._task.result()

    def _ended(self, task: asyncio.Task[Turn]) -> None:
        if not task.cancelled():
            task.exception()  # Or asyncio complains of one that a reader who has left never fetched.
        self._put(None)

    def _put(self, event: Event | None) -> None:
        self.begun.set()
        self._queue.put_nowait(event)
