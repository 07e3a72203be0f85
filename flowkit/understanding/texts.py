"""Corrections of free-text fields. Any words would fit one, so the message has to point at the field."""

import re

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.hearing import Hearing
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.text.characters import fold

_CODE = re.compile(r"(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[^\W\d])\w[\w-]{2,30}\w(?![\w-])|(?<![\w.,:/-])\d{4,20}(?![\w:/-])")
_LONGEST = 200


def text_changes(heard: Hearing) -> list[Reading]:
    slots = [slot for slot in heard.filled if slot.kind is Kind.TEXT]
    if not slots or len(heard.message.text) > _LONGEST:
        return []
    return [reading for slot in slots for reading in _code(heard, slot)] or _stated(heard, slots)


def _code(heard: Hearing, slot: Slot) -> list[Reading]:
    """A field that holds "AB-1234" is corrected by something else of that shape."""
    held = str(heard.situation.current[slot.name])
    if not _CODE.fullmatch(held):
        return []
    alike = [match for match in _CODE.finditer(heard.message.text) if _outline(match[0]) == _outline(held)]
    others = [match for match in alike if fold(match[0]) != fold(held)]
    return [Reading(slot.name, *match.span(), (match[0],)) for match in others] if len(others) == 1 else []


def _outline(code: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", code))


def _stated(heard: Hearing, slots: list[Slot]) -> list[Reading]:
    """As in "actually my name is Bob" and "change the city to Rome". "I meant Anna" is about the last answer."""
    if not heard.corrects:
        return []
    table, folded = heard.message.locale.table("prompts"), heard.message.folded
    cues = [(slot, rf"{re.escape(fold(slot.label))}(?: |'s |: ?| ?= ?)(?:{_any(table['links'])}) ") for slot in slots]
    if slots[-1] is heard.filled[-1] and not heard.named:
        cues.append((slots[-1], rf"(?:{_any(table['meant'])}) "))
    for slot, cue in cues:
        if match := re.search(rf"\b{cue}(.*\w)", folded):
            reading = Reading(slot.name, *match.span(1), (heard.message.text[slice(*match.span(1))],))
            first = re.findall(r"\w+", match[1])[0]
            if first not in map(fold, (*table["about_fields"], *heard.message.locale.table("stance")["negators"])):
                return [reading]
    return []


def _any(phrases: list[str]) -> str:
    return "|".join(re.escape(fold(phrase)) for phrase in phrases)
