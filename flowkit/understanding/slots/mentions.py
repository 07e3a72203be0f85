"""The words by which a customer refers to a field: "3 guests", "the date", "wrong order number"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from flowkit.authoring.locales import languages, parse_locale
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.text.characters import fold
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import Phrases, listed
from flowkit.understanding.text.tokens import tokens_of

_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_LOOSEST = 2
"""The level of `Terms.levels` at which a word describes a field without naming it."""


@dataclass(frozen=True, slots=True)
class Terms:
    levels: tuple[Phrases, Phrases, Phrases]
    """The surest first: the whole name; its words and their synonyms; the label, the description and the kind."""
    meanings: frozenset[str]
    """Keys of the `meanings` table, such as "people" for a field called party_size."""
    side: str
    """"start" or "end" if the name says which end of a journey or a range it is."""


def terms_of(slot: Slot, language: str) -> Terms:
    return _terms(slot.name, f"{slot.label} {slot.description}", slot.kind, language)


@lru_cache(maxsize=1024)
def _terms(name: str, description: str, kind: Kind, language: str) -> Terms:
    whole = fold(" ".join(_BREAK.split(name)).strip())
    # Authors name fields in their own language, whichever the customer speaks.
    meanings = frozenset[str]().union(*(meanings_in(whole, each) for each in languages()))
    meanings = meanings or meanings_in(description, language)
    locale = parse_locale(language)
    kind_words = locale.table("kinds").get(kind, ())
    synonyms = [word for key in meanings for word in locale.table("meanings")[key]]
    vague = listed(language, "vocabulary.small mentions.links").tags | Phrases.of(kind_words, language).tags
    words = [word for word in whole.split() if (word,) not in vague and word.isalpha()]
    words = words or [word for word in whole.split() if word in kind_words]
    described = [word for word in tokens_of(description, language) if (word,) not in vague and word.isalpha()]
    spellings = [whole, whole.replace(" ", "-"), whole.replace(" ", "")] if " " in whole else []
    levels = (
        Phrases.of(spellings, language),
        Phrases.of([*_with_plurals(words, language), *synonyms], language),
        Phrases.of([*_with_plurals(described, language), *kind_words], language),
    )
    sides = [s for s in ("start", "end") if any(_says(whole, e, f"mentions.{s}_names") for e in languages())]
    return Terms(levels, meanings, sides[0] if len(sides) == 1 else "")


def _with_plurals(words: list[str], language: str) -> list[str]:
    endings = parse_locale(language).table("mentions")["plural_endings"]
    return [
        form
        for word in words
        if len(word) > 2
        for end in endings
        for form in (word + end, word.removesuffix(end), word)
    ]


@lru_cache(maxsize=1024)
def meanings_in(text: str, language: str) -> frozenset[str]:
    """The keys of the `meanings` table that a name, a description or a question uses."""
    keys = parse_locale(language).table("meanings")
    return frozenset(key for key in keys if _says(text, language, f"meanings.{key}"))


def _says(text: str, language: str, names: str) -> bool:
    return listed(language, names).occur_in(tokens_of(text, language))


def named_fields(message: Message, slots: Sequence[Slot]) -> list[str]:
    """The fields that a message names, in the order of the flow. "The date" names every field that is a date."""
    found = [
        (level, start, end, slot.name)
        for slot in slots
        for level, phrases in enumerate(terms_of(slot, message.language).levels)
        for start, end in message.find(phrases)
    ]
    # The surest term in each place has it: "phone number" names no other number.
    surest: dict[int, int] = {}
    for level, start, end, _ in sorted(found, reverse=True):
        surest |= dict.fromkeys(range(start, end), level)
    names = set()
    for level, start, end, name in found:
        # So does one beside a word that only describes: "order number", "number of guests".
        beside = (start - 2, (message.after(end, "numbers.of") or end) + 1) if level == _LOOSEST else ()
        outdone = any(surest.get(place, level) < level for place in (start, end - 1, *beside))
        if not outdone and not _is_set_aside(message, start, end):
            names.add(name)
    return [slot.name for slot in slots if slot.name in names]


def _is_set_aside(message: Message, start: int, end: int) -> bool:
    """As in "not the date" and "the date is fine"."""
    return message.follows(start, "stance.negators", "stance.fillers") or message.precedes(end, "mentions.fine")
