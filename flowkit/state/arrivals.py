"""What a channel has stored and acknowledged, and no turn has yet dealt with. The field names are the stored format."""

from dataclasses import dataclass
from typing import Any, Literal

from flowkit.state.secrets import Secrecy


@dataclass(frozen=True, slots=True, kw_only=True)
class Arrival:
    id: str
    """Its turn leaves a receipt under this name, so a repeat does nothing."""
    kind: Literal[
        "message",  # Of the customer.
        "remark",  # Of the customer, but meant for the carrier, as STOP is.
        "reply",  # Of an operator.
        "past_reply",  # Of an operator, from before the bot got the conversation back. It takes nothing over.
        "take_over",
        "resume",
        "answer",
        "bounce",  # The carrier accepted the message at `seq`, and has since failed to deliver it.
    ]
    channel: str
    text: str = ""
    """With whatever may be a secret masked. It is empty if a secret was being asked for."""
    sealed: dict[str, str] | None = None
    """The message as it was written, if that differs from `text`."""
    secrecy: Secrecy | None = None
    """What the message leaves to be remembered, for masking the next one before this has had its turn."""
    attachments: tuple[str, ...] = ()
    numbered: bool = False
    """The channel shows choices as a numbered list."""
    seq: int = 0
    """For a message, the last event that the customer could have seen."""
    user_id: str | None = None
    locale: str | None = None
    by: str | None = None
    interrupt_id: str | None = None
    verdict: str = ""
    value: Any = None
    button: bool = False
    """The message is the press of a button."""
    wait_until: float = 0
    """The Unix time until which its turn waits for more messages. It is real time, whatever the runtime's clock."""
