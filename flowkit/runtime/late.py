"""Calls that have timed out but are still at work, as a thread cannot be stopped.

The process that has one holds a lease named for it. So every process can tell that it is running, and stops believing
so within seconds if that process dies.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from flowkit.authoring.tools import Tool
from flowkit.engine.failures import attach_late_result
from flowkit.engine.turn import TurnState
from flowkit.runtime.log import log_failure
from flowkit.state.interrupts import Interrupt
from flowkit.state.store import Lease, Store

Submit = Callable[[str, Callable[[TurnState], Awaitable[None]]], Awaitable[object]]


class LateCalls:
    def __init__(self, store: Store, submit: Submit) -> None:
        self._store = store
        self._submit = submit
        self._tasks: set[asyncio.Task[None]] = set()

    async def follow(self, conversation_id: str, call_id: str, tool: Tool[..., Any], call: Awaitable[Any]) -> None:
        lease = await self._store.lock(_name(call_id))

        async def wait() -> None:
            try:
                ending = await call
                await self._submit(
                    conversation_id, partial(attach_late_result, call_id=call_id, tool=tool, ending=ending)
                )
            except Exception as error:
                log_failure("a late result could not be stored", error, conversation_id=conversation_id)
            if isinstance(lease, Lease):
                await self._store.release(lease)

        task = asyncio.create_task(wait())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def is_running(self, interrupt: Interrupt) -> bool:
        return interrupt.running and await self._store.is_locked(_name(interrupt.tool_call_id))

    async def current(self, interrupts: Iterable[Interrupt]) -> list[Interrupt]:
        """As they are to be shown: without `retry` while their call runs."""
        shown = []
        for item in interrupts:
            if await self.is_running(item):
                shown.append(replace(item, verdicts=tuple(verdict for verdict in item.verdicts if verdict != "retry")))
            else:
                shown.append(replace(item, running=False) if item.running else item)
        return shown

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()


def _name(call_id: str | None) -> str:
    return f"\ncall {call_id}"  # No conversation id has a line break.
