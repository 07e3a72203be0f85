"""Shares a message out among the fields that may be filled, so that no part of it fills two of them.

The readers' candidates become offers (`survey`), the words beside them point to fields (`pointing`), those that the
customer takes back are dropped (`stance`), and whole numbers are matched to what they count (`counts`). Then the
fields claim what is left, those with the best right first.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.slots.counts import add_unsaid, sort_counts
from flowkit.understanding.slots.mentions import named_fields, terms_of
from flowkit.understanding.slots.offers import MOST_VALUES, NUMERIC, TEMPORAL, Field, Offer, distinct, rivals
from flowkit.understanding.slots.pointing import point
from flowkit.understanding.slots.stance import is_correcting, settle
from flowkit.understanding.slots.survey import READERS, survey
from flowkit.understanding.text.message import Message

__all__ = ["assign", "named_fields"]

_Test = Callable[[Field, Offer], bool]


def assign(
    message: Message,
    slots: Sequence[Slot],
    *,
    asked: Sequence[str] = (),
    question: str = "",
    current: Mapping[str, Any] = MappingProxyType({}),
) -> list[Reading]:
    """At most one reading for each slot, in the order of `slots`.

    `asked` names the slots that the open question is about, and `current` holds the values of those that are filled.
    Readings overlap in one case: a correction that fits several filled slots is given to each, with the same span.
    """
    fields = [
        Field(s, terms_of(s, message.language), s.name in asked, s.name in current, current.get(s.name))
        for s in slots
        if s.kind in READERS and s.reader is None
    ]
    survey(message, fields)
    groups = [group for group in rivals(fields) if any(field.offers for field in group)]
    for group in groups:
        _weigh(message, group, question)
    claims = _Claims(message, groups)
    claims.by_name()
    claims.by_question()
    if is_correcting(message):
        claims.by_correction(correcting=True)
    claims.by_volunteering()
    claims.by_correction(correcting=False)
    return [claims.readings[slot.name] for slot in slots if slot.name in claims.readings]


def _weigh(message: Message, group: list[Field], question: str) -> None:
    counting = group[0].kind is Kind.INTEGER
    if counting:
        add_unsaid(message, group)
    point(message, group)
    settle(message, group)
    if counting:
        sort_counts(message, group, question)
        return
    for field in group:
        field.offers = [replace(offer, rank=_rank(message, field, offer)) for offer in field.offers]


def _rank(message: Message, field: Field, offer: Offer) -> int:
    if offer.marked:
        return 1
    # In "at 7 for 4", the four is less of a time than the seven.
    return -1 if field.kind in TEMPORAL and message.follows(offer.start, "numbers.counting") else 0


class _Claims:
    def __init__(self, message: Message, groups: list[list[Field]]) -> None:
        self.readings: dict[str, Reading] = {}
        self._message = message
        self._groups = groups
        self._taken = bytearray(len(message.text))

    def by_name(self) -> None:
        """A value that names its field goes there, whatever was asked."""
        fields = [field for group in self._groups for field in group]
        for field in sorted(fields, key=lambda field: not field.asked):
            self._give(field, self._best(field, lambda field, offer: offer.named == {field.name}))

    def by_question(self) -> None:
        def choice_of(group: list[Field]) -> tuple[int, bool]:
            return max(len(self._best(field, _is_any)) for field in group), group[0].kind is not Kind.INTEGER

        # The fields with the least choice go first: in "at 7 for 4", the count can only be the four.
        for group in sorted(self._groups, key=choice_of):
            asked = [field for field in self._open(group) if field.asked]
            new = [field for field in self._open(group) if _is_new(field)]
            if asked and not (self._in_order(asked, _is_any) or self._in_order(asked + new, _is_any)):
                for field in asked:
                    self._give(field, self._best(field, _is_any))

    def by_volunteering(self) -> None:
        for group in self._groups:
            waiting = [field for field in self._open(group) if _is_new(field)]
            if self._in_order(waiting, _is_plain):
                continue
            takers = [field for field in waiting if self._best(field, _is_plain)]
            # A lone date is the first that the flow needs. A lone city could be either end of the journey.
            if len(takers) == 1 or (takers and takers[0].kind in TEMPORAL):
                self._give(takers[0], self._best(takers[0], _is_plain))

    def by_correction(self, *, correcting: bool) -> None:
        def fits(field: Field, offer: Offer) -> bool:
            alone = self._message.is_all(offer.start, offer.end) and field.kind in NUMERIC | TEMPORAL
            return _is_plain(field, offer) or alone or (correcting and self._stands_out(field, offer))

        filled = [[field for field in self._open(group) if field.filled] for group in self._groups]
        fields = [field for group in filled if not self._in_order(group, fits) for field in group]
        while bids := [(field, offers) for field in self._open(fields) if (offers := self._best(field, fits))]:
            first = bids[0][1][0]
            tied = [(f, offers) for f, offers in bids if offers[0].start < first.end and first.start < offers[0].end]
            self._correct(_likeliest(tied, correcting=correcting))
            fields = [field for field in fields if field not in dict(tied)]

    def _correct(self, bids: list[tuple[Field, list[Offer]]]) -> None:
        start, end = min(offers[0].start for _, offers in bids), max(offers[0].end for _, offers in bids)
        for field, offers in bids:
            self._give(field, [replace(offers[0], start=start, end=end), *offers[1:]])

    def _stands_out(self, field: Field, offer: Offer) -> bool:
        """Any word fits a name or a loose pattern, so "no, rubbish" must not be a new value."""
        text = self._message.text[offer.start : offer.end]
        if field.kind is Kind.NAME:
            return text[0].isupper() and offer.start > 0
        if field.kind is Kind.PATTERN:
            return any(map(str.isdigit, text)) or text.isupper()
        if field.kind is Kind.INTEGER and "quantity" not in field.terms.meanings:
            # "Yes, but can I bring 2 dogs?" counts something else.
            return not self._message.is_content(self._message.token_after(offer.end))
        return True

    def _in_order(self, fields: list[Field], test: _Test) -> bool:
        """As many values as rival fields, and nothing to tell them apart: "the 3rd and the 7th"."""
        offers = [self._free(field, test) for field in fields]
        if len(fields) < 2 or any([o.start for o in each] != [o.start for o in offers[0]] for each in offers):
            return False
        if len(offers[0]) != len(fields):
            return False
        for index, field in enumerate(fields):
            self._give(field, [offers[index][index]])
        return True

    def _open(self, fields: list[Field]) -> list[Field]:
        return [field for field in fields if field.name not in self.readings]

    def _free(self, field: Field, test: _Test) -> list[Offer]:
        return [
            offer
            for offer in field.offers
            if (not offer.named or field.name in offer.named)
            and test(field, offer)
            and self._taken.find(1, offer.start, offer.end) < 0
        ]

    def _best(self, field: Field, test: _Test) -> list[Offer]:
        offers = self._free(field, test)
        rank = max((offer.rank for offer in offers), default=0)
        return [offer for offer in offers if offer.rank == rank]

    def _give(self, field: Field, offers: list[Offer]) -> None:
        """Several offers become one reading, with a value from each for the customer to choose between."""
        for offer in offers:
            self._taken[offer.start : offer.end] = b"\1" * (offer.end - offer.start)
        usable = all(offer.values for offer in offers) and 0 < len(offers) <= MOST_VALUES
        if usable and field.name not in self.readings:
            values = distinct(value for offer in offers for value in offer.values)
            self.readings[field.name] = Reading(
                field.name, offers[0].start, offers[0].end, values, doubt=offers[0].doubt
            )
        elif field.name not in self.readings and (bad := next((offer for offer in offers if offer.problem), None)):
            self.readings[field.name] = Reading(field.name, bad.start, bad.end, (), problem=bad.problem)


def _is_any(field: Field, offer: Offer) -> bool:
    return True


def _is_new(field: Field) -> bool:
    return not (field.asked or field.filled)


def _is_plain(field: Field, offer: Offer) -> bool:
    """It needs no question to say what it is."""
    return offer.marked or bool(offer.named)


def _likeliest(bids: list[tuple[Field, list[Offer]]], *, correcting: bool) -> list[tuple[Field, list[Offer]]]:
    """Of the filled fields that one span fits, those that it fits best."""

    def likelihood(bid: tuple[Field, list[Offer]]) -> tuple[bool, ...]:
        field, (offer, *_) = bid
        repeats = not correcting and field.current in offer.values
        # A bare number is a count before it is an hour or a day of the month.
        return _is_plain(field, offer), repeats, _is_within_bounds(field.slot, offer), field.kind in NUMERIC

    best = max(map(likelihood, bids))
    return [bid for bid in bids if likelihood(bid) == best]


def _is_within_bounds(slot: Slot, offer: Offer) -> bool:
    if slot.kind not in NUMERIC:
        return bool(offer.values)
    low, high = slot.minimum, slot.maximum
    return any((low is None or low <= value) and (high is None or value <= high) for value in offer.values)
