"""The default router, which goes by shared words and needs no model."""

from collections.abc import Mapping, Sequence

from flowkit.authoring.locales import Locale
from flowkit.authoring.routing import Topic
from flowkit.understanding.routing.legacy import clip, tokens_of
from flowkit.understanding.routing.matching import Match, Matcher
from flowkit.understanding.routing.route import Index, Route
from flowkit.understanding.routing.wishes import is_asking, read_wishes
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import per_language

_FLOOR = 0.26
# The rank passes over words that no example has, so it must not decide alone that a message is in scope.
_LEAST_FIT = 0.24
_MARGIN = 0.04
_WIDE_MARGIN = 0.35
_STRONG_SCORE = 0.4
_STRONG_COVERAGE = 0.6


class LexicalRouter:
    """Routes by the words that a message shares with a flow's examples, allowing for endings, typos and synonyms."""

    async def index(self, topics: Mapping[str, Topic]) -> Index:
        return _LexicalIndex(topics)


class _LexicalIndex:
    def __init__(self, topics: Mapping[str, Topic]) -> None:
        # Stop words and endings depend on the language, which only a conversation knows.
        self._matcher = per_language(lambda locale: Matcher(topics, locale))

    async def by_meaning(self, message: Message, options: Sequence[Sequence[str]]) -> tuple[int, ...]:
        return ()

    async def route(self, message: Message) -> Route:
        text, locale = message.text, message.locale
        matcher, words = self._matcher(locale), tokens_of(clip(text), locale)
        return matcher.exact(words) or choose(matcher.match(read_wishes(words, locale)), words, locale)


def choose(matches: Mapping[str, Match], words: tuple[str, ...], locale: Locale) -> Route:
    scores = {name: match.rank for name, match in matches.items()}
    flows = best_flows(scores, floor=_FLOOR, margin=_WIDE_MARGIN)
    if not flows or all(match.score < _LEAST_FIT for match in matches.values()):
        return Route()
    best, rival = matches[flows[0]], matches[flows[-1]]
    # A lone word that two flows share decides nothing, however much oftener one of them uses it.
    if len(best.terms | rival.terms) > 1:
        flows = best_flows(scores, floor=_FLOOR, margin=_MARGIN)
    # A statement must be nearly an example to be strong, as it could be the answer to an open question.
    fits = best.score >= _STRONG_SCORE and best.coverage >= _STRONG_COVERAGE
    return Route(flows, strong=best.paraphrases or (fits and is_asking(words, locale)))


def best_flows(scores: Mapping[str, float], *, floor: float, margin: float) -> tuple[str, ...]:
    """The best flow if it reaches `floor`, and the next too if it is behind by less than the share `margin`."""
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    if not ranked or scores[ranked[0]] < floor:
        return ()
    return tuple(name for name in ranked if scores[name] >= scores[ranked[0]] * (1 - margin))
