"""Holds the default router, which goes by shared words, and the rule that turns any router's scores into a route."""

import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from anyio import to_thread

from flowkit.authoring.hooks import Topic
from flowkit.authoring.locales import Locale
from flowkit.understanding.routing.keywords import clipped, keywords_in, statements_in
from flowkit.understanding.routing.matching import FlowScore, Matcher
from flowkit.understanding.routing.route import Index, Route
from flowkit.understanding.text.message import Message


class Limits(NamedTuple):
    start: float
    offer: float
    """A flow is started if it scores at least `start`, and offered if it scores at least `offer`."""
    tie: float
    """A rival with this share of the best score is too close to call."""
    rival: float
    """A rival with this share is also too close, if the words of the message speak for it as well."""


_LIMITS = Limits(start=0.34, offer=0.165, tie=0.95, rival=0.6)
_WORTH_OFFERING = 0.6
"""A flow with less than this share of the best score is not offered beside it."""
_REQUESTED_SHARE = 0.85
_MOST_FLOWS = 3
_LEAD_SHARE, _LONGEST_LEAD = 0.5, 0.1
"""A lead over the next flow adds to the confidence in the best one, up to a point."""
_STRONG_COVERAGE = 0.6


class LexicalRouter:
    """Routes by the words that a message shares with a flow's examples, allowing for endings, typos and synonyms."""

    async def index(self, topics: Mapping[str, Topic]) -> Index:
        return LexicalIndex(topics)


class LexicalIndex:
    def __init__(self, topics: Mapping[str, Topic]) -> None:
        self._matchers = _matchers_for(tuple(topics.items()))

    async def route(self, message: Message) -> Route:
        matcher, message = await self._matchers.get(message.locale), clipped(message)
        if flows := matcher.owners(message):
            # An example such as "hi" is no reason to interrupt.
            strong = any(statement.asks or statement.names_a_topic for statement in statements_in(message))
            return Route(flows[:_MOST_FLOWS], strong=strong, score=1.0)
        route = await self._score(message, matcher)
        flows = () if route.flows else matcher.framers(message)
        return Route(flows[:_MOST_FLOWS], weak=True) if flows else route

    async def by_meaning(self, message: Message, options: Sequence[Sequence[str]]) -> tuple[int, ...]:
        return ()

    async def _score(self, message: Message, matcher: Matcher) -> Route:
        matches = matcher.match(message)
        return choose(message, {name: match.score for name, match in matches.items()}, matches, _LIMITS)


class _Matchers:
    """Holds a matcher for each language, since stop words and endings depend on the conversation's language."""

    def __init__(self, topics: tuple[tuple[str, Topic], ...]) -> None:
        self._topics = dict(topics)
        self._built: dict[str, Matcher] = {}
        self._building = threading.Lock()

    async def get(self, locale: Locale) -> Matcher:
        """Return the locale's matcher. A missing one is built on a thread, as thousands of examples take seconds."""
        return self._built.get(locale.language) or await to_thread.run_sync(self._build, locale)

    def _build(self, locale: Locale) -> Matcher:
        with self._building:
            if locale.language not in self._built:
                self._built[locale.language] = Matcher(self._topics, locale)
            return self._built[locale.language]


# Secrets are routed by words even where the agent has another router. Every index of the same flows shares the work.
_matchers_for = lru_cache(maxsize=64)(_Matchers)


def choose(message: Message, scores: Mapping[str, float], matches: Mapping[str, FlowScore], limits: Limits) -> Route:
    """Return the route that the scores call for. `matches` show how the words of the message bear them out."""
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_FLOWS]
    best, second, *_ = [*(scores[name] for name in ranked), 0, 0]
    if best < limits.offer:
        return Route()
    likely = [name for name in ranked if scores[name] >= max(limits.offer, _WORTH_OFFERING * best)]
    score = min(best + _LEAD_SHARE * min(best - second, _LONGEST_LEAD), 1)
    match = matches.get(likely[0])
    if score < limits.start or (match and (_only_mentions(message, match) or (match.refused and not match.requested))):
        return Route(tuple(likely), weak=True, score=score)
    shares = {name: _share_needed(matches.get(name), match, message, limits) for name in ranked}
    flows = tuple(name for name in ranked if scores[name] >= max(limits.offer, best * shares[name]))
    # A statement must be nearly an example to be strong, as it could be the answer to an open question.
    asks = any(statement.asks for statement in statements_in(message))
    strong = match is not None and (match.paraphrases or (asks and match.coverage >= _STRONG_COVERAGE))
    return Route(flows, strong=strong, score=score)


def _only_mentions(message: Message, match: FlowScore) -> bool:
    """Return True for a question that is not about the customer's own case and shares one topic with the flow.

    "How much is delivery?" does not ask to change one, however few other words it has. A number, as in
    "has AB-1234 shipped?", shows a case of the customer's own.
    """
    if match.topics != 1 or match.paraphrases:
        return False
    # A question may have no sign but its mark, as is usual in Spanish. "Refund?" names nothing else, and is a request.
    marked = "?" in message.tokens and not any(statement.asks for statement in statements_in(message))
    if not any(clause.is_question for clause in message.clauses) and not (marked and _topics(message) > 1):
        return False
    return not message.holds("prompts.own") and not any(map(str.isdigit, message.tokens))


def _share_needed(other: FlowScore | None, best: FlowScore | None, message: Message, limits: Limits) -> float:
    """Return the share of the best score with which a flow is offered beside the best one."""
    if other is None or best is None:
        return limits.tie
    # In "I booked a taxi, what is its status?", the story fits one flow and the question another.
    if other.requested and not best.requested:
        return limits.rival * _REQUESTED_SHARE
    # One word that two flows share decides nothing, however much oftener one of them uses it.
    return limits.rival if other.terms >= best.terms and _topics(message) == 1 else limits.tie


def _topics(message: Message) -> int:
    return sum(word.telling for word in keywords_in(message))
