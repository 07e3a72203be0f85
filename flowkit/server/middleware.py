"""This middleware checks a request's origin, credentials, rate and body size before any route sees it."""

import asyncio
from contextlib import suppress
from urllib.parse import unquote

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flowkit.models import tracing
from flowkit.server.auth import is_own_page
from flowkit.server.context import CONTEXT, RequestContext, ServerState
from flowkit.server.errors import Forbidden, TooSlow, Unauthorized, error_response
from flowkit.server.limits import address_of, check_depth
from flowkit.state.errors import TooLarge

_PUBLIC_PATHS = ("/health", "/ready", "/openapi.json", "/widget.js", "/desk")
_SECONDS_FOR_A_BODY = 30


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, server: ServerState) -> None:
        self._app, self._server = app, server

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        tracing.hide_numbers_in_request()
        scope, begun = {**scope, "path": _path(scope)}, False

        async def send_and_note(message: Message) -> None:
            nonlocal begun
            begun = True
            await send(message)

        try:
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            if path not in _PUBLIC_PATHS and not path.startswith("/desk/"):
                connection = HTTPConnection(scope)
                if not path.startswith("/channels/"):
                    self._check_origin(connection)
                    is_session_read = (scope.get("method"), path) == ("GET", "/v1/session")
                    optional = is_session_read or (path == "/v1/tokens" and self._server.anonymous)
                    if context := await self._authenticate(connection, optional=optional):
                        scope[CONTEXT] = context
                if scope["type"] == "http" and scope["method"] not in ("GET", "HEAD"):
                    if (body := await self._body(connection, receive)) is None:
                        return None
                    receive = _replaying(body, receive)
            await self._app(scope, receive, send_and_note)
        except Exception as error:
            if begun:
                raise
            if scope["type"] == "websocket" and "websocket.http.response" not in scope.get("extensions", {}):
                return await send({"type": "websocket.close", "code": 1008})
            await error_response(error, self._server.host.store_name)(scope, receive, send)
        return None

    def _check_origin(self, connection: HTTPConnection) -> None:
        """Refuse a foreign origin. CORS only hides the response, so a page could still act with a user's cookies."""
        if (origin := connection.headers.get("origin")) in self._server.origins or is_own_page(connection):
            return
        raise Forbidden(f"pages from {origin!r:.200} may not use this server. List that origin when it is started.")

    async def _authenticate(self, connection: HTTPConnection, *, optional: bool) -> RequestContext | None:
        auth, rates, address = self._server.auth, self._server.rates, address_of(connection)
        try:
            caller, session = await auth.caller_of(connection)
        except Unauthorized:
            rates.spend(None, address)
            raise
        # A reload of the desk counts against its operator, so that a team does not use up its address's allowance.
        is_reload = caller is None and connection.scope.get("method") == "GET"
        signed_in = await auth.sessions.of(connection) if is_reload else None
        rates.spend(signed_in.caller if signed_in else caller, address)
        if caller is None and not optional:
            raise Unauthorized("send 'Authorization: Bearer' with a staff key or a customer's token.")
        return RequestContext(self._server, caller, session, connection.headers.get("accept", "")) if caller else None

    async def _body(self, connection: HTTPConnection, receive: Receive) -> bytes | None:
        """Read the whole body within the limits. Return None if the client disconnects first."""
        most, body, declared = self._server.limits.body_size, bytearray(), 0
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
    """Return the decoded path with "/" and "%" still escaped in each segment, so that any id fits in one segment."""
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
