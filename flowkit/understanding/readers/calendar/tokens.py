"""A message as tokens, each with the roles that it can play in a date or a time.

Most roles are the names of the lists in the language's `calendar.words`. The rest come from a token's shape:
`number` and `ordinal` (an int), `spelled`, `digits` and `figure` (the text of "07" and of "6:15" or "3/4/25"),
`currency` (the "USD" of "USD 200"), and the punctuation in `_MARKS`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

from flowkit.authoring.locales import Locale
from flowkit.authoring.saying import conventions
from flowkit.understanding.readers.numerals import find_numerals
from flowkit.understanding.text.characters import fold, plain
from flowkit.understanding.text.message import Message, once_per_message

Roles = Mapping[str, Any]

_LETTER = r"[^\W\d_]"
_TOKEN = re.compile(
    rf"""
      \d+(?:-\d+){{2,}}(?![\d:])                       # 2025-03-08
    | (?:0\d-\d\d|\d\d-0\d)(?![\d:.]|\ ?{_LETTER})    # 03-15, but not a range such as 3-15 or 03-07 March
    | \d+(?:[:./]\d+|,\d{{1,3}}(?![\d:]))*             # 6, 6:15, 3/4/25, 1,250
    | {_LETTER}+
    | (?!(?<={_LETTER})['"-]{_LETTER})\S               # A mark, unless inside a word: "o'clock" is "o clock"
    """,
    re.VERBOSE,
)
_ISO_JOINT = re.compile(r"(?<=\d{4}-\d\d-\d\d)t(?=\d)")
# An unbroken run with a digit or an "@" in it, which may be a code, a price or an address.
_RUN = re.compile(r"(?<![\w/@#$€£%=-])[\w/#$€£%=-]*?[\d@][\w/@#$€£%=-]*")
_MARKS: Mapping[str, Roles] = {
    ".": {"dot": True, "stop": True},
    ",": {"comma": True, "stop": True},
    "(": {"comma": True, "stop": True},
    "-": {"dash": True},
    "/": {"dash": True, "slash": True},
    ":": {"colon": True, "stop": True},
    "'": {"apostrophe": True},
    "+": {"sign": True},
    "@": {"at": True},
    "~": {"around": True},
} | {mark: {"stop": True} for mark in '!?¡¿;)"'}
_MOST_DIGITS = 4


class Token(NamedTuple):
    start: int
    end: int
    text: str
    roles: Roles


class _Vocabulary(NamedTuple):
    roles: Mapping[tuple[str, ...], Roles]
    lengths: Mapping[str, Sequence[int]]
    """For each word, the lengths of the phrases that it opens, longest first."""


@once_per_message
def tokenize(message: Message) -> tuple[Token, ...]:
    """A listed phrase is one token, and the longest wins. That is how "good morning" hides its "morning"."""
    text = _ISO_JOINT.sub(" ", message.folded)
    tokens = list(_with_phrases(list(_pieces(text, message)), _vocabulary(message.locale)))
    return tuple(_with_currencies(_without_codes(tokens, text), message.locale))


def _pieces(text: str, message: Message) -> Iterator[Token]:
    numerals = {n.start: n for n in find_numerals(message) if (n.spelled or n.ordinal) and n.value < 10**_MOST_DIGITS}
    end = 0
    for match in _TOKEN.finditer(text):
        if match.start() < end:
            continue
        (start, end), roles = match.span(), _shape(match[0])
        if (numeral := numerals.get(start)) and numeral.value % 1 == 0:
            end, roles = numeral.end, {"ordinal" if numeral.ordinal else "number": int(numeral.value)}
            if numeral.spelled:
                roles = {**roles, "spelled": True}
        yield Token(start, end, text[start:end], roles)


def _shape(text: str) -> Roles:
    if not text[0].isdecimal():
        return _MARKS.get(text, {})
    if not text.isdecimal():
        return {"figure": text}
    return {"number": int(text), "digits": text} if len(text) <= _MOST_DIGITS else {}


def _with_phrases(pieces: Sequence[Token], vocabulary: _Vocabulary) -> Iterator[Token]:
    texts = tuple(piece.text for piece in pieces)
    index = 0
    while index < len(pieces):
        token = pieces[index]
        phrases = (texts[index : index + length] for length in vocabulary.lengths.get(token.text, ()))
        phrase = next((phrase for phrase in phrases if phrase in vocabulary.roles), ())
        if len(phrase) == 1 and "idiom" not in vocabulary.roles[phrase]:
            token = token._replace(roles={**token.roles, **vocabulary.roles[phrase]})
        elif phrase:
            token = Token(token.start, pieces[index + len(phrase) - 1].end, " ".join(phrase), vocabulary.roles[phrase])
        yield token
        index += len(phrase) or 1


def _with_currencies(tokens: list[Token], locale: Locale) -> list[Token]:
    """A sign or a code goes with the number after it, if there is one: "June 3, 2025 USD 200" counts no dollars."""
    numbers = locale.table("numbers")
    for index, (token, following) in enumerate(zip_longest(tokens, tokens[1:])):
        if following and following.text[0].isdecimal() and token.text in numbers["leading_currencies"]:
            tokens[index] = token._replace(roles={"currency": True} if following.start > token.end else {})
        elif token.text in numbers["currencies"] and not token.roles:
            tokens[index] = token._replace(roles={"counted": True})
    return tokens


def _without_codes(tokens: list[Token], text: str) -> list[Token]:
    """Take the roles from all of "AB-12", "$6" and "may@example.com": one unknown piece spoils the run."""
    index = 0
    for run in _RUN.finditer(text):
        while index < len(tokens) and tokens[index].start < run.start():
            index += 1
        first = index
        while index < len(tokens) and tokens[index].start < run.end():
            index += 1
        if not all(token.roles for token in tokens[first:index]):
            tokens[first:index] = [token._replace(roles={}) for token in tokens[first:index]]
    return tokens


@cache
def _vocabulary(locale: Locale) -> _Vocabulary:
    roles: defaultdict[tuple[str, ...], dict[str, Any]] = defaultdict(dict)
    for role, value, phrase in _entries(locale):
        roles[tuple(_TOKEN.findall(fold(plain(phrase))))][role] = value
    lengths = defaultdict(set)
    for words in roles:
        lengths[words[0]].add(len(words))
    return _Vocabulary(dict(roles), {word: sorted(found, reverse=True) for word, found in lengths.items()})


def _entries(locale: Locale) -> Iterator[tuple[str, Any, str]]:
    """Every listed phrase, with its role and what it stands for."""
    for role, names in (("month_name", "months"), ("weekday_name", "weekdays")):
        yield from ((role, number, name) for number, name in enumerate(conventions(locale)[names], 1))
    for role, entry in locale.table("calendar")["words"].items():
        if isinstance(entry, list):
            yield from ((role, True, phrase) for phrase in entry)
            continue
        for key, phrases in entry.items():
            yield from ((role, int(key) if key.lstrip("-").isdigit() else key, phrase) for phrase in phrases)
