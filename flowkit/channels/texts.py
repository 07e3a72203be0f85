"""Fitting a message into a channel that has only plain text of a limited length."""

import re
from collections.abc import Callable, Sequence

from flowkit.state.arrivals import can_number

_BREAKS = [re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"(?<=[.!?])\s", r"\s")]


def with_choices(text: str, choices: Sequence[str], label: Callable[[str, int], str]) -> str:
    """As a numbered list, in the place of a list that the text has. Choices that begin with a digit get dashes."""
    lines = [line for line in text.split("\n") if not (line.startswith("- ") and line[2:] in choices)]
    if can_number(choices):
        return "\n".join([*lines, *(f"{at}. {label(choice, at)}" for at, choice in enumerate(choices, 1))])
    return "\n".join([*lines, *(f"- {choice}" for choice in choices)])


def split(text: str, limit: int) -> list[str]:
    """At the widest break in the second half of each part. `limit` counts UTF-16 units, in which an emoji is two."""
    parts, text = [], text.strip()
    while text:
        head = text[:limit].encode("utf-16-le")[: 2 * limit].decode("utf-16-le", "ignore")
        end = len(head)
        if end < len(text):
            ends = ([found.start() for found in mark.finditer(text, end // 2, end + 1)] for mark in _BREAKS)
            end = next((found[-1] for found in ends if found), end)
        parts.append(text[:end].rstrip())
        text = text[end:].lstrip()
    return parts
