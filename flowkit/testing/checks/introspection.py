"""Infers what a type annotation guarantees about a value loaded from JSON. `Any` stands for an unknown type."""

import dataclasses
import inspect
from collections.abc import Mapping, Sequence, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from pydantic import BaseModel, SecretStr
from typing_extensions import is_typeddict

_CLOSED = (str, int, float, bool, Decimal, date, time, datetime, timedelta, UUID, SecretStr, NoneType)
_SEQUENCES = (list, set, frozenset, tuple, Sequence, Set)


@dataclasses.dataclass(frozen=True)
class Method:
    returns: Any


class Missing:
    """Stands for the type of an attribute that does not exist."""


def members(annotation: Any) -> list[Any]:
    """Return the types that a value may have, with unions, aliases and `Annotated` unwrapped."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Required, NotRequired):
        return members(arguments[0])
    if origin in (Union, UnionType):
        return [member for argument in arguments for member in members(argument)]
    if inner := getattr(annotation, "__supertype__", None) or getattr(annotation, "__value__", None):
        return members(inner)
    return [NoneType if annotation is None else annotation]


def union_of(annotations: Sequence[Any]) -> Any:
    if not annotations or any(one is Any or isinstance(one, Method) for one in annotations):
        return annotations[0] if len(annotations) == 1 else Any
    union: Any = Union
    return union[tuple(annotations)]


def values_of(member: Any) -> list[Any] | None:
    """Return all the values of a Literal, an Enum, bool or None. Return None for any other type."""
    if get_origin(member) is Literal:
        return list(get_args(member))
    if isinstance(member, type) and issubclass(member, Enum):
        return list(member)
    return [True, False] if member is bool else [None] if member is NoneType else None


def may_be_none(annotation: Any) -> bool:
    return NoneType in members(annotation)


def attribute(annotation: Any, name: str) -> Any:
    """Return the type of an attribute, or `Missing` if no value of the annotated type has it."""
    kinds = [member for member in members(annotation) if member is not NoneType] or [NoneType]
    found = [one for member in kinds if (one := _attribute(member, name)) is not Missing]
    return union_of(found) if found else Missing


def element(annotation: Any) -> Any:
    found = []
    for member in (member for member in members(annotation) if member is not NoneType):
        arguments = [argument for argument in get_args(member) if argument is not ...]
        found.append(arguments[0] if get_origin(member) in _SEQUENCES and len(arguments) == 1 else Any)
    return union_of(found)


def fields_of(member: Any) -> dict[str, Any] | None:
    """Return the field types of a model, a dataclass, a TypedDict or a NamedTuple, or None for any other type."""
    kind = get_origin(member) or member
    if not isinstance(kind, type):
        return None
    if issubclass(kind, BaseModel):
        return {name: info.annotation for name, info in kind.model_fields.items()}
    if dataclasses.is_dataclass(kind):
        return {field.name: _hints(kind).get(field.name, Any) for field in dataclasses.fields(kind)}
    if is_typeddict(kind) or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
        return {name: _hints(kind).get(name, Any) for name in getattr(kind, "__annotations__", {})}
    return None


def attributes_of(annotation: Any) -> set[str]:
    """Return the public attributes of a type, to suggest in place of a misspelt one."""
    names: set[str] = set()
    for member in members(annotation):
        if (fields := fields_of(member)) is not None:
            own = vars(get_origin(member) or member)
            names |= {*fields, *(name for name in own if isinstance(own[name], property | cached_property))}
        elif member in _CLOSED:
            names |= set(dir(member))
    return {name for name in names if not name.startswith("_")}


def type_name(annotation: Any) -> str:
    def one(member: Any) -> str:
        origin, arguments = get_origin(member), get_args(member)
        if origin and arguments:
            inner = ", ".join(map(repr if origin is Literal else type_name, arguments))
            return f"{getattr(origin, '__name__', origin)}[{inner}]"
        return "None" if member is NoneType else "..." if member is ... else getattr(member, "__name__", str(member))

    return " | ".join(map(one, members(annotation)))


def _attribute(member: Any, name: str) -> Any:
    if values := values_of(member):
        return Any if any(hasattr(value, name) for value in values) else Missing
    kind, fields = get_origin(member) or member, fields_of(member)
    if fields and name in fields:
        return fields[name]
    if kind in (dict, Mapping):
        return Any if hasattr(dict, name) or not get_args(member) else get_args(member)[-1]
    if (fields is None and kind not in (*_CLOSED, list, set, frozenset, tuple)) or _is_open(kind):
        return Any
    found = inspect.getattr_static(kind, name, Missing)
    if isinstance(found, property | cached_property):
        return _hints(found.fget if isinstance(found, property) else found.func).get("return", Any)
    if is_typeddict(kind) and found is not Missing:
        return Any
    if inspect.isfunction(found) or (kind in _CLOSED and inspect.ismethoddescriptor(found)):
        return Method(_hints(found).get("return", Any))
    return Missing if found is Missing else Any


def _is_open(kind: type) -> bool:
    """Return True if instances of the class may have attributes that it does not declare."""
    config = getattr(kind, "model_config", None) or getattr(kind, "__pydantic_config__", None) or {}
    if config.get("extra") == "allow":
        return True
    own = [base for base in kind.__mro__ if base is not BaseModel and base.__module__ != "builtins"]
    return any(hook in vars(base) for base in own for hook in ("__getattr__", "__getitem__", "__post_init__"))


def _hints(owner: Any) -> dict[str, Any]:
    try:
        return get_type_hints(owner)
    except Exception:  # An annotation is any expression, and may name what only a type checker imports.
        return {}
