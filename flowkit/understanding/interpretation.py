"""Defines an interpretation, which is one way to read a whole message, and the levels of evidence for one."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from enum import IntEnum

from flowkit.understanding.commands import Command
from flowkit.understanding.readers.candidates import Reading


class Evidence(IntEnum):
    NONE = 0
    FALLBACK = 1
    """Nothing speaks against the interpretation, and little for it."""
    POSSIBLE = 2
    """A part of the message suggests the interpretation."""
    LIKELY = 3
    """The message has the kind of thing that was asked for, with other words around it."""
    STRONG = 4
    """The customer plainly asks for something, or plainly takes something back."""
    COMPLETE = 5
    """The interpretation accounts for every meaningful word."""
    STATED = 6
    """The customer is explicit, as with "yes" or "go back"."""
    DECISIVE = 7
    """Nothing may overrule the interpretation, as with a button, a secret or a request for a person."""


@dataclass(frozen=True, slots=True)
class Interpretation:
    reason: str
    """The reason says in a few words what the message is taken for."""
    evidence: Evidence
    commands: Sequence[Command]
    """The commands are applied in this order. A `StartFlow` comes before the values that belong to it."""
    unexplained: Set[str] = frozenset()
    """The interpretation does not account for these words. They may be mere chatter."""
    doubt: str = ""
    """The doubt says why the first command could be wrong. A doubt about a value is on that value's own command."""
    readings: Sequence[Reading] = ()
