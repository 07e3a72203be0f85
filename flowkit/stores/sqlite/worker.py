"""The one thread that talks to SQLite, so that the event loop never waits on the disk.

Writes that are waiting together share one transaction, and so one sync. None is reported as done before that sync.
"""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, Literal, NamedTuple, TypeVar

from flowkit.state.errors import StoreError
from flowkit.stores.sqlite.file import connect, explain
from flowkit.stores.sqlite.leases import transaction, unsynced

Kind = Literal["plain", "write", "lease"]
""""plain" work runs outside any transaction. A "write" runs in a transaction that is synced, and may be tried twice.

"lease" work is a write that needs no sync. It changes the file in one statement, so by itself it needs no transaction.
"""

_T = TypeVar("_T")
_Work = Callable[[sqlite3.Connection], Any]
_Outcome = tuple[Any, Exception | None]

_MAX_BATCH = 256  # Other processes wait for the write lock until the whole batch is committed.


class _Job(NamedTuple):
    work: _Work
    kind: Kind
    future: asyncio.Future[Any]


class Worker:
    """Runs the work that it is given, and runs `tick` every `interval` seconds however busy the event loop is."""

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

    def submit(self, work: Callable[[sqlite3.Connection], _T], kind: Kind) -> asyncio.Future[_T]:
        """Queue work for the thread. Plain work runs after everything that was submitted before it."""
        if self._closed:
            raise StoreError(f"the store {self._path} has been closed.")
        self._queue.put(job := _Job(work, kind, self._loop.create_future()))
        return job.future

    async def close(self) -> None:
        if not self._closed:
            closing = self.submit(_close, "plain")
            self._closed = True
            await closing

    def _serve(self) -> None:
        while True:
            self._tick_if_due()
            try:
                jobs = [self._queue.get(timeout=max(0, self._next_tick - monotonic()))]
            except Empty:
                continue
            while len(jobs) < _MAX_BATCH and not self._queue.empty():
                jobs.append(self._queue.get())
            if writes := [job for job in jobs if job.kind != "plain"]:
                self._report(writes, self._write_together(writes))
            if len(writes) < len(jobs):
                plain = [job for job in jobs if job.kind == "plain"]
                self._report(plain, [self._run_plain(job) for job in plain])
            if jobs[-1].work is _close:
                return

    def _tick_if_due(self) -> None:
        if monotonic() >= self._next_tick:
            if self._db is not None:
                self._attempt(self._tick)
            self._next_tick = monotonic() + self._interval

    def _run_plain(self, job: _Job) -> _Outcome:
        self._tick_if_due()
        return (None, None) if job.work is _close and self._db is None else self._attempt(job.work)

    def _write_together(self, jobs: Sequence[_Job]) -> list[_Outcome]:
        """Run the jobs in one transaction. If one fails, run each again by itself, so that the others can succeed."""
        job_failed = False

        def run_all(db: sqlite3.Connection) -> list[_Outcome]:
            nonlocal job_failed
            with transaction(db):
                job_failed = True
                outcomes: list[_Outcome] = [(job.work(db), None) for job in jobs]
                job_failed = False
            return outcomes

        def run_leases(db: sqlite3.Connection) -> list[_Outcome]:
            with unsynced(db):
                return run_all(db) if len(jobs) > 1 else [(jobs[0].work(db), None)]

        outcomes, error = self._attempt(run_all if "write" in [job.kind for job in jobs] else run_leases)
        if job_failed and len(jobs) > 1:
            return [outcome for job in jobs for outcome in self._write_together([job])]
        return [(None, error)] * len(jobs) if error else outcomes

    def _attempt(self, work: _Work) -> _Outcome:
        try:
            if self._db is None:
                self._db = connect(self._path, may_migrate=self._may_migrate)
            return work(self._db), None
        except (sqlite3.Error, OSError) as error:
            return None, explain(error, self._path)
        except Exception as error:
            return None, error

    def _report(self, jobs: Sequence[_Job], outcomes: Sequence[_Outcome]) -> None:
        with suppress(RuntimeError):  # The event loop has closed, so nobody is waiting any more.
            self._loop.call_soon_threadsafe(_settle, jobs, outcomes)


def _close(db: sqlite3.Connection) -> None:
    db.close()


def _settle(jobs: Sequence[_Job], outcomes: Sequence[_Outcome]) -> None:
    for job, (result, error) in zip(jobs, outcomes, strict=True):
        if job.future.cancelled():
            continue
        if error:
            job.future.set_exception(error)
        else:
            job.future.set_result(result)
