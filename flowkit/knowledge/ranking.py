"""Ranks passages for a message, and judges whether the best is safe to quote.

A score only compares passages with one another. Whether a passage answers is judged by its coverage, which is the share
of the question's weight that it has. Words that no page has count against every passage.
"""

import heapq
import re
from collections import defaultdict

from flowkit.knowledge.index import TermIndex
from flowkit.knowledge.queries import Query, question_in, read_query, sentences_in
from flowkit.understanding.routing.keywords import CAPITALISED_NOUNS, clipped
from flowkit.understanding.text.message import Message

_LEAST_COVERAGE = 0.6
# A passage whose heading shares no term with the question needs this higher coverage.
_LEAST_UNHEADED_COVERAGE = 0.75
# The words around a question are often only background, so they get this share of their weight.
_BACKGROUND_SHARE = 0.4
_HINT_WEIGHT = 0.4
# A heading that the message names in full gets this bonus, so that it beats a heading about something narrower.
_NAMED_BONUS = 0.3
_MOST_TERMS = 24
_CANDIDATES = 20
_MOST_FOUND = 3

_NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-Þ]\w+|\b\w[a-z]*[A-Z]\w*")


class Search:
    def __init__(self, message: Message, index: TermIndex) -> None:
        self._index = index
        message = index.parse(clipped(message).raw)
        self._whole = read_query(message.clauses, index)
        question = read_query(question_in(message), index)
        self._question = self._whole if question.vague else question

    def likely(self) -> list[int]:
        """Return the positions of the best few passages that share a term with the message, best first."""
        weights = {
            term: weight * _BACKGROUND_SHARE for term, weight in self._whole.weights.items()
        } | self._question.weights
        scores: dict[int, float] = defaultdict(float)
        for term in heapq.nlargest(_MOST_TERMS, weights, key=weights.__getitem__):
            for position, strength in self._index.strengths[term].items():
                scores[position] += weights[term] * strength
        candidates = heapq.nlargest(_CANDIDATES, scores, key=scores.__getitem__)
        return sorted(candidates, key=lambda position: -self._refine(position, scores[position]))[:_MOST_FOUND]

    def certain(self) -> list[int]:
        """Return the likely passages that answer the message, or none if the best one is in doubt."""
        likely = self.likely()
        return list(filter(self._answers, likely)) if likely and self._answers(likely[0]) else []

    def _refine(self, position: int, score: float) -> float:
        hinted = max((self._index.strengths[term].get(position, 0) for term in self._whole.hints), default=0)
        subject = self._index.subjects[position]
        named = len(subject & self._whole.weights.keys()) / max(len(subject), 1)
        coverage = self._coverage(position, self._question) + self._coverage(position, self._whole)
        return (score + _HINT_WEIGHT * hinted) * coverage * (1 + _NAMED_BONUS * named)

    def _coverage(self, position: int, query: Query) -> float:
        covered = sum(weight for term, weight in query.weights.items() if position in self._index.strengths[term])
        return covered / query.total

    def _answers(self, position: int) -> bool:
        subject = self._index.subjects[position]
        shared = {term for term in self._whole.topics if position in self._index.strengths[term]}
        if not shared:
            return False
        shared |= self._whole.hints & subject
        # With one shared term, the whole message counts, as its other sentences say what "can I return it?" is about.
        coverage = self._coverage(position, self._question if len(shared) > 1 else self._whole)
        if coverage < (_LEAST_COVERAGE if shared & subject else _LEAST_UNHEADED_COVERAGE):
            return False
        if len(shared) == 1:
            return self._is_about(position, shared.pop())
        return bool(shared & subject) or self._says_together(position, shared)

    def _says_together(self, position: int, shared: set[str]) -> bool:
        """Return True if one sentence has two shared terms that the headings lack, or the headings lack at most one."""
        excerpt = self._index.excerpts[position]
        unheaded = shared - self._topics(excerpt.context)
        said = sentences_in(self._index.parse(excerpt.body))
        return len(unheaded) < 2 or any(len(unheaded & read_query(one, self._index).topics) > 1 for one in said)

    def _is_about(self, position: int, term: str) -> bool:
        """Return True if the one shared term is a whole heading, is in both heading and text, or is a name."""
        excerpt = self._index.excerpts[position]
        if term in self._index.subjects[position]:
            return self._topics(excerpt.subject) == {term} or term in self._topics(excerpt.body)
        names = [] if self._index.locale.language in CAPITALISED_NOUNS else _NAME.findall(excerpt.body)
        return term in self._topics(" ".join(names))

    def _topics(self, text: str) -> frozenset[str]:
        return read_query(self._index.parse(text).clauses, self._index).topics
