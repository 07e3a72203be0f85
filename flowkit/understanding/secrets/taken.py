"""Finds the values that a message would give to ordinary fields that are meant for secrets, such as `pin: str`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.readers.shapes import shape_of
from flowkit.understanding.secrets.fields import can_be, made_for
from flowkit.understanding.secrets.pacing import LONG_TEXT, paced, rest
from flowkit.understanding.secrets.words import Secret
from flowkit.understanding.slots.matches import MOST_VALUES
from flowkit.understanding.text.message import Message, once_per_message
from flowkit.understanding.values import read

_SHORTEST_UNASKED = 3
"""A shorter value counts only if it was asked for, as the 2 of "my PIN failed 2 times" is no secret."""
_MARGIN = 200
"""Each window of a long message is read with this many characters on either side, which may hold a label."""


def takes_any_words(slot: Slot) -> bool:
    return slot.kind in (Kind.TEXT, Kind.CUSTOM) or (slot.kind is Kind.PATTERN and shape_of(slot.pattern).prose)


def find_taken(
    message: Message,
    slots: Sequence[Slot],
    asked: Collection[str] = (),
    question: str = "",
    filled: Collection[str] = (),
) -> Iterator[Secret]:
    """Yield the secrets, with their places as written. A value that another of `slots` takes is not a secret."""
    kinds = {s.name: made_for(s, question if s.name in asked else "") for s in slots if s.kind is not Kind.SECRET}
    if not (wanted := {name for name in kinds if kinds[name]}):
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
        open_slots = [slot for slot in readable if slot.name in asked]
        reader = partial(read, slots=readable, asked=open_slots, question=question, current=dict.fromkeys(filled))
        for offset, window, inner in paced(_windows(message) if wanted & {slot.name for slot in readable} else ()):
            for one in _readings(window, reader, wanted):
                kind, value = kinds[one.field], str(one.values[0])
                if kind and can_be(kind, value) and (one.field in asked or len(value) >= _SHORTEST_UNASKED):
                    start, end = (offset + place for place in _as_written(window, one.start, one.end))
                    if start < inner.stop and inner.start < end:
                        yield Secret(kind, start, end, value, one.field)


def _windows(message: Message) -> Iterator[tuple[int, Message, range]]:
    """Cut a long message into overlapping windows, since a reader cannot pause in the middle of a text.

    Yield each window's offset, the window, and the range of the message that it covers without its margins.
    """
    length = len(message.raw)
    step = LONG_TEXT if length <= LONG_TEXT else LONG_TEXT - 2 * _MARGIN
    for start in range(0, length, step):
        offset = max(start - _MARGIN, 0)
        yield offset, message.with_text(message.raw[offset : start + step + _MARGIN]), range(start, start + step)


def _readings(message: Message, reader: Callable[[Message], Sequence[Reading]], wanted: set[str]) -> Iterator[Reading]:
    text = message.text
    for _ in range(MOST_VALUES):
        rest()
        readings = reader(message.with_text(text))
        others = {(one.start, one.end) for one in readings if one.field not in wanted}
        own = [one for one in readings if one.values and (one.start, one.end) not in others]
        for one in own:
            yield one
            text = text[: one.start] + ";" * (one.end - one.start) + text[one.end :]
        # A reading of "4821 or 4812" has the place of the first value only.
        if all(len(one.values) == 1 for one in own):
            return


def _as_written(message: Message, start: int, end: int) -> tuple[int, int]:
    """Return a span of the readers' text, which lacks such things as "um", as a span of the written message."""
    if message.text == message.raw:
        return start, end
    places = [
        (written + max(start - first, 0), written + min(end, last) - first) if tag == "equal" else (written, stop)
        for tag, first, last, written, stop in _differences(message)
        if first < end and start < last
    ]
    return places[0][0], places[-1][1]


@once_per_message
def _differences(message: Message) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, message.text, message.raw).get_opcodes()
