"""The one thread that talks to SQLite, so that the event loop never waits on the disk."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, TypeVar

from flowkit.state.errors import StoreError
from flowkit.stores.sqlite.file import connect, explain

_T = TypeVar("_T")
_Work = Callable[[sqlite3.Connection], Any]


class Worker:
    """Runs work in the order given, and `tick` every `interval` seconds however busy the event loop is."""

    def __init__(self, path: Path, tick: _Work, interval: float) -> None:
        self._path = path
        self._tick = tick
        self._interval = interval
        self._loop = asyncio.get_running_loop()
        self._queue: SimpleQueue[tuple[_Work | None, asyncio.Future[Any]]] = SimpleQueue()
        self._db: sqlite3.Connection | None = None
        self._closed = False
        threading.Thread(target=self._serve, name="flowkit-sqlite", daemon=True).start()

    def run(self, work: Callable[[sqlite3.Connection], _T]) -> asyncio.Future[_T]:
        if self._closed:
            raise StoreError(f"the store {self._path} has been closed.")
        future = self._loop.create_future()
        self._queue.put((work, future))
        return future

    async def close(self) -> None:
        if not self._closed:
            self._closed = True
            future = self._loop.create_future()
            self._queue.put((None, future))
            await future

    def _serve(self) -> None:
        next_tick = monotonic() + self._interval
        while True:
            if monotonic() >= next_tick:
                if self._db is not None:
                    self._attempt(self._tick)
                next_tick = monotonic() + self._interval
            try:
                work, future = self._queue.get(timeout=max(0, next_tick - monotonic()))
            except Empty:
                continue
            outcome = self._attempt(work) if work else self._disconnect()
            with suppress(RuntimeError):  # The loop has gone, and whoever waited with it.
                self._loop.call_soon_threadsafe(_settle, future, *outcome)
            if work is None:
                return

    def _attempt(self, work: _Work) -> tuple[Any, Exception | None]:
        try:
            if self._db is None:
                self._db = connect(self._path)
            return work(self._db), None
        except (sqlite3.Error, OSError) as error:
            return None, explain(error, self._path)
        except Exception as error:
            return None, error

    def _disconnect(self) -> tuple[Any, Exception | None]:
        return (None, None) if self._db is None else self._attempt(sqlite3.Connection.close)


def _settle(future: asyncio.Future[Any], result: Any, error: Exception | None) -> None:
    if future.cancelled():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(result)
