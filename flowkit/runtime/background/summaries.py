"""Has a model write summaries after a turn's reply has gone. No lease is held while the model works.

A summary that fails, or is lost in a crash, does no harm: a hold stays open, and a model's history is still cut.
"""

import asyncio
from collections.abc import Awaitable, Callable
from copy import deepcopy
from functools import partial
from typing import Any

from flowkit.engine.prompts import summaries, window
from flowkit.engine.turn.app import App
from flowkit.engine.turn.state import TurnState
from flowkit.models.calls import ModelCaller
from flowkit.models.requests import Client, ModelFailure, Prompt
from flowkit.runtime.log import log_failure
from flowkit.state.events import Event
from flowkit.state.interrupts import Interrupt
from flowkit.state.snapshot import ModelContext
from flowkit.state.store import Store

Amend = Callable[[str, list[Event], Callable[[TurnState], None]], Awaitable[object]]

_AT_ONCE = 32


class Summaries:
    def __init__(self, app: App, store: Store, amend: Amend) -> None:
        self._app, self._store, self._amend = app, store, amend
        self._tasks: dict[tuple[str, str | None], asyncio.Task[None]] = {}
        self._slots = asyncio.Semaphore(_AT_ONCE)

    def after(self, turn: TurnState) -> None:
        """Start a summary if the committed turn began a hold, or made the model's history too long."""
        if not (client := self._app.models.get(turn.snapshot.agent)) or client in turn.models.down:
            return
        hold = turn.hold if turn.hold and turn.hold.id in turn.interrupts.to_notify else None
        key = turn.conversation_id, hold.id if hold else None
        if (hold or turn.models.summary_due) and key not in self._tasks:
            context, overflowed = deepcopy(turn.snapshot.seen), turn.models.summary_due == "overflow"
            self._tasks[key] = asyncio.create_task(self._write(client, turn.log.events[-1], context, hold, overflowed))
            self._tasks[key].add_done_callback(lambda _: self._tasks.pop(key))

    async def finish(self, seconds: float | None = None) -> None:
        """Wait for the summaries in progress. With `seconds`, cancel any that take longer."""
        if tasks := list(self._tasks.values()):
            try:
                await asyncio.wait(tasks, timeout=seconds)
            finally:
                late = [task for task in tasks if seconds is not None and task.cancel()]
            await asyncio.gather(*late, return_exceptions=True)

    async def _write(
        self, client: Client, last: Event, context: ModelContext, hold: Interrupt | None, overflowed: bool
    ) -> None:
        conversation_id, room = last.conversation_id, self._app.max_history
        try:
            async with self._slots:
                after = max(context.after, last.seq - 2 * window.MAX_EVENTS)
                if not (events := await self._store.events(conversation_id, after, last.seq - after)):
                    return
                if hold:
                    make = partial(summaries.hold_prompt, context, events, hold, room)
                    await self._ask(client, events, make, lambda turn, text: summaries.attach(turn, hold.id, text))
                elif fold := summaries.fold(context, events, room, overflowed=overflowed):
                    await self._ask(client, events, partial(fold.prompt, room), fold.apply)
        except Exception as error:
            log_failure("a summary could not be stored", error, conversation_id=conversation_id)

    async def _ask(
        self,
        client: Client,
        events: list[Event],
        make: Callable[[bool], Prompt],
        keep: Callable[[TurnState, str], None],
    ) -> None:
        conversation_id = events[0].conversation_id
        spent: list[dict[str, Any]] = []
        try:
            text = (await ModelCaller(client, conversation_id, self._app.model_timeout, spent.append).ask(make)).text
        except ModelFailure:
            text = ""

        def change(turn: TurnState) -> None:
            for details in spent:
                turn.log.emit("model_call", agent=turn.snapshot.agent, **details)
            if text:
                keep(turn, text)

        await self._amend(conversation_id, events, change)
