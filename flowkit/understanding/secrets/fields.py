"""Works out which of a bot's fields are meant for secrets, and which have patterns that only look like secrets."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from flowkit.authoring.flow import Flow
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.readers.shapes import shape_of
from flowkit.understanding.secrets.words import WORD, SecretKind, digits_in, listed, pattern, text_of
from flowkit.understanding.text.characters import fold

Patterns = Mapping[str, str]
"""Maps each regular expression that fields declare to the names of those fields."""

_LABELS: tuple[SecretKind, ...] = ("code", "pin", "password", "card")
_CAN_HOLD_A_SECRET = (Kind.TEXT, Kind.PATTERN, Kind.INTEGER, Kind.CUSTOM, Kind.SECRET)
_LONGEST_VALUE = 80
_ANY_SYMBOLS = "a!b?c@d#e%f&g*h1"


def made_for(slot: Slot, question: str = "") -> SecretKind | None:
    """Return the kind of secret that a field is for, judging by its name or title.

    A field with a vague name, such as `number`, is for a card if its description or its question mentions one.
    """
    if slot.kind not in _CAN_HOLD_A_SECRET:
        return None
    if kind := named_for(slot.name) or named_for(slot.label):
        return kind
    about = fold(f"{slot.description} {question}")
    is_a_card = fold(slot.name) in listed("numbers") and pattern("<card>").search(about)
    return "card" if is_a_card and not pattern("<other_cards>").search(about) else None


def is_never_for_one(slot: Slot) -> bool:
    """Return True if no field of this name and title is made for a secret, whatever its type and its question."""
    return not (named_for(slot.name) or named_for(slot.label) or fold(slot.name) in listed("numbers"))


def can_be(kind: SecretKind, value: str) -> bool:
    """Return True unless the value is a card's nickname or last four digits, which a `card` field must show."""
    return kind != "card" or len(digits_in(text_of(value).plain)) > 4


@lru_cache(maxsize=1024)
def named_for(name: str) -> SecretKind | None:
    """Return the kind of secret that a name stands for.

    `card_number` and `newPin` stand for secrets. `card_holder`, `gift_card` and `pin_code`, a postcode, do not.
    """
    words = _words_of(name)
    own = [word for word in words if word not in listed("field_words")]
    readings = {" ".join(words), " ".join(own), " ".join(word for word in own if word not in listed("card"))}
    return next((kind for kind in _LABELS if (readings - listed("not_fields")) & listed(kind)), None)


def patterns_of(flows: Iterable[Flow]) -> Patterns:
    """Return the patterns that the flows declare, except those of fields for secrets and those that fit any number."""
    patterns: dict[str, str] = {}
    for slot in (slot for flow in flows for slot in (*flow.slots, *_other_fields(flow))):
        if slot.pattern and not (made_for(slot) or _is_catch_all(slot.pattern)):
            patterns[slot.pattern] = " ".join(dict.fromkeys([*patterns.get(slot.pattern, "").split(), slot.name]))
    return patterns


def with_asked(patterns: Patterns, asked: Iterable[Slot], question: str) -> Patterns:
    """Return `patterns` with those of the asked fields, even "any digits", but none for free text or for secrets."""
    patterns = dict(patterns)
    for slot in (slot for slot in asked if slot.pattern):
        if made_for(slot, question):
            patterns.pop(slot.pattern, None)
        elif not (shape := shape_of(slot.pattern)).prose and not shape.fits(_ANY_SYMBOLS):
            patterns.setdefault(slot.pattern, slot.name)
    return patterns


def for_long_numbers(patterns: Patterns) -> dict[str, str]:
    """Return the patterns that may fit a number as long as a card's."""

    def is_long(source: str) -> bool:
        counts = re.findall(r"(\d+),?}", source)
        return bool(re.search(r"[*+]|,}|\)\{", source)) or sum(map(int, counts)) >= 12 or not source.endswith("$")

    return {source: names for source, names in patterns.items() if is_long(source)}


def declared_by(patterns: Patterns, typed: str) -> list[str]:
    """Find the fields whose pattern fits a value, even with other separators, and return the words of their names."""
    words: list[str] = []
    for source, names in patterns.items() if 0 < len(typed) <= _LONGEST_VALUE else ():
        shape = shape_of(source)
        if shape.loose and not typed.isalnum():
            fits = shape.fits(typed)
        else:
            fits = bool(shape.repair(typed)) or (shape.is_partial and not typed[0].isdigit() and shape.occurs(typed))
        words += (_words_of(names) or [names]) if fits else ()
    return words


def _other_fields(flow: Flow) -> Iterator[Slot]:
    """Yield the fields with a pattern among a flow's inputs, and among its tools' parameters and results."""
    collected = {slot.name for slot in flow.slots}
    shapes = [item for shapes in (flow.shapes, *flow.parameter_shapes.values()) for item in shapes.items()]
    schemas = [(name, shape.schema) for name, shape in shapes if name not in collected]
    for name, schema in (*schemas, ("", flow.inputs.schema if flow.inputs else {})):
        yield from _fields_in(schema, name)


def _fields_in(schema: Any, name: str) -> Iterator[Slot]:
    if isinstance(schema, list):
        for item in schema:
            yield from _fields_in(item, name)
    elif isinstance(schema, dict) and schema.get("format") != "decimal":
        if isinstance(schema.get("pattern"), str):
            yield Slot(name, Kind.PATTERN, pattern=schema["pattern"])
        for key in ("anyOf", "items"):
            yield from _fields_in(schema.get(key), name)
        for key, inner in (*schema.get("properties", {}).items(), *schema.get("$defs", {}).items()):
            yield from _fields_in(inner, key)


@lru_cache(maxsize=256)
def _is_catch_all(source: str) -> bool:
    shape = shape_of(source)
    return shape.prose or shape.fits("4" * 31) or shape.fits(_ANY_SYMBOLS)


def _words_of(name: str) -> list[str]:
    return WORD.findall(fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))
