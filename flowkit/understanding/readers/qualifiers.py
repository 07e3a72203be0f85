"""Casts doubt on a value that the words beside it turn into something else: a limit, a rate or a difference."""

from collections.abc import Iterable
from dataclasses import replace

from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.wording import asks_about
from flowkit.understanding.text.message import Message

_BEFORE_A_VALUE = "qualifiers.fillers"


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
            return replace(candidate, doubt=words)
    return candidate


def _before(message: Message, candidate: Candidate, sort: str) -> str:
    start = message.before(candidate.start, f"qualifiers.{sort}_before", _BEFORE_A_VALUE)
    if start is None or message.follows(candidate.start, "qualifiers.idioms"):
        return ""
    return message.text[start : candidate.start].strip()


def _after(message: Message, candidate: Candidate, sort: str) -> str:
    """A counted noun may stand before the qualifier, as in "4 people each"."""
    noun_end = message.after(candidate.end, "numbers.people numbers.parts") or candidate.end
    end = message.after(noun_end, f"qualifiers.{sort}_after")
    if sort == "over" and (plus := message.after(candidate.end, "qualifiers.plus")):
        # It is a limit in "6+" and "6 plus guests", and a sum in "6 plus 2".
        open_ended = not message.token_after(plus).isalnum() or message.precedes(plus, "numbers.people")
        if open_ended:
            return message.text[candidate.end : plus].strip()
    return "" if end is None else message.text[noun_end:end].strip()
