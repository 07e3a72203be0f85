"""Makes the aliases that stand for phone numbers in logs and traces, as in "sms:#nvbaz" for "sms:+15555550123".

An alias is the same in every process, so it needs no key. It is only 25 bits of a hash, which hundreds of numbers in
a country like the US share, so it does not spell out the number. A store can still search by alias.
"""

import base64
import hashlib
import re

_ALIAS = re.compile("#[a-z2-7]{5}")
_PLUS = r"(?:\+|%2[Bb])"
_NUMBER = re.compile(
    # These have long runs of digits but are no phone numbers: UUIDs, hexadecimal tokens, dates and IP addresses.
    r"(?P<other>[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-fA-F]{16,}"
    r"|(?:19|20)\d\d-[01]\d-[0-3]\d(?!-?\d)|\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d))"
    rf"|(?P<plus>{_PLUS})?(?P<digits>\(?\d(?:[ ().-]{{0,2}}\d){{6,}})"
)


def aliased(text: str, *, international_only: bool = False) -> str:
    """Replace each run of seven or more digits with its alias. With `international_only`, it must follow a plus."""

    def alias(found: re.Match[str]) -> str:
        if found["other"] or (international_only and not found["plus"]):
            return found[0]
        digest = hashlib.sha256(re.sub(r"\D", "", found["digits"]).encode()).digest()
        return f"#{base64.b32encode(digest)[:5].decode().lower()}"

    return _NUMBER.sub(alias, text)


def before_alias(text: str) -> str | None:
    """Return what precedes the first alias in `text`, or None if it has none."""
    return text[: found.start()] if (found := _ALIAS.search(text)) else None


def begins_with(conversation_id: str, prefix: str) -> bool:
    """Return True if the id begins with `prefix`, either as it is or as a log shows it."""
    return conversation_id.startswith(prefix) or aliased(conversation_id).startswith(prefix)
