"""Records the result of a tool call that ends after staff were told that its outcome is unknown.

That happens because a thread that has timed out cannot be stopped, and a frozen worker finishes its call when it wakes.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from functools import partial
from typing import Any

from flowkit.authoring.tools import Tool
from flowkit.engine.interrupts import failures
from flowkit.engine.interrupts.failures import attach_late_result, attach_lost_result
from flowkit.engine.turn.state import FinishedCall, TurnState
from flowkit.runtime.log import log_failure
from flowkit.state.errors import LockLost, StoreError
from flowkit.state.interrupts import Interrupt

_Entry = Callable[[TurnState], Awaitable[None]]
Submit = Callable[[str, _Entry], Awaitable[object]]

_PAUSES = (1, 2, 4, 8, 16, 32, 64)
"""While the store is down, these seconds pass between the attempts to store a result."""


class LateCalls:
    def __init__(self, submit: Submit) -> None:
        self._submit = submit
        self._tasks: set[asyncio.Task[None]] = set()

    def follow(self, conversation_id: str, call_id: str, tool: Tool[..., Any], call: Awaitable[Any]) -> None:
        """Wait in the background for a call that is still running, and add its result to its interrupt."""

        async def wait() -> None:
            ending = await call
            await self._store(conversation_id, partial(attach_late_result, call_id=call_id, tool=tool, ending=ending))

        self._begin(wait())

    def salvage(self, conversation_id: str, ended: FinishedCall) -> None:
        """Record in the background the result of a call whose turn could not be stored."""
        entry = partial(attach_lost_result, call_id=ended.call_id, report=ended.report)
        self._begin(self._store(conversation_id, entry))

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _begin(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _store(self, conversation_id: str, entry: _Entry) -> None:
        for pause in (*_PAUSES, None):
            try:
                await self._submit(conversation_id, entry)
                return
            except Exception as error:
                if pause is None or not isinstance(error, StoreError | LockLost):
                    log_failure("a late result could not be stored", error, conversation_id=conversation_id)
                    return
            await asyncio.sleep(pause)


def current(interrupts: Iterable[Interrupt]) -> list[Interrupt]:
    """Return the interrupts with `running` up to date, and without the verdicts that now need `force`."""
    return [failures.as_shown(item) for item in interrupts]
