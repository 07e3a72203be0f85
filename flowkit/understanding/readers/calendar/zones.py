"""Finds the time zone in which a message gives its times: "3pm EST", "9am GMT+2", "10:00 London time"."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from itertools import takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from flowkit.understanding.readers.calendar.tokens import Token, tokenize
from flowkit.understanding.text.message import Message, once_per_message

_OFFSET = re.compile(
    r"""
    (?: \b(?:utc|gmt)\ ?(?=[+-]\ ?\d\d?(?::?\d\d)?(?![\d:.]|\ ?[ap]m))    # GMT+2
      | (?:(?<=t\d\d:\d\d)|(?<=\d:\d\d:\d\d)|(?<=:\d\d\.\d{3})|(?<=:\d\d\.\d{6}))(?=[+-]\d\d)    # An ISO timestamp
      | (?:(?<=\d:\d\d)|(?<=[ap]m))\ ?(?=\+\d\d:?\d\d|(?<=[\ m])-0\d[03]0(?!\d))    # 15:00 +01:00, 3pm -0500
    ) (?P<sign>[+-])\ ?(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?(?!\d)
    """,
    re.VERBOSE,
)
_REGION_AND_CITY = re.compile(r"\b(?:africa|america|asia|australia|europe|pacific)/(\w{3,30})")
_ABBREVIATION = re.compile(r"[A-Z]{1,2}[SD]T|[A-Z]{2}T")
_CLOCK_ROLES = ("number", "figure", "half_day", "oclock", "hour_mark", "named_hour")
_ENDS_A_TIME = (*_CLOCK_ROLES, "daypart", "near_day", "weekday_name")
_NAMING = frozenset({"zone", "zone_after", "zone_before"})
_LONGEST_PLACE = 3


class Zone(NamedTuple):
    start: int
    end: int
    info: tzinfo | None
    """`info` is None if the words do not say which zone is meant."""


@once_per_message
def find_zones(message: Message) -> list[Zone]:
    zones = [Zone(*match.span(), _offset(match)) for match in _OFFSET.finditer(message.folded)]
    zones += [Zone(*match.span(), _city(match[1])) for match in _REGION_AND_CITY.finditer(message.folded)]
    covered = {place for zone in zones for place in range(zone.start, zone.end)}
    tokens = tokenize(message)
    named = [
        _named(message, tokens, index)
        for index, (start, end, _, roles) in enumerate(tokens)
        if not _NAMING.isdisjoint(roles) or message.text[start:end].isupper()
    ]
    return zones + [zone for zone in named if zone and zone.start not in covered]


def in_own_zone(message: Message, local: datetime) -> datetime | None:
    """Read a naive moment in the zone that the message names, and return it in the conversation's.

    Return None if either zone is not known. A conversation without a zone runs on UTC, so UTC counts as not known.
    """
    own = local.replace(tzinfo=message.now.tzinfo)
    moments = {local.replace(tzinfo=zone) if zone else None for _, _, zone in find_zones(message)}
    if len(moments) != 1 or (moment := moments.pop()) is None or not 1 < local.year < 9999:
        return None
    if moment.utcoffset() == own.utcoffset():
        return own
    return None if own.tzinfo in (UTC, None) else moment.astimezone(own.tzinfo)


def _offset(match: re.Match[str]) -> tzinfo:
    offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
    return timezone(-offset if match["sign"] == "-" else offset)


def _named(message: Message, tokens: Sequence[Token], index: int) -> Zone | None:
    token = tokens[index]
    if "zone" in token.roles:
        following = tokens[index + 1 : index + 2]
        spelled_out = any("zone_after" in one.roles for one in following)
        # "10am central" names a zone, and "10am Central Station" does not.
        closes = all(one.roles or not message.is_content(one.text) for one in following)
        set_apart = closes and _follows_a_time(tokens, index)
        if "also_a_word" in token.roles and not (spelled_out or set_apart):
            return None
        name = token.roles["zone"]
        return Zone(token.start, tokens[index + spelled_out].end, None if name == "unclear" else ZoneInfo(name))
    if "zone_after" in token.roles:
        words = _place(message, tokens[max(index - _LONGEST_PLACE, 0) : index][::-1])[::-1]
        first, last = index - len(words), index
    elif "zone_before" in token.roles:
        words = _place(message, tokens[index + 1 : index + 1 + _LONGEST_PLACE])
        first, last = index, index + len(words)
    elif not token.roles and _ABBREVIATION.fullmatch(message.text, token.start, token.end):
        words, first, last = _place(message, [token]), index, index
    else:
        return None
    info = _city("_".join(word.text for word in words)) if words else None
    is_a_zone = info or (words and _follows_a_time(tokens, first))
    return Zone(tokens[first].start, tokens[last].end, info) if is_a_zone else None


def _follows_a_time(tokens: Sequence[Token], index: int) -> bool:
    before = (token.roles for token in tokens[max(index - 2, 0) : index][::-1] if "comma" not in token.roles)
    return not next(before, {}).keys().isdisjoint(_ENDS_A_TIME)


def _place(message: Message, tokens: Sequence[Token]) -> list[Token]:
    """Return the first few tokens, as far as they could be the name of a place, unlike "local" or "pickup"."""
    ordinary = message.listed("vocabulary.small vocabulary.everyday calendar.no_zones")
    return list(takewhile(lambda one: not one.roles and one.text.isalpha() and one.text not in ordinary, tokens))


def _city(city: str) -> tzinfo | None:
    name = _cities().get(city)
    return ZoneInfo(name) if name else None


@cache
def _cities() -> dict[str, str]:
    names = sorted(available_timezones(), reverse=True)
    return {name.rpartition("/")[2].lower(): name for name in names if "/" in name}
