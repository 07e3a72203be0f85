"""The default router."""

from collections.abc import Mapping

from flowkit.authoring.locales import Locale
from flowkit.authoring.routing import Index, Route, Topic
from flowkit.understanding.cues import content_words


class LexicalRouter:
    async def index(self, topics: Mapping[str, Topic]) -> Index:
        return _Index(topics)


class _Index:
    def __init__(self, topics: Mapping[str, Topic]) -> None:
        self._topics = topics

    async def route(self, text: str, locale: Locale) -> Route:
        words = set(content_words(text, locale))
        for name, topic in self._topics.items():
            if text in topic.examples or words & set(content_words(" ".join(topic.examples), locale)):
                return Route((name,))
        return Route()
