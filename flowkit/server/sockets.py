"""The WebSocket of one conversation.

Stored events come from the log alone, so each is sent once and in order, whoever caused it. Only the parts of a
message that is being written come straight from a turn.
"""

import asyncio
import json
from contextlib import aclosing, suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect, status
from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from flowkit.runtime.runtime import host_for
from flowkit.server import bodies
from flowkit.server.access import PROTOCOL
from flowkit.server.errors import Forbidden, Malformed, RateLimited
from flowkit.server.limits import check_depth
from flowkit.server.live import Call, LiveTurn
from flowkit.server.site import Anyone, ConversationId, Visit
from flowkit.server.sse import STALLED_SECONDS
from flowkit.server.views import turn_view
from flowkit.state.errors import InvalidInput, TooLarge
from flowkit.state.text import MAX_ID_LENGTH, check_id, storable

router = APIRouter()

_MOST_IN_HAND = 16
_SECONDS_TO_CATCH_UP = 5


class _Frame(bodies.Body):
    id: str | None = None
    """Comes back on the answer. For a message it is the message id too."""


class _Send(_Frame, bodies.Message):
    type: Literal["send"]


class _Answer(_Frame, bodies.Answer):
    type: Literal["answer"]
    interrupt_id: str


class _Bare(_Frame):
    type: Literal["stop", "ping"]


_FRAMES: TypeAdapter[_Send | _Answer | _Bare] = TypeAdapter(
    Annotated[_Send | _Answer | _Bare, Field(discriminator="type")]
)


@router.websocket("/v1/conversations/{conversation_id}/socket")
async def connect(
    socket: WebSocket, visit: Anyone, id: ConversationId, after: Annotated[int | None, Query(ge=0, le=2**62)] = None
) -> None:
    with visit.site.streams.slot(visit.caller) as ending:
        start = await visit.start_of(id, after)
        await socket.accept(PROTOCOL if PROTOCOL in socket.scope.get("subprotocols", ()) else None)
        await _Session(socket, visit, id, start).run(ending)


