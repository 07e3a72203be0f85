"""Brings the forms of a word together: its endings, its synonyms and its misspellings."""

from collections.abc import Iterable
from functools import cache, lru_cache, partial

from flowkit.authoring.locales import Locale, parse_locale
from flowkit.understanding.text.characters import fold
from flowkit.understanding.text.tokens import slips

_SHORTEST_STEM = 3
# Shorter stems are too often one letter away from another word, or a part of one.
_SHORTEST_LOOSE = 5
# What comes before a stem in a compound is a word itself: "border" is no kind of "order".
_SHORTEST_PART = 4
_LONGEST_LOOSE = 40


@lru_cache(maxsize=8192)
def stem(word: str, language: str) -> str:
    """Return what the forms of a folded word have in common. A stem is only for comparing, and need not be a word."""
    if not word.isalpha():
        return word
    for endings in _endings(language):
        fitting = (end for end in endings if word.endswith(end) and len(word) - len(end) >= _SHORTEST_STEM)
        word = word.removesuffix(next(fitting, ""))
    # "Shipping" doubles the last letter of "ship".
    return word[:-1] if len(word) > _SHORTEST_STEM and word[-1] == word[-2] else word


class Vocabulary:
    """Maps words to terms. All forms and synonyms of a word are one term."""

    def __init__(self, words: Iterable[str], locale: Locale) -> None:
        self._stem = partial(stem, language=locale.language)
        synonyms = _synonyms(locale.language)
        groups = sorted({synonyms.get(stem, (stem,)) for stem in map(self._stem, words)})
        self._terms = {stem: group[0] for group in groups for stem in group}
        self._loose = {variant: term for stem, term in self._terms.items() for variant in _variants(stem)}

    def term(self, word: str) -> str | None:
        return self._terms.get(self._stem(word))

    def nearest_term(self, word: str) -> str | None:
        """Like `term`, but the word may also be misspelt, cut short, or a compound."""
        stem = self._stem(word)
        if (term := self._terms.get(stem) or self._loose.get(stem)) or len(stem) > _LONGEST_LOOSE:
            return term
        return next((self._terms[part] for part in _parts(stem) if part in self._terms), None)


def _variants(stem: str) -> list[str]:
    if len(stem) > _LONGEST_LOOSE:
        return []
    return [*slips(stem), *(stem[:size] for size in range(_SHORTEST_LOOSE, len(stem)))]


def _parts(stem: str) -> list[str]:
    """Return what the stem would be without a stray letter, or without one half of a compound."""
    parts = [stem[:at] + stem[at + 1 :] for at in range(1, len(stem))]
    parts += [stem[:size] for size in range(len(stem) - 1, 0, -1)]
    parts += [stem[at:] for at in range(_SHORTEST_PART, len(stem))]
    return [part for part in parts if len(part) >= _SHORTEST_LOOSE]


@cache
def _endings(language: str) -> list[list[str]]:
    rounds = parse_locale(language).table("stems")["endings"]
    return [sorted(map(fold, endings), key=len, reverse=True) for endings in rounds]


@cache
def _synonyms(language: str) -> dict[str, tuple[str, ...]]:
    lines = parse_locale(language).table("stems")["synonyms"]
    groups = [tuple(stem(word, language) for word in fold(line).split()) for line in lines]
    return {member: group for group in groups for member in group}
