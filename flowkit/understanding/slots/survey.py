"""Runs each field's reader, and takes away whatever is only a part of some other value."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.choices.reader import find_choices
from flowkit.understanding.readers.contacts import find_emails, find_phones
from flowkit.understanding.readers.dates import find_dates
from flowkit.understanding.readers.datetimes import find_datetimes
from flowkit.understanding.readers.durations import find_durations
from flowkit.understanding.readers.names import find_names
from flowkit.understanding.readers.numbers import find_amounts, find_integers, find_numerals
from flowkit.understanding.readers.patterns import find_patterns
from flowkit.understanding.readers.times import find_times
from flowkit.understanding.slots.offers import NUMERIC, TEMPORAL, Field, Offer
from flowkit.understanding.text.message import Message

READERS: dict[Kind, Callable[[Message, Slot], Sequence[Candidate]]] = {
    Kind.PATTERN: find_patterns,
    Kind.CHOICE: find_choices,
    Kind.INTEGER: find_integers,
    Kind.AMOUNT: find_amounts,
    Kind.DATE: find_dates,
    Kind.TIME: find_times,
    Kind.DATETIME: find_datetimes,
    Kind.DURATION: find_durations,
    Kind.EMAIL: find_emails,
    Kind.PHONE: find_phones,
    Kind.NAME: find_names,
}
# Their digits are spoken for even if no field wants them.
_ALWAYS_MASKED = (Kind.DATE, Kind.TIME, Kind.AMOUNT, Kind.INTEGER, Kind.EMAIL)
_MOST_CANDIDATES = 50
"""A message with more of one kind is a pasted document, and no answer."""

_Masks = dict[int, list[tuple[Kind, Candidate]]]
"""The marked candidates that cover each position."""


def survey(message: Message, fields: Sequence[Field]) -> None:
    """Fill in each field's offers."""
    found = [(field, _read(message, field)) for field in fields]
    if not any(0 < len(candidates) <= _MOST_CANDIDATES for _, candidates in found):
        return
    kinds: list[tuple[Kind, Sequence[Candidate]]]
    kinds = [(field.kind, candidates) for field, candidates in found if field.kind is not Kind.PATTERN]
    if find_numerals(message) or "@" in message.text:
        read = {field.kind for field in fields}
        kinds += [(kind, READERS[kind](message, Slot("", kind))) for kind in _ALWAYS_MASKED if kind not in read]
    masks = _masks(kinds)
    wanted = {Kind.AMOUNT, *(field.kind for field in fields if field.asked)}
    for place, (field, candidates) in enumerate(found):
        if field.kind is Kind.PATTERN:
            found[place] = field, [code for code in candidates if not _borrows_digits(code, masks, wanted)]
    masks = _masks([*kinds, *((field.kind, codes) for field, codes in found if field.kind is Kind.PATTERN)])
    for field, candidates in found:
        if 0 < len(candidates) <= _MOST_CANDIDATES:
            kept = [c for c in candidates if not _is_masked(message, field, c, masks)]
            field.offers = [
                Offer(c.start, c.end, c.values, c.marked, c.doubt, c.problem)
                for c in sorted(kept, key=lambda c: c.start)
            ]


def _read(message: Message, field: Field) -> Sequence[Candidate]:
    if field.kind is Kind.CHOICE:
        return find_choices(message, field.slot, asked=field.asked)
    candidates = READERS[field.kind](message, field.slot)
    if field.kind is Kind.DATE and isinstance(field.current, date):
        return [_in_month_of(field.current, message, candidate) for candidate in candidates]
    return candidates


def _in_month_of(current: date, message: Message, candidate: Candidate) -> Candidate:
    """To somebody who is to leave on April 7, "the 9th" is in April, though this month's is still to come."""
    day = next((n for n in find_numerals(message) if n.end == candidate.end and n.start >= candidate.start), None)
    bare = day and message.only(candidate.start, day.start, "stance.articles")
    if not bare or len(candidate.values) != 1 or current <= candidate.values[0]:
        return candidate
    try:
        moved = current.replace(day=candidate.values[0].day)
    except ValueError:
        return candidate
    return replace(candidate, values=(moved,)) if moved >= message.today else candidate


def _masks(kinds: Sequence[tuple[Kind, Sequence[Candidate]]]) -> _Masks:
    masks: _Masks = defaultdict(list)
    for kind, candidates in kinds:
        for candidate in candidates:
            for place in range(candidate.start, candidate.end) if candidate.marked else ():
                masks[place].append((kind, candidate))
    return masks


def _is_masked(message: Message, field: Field, candidate: Candidate, masks: _Masks) -> bool:
    covering = (mask for place in range(candidate.start, candidate.end) for mask in masks.get(place, ()))
    return any(_hides(message, kind, mask, field, candidate) for kind, mask in covering)


def _borrows_digits(code: Candidate, masks: _Masks, wanted: set[Kind]) -> bool:
    """Speech may spread a code's digits about, but "19:30 45 €" is a time and an amount if those are wanted."""
    if any(letter.isalpha() for value in code.values for letter in value):
        return False
    others = (mask for place in range(code.start, code.end) for mask in masks.get(place, ()))
    return any(kind in wanted and (mask.start > code.start or mask.end < code.end) for kind, mask in others)


def _hides(message: Message, kind: Kind, mask: Candidate, field: Field, candidate: Candidate) -> bool:
    pair = {kind, field.kind}
    if len(pair) == 1 or (Kind.DATETIME in pair and pair <= TEMPORAL):
        return False
    longer = mask.end - mask.start > candidate.end - candidate.start
    if field.kind is Kind.CHOICE:
        if kind is Kind.TIME and _has_stand_in(message, candidate):
            return False
        # An option may well be called "Monday" or "9:30", but the "2" of "2 pm" is no option.
        return longer and (kind in (Kind.EMAIL, Kind.PATTERN) or _is_one_number(message, candidate))
    return longer or (not candidate.marked and (field.kind in NUMERIC | TEMPORAL or not field.asked))


def _has_stand_in(message: Message, candidate: Candidate) -> bool:
    """As in "the morning one", which is not one in the morning."""
    pointed = message.follows(candidate.start, "choices.position_articles")
    return pointed and message.precedes(candidate.end, "choices.stand_ins")


def _is_one_number(message: Message, candidate: Candidate) -> bool:
    text = message.text[candidate.start : candidate.end]
    return text.isalnum() and (text[0].isdigit() or not candidate.marked)
