"""Searches what the author wrote about a field, which shows what an answer to it has to mean."""

import re
from functools import lru_cache

from flowkit.authoring.locales import languages, parse_locale
from flowkit.authoring.slots import Slot
from flowkit.understanding.text.message import Message

_BETWEEN_WORDS = re.compile(r"_|(?<=[a-z])(?=[A-Z])")


def title_of(slot: Slot) -> str:
    """Return the field's name as words, with its label."""
    return _title(slot.name, slot.label)


@lru_cache(maxsize=1024)
def _title(name: str, label: str) -> str:
    return f"{_BETWEEN_WORDS.sub(' ', name)}, {label}"


@lru_cache(maxsize=1024)
def parsed(text: str, language: str) -> Message:
    return Message(text, parse_locale(language))


@lru_cache(maxsize=4096)
def says(text: str, lists: str) -> bool:
    """Return True if an author's text has a phrase of these lists, in whichever language it is written."""
    return any(parsed(text, language).holds(lists) for language in languages())


def asks_about(slot: Slot, lists: str) -> bool:
    """Return True if the field's name, label or own question has a phrase of these lists."""
    return says(f"{title_of(slot)}\n{slot.question}", lists)
