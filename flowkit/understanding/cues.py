"""Hints about what a message is for, which decide how the values in it are taken."""

import re
from dataclasses import replace

from flowkit.authoring.locales import Locale
from flowkit.understanding.routing.legacy import clip, scan, sentences, split_question, tokens_of
from flowkit.understanding.text.clauses import Asking
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import MARK, UNKNOWN, Phrase, between_marks, tags

_SENTENCE_END = re.compile(r"(?<=[.!?;,])\s+(?=\S)|\n+")
_CONTENT = frozenset({UNKNOWN, "action", "cancel", "common", "number"})


def is_question(message: Message) -> bool:
    """Whether the customer wants to know something. "How about Friday?" and "AB-1234?" are answers."""
    return any(
        split_question(sentence, message.locale).asking in (Asking.FACT, Asking.LEAVE)
        for sentence in sentences(tokens_of(clip(message.folded), message.locale))
    )


def trailing_question(message: Message) -> str | None:
    """As in "AB-1234. How long does it take?"."""
    before, *rest = _SENTENCE_END.split(clip(message.text).strip())
    return rest[-1] if before and rest and is_question(replace(message, raw=rest[-1])) else None


def is_correction(message: Message) -> bool:
    """Whether the message takes back something that was said before."""
    phrases = [phrase for phrase in _scan(message, "correcting") if phrase.tag != "filler"]
    opening = next((phrase.tag for phrase in phrases if phrase.tag != MARK), None)
    if opening == "opener" and UNKNOWN in tags(phrases):
        return True
    return any(_unnegated(clause, "change") for clause in between_marks(phrases))


def wants_switch(message: Message) -> bool:
    """Whether the present task is dropped for another, not just interrupted by it."""
    phrases = [phrase for phrase in _scan(message, "switching") if phrase.tag != "filler"]
    return UNKNOWN in tags(phrases) and any(_unnegated(clause, "switch") for clause in between_marks(phrases))


def declines(message: Message) -> bool:
    """Whether the whole message says that there is nothing to give."""
    return tags(_scan(message, "declining")) - {MARK, "filler"} == {"nothing"}


def content_words(text: str, locale: Locale) -> list[str]:
    """The folded words of a text that say what it is about."""
    phrases = scan(tokens_of(text, locale), locale, "topics")
    return [word for tag, words, _ in phrases if tag in _CONTENT for word in words if word.isalnum()]


def _scan(message: Message, table: str) -> list[Phrase]:
    return scan(tokens_of(clip(message.folded), message.locale), message.locale, table)


def _unnegated(clause: list[Phrase], tag: str) -> bool:
    order = [phrase.tag for phrase in clause]
    return any(this == tag and before != "negation" for before, this in zip([MARK, *order], order, strict=False))
