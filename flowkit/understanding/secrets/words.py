"""The words that name secrets in all languages, and a text put into the plain form in which it is searched."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

from flowkit.authoring.locales import languages, parse_locale
from flowkit.understanding.text.characters import fold, plain

SecretKind = Literal["card", "code", "expiry", "pin", "password"]

WORD = re.compile(r"[^\W\d_]+")
_LONGEST_NUMBER = 4
"""Words in a dictated number, as in "quatre-vingt-dix-sept"."""


@dataclass(frozen=True, slots=True)
class Secret:
    kind: SecretKind
    start: int
    end: int
    value: str = ""
    """What a field that was made for it gets."""
    field: str = ""
    """The field whose reader has found it, if one has."""


@dataclass(frozen=True, slots=True)
class Text:
    raw: str
    plain: str
    """In lower case, without accents or invisible characters, and with every digit in ASCII, even a dictated one."""
    starts: Sequence[int]
    ends: Sequence[int]
    """Where each character of `plain` starts and ends in `raw`."""

    def typed(self, start: int, end: int) -> str:
        return self.raw[self.starts[start] : self.ends[end - 1]] if start < end else ""


def text_of(raw: str) -> Text:
    if raw.isascii():
        text = Text(raw, raw.lower(), range(len(raw)), range(1, len(raw) + 1))
    else:
        starts = [index for index, character in enumerate(raw) if _simplified(character)]
        text = Text(raw, "".join(map(_simplified, raw)), starts, [*starts[1:], len(raw)])
    return _with_dictated_digits(text)


@cache
def listed(names: str) -> frozenset[str]:
    """The words of some lists in every language. A name without a table is one of the `secrets` table."""
    paths = [name.split(".") if "." in name else ("secrets", name) for name in names.split()]
    locales = map(parse_locale, languages())
    return frozenset(fold(word) for locale in locales for table, key in paths for word in locale.table(table)[key])


@cache
def any_word(names: str) -> str:
    """A regular expression for the words of some lists. A digit may touch them, as in "cvv737"."""
    options = (
        ("(?<![a-z])" if word[0].isalpha() else "")
        + r"[ _-]".join(map(re.escape, word.split()))
        + (r"(?!\d)" if word[-1].isdigit() else "(?![a-z])" if word[-1].isalpha() else "")
        for word in sorted(listed(names), key=lambda word: (-len(word), word))
    )
    return f"(?:{'|'.join(options)})"


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compile a regular expression in which `<pin password>` stands for any word of those lists."""
    return re.compile(re.sub(r"(?<!\?P)<([a-z_. ]+)>", lambda match: any_word(match[1]), source))


def mentions(text: Text, names: str) -> bool:
    """A quick test, which may say True for a text that has only a part of a phrase."""
    return not _key_words(names).isdisjoint(WORD.findall(text.plain))


@cache
def _key_words(names: str) -> frozenset[str]:
    return frozenset(max(WORD.findall(phrase), key=len) for phrase in listed(names) if WORD.search(phrase))


def digits_in(text: str) -> str:
    return re.sub("[^0-9]", "", text)


@lru_cache(maxsize=4096)
def _simplified(character: str) -> str:
    """One character, or none for an invisible one."""
    if (digit := unicodedata.digit(character, None)) is not None:
        return str(digit)
    if unicodedata.category(character) in ("Cf", "Mn", "Me"):
        return ""
    return fold(plain(character))[:1]


def _with_dictated_digits(text: Text) -> Text:
    if sum(map(_number_words().__contains__, WORD.findall(text.plain))) < 2:
        return text
    pieces: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    position = 0
    for start, end, digits in (*_dictated(text.plain), (len(text.plain), len(text.plain), "")):
        pieces += (text.plain[position:start], digits)
        starts += [*text.starts[position:start], *(text.starts[start] for _ in digits)]
        ends += [*text.ends[position:start], *(text.ends[end - 1] for _ in digits)]
        position = end
    return Text(text.raw, "".join(pieces), starts, ends)


def _dictated(text: str) -> Iterator[tuple[int, int, str]]:
    """Each number in words with its digits. A pause between two of them is given with no digits."""
    words, numbers, pauses = list(WORD.finditer(text)), _numbers(), listed("pauses hesitating.sounds")
    index, last_end = 0, -100
    while index < len(words):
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
    """A number word by itself is an ordinary word: "the new one", "un code"."""
    start, stop = words[first].start(), words[end - 1].end()
    before = [word for word in words[max(first - 1, 0) : first] if start - word.end() <= 3]
    after = [word for word in words[end : end + 1] if word.start() - stop <= 3]
    pauses = listed("pauses hesitating.sounds")
    return end - first > 1 or any(word[0] in _number_words() or word[0] in pauses for word in (*before, *after))


@cache
def _number_words() -> frozenset[str]:
    words = {word for phrase in _numbers() for word in phrase.split()}
    return frozenset(words - listed("joiners"))


@cache
def _numbers() -> dict[str, str]:
    """The digits of every number below 100, and of "double five"."""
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
