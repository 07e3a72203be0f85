"""Checks that a value which a model proposes is in the customer's message. One that is not is never taken."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.analysis import Analysis
from flowkit.understanding.intents.cues import content_of
from flowkit.understanding.llm.doubts import Doubt
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.situation import SELF_EVIDENT
from flowkit.understanding.text.characters import fold, plain
from flowkit.understanding.text.negation import Subject, denial_of
from flowkit.understanding.values import read

_LONGEST = 2000
_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,6})?")


@dataclass(frozen=True, slots=True)
class Grounded:
    values: tuple[Any, ...]
    """There are several if the words could mean any of them."""
    literal: bool
    """A reader finds it in the quote. Otherwise it is the model's inference."""
    disputed: bool
    """There is a reason to doubt it, such as standing in a question or after a "not"."""
    unsure: tuple[Any, ...] = ()
    """This is the same as `Reading.unsure`."""


def ground(analysis: Analysis, doubt: Doubt, slot: Slot, quote: str, value: str) -> Grounded | None:
    message = analysis.message
    if (span := _find(message.folded, quote)) is None or len(value) > _LONGEST:
        return None
    if any(reading.start < span[1] and span[0] < reading.end for reading in doubt.readings):
        return None
    said = message.text[slice(*span)]
    disputed = message.partial or analysis.asks or denial_of(message, *span, Subject.OPTION) is not None
    if found := _read(analysis, slot, said):
        meant = _parse(slot, value.strip(), message.now)
        # "Half of 80" quotes 80, and means 40.
        if meant is not None and meant not in (*found.values, *found.unsure) and not slot.many:
            return Grounded((meant,), False, True)
        # Readers that find it in the quote, and not or only doubtfully in the message, have seen something against it.
        whole = _read(analysis, slot, message.text)
        return Grounded(found.values, True, disputed or not whole or bool(whole.doubt), found.unsure)
    if slot.kind in SELF_EVIDENT:  # An id may be tidied, and never inferred.
        found = _read(analysis, slot, value) if _bare(value) and _bare(value) == _bare(said) else None
        # In an address, where the dots go is part of the value.
        return Grounded(found.values, True, disputed or slot.kind is Kind.EMAIL) if found else None
    if not any(span[0] <= word.start < span[1] and word.text in doubt.words for word in content_of(message)):
        return None
    inferred = said if slot.kind in (Kind.TEXT, Kind.NAME, Kind.PLACE) else _parse(slot, value.strip(), message.now)
    return None if inferred is None else Grounded((inferred,), False, disputed)


def _find(folded: str, quote: str) -> tuple[int, int] | None:
    """Return the span of a quote, in whole words: "1234" is not in "AB-1234", nor "50" in "2.50"."""
    words = fold(plain(quote)).strip(" \"'.,!?").split()
    if not any(map(_bare, words)) or len(quote) > _LONGEST:
        return None
    pattern = r"\s+".join(map(re.escape, words))
    found = re.search(rf"(?<!\w)(?<!\w[-/@'])(?<!\d[.,:]){pattern}(?![-/@']?\w|[.,:]\d)", folded)
    return found.span() if found else None


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def _read(analysis: Analysis, slot: Slot, text: str) -> Reading | None:
    slots: Sequence[Slot] = [slot]
    readings = read(analysis.message.with_text(text), slots, asked=slots)
    # "The 2 mugs" is not the second of some choices, though "2" alone would be.
    if slot.kind is Kind.CHOICE and not any(_mentions(text, option.label, *option.synonyms) for option in slot.options):
        return None
    return readings[0] if readings and readings[0].values and slot.kind is not Kind.BOOL else None


def _mentions(text: str, *names: str) -> bool:
    return any(fold(name) in fold(text) for name in names)


def _parse(slot: Slot, value: str, now: datetime) -> Any:
    try:
        match slot.kind:
            case Kind.CHOICE:
                chosen = [option.value for option in slot.options if fold(option.label) == fold(value)]
                return None if len(chosen) != 1 else chosen if slot.many else chosen[0]
            case Kind.BOOL:
                return {"true": True, "false": False}.get(value.lower())
            case Kind.INTEGER | Kind.AMOUNT if _NUMBER.fullmatch(value):
                return int(value) if slot.kind is Kind.INTEGER else Decimal(value)
            case Kind.DATE:
                return date.fromisoformat(value)
            case Kind.TIME:
                return time.fromisoformat(value).replace(tzinfo=None)
            case Kind.DATETIME if ":" in value:
                return datetime.fromisoformat(value).replace(tzinfo=now.tzinfo)
    except ValueError:
        pass
    return None
