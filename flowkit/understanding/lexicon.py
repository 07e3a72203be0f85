"""Finds the phrases of a language's word lists in a text.

In a list, "talk/speak to a? real_person/human" stands for every phrase that it spells: `/` separates alternatives,
`_` joins words into one alternative, and `?` makes a part optional. A `?` that stands alone is a question mark.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, groupby, product
from typing import NamedTuple, TypeVar

from flowkit.authoring.locales import Locale
from flowkit.understanding.message import fold, plain

_T = TypeVar("_T")

# A word, a mark that ends a clause, or an emoji. Skin tones are left out, so that every thumb is the same thumb.
_TOKEN = re.compile(
    r"[^\W_]+(?:'[^\W_]+)*|[?!,;\n]|\.(?!\d)|(?<=\s)-(?=\s)"
    r"|[\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001f3fa\U0001f400-\U0001faff]"
)
_REPEATS = re.compile(r"(.)\1+")
_SENTENCE_ENDS = frozenset(".?!\n")
_MARKS = _SENTENCE_ENDS | frozenset(",;-")

_EDGE = 500

MARK = "mark"
UNKNOWN = "unknown"


class Phrase(NamedTuple):
    tag: str
    """The name of the list that holds it, or `MARK` for punctuation, or `UNKNOWN` for a word in no list."""
    words: tuple[str, ...]


class Lexicon:
    """The lists of one table of a language's file. Where two lists hold the same phrase, the earlier one has it."""

    def __init__(self, locale: Locale, table: str) -> None:
        self._tags: dict[tuple[str, ...], str] = {(mark,): MARK for mark in _MARKS}
        for tag, entries in locale.table(table).items():
            for entry in entries:
                for words in _spell_out(entry, locale):
                    self._tags.setdefault(words, tag)
        self._openings = {words[:size] for words in self._tags for size in range(1, len(words))}

    def scan(self, words: tuple[str, ...]) -> list[Phrase]:
        """Cut `words` into phrases, taking the longest each time, so that "no problem" is not a "no"."""
        phrases, start = [], 0
        while start < len(words):
            phrases.append(phrase := self._longest(words, start))
            start += len(phrase.words)
        return phrases

    def _longest(self, words: tuple[str, ...], start: int) -> Phrase:
        best = Phrase(UNKNOWN, words[start : start + 1])
        for end in range(start + 1, len(words) + 1):
            run = words[start:end]
            if tag := self._tags.get(run):
                best = Phrase(tag, run)
            if run not in self._openings:
                break
        return best


def per_language(build: Callable[[Locale], _T]) -> Callable[[Locale], _T]:
    """Remember what `build` makes of a language's word lists, which are the same in every region."""
    built: dict[str, _T] = {}

    def get(locale: Locale) -> _T:
        if locale.language not in built:
            built[locale.language] = build(locale)
        return built[locale.language]

    return get


@cache
def _lexicons(table: str) -> Callable[[Locale], Lexicon]:
    return per_language(lambda locale: Lexicon(locale, table))


def scan(words: tuple[str, ...], locale: Locale, table: str) -> list[Phrase]:
    return _lexicons(table)(locale).scan(words)


def tokens(folded: str, locale: Locale) -> tuple[str, ...]:
    """The words and marks of a folded text, with contractions opened and the usual slips put right."""
    return tuple(chain.from_iterable(map(_speller(locale), _TOKEN.findall(folded))))


def tokens_of(text: str, locale: Locale) -> tuple[str, ...]:
    """`tokens` for a text that is not yet folded."""
    return tokens(fold(plain(text)), locale)


def clip(text: str) -> str:
    """The start and the end of a long text, which is where people say what they want."""
    return text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}"


def sentences(words: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """Each sentence, with all the marks that end it."""
    sentence: list[str] = []
    for word in words:
        if sentence and sentence[-1] in _SENTENCE_ENDS and word not in _SENTENCE_ENDS:
            yield tuple(sentence)
            sentence = []
        sentence.append(word)
    if sentence:
        yield tuple(sentence)


def clauses(phrases: Sequence[Phrase]) -> list[list[Phrase]]:
    """The runs of phrases between marks."""
    return [list(run) for is_mark, run in groupby(phrases, lambda phrase: phrase.tag == MARK) if not is_mark]


def tags(phrases: Iterable[Phrase]) -> set[str]:
    return {phrase.tag for phrase in phrases}


def has_digit(word: str) -> bool:
    return not word.isalpha() and any(map(str.isdigit, word))


def _spell_out(entry: str, locale: Locale) -> Iterator[tuple[str, ...]]:
    parts = [_choices(part, locale) for part in fold(plain(entry)).split()]
    return (sum(choices, ()) for choices in product(*parts))


def _choices(part: str, locale: Locale) -> list[tuple[str, ...]]:
    if part != "?" and part.endswith("?"):
        return [(), *_choices(part[:-1], locale)]
    return [tokens(choice, locale) for choice in part.split("/")]


@per_language
def _speller(locale: Locale) -> Callable[[str], tuple[str, ...]]:
    table = locale.table("spelling")
    endings = {fold(ending): fold(word) for ending, word in table["endings"].items()}
    mistyped = [fold(word) for word in table["mistyped"]]
    stretched = {_REPEATS.sub(r"\1", word): word for word in mistyped}
    known: dict[str, tuple[str, ...]] = {slip: (word,) for word in mistyped for slip in slips(word)}
    known |= {word: (word,) for word in mistyped}
    for proper, variants in table["variants"].items():
        known |= dict.fromkeys(fold(variants).split(), tuple(fold(proper).split()))

    @lru_cache(maxsize=4096)
    def spell(word: str) -> tuple[str, ...]:
        if word in known:
            return known[word]
        for ending, meaning in endings.items():
            if word.endswith(ending):
                return (*word.removesuffix(ending).split("'"), meaning)
        meant = stretched.get(_REPEATS.sub(r"\1", word), word)
        return (meant,) if len(meant) < len(word) else tuple(word.split("'"))

    return spell


def slips(word: str) -> Iterator[str]:
    """Two inner letters swapped, or one dropped. A changed letter is left alone: "cancer" is no "cancel"."""
    if len(word) >= 5:
        yield from (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(1, len(word) - 1))
    if len(word) >= 6:
        yield from (word[:at] + word[at + 1 :] for at in range(1, len(word) - 1))
