"""The desk's sign-in: a cookie that stands for a staff key, and counts only together with its CSRF token."""

import asyncio
import hmac
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from weakref import WeakValueDictionary

import jwt
from starlette.requests import HTTPConnection

from flowkit.server.callers import Caller
from flowkit.server.kept import Kept
from flowkit.state.errors import NotReady, StoreError

COOKIE, HEADER = "flowkit_desk", "x-csrf-token"
LIFETIME = timedelta(hours=12)

_AUDIENCE = "flowkit desk"
_SECONDS_BETWEEN_CHECKS = 1.0


@dataclass(frozen=True, slots=True)
class Session:
    caller: Caller
    csrf_token: str
    """It is random, and signed into the cookie, so it also serves as the session's id."""


class Sessions:
    def __init__(self, secret: bytes, staff_keys: Mapping[str, str], kept: Kept) -> None:
        self._kept = kept
        self._ended: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        """For each session that has a stream open in this process."""
        # With each one's key mixed in: changing it signs them out, and the token secret alone signs nobody in.
        self._keys = {name: hmac.digest(secret, key.encode(), "sha256") for name, key in staff_keys.items()}

    def begin(self, name: str) -> tuple[str, str]:
        """The cookie's value, and the CSRF token."""
        claims = {"aud": _AUDIENCE, "exp": datetime.now(UTC) + LIFETIME, "csrf": (csrf := secrets.token_hex(16))}
        return jwt.encode(claims, self._keys[name], "HS256", {"kid": name}), csrf

    async def end(self, session: Session) -> None:
        await self._kept.sign_out(session.csrf_token)
        if ended := self._ended.get(session.csrf_token):
            ended.set()

    async def has_ended(self, session: Session) -> bool:
        return await self._kept.is_signed_out(session.csrf_token)

    async def wait_for_end(self, session: Session) -> None:
        """Return at once when it signs out through this process, and within a second when through another."""
        ended = self._ended.setdefault(session.csrf_token, asyncio.Event())
        while not ended.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_BETWEEN_CHECKS):
                    await ended.wait()
            with suppress(StoreError, NotReady):  # The stream reads the same store, and reports that itself.
                if not ended.is_set() and await self.has_ended(session):
                    ended.set()

    async def of(self, connection: HTTPConnection) -> Session | None:
        """Return the session of the request's cookie, unless it has expired or signed out."""
        if (cookie := connection.cookies.get(COOKIE)) is None:
            return None
        try:
            name = jwt.get_unverified_header(cookie)["kid"]
            claims = jwt.decode(cookie, self._keys[name], ["HS256"], {"require": ["exp", "csrf"]}, audience=_AUDIENCE)
        except (jwt.PyJWTError, LookupError, ValueError):
            return None
        session = Session(Caller.staff(name, expires_at=datetime.fromtimestamp(claims["exp"], UTC)), claims["csrf"])
        return None if await self.has_ended(session) else session

    async def with_csrf_token(self, connection: HTTPConnection) -> Session | None:
        """Return the session only if the request also has its CSRF token."""
        if not ((sent := connection.headers.get(HEADER)) and (session := await self.of(connection))):
            return None
        return session if hmac.compare_digest(sent.encode(), session.csrf_token.encode()) else None


def is_own_page(connection: HTTPConnection) -> bool:
    """A listed origin may call the server, and still must not learn the CSRF token."""
    origin, site = connection.headers.get("origin"), connection.headers.get("sec-fetch-site")
    return site == "same-origin" or origin is None or origin.partition("://")[2] == connection.headers.get("host")
