"""Shorthand for the tests of the readers: what a message gives to some slots."""

from datetime import UTC, datetime

from flowkit.authoring.locales import parse_locale
from flowkit.authoring.slots import Kind, Option, Slot
from flowkit.understanding.slots.assign import assign
from flowkit.understanding.text.message import Message

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)  # A Monday.


def message(text, locale="en"):
    return Message(text, parse_locale(locale), NOW)


def choice(name, *labels, **more):
    return Slot(name, Kind.CHOICE, options=tuple(Option(label, label) for label in labels), **more)


def read(text, slots, locale="en", **context):
    """The value of each field, or a tuple of them where the customer must choose."""
    readings = assign(message(text, locale), slots, **context)
    return {r.field: r.values[0] if len(r.values) == 1 else r.values for r in readings if r.values}


def answer(text, slot, locale="en", question=""):
    return read(text, [slot], locale, asked=[slot.name], question=question).get(slot.name)


def volunteered(text, slot):
    return read(text, [slot]).get(slot.name)
