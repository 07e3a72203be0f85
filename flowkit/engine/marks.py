"""Telling that two calls are the same one, when a model may have written either of them its own way."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from flowkit.authoring.shapes import digest, plain_json
from flowkit.authoring.tools import Tool
from flowkit.state.snapshot import Snapshot

_MOST_KEPT = 50
_MOST_DIGITS = 100


def mark_of(tool: Tool[..., Any], typed: Mapping[str, Any]) -> str:
    """By value: "40" and 40.0 are one amount, and a default is one whether it is given or not."""
    defaults = tool.defaults
    given = {name: value for name, value in typed.items() if name not in defaults or value != defaults[name]}
    return digest([tool.name, _plain(given)])


def is_absurd(value: Any) -> bool:
    """A figure such as 1e9999999 is short to write, and endless to say."""
    if isinstance(value, Decimal):
        return not value.is_finite() or abs(value.adjusted()) > _MOST_DIGITS
    inner = _parts(value)
    return any(map(is_absurd, inner.values() if isinstance(inner, Mapping) else inner or ()))


def keep(snapshot: Snapshot, mark: str, *, by_model: bool) -> None:
    snapshot.made = dict([*snapshot.made.items(), (mark, by_model)][-_MOST_KEPT:])


def _plain(value: Any) -> Any:
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool) and not is_absurd(value):
        return str(Decimal(str(value)).normalize())
    if isinstance(inner := _parts(value), Mapping):
        return {str(key): _plain(item) for key, item in inner.items()}
    try:
        return plain_json(value) if inner is None else [_plain(item) for item in inner]
    except ValueError:
        return repr(value)


def _parts(value: Any) -> Mapping[Any, Any] | list[Any] | None:
    if isinstance(value, BaseModel):
        return dict(value)
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return value if isinstance(value, Mapping) else list(value) if isinstance(value, list | tuple) else None
