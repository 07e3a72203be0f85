"""From a request's credentials to its caller."""

import hashlib
import inspect
import os
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from functools import lru_cache, partial

from starlette.requests import HTTPConnection

from flowkit.server import tokens
from flowkit.server.callers import Caller
from flowkit.server.errors import Unauthorized
from flowkit.server.sessions import Sessions
from flowkit.state.errors import InvalidInput

Authenticate = Callable[[HTTPConnection], Caller | Awaitable[Caller | None] | None]

PROTOCOL = "flowkit"
"""The WebSocket subprotocol. A browser can set no header there, so it offers "bearer.TOKEN" beside this."""

_LONGEST_CREDENTIAL = 4096


class Access:
    def __init__(self, staff_keys: Mapping[str, str], token_secret: str | None, own: Authenticate | None) -> None:
        if own is not None and not callable(own):
            raise InvalidInput(f"authenticate must be a function, not {type(own).__name__}.")
        self._own = own
        self.staff_names = [] if own else sorted(staff_keys)
        """Empty if the host's own sign-in may name others."""
        # By digest, so that the time of a look-up says nothing about a key.
        self._staff = {_digest(key): Caller.staff(name) for name, key in staff_keys.items()}
        if len(self._staff) < len(staff_keys):
            raise InvalidInput("two staff keys are the same, so nobody could tell who acted. Give each name its own.")
        self.key = tokens.signing_key(token_secret) or _derived(staff_keys)
        self.sessions = Sessions(self.key, staff_keys)
        self._verify = lru_cache(maxsize=4096)(partial(tokens.verify, self.key))

    async def caller_of(self, connection: HTTPConnection) -> Caller | None:
        """None if it offers no credentials. Raises Unauthorized for bad ones."""
        if self._own:
            found = self._own(connection)
            if (caller := await found if inspect.isawaitable(found) else found) is not None:
                if not isinstance(caller, Caller):
                    raise TypeError("authenticate must return a Caller or None")
                return _unexpired(caller)
        if (credential := _credential(connection)) is None:
            return self.sessions.caller_of(connection)
        return self._staff.get(_digest(credential)) or _unexpired(self._verify(credential[:_LONGEST_CREDENTIAL]))

    def is_key(self, connection: HTTPConnection, caller: Caller) -> bool:
        """Whether a caller has come with their own staff key."""
        return self._staff.get(_digest(_credential(connection) or "")) == caller


def staff_keys_from(given: Mapping[str, str] | None) -> dict[str, str]:
    """By name. With none given, those of FLOWKIT_STAFF_KEY and FLOWKIT_STAFF_KEYS."""
    if given is None:
        pairs = [pair.partition("=") for pair in os.environ.get("FLOWKIT_STAFF_KEYS", "").split(",") if pair.strip()]
        pairs += [("staff", "=", key)] if (key := os.environ.get("FLOWKIT_STAFF_KEY", "").strip()) else []
        given = {name.strip(): key.strip() for name, _, key in pairs}
        if len(given) < len(pairs) or not all((*given, *given.values())):
            raise InvalidInput("FLOWKIT_STAFF_KEYS must be like 'ana=KEY,bo=KEY', with each name once.")
    if not isinstance(given, Mapping):
        raise InvalidInput("staff_keys must be a dict of keys by name, as in {'ana': KEY}.")
    if not all(isinstance(k, str) and k.isascii() and k.isprintable() and k and " " not in k for k in given.values()):
        raise InvalidInput(
            "a staff key must be printable ASCII with no spaces, to fit a header. Use a long random one."
        )
    return dict(given)


def _credential(connection: HTTPConnection) -> str | None:
    if (header := connection.headers.get("authorization")) is not None:
        scheme, _, credential = header.strip().partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthorized("the Authorization header must be 'Bearer', then a staff key or a customer's token.")
        return credential.strip()
    offered: list[str] = connection.scope.get("subprotocols") or []
    return next((one.removeprefix("bearer.") for one in offered if one.startswith("bearer.")), None)


def _unexpired(caller: Caller) -> Caller:
    if caller.expires_at and caller.expires_at <= datetime.now(UTC):
        raise Unauthorized("the token has expired. Get a new one.")
    return caller


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()


def _derived(staff_keys: Mapping[str, str]) -> bytes:
    """The same in every process that has the same keys. It is slow to make, as each token is a test of a guess."""
    if not staff_keys:
        return os.urandom(64)
    return hashlib.scrypt("\n".join(sorted(staff_keys.values())).encode(), salt=b"flowkit tokens", n=2**14, r=8, p=1)
