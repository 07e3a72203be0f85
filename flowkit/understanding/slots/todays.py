"""Reads a message once for each day that it may be, to find the dates that depend on what day it is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.slots.assign import assign
from flowkit.understanding.text.message import Message


def assign_for_todays(
    message: Message, slots: Sequence[Slot], asked: Sequence[str], question: str, current: Mapping[str, Any]
) -> list[Reading]:
    """Like `assign`, but a date that depends on what day it is comes with its `unsure` values."""

    def read(version: Message) -> dict[str, Reading]:
        return {one.field: one for one in assign(version, slots, asked=asked, question=question, current=current)}

    readings = read(message)
    dated = [slot.name for slot in slots if slot.kind in (Kind.DATE, Kind.DATETIME)]
    if len(message.todays) < 2 or not dated:
        return list(readings.values())
    versions = [readings, *(read(replace(message, todays=(day,))) for day in message.todays[1:])]
    for name in dated:
        # Words such as "tomorrow, the 7th" make sense on only one of the days, which settles it.
        if not (found := [version[name] for version in versions if name in version]):
            continue
        values = tuple(dict.fromkeys(value for reading in found for value in reading.values))
        unsure = any(reading.values != found[0].values for reading in found)
        if not unsure and len(found) > 1 and _day_of(values[0]) in message.todays:
            # "January 6" is today for some customers and over for others, so it is unsure unless it has its year.
            later = read(replace(message, todays=(message.today + timedelta(days=365),))).get(name)
            unsure = later is not None and later.values != found[0].values
        readings[name] = replace(found[0], unsure=values if unsure else ())
    return [readings[slot.name] for slot in slots if slot.name in readings]


def _day_of(value: date) -> date:
    return value.date() if isinstance(value, datetime) else value
