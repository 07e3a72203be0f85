"""Parses locales, loads each language's file from `languages/`, and works out what day it may be in a region."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from flowkit.state.errors import UnsupportedLocale

_FOLDER = Path(__file__).with_name("languages")
_TAG = re.compile(r"([A-Za-z]{2,3})(?:[-_]([A-Za-z]{2}|[0-9]{3}))?")
Todays = tuple[date, ...]
"""The dates that today may be for a customer, with the likeliest first. There is one if the date is certain."""
_COUNTRIES = {
    "419": "MX CO AR PE VE CL EC GT BO DO CU HN PY SV NI CR PA UY PR",  # Latin America
    "150": "DE FR GB IT ES PL RO NL BE GR SE PT FI IE",  # Europe
    "UK": "GB",
}
"""The countries of the regions that appear in locale tags but not in the time zone database."""


@dataclass(frozen=True, slots=True)
class Locale:
    """A language and a region. It is hashable, so it can be the key of a cache."""

    language: str
    region: str

    @property
    def tag(self) -> str:
        return f"{self.language}-{self.region}"

    def table(self, name: str) -> Mapping[str, Any]:
        """Return one top-level table of the language's file."""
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


def todays_in(region: str, now: datetime) -> Todays:
    """Return the date in each of the region's zones and in UTC. The date that most of the zones have comes first."""
    # Every zone's day begins on a quarter of an hour in UTC, so the answer can be cached for that long.
    return _todays(region, now.timestamp() // 900 * 900)


@lru_cache(maxsize=256)
def _todays(region: str, timestamp: float) -> Todays:
    utc = datetime.fromtimestamp(timestamp, UTC)
    counts = Counter(utc.astimezone(zone).date() for zone in _zones(region))
    return tuple(dict.fromkeys([*(day for day, _ in counts.most_common()), utc.date()]))


@lru_cache(maxsize=256)
def _zones(region: str) -> tuple[ZoneInfo, ...]:
    from importlib.resources import files

    countries = _COUNTRIES.get(region, region).split()
    table = files("tzdata").joinpath("zoneinfo").joinpath("zone.tab").read_text(encoding="utf-8")
    rows = (line.split("\t") for line in table.splitlines())
    return tuple(ZoneInfo(row[2]) for row in rows if row[0] in countries)
