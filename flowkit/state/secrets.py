"""Encrypts ("seals") secret values for storing, as `{"$secret": ciphertext}`, and masks them in whatever is shown.

A plain value that holds a secret, such as a tool's "PIN 4821 accepted", is sealed too. It keeps its masked form beside
the ciphertext, under "shown".

Sealing is deterministic within a conversation (AES-SIV), so that a tool's arguments compare equal from one turn to the
next. With no `secret_key` the key is random and never stored, and what it sealed is lost with the process.
"""

import base64
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from pydantic import SecretStr
from pydantic_core import to_jsonable_python

from flowkit.state.errors import InvalidInput
from flowkit.state.text import storable

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

MASK = "**********"
"""The mask is the same as what pydantic prints for a `SecretStr`."""
SEALED = "$secret"

_SHOWN = "shown"
_SHORTEST_TO_SCRUB = 3
_LONGEST_BY_CHANCE = 100
"""A longer secret is masked even inside a word, which saves compiling a huge regular expression for it."""
_MANY_DIGITS = re.compile(rb"[0-9](?:(?:[ ./_-]|\\[nrt]){0,5}+[0-9]){12}")
_RANDOM_ID = re.compile(r"[0-9a-f]{16}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}")


@dataclass(slots=True)
class Secrecy:
    """What a conversation must remember in order to keep its secrets masked. The field names are the stored format."""

    kind: str = ""
    """The kind of secret that the next messages may hold without a label: "pin", "password" or a card's "code"."""
    digits: int = 0
    """The length of that secret, or 0 if it has one of the usual lengths of a PIN."""
    given: bool = False
    """True if the secret has been given once, so the customer may correct it."""
    announced: bool = False
    """True if the last message ended with the secret's label, as "my PIN is" does."""
    messages_left: int = 0
    """The secret is expected for this many more messages."""
    field_name: str = ""
    """The secret field that the last message answered."""
    card_digits: int = 0
    """How many digits of an unfinished card number have come."""
    card_missing: int = 0
    card_sum: int = 0
    """The Luhn sum of the digits that have come, modulo 10."""
    card_hidden: bool = False
    """True if a part of the unfinished number has been masked, so that the rest must be too."""
    patterns: dict[str, str] = field(default_factory=dict)
    """The bot's patterns for long numbers, with the names of their fields, for processes that lack the bot's code."""


class Finder(Protocol):
    """Uses the patterns of a bot's fields to tell card numbers from ordinary values, such as order numbers."""

    def mask_cards(self, text: str) -> str: ...

    def declares(self, value: str) -> bool: ...


class SecretLost(ValueError):
    def __init__(self) -> None:
        super().__init__("a secret was sealed under another secret_key, or under none before a restart")


class Vault:
    def __init__(self, key: str | bytes | None) -> None:
        if key is not None and not (isinstance(key, str | bytes) and key):
            raise InvalidInput("secret_key must be a string or bytes, and not empty. Use a long random one.")
        self._key = key.encode(errors="replace") if isinstance(key, str) else key
        self.finder: Finder | None = None
        """This is None in a process without the bot's code, which cannot tell a card from an order number."""

    @cached_property
    def cipher(self) -> "AESSIV":
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        # The salt and costs are part of the stored format.
        return AESSIV(hashlib.scrypt(self._key, salt=b"flowkit", n=2**14, r=8, p=1) if self._key else os.urandom(64))

    @contextmanager
    def serving(self, conversation_id: str) -> Iterator[None]:
        """Let this task seal and unseal a conversation's secrets. Too many places need the key to pass it to each."""
        bound_to, outer = [conversation_id.encode()], _scope.get()
        # Work that a turn left behind, such as storing a late result, still knows the secrets of that turn.
        seen = set(outer.seen) if outer and outer.bound_to == bound_to else set()
        token = _scope.set(_Scope(self, bound_to, self.finder, seen))
        try:
            yield
        finally:
            _scope.reset(token)


