"""Polls the store for work that is due. One poller looks after conversations, and another after their deliveries."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from time import monotonic
from typing import Generic, TypeVar

from flowkit.runtime.log import log_failure

_POLL_SECONDS = 0.25
_REST_SECONDS = 30
_KEYS_PER_SWEEP = 100
_MOST_AT_ONCE = 1000


_K = TypeVar("_K", bound=str | tuple[str, str])


class Poller(Generic[_K]):
    """Starts a job for each key that is due. `work(key)` starts the job, or returns None to skip the key.

    `find(limit, claim)` returns the keys that are due. With `claim`, it may hide them from other processes briefly.
    """

    def __init__(
        self, find: Callable[[int, bool], Awaitable[list[_K]]], work: Callable[[_K], asyncio.Task[None] | None]
    ) -> None:
        self._find = find
        self._work = work
        self._jobs: dict[_K, asyncio.Task[None]] = {}
        self._resting: dict[_K, float] = {}
        self._loop: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._loop = asyncio.create_task(self._poll(), name="flowkit due work")

    def stop(self) -> None:
        if self._loop:
            self._loop.cancel()
        self._loop = None

    async def finish(self, seconds: float) -> None:
        """Wait up to `seconds` for the running jobs, and then cancel them."""
        try:
            if self._jobs:
                await asyncio.wait(self._jobs.values(), timeout=seconds)
        finally:
            jobs = [job for job in self._jobs.values() if job.cancel()]
        if jobs:
            await asyncio.wait(jobs, timeout=1)

    def begin(self, key: _K) -> None:
        """Start the job for a key now, without waiting for the next poll."""
        if key not in self._jobs and (job := self._work(key)):
            self._jobs[key] = job
            job.add_done_callback(partial(self._done, key))

    async def run(self) -> None:
        """Run a job for everything that is due now, and return when all jobs have ended."""
        tried: set[_K] = set()
        while self._loop:
            busy = bool(self._jobs)
            found = await self._sweep(tried, claim=False)
            tried |= found
            if not (busy or found or self._jobs):
                return
            if self._jobs:
                await asyncio.wait(self._jobs.values())

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self._resting = {key: until for key, until in self._resting.items() if until > monotonic()}
            try:
                while len(await self._sweep(self._resting, claim=True)) >= _KEYS_PER_SWEEP and self._jobs:
                    await asyncio.wait(self._jobs.values(), timeout=_POLL_SECONDS)  # A backlog needs no pause.
            except Exception as error:
                log_failure("due work could not be read", error)
                await asyncio.sleep(1)

    async def _sweep(self, skip: Collection[_K], *, claim: bool) -> set[_K]:
        if len(self._jobs) >= _MOST_AT_ONCE:
            return set()
        # Look beyond the keys that are running or skipped, so that stuck conversations keep no others waiting.
        in_hand = set(self._jobs)
        due = await self._find(_KEYS_PER_SWEEP + len(skip) + len(in_hand), claim)
        found = [key for key in due if key not in skip and key not in in_hand]
        for key in found if self._loop else ():
            self.begin(key)
        return set(found)

    def _done(self, key: _K, job: asyncio.Task[None]) -> None:
        del self._jobs[key]
        if not job.cancelled() and (error := job.exception()):
            self._resting[key] = monotonic() + _REST_SECONDS
            log_failure("due work failed", error, conversation_id=key if isinstance(key, str) else key[0])
