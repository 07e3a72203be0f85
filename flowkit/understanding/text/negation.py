"""Decides whether the customer denies a value that they mention.

A value can be denied by the words before it ("not Friday", "any day except Friday"), by the words after it ("Friday is
no good"), or along a list ("not Friday or Saturday"). Some denials are not sure: a hesitation may stand in between
("not uh Friday"), or the negation may be about something else in the clause ("I have no car on Friday").
"""

from bisect import bisect_left
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import listed
from flowkit.understanding.text.tokens import tokens_of

Span = tuple[int, int]

_FILLERS = "negation.fillers negation.adverbs"
_LINKS = "negation.copulas negation.adverbs"
_CLAUSE_REACH = 40
"""A negation that is more characters than this before a value is not about it."""


class Subject(Enum):
    """Says what a span stands for, which decides the words that can deny it."""

    REFERENCE = auto()
    """The span is an id, a name, an address or a field's name. "I don't want AB-1234" is still about that order."""
    NUMBER = auto()
    MOMENT = auto()
    """The span is a day or a time, which "I'm away on" rules out too."""
    OPTION = auto()
    """The span is one of several things to choose from, which a bare "no" or "without" rules out too."""


_DENYING = {
    Subject.REFERENCE: "negation.before negation.exceptions",
    Subject.NUMBER: "negation.before negation.exceptions negation.refusals",
    Subject.MOMENT: "negation.before negation.exceptions negation.refusals negation.absences",
    Subject.OPTION: "negation.before negation.exceptions negation.refusals negation.absences",
}


class Denial(NamedTuple):
    start: int
    end: int
    """The span covers the value and the words that deny it. In a list, only the nearest value has those words."""
    sure: bool = True
    """If the denial is not sure, the value should be neither taken nor ruled out."""


def denial_of(message: Message, start: int, end: int, subject: Subject) -> Denial | None:
    """Return the denial of one span, or None if the customer affirms it."""
    return denials_of(message, [(start, end)], subject)[0]


def denials_of(message: Message, spans: Sequence[Span], subject: Subject) -> list[Denial | None]:
    """Return the denial of each span, or None where it is affirmed. The spans are rival values, in order."""
    if not message.holds(f"{_DENYING[subject]} negation.words negation.bare negation.after negation.demerits"):
        return [None] * len(spans)
    limits = [0, *(end for _, end in spans)]
    before = [_before(message, span, subject, limit) for span, limit in zip(spans, limits, strict=False)]
    after = [_after(message, span, subject) for span in spans]
    denials = [early if early and early.sure else late or early for early, late in zip(before, after, strict=True)]
    for first, last in _lists(message, spans):
        if carried := _carried(message, spans[first : last + 1], before[first], after[last]):
            for index in range(first, last + 1):
                denials[index] = denials[index] or Denial(*spans[index], sure=carried.sure)
    return denials


def negation_before(message: Message, position: int) -> int | None:
    """Return the start of a negating word just before a position, as in "it has not even arrived"."""
    if message.follows(position, "negation.idioms", _FILLERS):
        return None
    return message.before(position, "negation.words", "negation.adverbs negation.articles")


def is_negative(text: str, language: str) -> bool:
    """Return True if a text has a negation in it, as the label "not delivered" has and "no problem" has not."""
    phrases, tokens = listed(language, "negation.words negation.idioms"), tokens_of(text, language)
    return any(phrase.words in listed(language, "negation.words").tags for phrase in phrases.scan(tokens))


def _before(message: Message, span: Span, subject: Subject, limit: int) -> Denial | None:
    """Look for a denial before a span, but not before `limit`, where the previous value ends."""
    start, end = span
    if message.follows(start, "negation.idioms", _FILLERS):
        return None
    found = message.before(start, _DENYING[subject], _FILLERS)
    if found is None and subject is Subject.OPTION:
        # "No ham" refuses it, and "no it's ham" does not.
        found = message.before(start, "negation.bare", "negation.articles")
    if found is not None and found >= limit:
        # An exception to a denial may well be wanted: "I can't do any day except Friday".
        excepted = message.follows(start, "negation.exceptions", _FILLERS)
        return Denial(found, end, sure=not (excepted and _earlier_in_clause(message, found, limit) is not None))
    found = _before_hesitation(message, start, subject)
    if found is None and subject in (Subject.MOMENT, Subject.OPTION):
        found = _earlier_in_clause(message, start, limit)
    return None if found is None else Denial(found, end, sure=False)


