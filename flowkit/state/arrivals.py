"""An arrival is an input that a channel has stored for a turn to process. Its field names are the stored format."""

from dataclasses import dataclass
from typing import Any, Literal

from flowkit.state.secrets import Secrecy


@dataclass(frozen=True, slots=True, kw_only=True)
class Arrival:
    id: str
    """The turn that processes the arrival stores a receipt under this id, so that a duplicate is ignored."""
    kind: Literal[
        "message",  # The customer wrote to the bot.
        "remark",  # The customer wrote something meant for the carrier, such as STOP.
        "reply",  # An operator wrote to the customer.
        "past_reply",  # An operator wrote before the bot got the conversation back. This starts no new hold.
        "take_over",
        "resume",
        "answer",
        "bounce",  # The carrier accepted the message at `seq`, and has since failed to deliver it.
    ]
    channel: str
    text: str = ""
    """The text with possible secrets masked. It is empty if the bot was asking for a secret."""
    sealed: dict[str, str] | None = None
    """The sealed original of the message, if that differs from `text`."""
    secrecy: Secrecy | None = None
    """The masking state after this message, with which the next one is masked if it arrives before this one's turn."""
    attachments: tuple[str, ...] = ()
    numbered: bool = False
    """True if the channel shows choices as a numbered list."""
    seq: int = 0
    """For a message, this is the number of the last event that the customer could have seen."""
    user_id: str | None = None
    locale: str | None = None
    by: str | None = None
    interrupt_id: str | None = None
    verdict: str = ""
    value: Any = None
    button: bool = False
    wait_until: float = 0
    """The turn waits for more messages until this Unix time, which is real time and not the runtime's clock."""
