"""The word lists of a language, compiled once to match a message's folded text."""

import re
from collections.abc import Iterable
from functools import cache

from flowkit.authoring.locales import Locale
from flowkit.understanding.message import fold, plain


def any_of(phrases: Iterable[str]) -> str:
    """A regex for any of the phrases, longest first. An end that is a letter matches only at the edge of a word."""
    choices = [_bounded(phrase) for phrase in sorted({fold(plain(p)) for p in phrases} - {""}, key=len, reverse=True)]
    return f"(?:{'|'.join(choices) or '(?!)'})"


def _bounded(phrase: str) -> str:
    # The look-behind comes after the first letter, because `re` skips fast over branches that open with a literal.
    before = r"(?<![^\W\d_].)" if phrase[0].isalpha() else ""
    after = r"(?![^\W\d_])" if phrase[-1].isalpha() else ""
    return re.escape(phrase[0]) + before + re.escape(phrase[1:]).replace(r"\ ", r"\s{1,3}") + after


@cache
def word_set(locale: Locale, table: str, key: str) -> frozenset[str]:
    return frozenset(fold(plain(word)) for word in locale.table(table)[key])


@cache
def phrases(locale: Locale, table: str, key: str) -> re.Pattern[str]:
    return re.compile(any_of(locale.table(table)[key]))
