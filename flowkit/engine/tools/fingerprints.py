"""Tells whether two tool calls are the same, even if a model has written their arguments differently."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from flowkit.authoring.shapes import digest, plain_json
from flowkit.authoring.tools import Tool
from flowkit.state.secrets import masked
from flowkit.state.snapshot import Intent, Snapshot

_MOST_KEPT = 50
_MOST_IDS = 10
_MOST_DIGITS = 100
_CODE = re.compile(r"\b[A-Za-z]{1,6}-?\d[\w-]{0,40}")


def fingerprint_of(tool: Tool[..., Any], typed: Mapping[str, Any]) -> str:
    """Hash a call by its typed values, so that 40 equals 40.0, and a default equals an argument that is left out."""
    defaults = tool.defaults
    given = {name: value for name, value in typed.items() if name not in defaults or value != defaults[name]}
    return digest([tool.name, _plain(given)])


def may_be_the_same(typed: Any, other: Any) -> bool:
    """Return True if a call could repeat an earlier one to the same tool, judging by their arguments and answers.

    A customer who tries again may give another reason or amount. So calls are only taken to be about different things
    when they name ids, and have none in common.
    """
    ids = set(map(_folded, ids_in(typed)))
    return not ids or any(_folded(value) in ids for _, value in _leaves("", other))


def ids_in(data: Any) -> list[str]:
    return [str(value) for name, value in _leaves("", data) if _is_id(name, value)]


def names_other_ids(snapshot: Snapshot, text: str) -> bool:
    """Return True if a text has an id, such as "AB-1234", that is in no recent effect's arguments or result."""
    known = " ".join(snapshot.acted_on).casefold()
    return any(code.casefold() not in known for code in _CODE.findall(text))


def is_absurd(value: Any) -> bool:
    """Return True if a value holds a decimal such as 1e9999999, which is short to write but far too long to print."""
    if isinstance(value, Decimal):
        return not value.is_finite() or abs(value.adjusted()) > _MOST_DIGITS
    inner = _parts(value)
    return any(map(is_absurd, inner.values() if isinstance(inner, Mapping) else inner or ()))


def keep(snapshot: Snapshot, intent: Intent, result: Any, *, by_model: bool) -> None:
    """Record a successful effect's fingerprint and ids, against which a model's calls and claims are checked."""
    snapshot.made = dict([*snapshot.made.items(), (intent.fingerprint, by_model)][-_MOST_KEPT:])
    snapshot.effects = [*dict.fromkeys([*snapshot.effects, intent.fingerprint])][-_MOST_KEPT:]
    ids = ids_in(masked([intent.arguments, result]))[:_MOST_IDS]
    snapshot.acted_on = [*dict.fromkeys([*snapshot.acted_on, *ids])][-_MOST_KEPT:]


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


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if (inner := _parts(value)) is None:
        yield name, value
    else:
        for key, item in inner.items() if isinstance(inner, Mapping) else ((name, item) for item in inner):
            yield from _leaves(str(key), item)


def _folded(value: Any) -> str:
    return "".join(filter(str.isalnum, str(value).casefold()))


def _is_id(name: str, value: Any) -> bool:
    if isinstance(value, str):
        return re.fullmatch(r"(?=.*[\d@])\S{2,100}", value[:101]) is not None and not re.fullmatch(r"\d+\.\d+", value)
    return isinstance(value, UUID) or (type(value) is int and name.lower().endswith(("id", "number")))
