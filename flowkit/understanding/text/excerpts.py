"""Bounds the work that one message can cause, by reading only the two ends of a long one.

Reading runs on the event loop, so its cost delays every other conversation. That cost grows with the number of tokens,
and a number costs most, as every reader of dates, amounts and ids has to try it.
"""

import re
from dataclasses import replace

from flowkit.understanding.text.message import Message

LONG_MESSAGE = 1000
"""A message of more characters than this is not read in full."""
GAP = "\n|\n"
"""The gap stands for the unread middle of a message. It ends a sentence, and no value can run across it."""

_MOST_TOKENS = 150
_TOKENS_AT_EACH_END = 70
_CHARACTERS_AT_EACH_END = 450
_NUMBER_COST = 3
"""A run of digits counts as this many tokens."""
_TOKEN = re.compile(r"(\d+)|[^\W\d_]+|\S|\n")


def excerpt(message: Message) -> Message:
    """Return the message itself if it can be read in full, or else its beginning and its end, in whole words."""
    if len(message.raw) * _NUMBER_COST <= _MOST_TOKENS:
        return message
    text = message.raw.strip()
    if len(text) <= LONG_MESSAGE and _cost(text) <= _MOST_TOKENS:
        return message if len(message.raw) <= LONG_MESSAGE else replace(message, raw=text)
    return replace(message, raw=_beginning(text) + GAP + _beginning(text[::-1])[::-1], abridged_from=message.raw)


def is_at_gap(message: Message, start: int, end: int) -> bool:
    """Return True if a value may go on in the unread part, as "415 555" and "the 3rd of" may."""
    gap = message.text.find(GAP)
    between = message.text[end:gap] if end <= gap else message.text[gap + len(GAP) : start]
    return len(between.split()) <= 1 and not re.search(r"[.!?](?!\S)", between)


def _beginning(text: str) -> str:
    end = cost = 0
    for word in re.finditer(r"\s*\S+", text[:_CHARACTERS_AT_EACH_END].rstrip()):
        cost += _cost(word[0])
        if cost > _TOKENS_AT_EACH_END or not text[word.end() : word.end() + 1].isspace():
            break
        end = word.end()
    return text[:end]


def _cost(text: str) -> int:
    return sum(_NUMBER_COST if digits else 1 for digits in _TOKEN.findall(text))
