"""Whether the customer means a value: "not Monday", "2, no wait, 3", "from 2 to 3", "Monday or Tuesday"."""

import re
from dataclasses import replace
from typing import Any

from flowkit.authoring.slots import Kind
from flowkit.understanding.slots.offers import MOST_VALUES, NUMERIC, TEMPORAL, Field, Offer, distinct
from flowkit.understanding.slots.pointing import is_range
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.negation import Subject, denial_of

_LONGEST_REPAIR = 50
"""Characters between a slip and its repair. Further apart, they are two statements."""


def settle(message: Message, group: list[Field]) -> None:
    """Leave a group of rival fields with the offers that the customer stands by, alternatives joined into one."""
    for field in group:
        kept: list[Offer] = []
        denied: list[Offer] = []
        for offer in field.offers:
            if _is_denied(message, field, offer, denied[-1] if denied else None):
                denied.append(offer)
            elif kept and (joined := _joined(message, group, kept[-1], offer)):
                kept[-1] = joined
            else:
                kept.append(offer)
        # "Tuesday instead of Monday" is about the field that holds Monday.
        if len(kept) == len(denied) == 1 and not kept[0].named:
            kept = [replace(kept[0], named=denied[0].named or _holders(group, denied[0].values))]
        field.offers = kept


def is_correcting(message: Message) -> bool:
    return message.holds("stance.changes stance.corrections") or message.precedes(0, "stance.openers")


def _is_denied(message: Message, field: Field, offer: Offer, denied: Offer | None) -> bool:
    if field.kind is Kind.CHOICE and message.precedes(offer.end, "stance.excess"):
        return True
    if field.kind is Kind.DATE and message.follows(offer.start, "stance.bounds", "stance.articles"):
        return True
    if (
        field.kind is Kind.DATE
        and message.follows(offer.start, "stance.which")
        and message.precedes(offer.end, "stance.bounds")
    ):
        return True
    if field.kind in NUMERIC and _is_in_a_sum(message, offer):
        return True
    if field.kind is Kind.CHOICE or message.follows(offer.start, "stance.not_negators", "stance.fillers"):
        # The reader of choices has done this already, since a label may itself be negative.
        return False
    if denied and message.joins(denied.end, offer.start, "stance.alternatives", "stance.fillers"):
        return True
    if field.kind in TEMPORAL and message.precedes(offer.end, "stance.ruled_out"):
        return True
    if field.kind in TEMPORAL and denial_of(message, offer.start, offer.end, Subject.MOMENT):
        return True
    # "I don't want AB-1234" is still about that order.
    refusable = field.kind in TEMPORAL | NUMERIC
    return message.follows(offer.start, "stance.negators" + " stance.refusals" * refusable, "stance.fillers")


def _is_in_a_sum(message: Message, offer: Offer) -> bool:
    """As in "100 minus 20" and "half of 100", but not "3 times" or "4 plus a dog"."""
    text = message.text
    if message.precedes(offer.end, "stance.operators") and re.match(r"\D{1,10}\d", text[offer.end : offer.end + 12]):
        return True
    after_figure = any(map(str.isdigit, text[max(0, offer.start - 12) : offer.start]))
    return message.follows(offer.start, "stance.shares" + " stance.operators" * after_figure)


def _joined(message: Message, group: list[Field], earlier: Offer, later: Offer) -> Offer | None:
    """The one offer that two in a row come to, if they do."""
    ranged = is_range(message, (earlier.start, earlier.end), (later.start, later.end))
    if ranged and _is_replacement(message, group, earlier):
        named = _holders(group, earlier.values) or (earlier.named if len(group) == 1 else frozenset())
        return replace(later, start=earlier.start, named=named)
    if earlier.named and later.named and earlier.named != later.named:
        return None
    both = replace(later, start=earlier.start, marked=earlier.marked or later.marked, named=earlier.named | later.named)
    if later.start - earlier.end <= _LONGEST_REPAIR and _is_repair(message, earlier, later):
        return both
    either = message.joins(earlier.end, later.start, "stance.alternatives", "stance.fillers numbers.people")
    if (either or (ranged and len(group) == 1)) and len(earlier.values) <= MOST_VALUES:
        return replace(both, values=distinct(earlier.values + later.values))
    return None


def _is_repair(message: Message, earlier: Offer, later: Offer) -> bool:
    start = message.before(later.start, "stance.repairs", "stance.fillers stance.pauses")
    return start is not None and start >= earlier.end


def _is_replacement(message: Message, group: list[Field], earlier: Offer) -> bool:
    """With two dates to fill, "from the 3rd to the 7th" is a stay, unless the 3rd is being changed."""
    if len(group) == 1:
        return message.holds("stance.changes") or bool(_holders(group, earlier.values))
    moved = message.follows(earlier.start, "stance.to", "stance.from stance.articles")
    return message.holds("stance.changes") and not moved and bool(_holders(group, earlier.values))


def _holders(group: list[Field], values: tuple[Any, ...]) -> frozenset[str]:
    return frozenset(field.name for field in group if field.filled and field.current in values)
