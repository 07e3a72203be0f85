"""Finds the time zone in which a message gives its times: "3pm EST", "9am GMT+2", "10:00 London time"."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from flowkit.understanding.readers.calendar.tokens import Token, tokenize
from flowkit.understanding.text.message import Message, once_per_message

_OFFSET = re.compile(
    r"""
    (?: \b(?:utc|gmt)\ ?(?=[+-]\ ?\d\d?(?::?\d\d)?(?![\d:.]|\ ?[ap]m))    # GMT+2
      | (?:(?<=t\d\d:\d\d)|(?<=\d:\d\d:\d\d)|(?<=:\d\d\.\d{3})|(?<=:\d\d\.\d{6}))(?=[+-]\d\d)    # An ISO timestamp
      | (?:(?<=\d:\d\d)|(?<=[ap]m))\ ?(?=\+\d\d:?\d\d|(?<=\ )-[01]\d[03]0(?!\d))    # 15:00 +01:00, 3pm -0500
    ) (?P<sign>[+-])\ ?(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?(?!\d)
    """,
    re.VERBOSE,
)
_ABBREVIATION = re.compile(r"[A-Z]{1,2}[SD]T|[A-Z]{2}T")
_ENDS_A_TIME = (
    "number",
    "figure",
    "half_day",
    "oclock",
    "hour_mark",
    "named_hour",
    "daypart",
    "near_day",
    "weekday_name",
)
_LONGEST_PLACE = 3


class Zone(NamedTuple):
    start: int
    end: int
    info: tzinfo | None
    """This is None if the words do not say which zone it is."""


@once_per_message
def find_zones(message: Message) -> list[Zone]:
    zones = [Zone(*match.span(), _offset(match)) for match in _OFFSET.finditer(message.folded)]
    covered = {place for zone in zones for place in range(zone.start, zone.end)}
    tokens = tokenize(message)
    named = (zone for index in range(len(tokens)) for zone in _named(message, tokens, index))
    return zones + [zone for zone in named if zone.start not in covered]


def in_own_zone(message: Message, local: datetime) -> datetime | None:
    """Read a naive moment in the zone that the message names, and return it in the conversation's.

    Return None if either zone is not known. A conversation without a zone runs on UTC, so UTC counts as not known.
    """
    own = local.replace(tzinfo=message.now.tzinfo)
    moments = {local.replace(tzinfo=zone.info) if zone.info else None for zone in find_zones(message)}
    if len(moments) != 1 or (moment := moments.pop()) is None or not 1 < local.year < 9999:
        return None
    if moment.utcoffset() == own.utcoffset():
        return own
    return None if own.tzinfo in (UTC, None) else moment.astimezone(own.tzinfo)


def _offset(match: re.Match[str]) -> tzinfo:
    offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
    return timezone(-offset if match["sign"] == "-" else offset)


def _named(message: Message, tokens: Sequence[Token], index: int) -> Iterator[Zone]:
    token = tokens[index]
    if "zone" in token.roles:
        # "10am central" names a zone, and "10am Central Station" does not.
        plain = "also_a_word" not in token.roles
        if (
            plain
            or (_follows_a_time(tokens, index) and _closes(message, tokens, index))
            or _has_zone_word(tokens, index)
        ):
            end = tokens[index + _has_zone_word(tokens, index)].end
            yield Zone(token.start, end, ZoneInfo(token.roles["zone"]) if token.roles["zone"] != "unclear" else None)
    elif "zone_after" in token.roles:
        words = _place(message, tokens[max(index - _LONGEST_PLACE, 0) : index][::-1])[::-1]
        if words and ((info := _city(words)) or _follows_a_time(tokens, index - len(words))):
            yield Zone(words[0].start, token.end, info)
    elif "zone_before" in token.roles:
        words = _place(message, tokens[index + 1 : index + 1 + _LONGEST_PLACE])
        if words and ((info := _city(words)) or _follows_a_time(tokens, index)):
            yield Zone(token.start, words[-1].end, info)
    elif _ABBREVIATION.fullmatch(message.text, token.start, token.end) and _place(message, [token]):
        yield from [Zone(token.start, token.end, None)] if _follows_a_time(tokens, index) else []


def _follows_a_time(tokens: Sequence[Token], index: int) -> bool:
    before = (token.roles for token in tokens[max(index - 2, 0) : index][::-1] if "comma" not in token.roles)
    return not next(before, {}).keys().isdisjoint(_ENDS_A_TIME)


def _has_zone_word(tokens: Sequence[Token], index: int) -> bool:
    return any("zone_after" in token.roles for token in tokens[index + 1 : index + 2])


def _closes(message: Message, tokens: Sequence[Token], index: int) -> bool:
    return all(token.roles or not message.is_content(token.text) for token in tokens[index + 1 : index + 2])


def _place(message: Message, tokens: Sequence[Token]) -> list[Token]:
    """Return the first few tokens, as far as they could be the name of a place, unlike "local" or "pickup"."""
    ordinary = message.listed("vocabulary.small vocabulary.everyday calendar.no_zones")
    words = []
    for token in tokens:
        if token.roles or not token.text.isalpha() or token.text in ordinary:
            break
        words.append(token)
    return words


def _city(words: Sequence[Token]) -> tzinfo | None:
    name = _cities().get("_".join(word.text for word in words))
    return ZoneInfo(name) if name else None


@cache
def _cities() -> dict[str, str]:
    return {
        name.rpartition("/")[2].lower(): name for name in sorted(available_timezones(), reverse=True) if "/" in name
    }
