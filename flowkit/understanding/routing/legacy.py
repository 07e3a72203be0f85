"""The routers' own view of a text, until they read a `Message`."""

from collections.abc import Iterator
from typing import NamedTuple

from flowkit.authoring.locales import Locale
from flowkit.understanding.text.clauses import Asking, find_question, sentence_spans
from flowkit.understanding.text.phrases import Phrase, lexicon
from flowkit.understanding.text.tokens import words_of


class Sentence(NamedTuple):
    statement: tuple[str, ...]
    question: tuple[str, ...]
    asking: Asking


def split_question(words: tuple[str, ...], locale: Locale) -> Sentence:
    at, asking = find_question(words, locale.language)
    return Sentence(words[:at], words[at:], asking)


def scan(words: tuple[str, ...], locale: Locale, table: str) -> list[Phrase]:
    return lexicon(locale.language, table).scan(words)


def tokens_of(text: str, locale: Locale) -> tuple[str, ...]:
    return words_of.__wrapped__(text, locale.language)


def sentences(words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    return (words[first:last] for first, last in sentence_spans(words))


def clip(text: str) -> str:
    return text if len(text) <= 1000 else f"{text[:500]}\n{text[-500:]}"
