"""Converts values to JSON and back, according to their type annotations.

Every value makes this round trip as soon as it is produced, so a flow sees the same value before and after a restart.
"""

import hashlib
import inspect
import json
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any, NotRequired

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import from_json, to_json
from pydantic_core.core_schema import DecimalSchema
from typing_extensions import TypedDict

from flowkit.state.errors import FlowError, InvalidInput, TooLarge
from flowkit.state.secrets import MASK, SEALED, holds_secret, may_need_sealing, seal, unseal
from flowkit.state.text import storable

MAX_DEPTH = 64

_MASK, _SEALED = MASK.encode(), SEALED.encode()
_SORTED = json.JSONEncoder(sort_keys=True)


class Shape:
    """Converts the values of one annotated type."""

    def __init__(self, annotation: Any = Any) -> None:
        self.annotation = Any if annotation is inspect.Parameter.empty else annotation
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(self.annotation)
        except PydanticUserError:
            raise FlowError(
                f"the type {getattr(annotation, '__name__', annotation)} cannot be stored as JSON. Use a pydantic "
                "model, a dataclass or plain data, and reach clients and connections through ToolContext.deps."
            ) from None

    def dump(self, value: Any) -> bytes:
        """Validate a value and return its JSON. Raise ValueError if it is invalid or could not be loaded again."""
        text = self.dump_valid(self._adapter.validate_python(value, by_name=True))
        self._adapter.validate_json(unsealed_json(text), by_alias=False, by_name=True)
        return text

    def dump_valid(self, value: Any) -> bytes:
        # Field names are used throughout, because a model's aliases for reading and for writing may differ.
        text = self._adapter.serializer.to_json(value, by_alias=False, round_trip=True, warnings=False)
        if _MASK not in text and not may_need_sealing(text):
            return text
        # Pydantic writes a secret as asterisks, but leaves it whole in plain Python, where `seal` can encrypt it.
        sealed = seal(self._adapter.dump_python(value, by_alias=False, round_trip=True, warnings=False))
        return to_json(sealed) if holds_secret(sealed) else text

    def load(self, data: Any) -> Any:
        """Build a new typed value from stored JSON data, so that a tool cannot mutate what the flow holds."""
        return self._adapter.validator.validate_json(unsealed_json(to_json(data)), by_alias=False, by_name=True)

    def accept(self, value: Any) -> Any:
        """Validate a value from outside, given either as the type or as its JSON, and return its stored form."""
        try:
            return from_json(self.dump(value))
        except ValidationError:
            return from_json(self.dump(self.load(plain_json(value))))

    @cached_property
    def schema(self) -> dict[str, Any]:
        """The type's JSON Schema. A type that has none gets a description that changes whenever the type does."""
        try:
            return self._adapter.json_schema(by_alias=False, schema_generator=_Schema)
        except PydanticUserError:
            return {"description": repr(self.annotation)}

    @property
    def has_secrets(self) -> bool:
        return '"format": "password"' in json.dumps(self.schema)


class _Schema(GenerateJsonSchema):
    def decimal_schema(self, schema: DecimalSchema) -> JsonSchemaValue:
        """Add a "decimal" format, because pydantic's schema for a Decimal accepts any string."""
        return {**super().decimal_schema(schema), "format": "decimal"}

    def emit_warning(self, kind: str, detail: str) -> None:
        pass


ANY = Shape()


def plain_json(value: Any) -> Any:
    """Convert a value to plain JSON data. Raise ValueError if JSON cannot hold it."""
    return from_json(ANY.dump_valid(value))


def within_limits(what: str, text: bytes, size: int) -> Any:
    """Parse JSON, or raise TooLarge if it is over `size` bytes or too deep to be parsed again inside a snapshot."""
    if len(text) > size:
        raise TooLarge(f"{what} takes {len(text):,} bytes, and there is room for {size:,}.")
    data = from_json(text)
    level = [data] if text.count(b"[") + text.count(b"{") > MAX_DEPTH else []
    for _ in range(MAX_DEPTH):
        if not level:
            return data
        nested = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [inner for items in nested for inner in items if isinstance(inner, dict | list)]
    raise TooLarge(f"{what} is nested {MAX_DEPTH} deep or more. Flatten it.")


def checked_value(value: Any, size: int) -> Any:
    """Convert a value from the host application to JSON data. Raise InvalidInput if it is unfit or too large."""
    try:
        return within_limits("the value", ANY.dump_valid(value), size)
    except ValueError as error:
        raise InvalidInput(f"values must be plain data or pydantic models ({error!s:.80}).") from None


def checked_values(values: Mapping[str, Any] | None, size: int) -> dict[str, Any]:
    if values is not None and not (isinstance(values, Mapping) and all(isinstance(name, str) for name in values)):
        raise InvalidInput(f"values must be a dict with names for keys, not {values!r:.40}.")
    data: dict[str, Any] = checked_value(dict(values), size) if values else {}
    return data


def unsealed_json(text: bytes) -> bytes:
    return to_json(unseal(from_json(text))) if _SEALED in text else text


def object_schema(fields: Mapping[str, Shape], required: Collection[str]) -> dict[str, Any]:
    """Return the JSON Schema of an object that has these fields and no others."""
    typed = {name: s.annotation if name in required else NotRequired[s.annotation] for name, s in fields.items()}
    make: Any = TypedDict
    return {**Shape(make("Arguments", typed)).schema, "additionalProperties": False}


def closed_object(properties: dict[str, Any], required: Collection[str]) -> dict[str, Any]:
    """Return the JSON Schema of an object that has these properties, each given as a schema, and no others."""
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def digest(data: Any) -> str:
    return hashlib.blake2b(_SORTED.encode(data).encode(), digest_size=12).hexdigest()


def describe(error: BaseException) -> str:
    """Describe an error briefly. A validation error is reworded, as pydantic's text is long and quotes the input."""
    if isinstance(error, ValidationError):
        problems = error.errors(include_url=False, include_input=False)[:5]
        return "; ".join(": ".join(filter(None, (".".join(map(str, p["loc"])), p["msg"]))) for p in problems)
    try:
        return storable(f"{type(error).__name__}: {error}".removesuffix(": "))
    except Exception:
        return type(error).__name__
