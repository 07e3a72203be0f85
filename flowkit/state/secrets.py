"""Secret values, which are only ever stored sealed: as `{"$secret": ciphertext}`.

Sealing is deterministic within a conversation (AES-SIV), so that a tool's arguments compare equal from one turn to the
next. With no `secret_key` the key is random and never stored, and what it sealed is lost with the process.
"""

import base64
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import SecretStr

from flowkit.state.errors import InvalidInput
from flowkit.state.text import storable

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

MASK = "**********"
"""The same as pydantic prints for a `SecretStr`."""
SEALED = "$secret"

_SHORTEST_TO_SCRUB = 3


@dataclass(slots=True)
class Secrecy:
    """What a conversation must remember in order to keep its secrets masked. The field names are the stored format."""


class SecretLost(ValueError):
    def __init__(self) -> None:
        super().__init__("a secret was sealed under another secret_key, or under none before a restart")


class Vault:
    def __init__(self, key: str | bytes | None) -> None:
        if key is not None and not (isinstance(key, str | bytes) and key):
            raise InvalidInput("secret_key must be a string or bytes, and not empty. Use a long random one.")
        self._key = key.encode(errors="replace") if isinstance(key, str) else key

    @cached_property
    def cipher(self) -> "AESSIV":
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        # The salt and costs are part of the stored format.
        return AESSIV(hashlib.scrypt(self._key, salt=b"flowkit", n=2**14, r=8, p=1) if self._key else os.urandom(64))

    @contextmanager
    def serving(self, conversation_id: str) -> Iterator[None]:
        """Values become JSON in many places, so the key travels with the task rather than through them all."""
        bound_to, outer = [conversation_id.encode()], _scope.get()
        # Work that a turn left behind, such as storing a late result, still knows the secrets of that turn.
        token = _scope.set(_Scope(self, bound_to, set(outer.seen) if outer and outer.bound_to == bound_to else set()))
        try:
            yield
        finally:
            _scope.reset(token)


@dataclass(frozen=True, slots=True)
class _Scope:
    vault: Vault
    bound_to: list[bytes]
    seen: set[str] = field(default_factory=set)


_scope: ContextVar[_Scope | None] = ContextVar("flowkit_secrets", default=None)


def seal(value: Any) -> Any:
    """Plain Python data, with each `SecretStr` in it sealed."""
    if isinstance(value, dict):
        return {key: seal(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [seal(item) for item in value]
    return _close(value) if isinstance(value, SecretStr) else value


def _close(secret: SecretStr) -> dict[str, str]:
    if (scope := _scope.get()) is None:
        raise ValueError("a secret can only be stored within a conversation")
    scope.seen.add(text := secret.get_secret_value())
    # Padded, so that the ciphertext does not give away the length.
    data = storable(text).encode() + b"\1"
    data += bytes(-len(data) % 32)
    return {SEALED: base64.b64encode(scope.vault.cipher.encrypt(data, scope.bound_to)).decode()}


def unseal(data: Any) -> Any:
    """JSON with its secrets in the clear, for validation. Raises `SecretLost`."""
    return _map(data, _open, str)


def masked(data: Any) -> Any:
    """A copy of JSON that is fit to show. It also hides secrets of this turn that a tool has repeated."""
    return _map(data, lambda token: MASK, scrub)


def scrub(text: str) -> str:
    scope = _scope.get()
    for secret in sorted(scope.seen, key=len, reverse=True) if scope and scope.seen else ():
        if len(secret) >= _SHORTEST_TO_SCRUB:
            text = re.sub(rf"(?<![^\W_])(?<!\w-){re.escape(secret)}(?![^\W_])", MASK, text)
    return text


def is_secret(value: object) -> bool:
    """Whether a plain string is a secret that was opened in this turn."""
    scope = _scope.get()
    return scope is not None and isinstance(value, str) and value in scope.seen


def holds_secret(data: Any) -> bool:
    return bool(_map(data, lambda token: MASK, str) != data)


def _open(token: str) -> str:
    from cryptography.exceptions import InvalidTag

    if (scope := _scope.get()) is None:
        raise SecretLost
    try:
        text = scope.vault.cipher.decrypt(base64.b64decode(token), scope.bound_to).rstrip(b"\0")[:-1].decode()
    except (InvalidTag, ValueError, TypeError):
        raise SecretLost from None
    scope.seen.add(text)
    return text


def _map(data: Any, sealed: Callable[[str], str], text: Callable[[str], str]) -> Any:
    if isinstance(data, str):
        return text(data)
    if isinstance(data, list):
        return [_map(item, sealed, text) for item in data]
    if isinstance(data, dict):
        if SEALED in data and len(data) == 1:
            return sealed(data[SEALED])
        return {key: text(item) if type(item) is str else _map(item, sealed, text) for key, item in data.items()}
    return data
