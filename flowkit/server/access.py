"""From a request's credentials to its caller."""

import hashlib
import inspect
import os
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime

from starlette.requests import HTTPConnection

from flowkit.server.callers import Caller
from flowkit.server.errors import Unauthorized
from flowkit.server.kept import Kept
from flowkit.server.limits import Rates, address_of
from flowkit.server.sessions import Session, Sessions
from flowkit.server.tokens import Tokens
from flowkit.state.errors import InvalidInput

Authenticate = Callable[[HTTPConnection], Caller | Awaitable[Caller | None] | None]

PROTOCOL = "flowkit"
"""The WebSocket subprotocol. A browser can set no header there, so it offers "bearer.TOKEN" beside this."""

_LONGEST_CREDENTIAL = 4096
_MOST_KNOWN = 10_000


class Access:
    def __init__(
        self,
        staff_keys: Mapping[str, str],
        token_secret: str | None,
        own: Authenticate | None,
        kept: Kept,
        rates: Rates,
    ) -> None:
        if own is not None and not callable(own):
            raise InvalidInput(f"authenticate must be a function, not {type(own).__name__}.")
        self._own, self._rates = own, rates
        self.staff_names = [] if own else sorted(staff_keys)
        """Empty if the host's own sign-in may name others."""
        # By digest, so that the time of a look-up says nothing about a key.
        self._staff = {_digest(key): Caller.staff(name) for name, key in staff_keys.items()}
        self._known: dict[tuple[str, bytes], None] = {}
        """Each address and right key that have come together, oldest first."""
        self.tokens = Tokens(token_secret, staff_keys, kept)
        self.key = self.tokens.configured_key or os.urandom(64)
        """For digests that go into the store. It is never the store's own secret, which would not hide them there."""
        self.sessions = Sessions(self.tokens.configured_key or b"", staff_keys, kept)

    async def caller_of(self, connection: HTTPConnection) -> tuple[Caller | None, Session | None]:
        """Return the caller, if it offers credentials, and its desk session, if any. Bad ones raise Unauthorized."""
        if self._own:
            found = self._own(connection)
            if (caller := await found if inspect.isawaitable(found) else found) is not None:
                if not isinstance(caller, Caller):
                    raise TypeError("authenticate must return a Caller or None")
                return _unexpired(caller), None
        if (credential := _credential(connection)) is not None:
            return await self._bearer(credential, address_of(connection)), None
        session = await self.sessions.with_csrf_token(connection)
        return session.caller if session else None, session

    async def _bearer(self, credential: str, address: str) -> Caller:
        digest = _digest(credential)
        if (address, digest) in self._known:
            return self._staff[digest]
        if customer := await self.tokens.verify(credential[:_LONGEST_CREDENTIAL]):
            return _unexpired(customer)
        # The wait comes before the comparison. If only wrong keys waited, a guesser would not stay for the answer.
        await self._rates.wait_to_try_a_key(address)
        if digest not in self._staff:
            raise Unauthorized("that is neither a staff key nor a customer's token for this server.")
        self._known[address, digest] = None
        if len(self._known) > _MOST_KNOWN:
            del self._known[next(iter(self._known))]
        return self._staff[digest]

    def is_key(self, connection: HTTPConnection, caller: Caller) -> bool:
        """Whether a caller has come with their own staff key."""
        return self._staff.get(_digest(_credential(connection) or "")) == caller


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
