"""The events of one turn, as they happen."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from flowkit.runtime.arguments import check_callable
from flowkit.runtime.log import log_failure
from flowkit.state.events import Audience, Event, visible
from flowkit.state.views import Turn


def in_parts(listener: Callable[[Event], object] | None) -> Callable[[Event], None] | None:
    """Every bot message comes as parts first, so that a reader who speaks or types them out needs only one way."""
    if listener is None:
        return None
    check_callable("listener", listener)
    streamed = False

    def hear(event: Event) -> None:
        nonlocal streamed
        parts = []
        if event.type == "text_end":
            streamed = not event.data.get("discarded")
        elif event.type == "message" and event.role == "bot":
            whole: dict[str, dict[str, str]] = {"text_start": {}, "text_delta": {"text": event.text}, "text_end": {}}
            parts = (
                []
                if streamed
                else [replace(event, type=kind, seq=event.seq - 1, data=data) for kind, data in whole.items()]
            )
            streamed = False
        for one in (*parts, event):
            try:
                listener(one)
            except Exception as error:
                log_failure("a listener raised", error, conversation_id=event.conversation_id)

    return hear


class TurnStream:
    """Buffers one turn, so that a slow reader never slows it."""

    def __init__(self, audience: Audience | None) -> None:
        self._audience = audience
        self._queue: asyncio.Queue[Event | asyncio.Task[Turn]] = asyncio.Queue()
        self._next: Event | asyncio.Task[Turn] | None = None

    def push(self, event: Event) -> None:
        if visible(event, self._audience):
            self._queue.put_nowait(event)

    async def begin(self, task: asyncio.Task[Turn]) -> None:
        """Wait for the turn to start, so that a refusal is raised before anything has been streamed."""
        task.add_done_callback(self._queue.put_nowait)
        self._next = await self._queue.get()
        if isinstance(self._next, asyncio.Task):
            self._next.result()

    def __aiter__(self) -> "TurnStream":
        return self

    async def __anext__(self) -> Event:
        item = self._next or await self._queue.get()
        if isinstance(item, Event):
            self._next = None
            return item
        self._next = item
        item.result()
        raise StopAsyncIteration
