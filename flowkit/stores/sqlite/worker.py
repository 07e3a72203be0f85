"""The one thread that talks to SQLite, so that the event loop never waits on the disk.

Changes that are waiting together share one transaction, and so one sync. None is reported done before that sync.
"""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, TypeVar

from flowkit.state.errors import StoreError
from flowkit.stores.sqlite.file import connect, explain
from flowkit.stores.sqlite.leases import transaction

_T = TypeVar("_T")
_Work = Callable[[sqlite3.Connection], Any]
_Outcome = tuple[Any, Exception | None]

_MOST_AT_ONCE = 256
"""Other processes wait for the write lock meanwhile."""


@dataclass(frozen=True, slots=True)
class _Job:
    work: _Work | None
    """None ends the thread."""
    future: asyncio.Future[Any]
    then: Callable[[Any], object] | None = None
    """Only a change has one."""
    durable: bool = False


class Worker:
    """Runs work, and `tick` every `interval` seconds however busy the event loop is."""

    def __init__(self, path: Path, tick: _Work, interval: float, *, may_migrate: bool) -> None:
        self._path = path
        self._may_migrate = may_migrate
        self._tick = tick
        self._interval = interval
        self._next_tick = monotonic() + interval
        self._loop = asyncio.get_running_loop()
        self._queue: SimpleQueue[_Job] = SimpleQueue()
        self._db: sqlite3.Connection | None = None
        self._closed = False
        threading.Thread(target=self._serve, name="flowkit-sqlite", daemon=True).start()

    def run(self, work: Callable[[sqlite3.Connection], _T]) -> asyncio.Future[_T]:
        """After everything that was given before it."""
        return self._submit(_Job(work, self._loop.create_future()))

    def change(
        self, work: Callable[[sqlite3.Connection], _T], then: Callable[[_T], object], *, durable: bool
    ) -> asyncio.Future[_T]:
        """In a transaction, in which `work` may be tried twice. `then` runs on this thread, once that is committed."""
        return self._submit(_Job(work, self._loop.create_future(), then, durable))

    async def close(self) -> None:
        if not self._closed:
            ending = self._submit(_Job(None, self._loop.create_future()))
            self._closed = True
            await ending

    def _submit(self, job: _Job) -> asyncio.Future[Any]:
        if self._closed:
            raise StoreError(f"the store {self._path} has been closed.")
        self._queue.put(job)
        return job.future

    def _serve(self) -> None:
        while True:
            self._tick_if_due()
            jobs: list[_Job] = []
            with suppress(Empty):
                jobs.append(self._queue.get(timeout=max(0, self._next_tick - monotonic())))
            while jobs and len(jobs) < _MOST_AT_ONCE and not self._queue.empty():
                jobs.append(self._queue.get())
            if changes := [job for job in jobs if job.then]:
                self._report(changes, self._together(changes))
            others, outcomes = [job for job in jobs if not job.then], []
            for job in others:
                self._tick_if_due()
                outcomes.append(self._attempt(job.work) if job.work else self._disconnect())
            if others:
                self._report(others, outcomes)
            if others and others[-1].work is None:
                return

    def _tick_if_due(self) -> None:
        if monotonic() >= self._next_tick:
            if self._db is not None:
                self._attempt(self._tick)
            self._next_tick = monotonic() + self._interval

    def _together(self, jobs: Sequence[_Job]) -> list[_Outcome]:
        """One that fails takes no other with it: they are then all tried alone."""
        working = False

        def work(db: sqlite3.Connection) -> list[Any]:
            nonlocal working
            with transaction(db, durable=any(job.durable for job in jobs)):
                working = True
                results = [job.work and job.work(db) for job in jobs]
                working = False
            return results

        results, error = self._attempt(work)
        if error and working and len(jobs) > 1:
            return [outcome for job in jobs for outcome in self._together([job])]
        if error:
            return [(None, error)] * len(jobs)
        for job, result in zip(jobs, results, strict=True):
            assert job.then
            job.then(result)
        return [(result, None) for result in results]

    def _report(self, jobs: Sequence[_Job], outcomes: Sequence[_Outcome]) -> None:
        with suppress(RuntimeError):  # The loop has gone, and whoever waited with it.
            self._loop.call_soon_threadsafe(_settle, jobs, outcomes)

    def _attempt(self, work: _Work) -> _Outcome:
        try:
            if self._db is None:
                self._db = connect(self._path, may_migrate=self._may_migrate)
            return work(self._db), None
        except (sqlite3.Error, OSError) as error:
            return None, explain(error, self._path)
        except Exception as error:
            return None, error

    def _disconnect(self) -> _Outcome:
        return (None, None) if self._db is None else self._attempt(sqlite3.Connection.close)


def _settle(jobs: Sequence[_Job], outcomes: Sequence[_Outcome]) -> None:
    for job, (result, error) in zip(jobs, outcomes, strict=True):
        if job.future.cancelled():
            continue
        if error:
            job.future.set_exception(error)
        else:
            job.future.set_result(result)