@dataclass(frozen=True, slots=True)
class _Scope:
    vault: Vault
    bound_to: list[bytes]
    finder: Finder | None
    seen: set[str] = field(default_factory=set)
    """The secrets that this turn has sealed or unsealed."""
    embedded: set[str] = field(default_factory=set)
    """The secrets in `seen` that the flow holds in plain values, which a template would print."""


_scope: ContextVar[_Scope | None] = ContextVar("flowkit_secrets", default=None)


@contextmanager
def apart() -> Iterator[None]:
    """Hide the turn's known secrets for the block, so that the block seals the same things in every turn."""
    outer = _scope.get()
    inner = outer and _Scope(outer.vault, outer.bound_to, None)
    token = _scope.set(inner)
    try:
        yield
    finally:
        _scope.reset(token)
        if outer and inner:
            outer.seen.update(inner.seen)
            outer.embedded.update(inner.embedded)


def learn(*secrets: str) -> None:
    """Treat plain strings as secrets for the rest of the turn."""
    if scope := _scope.get():
        scope.seen.update(secrets)
        scope.embedded.update(secrets)


def may_need_sealing(json_text: bytes) -> bool:
    """Return True if a value's JSON may hold a secret. This quick test rules out nearly every value."""
    scope = _scope.get()
    return scope is not None and bool(scope.seen or (scope.finder and _MANY_DIGITS.search(json_text)))


def seal(value: Any) -> Any:
    """Return plain Python data in which each `SecretStr`, and each string that holds a secret, is sealed."""
    if isinstance(value, dict):
        if _is_sealed(value):
            return value
        sealed = {key: seal(item) for key, item in value.items()}
        if any(isinstance(key, str) and scrub(key) != key for key in value):
            return _seal_plain(to_jsonable_python(sealed))
        return sealed
    if isinstance(value, list | tuple | set | frozenset):
        return [seal(item) for item in value]
    if isinstance(value, SecretStr):
        token = _encrypt(text := value.get_secret_value())
        _required_scope().seen.add(text)
        return {SEALED: token}
    if isinstance(value, str) and not isinstance(value, Enum) and scrub(value) != value:
        return _seal_plain(str(value))
    if type(value) is int and (scope := _scope.get()) and value >= 100 and str(value) in scope.embedded:
        return _seal_plain(value)
    return value


def seal_text(text: str) -> dict[str, str]:
    """Encrypt a whole message. Unlike `seal`, this does not cause the same text to be masked elsewhere."""
    return {SEALED: _encrypt(text)}


def unseal_text(sealed: dict[str, str]) -> str:
    """Decrypt a sealed text, or raise `SecretLost`."""
    from cryptography.exceptions import InvalidTag

    token = sealed[SEALED]
    if (scope := _scope.get()) is None:
        raise SecretLost
    try:
        return scope.vault.cipher.decrypt(base64.b64decode(token), scope.bound_to).rstrip(b"\0")[:-1].decode()
    except (InvalidTag, ValueError, TypeError):
        raise SecretLost from None


def unseal(data: Any) -> Any:
    """Return JSON with its secrets decrypted, for validation, or raise `SecretLost`."""
    return _map(data, _open, str)


def masked(data: Any) -> Any:
    """Return a copy of JSON that is fit to show: sealed values, card numbers and this turn's secrets are masked."""
    return _map(data, lambda sealed: sealed.get(_SHOWN, MASK), scrub)


def as_shown(data: Any) -> Any:
    """Return JSON with each sealed plain value in its masked form. A sealed `SecretStr` stays. This needs no key."""
    return _map(data, lambda sealed: sealed.get(_SHOWN, sealed), str)


def scrub(text: str) -> str:
    """Mask card numbers and the secrets of this turn."""
    scope = _scope.get()
    if scope is None:
        return text
    text = scope.finder.mask_cards(text) if scope.finder else text
    return _without(text, scope.seen, scope) if scope.seen else text


def scrub_reply(text: str) -> str:
    """Mask the secrets that plain values have brought into the bot's words.

    An amount that merely equals the PIN stays, as the customer must see what they agree to.
    """
    scope = _scope.get()
    if scope is None or not scope.embedded:
        return text
    return _without(scope.finder.mask_cards(text) if scope.finder else text, scope.embedded, scope)


