"""Defines a vendor's HTTP request as a channel sees it, with helpers to parse it and to check its signature."""

import hmac
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import parse_qsl

from flowkit.state.errors import InvalidInput

_TOLERANCE_SECONDS = 300

_MOST_FIELDS = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    url: str
    """The URL as this server got it. Behind a proxy, it differs from the URL that the vendor called."""
    headers: Mapping[str, str]
    """The header names are in lower case."""
    body: bytes = b""
    path: str = ""
    """The part of the path after `/channels/NAME`, such as "/status"."""

    def json(self) -> dict[str, Any]:
        return json_object(self.body)

    def form(self) -> dict[str, str]:
        return dict(form_fields(self.body))


@dataclass(frozen=True, slots=True)
class Response:
    text: str = ""
    media_type: str = "text/plain"


class Socket(Protocol):
    async def receive(self) -> str | None:
        """Return the next text message, or None once the socket has closed."""

    async def send(self, text: str) -> None: ...


def json_object(text: str | bytes) -> dict[str, Any]:
    try:
        if isinstance(data := json.loads(text), dict):
            return data
    except (ValueError, RecursionError):
        pass
    raise InvalidInput("the body is not a JSON object. Check that this URL is set for the right service.")


def form_fields(body: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(body.decode(errors="replace"), keep_blank_values=True, max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise InvalidInput(f"the form has more than {_MOST_FIELDS:,} fields.") from None


def value_at(data: object, *path: str | int) -> Any:
    """Return the value at a path in a vendor's JSON, or None if any step is missing or of another type."""
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        else:
            data = data[step] if isinstance(data, list) and isinstance(step, int) and step < len(data) else None
    return data


def text_at(data: object, *path: str | int) -> str:
    return str(found) if isinstance(found := value_at(data, *path), str | int) else ""


def same_signature(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def is_signed(content: bytes, timestamp: str, secret: str, signature: str, *, prefix: str) -> bool:
    """Return True if the signature is the content's HMAC, and the Unix time is recent by the machine's own clock."""
    readable = timestamp.isascii() and timestamp.isdigit() and len(timestamp) < 13
    is_fresh = readable and abs(time.time() - int(timestamp)) <= _TOLERANCE_SECONDS
    return is_fresh and same_signature(signature, prefix + hmac.digest(secret.encode(), content, "sha256").hex())
