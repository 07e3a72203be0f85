"""Groups a message's tokens into the parts of dates and times, and gives each the roles that it can play.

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

from flowkit.authoring.locales import Locale, parse_locale
from flowkit.understanding.readers.numbers.numerals import find_numerals
from flowkit.understanding.text import tokens as text_tokens
from flowkit.understanding.text.message import Message, once_per_message
from flowkit.understanding.text.phrases import UNKNOWN, Phrases, listed, per_language

Roles = Mapping[str, Any]

_FIGURE = re.compile(
    r"""
      \d+(?:-\d+){2,}(?![\d:])                         # 2025-03-08
    | (?:0\d-\d\d|\d\d-0\d)(?![\d:.]|\ ?[^\W\d_])      # 03-15, but not a range such as 3-15 or 03-07 March
    | \d+(?:[:./]\d+|,\d{1,3}(?![\d:]))*               # 6, 6:15, 3/4/25, 1,250
    """,
    re.VERBOSE,
)
_JOINT = re.compile(r"(?<=[^\W\d_])[-\"](?=[^\W\d_])|(?<=\d{4}-\d\d-\d\d)t(?=\d)")
"""A joint is a hyphen inside a word, or the "T" of an ISO timestamp. Both count as a space."""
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
    phrases: Phrases
    roles: Mapping[tuple[str, ...], Roles]


@once_per_message
def tokenize(message: Message) -> tuple[Token, ...]:
    """Return the tokens. A listed phrase is one token and the longest wins, so "good morning" names no time."""
    tokens = _without_codes(_with_phrases(_pieces(message), _vocabulary(message.locale)), message.folded)
    return tuple(_with_currencies(tokens, message))


@cache
def first_words(language: str, roles: frozenset[str]) -> set[str]:
    """Return the first word of each listed phrase that can play one of the roles."""
    return {words[0] for words, own in _vocabulary(parse_locale(language)).roles.items() if not roles.isdisjoint(own)}


def _pieces(message: Message) -> list[Token]:
    """Return the message's tokens, with each number and each figure such as "6:15" as one."""
    numerals = {n.start: n for n in find_numerals(message) if (n.spelled or n.ordinal) and n.value < 10**_MOST_DIGITS}
    pieces, position = [], 0
    for text, start, end in _without_joints(message.folded, message.stream):
        if start < position:
            continue
        if (numeral := numerals.get(start)) and numeral.value % 1 == 0:
            roles = {"ordinal" if numeral.ordinal else "number": int(numeral.value)}
            roles |= {"spelled": True} if numeral.spelled else {}
            piece = Token(start, numeral.end, message.folded[start : numeral.end], roles)
        elif text.isdecimal() and (figure := _FIGURE.match(message.folded, start)):
            piece = Token(start, figure.end(), figure[0], _shape(figure[0]))
        else:
            piece = Token(start, end, text, _MARKS.get(text, {}))
        position = piece.end
        pieces.append(piece)
    return pieces


def _without_joints(folded: str, stream: Sequence[text_tokens.Token]) -> list[text_tokens.Token]:
    return [token for token in stream if not (token.text in '-"t' and _JOINT.match(folded, token.start))]


def _shape(text: str) -> Roles:
    if not text.isdecimal():
        return {"figure": text}
    return {"number": int(text), "digits": text} if len(text) <= _MOST_DIGITS else {}


def _with_phrases(pieces: list[Token], vocabulary: _Vocabulary) -> list[Token]:
    tokens = []
    for tag, words, at in vocabulary.phrases.scan(tuple([piece.text for piece in pieces])):
        start, end, text, roles = pieces[at]
        if tag == UNKNOWN:
            tokens.append(pieces[at])
        elif len(words) == 1 and "idiom" not in vocabulary.roles[words]:
            tokens.append(Token(start, end, text, {**roles, **vocabulary.roles[words]}))
        else:
            tokens.append(Token(start, pieces[at + len(words) - 1].end, " ".join(words), vocabulary.roles[words]))
    return tokens


def _with_currencies(tokens: list[Token], message: Message) -> list[Token]:
    """Give a currency to the number after it, if there is one: "June 3, 2025 USD 200" is not 2025 dollars."""
    leading, currencies = message.listed("numbers.leading_currencies"), message.listed("numbers.currencies")
    for index, (token, following) in enumerate(zip_longest(tokens, tokens[1:])):
        if following and following.text[0].isdecimal() and token.text in leading:
            tokens[index] = token._replace(roles={"currency": True} if following.start > token.end else {})
        elif not token.roles and token.text in currencies.singles:
            tokens[index] = token._replace(roles={"counted": True})
    return tokens


def _without_codes(tokens: list[Token], text: str) -> list[Token]:
    """Remove the roles from every token of a code, a price or an address: "AB-12", "$6", "may@example.com"."""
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


@per_language
def _vocabulary(locale: Locale) -> _Vocabulary:
    roles: defaultdict[tuple[str, ...], dict[str, Any]] = defaultdict(dict)
    for role, value, phrase in _entries(locale):
        message = Message(phrase, locale)
        words = tuple(token.text for token in _without_joints(message.folded, message.stream))
        # A figure, such as "24/7", is a single piece.
        roles[(phrase,) if _FIGURE.fullmatch(phrase) else words][role] = value
    for words in listed(locale.language, "negation.verbal negation.before negation.exceptions").tags:
        roles[words]["not"] = True
    return _Vocabulary(Phrases((words, "") for words in roles), dict(roles))


def _entries(locale: Locale) -> Iterator[tuple[str, Any, str]]:
    """Yield every listed phrase, with its role and what it stands for."""
    for role, names in (("month_name", "months"), ("weekday_name", "weekdays")):
        yield from ((role, number, name) for number, name in enumerate(locale.table("saying")[names], 1))
    for role, entry in locale.table("calendar")["words"].items():
        if isinstance(entry, list):
            yield from ((role, True, phrase) for phrase in entry)
            continue
        for key, phrases in entry.items():
            yield from ((role, int(key) if key.lstrip("-").isdigit() else key, phrase) for phrase in phrases)
