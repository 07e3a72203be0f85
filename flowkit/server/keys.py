"""Staff keys: reading them from the environment, and refusing keys and secrets that could be guessed."""

import os
import re
import secrets
import string
from collections.abc import Mapping

from flowkit.state.errors import InvalidInput

SHORTEST_KEY, LONG_KEY = 16, 32

_FEWEST_DISTINCT = 5
_RUNS = (string.digits, string.ascii_lowercase, "qwertyuiopasdfghjklzxcvbnm")
_STOCK_WORDS = re.compile(r"(?:passw[o0]rd|changeme|secret|admin|letmein|qwerty|default|welcome)+")


class TemporaryKey(str):
    """A staff key that a command made for one run. Nothing that must outlast the run is derived from it."""


def temporary_key() -> TemporaryKey:
    return TemporaryKey(secrets.token_hex(24))


def staff_keys_from(given: Mapping[str, str] | None) -> dict[str, str]:
    """Return the checked keys by name. With none given, read FLOWKIT_STAFF_KEY and FLOWKIT_STAFF_KEYS."""
    if given is None:
        pairs = [pair.partition("=") for pair in os.environ.get("FLOWKIT_STAFF_KEYS", "").split(",") if pair.strip()]
        pairs += [("staff", "=", key)] if (key := os.environ.get("FLOWKIT_STAFF_KEY", "").strip()) else []
        given = {name.strip(): key.strip() for name, _, key in pairs}
        if len(given) < len(pairs) or not all((*given, *given.values())):
            raise InvalidInput("FLOWKIT_STAFF_KEYS must be like 'ana=KEY,bo=KEY', with each name once.")
    if not isinstance(given, Mapping):
        raise InvalidInput("staff_keys must be a dict of keys by name, as in {'ana': KEY}.")
    for name, key in given.items():
        if not (isinstance(key, str) and key.isascii() and key.isprintable() and " " not in key):
            raise InvalidInput(
                "a staff key must be printable ASCII with no spaces, to fit a header. Use a long random one."
            )
        check_strength(f"the staff key of {name!r:.60}", key, SHORTEST_KEY)
    if len(set(given.values())) < len(given):
        raise InvalidInput("two staff keys are the same, so nobody could tell who acted. Give each name its own.")
    return dict(given)


def check_strength(what: str, key: str, shortest: int) -> None:
    fix = "Make a random one with `openssl rand -hex 24`."
    if len(key) < shortest:
        raise InvalidInput(f"{what} could be guessed, as it has under {shortest} characters. {fix}")
    if _is_trivial(key):
        raise InvalidInput(f"{what} could be guessed, as it is a common word or a simple pattern. {fix}")


def _is_trivial(key: str) -> bool:
    """Return True for keys like "1234567890123456", "Password12345678!" and "abababababababab"."""
    if len(key) < LONG_KEY and len(set(key)) < _FEWEST_DISTINCT:
        return True
    plain = re.sub(r"[\W_]", "", key.lower())
    if words := _STOCK_WORDS.match(plain):
        plain = plain[words.end() :]
    unit = plain[: (plain * 2).find(plain, 1)]  # The shortest text that it repeats, or all of it.
    if words and len(unit) <= len("2026"):
        return True
    is_run = any(unit in run * len(key) or unit in run[::-1] * len(key) for run in _RUNS)
    return is_run and len(unit) != 1  # A long key of one character, such as "k" * 32, is what test suites use.
