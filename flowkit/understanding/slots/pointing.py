"""Which field the words beside a value point to: "3 guests", "check out on Friday", "from London"."""

from dataclasses import replace
from itertools import pairwise

from flowkit.authoring.slots import Kind
from flowkit.understanding.slots.offers import NUMERIC, TEMPORAL, Field
from flowkit.understanding.text.message import Message

_Span = tuple[int, int]


def point(message: Message, group: list[Field]) -> None:
    """Set `named` on the offers to a group of rival fields."""
    spans = sorted({(offer.start, offer.end) for field in group for offer in field.offers})
    named = _by_terms(message, group, spans)
    if ends := _ends(group):
        for span, side in _sides(message, spans, filled=any(field.filled for field in group)).items():
            if len(named.get(span, ())) != 1 and side in ends:
                named[span] = frozenset({ends[side]})
    elif len(group) == 1 and group[0].kind is Kind.CHOICE and group[0].terms.side and not group[0].asked:
        # "From savings" is not where the money goes, even if the flow has no field for where it comes from.
        sides = _sides(message, spans, filled=group[0].filled)
        group[0].offers = [o for o in group[0].offers if sides.get((o.start, o.end)) in (None, group[0].terms.side)]
    for field in group:
        field.offers = [
            replace(o, named=named[o.start, o.end]) if (o.start, o.end) in named else o for o in field.offers
        ]


def _by_terms(message: Message, group: list[Field], spans: list[_Span]) -> dict[_Span, frozenset[str]]:
    """Each word is used once, from left to right. That tells "2 adults 1 child" from "adults 2 children 1"."""
    named: dict[_Span, frozenset[str]] = {}
    used = 0
    for start, end in spans:
        before, _ = _pointed(message, group, start, used=used)
        after, after_end = _pointed(message, group, end) if group[0].kind in NUMERIC else (frozenset[str](), 0)
        # In "a room for 2 nights", the noun after the number outweighs the one before it.
        if after and not (before and message.token_after(after_end).strip(":=").isdigit()):
            named[start, end], used = after, after_end
        elif before:
            named[start, end] = before
    return named


def _pointed(
    message: Message, group: list[Field], position: int, used: int | None = None
) -> tuple[frozenset[str], int]:
    """The fields with the surest term after a position or, given how far words are `used`, before it."""
    for level in range(len(group[0].terms.levels)):
        edges = {}
        for field in group:
            phrases = field.terms.levels[level]
            if used is None:
                edge = message.after(position, phrases, "numbers.adjectives")
            else:
                edge = message.before(position, phrases, "mentions.links mentions.introducers")
            if edge is not None and edge >= (used or 0):
                edges[field.name] = edge
        if edges:
            return frozenset(edges), max(edges.values())
    return frozenset(), 0


def _ends(group: list[Field]) -> dict[str, str]:
    """Which field is the start and which the end, by their names or else by their order."""
    ends = {field.terms.side: field.name for field in reversed(group) if field.terms.side}
    if len(group) != 2:
        return ends if len(ends) == 2 else {}
    first, second = group
    if not ends and (first.kind not in TEMPORAL | {Kind.CHOICE} or first.slot.tense != second.slot.tense):
        return {}
    if first.terms.side == "end" or second.terms.side == "start":
        first, second = second, first
    return {"start": first.name, "end": second.name}


def _sides(message: Message, spans: list[_Span], *, filled: bool) -> dict[_Span, str]:
    sides: dict[_Span, str] = {}
    # In "change it to Friday", the "to" says nothing about which date it is.
    changing = filled and message.holds("stance.changes")
    for span in spans:
        if message.follows(span[0], "stance.from", "stance.articles"):
            sides[span] = "start"
        elif message.follows(span[0], "stance.until" if changing else "stance.to stance.until", "stance.articles"):
            sides[span] = "end"
    for left, right in pairwise(spans):
        if is_range(message, left, right):
            sides |= {left: "start", right: "end"}
    return sides


def is_range(message: Message, left: _Span, right: _Span) -> bool:
    between = message.follows(left[0], "stance.between", "stance.articles")
    links = "stance.to stance.until stance.dashes" + (" numbers.and" if between else "")
    return message.joins(left[1], right[0], links, "stance.articles")
