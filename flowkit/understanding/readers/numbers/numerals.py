"""Finds every number in a message, in digits or in words. The other readers decide what each one means."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

from flowkit.authoring.formatting import separators
from flowkit.authoring.locales import parse_locale
from flowkit.understanding.text.message import Message, once_per_message
from flowkit.understanding.text.tokens import compounds

_LONGEST = 40
"""A number has at most this many characters. Nobody means a longer one, and converting it is slow."""

_DIGITS = re.compile(r"[0-9]+(?:[.,'][0-9]+)*")
_SPACED_DIGITS = re.compile(r"[1-9][0-9]{0,2}(?: [0-9]{3}(?![0-9]))+(?:[.,][0-9]+)?|" + _DIGITS.pattern)
_RUN = re.compile(r"[0-9]+")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([., '])(?:[0-9]{2,3}\1)*[0-9]{3}")
_FRACTION = re.compile(r"(.+)([.,])([0-9]+)")
_KEYCAPS = re.compile("(?:[0-9]\ufe0f?\u20e3)+|🔟")


class Numeral(NamedTuple):
    start: int
    end: int
    value: Decimal
    """The value is never negative, as a dash before it may as well be a range or a part of a code."""
    ordinal: bool
    spelled: bool


@once_per_message
def find_numerals(message: Message) -> tuple[Numeral, ...]:
    """Return the numerals in order. Digits count wherever they stand, also in "6pm" and "AB-1234"."""
    found = [] if message.text.isascii() else list(_in_keycaps(message))
    if any(map(str.isdigit, message.distinct)):
        found += _in_digits(message)
    if any(map(_is_number_word, message.distinct, repeat(message.language))):
        found += _compounded(_in_words(message))
    return tuple(sorted(found, key=lambda numeral: numeral.start))


def _compounded(numerals: Iterator[Numeral]) -> list[Numeral]:
    """Join the halves of an ordinal such as "vigésimo segunda", which text2num leaves apart if their genders differ."""
    joined: list[Numeral] = []
    for numeral in numerals:
        tens = joined[-1] if joined and joined[-1].end + 1 == numeral.start else None
        if tens and tens.ordinal and numeral.ordinal and tens.value in (10, 20, 30) and numeral.value < 10:
            numeral = joined.pop()._replace(end=numeral.end, value=Decimal(int(tens.value) + int(numeral.value)))
        joined.append(numeral)
    return joined


def _in_digits(message: Message) -> Iterator[Numeral]:
    text = message.folded
    decimal_mark = separators(message.locale)[0]
    # Wherever the comma marks decimals, people also group thousands with spaces.
    for match in (_SPACED_DIGITS if decimal_mark == "," else _DIGITS).finditer(text):
        if len(match[0]) > _LONGEST or _KEYCAPS.match(text, match.end() - 1):
            continue
        if (value := _value(match[0], decimal_mark)) is None:
            for run in _RUN.finditer(text, *match.span()):
                yield Numeral(*run.span(), Decimal(run[0]), ordinal=False, spelled=False)
        else:
            ending = _ordinal_ending(message, match.end()) if match[0].isdigit() else None
            yield Numeral(match.start(), ending or match.end(), value, ordinal=bool(ending), spelled=False)


def _ordinal_ending(message: Message, position: int) -> int | None:
    """Return the end of the "rd" of "3rd"."""
    if not (end := message.after(position, "numerals.ordinal_endings")):
        return None
    return None if message.folded[position].isspace() or message.folded[end : end + 1].isalnum() else end


def _in_keycaps(message: Message) -> Iterator[Numeral]:
    for match in _KEYCAPS.finditer(message.folded):
        if len(digits := "".join(_RUN.findall(match[0])) or "10") <= _LONGEST:
            yield Numeral(*match.span(), Decimal(digits), ordinal=False, spelled=True)


def _value(digits: str, decimal_mark: str) -> Decimal | None:
    """Read either convention. The locale only settles what could be both, such as "1.250"."""
    if digits.isdigit():
        return Decimal(digits)
    if (grouped := _GROUPED.fullmatch(digits)) and (grouped[1] != decimal_mark or digits.count(decimal_mark) > 1):
        return Decimal(digits.replace(grouped[1], ""))
    if not (parts := _FRACTION.fullmatch(digits)):
        return None
    whole, mark, fraction = parts.groups()
    if whole.isdigit() or (mark not in whole and _GROUPED.fullmatch(whole)):
        return Decimal(f"{''.join(_RUN.findall(whole))}.{fraction}")
    return None


@dataclass(slots=True)
class _Token:
    """Gives a word the methods that text2num calls."""

    word: str
    plus_half: bool

    def text(self) -> str:
        return self.word

    def nt_separated(self, previous: "_Token") -> bool:
        return previous.plus_half

    def not_a_number_part(self) -> bool:
        return False


def _find_numbers(tokens: list[_Token], language: str) -> list[Any]:
    from text_to_num import find_numbers  # type: ignore[import-untyped]

    return list(find_numbers(tokens, language, 0))


@lru_cache(maxsize=8192)
def _is_number_word(word: str, language: str) -> bool:
    """Return True if a word is a number by itself. Every number in words has such a word."""
    return bool(_find_numbers([_respelled(word[: _LONGEST * 2], language)], language))


def _in_words(message: Message) -> Iterator[Numeral]:
    words = compounds(message.folded, message.stream, "-")
    tokens = [_respelled(word.text[: _LONGEST * 2], message.language) for word in words]
    found = _find_numbers(tokens, message.language)
    idioms = {position for span in message.find("numerals.idioms") for position in range(*span)}
    ordinal_end = -2
    for number in found:
        start, end = words[number.start].start, words[number.end - 1].end
        # In "the second one", the last word only stands in for a noun.
        stand_in = start == ordinal_end + 1 and number.value == 1
        if number.is_ordinal:
            ordinal_end = end
        if stand_in or len(number.text) > _LONGEST or {start, end - 1} <= idioms or _is_plain_word(message, start, end):
            continue
        value = Decimal(int(number.value)) if number.is_ordinal else Decimal(number.text.replace(",", "."))
        if tokens[number.end - 1].plus_half:
            value = Decimal(f"{int(value)}.5")
        yield Numeral(start, end, value, ordinal=number.is_ordinal, spelled=True)


def _is_plain_word(message: Message, start: int, end: int) -> bool:
    word = message.folded[start:end]
    if word in message.listed("numerals.articles") and message.token_after(end).isalpha():
        return not message.precedes(end, "numerals.units")
    return word in message.listed("numerals.never")


@lru_cache(maxsize=4096)
def _respelled(word: str, language: str) -> _Token:
    """Return the word as text2num spells it, without the "and a half" that a word such as "zweieinhalb" has."""
    table = parse_locale(language).table("numerals")
    half = next((ending for ending in table["halves"] if word.endswith(ending)), "")
    word = word.removesuffix(half) + table["halves"].get(half, "")
    misspellings = "|".join(sorted(table["respell"], key=len, reverse=True)) or "(?!)"
    return _Token(re.sub(misspellings, lambda match: table["respell"][match[0]], word), bool(half))
