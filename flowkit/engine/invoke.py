"""Running a tool's function once: off the event loop if it is sync, and for no longer than its time-out."""

import asyncio
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from anyio import CapacityLimiter, to_thread

from flowkit.authoring.tools import Tool, ToolContext
from flowkit.engine.outcomes import Transfer
from flowkit.engine.turn import TurnState


@dataclass(frozen=True, slots=True)
class Returned:
    value: Any


@dataclass(frozen=True, slots=True)
class Raised:
    error: BaseException


@dataclass(frozen=True, slots=True)
class CutOff:
    """It neither returned nor failed, so nobody knows how far it got."""

    why: str


class Attempt:
    """One run of a tool, and its line back to the turn. Whatever the tool says once it is over is dropped."""

    def __init__(self, turn: TurnState, tool: Tool[..., Any], key: str) -> None:
        self.transfer: Transfer | None = None
        self._turn = turn
        self._tool = tool
        self._key = key
        self._loop = asyncio.get_running_loop()
        self._live = True

    def say(self, text: str) -> None:
        if self._live:
            self._loop.call_soon_threadsafe(self._say, text)

    def handoff(self, reason: str, queue: str | None) -> None:
        if self._live and not self.transfer:
            self.transfer = Transfer(reason, queue)

    async def run(self, arguments: Mapping[str, Any]) -> Returned | Raised | CutOff:
        # In a task of its own, so that a tool that ignores being cancelled cannot keep the turn past the time-out.
        task = asyncio.create_task(self._call({**arguments, **self._contexts()}))
        try:
            done, _ = await asyncio.wait([task], timeout=self._tool.timeout)
        finally:
            self._live = False
            task.cancel()
        return task.result() if done else CutOff(f"it did not finish within {self._tool.timeout:g} seconds")

    def _say(self, text: str) -> None:
        if self._live:
            self._turn.say_interim(text)

    def _contexts(self) -> dict[str, ToolContext]:
        turn = self._turn
        return {
            name: ToolContext(
                conversation_id=turn.conversation_id,
                user_id=turn.snapshot.user_id,
                deps=turn.app.deps,
                now=turn.now,
                idempotency_key=self._key,
                _host=self,
            )
            for name in self._tool.context_parameters
        }

    async def _call(self, arguments: Mapping[str, Any]) -> Returned | Raised | CutOff:
        call = partial(self._tool.function, **arguments)
        try:
            if self._tool.is_async:
                result = call()
            else:
                # A limiter for each call: the shared one is the host's, and waiting for it would eat the time-out.
                result = await to_thread.run_sync(call, abandon_on_cancel=True, limiter=CapacityLimiter(1))
            return Returned(await result if inspect.isawaitable(result) else result)
        except Exception as error:
            return Raised(error)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return CutOff(f"it was ended by {type(error).__name__}")