class _Session:
    def __init__(self, socket: WebSocket, visit: Visit, conversation_id: str, after: int) -> None:
        self._socket, self._visit, self._id, self._pushed = socket, visit, conversation_id, after
        self._moved = asyncio.Condition()
        self._in_hand: set[asyncio.Task[None]] = set()
        self._sending, self._in_order = asyncio.Lock(), asyncio.Lock()
        self._forgotten = False

    async def run(self, ending: asyncio.Future[None]) -> None:
        reading, pushing = asyncio.create_task(self._read()), asyncio.create_task(self._push())
        signing_out = self._visit.watch_for_sign_out()
        try:
            await asyncio.wait([reading, pushing, ending, *signing_out], return_when="FIRST_COMPLETED")
            left, signed_out = reading.done(), any(task.done() for task in signing_out)
            reading.cancel()
            if ending.done() and self._in_hand and not left:
                await asyncio.wait(self._in_hand)
        finally:
            tasks = [reading, pushing, *signing_out, *self._in_hand]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        if not left:
            with suppress(OSError, RuntimeError, WebSocketDisconnect):
                async with asyncio.timeout(_SECONDS_TO_CATCH_UP):
                    await self._socket.close(self._close_code(expired=signed_out or ending.done()))

    def _close_code(self, *, expired: bool) -> int:
        if self._visit.site.streams.closing:
            return status.WS_1012_SERVICE_RESTART
        if expired:
            return status.WS_1008_POLICY_VIOLATION
        return status.WS_1000_NORMAL_CLOSURE if self._forgotten else status.WS_1011_INTERNAL_ERROR

    async def _read(self) -> None:
        while (message := await self._socket.receive())["type"] != "websocket.disconnect":
            reference = None
            try:
                data = self._parse(message.get("text"))
                given = data.get("id") if isinstance(data, dict) else None
                reference = storable(given[:MAX_ID_LENGTH]) if isinstance(given, str) else None
                self._visit.site.rates.spend(self._visit.caller)
                await self._take(_FRAMES.validate_python(data))
            except ValidationError as error:
                await self._refuse(reference, Malformed(error.errors(include_url=False)))
            except (OSError, WebSocketDisconnect):
                return
            except Exception as error:
                await self._refuse(reference, error)

    def _parse(self, text: str | None) -> Any:
        most, raw = self._visit.site.limits.body_size, (text or "").encode(errors="replace")
        try:
            if len(raw) > most:
                raise TooLarge(f"the frame is over {most:,} bytes. Send less.")
            check_depth(raw)
            return json.loads(raw)
        except (ValueError, TooLarge) as error:
            self._visit.site.rates.spend(self._visit.caller)
            if isinstance(error, TooLarge):
                raise
            raise InvalidInput("""a frame must be JSON text, such as {"type": "ping"}.""") from None

    async def _take(self, frame: _Send | _Answer | _Bare) -> None:
        visit = self._visit
        if frame.id is not None:
            check_id("frame's id", frame.id)
        if frame.type == "ping":
            return await self._send({"type": "pong", "id": frame.id})
        await visit.require_signed_in()
        await visit.admit(self._id)
        if isinstance(frame, _Bare):
            return await self._send({"type": "stopped", "id": frame.id, "stopped": await visit.runtime.stop(self._id)})
        if len(self._in_hand) >= _MOST_IN_HAND:
            raise RateLimited(f"{_MOST_IN_HAND} frames are still being dealt with. Wait for their turns.", 1)
        if isinstance(frame, _Send):
            call = visit.sending(self._id, frame, frame.id)
        elif (await visit.interrupt(frame.interrupt_id)).conversation_id == self._id:
            call = visit.answering(frame.interrupt_id, frame)
        else:
            raise Forbidden("that interrupt is of another conversation.")
        task = asyncio.create_task(self._turn(frame.id, call, answering=isinstance(frame, _Answer)))
        self._in_hand.add(task)
        task.add_done_callback(self._in_hand.discard)
        return None

    async def _turn(self, reference: str | None, call: Call, *, answering: bool) -> None:
        with suppress(OSError, RuntimeError, WebSocketDisconnect):
            try:
                async with self._in_order:
                    live = LiveTurn(call)
                    if answering:  # It looks its interrupt up before it queues, and a message would overtake it.
                        await live.begun.wait()
                with live:
                    async for event in live:
                        is_part = event.type.startswith(("text_", "reasoning_"))
                        # A message that has been pushed needs no parts, and nor does a repeat.
                        if is_part and event.seq >= self._pushed and self._visit.sees(event):
                            await self._send({"type": "event", "event": event.to_json()})
                    turn = live.turn
            except (OSError, WebSocketDisconnect):
                return None
            except Exception as error:
                return await self._refuse(reference, error)
            with suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_CATCH_UP), self._moved:
                    await self._moved.wait_for(lambda: not turn.events or self._pushed >= turn.events[-1].seq)
            await self._send({"type": "turn", "id": reference, "turn": turn_view(self._visit, turn, events=False)})
        return None

    async def _push(self) -> None:
        try:
            async with aclosing(self._visit.watch(self._id, self._pushed)) as events:
                async for event in events:
                    if self._visit.sees(event):
                        await self._send({"type": "event", "event": event.to_json()})
                    async with self._moved:
                        self._pushed = event.seq
                        self._moved.notify_all()
            self._forgotten = host_for(self._visit.runtime).is_open
        except (OSError, WebSocketDisconnect):
            return
        except Exception as error:
            await self._refuse(None, error)

    async def _refuse(self, reference: str | None, error: Exception) -> None:
        await self._write(json.dumps({"type": "error", "id": reference, "error": self._visit.site.describe(error)}))

    async def _send(self, frame: dict[str, Any]) -> None:
        await self._write(to_json(frame, inf_nan_mode="null").decode())

    async def _write(self, text: str) -> None:
        async with asyncio.timeout(STALLED_SECONDS), self._sending:
            await self._socket.send_text(text)
