"""Choosing between the readings of a time: "evening", "pm", "the later one", "not the morning"."""

from collections.abc import Iterator, Sequence
from datetime import time
from typing import Literal

from flowkit.understanding.readers.calendar.clocks import within
from flowkit.understanding.readers.calendar.grammar import Match, Scene
from flowkit.understanding.readers.candidates import Candidate


def choose(scene: Scene, stated: Sequence[Candidate], options: tuple[time, ...]) -> time | None:
    """The one option that fits all that was said. `stated` are the whole times in the message."""
    left, negating, spoke = set(options), False, False
    for sign in _signs(scene, stated, options):
        if isinstance(sign, set):
            left = left - sign if negating else left & sign
            negating, spoke = False, True
        elif sign == "not":
            negating = True
        elif negating and spoke:
            return None  # In "morning is no good" the "no" came too late to be sure what it covers.
        else:
            negating = False
    return left.pop() if spoke and len(left) == 1 else None


def _signs(
    scene: Scene, stated: Sequence[Candidate], options: tuple[time, ...]
) -> Iterator[set[time] | Literal["not", "stop"]]:
    """In order: the options that each phrase points to, each negation and the end of each clause."""
    times = {found.start: found for found in stated}
    end = 0
    for index, token in enumerate(scene.tokens):
        if token.start < end:
            continue
        if found := times.get(token.start):
            end = found.end
            yield set(found.values)
        elif (picked := _picked(Match(scene, index, index + 1, dict(token.roles)), options)) is not None:
            yield picked
        elif "not" in token.roles or "stop" in token.roles:
            yield "not" if "not" in token.roles else "stop"
    yield "stop"


def _picked(word: Match, options: tuple[time, ...]) -> set[time] | None:
    if daypart := word.get("daypart") or word.get("daypart_alone") or word.get("hint"):
        return set(within(daypart, options))
    if "half_day" in word:
        return {option for option in options if (option.hour >= 12) == (word["half_day"] == "pm")}
    # "Later" and "first" pick only in "the later one" or on their own, not in "I'll tell you later".
    if "pick" in word and word.follows("the", "stop", "not") and not word.precedes("daypart"):
        alone = word.precedes("stop", "one") or word.precedes("stop", skip=1)
        if alone or word.follows("the"):
            return set(options[:1] if word["pick"] == "first" else options[-1:])
    return None
