"""What every request passes before any route: its origin, its credentials, the rate, and the size of its body."""

import asyncio
from contextlib import suppress
from urllib.parse import unquote

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flowkit.models import tracing
from flowkit.server.errors import Forbidden, TooSlow, Unauthorized, refusal
from flowkit.server.limits import address_of, check_depth
from flowkit.server.sessions import is_own_page
from flowkit.server.site import VISIT, Site, Visit
from flowkit.state.errors import TooLarge

_OPEN = ("/health", "/ready", "/openapi.json", "/widget.js", "/desk")
_ANONYMOUS, _WHO = "/v1/tokens", ("GET", "/v1/session")
_SECONDS_FOR_A_BODY = 30


class Gate:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        tracing.hide_numbers_in_request()
        scope, begun = {**scope, "path": _path(scope)}, False

        async def sending(message: Message) -> None:
            nonlocal begun
            begun = True
            await send(message)

        try:
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            if path not in _OPEN and not path.startswith("/desk/"):
                connection = HTTPConnection(scope)
                if not path.startswith("/channels/"):
                    self._check_origin(connection)
                    optional = (path == _ANONYMOUS and self._site.anonymous) or (scope.get("method"), path) == _WHO
                    if visit := await self._visit(connection, optional=optional):
                        scope[VISIT] = visit
                if scope["type"] == "http" and scope["method"] not in ("GET", "HEAD"):
                    if (body := await self._body(connection, receive)) is None:
                        return None
                    receive = _replaying(body, receive)
            await self._app(scope, receive, sending)
        except Exception as error:
            if begun:
                raise
            if scope["type"] == "websocket" and "websocket.http.response" not in scope.get("extensions", {}):
                return await send({"type": "websocket.close", "code": 1008})
            await refusal(error, self._site.store_name)(scope, receive, send)
        return None

    def _check_origin(self, connection: HTTPConnection) -> None:
        """CORS only hides an answer. This also stops a page from acting with the cookies that a host may go by."""
        if (origin := connection.headers.get("origin")) in self._site.origins or is_own_page(connection):
            return
        raise Forbidden(f"pages from {origin!r:.200} may not use this server. List that origin when it is started.")

    async def _visit(self, connection: HTTPConnection, *, optional: bool) -> Visit | None:
        access, rates, address = self._site.access, self._site.rates, address_of(connection)
        try:
            caller, session = await access.caller_of(connection)
        except Unauthorized:
            rates.spend(None, address)
            raise
        # A team behind one address must not run out by reloading the desk.
        is_reload = caller is None and connection.scope.get("method") == "GET"
        signed_in = await access.sessions.of(connection) if is_reload else None
        rates.spend(signed_in.caller if signed_in else caller, address)
        if caller is None and not optional:
            raise Unauthorized("send 'Authorization: Bearer' with a staff key or a customer's token.")
        return Visit(self._site, caller, session) if caller else None

    async def _body(self, connection: HTTPConnection, receive: Receive) -> bytes | None:
        """None if the caller has left."""
        most, body, declared = self._site.limits.body_size, bytearray(), 0
        with suppress(ValueError):
            declared = int(connection.headers.get("content-length", 0))
        try:
            async with asyncio.timeout(_SECONDS_FOR_A_BODY):
                while max(declared, len(body)) <= most:
                    if (message := await receive())["type"] == "http.disconnect":
                        return None
                    body += message.get("body", b"")
                    if not message.get("more_body") and len(body) <= most:
                        check_depth(whole := bytes(body))
                        return whole
        except TimeoutError:
            raise TooSlow(f"the body did not arrive within {_SECONDS_FOR_A_BODY} seconds. Send it again.") from None
        raise TooLarge(f"the body is over {most:,} bytes. Send less.")


def _path(scope: Scope) -> str:
    """With "/" and "%" inside an id still escaped, so that any id fits in one segment."""
    raw: bytes = scope.get("raw_path") or b""
    if b"%" not in raw:
        return str(scope["path"])
    segments = (unquote(segment) for segment in raw.partition(b"?")[0].decode("latin-1").split("/"))
    return "/".join(segment.replace("%", "%25").replace("/", "%2F") for segment in segments)


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
