"""A finding is one problem that a check reports, with its location and a suggested fix."""

import linecache
from dataclasses import dataclass
from typing import Any, Literal

from flowkit.authoring.locations import Location

Code = Literal[
    "invalid_flow",
    "unreachable_node",
    "unreachable_agent",
    "unset_name",
    "unknown_attribute",
    "maybe_none",
    "unfilled_parameter",
    "wrong_type",
    "loop_never_waits",
    "fall_through",
    "unconfirmed_effect",
    "confusable_examples",
    "missing_translation",
    "stranded_conversation",
    "not_checked",
]
"""Other programs match on these codes, so they are never renamed."""


@dataclass(frozen=True, slots=True)
class Finding:
    code: Code
    place: Location
    message: str
    fix: str
    error: bool = False
    flow: str | None = None
    node: str | None = None
    path: tuple[str, ...] = ()
    """The nodes that lead to the problem, each with the branch that was taken there."""
    conversations: tuple[str, ...] = ()

    @property
    def severity(self) -> str:
        return "error" if self.error else "warning"

    def to_json(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "severity": self.severity,
            "file": self.place.file,
            "line": self.place.line,
            "flow": self.flow,
            "node": self.node,
            "message": self.message,
            "path": list(self.path),
            "fix": self.fix,
            "conversations": list(self.conversations),
        }


def find_literal(place: Location, text: str) -> Location:
    """Return the first line at or after `place` that has `text` as a string literal, or else `place` itself."""
    for number, line in enumerate(linecache.getlines(place.file), 1):
        if number >= place.line and (f'"{text}"' in line or f"'{text}'" in line):
            return Location(place.file, number)
    return place
