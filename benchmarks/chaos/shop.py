"""What the bot and the people around it agree on: order numbers, set phrases, and a way to keep a step waiting."""

import asyncio
import re
from pathlib import Path

ASK_ORDER = "What's the order number?"
ASK_REASON = "What went wrong?"
ASK_CONFIRM = "Shall I refund it?"
SMALL_TALK = "I can help with refunds."
REFUNDED = "Refunded, with the reference"
DENIED = "That refund was turned down."
GOODBYE = "I have dealt with this myself. Goodbye."
LOOKING = "I am asking the bank."

# These are parts of flowkit's own phrases.
UNKNOWN = "I couldn't confirm whether that went through"
WENT_THROUGH = "that did go through"
DID_NOT_HAPPEN = "that didn't go through"
NOT_APPROVED = "That wasn't approved"
APOLOGY = "something went wrong on my side"
STILL_CHECKING = "There's no need to send it again."
SAY_ANOTHER = 'say "another".'

SAYS_PAID = (REFUNDED, WENT_THROUGH)
SAYS_DENIED = (DENIED, NOT_APPROVED)
SAYS_UNPAID = (*SAYS_DENIED, DID_NOT_HAPPEN, APOLOGY)
ENDINGS = (*SAYS_PAID, *SAYS_DENIED, GOODBYE)

BANK_TIMEOUT_SECONDS = 2.0

SMALL, LARGE, BAIT = "SM", "LG", "HD"
"""How an order number begins. A large order needs approval. Bait is named only in messages to a held conversation."""


def says(text: str, phrases: tuple[str, ...]) -> bool:
    return any(phrase in text for phrase in phrases)


def order_of(conversation: str, size: str) -> str:
    return f"{size}-{conversation.removeprefix('c')}"


def conversation_of(order: str) -> str:
    return f"c{order.partition('-')[2]}"


def baits_in(text: str) -> list[str]:
    return sorted(set(re.findall(rf"{BAIT}-\d+", text)))


def gate(folder: Path, conversation: str, moment: str) -> Path:
    """While this file exists, the conversation stays at that moment, so that a fault aimed there cannot come late."""
    return folder / f"gate-{conversation}-{moment}"


async def pass_gate(folder: Path, conversation: str, moment: str) -> None:
    while gate(folder, conversation, moment).exists():
        await asyncio.sleep(0.01)
