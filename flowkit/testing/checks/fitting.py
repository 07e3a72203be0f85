"""Whether a value of one type can fill a parameter of another.

Values travel as JSON and pydantic converts what it can, so this asks the parameter's own validator, with a specimen.
"""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Literal, get_args, get_origin
from uuid import UUID

from pydantic import RootModel, SecretStr, ValidationError
from pydantic_core import ErrorDetails

from flowkit.authoring.shapes import Shape, plain_json
from flowkit.testing.checks.introspection import element, fields_of, members, values_of

_SPECIMENS: dict[object, Any] = {
    str: "text",
    SecretStr: "text",
    int: 1,
    float: 1.5,
    Decimal: "1.5",
    date: "2025-03-03",
    time: "10:30:00",
    datetime: "2025-03-03T10:30:00Z",
    timedelta: "PT1H",
    UUID: "12345678-1234-4234-8234-123456789abc",
}
_ALL_ALIKE = (date, time, datetime, timedelta, UUID)
_DEEPEST = 4


def refuses(wanted: Shape, value: Any) -> bool:
    try:
        return bool(_errors(wanted, plain_json(value)))
    except ValueError:
        return False


def fit(member: Any, wanted: Shape) -> Literal["never", "sometimes", "unknown"]:
    """For a type that is no union. One that fits is "unknown" too, as its values may break a limit."""
    if member in members(wanted.annotation) or (specimen := _specimen(member, 0)) is None:
        return "unknown"
    errors = _errors(wanted, specimen)
    if not errors:
        return "unknown"
    lacks = any(error["type"] == "missing" and len(error["loc"]) == 1 and _is_firm(error) for error in errors)
    if all(map(_is_firm, errors)) or (lacks and len(members(wanted.annotation)) == 1):
        return "never"
    if all(error["type"].endswith(("_parsing", "_float", "_inexact", "literal_error", "enum")) for error in errors):
        unreadable = member in _ALL_ALIKE and all(error["type"].endswith("_parsing") for error in errors)
        return "never" if unreadable else "sometimes" if member in _SPECIMENS else "unknown"
    return "unknown"


def _errors(wanted: Shape, data: Any) -> list[ErrorDetails]:
    try:
        wanted.load(data)
    except ValidationError as error:
        return error.errors(include_url=False)
    except Exception:  # A validator of the author's, which was not written for specimens.
        return []
    return []


def _is_firm(error: ErrorDetails) -> bool:
    """It is about the kind of value, not about this one, nor about a part that the specimen leaves blank."""
    return error["input"] not in (None, {}) and (error["type"] == "missing" or error["type"].endswith("_type"))


def _specimen(annotation: Any, depth: int) -> Any:
    """As JSON. None where the type does not tell."""
    kinds = [member for member in members(annotation) if values_of(member) != [None]]
    if len(kinds) != 1 or depth > _DEEPEST:
        return None
    member = kinds[0]
    kind = get_origin(member) or member
    if values := values_of(member):
        return plain_json(values[0])
    if kind in (list, set, frozenset) or (kind is tuple and ... in get_args(member)):
        return [_specimen(element(member), depth + 1)]
    if (fields := fields_of(member)) is None:
        return _SPECIMENS.get(kind)
    rules = getattr(kind, "__pydantic_decorators__", None)
    extra = getattr(kind, "model_config", {}).get("extra") == "allow"
    if issubclass(kind, RootModel | tuple) or extra or (rules and (rules.model_serializers or rules.field_serializers)):
        return None
    return {name: _specimen(inner, depth + 1) for name, inner in fields.items()}
