"""Routes by meaning, with a small model that runs locally.

Shared words are a part of each score. They tell close flows apart, and they catch what a sentence model is poor at:
typos, and a short request among names and places.
"""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from anyio import to_thread

from flowkit.authoring.hooks import Topic
from flowkit.authoring.locales import Locale
from flowkit.understanding.routing.encoder import encode
from flowkit.understanding.routing.keywords import Statement, keywords_in, statements_in, text_of
from flowkit.understanding.routing.lexical import LexicalIndex, Limits, choose
from flowkit.understanding.routing.matching import NEIGHBOURS, Matcher, texts_of
from flowkit.understanding.routing.route import Index, Route
from flowkit.understanding.text.characters import plain
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import Phrases

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

_LIMITS = Limits(start=0.455, offer=0.19, tie=0.97, rival=0.85)
_LEXICAL_SHARE = 0.5
_OPTION_FLOOR, _OPTION_LEAD = 0.125, 0.05
"""The best option must score at least the floor. One rival within the lead is returned too, but with two or
more rivals no option is.
"""
_MOST_OPTIONS = 50


class EmbeddingRouter:
    """Routes by meaning, so a message need share no word with the examples. It needs the `router` extra.

    `model` is a Hugging Face repository or a local folder with a sentence model in ONNX form. The default knows
    English only. It is downloaded when a runtime first opens, into `flowkit/models` in the user's cache folder.
    """

    def __init__(self, *, model: str | os.PathLike[str] = "Xenova/all-MiniLM-L6-v2") -> None:
        self._model = os.fspath(model)

    async def index(self, topics: Mapping[str, Topic]) -> Index:
        return await to_thread.run_sync(_EmbeddingIndex, topics, self._model)


class _EmbeddingIndex(LexicalIndex):
    def __init__(self, topics: Mapping[str, Topic], model: str) -> None:
        super().__init__(topics)
        self._model = model
        texts = {name: list(map(plain, texts_of(topic))) for name, topic in topics.items()}
        self._examples = {name: encode(model, examples) for name, examples in texts.items() if examples}

    async def by_meaning(self, message: Message, options: Sequence[Sequence[str]]) -> tuple[int, ...]:
        if not 0 < len(options) <= _MOST_OPTIONS or not (text := _answer(message, options)):
            return ()
        scores = await to_thread.run_sync(self._option_scores, text, options, message.locale)
        ranked = sorted(range(len(options)), key=scores.__getitem__, reverse=True)
        close = tuple(index for index in ranked if scores[index] > scores[ranked[0]] - _OPTION_LEAD)
        return close if scores[ranked[0]] >= _OPTION_FLOOR and len(close) <= 2 else ()

    def _option_scores(self, text: str, options: Sequence[Sequence[str]], locale: Locale) -> list[float]:
        """Score each option by its likeness to the text, less the likeness that any short text has to common words."""
        [vector], frame = encode(self._model, [text]), locale.table("meaning")["option"]
        usual = float((_encode_cached(self._model, tuple(locale.table("topics")["common"])) @ vector).mean())
        framed = (tuple(frame.format(plain(name)) for name in names) for names in options)
        return [_likeness(vector, _encode_cached(self._model, names)) - usual for names in framed]

    async def _score(self, message: Message, matcher: Matcher) -> Route:
        statements = statements_in(message)
        everything = _texts(message, statements)
        uncancelled = _texts(message, [one for one in statements if not one.cancels])
        matches = matcher.match(message)
        # One word has no meaning beyond itself, so the flows that share it are equally likely.
        if not everything or not self._examples or (matches and len(keywords_in(message)) == 1):
            return await super()._score(message, matcher)
        texts = sorted(everything | uncancelled)
        vectors = dict(zip(texts, await to_thread.run_sync(encode, self._model, texts), strict=True))
        scores = {}
        for name, examples in self._examples.items():
            counted = everything if name in matcher.undoing else uncancelled
            meaning = max((_likeness(vectors[text], examples) for text in counted), default=0)
            wording = matches[name].score if name in matches else 0
            scores[name] = (1 - _LEXICAL_SHARE) * meaning + _LEXICAL_SHARE * wording
        return choose(message, scores, matches, _LIMITS)


def _texts(message: Message, statements: list[Statement]) -> set[str]:
    """Return the texts to encode: all the clauses that count, and separately those that make a request."""
    # To a model, "where" and "can I get" are close to every example that starts that way.
    words = sum(not word.refused for statement in statements for word in statement.keywords)
    if words <= 4 and not any(statement.names_a_topic for statement in statements):
        return set()
    requests = [statement for statement in statements if statement.asks and statement.names_a_topic]
    return {", ".join(text_of(message, statement) for statement in part) for part in (statements, requests) if part}


def _answer(message: Message, options: Sequence[Sequence[str]]) -> str:
    """Return the clauses that could describe an option. "It was not late" cannot, though it is close to "late"."""
    names = Phrases.of((name for option in options for name in option), message.language)
    return ", ".join(
        text_of(message, statement)
        for statement in statements_in(message)
        if not statement.clause.is_question
        and not (statement.clause.negated and names.occur_in(statement.clause.words))
        and any(not word.refused and (word.telling or word.tag == "common") for word in statement.keywords)
    )


def _likeness(vector: "NDArray[float32]", examples: "NDArray[float32]") -> float:
    """Return the cosine similarity between `vector` and the mean of its `NEIGHBOURS` nearest examples."""
    total = examples[(examples @ vector).argsort()[-NEIGHBOURS:]].sum(axis=0)
    return float(vector @ total / (total @ total) ** 0.5)


_encode_cached = lru_cache(maxsize=1024)(encode)
