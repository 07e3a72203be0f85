"""Finds the phrases in which a model claims that something has happened, which only flowkit can know."""

import re
from itertools import product
from typing import Literal

from flowkit.authoring.locales import Locale
from flowkit.understanding.text.characters import fold
from flowkit.understanding.text.phrases import per_language

Claim = Literal["transfer", "done"]

_WORD_START = re.compile(r"(?<![\w'])\w")
_PLAIN = str.maketrans({"’": "'", "\n": " ", "\u00a0": " "})


class Claims:
    def __init__(self, phrases: dict[str, Claim]) -> None:
        self._phrases = phrases
        self._beginnings = {phrase[:size] for phrase in phrases for size in range(1, len(phrase) + 1)}
        self._longest = max(map(len, phrases))

    def scan(self, text: str, start: int, kinds: tuple[Claim, ...]) -> tuple[int, Claim | None]:
        """Return the position and kind of the first claim from `start` on.

        If there is none, the kind is None, and no claim can begin before the position however the text goes on.
        """
        folded = fold(text[start:]).translate(_PLAIN)
        for word in _WORD_START.finditer(folded):
            at = word.start()
            if not at and text[start - 1 : start].isalnum():
                continue
            for end in range(at + 1, at + self._longest + 2):
                if end > len(folded):
                    return start + at, None
                if not folded[end - 1].isalnum() and (kind := self._phrases.get(folded[at : end - 1])) in kinds:
                    return start + at, kind
                if folded[at:end] not in self._beginnings:
                    break
        return len(text), None


@per_language
def claims_in(locale: Locale) -> Claims:
    kinds: tuple[Claim, ...] = ("transfer", "done")
    table = locale.table("claims")
    patterns = ((kind, [part.split("|") for part in pattern]) for kind in kinds for pattern in table[kind])
    return Claims({fold(" ".join(filter(None, words))): kind for kind, parts in patterns for words in product(*parts)})
