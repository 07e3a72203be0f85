"""What the runtime knows about a customer's message besides its text: when it was written, and what waits behind it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from flowkit.engine.tools.guards import Screened


@dataclass(frozen=True, slots=True)
class Timing:
    """What has happened since the customer wrote a message. For an ordinary message, every field is False."""

    crossed_reply: bool = False
    """The customer had not seen the bot's last reply, so the message may add to their last one, and is never a miss."""
    predates_question: bool = False
    """The customer may not have seen the open question, so a yes or no is not an answer to it."""
    question_replaced: bool = False
    """The bot has since asked a new question unprompted, so free text is not an answer to it either."""
    names_old_question: bool = False
    """The message has the id of a question from before the bot last asked unprompted, so it answers nothing."""
    takeover_waiting: bool = False
    """A person is about to take over, so the message is stored and not answered."""


@dataclass(frozen=True, slots=True)
class Waiting:
    """A customer's message that has yet to have its turn, as it was written."""

    key: str
    text: str
    joinable: bool
    """It is plain text for the same question, with only such texts before it. If not, it can still take back a yes."""


@dataclass(slots=True)
class BurstCache:
    """What the turns of a burst pass on to each other. It may hold half a secret, so it is only kept in memory."""

    recent_text: str | None = None
    """This is the end of the burst so far, unmasked."""
    screened: dict[tuple[str, str], Screened] = field(default_factory=dict)
    """The guards' results for messages that were read ahead are kept by agent and text, so that no guard runs twice."""


@dataclass(frozen=True, slots=True)
class Backlog:
    """The messages that wait behind a message, and with which it may be joined."""

    waiting: Callable[[], Awaitable[list[Waiting]]]
    cache: BurstCache
    question_id: str | None = None
    """This names the question that the customer was looking at, if their client has said so."""
