"""Work that no message prompts: turns that a dead process left, and flows handed back without the app."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from functools import partial
from time import monotonic

from flowkit.runtime.log import log_failure
from flowkit.state.store import Store

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 30
_AT_A_TIME = 100


class DueWork:
    """`work` starts the job for one conversation."""

    def __init__(
        self, store: Store, clock: Callable[[], datetime], work: Callable[[str], asyncio.Task[None] | None]
    ) -> None:
        self._store = store
        self._clock = clock
        self._work = work
        self._jobs: dict[str, asyncio.Task[None]] = {}
        self._resting: dict[str, float] = {}
        self._loop: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._loop = asyncio.create_task(self._poll(), name="flowkit due work")

    def stop(self) -> None:
        if self._loop:
            self._loop.cancel()

    async def run(self) -> None:
        """Until nothing is due that has not been tried."""
        tried: set[str] = set()
        while True:
            tried |= await self._sweep(tried)
            if not self._jobs:
                return
            await asyncio.wait(self._jobs.values())

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self._resting = {key: until for key, until in self._resting.items() if until > monotonic()}
            try:
                await self._sweep(set(self._resting))
            except Exception as error:
                log_failure("due work could not be read", error)
                await asyncio.sleep(1)

    async def _sweep(self, skip: set[str]) -> set[str]:
        due = await self._store.due(self._clock(), _AT_A_TIME + len(skip))
        found = {key for key in due if key not in skip}
        for key in due:
            if key in found and key not in self._jobs and (job := self._work(key)):
                self._jobs[key] = job
                job.add_done_callback(partial(self._done, key))
        return found

    def _done(self, conversation_id: str, job: asyncio.Task[None]) -> None:
        del self._jobs[conversation_id]
        if not job.cancelled() and (error := job.exception()):
            # One conversation that keeps failing must not crowd out the rest.
            self._resting[conversation_id] = monotonic() + _RETRY_SECONDS
            log_failure("due work failed", error, conversation_id=conversation_id)
