"""Compares the words of a message with those of each flow's examples.

Texts are vectors of weighted terms, and a flow's score is mostly the cosine with the mean of its examples. A term's
weight comes from the language's lists, and only a little from how many flows share it, because most bots have too
few flows for such statistics to mean anything.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from flowkit.authoring.locales import Locale
from flowkit.authoring.routing import Topic
from flowkit.understanding.routing.legacy import clip, tokens_of
from flowkit.understanding.routing.phrasing import Phrasing, Vector, dot, total, unit
from flowkit.understanding.routing.route import Route
from flowkit.understanding.routing.wishes import Stance, Wish, is_asking, names_a_topic, read_wishes, words_of
from flowkit.understanding.text.phrases import UNKNOWN
from flowkit.understanding.text.stems import Vocabulary

_TOPIC, _ACTION, _COMMON, _STOP = 1.0, 0.8, 0.45, 0.16
_WEIGHTS = {UNKNOWN: _TOPIC, "action": _ACTION, "cancel": _ACTION, "common": _COMMON, "slight": _COMMON}
# A word that no example has may be a mere detail, so it counts against a flow for less than its full weight.
_STRANGE_SHARE = 0.7
# Both powers flatten a count: of the flows that share a term, and of the examples that repeat it.
_SHARING_POWER = 0.4
_REPEAT_POWER = 0.7
_NEAREST_SHARE = 0.25
_PHRASING_SHARE = 0.6
# One clause may carry the wish alone, but the whole message is better evidence.
_CLAUSE_SHARE = 0.8
# For a flow that mostly undoes things, when the message neither cancels nor refuses anything.
_UNASKED_UNDO_SHARE = 0.75
# Cosines: too low to look closer, and high enough for the same thing to be meant.
_NEGLIGIBLE = 0.2
_PARAPHRASE = 0.85


def texts_of(topic: Topic) -> list[str]:
    """A description alone is not enough: a flow with no examples is not for customers to start."""
    return [text for text in (*topic.examples, topic.description) if text.strip()] if topic.examples else []


class Match(NamedTuple):
    score: float
    """How well the flow fits."""
    rank: float
    """The score with the phrasing blended in, which is better at choosing between flows that fit."""
    nearest: float
    """The cosine with the closest example."""
    coverage: float
    """The share of the whole message, by weight, that the flow's terms account for."""
    terms: frozenset[str]
    """The shared terms, stop words aside."""

    @property
    def paraphrases(self) -> bool:
        """The whole message is one of the examples in slightly other words."""
        return min(self.nearest, self.coverage) >= _PARAPHRASE


@dataclass(frozen=True, slots=True)
class _Flow:
    examples: list[Vector]
    mean: Vector


@dataclass(frozen=True, slots=True)
class _Query:
    vector: Vector
    length: float
    """Of the vector together with the words that no example has."""
    telling: frozenset[str]
    """The terms that are not stop words."""
    subject: frozenset[str]
    """The terms that say what it is about. A flow must have one of them."""


