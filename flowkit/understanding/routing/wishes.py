"""Cuts a message into wishes, for the routers.

Neither shared words nor embeddings can tell "a refund" from "no refund" or from "cancel the refund". So each clause
has a stance, and one that refuses or cancels counts only for a flow whose own examples do the same.
"""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from flowkit.authoring.locales import Locale
from flowkit.understanding.routing.legacy import scan, sentences, split_question
from flowkit.understanding.text.clauses import Asking
from flowkit.understanding.text.phrases import MARK, UNKNOWN, Phrase, tags
from flowkit.understanding.text.tokens import has_digit


class Stance(Enum):
    WANTS = auto()
    REFUSES = auto()
    CANCELS = auto()


class Wish(NamedTuple):
    """One clause, without its ids and numbers."""

    stance: Stance
    phrases: list[Phrase]


def read_wishes(words: tuple[str, ...], locale: Locale) -> list[Wish]:
    runs: list[list[Phrase]] = [[]]
    for phrase in scan(_without_ids(words), locale, "topics"):
        if phrase.tag in (MARK, "turn", "contrast"):
            runs.append([])
        if phrase.tag not in (MARK, "number"):
            runs[-1].append(phrase)
    return [Wish(_stance(tags(run)), run) for run in runs if run]


def words_of(wishes: Iterable[Wish]) -> list[str]:
    return [word for wish in wishes for phrase in wish.phrases for word in phrase.words]


def names_a_topic(wish: Wish) -> bool:
    return bool(tags(wish.phrases) & {UNKNOWN, "action", "cancel"})


def is_asking(words: tuple[str, ...], locale: Locale) -> bool:
    """Whether something is asked or asked for, as opposed to told."""
    return "asking" in tags(scan(words, locale, "asking")) or any(
        split_question(sentence, locale).asking is not Asking.NOTHING for sentence in sentences(words)
    )


def _stance(found: set[str]) -> Stance:
    if found >= {"refusal", "any_more"} and "cancel" not in found:
        return Stance.CANCELS
    if found & {"refusal", "contrast"}:
        return Stance.REFUSES
    return Stance.CANCELS if "cancel" in found else Stance.WANTS


def _without_ids(words: tuple[str, ...]) -> tuple[str, ...]:
    """Drop digits, emoji, and the letter or two that lead an id, as in "AB-1234"."""
    numeric = [*map(has_digit, words), False]
    return tuple(
        word
        for at, word in enumerate(words)
        if not numeric[at] and (word.isascii() or word.isalpha()) and not (numeric[at + 1] and _is_prefix(word))
    )


def _is_prefix(word: str) -> bool:
    return len(word) <= 2 and word.isalpha()
