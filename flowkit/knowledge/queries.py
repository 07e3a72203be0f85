"""Turns a message into a query: the terms of the index that it has, each with a weight."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from flowkit.authoring.locales import Locale
from flowkit.knowledge.index import COMMON, TOPIC, WEIGHTS, TermIndex
from flowkit.understanding.text.clauses import Clause, QuestionKind
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import Phrases, lexicon, per_language
from flowkit.understanding.text.tokens import words_of

# A word that no page has may be a mere detail, so it counts for less than its full weight.
_UNKNOWN_SHARE = 0.9
_MARK = Phrases([(("?",), "")])


class Query(NamedTuple):
    weights: dict[str, float]
    topics: frozenset[str]
    """The terms that say what the query is about."""
    total: float
    """The weight of the terms together with that of the words that no page has."""
    vague: bool
    """True if the query names no topic at all, not even one that the pages lack, as in "can you help?"."""
    hints: frozenset[str]
    """The terms that the query implies, as "how much" implies "cost". A passage loses no coverage by lacking them."""


def read_query(clauses: Sequence[Clause], index: TermIndex) -> Query:
    weights, topics, unknown = {}, set(), 0.0
    weighed = _weigh((clause.words for clause in clauses), index.locale)
    for word, weight in weighed.items():
        term = index.vocabulary.nearest_term(word) if weight == TOPIC else index.vocabulary.term(word)
        if term is None:
            unknown += weight * _UNKNOWN_SHARE
            continue
        weights[term] = weight * index.rarity(term)
        if weight > COMMON:
            topics.add(term)
    implied = (
        word
        for phrases, meant in _implications(index.locale)
        if any(phrases.occur_in(clause.words) for clause in clauses)
        for word in meant
    )
    hints = frozenset(filter(None, map(index.vocabulary.term, implied))).difference(weights)
    vague = all(weight == COMMON for weight in weighed.values())
    return Query(weights, frozenset(topics), sum(weights.values()) + unknown, vague, hints)


def sentences_in(message: Message) -> list[list[Clause]]:
    return [list(clauses) for _, clauses in groupby(message.clauses, lambda clause: clause.sentence)]


def question_in(message: Message) -> list[Clause]:
    """Return the clauses of the sentences with a question mark, or if there are none, of those worded as questions."""
    marked = {clause.sentence for clause in message.clauses if message.precedes(clause.end, _MARK)}
    asking = marked or {clause.sentence for clause in message.clauses if clause.asking is not QuestionKind.NOTHING}
    return [clause for clause in message.clauses if clause.sentence in asking]


def _weigh(runs: Iterable[tuple[str, ...]], locale: Locale) -> dict[str, float]:
    return {
        word: COMMON if word.isdigit() else WEIGHTS[tag]
        for run in runs
        for tag, words, _ in lexicon(locale.language, "topics").scan(run)
        for word in words
        if tag in WEIGHTS and word.isalnum()
    }


@per_language
def _implications(locale: Locale) -> list[tuple[Phrases, list[str]]]:
    """Return the phrases that ask for an amount or a duration, with the words that they imply, such as "cost"."""
    implications = []
    for names in (locale.table("kinds")["amount"], locale.table("meanings")["days"]):
        phrases = [words_of(name, locale.language) for name in names]
        plain = [phrase[0] for phrase in phrases if len(phrase) == 1 and _weigh([phrase], locale)]
        implications.append((Phrases((phrase, "") for phrase in phrases if phrase[0] not in plain), plain))
    return implications
