"""Values to JSON and back by their annotation.

Every value makes this trip as it is produced, so a flow sees the same thing before a restart as after one.
"""

import hashlib
import inspect
import json
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import from_json, to_json

from flowkit.state.errors import FlowError


class Shape:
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
        """Raises ValueError unless the value fits and can be read back."""
        text = self.dump_valid(self._adapter.validate_python(value, by_name=True))
        self._adapter.validate_json(text, by_alias=False, by_name=True)
        return text

    def dump_valid(self, value: Any) -> bytes:
        # By field name throughout, as a model's aliases for reading and for writing may differ.
        return self._adapter.dump_json(value, by_alias=False, round_trip=True, warnings=False)

    def load(self, data: Any) -> Any:
        """A fresh value each time, so that no tool can change what the flow holds."""
        return self._adapter.validate_json(to_json(data), by_alias=False, by_name=True)

    def accept(self, value: Any) -> Any:
        """The stored form of a value from outside, which may be of the type or be its JSON."""
        try:
            return from_json(self.dump(value))
        except ValidationError:
            return from_json(self.dump(self.load(plain_json(value))))

    def outline(self) -> object:
        """Changes when the type does."""
        try:
            return self._adapter.json_schema(by_alias=False, schema_generator=_QuietSchema)
        except PydanticUserError:
            return repr(self.annotation)


class _QuietSchema(GenerateJsonSchema):
    def emit_warning(self, kind: str, detail: str) -> None:
        pass


def plain_json(value: Any) -> Any:
    """Raises ValueError for what JSON cannot hold."""
    return from_json(to_json(value, by_alias=False, round_trip=True))


def digest(data: Any) -> str:
    return hashlib.blake2b(json.dumps(data, sort_keys=True).encode(), digest_size=12).hexdigest()


def describe(error: BaseException) -> str:
    """An error in one line. Pydantic's own text is many lines, and quotes the input."""
    if isinstance(error, ValidationError):
        problems = error.errors(include_url=False, include_input=False)[:5]
        return "; ".join(": ".join(filter(None, (".".join(map(str, p["loc"])), p["msg"]))) for p in problems)
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        return type(error).__name__
