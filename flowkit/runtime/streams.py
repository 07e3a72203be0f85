"""Events as they happen: of one turn, or of a conversation for as long as anyone watches."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import replace

from flowkit.runtime.observers import Observers
from flowkit.state.events import Audience, Event
from flowkit.state.store import Store
from flowkit.state.views import Turn

_POLL_SECONDS = 0.1
_PAGE = 500


def visible(event: Event, audience: Audience | None) -> bool:
    """Staff see everything."""
    return audience != "customer" or event.audience == "customer"


class TurnStream:
    """Buffers one turn, so that a slow reader never slows it."""

    def __init__(self, audience: Audience | None) -> None:
        self._audience = audience
        self._queue: asyncio.Queue[Event | asyncio.Task[Turn]] = asyncio.Queue()
        self._next: Event | asyncio.Task[Turn] | None = None
        self._parts = False
        """The next message has already come as parts."""

    def push(self, event: Event) -> None:
        if event.type == "text_end":
            self._parts = not event.data.get("discarded")
        elif event.type == "message" and event.role == "bot" and self._parts:
            self._parts = False
        elif event.type == "message" and event.role == "bot":
            # A template's text is one part. A reader that speaks or types out parts need not know that.
            for kind, data in (("text_start", {}), ("text_delta", {"text": event.text}), ("text_end", {})):
                self._queue.put_nowait(replace(event, type=kind, seq=event.seq - 1, data=data))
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


async def follow(
    store: Store, observers: Observers, conversation_id: str, after: int, is_open: Callable[[], bool]
) -> AsyncGenerator[Event, None]:
    """Ends when the conversation is forgotten or the runtime closes. Other processes' events are polled for."""
    seen = 0
    with observers.bell(conversation_id) as bell:
        while is_open():
            bell.clear()
            record = await store.load(conversation_id)
            latest = record.seq if record else 0
            if latest < seen:
                return
            seen = latest
            if latest > after and is_open():
                for event in await store.events(conversation_id, after, _PAGE):
                    after = event.seq
                    yield event
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await bell.wait()
