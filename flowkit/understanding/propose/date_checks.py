"""Checks a date such as "tomorrow" with the customer when their day is not known, and reads their answer."""

from collections.abc import Sequence
from datetime import datetime, time
from typing import Any

from flowkit.authoring.shapes import plain_json
from flowkit.authoring.slots import Kind, Slot
from flowkit.state.snapshot import Question
from flowkit.understanding.analysis import Analysis
from flowkit.understanding.commands import Answer, Command, SetValue, WhichValue
from flowkit.understanding.intents.consent import read_consent
from flowkit.understanding.values import commands_for, read

INTENT = "dates"
"""This intent sets a date check apart from the other questions of the kind "meant"."""


def question(text: str, choices: list[str], dates: Sequence[SetValue], doubts: Sequence[WhichValue]) -> Question:
    """Return the question. `doubts` are the message's other ambiguous values, which are asked about afterwards."""
    held = [{one.field: one.unsure for one in dates}, {one.field: one.values for one in doubts}]
    return Question("meant", text, choices, [INTENT], plain_json(held))


async def answer_to(check: Question, analysis: Analysis) -> list[Command] | None:
    """Read the answer. A yes takes the dates, another date replaces them, and a no offers the next likeliest."""
    message, situation, (dates, doubts) = analysis.message, analysis.situation, check.options
    slots = [slot for slot in situation.slots if slot.name in dates]
    if not slots:
        return None
    later = [WhichValue(slot.name, _load(slot, doubts[slot.name])) for slot in situation.slots if slot.name in doubts]
    consent = read_consent(message, check.text)
    if consent:
        return [*(SetValue(slot.name, dates[slot.name][0]) for slot in slots), *later]
    if analysis.request or analysis.asks or (await analysis.route()).strong:
        return None
    readings = read(message, situation.slots, asked=slots, question=check.text, current=situation.current)
    given = {reading.field for reading in readings}
    if given & dates.keys():
        commands = commands_for(readings, situation.slots, asked=list(dates))
        return commands + [doubt for doubt in later if doubt.field not in given]
    if consent is None:
        return None
    if all(len(dates[slot.name]) == 1 for slot in slots):
        return [Answer(False)]
    rest = {slot.name: tuple(dates[slot.name][1:] or dates[slot.name]) for slot in slots}
    return [*(SetValue(name, values[0], values) for name, values in rest.items()), *later]


def _load(slot: Slot, values: Sequence[Any]) -> tuple[Any, ...]:
    if slot.kind in (Kind.TIME, Kind.DATETIME):
        return tuple(map((time if slot.kind is Kind.TIME else datetime).fromisoformat, values))
    return tuple(values)
