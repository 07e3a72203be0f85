"""Reads codes and phone numbers that are spelled out ("a b one two", "double five") or transcribed ("A.B. 12, 34").

A transcript's spaces and punctuation say little about where a code begins or ends. So `find_dictated` takes a run of
letters and digits whole or not at all, except that it may shed words at either end that only sound like letters.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise, product
from math import prod
from typing import NamedTuple, TypeVar

from flowkit.authoring.locales import parse_locale
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.numbers.numerals import find_numerals
from flowkit.understanding.readers.shapes import Shape
from flowkit.understanding.text.characters import fold
from flowkit.understanding.text.message import Message, once_per_message
from flowkit.understanding.text.phrases import Phrases
from flowkit.understanding.text.tokens import Token, compounds, tokens_of

_T = TypeVar("_T")
_LONGEST_GAP = 3
_INITIALS = re.compile(r"(?:[^\W\d_]\.){2,}")
_GAP = re.compile(r"[ ,.-]{0,4}")
_MOST_SIGNS = 32
_MOST_READINGS = 16
_LONGEST_GROUP = 5
"""More capitals than this in a row are a word."""


class Piece(NamedTuple):
    """A piece is a word as it was typed, or the characters that some words spell."""

    start: int
    end: int
    text: str
    spelled: bool = False


@once_per_message
def find_pieces(message: Message) -> list[Piece]:
    """Return the pieces. A run of spelled letters or digits is one piece, as a code cannot end inside it."""
    joined = compounds(message.folded, message.stream, "-_./:#")
    words = [word for word in joined if word.text[0].isalnum() or word.text in "-_/#+"]
    runs = _runs(spell(message, words), partial(_continues, message))
    return [
        Piece(run[0].start, run[-1].end, "".join(piece.text for piece in run), spelled=True) if run[1:] else run[0]
        for run in runs
    ]


def _runs(items: Iterable[_T], continues: Callable[[_T, _T], object]) -> list[list[_T]]:
    runs: list[list[_T]] = []
    for item in items:
        if runs and continues(runs[-1][-1], item):
            runs[-1].append(item)
        else:
            runs.append([item])
    return runs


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
    """Return True if only a space, or the pause of somebody who is dictating, lies between two pieces."""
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


class _Sign(NamedTuple):
    """A sign is some of a code's characters, with the span of the words that gave them."""

    start: int
    end: int
    readings: tuple[str, ...]
    doubtful: bool = False
    """The sign may just be a word of the sentence: "a", "see", "you"."""


def find_dictated(message: Message, shape: Shape) -> list[Candidate]:
    runs = _runs(_signs(message), lambda left, right: _GAP.fullmatch(message.text, left.end, right.start))
    return [code for run in runs if 1 < len(run) <= _MOST_SIGNS and (code := _code(message, shape, run))]


def _words(message: Message) -> list[Token]:
    """Return the runs of letters and those of digits. Initials, such as "A.B.", are one run."""
    words: list[Token] = []
    for word in compounds(message.folded, message.stream, "", mixed=False):
        if word.text[0].isalnum() and not (words and word.start < words[-1].end):
            initials = _INITIALS.match(message.folded, word.start)
            words.append(Token(initials[0], *initials.span()) if initials else word)
    return words


def _signs(message: Message) -> Iterator[_Sign]:
    pieces, position = spell(message, _words(message)), 0
    explains = message.holds("dictation.as_in dictation.for")
    if explains and (opening := _swallowed(message, pieces)):
        position = opening.end
        yield opening
    for index, piece in enumerate(pieces):
        if piece.start < position:
            continue
        if sign := (_explained(message, pieces, index) if explains else None) or _sign(message, piece):
            position = sign.end
            yield sign


def _sign(message: Message, piece: Piece) -> _Sign | None:
    text, typed = piece.text.replace(".", ""), message.text
    word, sign = fold(text), _Sign(piece.start, piece.end, (text,))
    if message.folded[piece.start : piece.end] in message.listed("dictation.zero_or_pause"):
        return sign._replace(readings=("0", "O", "") if typed.startswith(",", piece.end) else ("0", "O"))
    if piece.spelled or text.isdigit():
        return sign
    glued = typed[piece.start - 1 : piece.start].isdigit() or typed[piece.end : piece.end + 2].lstrip("-")[:1].isdigit()
    if glued and text.isalpha():
        return sign
    ordinary = word in message.listed("vocabulary.small vocabulary.everyday mentions.links")
    if len(text) == 1:
        set_off = typed.startswith((",", ".", "-"), piece.end)  # No article is.
        return sign._replace(doubtful=word in message.listed("dictation.also_words") and not set_off)
    if (text.isupper() or "." in piece.text) and text.isalpha() and len(text) <= _LONGEST_GROUP and not ordinary:
        return sign
    if letter := meaning(message, piece.start, piece.end, "letters"):
        return _Sign(piece.start, piece.end, (letter,), ordinary or word in message.listed("dictation.also_words"))
    return None


