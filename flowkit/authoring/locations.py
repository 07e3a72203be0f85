"""Finds the file and line in the author's code that an error or a finding should point to."""

import inspect
import traceback
from typing import NamedTuple

_OURS = ("flowkit.authoring", "flowkit.runtime", "flowkit.cli", "contextlib", "functools", "importlib")


class Location(NamedTuple):
    file: str
    line: int


NOWHERE = Location("<unknown>", 0)


def caller() -> Location:
    """Return the innermost line of the author's code on the call stack. No source is read, so this is cheap."""
    frame = inspect.currentframe()
    while frame and _is_ours(frame.f_globals.get("__name__")):
        frame = frame.f_back
    return Location(frame.f_code.co_filename, frame.f_lineno) if frame else NOWHERE


def attach_location(error: Exception, place: Location) -> Exception:
    """Record which line is at fault. A flow checks all its nodes at once, so the traceback would not show it."""
    vars(error)["place"] = place
    return error


def place_of(error: Exception) -> Location | None:
    if isinstance(pinned := vars(error).get("place"), Location):
        return pinned
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if not _is_ours(frame.f_globals.get("__name__")):
            return Location(frame.f_code.co_filename, line)
    return None


def _is_ours(module: object) -> bool:
    return isinstance(module, str) and any(module == name or module.startswith(f"{name}.") for name in _OURS)
