"""Shorthand for what becomes of an answer: its value is taken, checked first, or refused with a reason."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from flowkit.authoring.locales import parse_locale
from flowkit.authoring.slots import Slot
from flowkit.understanding.slots.assign import assign
from flowkit.understanding.text.message import Message

NOW = datetime(2026, 6, 1, 12, tzinfo=ZoneInfo("America/Chicago"))  # A Monday.


@dataclass(frozen=True)
class Checked:
    value: Any


@dataclass(frozen=True)
class Refused:
    problem: str


def outcome(text, kind, question="", locale="en", name="value", now=NOW, **more):
    slot = Slot(name, kind, question=question, **more)
    readings = assign(Message(text, parse_locale(locale), now), [slot], asked=[name], question=question)
    if not readings:
        return None
    if readings[0].problem:
        return Refused(readings[0].problem)
    value = readings[0].values[0] if len(readings[0].values) == 1 else readings[0].values
    return Checked(value) if readings[0].doubt else value
