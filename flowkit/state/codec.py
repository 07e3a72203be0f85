"""Encodes stored records as versioned JSON, and decodes them."""

from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from flowkit.state.errors import StoreDamaged, StoreTooNew

FORMAT = 2
"""The version that is written into each record, so that an older process refuses a record that it cannot read."""

_T = TypeVar("_T")
_HEAD = f'{{"v":{FORMAT},"data":'
_FIRST_HEAD = '{"v":1,"data":'  # Format 2 only added fields, so format 1 needs no converting.
_ADAPTERS: dict[type, TypeAdapter[Any]] = {}


def adapter(kind: type) -> TypeAdapter[Any]:
    """Return the type's pydantic adapter. It is built on first use, to keep importing fast."""
    if kind not in _ADAPTERS:
        _ADAPTERS[kind] = TypeAdapter(kind)
    return _ADAPTERS[kind]


def encode(record: object) -> str:
    data = adapter(record.__class__).serializer.to_json(record, exclude_defaults=True, by_alias=True)
    return f"{_HEAD}{data.decode()}}}"


def is_format_1(text: str) -> bool:
    return text.startswith(_FIRST_HEAD)


def decode(kind: type[_T], text: object, what: str) -> _T:
    """Decode a record, or raise StoreTooNew or StoreDamaged. `what` names the record in the error message."""
    if isinstance(text, str) and text.startswith((_HEAD, _FIRST_HEAD)) and text.endswith("}"):
        try:
            record: _T = adapter(kind).validator.validate_json(text[len(_HEAD) : -1])
        except ValidationError:
            pass  # The error is dropped, because its message would quote what the customer wrote.
        else:
            return record
    elif isinstance(text, str) and text.startswith('{"v":'):
        version = text[5:15].partition(",")[0]
        if version.isdecimal() and int(version) > FORMAT:
            raise StoreTooNew(f"{what} was written by a newer flowkit (format {version}). Upgrade flowkit-agents.")
    raise StoreDamaged(f"{what} is damaged and was left as it is. Restore the store from a backup.")
