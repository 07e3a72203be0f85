"""Works out which date it may be for a customer whose region is known, but whose time zone is not."""

from collections import Counter
from datetime import UTC, date, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

Todays = tuple[date, ...]
"""The dates that today may be for a customer, with the likeliest first. There is one if the date is certain."""

_COUNTRIES = {
    "419": "MX CO AR PE VE CL EC GT BO DO CU HN PY SV NI CR PA UY PR",  # Latin America
    "150": "DE FR GB IT ES PL RO NL BE GR SE PT FI IE",  # Europe
    "UK": "GB",
}
"""The countries of the regions that appear in locale tags but not in the time zone database."""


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
