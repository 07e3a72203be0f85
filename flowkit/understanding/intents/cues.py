"""Finds what a message is for, such as asking or correcting, which decides how the values in it are taken."""

from functools import lru_cache
from itertools import pairwise

from flowkit.authoring.locales import Locale
from flowkit.understanding.text.message import Message, once_per_message
from flowkit.understanding.text.phrases import MARK, UNKNOWN, between_marks, tags
from flowkit.understanding.text.stems import stem
from flowkit.understanding.text.tokens import Token

_CONTENT = frozenset({UNKNOWN, "action", "cancel", "news", "common", "number"})


def is_question(message: Message) -> bool:
    """Return True if the customer wants to know something. "How about Friday?" and "AB-1234?" are answers."""
    return any(clause.is_question for clause in message.clauses)


def trailing_question(message: Message) -> str | None:
    """Return the question at the end of a message such as "AB-1234. How long does it take?"."""
    first = next((clause for clause in message.clauses if clause.is_question), None)
    if first is None or first is message.clauses[0] or not message.clauses[-1].is_question:
        return None
    return message.text[first.start :]


def is_correction(message: Message) -> bool:
    """Return True if the message takes back something that was said before."""
    if not message.may_hold("correcting", "opener", "change"):
        return False
    order = [phrase.tag for phrase in message.scan("correcting") if phrase.tag not in (MARK, "filler")]
    return (order[:1] == ["opener"] and UNKNOWN in order) or any(clause.correction for clause in message.clauses)


def wants_switch(message: Message) -> bool:
    """Return True if the present task is dropped for another, and not just interrupted by it."""
    if not message.may_hold("switching", "switch"):
        return False
    phrases = [phrase for phrase in message.scan("switching") if phrase.tag != "filler"]
    pairs = (pair for run in between_marks(phrases) for pair in pairwise([MARK, *(phrase.tag for phrase in run)]))
    return UNKNOWN in tags(phrases) and any(this == "switch" and before != "negation" for before, this in pairs)


def declines(message: Message) -> bool:
    """Return True if the whole message says that there is nothing to give."""
    return not message.partial and tags(message.scan("declining")) - {MARK, "filler"} == {"nothing"}


@once_per_message
def content_of(message: Message) -> list[Token]:
    """Return the words that say what a message is about."""
    topical = [(at, at + len(words)) for tag, words, at in message.scan("topics") if tag in _CONTENT]
    return [word for first, end in topical for word in message.words[first:end] if word.text.isalnum()]


def content_stems(text: str, locale: Locale) -> frozenset[str]:
    return frozenset(stem(word.text, locale.language) for word in content_of(Message(text, locale)))


stems_of = lru_cache(maxsize=1024)(content_stems)
"""`stems_of` is `content_stems` with a cache, for the bot's own texts."""
