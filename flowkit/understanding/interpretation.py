"""One way to read a whole message, with the evidence for it."""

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
    """What it takes the message for, in a few words."""
    evidence: Evidence
    commands: Sequence[Command]
    """In the order in which they are to be applied. A `StartFlow` comes before the values that belong to it."""
    unexplained: Set[str] = frozenset()
    """The words that it does not account for. They may be mere chatter."""
    doubt: str = ""
    """Why its first command could be wrong in a way that matters. A doubt about a value is on that value's command."""
    readings: Sequence[Reading] = ()
    """The spans that its values came from."""
