"""A runtime call, with the events of its turn as they happen."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Self

from flowkit.state.events import Event
from flowkit.state.views import Turn

Call = Callable[..., Coroutine[Any, Any, Turn]]
"""Takes `listener=`."""


class LiveTurn:
    """It buffers one turn at most, so a slow reader delays nothing. Leaving it only detaches from the turn."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._queue: asyncio.Queue[Event | None] = asyncio.Queue()
        self._first: list[Event | None] = []

    async def __aenter__(self) -> Self:
        """Raises a refusal before anything has been sent."""
        self._task = asyncio.create_task(self._call(listener=self._queue.put_nowait))
        self._task.add_done_callback(self._ended)
        try:
            self._first = [await self._queue.get()]
        except asyncio.CancelledError:
            self._task.cancel()
            raise
        if self._task.done():
            self._task.result()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._task.cancel()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        if (event := self._first.pop() if self._first else await self._queue.get()) is None:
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
        self._queue.put_nowait(None)
