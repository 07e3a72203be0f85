"""Checks ids, texts and counts against their limits, and makes text fit to store or to quote."""

import json
import re

from flowkit.state.errors import InvalidInput, TooLarge

MAX_ID_LENGTH = 200

_SURROGATE = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace lone surrogates, which no encoding can carry, and leave everything else as it was typed."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def brief(data: object, length: int = 200) -> str:
    return shorten(json.dumps(data, ensure_ascii=False), length)


def check_id(what: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InvalidInput(f"the {what} must be a string that is not blank, not {value!r:.40}.")
    if len(value) > MAX_ID_LENGTH:
        raise TooLarge(f"the {what} has {len(value):,} characters. Use at most {MAX_ID_LENGTH}.")
    if not value.isprintable():
        raise InvalidInput(f"the {what} {value!r} has a character that cannot be printed. Leave it out.")
    return value


def check_conversation_id(value: object) -> str:
    if value in (".", ".."):
        raise InvalidInput(f"the conversation id {value!r} cannot be part of a URL. Choose another.")
    return check_id("conversation id", value)


def check_text(what: str, value: object, limit: int) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"the {what} must be a string, not {type(value).__name__}.")
    if len(value) > limit:
        raise TooLarge(f"the {what} has {len(value):,} characters. Send at most {limit:,}.")
    return storable(value)


def check_count(what: str, value: object, least: int, most: int = 2**62) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        span = f"at least {least}" if most == 2**62 else f"from {least} to {most:,}"
        raise InvalidInput(f"{what} must be a whole number, {span}, not {value!r:.40}.")
    return value


def sentence(text: str) -> str:
    """Return the text with a full stop at its end, unless it is empty or already ends a sentence."""
    text = text.strip()
    return text if not text or text[-1] in ".!?" else f"{text}."
