"""Codes and phone numbers as people spell them out: "a b one two", "double five", "alpha dash nine"."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from flowkit.authoring.locales import Locale
from flowkit.understanding.readers.numerals import find_numerals
from flowkit.understanding.text.characters import fold
from flowkit.understanding.text.message import Message

_CHUNK = re.compile(r"[^\W_]+(?:(?:[-_./:#]|(?<!\d)')[^\W_]+)*|[-_/#+]")
_LONGEST_GAP = 3


@dataclass(frozen=True, slots=True)
class Piece:
    """A word as it was typed, or the characters that some words spell."""

    start: int
    end: int
    text: str
    spelled: bool = False


def find_pieces(message: Message) -> list[Piece]:
    """A run of spelled letters, or of spelled digits, is one piece: a code cannot end in the middle of it."""
    runs: list[list[Piece]] = []
    for piece in spell(message, _CHUNK):
        if runs and _continues(message, runs[-1][-1], piece):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return [
        Piece(run[0].start, run[-1].end, "".join(piece.text for piece in run), spelled=True) if run[1:] else run[0]
        for run in runs
    ]


def spell(message: Message, chunk: re.Pattern[str]) -> list[Piece]:
    """Each chunk of the message, with the words for letters and digits turned into them."""
    return _repeated(message, _characters(message, chunk))


def adjacent(message: Message, left: Piece, right: Piece) -> bool:
    """Only a space parts them, or the pause of somebody who is dictating."""
    if right.start - left.end > _LONGEST_GAP:
        return False
    gap = message.text[left.end : right.start].strip()
    return not gap or (gap in ",." and (left.spelled or right.spelled or len(left.text + right.text) == 2))


def _characters(message: Message, chunk: re.Pattern[str]) -> Iterator[Piece]:
    table = meanings(message.locale, "characters")
    numerals = {n.start: n for n in find_numerals(message) if n.spelled and not n.ordinal and n.value >= 10}
    position = 0
    for match in chunk.finditer(message.folded):
        start, end = match.span()
        if start < position:
            continue
        if (numeral := numerals.get(start)) and numeral.value == int(numeral.value):
            position = numeral.end
            words = message.folded[start:position].split()
            zeros = next((count for count, word in enumerate(words) if table.get(word) != "0"), 0)
            yield Piece(start, position, "0" * zeros + str(int(numeral.value)), spelled=True)
        elif match[0] in table:
            yield Piece(start, end, table[match[0]], spelled=True)
        else:
            yield Piece(start, end, message.text[start:end])


def _repeated(message: Message, pieces: Iterator[Piece]) -> list[Piece]:
    """Read "double five" as 55."""
    table = meanings(message.locale, "repeats")
    result: list[Piece] = []
    for piece in pieces:
        if result and len(piece.text) == 1 and (times := table.get(fold(result[-1].text))):
            piece = Piece(result.pop().start, piece.end, piece.text * int(times), spelled=True)
        result.append(piece)
    return result


def _continues(message: Message, left: Piece, right: Piece) -> bool:
    both = left.text + right.text
    dictated = all(piece.spelled or len(piece.text) == 1 for piece in (left, right))
    return dictated and (both.isdigit() or both.isalpha()) and adjacent(message, left, right)


@cache
def meanings(locale: Locale, key: str) -> Mapping[str, str]:
    """What each word of one of the `spoken` tables stands for."""
    return {fold(word): meaning for meaning, words in locale.table("spoken")[key].items() for word in words}
