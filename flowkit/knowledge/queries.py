"""Reads a message as weighted terms of an index."""

from itertools import chain
from typing import NamedTuple

from flowkit.authoring.locales import Locale
from flowkit.knowledge.index import TermIndex
from flowkit.understanding.routing.legacy import scan, sentences, split_question, tokens_of
from flowkit.understanding.text.phrases import UNKNOWN, per_language

_TOPIC, _ACTION, _COMMON = 1.0, 0.8, 0.3
_WEIGHTS = {UNKNOWN: _TOPIC, "cancel": _TOPIC, "action": _ACTION, "common": _COMMON, "number": _COMMON}
# A word that no page has may be a mere detail, so it counts for less than its full weight.
_STRANGE_SHARE = 0.9


class Query(NamedTuple):
    weights: dict[str, float]
    topics: frozenset[str]
    """The terms that say what it is about."""
    total: float
    """The weight of the terms together with that of the words that no page has."""
    vague: bool
    """It has no word for a topic, known to the pages or not, as in "can you help?"."""
    hints: frozenset[str]
    """Terms that it implies, as "how much" implies "cost". A passage that lacks them is none the worse."""


def read_query(words: tuple[str, ...], index: TermIndex) -> Query:
    weights, topics, strange = {}, set(), 0.0
    weighed = _weigh(words, index.locale)
    for word, weight in weighed.items():
        term = index.vocabulary.nearest_term(word) if weight == _TOPIC else index.vocabulary.term(word)
        if term is None:
            strange += weight * _STRANGE_SHARE
            continue
        weights[term] = weight * index.rarity(term)
        if weight > _COMMON:
            topics.add(term)
    said = f" {' '.join(words)} "
    implied = (word for phrase, meant in _implications(index.locale).items() if f" {phrase} " in said for word in meant)
    hints = frozenset(filter(None, map(index.vocabulary.term, implied))).difference(weights)
    vague = all(weight == _COMMON for weight in weighed.values())
    return Query(weights, frozenset(topics), sum(weights.values()) + strange, vague, hints)


def question_in(words: tuple[str, ...], locale: Locale) -> tuple[str, ...]:
    """The sentences that ask. Where the customer uses question marks, those decide."""
    said = list(sentences(words))
    asking = [one for one in said if "?" in one] or [one for one in said if split_question(one, locale).question]
    return tuple(chain.from_iterable(asking))


def _weigh(words: tuple[str, ...], locale: Locale) -> dict[str, float]:
    return {
        word: _COMMON if word.isdigit() else _WEIGHTS[tag]
        for tag, run, _ in scan(words, locale, "topics")
        for word in run
        if tag in _WEIGHTS and word.isalnum()
    }


@per_language
def _implications(locale: Locale) -> dict[str, list[str]]:
    """Each way of asking for an amount or a length of time, with the plain words for the same thing."""
    implications: dict[str, list[str]] = {}
    for names in (locale.table("kinds")["amount"], locale.table("meanings")["days"]):
        phrases = [tokens_of(name, locale) for name in names]
        plain = [phrase[0] for phrase in phrases if len(phrase) == 1 and _weigh(phrase, locale)]
        implications |= {" ".join(phrase): plain for phrase in phrases if phrase[0] not in plain}
    return implications
