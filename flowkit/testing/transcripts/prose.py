"""Personal values in free text, where no field or key says what they are."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from flowkit.understanding.readers.dates import find_dates
from flowkit.understanding.secrets.words import WORD, listed, pattern
from flowkit.understanding.text.characters import fold
from flowkit.understanding.text.message import Message

_YEARS_BACK = 12
"""A date that long ago is more likely a birthday than anything else."""
_NEAR = 40
_NAME = r"[^\W\d_][\w'.-]{0,30}"
_HOUSE = r"(?<![\w.,:/-])\d{1,5}[a-z]?\b"
_STREETS = (
    rf"(?:{_HOUSE},? )?(?P<name>(?:(?:{_NAME}|\d{{1,3}}(?:st|nd|rd|th)) ){{1,3}})<personal.street_after>",
    rf"{_HOUSE},? <personal.street_before> (?P<name>{_NAME}(?: {_NAME}){{0,3}})",
    rf"<personal.street_before> (?P<name>{_NAME}(?: {_NAME}){{0,3}}),? (?:n[o°º.]{{0,2}} ?)?{_HOUSE}",
)
_SIGNATURE = (
    rf"(?:(?:<personal.closings>[,.!]?|(?:^|\s)[-~]{{1,2}})\s*|\n)(?P<name>{_NAME}(?: {_NAME}){{0,2}})(?=,|[ \t]*$)"
)
_NOTABLE = re.compile(r"https?://\S+|(?<!\w)@\w+|(?<![\w.])(?:[\w-]*\d[\w./-]*\w|[^\W\d_]{2,}(?![\w@-]))")


def streets(message: Message) -> Iterator[str]:
    """As in "12 Baker Street", "Hauptstraße 5", "calle Mayor 7" and "3 rue de Rivoli"."""
    text, folded = message.text, message.folded
    for form in _STREETS:
        for match in pattern(form).finditer(folded):
            words = list(re.finditer(r"\S+", match["name"]))
            own = [word for word in words if not _is_small(word[0])]
            start, end, offset = *match.span(), match.start("name")
            if form != _STREETS[0]:
                # A name that ends the match may have run on into the sentence.
                capitals = [word for word in own if text[offset + word.start()].isupper()] or own
                end = offset + capitals[-1].end() if capitals and end == match.end("name") else end
            elif not (match[0][0].isdigit() and own == words):
                own = [w for w in own if text[offset + w.start()].isupper() and w.start() >= _after_small(words)]
                start = offset + own[0].start() if own else start
            if own:
                yield text[start:end].rstrip(".")
    endings = "|".join(map(re.escape, listed("personal.street_endings")))
    for match in re.finditer(rf"(?<![\w-])(?:[\w-]{{3,40}}|\w{{2,30}}er )(?:{endings})\.? ?\d{{1,4}}[a-z]?\b", folded):
        yield text[match.start() : match.end()]


def birthdays(message: Message) -> Iterator[date]:
    for found in find_dates(message):
        around = message.folded[max(found.start - _NEAR, 0) : found.end + _NEAR // 2]
        named = pattern("<personal.birth>").search(around)
        days = (value for value in found.values if isinstance(value, date))
        yield from (day for day in days if named or day.year <= message.now.year - _YEARS_BACK)


def signatures(message: Message) -> Iterator[str]:
    """A name after a closing such as "Regards", after a dash, or alone on a later line."""
    for match in pattern(f"(?m){_SIGNATURE}").finditer(message.folded):
        words = message.text[slice(*match.span("name"))].rstrip(".").split()
        is_plain = all(_is_everyday(word) for word in words) or (_is_small(fold(words[0])) and len(words[0]) > 2)
        if not is_plain and (
            all(word[0].isupper() for word in words) or (len(words) == 2 and not any(map(_is_everyday, words)))
        ):
            yield " ".join(words)


def notable(texts: Iterable[str]) -> Iterator[str]:
    """What a person should look at: links, handles, numbers and codes, and capitalised words that are not everyday."""
    for text in texts:
        for word in _NOTABLE.findall(text):
            has_digits = sum(map(str.isdigit, word)) >= 3 or (len(word) >= 3 and not word.isalpha())
            if has_digits or (word[0].isupper() and not _is_everyday(word)):
                yield word


def _after_small(words: list[re.Match[str]]) -> int:
    return max((word.end() for word in words if _is_small(word[0])), default=0)


def _is_small(word: str) -> bool:
    return word in listed("vocabulary.small")


def _is_everyday(word: str) -> bool:
    lists = "vocabulary.small vocabulary.everyday vocabulary.weekdays vocabulary.months personal.closings pin code"
    return listed(lists).issuperset(WORD.findall(fold(word)))