def is_secret(value: object) -> bool:
    """Return True if a value is a string that this turn knows to be a secret."""
    scope = _scope.get()
    return scope is not None and isinstance(value, str) and value in scope.seen


def holds_secret(data: Any) -> bool:
    return bool(_map(data, lambda sealed: MASK, str) != data)


def _without(text: str, secrets: set[str], scope: _Scope) -> str:
    finder = scope.vault.finder

    def mask(match: re.Match[str]) -> str:
        before = re.search(r"[\w-]*$", match.string[max(match.start() - 40, 0) : match.start()])
        after = re.match(r"[\w-]*", match.string[match.end() : match.end() + 40])
        word = f"{before[0] if before else ''}{match[0]}{after[0] if after else ''}"
        # A short PIN may occur by chance in an id.
        by_chance = word != match[0] and len(match[0]) <= 8
        is_an_id = by_chance and (_RANDOM_ID.search(word) or (finder and finder.declares(word)))
        return match[0] if is_an_id else MASK

    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) < _SHORTEST_TO_SCRUB or secret not in text:
            continue
        if len(secret) > _LONGEST_BY_CHANCE:
            text = text.replace(secret, MASK)
        elif len(secret) < 4 or secret.isalpha():
            text = re.sub(rf"(?<![^\W_])(?<!\w-){re.escape(secret)}(?![^\W_])", MASK, text)
        elif secret.isdigit():
            text = re.sub(rf"(?<!\d)(?<!\d[.-]){secret}(?!\d|[.-]\d\d?(?!\d))", mask, text)
        else:
            text = re.sub(re.escape(secret), mask, text)
    return text


def _seal_plain(value: Any) -> dict[str, Any]:
    """Seal a plain value. The ciphertext also lists the secrets in it, so that a later turn can mask just those."""
    if isinstance(value, dict):
        shown: Any = {scrub(key): masked(item) for key, item in value.items()}
        secrets = {secret for key in value for secret in _masked_parts(key, scrub(key))}
    else:
        shown = scrub(str(value))
        secrets = set(_masked_parts(str(value), shown))
    learn(*secrets)
    return {SEALED: _encrypt(json.dumps([value, sorted(secrets)])), _SHOWN: shown}


def _masked_parts(text: str, shown: str) -> Iterator[str]:
    """Yield the parts of a text that the masks in `shown` stand for."""
    first, *others = shown.split(MASK)
    position = len(first)
    for count, kept in enumerate(others, 1):
        end = len(text) - len(kept) if count == len(others) else text.find(kept, position + 1)
        # A gap such as a space may also occur inside the secret, which is then learnt in parts.
        if end > position and (part := text[position:end]) != MASK:
            yield part
        position = max(end, position) + len(kept)


def _open(sealed: dict[str, Any]) -> Any:
    text = unseal_text(sealed)
    if _SHOWN not in sealed:
        _required_scope().seen.add(text)
        return text
    value, secrets = json.loads(text)
    learn(*secrets)
    return unseal(value)


def _required_scope() -> _Scope:
    if (scope := _scope.get()) is None:
        raise ValueError("a secret can only be stored within a conversation")
    return scope


def _encrypt(text: str) -> str:
    scope = _required_scope()
    # The text is padded, so that the ciphertext does not give away the length.
    data = storable(text).encode() + b"\1"
    data += bytes(-len(data) % 32)
    return base64.b64encode(scope.vault.cipher.encrypt(data, scope.bound_to)).decode()


def _is_sealed(data: dict[Any, Any]) -> bool:
    return SEALED in data and len(data) == 1 + (_SHOWN in data)


def _map(data: Any, sealed: Callable[[dict[str, Any]], Any], text: Callable[[str], str]) -> Any:
    if isinstance(data, str):
        return text(data)
    if isinstance(data, list):
        return [_map(item, sealed, text) for item in data]
    if isinstance(data, dict):
        if _is_sealed(data):
            return sealed(data)
        return {key: text(item) if type(item) is str else _map(item, sealed, text) for key, item in data.items()}
    return data
