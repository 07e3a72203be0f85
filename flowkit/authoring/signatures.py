"""Inspects the name and the signature of a function that the author supplied."""

import inspect
from collections.abc import Callable
from typing import Any

from flowkit.state.errors import FlowError


def name_of(function: Callable[..., Any]) -> str:
    function = getattr(function, "func", function)  # This unwraps a functools.partial.
    return getattr(function, "__name__", type(function).__name__)


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Return the signature with string annotations resolved. Raise FlowError if it cannot be filled by name."""
    name = name_of(function)
    try:
        try:
            signature = inspect.signature(function, eval_str=True)
        except NameError:
            signature = inspect.signature(function, eval_str=True, locals=_enclosing_classes())
    except NameError as error:
        raise FlowError(
            f"an annotation of {name!r} cannot be resolved: {error}. Import that name at run time."
        ) from None
    except (TypeError, ValueError):
        raise FlowError(f"{name!r} has no signature to fill. Wrap it in a function of your own.") from None
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise FlowError(
                f"{name!r} takes {parameter.name!r} by position only, but parameters are filled by name. "
                "Wrap it in a function of your own."
            )
    return signature.replace(parameters=[p for p in signature.parameters.values() if p.kind is not p.VAR_POSITIONAL])


def _enclosing_classes() -> dict[str, type]:
    """Return the local classes of the functions on the call stack, which a string annotation may refer to."""
    found: dict[str, type] = {}
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_locals is not frame.f_globals:
            found = {name: value for name, value in frame.f_locals.items() if isinstance(value, type)} | found
    return found
