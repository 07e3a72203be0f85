"""Matches phrases, and loads the word lists of a language for that.

A list is named by its place in the language's file, as in "negation.words". In an entry, `/` separates alternatives,
`_` joins words into one alternative, and `?` makes a part optional: "talk/speak to a? real_person/human". A part with
no letter in it, such as "?" or "1/2", stands for itself. The entry "@table.list" includes another list.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import compress, count, groupby, pairwise, product, repeat
from typing import NamedTuple, TypeVar

from flowkit.authoring.locales import Locale, parse_locale
from flowkit.understanding.text.characters import fold
from flowkit.understanding.text.tokens import MARKS, tokens_of, words_of

_T = TypeVar("_T")
_Words = tuple[str, ...]

MARK = "mark"
UNKNOWN = "unknown"


class Phrase(NamedTuple):
    tag: str
    """The tag names the list that holds the phrase. It is `MARK` for punctuation, and `UNKNOWN` for other words."""
    words: _Words
    at: int = 0
    """`at` is the index of the phrase's first word."""


class Phrases:
    """A set of phrases, each with a tag. A look-up takes the longest, so that "no problem" is not a "no"."""

    def __init__(self, tagged: Iterable[tuple[_Words, str]]) -> None:
        """If a phrase is given twice, it keeps its first tag."""
        self.tags: dict[_Words, str] = {}
        for words, tag in tagged:
            if words:
                self.tags.setdefault(words, tag)
        self.firsts = {words[0] for words in self.tags}
        self.lasts = {words[-1] for words in self.tags}
        self.words = {word for words in self.tags for word in words}
        self._by_tags: dict[tuple[str, ...], Phrases] = {}
        self.singles = {words[0]: tag for words, tag in self.tags.items() if len(words) == 1}
        self._pairs = {words[:2] for words in self.tags if len(words) > 1}
        self._openings = {words[:size] for words in self.tags for size in range(1, len(words))}
        self._closings = {words[size:] for words in self.tags for size in range(1, len(words))}

    @classmethod
    def of(cls, texts: Iterable[str], language: str) -> "Phrases":
        """Make phrases of an author's texts, such as the names of fields. No character has a special meaning."""
        return cls((tokens_of(text, language), "") for text in texts)

    def __contains__(self, word: str) -> bool:
        return word in self.singles

    def starting(self, words: _Words, index: int) -> int:
        """Return the length of the longest phrase that starts at an index, or 0."""
        if index >= len(words) or words[index] not in self.firsts:
            return 0
        longest = 0
        for end in range(index + 1, len(words) + 1):
            if (run := words[index:end]) in self.tags:
                longest = len(run)
            if run not in self._openings:
                break
        return longest

    def ending(self, words: _Words, index: int) -> int:
        """Return the length of the longest phrase that ends just before an index, or 0."""
        if index < 1 or words[index - 1] not in self.lasts:
            return 0
        longest = 0
        for start in range(index - 1, -1, -1):
            if (run := words[start:index]) in self.tags:
                longest = len(run)
            if run not in self._closings:
                break
        return longest

    def occur_in(self, words: _Words) -> bool:
        if self.firsts.isdisjoint(words):
            return False
        if not self.singles.keys().isdisjoint(words):
            return True
        return not self._pairs.isdisjoint(pairwise(words)) and any(self.starting(words, at) for at in range(len(words)))

    def scan(self, words: _Words, offset: int = 0) -> list[Phrase]:
        """Cut `words` into phrases. `offset` is the index of the first of them in the whole message."""
        # Each message is cut by a dozen tables, so the usual case of single words runs no loop in Python.
        tagged = zip(map(self.singles.get, words, repeat(UNKNOWN)), zip(words), count(offset))
        phrases = list(map(tuple.__new__, repeat(Phrase), tagged))
        end = removed = 0
        for start in compress(count(), map(self._pairs.__contains__, pairwise(words))):
            if start >= end and (length := self.starting(words, start)) > 1:
                run, end = words[start : start + length], start + length
                phrases[start - removed : end - removed] = [Phrase(self.tags[run], run, start + offset)]
                removed += length - 1
        return phrases

    def tagged(self, *tags: str) -> "Phrases":
        """Return only the phrases that have one of these tags."""
        if tags not in self._by_tags:
            self._by_tags[tags] = Phrases((phrase, tag) for phrase, tag in self.tags.items() if tag in tags)
        return self._by_tags[tags]


@cache
def listed(language: str, names: str) -> Phrases:
    """Return one list, or several if their names are separated by spaces, to be matched against tokens."""
    entries = [entry for name in names.split() for entry in _entries(language, name)]
    entries += [entry.replace("'", "") for entry in entries if "'" in entry[1:]]  # People leave apostrophes out.
    return Phrases((words, "") for entry in entries for words in _spelled_out(entry, language, tokens_of))


@cache
def lexicon(language: str, table: str) -> Phrases:
    """Return all the lists of a table, tagged with their names, to be matched against words."""
    marks = [((mark,), MARK) for mark in MARKS]
    names = parse_locale(language).table(table)
    entries = ((entry, tag) for tag in names for entry in _entries(language, f"{table}.{tag}"))
    phrases = [(words, tag) for entry, tag in entries for words in _spelled_out(entry, language, words_of)]
    return Phrases(marks + phrases)


def between_marks(phrases: Sequence[Phrase]) -> list[list[Phrase]]:
    return [list(run) for is_mark, run in groupby(phrases, lambda phrase: phrase.tag == MARK) if not is_mark]


def tags(phrases: Iterable[Phrase]) -> set[str]:
    return {phrase.tag for phrase in phrases}


def any_of(phrases: Iterable[str]) -> str:
    """Return a regular expression for any of the phrases in folded text, the longest first."""
    return f"(?:{'|'.join(sorted((re.escape(fold(phrase)) for phrase in phrases), key=len, reverse=True)) or '(?!)'})"


def per_language(build: Callable[[Locale], _T]) -> Callable[[Locale], _T]:
    """Remember what `build` makes of a language's word lists, which are the same in every region."""
    built: dict[str, _T] = {}

    def get(locale: Locale) -> _T:
        if locale.language not in built:
            built[locale.language] = build(locale)
        return built[locale.language]

    return get


def _entries(language: str, name: str) -> Iterator[str]:
    table, key = name.split(".")
    for entry in parse_locale(language).table(table)[key]:
        yield from _entries(language, entry[1:]) if entry.startswith("@") and "." in entry else [entry]


def _spelled_out(entry: str, language: str, split: Callable[[str, str], _Words]) -> Iterator[_Words]:
    def choices(part: str) -> list[_Words]:
        if not any(map(str.isalpha, part)):
            return [split(part, language)]
        if part.endswith("?"):
            return [(), *choices(part[:-1])]
        return [split(choice.replace("_", " "), language) for choice in part.split("/")]

    return (sum(parts, ()) for parts in product(*map(choices, entry.split())))
