"""The desk's sign-in: a cookie that stands for a staff key, and counts only together with its CSRF token."""

import hmac
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import jwt
from starlette.requests import HTTPConnection

from flowkit.server.callers import Caller

COOKIE, HEADER = "flowkit_desk", "x-csrf-token"
LIFETIME = timedelta(hours=12)

_AUDIENCE = "flowkit desk"


class Sessions:
    def __init__(self, secret: bytes, staff_keys: Mapping[str, str]) -> None:
        # With each one's key mixed in: changing it signs them out, and the token secret alone signs nobody in.
        self._keys = {name: hmac.digest(secret, key.encode(), "sha256") for name, key in staff_keys.items()}

    def begin(self, name: str) -> tuple[str, str]:
        """The cookie's value, and the CSRF token."""
        claims = {"aud": _AUDIENCE, "exp": datetime.now(UTC) + LIFETIME, "csrf": (csrf := secrets.token_hex(16))}
        return jwt.encode(claims, self._keys[name], "HS256", {"kid": name}), csrf

    def of(self, connection: HTTPConnection) -> tuple[Caller, str] | None:
        """Whose cookie it is, and the CSRF token that must come with it."""
        if (cookie := connection.cookies.get(COOKIE)) is None:
            return None
        try:
            name = jwt.get_unverified_header(cookie)["kid"]
            claims = jwt.decode(cookie, self._keys[name], ["HS256"], {"require": ["exp", "csrf"]}, audience=_AUDIENCE)
        except (jwt.PyJWTError, LookupError, ValueError):
            return None
        return Caller.staff(name, expires_at=datetime.fromtimestamp(claims["exp"], UTC)), claims["csrf"]

    def caller_of(self, connection: HTTPConnection) -> Caller | None:
        sent = connection.headers.get(HEADER)
        found = self.of(connection) if sent else None
        return found[0] if found and sent and hmac.compare_digest(sent.encode(), found[1].encode()) else None


def is_own_page(connection: HTTPConnection) -> bool:
    """A listed origin may call the server, and still must not learn the CSRF token."""
    origin, site = connection.headers.get("origin"), connection.headers.get("sec-fetch-site")
    return site == "same-origin" or origin is None or origin.partition("://")[2] == connection.headers.get("host")
