"""Puts a text into the plain form in which it is searched, and builds patterns from the word lists of all languages."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby
from typing import Literal

from flowkit.authoring.locales import languages, parse_locale
from flowkit.understanding.secrets.pacing import paced, rest
from flowkit.understanding.text.characters import fold, plain

SecretKind = Literal["card", "code", "expiry", "pin", "password"]

WORD = re.compile(r"[^\W\d_]+")
_NOT_DIGITS = re.compile("[^0-9]+")
_PAUSES = "pauses hesitating.sounds"
_LONGEST_NUMBER = 4
"""A dictated number has at most this many words, as "quatre-vingt-dix-sept" does."""


@dataclass(frozen=True, slots=True)
class Secret:
    kind: SecretKind
    start: int
    end: int
    value: str = ""
    """The value to give to a field for this kind of secret."""
    field: str = ""
    """The name of the field whose reader found the secret, if a reader did."""


@dataclass(frozen=True, slots=True)
class Text:
    raw: str
    plain: str
    """The text in lower case, without accents or invisible characters, and with all digits in ASCII, even dictated."""
    words: Sequence[str]
    starts: Sequence[int]
    ends: Sequence[int]
    """`starts` and `ends` give the place in `raw` of each character of `plain`."""

    def typed(self, start: int, end: int) -> str:
        """Return a span of `plain` as the customer typed it."""
        return self.raw[self.starts[start] : self.ends[end - 1]] if start < end else ""


def text_of(raw: str) -> Text:
    text = undictated(raw)
    return text if sum(map(_number_words().__contains__, text.words)) < 2 else _with_dictated_digits(text)


def undictated(raw: str) -> Text:
    """Return the plain form of a text, except that numbers in words stay as they are."""
    starts: Sequence[int] = range(len(raw))
    ends: Sequence[int] = range(1, len(raw) + 1)
    if raw.isascii():
        simple = raw.lower()
    else:
        simple = "".join("".join(map(_simplified, raw[at : at + 1000])) for at in paced(starts[::1000]))
    if len(simple) < len(raw):
        starts = [index for index in paced(starts) if _simplified(raw[index])]
        ends = [*starts[1:], len(raw)]
    return Text(raw, simple, WORD.findall(simple), starts, ends)


@cache
def listed(names: str) -> frozenset[str]:
    """Return the words of the named lists in every language. A name is "table.list", or a list in `secrets`."""
    paths = [name.split(".") if "." in name else ("secrets", name) for name in names.split()]
    locales = map(parse_locale, languages())
    return frozenset(fold(word) for locale in locales for table, key in paths for word in locale.table(table)[key])


@cache
def _any_word(names: str) -> str:
    """Return a regular expression for the words of the named lists. A digit may touch them, as in "cvv737".

    The words are grouped by their first character, so that few are tried at each place. The longest is tried first.
    """

    def ending(word: str) -> str:
        edge = r"(?!\d)" if word[-1].isdigit() else "(?![a-z])" if word[-1].isalpha() else ""
        return "[ _-]".join(map(re.escape, word[1:].split(" "))) + edge

    words = sorted(listed(names), key=lambda word: (word[0], -len(word), word))
    options = (
        re.escape(first) + "(?<![a-z].)" * first.isalpha() + f"(?:{'|'.join(map(ending, group))})"
        for first, group in groupby(words, lambda word: word[0])
    )
    return f"(?:{'|'.join(options)})"


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compile a regular expression in which `<pin password>` stands for any word of those lists."""
    return re.compile(re.sub(r"(?<!\?P)<([a-z_. ]+)>", lambda match: _any_word(match[1]), source))


def mentions(text: Text, names: str) -> bool:
    """Return True if the text may have a phrase of the named lists. This quick test looks for only one of its words."""
    return not _key_words(names).isdisjoint(text.words)


@cache
def _key_words(names: str) -> frozenset[str]:
    return frozenset(max(WORD.findall(phrase), key=len) for phrase in listed(names) if WORD.search(phrase))


