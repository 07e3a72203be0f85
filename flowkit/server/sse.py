"""Server-sent events, with keep-alives, and with every check made before the stream opens."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from flowkit.server.live import Call, LiveTurn
from flowkit.server.site import Visit
from flowkit.server.views import respond, turn_view
from flowkit.state.views import Turn

MEDIA_TYPE = "text/event-stream"
KEEP_ALIVE_SECONDS = 15.0
STALLED_SECONDS = 60.0
"""A reader that takes nothing for this long is dropped."""

_HEADERS = [(b"content-type", MEDIA_TYPE.encode()), (b"cache-control", b"no-store"), (b"x-accel-buffering", b"no")]

Frames = AsyncGenerator[bytes, None]


class EventStream(Response):
    """Whatever `frames` raises before its first frame is an ordinary refusal, unless a keep-alive came first.

    One that `follows` a conversation ends when the server closes or the token expires. A turn's runs to its end.
    Both kinds end when their operator signs out.
    """

    def __init__(self, visit: Visit, frames: Frames, *, follows: bool = False) -> None:
        super().__init__()
        self._visit, self._frames, self._follows = visit, frames, follows
        self._opened = self._writing = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._visit.site.streams.slot(self._visit.caller) as ending:
            tasks = [asyncio.create_task(self._pump(send)), asyncio.create_task(_departure(receive))]
            tasks += self._visit.watch_for_sign_out()
            try:
                ends = [*tasks, ending] if self._follows else tasks
                while not (await asyncio.wait(ends, timeout=KEEP_ALIVE_SECONDS, return_when="FIRST_COMPLETED"))[0]:
                    if not self._writing:
                        await self._write(send, b": keep-alive\n\n")
            except OSError:
                return
            finally:
                for task in tasks:
                    task.cancel()
                failure, *_ = await asyncio.gather(*tasks, return_exceptions=True)
        if isinstance(failure, Exception) and not self._opened:
            raise failure
        # A write that was cut off, or that timed out, leaves a reader who would not take the end either.
        if not self._writing:
            error = (
                {"type": "aborted", "error": self._visit.site.describe(failure)}
                if isinstance(failure, Exception)
                else None
            )
            with suppress(OSError):
                await self._write(send, frame(error) if error else b"", more=False)

    async def _pump(self, send: Send) -> None:
        async with aclosing(self._frames):
            async for data in self._frames:
                await self._write(send, data)

    async def _write(self, send: Send, data: bytes, *, more: bool = True) -> None:
        self._writing = True
        async with asyncio.timeout(STALLED_SECONDS):
            if not self._opened:
                self._opened = True
                await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            await send({"type": "http.response.body", "body": data, "more_body": more})
        self._writing = False


async def _departure(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def wanted(connection: HTTPConnection) -> bool:
    return MEDIA_TYPE in connection.headers.get("accept", "").lower()


def frame(data: dict[str, Any], *, with_id: bool = False) -> bytes:
    head = f"id: {data['seq']}\n" if with_id else ""
    return f"{head}event: {data['type']}\ndata: ".encode() + to_json(data, inf_nan_mode="null") + b"\n\n"


async def turn_response(
    visit: Visit, connection: HTTPConnection, call: Call, more: Callable[[Turn], dict[str, Any]] = lambda turn: {}
) -> Response:
    """The turn as JSON, or as a stream if that is what the caller accepts."""
    if wanted(connection):
        return EventStream(visit, _turn_frames(visit, call, more))
    turn = await call()
    return respond({**turn_view(visit, turn), **more(turn)})


def follow(visit: Visit, conversation_id: str, after: int) -> Response:
    async def frames() -> Frames:
        start = await visit.start_of(conversation_id, after)
        yield b": open\n\n"
        async with aclosing(visit.watch(conversation_id, start)) as events:
            async for event in events:
                if visit.sees(event):
                    yield frame(event.to_json(), with_id=True)

    return EventStream(visit, frames(), follows=True)


def follow_inbox(visit: Visit) -> Response:
    async def frames() -> Frames:
        async with aclosing(visit.runtime.watch_inbox()) as changes:
            async for _ in changes:
                yield frame({"type": "changed"})

    return EventStream(visit, frames(), follows=True)


async def _turn_frames(visit: Visit, call: Call, more: Callable[[Turn], dict[str, Any]]) -> Frames:
    with LiveTurn(call) as live:
        async for event in live:
            if event.type != "done" and visit.sees(event):
                yield frame(event.to_json())
        turn = live.turn
    # The same answer a second time has no events of its own.
    bare = {"type": "done", "seq": 0, "at": datetime.now(UTC).isoformat(), "audience": "customer"}
    done = turn.events[-1].to_json() if turn.events else bare
    yield frame({**done, **turn_view(visit, turn, events=False), **more(turn)})