class Matcher:
    """One agent's examples, read in one language."""

    def __init__(self, topics: Mapping[str, Topic], locale: Locale) -> None:
        self._locale = locale
        self._exact = _exact_examples(topics, locale)
        texts = {
            name: [read_wishes(tokens_of(text, locale), locale) for text in texts_of(topic)]
            for name, topic in topics.items()
        }
        self._vocabulary = Vocabulary((w for flow in texts.values() for text in flow for w in words_of(text)), locale)
        vectors = {name: [self._weigh(text) for text in flow] for name, flow in texts.items()}
        self._rarity = _rarity(vectors.values())
        self._flows = {name: self._learn(flow) for name, flow in vectors.items()}
        self._phrasing = Phrasing(vectors)
        self._undoing = {name for name, flow in texts.items() if 2 * sum(map(_undoes, flow)) > len(flow)}
        self._groups: dict[frozenset[Stance], list[str]] = defaultdict(list)
        for name, flow in texts.items():
            shown = {wish.stance for text in flow for wish in text if names_a_topic(wish)}
            self._groups[frozenset({Stance.WANTS, *shown})].append(name)

    def exact(self, words: tuple[str, ...]) -> Route | None:
        """The route of a message that is one of the examples. One like "hi" is no reason to interrupt."""
        if flows := self._exact.get(_exact_key(words)):
            wishes = read_wishes(words, self._locale)
            return Route(flows, strong=any(map(names_a_topic, wishes)) or is_asking(words, self._locale))
        return None

    def views(self, wishes: list[Wish]) -> list[tuple[list[Wish], list[str]]]:
        """The flows in groups, each after the wishes that count for it."""
        return [([wish for wish in wishes if wish.stance in shown], names) for shown, names in self._groups.items()]

    def match(self, wishes: list[Wish]) -> dict[str, Match]:
        """The best match of each flow that has one, with the whole message or with a clause of it."""
        matches: dict[str, Match] = {}
        for counted, names in self.views(wishes):
            whole = self._query(counted)
            parts = [self._query([wish]) for wish in counted if names_a_topic(wish)] if len(counted) > 1 else []
            phrased = self._phrasing.vector(whole.vector)
            for name in names:
                flow = self._flows[name]
                share = _UNASKED_UNDO_SHARE if name in self._undoing and not _undoes(counted) else 1
                found = [_compare(whole, flow, whole, share)]
                found += [_compare(part, flow, whole, share * _CLAUSE_SHARE) for part in parts]
                if best := max(filter(None, found), key=lambda match: match.score, default=None):
                    likeness = share * self._phrasing.likeness(phrased, name)
                    matches[name] = best._replace(rank=best.score + _PHRASING_SHARE * (likeness - best.score))
        return matches

    def _weigh(self, wishes: list[Wish]) -> Vector:
        return {term: weight for word, weight in _weights(wishes).items() if (term := self._vocabulary.term(word))}

    def _learn(self, vectors: list[Vector]) -> _Flow:
        examples = [unit({term: weight * self._rarity[term] for term, weight in v.items()}) for v in vectors]
        return _Flow(examples, unit({term: weight**_REPEAT_POWER for term, weight in total(examples).items()}))

    def _query(self, wishes: list[Wish]) -> _Query:
        vector, strange, weights = {}, [], _weights(wishes)
        terms: dict[float, set[str]] = defaultdict(set)
        for word, weight in weights.items():
            term = self._vocabulary.nearest_term(word) if weight == _TOPIC else self._vocabulary.term(word)
            if term is None:
                strange.append(weight * _STRANGE_SHARE)
            else:
                vector[term] = weight * self._rarity[term]
                terms[weight].add(term)
        # "Cancel AB-1234" is about cancelling, but "cancel my gym" is about a gym.
        subject = terms[_TOPIC if _TOPIC in weights.values() else _ACTION]
        telling = frozenset(vector.keys() - terms[_STOP])
        return _Query(vector, math.hypot(*vector.values(), *strange), telling, frozenset(subject))


def _compare(query: _Query, flow: _Flow, whole: _Query, share: float) -> Match | None:
    overall = dot(query.vector, flow.mean) / query.length if query.vector else 0
    if overall < _NEGLIGIBLE:
        return None
    nearest = max(dot(query.vector, example) for example in flow.examples) / query.length
    # Words such as "get" and "where" name no topic, unless they are all that an example has too.
    if query.subject.isdisjoint(flow.mean) and nearest < _PARAPHRASE:
        return None
    score = share * ((1 - _NEAREST_SHARE) * overall + _NEAREST_SHARE * nearest)
    covered = math.hypot(*(weight for term, weight in whole.vector.items() if term in flow.mean))
    return Match(score, score, nearest, (covered / whole.length) ** 2, query.telling.intersection(flow.mean))


def _undoes(wishes: list[Wish]) -> bool:
    return any(wish.stance is not Stance.WANTS for wish in wishes)


def _weights(wishes: list[Wish]) -> dict[str, float]:
    phrases = (phrase for wish in wishes for phrase in wish.phrases)
    return {word: _WEIGHTS.get(tag, _STOP) for tag, words, _ in phrases for word in words}


def _rarity(flows: Iterable[list[Vector]]) -> dict[str, float]:
    """1 for a term that belongs to one flow, and less the more evenly it is spread over several."""
    uses = defaultdict(list)
    for vectors in flows:
        for term, count in Counter(term for vector in vectors for term in vector).items():
            uses[term].append(count / len(vectors))
    return {term: (max(shares) / sum(shares)) ** _SHARING_POWER for term, shares in uses.items()}


def _exact_examples(topics: Mapping[str, Topic], locale: Locale) -> dict[tuple[str, ...], tuple[str, ...]]:
    owners: dict[tuple[str, ...], tuple[str, ...]] = {}
    for name, topic in topics.items():
        for key in {_exact_key(tokens_of(clip(example), locale)) for example in topic.examples} - {()}:
            owners[key] = (*owners.get(key, ()), name)[:2]
    return owners


def _exact_key(words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word for word in words if word.isalnum()) or words
