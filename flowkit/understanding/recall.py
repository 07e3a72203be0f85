"""Keeps what a message says beyond its own commands, and reads it again when a later question opens."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from flowkit.authoring.slots import Kind, Slot
from flowkit.state.secrets import MASK
from flowkit.state.snapshot import Said
from flowkit.understanding.analysis import LONG_MESSAGE
from flowkit.understanding.intents.cues import content_of
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.situation import IDENTIFYING, ONLY_WHEN_ASKED
from flowkit.understanding.text.message import Message
from flowkit.understanding.values import read

_TEMPORAL = frozenset({Kind.DATE, Kind.TIME, Kind.DATETIME})
_GAP = ";"
"""Stands where a value has been taken out, so that the words on either side of it do not join up."""


def leftover(message: Message, slots: Sequence[Slot], readings: Sequence[Reading], *, story: bool = False) -> Said | None:
    """Return what is left of a message once `readings` are used, or None if that says nothing.

    `slots` are the fields that it has been read for. A `story` was the answer to a free-text question, so its dates
    and numbers are about what happened, and answer nothing else.
    """
    if len(message.text) > LONG_MESSAGE:
        return None
    kinds = {slot.name: slot.kind for slot in slots}
    # A day or a time stays in the text, as "Thursday morning" may also pick from a later list of time slots.
    timed = any(kinds[reading.field] in _TEMPORAL for reading in readings)
    used = [(reading.start, reading.end) for reading in readings if kinds[reading.field] not in _TEMPORAL]
    if all(any(start < word.end and word.start < end for start, end in used) for word in content_of(message)):
        return None
    text = message.text
    for start, end in used:
        text = text[:start] + _GAP.center(end - start)[: end - start] + text[end:]
    spent = set(Kind) - IDENTIFYING - {Kind.CHOICE} if story else _TEMPORAL if timed else set()
    return Said(text.replace(MASK, _GAP), message.now, sorted(kinds), sorted(spent))


def can_hold(said: Said, slot: Slot) -> bool:
    return slot.kind not in ONLY_WHEN_ASKED and slot.kind not in said.spent and slot.name not in said.read_for


def read_again(said: Said, message: Message, slot: Slot, others: Collection[Slot]) -> tuple[Reading | None, Said]:
    """Read an earlier message for a field. Return its one value, if it has one, and what is then left of it.

    `message` is the parsed text of `said`. `others` are the flow's other fields, which a value may belong to instead.
    """
    found = (one for one in read(message, [*others, slot]) if one.field == slot.name and len(one.values) == 1)
    reading = next(found, None)
    rest = leftover(message, [slot], [reading]) if reading else said
    spent = sorted({*said.spent, *(rest.spent if rest else ())})
    return reading, replace(said, text=rest.text if rest else "", read_for=[*said.read_for, slot.name], spent=spent)
