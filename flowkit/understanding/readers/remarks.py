"""Finds the words which show that a value is only being spoken of, or that hold it back: "my PayPal got frozen"."""

from flowkit.understanding.text.clauses import Asking, Clause
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.tokens import has_digit

_CHOOSING = "choices.choosing asking.asking negation.approvals"


def is_a_remark(message: Message, clause: Clause, unexplained: list[str]) -> bool:
    """Return True if a clause asks for nothing, and is a statement with a subject of its own.

    `unexplained` are its words that belong neither to the value nor to the question.
    """
    everyday = message.listed("vocabulary.everyday choices.commonplace")
    if all(word.lower() in everyday for word in unexplained) or clause.asking in (Asking.FAVOUR, Asking.LEAVE):
        return False
    if message.has_in(clause, _CHOOSING):
        return False
    return len(unexplained) > 1 or message.has_in(clause, "remarks.verbs")


def reservation_after(message: Message, position: int) -> str:
    """Return the words with which the customer goes on to hold a value back, or to correct a part of it."""
    for start, end in message.find("mentions.reservations"):
        if start >= position:
            return message.text[start:end]
    for start, end in message.find("mentions.amendments"):
        if start >= position and any(has_digit(word.text) for word in message.words if word.start >= end):
            return message.text[start:]
    return ""
