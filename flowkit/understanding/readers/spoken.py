"""Codes and phone numbers as people spell them out: "a b one two", "double five", "alpha dash nine"."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from flowkit.authoring.locales import parse_locale
from flowkit.understanding.readers.numbers.numerals import find_numerals
from flowkit.understanding.text.message import Message, once_per_message
from flowkit.understanding.text.phrases import Phrases
from flowkit.understanding.text.tokens import Token, compounds, tokens_of

_LONGEST_GAP = 3


class Piece(NamedTuple):
    """A word as it was typed, or the characters that some words spell."""

    start: int
    end: int
    text: str
    spelled: bool = False


@once_per_message
def find_pieces(message: Message) -> list[Piece]:
    """A run of spelled letters, or of spelled digits, is one piece: a code cannot end in the middle of it."""
    runs: list[list[Piece]] = []
    words = [
        word
        for word in compounds(message.folded, message.stream, "-_./:#")
        if word.text[0].isalnum() or word.text in "-_/#+"
    ]
    for piece in spell(message, words):
        if runs and _continues(message, runs[-1][-1], piece):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return [
        Piece(run[0].start, run[-1].end, "".join(piece.text for piece in run), spelled=True) if run[1:] else run[0]
        for run in runs
    ]


def spell(message: Message, words: Sequence[Token]) -> list[Piece]:
    """Return the words as pieces, with the names of letters and digits turned into those characters."""
    if not is_spelled_out(message):
        pieces = [Piece(start, end, message.text[start:end]) for _, start, end in words]
    else:
        pieces = list(_characters(message, words))
    return _repeated(message, pieces) if message.holds(_meanings(message.language, "repeats")) else pieces


def is_spelled_out(message: Message) -> bool:
    """Return True if a message has a number in words, or the name of a letter or a sign."""
    named = message.holds(_meanings(message.language, "characters"))
    return named or any(numeral.spelled for numeral in find_numerals(message))


def meaning(message: Message, start: int, end: int, table: str) -> str:
    """Return what a span stands for in one of the `spoken` tables, or the empty string."""
    words = message.tokens[bisect_left(message.starts, start) : bisect_left(message.starts, end)]
    return _meanings(message.language, table).tags.get(words, "")


def adjacent(message: Message, left: Piece, right: Piece) -> bool:
    """Return True if only a space parts them, or the pause of somebody who is dictating."""
    if right.start - left.end > _LONGEST_GAP:
        return False
    gap = message.text[left.end : right.start].strip()
    return not gap or (gap in ",." and (left.spelled or right.spelled or len(left.text + right.text) == 2))


def _characters(message: Message, words: Sequence[Token]) -> Iterator[Piece]:
    characters = _meanings(message.language, "characters")
    numerals = {n.start: n for n in find_numerals(message) if n.spelled and not n.ordinal and n.value >= 10}
    position = 0
    for _, start, end in words:
        if start < position:
            continue
        if (numeral := numerals.get(start)) and numeral.value == int(numeral.value):
            position, zeros = numeral.end, 0
            while meaning(message, start, zero_end := message.after(start, characters) or start, "characters") == "0":
                start, zeros = zero_end, zeros + 1
            yield Piece(numeral.start, position, "0" * zeros + str(int(numeral.value)), spelled=True)
        elif (named_end := message.after(start, characters)) and named_end >= end:
            position = named_end
            yield Piece(start, position, meaning(message, start, position, "characters"), spelled=True)
        else:
            yield Piece(start, end, message.text[start:end])


def _repeated(message: Message, pieces: list[Piece]) -> list[Piece]:
    """Read "double five" as 55."""
    result: list[Piece] = []
    for piece in pieces:
        if result and len(piece.text) == 1 and (times := meaning(message, result[-1].start, result[-1].end, "repeats")):
            piece = Piece(result.pop().start, piece.end, piece.text * int(times), spelled=True)
        result.append(piece)
    return result


def _continues(message: Message, left: Piece, right: Piece) -> bool:
    both = left.text + right.text
    dictated = (left.spelled or len(left.text) == 1) and (right.spelled or len(right.text) == 1)
    return dictated and (both.isdigit() or both.isalpha()) and adjacent(message, left, right)


@cache
def _meanings(language: str, table: str) -> Phrases:
    lists = parse_locale(language).table("spoken")[table]
    return Phrases((tokens_of(word, language), sign) for sign, words in lists.items() for word in words)
