"""These routes take vendors' requests. They need no key, as each channel checks its vendor's signature instead."""

from contextlib import suppress
from typing import cast

from fastapi import APIRouter, Request, Response, WebSocket
from starlette.requests import HTTPConnection
from starlette.websockets import WebSocketDisconnect

from flowkit import channels
from flowkit.channels.channel import serve_socket
from flowkit.server.context import ServerState
from flowkit.server.errors import Forbidden, error_response
from flowkit.server.limits import address_of
from flowkit.state.errors import NotFound, NotReady, StoreError

router = APIRouter(include_in_schema=False)


@router.post("/channels/{place:path}")
async def channel_request(request: Request) -> Response:
    channel, verified = _verified(request, await request.body())
    try:
        answer = await channel.receive(verified) or channels.Response()
    except (StoreError, NotReady) as error:
        response = error_response(error, request.app.state.server.host.store_name)
        response.status_code = 500  # Chatwoot retries after a 500, but not after a 503.
        return response
    return Response(answer.text, media_type=answer.media_type)


@router.websocket("/channels/{place:path}")
async def channel_socket(socket: WebSocket) -> None:
    channel, verified = _verified(socket, b"")
    await socket.accept()
    await serve_socket(channel, verified, _Socket(socket))
    with suppress(RuntimeError, WebSocketDisconnect):
        await socket.close()


def _verified(connection: HTTPConnection, body: bytes) -> tuple[channels.Channel, channels.Request]:
    server: ServerState = connection.app.state.server
    name, slash, rest = connection.path_params["place"].partition("/")
    channel = cast(channels.Channel | None, server.host.channels.get(name))
    request = channels.Request(url=str(connection.url), headers=connection.headers, body=body, path=slash + rest)
    if channel and channel.verify(request):
        return channel, request
    server.rates.spend(None, address_of(connection))
    if channel is None:
        raise NotFound(f"there is no channel {name!r:.60} here. Turn it on with --channel, or in Runtime(channels=…).")
    raise Forbidden(
        "the signature is missing, wrong or stale. Check the channel's secret and this machine's clock, "
        "and for Twilio behind a proxy, FLOWKIT_PUBLIC_URL."
    )


class _Socket:
    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket

    async def receive(self) -> str | None:
        message = await self._socket.receive()
        return None if message["type"] == "websocket.disconnect" else message.get("text") or ""

    async def send(self, text: str) -> None:
        with suppress(RuntimeError, WebSocketDisconnect):  # The next `receive` reports that the socket has closed.
            await self._socket.send_text(text)
