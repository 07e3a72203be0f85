"""Locales, and the one data file that each language has in `languages/`."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from flowkit.state.errors import UnsupportedLocale

_FOLDER = Path(__file__).with_name("languages")
_TAG = re.compile(r"([A-Za-z]{2,3})(?:[-_]([A-Za-z]{2}|[0-9]{3}))?")


@dataclass(frozen=True, slots=True)
class Locale:
    """A language and a region. Hashable, so whatever is compiled from its tables can be cached by it."""

    language: str
    region: str

    @property
    def tag(self) -> str:
        return f"{self.language}-{self.region}"

    def table(self, name: str) -> Mapping[str, Any]:
        """One top-level table of the language's file."""
        table: Mapping[str, Any] = _load(self.language)[name]
        return table


@cache
def languages() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))


@cache
def _load(language: str) -> Mapping[str, Any]:
    return tomllib.loads((_FOLDER / f"{language}.toml").read_text(encoding="utf-8-sig"))


def parse_locale(tag: str) -> Locale:
    """Read "en", "en-GB" or "en_gb". A bare language gets the region that its file names."""
    if isinstance(tag, str) and (locale := _parse(tag)):
        return locale
    raise UnsupportedLocale(
        f"the locale {tag!r:.40} is not supported. Use a language from {', '.join(languages())}, "
        "alone or with a region, as in 'en-GB'."
    )


@lru_cache(maxsize=256)
def _parse(tag: str) -> Locale | None:
    match = _TAG.fullmatch(tag)
    if not match or (language := match[1].lower()) not in languages():
        return None
    return Locale(language, (match[2] or _load(language)["language"]["region"]).upper())
