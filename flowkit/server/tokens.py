"""Customers' tokens: JSON Web Tokens signed with HS256, which a back end in any language can make."""

import os
from datetime import UTC, datetime, timedelta

import jwt

from flowkit.server.callers import Caller
from flowkit.server.errors import Unauthorized
from flowkit.state.errors import InvalidInput

LIFETIME, LONGEST = timedelta(days=1), timedelta(days=90)
SHORTEST_SECRET = 32

_AUDIENCE = "flowkit"


def customer_token(
    conversation_id: str, *, user_id: str | None = None, expires: timedelta = LIFETIME, secret: str | None = None
) -> str:
    """A token for one conversation. `secret` is the server's `token_secret`, by default FLOWKIT_TOKEN_SECRET."""
    if (key := signing_key(secret)) is None:
        raise InvalidInput("there is no secret to sign with. Pass one, or set FLOWKIT_TOKEN_SECRET as the server does.")
    return sign(key, conversation_id, user_id, expires)[0]


def signing_key(secret: str | None) -> bytes | None:
    secret = (os.environ.get("FLOWKIT_TOKEN_SECRET") or None) if secret is None else secret
    if secret is not None and not (isinstance(secret, str) and len(secret) >= SHORTEST_SECRET):
        raise InvalidInput(
            f"the token secret must be a string of {SHORTEST_SECRET} characters or more. Use a random one."
        )
    return None if secret is None else secret.encode(errors="replace")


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


def verify(key: bytes, token: str) -> Caller:
    try:
        claims = jwt.decode(token, key, ["HS256"], {"require": ["exp", "conversation_id"]}, audience=_AUDIENCE)
        until = datetime.fromtimestamp(claims["exp"], UTC)
        return Caller.customer(conversation_id=claims["conversation_id"], user_id=claims.get("sub"), expires_at=until)
    except jwt.ExpiredSignatureError:
        raise Unauthorized("the token has expired. Get a new one.") from None
    except (jwt.PyJWTError, InvalidInput, ValueError, TypeError, OverflowError, OSError):
        raise Unauthorized("that is neither a staff key nor a customer's token for this server.") from None