def _before_hesitation(message: Message, start: int, subject: Subject) -> int | None:
    """Return the start of a denial with a hesitation after it, as in "not uh Friday" or "not our Friday"."""
    gap = message.before(start, "hesitating.sounds", f"{_FILLERS} connectives.pauses")
    skipping = f"{_FILLERS} connectives.pauses hesitating.sounds"
    # In capitals it is a name: "not ER, dental".
    if gap is None or message.text[gap : gap + 2].isupper():
        misheard = "hesitating.misheard" + " hesitating.misheard_before_moments" * (subject is Subject.MOMENT)
        gap = None if subject is Subject.REFERENCE else message.before(start, misheard, _FILLERS)
        skipping = _FILLERS
    if gap is None or message.follows(gap, "negation.idioms", skipping):
        return None
    return message.before(gap, _DENYING[subject], skipping)


def _earlier_in_clause(message: Message, position: int, limit: int) -> int | None:
    """Return the start of a negation a few words before a position, unless a new statement begins in between."""
    clause = message.clause_at(max(message.reach(position, ""), default=0) - 1)
    if clause is None or not clause.negated:
        return None
    signs = message.find("negation.verbal negation.idioms negation.restarts")
    index = bisect_left(signs, (position, 0))
    if not index or signs[index - 1][0] < max(limit, clause.start, position - _CLAUSE_REACH):
        return None
    start, end = signs[index - 1]
    return None if message.follows(end, "negation.idioms negation.restarts") else start


def _after(message: Message, span: Span, subject: Subject) -> Denial | None:
    start, end = span
    copula = message.after(end, "negation.copulas", "negation.adverbs")
    negator = message.after(end, "negation.words", _LINKS)
    found = negator and message.after(negator, "negation.meant", _LINKS)
    if subject is not Subject.REFERENCE:
        found = found or message.after(end, "negation.after", "negation.adverbs")
        found = found or (copula and message.after(copula, "negation.demerits", _LINKS))
        found = found or (negator and message.after(negator, "negation.merits", _LINKS))
    if not found and subject in (Subject.MOMENT, Subject.OPTION):
        # A negation with nothing of its own to deny is about the value: "Pepperoni? No thanks."
        last = message.after(end, "negation.words", f"{_LINKS} negation.closings")
        found = last if last and message.only(last, len(message.text), "negation.closings") else None
    return Denial(start, found) if found else None


def _lists(message: Message, spans: Sequence[Span]) -> list[tuple[int, int]]:
    """Return the first and last index of each list, such as "ham, cheese or olives". A comma alone makes no list."""
    lists: list[tuple[int, int]] = []
    first = 0
    for index, ((_, left), (right, end)) in enumerate(pairwise(spans), start=1):
        joined = message.joins(left, right, "negation.joiners", "negation.fillers negation.commas")
        # In "not Monday and Tuesday is fine", the second value has a statement of its own.
        if joined and not message.precedes(end, "negation.approvals"):
            lists.append((first, index))
        elif (first, index - 1) in lists[-1:] or not message.joins(left, right, "negation.commas", "negation.fillers"):
            first = index
    return list({first: (first, last) for first, last in lists}.values())


def _carried(message: Message, spans: Sequence[Span], before: Denial | None, after: Denial | None) -> Denial | None:
    """Return the denial that covers a whole list. It stands before the first value or after the last."""
    if before is None or not before.sure:
        return after or before
    # "No ham, cheese and olives" may refuse all three, or only the ham.
    parted = message.precedes(spans[0][1], "negation.commas")
    closed = message.follows(spans[-1][0], "negation.nor", "negation.fillers")
    excepted = message.follows(spans[0][0], "negation.exceptions", _FILLERS)
    return before._replace(sure=not parted or closed or excepted)
