"""Corrections of free-text fields. Any words would fit one, so the message has to point at the field."""

import re

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.analysis import Analysis
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.text.characters import fold

_CODE = re.compile(r"(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[^\W\d])\w[\w-]{2,30}\w(?![\w-])|(?<![\w.,:/-])\d{4,20}(?![\w:/-])")
_LONGEST = 200


def text_changes(analysis: Analysis) -> list[Reading]:
    slots = [slot for slot in analysis.filled if slot.kind is Kind.TEXT]
    if not slots or analysis.message.partial or len(analysis.message.text) > _LONGEST:
        return []
    return [reading for slot in slots for reading in _code(analysis, slot)] or _stated(analysis, slots)


def _code(analysis: Analysis, slot: Slot) -> list[Reading]:
    """A field that holds "AB-1234" is corrected by something else of that shape."""
    held = str(analysis.situation.current[slot.name])
    if not _CODE.fullmatch(held):
        return []
    alike = [match for match in _CODE.finditer(analysis.message.text) if _outline(match[0]) == _outline(held)]
    others = [match for match in alike if fold(match[0]) != fold(held)]
    return [Reading(slot.name, *match.span(), (match[0],)) for match in others] if len(others) == 1 else []


def _outline(code: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", code))


def _stated(analysis: Analysis, slots: list[Slot]) -> list[Reading]:
    """As in "actually my name is Bob" and "change the city to Rome". "I meant Anna" is about the last answer."""
    if not analysis.corrects:
        return []
    table, folded = analysis.message.locale.table("prompts"), analysis.message.folded
    cues = [(slot, rf"{re.escape(fold(slot.label))}(?: |'s |: ?| ?= ?)(?:{_any(table['links'])}) ") for slot in slots]
    if slots[-1] is analysis.filled[-1] and not analysis.named:
        cues.append((slots[-1], rf"(?:{_any(table['meant'])}) "))
    for slot, cue in cues:
        if match := re.search(rf"\b{cue}(.*\w)", folded):
            reading = Reading(slot.name, *match.span(1), (analysis.message.text[slice(*match.span(1))],))
            first = match.start(1)
            if not analysis.message.precedes(first, "prompts.about_fields stance.negators"):
                return [reading]
    return []


def _any(phrases: list[str]) -> str:
    return "|".join(re.escape(fold(phrase)) for phrase in phrases)
