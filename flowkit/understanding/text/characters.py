"""Puts typed or transcribed characters into the plain form that the tokeniser reads."""

import re
import unicodedata
from functools import cache, lru_cache

from flowkit.authoring.locales import parse_locale

_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ`´′", "'") | dict.fromkeys("“”„‟«»", '"') | dict.fromkeys("‐‑‒–—―−", "-")
)
_PAUSE = r"(?:,|\.\.\.)"


def plain(text: str) -> str:
    """Replace full-width forms, curly quotes and dashes with ordinary ones, and drop invisible characters."""
    if text.isascii() and text.isprintable():
        return text.replace("`", "'")
    return "".join(map(_plain_character, unicodedata.normalize("NFC", text).translate(_LOOK_ALIKES)))


def fold(text: str) -> str:
    """Return the text in lower case and without accents. Its length stays the same, so spans fit both."""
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


def without_hesitations(text: str, language: str) -> str:
    """Take out each "um" or "uh" that punctuation sets off, as in "not, uh, Friday". "Uh huh" and "ER, 1234" stay."""
    if "," not in text and "..." not in text:
        return text
    sounds, unfinished, restarts = _patterns(language)

    def join(match: re.Match[str]) -> str:
        if not match["pause"]:
            return ""
        # The pause stays wherever a clause could end, since "no, um, late" is not "no late".
        goes_on = unfinished.search(text, max(match.start() - 20, 0), match.start())
        return " " if goes_on and not restarts.match(text, match.end()) else ", "

    return sounds.sub(join, text)


@cache
def _patterns(language: str) -> tuple[re.Pattern[str], ...]:
    table = parse_locale(language).table("hesitating")
    sounds = "|".join(re.escape(form) for sound in table["sounds"] for form in (sound, sound.capitalize()))
    unfinished, restarts = ("|".join(map(re.escape, table[key])) for key in ("unfinished", "restarts"))
    return (
        re.compile(rf"(?:^|(?P<pause>{_PAUSE} )|(?<=[.?!] ))(?:(?:{sounds}){_PAUSE} ){{1,5}}(?=\w)"),
        re.compile(rf"\b(?:{unfinished})$", re.IGNORECASE),
        re.compile(rf"(?:{restarts})\b", re.IGNORECASE),
    )
