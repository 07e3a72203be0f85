"""Defines an interpretation, which is one way to read a whole message, and the levels of evidence for one."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from enum import IntEnum

from flowkit.understanding.commands import Command
from flowkit.understanding.readers.candidates import Reading


class Evidence(IntEnum):
    NONE = 0
    FALLBACK = 1
    """Nothing speaks against it, and little for it."""
    POSSIBLE = 2
    """A part of the message suggests it."""
    LIKELY = 3
    """It is the kind of thing that was asked for, with other words around it."""
    STRONG = 4
    """The customer plainly asks for it, or plainly takes something back."""
    COMPLETE = 5
    """It accounts for every word that says anything."""
    STATED = 6
    """The customer says it in so many words, as with "yes" or "go back"."""
    DECISIVE = 7
    """Nothing may overrule it: a button, a secret, or a request for a person."""


@dataclass(frozen=True, slots=True)
class Interpretation:
    reason: str
    """This says in a few words what the message is taken for."""
    evidence: Evidence
    commands: Sequence[Command]
    """They are applied in this order. A `StartFlow` comes before the values that belong to it."""
    unexplained: Set[str] = frozenset()
    """The interpretation does not account for these words. They may be mere chatter."""
    doubt: str = ""
    """This says why the first command could be wrong. A doubt about a value is on that value's own command."""
    readings: Sequence[Reading] = ()