def _explained(message: Message, pieces: Sequence[Piece], index: int) -> _Sign | None:
    """Read a letter with a word that begins with it: "B as in boy", "B for Bravo"."""
    lead = pieces[index]
    link = (
        message.after(lead.end, "dictation.as_in dictation.for", "connectives.pauses") if lead.text.isalpha() else None
    )
    example = next((piece for piece in pieces[index + 1 : index + 5] if piece.start >= link), None) if link else None
    if example is None or not example.text.isalpha():
        return None
    initial, said = fold(example.text[0]), _sign(message, lead)
    agrees = said is not None and initial in map(fold, said.readings)
    sign = _Sign(lead.start, example.end, (initial.upper(),))
    if message.token_before(example.start).isdigit():
        # "E4 Echo" may be three characters. The pattern decides.
        figure = message.token_before(example.start)
        return sign._replace(readings=(initial, initial + figure + initial)) if agrees and example.spelled else None
    if agrees:
        return sign
    # The example is the easier of the two to hear: "and as in Nancy", "it for Alpha".
    misheard = (said is None or said.doubtful) and len(lead.text) <= 3
    plain = example.spelled or message.precedes(lead.end, "dictation.as_in", "connectives.pauses")
    return sign if misheard and plain and (example.spelled or message.is_content(fold(example.text))) else None


def _swallowed(message: Message, pieces: Sequence[Piece]) -> _Sign | None:
    """Read a first letter that ran into its explanation, if the next is explained too: "As in apple, B as in boy"."""
    links = message.find("dictation.as_in")
    if len(links) < 2 or not message.only(0, links[0][0], "dictation.leads mentions.introducers connectives.pauses"):
        return None
    start, end = links[0]
    example = next((piece for piece in pieces if piece.start >= end), None)
    if example is None or not example.text.isalpha() or not (example.spelled or message.is_content(fold(example.text))):
        return None
    return _Sign(start, example.end, (fold(example.text[0]).upper(),))


def _code(message: Message, shape: Shape, run: list[_Sign]) -> Candidate | None:
    """Return the code, if there is just one way to read the run."""
    sure = [index for index, sign in enumerate(run) if not sign.doubtful]
    if not sure:
        return None
    found: dict[str, Candidate] = {}
    for first, last in product(range(max(sure[0] - 2, 0), sure[0] + 1), range(sure[-1], len(run))[:3]):
        signs = run[first : last + 1]
        if prod(len(sign.readings) for sign in signs) > _MOST_READINGS or not _stands_apart(message, signs):
            continue
        for reading in product(*(sign.readings for sign in signs)):
            if value := shape.repair(typed := "".join(reading)):
                marked = not (typed.isdigit() or typed.isalpha() or any(sign.doubtful for sign in signs))
                found[value] = Candidate(signs[0].start, signs[-1].end, (value,), marked)
    return next(iter(found.values())) if len(found) == 1 else None


def _stands_apart(message: Message, signs: list[_Sign]) -> bool:
    """Return False if either end belongs to the sentence, as in "I need a B1234" and "AB-123, 4 of them"."""
    text, first, last = message.text, signs[0], signs[-1]
    if first.doubtful:
        opens = not message.token_before(first.start).isalnum()
        held_out = opens or message.follows(first.start, "dictation.leads mentions.introducers")
        lettered = any(sign.readings[0].isalpha() and not sign.doubtful for sign in signs)
        ends_sentence = first.end - first.start > 1 and text.startswith(".", first.end)
        if ends_sentence or not (held_out and lettered):
            return False
    paused = any(len(text[left.end : right.start]) > 1 for left, right in pairwise(signs))
    closes = not message.token_after(last.end).isalnum() or message.precedes(last.end, "choices.padding")
    return closes or not (last.doubtful or paused)
