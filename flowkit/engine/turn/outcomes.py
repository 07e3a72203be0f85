"""What a step gives back. A step says what happens next, and only the interpreter makes it happen."""

from dataclasses import dataclass
from datetime import timedelta

from flowkit.state.snapshot import Step


@dataclass(frozen=True, slots=True)
class Goto:
    """The node is done."""

    target: str
    step: Step | None = None
    """What to remember of it, if more than its name."""


@dataclass(frozen=True, slots=True)
class Moved:
    """The step has itself changed where the conversation stands: gone back, entered a sub-flow, or parked."""


@dataclass(frozen=True, slots=True)
class Wait:
    """The customer has been asked something."""


@dataclass(frozen=True, slots=True)
class Transfer:
    reason: str
    queue: str | None = None
    expires: timedelta | None = None
    then: Goto | None = None
    """Where the flow is left, for an operator who hands it back. Without it, on the same node."""
    to: str = "human"
    cause: str = ""
    """For the overview: a word, and perhaps a name after it. The reason may hold what a customer said."""
    leaves: bool = False
    """If it is to an agent, the flow in progress ends, though none of its nodes asked for it."""
    assignee: str | None = None


@dataclass(frozen=True, slots=True)
class Failed:
    error: BaseException | str
    target: str
    tool: str | None = None
    apology: str | None = None


@dataclass(frozen=True, slots=True)
class Declined:
    """A person said no. The node did not succeed, but nothing has gone wrong."""

    reason: str
    target: str
    phrase: str


@dataclass(frozen=True, slots=True)
class Agreed:
    """The customer said yes. It counts only if what was looked up for the question is still true."""

    then: Goto


Outcome = Agreed | Goto | Moved | Wait | Transfer | Failed | Declined
