"""Where in the author's code something was written."""

import inspect
import traceback
from typing import NamedTuple

_OURS = ("flowkit.authoring", "flowkit.runtime", "flowkit.cli", "contextlib", "functools", "importlib")


class Location(NamedTuple):
    file: str
    line: int


NOWHERE = Location("<unknown>", 0)


def caller() -> Location:
    """The line of the author's that is running now. It reads no source, so it costs about a microsecond."""
    frame = inspect.currentframe()
    while frame and _is_ours(frame.f_globals.get("__name__")):
        frame = frame.f_back
    return Location(frame.f_code.co_filename, frame.f_lineno) if frame else NOWHERE


def attach_location(error: Exception, place: Location) -> Exception:
    """A flow checks its nodes all at once, so a traceback alone would not tell which line is at fault."""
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
