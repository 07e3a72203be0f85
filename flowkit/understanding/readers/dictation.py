"""Codes as a speech recogniser writes them down: "A.B. 12, 34", "a B1,234", "see dee", "C as in cat".

Its spaces and punctuation say little about where a code begins or ends. So a run of letters and digits is a code as a
whole or not at all, except that it may shed words at either end that only sound like letters.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from math import prod

from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.shapes import Shape
from flowkit.understanding.readers.spoken import Piece, meaning, spell
from flowkit.understanding.text.characters import fold
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.tokens import Token, compounds

_INITIALS = re.compile(r"(?:[^\W\d_]\.){2,}")
_GAP = re.compile(r"[ ,.-]{0,4}")
_MOST_SIGNS = 32
_MOST_READINGS = 16
_LONGEST_GROUP = 5
"""Letters. More capitals than this in a row are a word."""


@dataclass(frozen=True, slots=True)
class _Sign:
    """Some of a code's characters, and the words that gave them."""

    start: int
    end: int
    readings: tuple[str, ...]
    doubtful: bool = False
    """It may as well be a word of the sentence: "a", "see", "you"."""


def find_dictated(message: Message, shape: Shape) -> list[Candidate]:
    runs: list[list[_Sign]] = []
    for sign in _signs(message):
        if runs and _GAP.fullmatch(message.text, runs[-1][-1].end, sign.start):
            runs[-1].append(sign)
        else:
            runs.append([sign])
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
        return replace(sign, readings=("0", "O", "") if typed.startswith(",", piece.end) else ("0", "O"))
    if piece.spelled or text.isdigit():
        return sign
    glued = typed[piece.start - 1 : piece.start].isdigit() or typed[piece.end : piece.end + 2].lstrip("-")[:1].isdigit()
    if glued and text.isalpha():
        return sign
    ordinary = word in message.listed("vocabulary.small vocabulary.everyday mentions.links")
    if len(text) == 1:
        set_off = typed.startswith((",", ".", "-"), piece.end)  # No article is.
        return replace(sign, doubtful=word in message.listed("dictation.also_words") and not set_off)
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
        return replace(sign, readings=(initial, initial + figure + initial)) if agrees and example.spelled else None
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
