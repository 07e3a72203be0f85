"""The names of a field's options, indexed so that a word finds them however it is inflected or mistyped."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from flowkit.authoring.locales import parse_locale
from flowkit.understanding.text.characters import fold, plain
from flowkit.understanding.text.phrases import listed
from flowkit.understanding.text.tokens import tokens_of

_TERM = re.compile(r"[^\W\d_]+|\d+(?:[:.,]\d+)*")
_SHORTEST_STEM = 3
_SHORTEST_TYPO = 5
_LIKENESS = 0.8


def terms(folded: str) -> Iterator[tuple[str, int, int]]:
    """Words and numbers with their spans. "09:00" and "9" are the same term."""
    for match in _TERM.finditer(folded):
        term = match[0]
        yield ((re.sub(r"[:.,]00$", "", term).lstrip("0") or "0") if term[0].isdigit() else term), *match.span()


@dataclass(frozen=True, slots=True, eq=False)
class Name:
    """A label or a synonym."""

    option: int
    terms: tuple[str, ...]
    content: frozenset[str]
    """The terms that say something, which is all that a customer needs to give."""
    negative: bool
    """Such as "not delivered", which "it was never delivered" means and "delivered" does not."""
    faults: frozenset[str] = frozenset()
    """The terms that make it a complaint, as in "wrong colour"."""


class Labels:
    def __init__(self, options: tuple[tuple[str, ...], ...], language: str) -> None:
        self._language = language
        self._endings = [fold(ending) for ending in parse_locale(language).table("choices")["endings"]]
        self.by_first: dict[str, list[Name]] = {}
        self.by_content: dict[str, set[Name]] = {}
        names = [name for index, texts in enumerate(options) for text in texts for name in self._names(index, text)]
        for name in sorted(names, key=lambda name: len(name.terms), reverse=True):
            self.by_first.setdefault(name.terms[0], []).append(name)
            for term in name.content:
                self.by_content.setdefault(term, set()).add(name)
        self._by_stem: dict[str, set[str]] = {}
        for term in self.by_content:
            for stem in self._stems(term):
                self._by_stem.setdefault(stem, set()).add(term)

    def _names(self, option: int, text: str) -> Iterator[Name]:
        text = plain(text)
        found = list(terms(fold(text)))
        words = tuple(term for term, _, _ in found)
        content = {
            term
            for (term, start, end), previous in zip(found, ("", *words), strict=False)
            if self._is_content(text[start:end], previous)
        }
        if words:
            faults = frozenset(word for word in words if word in listed(self._language, "choices.faults"))
            yield Name(option, words, frozenset(content), self._is_negative(text), faults)
        if len(words) == 2 and (joined := "".join(words)).isalpha():
            yield Name(option, (joined,), frozenset(), negative=False)

    def _is_negative(self, text: str) -> bool:
        """By tokens and not by terms, which lose the apostrophe of "doesn't"."""
        return listed(self._language, "choices.negators choices.negated_verbs").occur_in(
            tokens_of(text, self._language)
        )

    def _is_content(self, typed: str, previous: str) -> bool:
        word = fold(typed)
        if word not in listed(self._language, "vocabulary.small choices.negators"):
            return True
        # The letter of "Plan A" and the "am" of "9 am" only look like small words.
        lettered = bool(previous) and len(typed) == 1 and typed.isupper()
        return lettered or (previous[:1].isdigit() and word in listed(self._language, "choices.day_halves"))

    def inflected(self, word: str) -> set[str]:
        """The terms of which the word is a form."""
        if word in self.by_content:
            return {word}
        found = {term for stem in self._stems(word) for term in self._by_stem.get(stem, ())}
        if word in listed(self._language, "vocabulary.everyday"):
            # "check" is too common to mean "checking".
            return {term for term in found if abs(len(term) - len(word)) <= 1}
        return found

    def mistyped(self, word: str) -> set[str]:
        if len(word) < _SHORTEST_TYPO - 1 or word in listed(self._language, "vocabulary.everyday"):
            return set()
        # A slip keeps the first letter, whereas "undamaged" is another word.
        near = [t for t in self.by_content if t[0] == word[0] and abs(len(t) - len(word)) <= 2 and t.isalpha()]
        near = [term for term in near if max(len(term), len(word)) >= _SHORTEST_TYPO]
        return set(get_close_matches(word, near, n=1, cutoff=_LIKENESS)) if near else set()

    def _stems(self, word: str) -> set[str]:
        stems = {word.removesuffix(ending) for ending in self._endings} if word.isalpha() else set()
        return {word} | {stem for stem in stems if len(stem) >= _SHORTEST_STEM}


@lru_cache(maxsize=128)
def labels_of(options: tuple[tuple[str, ...], ...], language: str) -> Labels:
    """`options` holds, for each option, its label and its synonyms."""
    return Labels(options, language)
