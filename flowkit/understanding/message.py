"""A customer's message, cleaned once for every reader."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

from flowkit.authoring.locales import Locale
from flowkit.authoring.regions import Todays
from flowkit.understanding.hesitations import without_hesitations

_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ`´′", "'") | dict.fromkeys("“”„‟«»", '"') | dict.fromkeys("‐‑‒–—―−", "-")
)
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")


class Word(NamedTuple):
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Message:
    raw: str
    locale: Locale
    now: datetime
    """In the conversation's own zone, or in UTC if it has none."""
    todays: Todays = ()
    """The days that it may be for the customer. If this is empty, it is the date of `now`."""

    @property
    def today(self) -> date:
        return self.todays[0] if self.todays else self.now.date()

    @cached_property
    def text(self) -> str:
        """As typed, with full-width forms, curly quotes, dashes and invisible characters made plain, and no "um"."""
        return without_hesitations(plain(self.raw), self.locale.language)

    @cached_property
    def folded(self) -> str:
        """`text` in lower case and without accents. It has the same length, so spans fit both."""
        return fold(self.text)

    @cached_property
    def words(self) -> tuple[Word, ...]:
        return tuple(Word(match[0], *match.span()) for match in _WORD.finditer(self.folded))

    def mentions(self, words: str) -> bool:
        """Whether it has one of the words of a list in the language's `prompts`."""
        listed = set(map(fold, self.locale.table("prompts")[words]))
        return any(word.text in listed for word in self.words)


def plain(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text.replace("`", "'")
    return "".join(map(_plain_character, unicodedata.normalize("NFC", text).translate(_LOOK_ALIKES)))


def fold(text: str) -> str:
    return text.lower() if text.isascii() else "".join(map(_folded_character, text))


@lru_cache(maxsize=4096)
def _plain_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category == "Cf":
        return ""
    if category in ("Cc", "Cs", "Zs", "Zl", "Zp"):
        return "\n" if character == "\n" else " "
    # Flattening "½" or "²" would glue new digits to the number before them.
    flat = character if category == "No" else unicodedata.normalize("NFKC", character)
    return flat if len(flat) <= 3 else character


@lru_cache(maxsize=4096)
def _folded_character(character: str) -> str:
    base = unicodedata.normalize("NFD", character.lower())
    return base[0] if all(map(unicodedata.combining, base[1:])) else character
