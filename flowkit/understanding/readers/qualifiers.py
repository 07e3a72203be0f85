"""Finds the words that cast doubt on a value.

A qualifier turns it into a limit, a rate or a difference ("up to $50"). A remark only speaks of it ("my PayPal got
frozen"), and a reservation holds it back ("but let me check").
"""

from bisect import bisect_right
from collections.abc import Iterable

from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.text.clauses import Clause, QuestionKind
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.tokens import has_digit
from flowkit.understanding.text.wording import asks_about


def qualified(message: Message, slot: Slot | None, found: Iterable[Candidate], sorts: str) -> list[Candidate]:
    """Return the candidates, each with the qualifier beside it as its doubt.

    `sorts` names the qualifiers that matter to this kind of value. Each has three lists in the `qualifiers` table: the
    words before a value, those after it, and those with which a question asks for just such a value. So "up to $50"
    is checked as an answer to "How much?", and taken as an answer to "What is your budget?".
    """
    return [one if one.doubt or not one.values else _qualified(message, slot, one, sorts.split()) for one in found]


def _qualified(message: Message, slot: Slot | None, candidate: Candidate, sorts: list[str]) -> Candidate:
    for sort in sorts:
        words = _before(message, candidate, sort) or _after(message, candidate, sort)
        if words and not (slot and asks_about(slot, f"qualifiers.{sort}_asked")):
            return candidate._replace(doubt=words)
    return candidate


def _before(message: Message, candidate: Candidate, sort: str) -> str:
    start = message.before(candidate.start, f"qualifiers.{sort}_before", "qualifiers.fillers")
    if start is None or message.follows(candidate.start, "qualifiers.idioms"):
        return ""
    return message.text[start : candidate.start].strip()


def _after(message: Message, candidate: Candidate, sort: str) -> str:
    """Return the qualifier after a value. A counted noun may stand in between, as in "4 people each"."""
    noun_end = message.after(candidate.end, "numbers.people numbers.parts") or candidate.end
    end = message.after(noun_end, f"qualifiers.{sort}_after")
    if sort == "over":
        end = end or _open_end(message, candidate.end)
    elif sort == "near":
        end = end or _added_time(message, candidate.end)
    return message.text[candidate.end : end].strip() if end else ""


def _open_end(message: Message, position: int) -> int | None:
    """Return the end of the "+" of "6+" or "6+ guests", but not of "6 + 2"."""
    end = message.after(position, "qualifiers.plus")
    return end if end and (not message.token_after(end).isalnum() or message.precedes(end, "numbers.people")) else None


def _added_time(message: Message, position: int) -> int | None:
    """Return the end of the "plus 3 days" of "today plus 3 days"."""
    if not (sign_end := message.after(position, "qualifiers.sums")):
        return None
    number_end = message.ends[min(bisect_right(message.ends, sign_end), len(message.ends) - 1)]
    return message.after(number_end, "units.minute units.hour units.day units.week units.month", "measures.one")


def is_a_remark(message: Message, clause: Clause, unexplained: list[str]) -> bool:
    """Return True if a clause asks for nothing, and is a statement with a subject of its own.

    `unexplained` are its words that belong neither to the value nor to the question.
    """
    everyday = message.listed("vocabulary.everyday choices.commonplace")
    if all(word.lower() in everyday for word in unexplained):
        return False
    polite = clause.asking in (QuestionKind.FAVOUR, QuestionKind.LEAVE)
    if polite or message.has_in(clause, "choices.choosing asking.asking negation.approvals"):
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
