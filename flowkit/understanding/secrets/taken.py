"""Finds what the readers would give to a plain field that is made for a secret, whatever the sentence around it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.readers.shapes import shape_of
from flowkit.understanding.secrets.fields import can_be, made_for
from flowkit.understanding.secrets.words import Secret
from flowkit.understanding.slots.matches import MOST_VALUES
from flowkit.understanding.text.message import Message
from flowkit.understanding.values import read

_SHORTEST_UNASKED = 3
"""The 2 of "my PIN failed 2 times" is no secret."""


def takes_any_words(slot: Slot) -> bool:
    return slot.kind in (Kind.TEXT, Kind.CUSTOM) or (slot.kind is Kind.PATTERN and shape_of(slot.pattern).prose)


def find_taken(
    message: Message,
    slots: Sequence[Slot],
    asked: Collection[str] = (),
    question: str = "",
    filled: Collection[str] = (),
) -> Iterator[Secret]:
    """The places are those in the message as it was written. The other fields are read too, and keep what is theirs."""
    kinds = {s.name: made_for(s, question if s.name in asked else "") for s in slots if s.kind is not Kind.SECRET}
    if not any(kinds.values()):
        return
    # A PIN or a code is a row of digits, also where the field's type does not say so.
    as_digits = [
        replace(slot, kind=Kind.PATTERN, pattern=r"^\d{3,12}$", reader=None)
        if kinds.get(slot.name) in ("pin", "code") and (takes_any_words(slot) or slot.kind is Kind.INTEGER)
        else slot
        for slot in slots
    ]
    for version in (slots,) if as_digits == list(slots) else (slots, as_digits):
        # An author's reader must not see the message before the guards have.
        readable = [slot for slot in version if not (slot.reader or takes_any_words(slot))]
        for one in _readings(message, readable, asked, question, filled, {name for name in kinds if kinds[name]}):
            kind, value = kinds[one.field], str(one.values[0])
            if kind and can_be(kind, value) and (one.field in asked or len(value) >= _SHORTEST_UNASKED):
                yield Secret(kind, *_as_written(message, one.start, one.end), value, one.field)


def _readings(
    message: Message,
    slots: list[Slot],
    asked: Collection[str],
    question: str,
    filled: Collection[str],
    wanted: set[str],
) -> Iterator[Reading]:
    open_slots, text = [slot for slot in slots if slot.name in asked], message.text
    for _ in range(MOST_VALUES):
        part = replace(message, raw=text)
        readings = read(part, slots, asked=open_slots, question=question, current=dict.fromkeys(filled))
        others = {(one.start, one.end) for one in readings if one.field not in wanted}
        own = [one for one in readings if one.values and (one.start, one.end) not in others]
        for one in own:
            yield one
            text = text[: one.start] + ";" * (one.end - one.start) + text[one.end :]
        # A reading of "4821 or 4812" has the place of the first value only.
        if all(len(one.values) == 1 for one in own):
            return


def _as_written(message: Message, start: int, end: int) -> tuple[int, int]:
    """The readers' text lacks such things as "um", so its places may differ."""
    if message.text == message.raw:
        return start, end
    places = [
        (written + max(start - first, 0), written + min(end, last) - first) if tag == "equal" else (written, stop)
        for tag, first, last, written, stop in SequenceMatcher(None, message.text, message.raw).get_opcodes()
        if first < end and start < last
    ]
    return places[0][0], places[-1][1]
