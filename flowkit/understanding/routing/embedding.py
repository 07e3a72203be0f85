"""A router that compares meanings, with a small model that runs locally.

Shared words still have a say. They break near ties, and they catch what a sentence model is poor at: typos, and one
short wish in a long story.
"""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from anyio import to_thread

from flowkit.authoring.routing import Topic
from flowkit.understanding.routing.encoder import encode
from flowkit.understanding.routing.legacy import clip, tokens_of
from flowkit.understanding.routing.lexical import best_flows, choose
from flowkit.understanding.routing.matching import Match, Matcher, texts_of
from flowkit.understanding.routing.route import Index, Route
from flowkit.understanding.routing.wishes import Wish, is_asking, names_a_topic, read_wishes, words_of
from flowkit.understanding.text.characters import plain
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import per_language
from flowkit.understanding.text.tokens import has_digit

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

_FLOOR = 0.44
_MARGIN = 0.01
_LEXICAL_SHARE = 0.1
# Shared words that score this well are believed when the model finds nothing.
_LEXICAL_FLOOR = 0.45
_STRONG_SCORE = 0.7
# Longer than an amount, a time or a day of the month, which are part of how a wish sounds.
_ID = re.compile(r"[\w#-]{5,}")


class EmbeddingRouter:
    """Routes by meaning, so a message need share no word with the examples. It needs the `router` extra.

    `model` is a Hugging Face repository or a local folder with a sentence model in ONNX form. The default knows
    English only. It is downloaded when a runtime first opens, into `flowkit/models` in the user's cache folder.
    """

    def __init__(self, *, model: str | os.PathLike[str] = "Xenova/all-MiniLM-L6-v2") -> None:
        self._model = os.fspath(model)

    async def index(self, topics: Mapping[str, Topic]) -> Index:
        return _EmbeddingIndex(self._model, topics, await to_thread.run_sync(self._means, topics))

    def _means(self, topics: Mapping[str, Topic]) -> "dict[str, NDArray[float32]]":
        texts = {name: [_without_ids(text) for text in texts_of(topic)] for name, topic in topics.items()}
        sums = {name: encode(self._model, flow).sum(axis=0) for name, flow in texts.items() if flow}
        return {name: total / (total @ total) ** 0.5 for name, total in sums.items()}


class _EmbeddingIndex:
    def __init__(self, model: str, topics: Mapping[str, Topic], means: "Mapping[str, NDArray[float32]]") -> None:
        self._model = model
        self._means = means
        self._matcher = per_language(lambda locale: Matcher(topics, locale))

    async def by_meaning(self, message: Message, options: Sequence[Sequence[str]]) -> tuple[int, ...]:
        return ()

    async def route(self, message: Message) -> Route:
        text, locale = message.text, message.locale
        matcher, words = self._matcher(locale), tokens_of(clip(text), locale)
        if exact := matcher.exact(words):
            return exact
        wishes = read_wishes(words, locale)
        matches = matcher.match(wishes)
        lexical = choose(matches, words, locale)
        scores = await self._scores(text, wishes, matcher, matches)
        flows = best_flows(scores, floor=_FLOOR, margin=_MARGIN)
        if not flows:
            return lexical if lexical.flows and matches[lexical.flows[0]].score >= _LEXICAL_FLOOR else Route()
        if flows[0] in lexical.flows and len(words_of(wishes)) == 1:
            # One word has no meaning beyond itself, so flows that share it are equally likely.
            return lexical
        sure = scores[flows[0]] >= _STRONG_SCORE and is_asking(words, locale)
        return Route(flows, strong=sure or (lexical.strong and flows[0] in lexical.flows))

    async def _scores(
        self, text: str, wishes: list[Wish], matcher: Matcher, matches: Mapping[str, Match]
    ) -> dict[str, float]:
        texts: dict[str, str] = {}
        for counted, names in matcher.views(wishes):
            # To a model, "where" and "can I get" are close to every example that starts that way.
            if any(map(names_a_topic, counted)) or len(words_of(counted)) > 3:
                said = _without_ids(text) if counted == wishes else " ".join(words_of(counted))
                texts |= dict.fromkeys(filter(self._means.__contains__, names), said)
        if not texts:
            return {}
        distinct = sorted(set(texts.values()))
        vectors = dict(zip(distinct, await to_thread.run_sync(encode, self._model, distinct), strict=True))
        bonus = {name: _LEXICAL_SHARE * match.rank for name, match in matches.items()}
        return {name: float(vectors[said] @ self._means[name]) + bonus.get(name, 0) for name, said in texts.items()}


def _without_ids(text: str) -> str:
    return _ID.sub(lambda match: "" if has_digit(match[0]) else match[0], plain(clip(text)))