def digits_in(text: str) -> str:
    return _NOT_DIGITS.sub("", text)


@lru_cache(maxsize=4096)
def _simplified(character: str) -> str:
    """Return one plain character, or none for an invisible one."""
    if (digit := unicodedata.digit(character, None)) is not None:
        return str(digit)
    if unicodedata.category(character) in ("Cf", "Mn", "Me"):
        return ""
    return fold(plain(character))[:1]


def _with_dictated_digits(text: Text) -> Text:
    if not (numbers := list(_dictated(text.plain))):
        return text
    pieces: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    position = 0
    for start, end, digits in paced([*numbers, (len(text.plain), len(text.plain), "")]):
        pieces += (text.plain[position:start], digits)
        starts += [*text.starts[position:start], *(text.starts[start] for _ in digits)]
        ends += [*text.ends[position:start], *(text.ends[end - 1] for _ in digits)]
        position = end
    simple = "".join(pieces)
    return Text(text.raw, simple, WORD.findall(simple), starts, ends)


def _dictated(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the span and the digits of each number in words. A pause after one is yielded with no digits."""
    words, numbers, pauses = list(paced(WORD.finditer(text))), _numbers(), listed(_PAUSES)
    index, last_end = 0, -100
    while index < len(words):
        rest()
        first, size = words[index], 1
        for count in range(min(_LONGEST_NUMBER, len(words) - index), 0, -1) if first[0] in _number_words() else ():
            end = words[index + count - 1].end()
            if digits := numbers.get(text[first.start() : end].replace("-", " ")):
                if _touches_a_number(text, words, index, index + count):
                    yield first.start(), end, digits
                    last_end = end
                size = count
                break
        else:
            if first[0] in pauses and first.start() - last_end <= 2:
                yield last_end, first.end(), ""
                last_end = first.end()
        index += size


def _touches_a_number(text: str, words: Sequence[re.Match[str]], first: int, end: int) -> bool:
    """Return True unless a number word stands alone, as in "the new one" or "un code"."""
    start, stop = words[first].start(), words[end - 1].end()
    before = [word for word in words[max(first - 1, 0) : first] if start - word.end() <= 3]
    after = [word for word in words[end : end + 1] if word.start() - stop <= 3]
    pauses = listed(_PAUSES)
    return end - first > 1 or any(word[0] in _number_words() or word[0] in pauses for word in (*before, *after))


@cache
def _number_words() -> frozenset[str]:
    words = {word for phrase in _numbers() for word in phrase.split()}
    return frozenset(words - listed("joiners"))


@cache
def _numbers() -> dict[str, str]:
    """Return the digits for the words of every number below 100, and for repeats such as "double five"."""
    numbers: dict[str, str] = {}
    for locale in map(parse_locale, languages()):
        table, spoken = locale.table("secrets"), locale.table("spoken")
        units = {word: int(sign) for sign, words in spoken["characters"].items() if sign.isdigit() for word in words}
        units |= {word: value for word, value in table["forms"].items() if value < 10}
        teens = dict(zip(table["teens"], range(10, 20), strict=True))
        tens = dict(zip(table["tens"], range(20, 100, 10), strict=True))
        tens |= {word: value for word, value in table["forms"].items() if value >= 20}
        known = {word: str(value) for word, value in (units | teens | tens | table["forms"]).items()}
        for word, value in tens.items():
            known |= _compounds(table["compounds"], word, value, units | (teens if word in table["with_teens"] else {}))
        for times, words in spoken["repeats"].items():
            known |= {f"{word} {unit}": str(value) * int(times) for word in words for unit, value in units.items()}
        numbers |= {fold(phrase).replace("-", " "): digits for phrase, digits in known.items()}
    return numbers


def _compounds(forms: Iterable[str], tens: str, value: int, units: dict[str, int]) -> dict[str, str]:
    return {form.format(tens=tens, unit=word): str(value + n) for form in forms for word, n in units.items() if n}
