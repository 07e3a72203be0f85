"""Customers' tokens: JSON Web Tokens signed with HS256, which a back end in any language can make."""

import hashlib
import os
import re
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import jwt

from flowkit.server.callers import Caller
from flowkit.server.errors import Unauthorized
from flowkit.server.kept import Kept
from flowkit.server.keys import LONG_KEY, TemporaryKey, check_strength
from flowkit.state.errors import InvalidInput

LIFETIME, LONGEST = timedelta(days=1), timedelta(days=90)

_AUDIENCE = "flowkit"
_NEW_ID = re.compile("web-[0-9a-f]{16}")


class Tokens:
    """One server's signing and checking of tokens.

    A token secret signs them all. Without one, a secret in the store signs anonymous customers' tokens, and a key
    derived from the staff keys signs those that staff ask for. Somebody who reads the store then cannot forge a token
    for a user, and an anonymous token gives nothing to test guesses at a staff key against. With no lasting staff key
    either, the store's secret signs them all.
    """

    def __init__(self, secret: str | None, staff_keys: Mapping[str, str], kept: Kept) -> None:
        self._secret, self._kept = signing_key(secret), kept
        self.configured_key = self._secret or _derived(staff_keys)
        self._verify = lru_cache(maxsize=4096)(_verify)

    async def key(self, *, anonymous: bool) -> bytes:
        return (self._secret if anonymous else self.configured_key) or await self._kept.ensure_token_secret()

    async def verify(self, token: str) -> Caller | None:
        """Return None if it is not a token of this server. An expired one raises Unauthorized."""
        if token.count(".") != 2:
            return None
        if self.configured_key and (caller := self._verify(self.configured_key, token)):
            return caller
        stored = None if self._secret else await self._kept.token_secret()
        if not (stored and (caller := self._verify(stored, token))):
            return None
        is_anonymous = caller.user_id is None and _NEW_ID.fullmatch(caller.conversation_id or "")
        return caller if is_anonymous or not self.configured_key else None


def new_conversation_id() -> str:
    return f"web-{secrets.token_hex(8)}"


def customer_token(
    conversation_id: str, *, user_id: str | None = None, expires: timedelta = LIFETIME, secret: str | None = None
) -> str:
    """A token for one conversation. `secret` is the server's `token_secret`, by default FLOWKIT_TOKEN_SECRET."""
    if (key := signing_key(secret)) is None:
        raise InvalidInput("there is no secret to sign with. Pass one, or set FLOWKIT_TOKEN_SECRET as the server does.")
    return sign(key, conversation_id, user_id, expires)[0]


def signing_key(secret: str | None) -> bytes | None:
    secret = (os.environ.get("FLOWKIT_TOKEN_SECRET") or None) if secret is None else secret
    if secret is None:
        return None
    if not isinstance(secret, str):
        raise InvalidInput(f"the token secret must be a string of {LONG_KEY} characters or more. Use a random one.")
    check_strength("the token secret", secret, LONG_KEY)
    return secret.encode(errors="replace")


def sign(key: bytes, conversation_id: str, user_id: str | None, expires: timedelta) -> tuple[str, datetime]:
    if not (isinstance(expires, timedelta) and timedelta() < expires <= LONGEST):
        raise InvalidInput(f"a token expires after a timedelta of up to {LONGEST.days} days, not {expires!r:.60}.")
    Caller.customer(conversation_id=conversation_id or "", user_id=user_id)
    until = (datetime.now(UTC) + expires).replace(microsecond=0)
    claims = {
        "aud": _AUDIENCE,
        "conversation_id": conversation_id,
        "exp": until,
        **({"sub": user_id} if user_id else {}),
    }
    return jwt.encode(claims, key, "HS256"), until


def _verify(key: bytes, token: str) -> Caller | None:
    try:
        claims = jwt.decode(token, key, ["HS256"], {"require": ["exp", "conversation_id"]}, audience=_AUDIENCE)
        until = datetime.fromtimestamp(claims["exp"], UTC)
        return Caller.customer(conversation_id=claims["conversation_id"], user_id=claims.get("sub"), expires_at=until)
    except jwt.ExpiredSignatureError:
        raise Unauthorized("the token has expired. Get a new one.") from None
    except (jwt.PyJWTError, InvalidInput, ValueError, TypeError, OverflowError, OSError):
        return None


def _derived(staff_keys: Mapping[str, str]) -> bytes | None:
    """Return the same key in every process. It is slow to make, as a token lets its holder test guesses at it."""
    if not (lasting := sorted(key for key in staff_keys.values() if not isinstance(key, TemporaryKey))):
        return None
    return hashlib.scrypt("\n".join(lasting).encode(), salt=b"flowkit tokens", n=2**14, r=8, p=1)
