"""A customer's message on its way in: its text, when it was written, and what waits behind it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from flowkit.engine.tools.guards import Screened
from flowkit.state.secrets import MASK, Secrecy
from flowkit.state.snapshot import Burst
from flowkit.understanding.commands import Command
from flowkit.understanding.secrets.finding import Masked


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


@dataclass(slots=True)
class IncomingMessage:
    """A customer's message, as the steps of `messages.handle_message` have so far left it."""

    text: str
    timing: Timing
    commands: list[Command] | None
    """These came as data, from a form or a key press. The text then only stands for them in the transcript."""
    attachments: Sequence[str]
    backlog: Backlog | None
    is_secret: bool = field(init=False)
    """A secret was asked for, so all of the text is taken for one."""
    earlier_secrecy: Secrecy = field(init=False)
    masked: Masked = field(init=False)
    screened: Screened = field(init=False)
    burst: Burst | None = None
    """These earlier messages were kept for this one. Once it is being answered, `text` begins with them."""

    @property
    def is_plain_text(self) -> bool:
        return self.screened.passed and not (self.is_secret or self.commands)

    @property
    def stands_alone(self) -> bool:
        """Return True if it has a secret or an attachment. It is then kept only if its yes must not count."""
        return bool(self.attachments) or MASK in self.text
