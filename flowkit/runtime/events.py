"""Everyone who hears of events once they are stored: the log, `on_event`, and watchers in this process."""

import asyncio
import inspect
import logging
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

from flowkit.runtime.log import hide_numbers_in_urls, is_wanted, log, log_failure
from flowkit.state.events import Event
from flowkit.state.store import Store

_MAX_BACKLOG = 10_000
_SECONDS_TO_DRAIN = 5

_LEVELS = {"error": logging.ERROR, "handoff": logging.INFO, "interrupt": logging.INFO, "resumed": logging.INFO}
_SAFE_TO_LOG = ("flow", "node", "tool", "status", "kind", "interrupt_id", "error", "trace", "source", "target", "fault")
_POLL_SECONDS, _INBOX_SECONDS = 0.1, 0.4
_SECONDS_WHEN_TOLD = 2
"""A store that tells of changes can miss one."""
_PAGE = 100


class Observers:
    def __init__(self, on_event: Callable[[Event], object] | None) -> None:
        hide_numbers_in_urls()
        self._hook = on_event
        self._backlog: deque[Event] = deque()
        self._draining: asyncio.Task[None] | None = None
        self._bells: dict[str, set[asyncio.Event]] = {}

    def announce(self, conversation_id: str, events: Sequence[Event]) -> None:
        everything = is_wanted(logging.DEBUG)
        for event in events:
            if event.type in _LEVELS or (everything and event.type != "message"):
                level = _LEVELS.get(event.type, logging.DEBUG)
                details = {key: event.data[key] for key in _SAFE_TO_LOG if key in event.data}
                log(level, event.type, conversation_id=conversation_id, seq=event.seq, **details)
        if self._hook:
            room = _MAX_BACKLOG - len(self._backlog)
            if room < len(events):
                log(logging.WARNING, "on_event is too slow, and misses events", conversation_id=conversation_id)
            self._backlog += events[:room]
            self._draining = self._draining or asyncio.create_task(self._drain(self._hook))
        self.ring([conversation_id])

    @property
    def watched(self) -> list[str]:
        return list(self._bells)

    def ring(self, conversation_ids: Sequence[str]) -> None:
        for conversation_id in conversation_ids:
            for bell in self._bells.get(conversation_id, ()):
                bell.set()

    @contextmanager
    def bell(self, conversation_id: str) -> Iterator[asyncio.Event]:
        """Rung when the conversation may have changed."""
        bell = asyncio.Event()
        bells = self._bells.setdefault(conversation_id, set())
        bells.add(bell)
        try:
            yield bell
        finally:
            bells.remove(bell)
            if not bells:
                del self._bells[conversation_id]

    async def close(self) -> None:
        if draining := self._draining:
            try:
                await asyncio.wait([draining], timeout=_SECONDS_TO_DRAIN)
            finally:
                self._backlog.clear()
                draining.cancel()

    async def _drain(self, hook: Callable[[Event], object]) -> None:
        """In order, and apart from any turn, which the hook can therefore neither fail nor wait for in vain."""
        try:
            while self._backlog:
                event = self._backlog.popleft()
                try:
                    if inspect.isawaitable(result := hook(event)):
                        await result
                except KeyboardInterrupt:
                    raise
                except BaseException as error:
                    if self._draining and self._draining.cancelling():
                        raise
                    log_failure("on_event raised", error, conversation_id=event.conversation_id)
        finally:
            self._draining = None


class Watchers:
    def __init__(self, store: Store, observers: Observers, is_open: Callable[[], bool]) -> None:
        self._store, self._observers, self._is_open = store, observers, is_open
        self._polling: asyncio.Task[None] | None = None

    async def follow(self, conversation_id: str, after: int) -> AsyncGenerator[Event, None]:
        """Ends when the conversation is forgotten or the runtime closes."""
        seen = 0
        with self._observers.bell(conversation_id) as bell:
            if self._polling is None or self._polling.done():
                self._polling = asyncio.create_task(self._poll(), name="flowkit watchers")
            while self._is_open():
                bell.clear()
                latest = (await self._store.latest([conversation_id])).get(conversation_id, 0)
                if latest < seen:
                    return
                seen = latest
                if latest <= after or not self._is_open():
                    await bell.wait()
                    continue
                for event in await self._store.events(conversation_id, after, _PAGE):
                    after = event.seq
                    yield event

    async def follow_inbox(self) -> AsyncGenerator[None, None]:
        """Each desk polls for itself: they are few, and a burst of changes is better told as one."""
        seen = None
        while self._is_open():
            if seen != (seen := await self._store.inbox_revision()):
                yield
            await asyncio.sleep(_INBOX_SECONDS)

    def close(self) -> None:
        if self._polling:
            self._polling.cancel()
        self._polling = None
        self._observers.ring(self._observers.watched)

    async def _poll(self) -> None:
        """For what other processes add. This one rings as it commits."""
        known: dict[str, int] = {}
        polled = 0.0
        while True:
            told = self._store.listen(self._observers.ring)
            await asyncio.sleep(_POLL_SECONDS)
            if not (watched := self._observers.watched):
                return
            if told and monotonic() - polled < _SECONDS_WHEN_TOLD:
                continue
            polled = monotonic()
            try:
                found = await self._store.latest(watched)
            except Exception:  # Each watcher then meets the error itself.
                known = {}
                self._observers.ring(watched)
                continue
            self._observers.ring([key for key in watched if found.get(key, 0) != known.get(key)])
            known = {key: found.get(key, 0) for key in watched}
