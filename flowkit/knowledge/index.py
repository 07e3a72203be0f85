"""Indexes which passages have which terms, and how strongly. It uses BM25, with more weight on headings."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from flowkit.authoring.locales import Locale
from flowkit.knowledge.documents import Excerpt
from flowkit.understanding.text.characters import fold, plain
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import UNKNOWN
from flowkit.understanding.text.stems import Vocabulary

TOPIC, COMMON = 1.0, 0.3
WEIGHTS = {UNKNOWN: TOPIC, "cancel": TOPIC, "action": 0.8, "common": COMMON, "number": COMMON}
"""A word's weight, by the list that holds it in the language's `topics` table. Other lists are not indexed."""

# A word in a heading is worth this many mentions in the text.
_SUBJECT_COUNT, _CONTEXT_COUNT = 3.0, 1.0
# These are BM25's k1 and b.
_SATURATION, _LENGTH_SHARE = 1.2, 0.5
# A word that every passage has keeps this share of its weight. Most folders are too small for rarity to decide more.
_LEAST_RARITY = 0.5

_URL = re.compile(r"(?:https?://|www\.)\S+")
_HYPHENATED = re.compile(r"\b([^\W\d_]+)-([^\W\d_]+)\b")


class TermIndex:
    """Indexes one folder's passages in one language. A passage is identified by its position in `excerpts`."""

    def __init__(self, excerpts: Sequence[Excerpt], locale: Locale) -> None:
        self.excerpts, self.locale = excerpts, locale
        texts = {text for excerpt in excerpts for text in (excerpt.body, excerpt.subject, excerpt.context)}
        words = {text: _words(text, locale) for text in texts}
        known = {word for found in words.values() for word in found}
        self.vocabulary = Vocabulary(known, locale)
        term_of = {word: self.vocabulary.term(word) or word for word in known}
        terms = {text: Counter(map(term_of.__getitem__, found)) for text, found in words.items()}
        usual = sum(terms[excerpt.body].total() for excerpt in excerpts) / len(excerpts) or 1
        strengths: dict[str, dict[int, float]] = defaultdict(dict)
        for position, excerpt in enumerate(excerpts):
            body, subject, context = terms[excerpt.body], terms[excerpt.subject], terms[excerpt.context]
            dilution = 1 - _LENGTH_SHARE + _LENGTH_SHARE * body.total() / usual
            for term in {*body, *subject, *context}:
                count = body[term] / dilution + _SUBJECT_COUNT * (term in subject) + _CONTEXT_COUNT * (term in context)
                strengths[term][position] = count / (count + _SATURATION)
        self.strengths = dict(strengths)
        self.subjects = [frozenset(terms[excerpt.subject]) for excerpt in excerpts]

    def parse(self, text: str) -> Message:
        """Parse a text, with "check-in" as one word if the pages have it, since its halves alone name no topic."""

        def join(pair: re.Match[str]) -> str:
            return pair[1] + pair[2] if self.vocabulary.term(pair[1] + pair[2]) else pair[0]

        return Message(_HYPHENATED.sub(join, fold(plain(text))), self.locale)

    def rarity(self, term: str) -> float:
        size = len(self.excerpts) + 1
        return _LEAST_RARITY + (1 - _LEAST_RARITY) * math.log(size / len(self.strengths[term])) / math.log(size)


def _words(text: str, locale: Locale) -> list[str]:
    """Return the words to index. "Wi-Fi" counts whole and in halves, as customers write both "wifi" and "wi fi"."""
    text = plain(_URL.sub(" ", text))
    message = Message(" ".join([text, *map("".join, _HYPHENATED.findall(text))]), locale)
    return [word for tag, words, _ in message.scan("topics") if tag in WEIGHTS for word in words if word.isalnum()]
