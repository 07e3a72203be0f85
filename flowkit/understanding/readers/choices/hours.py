"""Options that are stretches of the day, chosen by a time: "3 p.m." for "Afternoon (noon to 5)"."""

from collections.abc import Sequence
from datetime import datetime, time
from functools import lru_cache
from itertools import takewhile

from flowkit.authoring.locales import Locale
from flowkit.understanding.readers.calendar.clocks import Clock, within
from flowkit.understanding.readers.calendar.grammar import Scene
from flowkit.understanding.readers.calendar.time_forms import TIMES
from flowkit.understanding.readers.calendar.tokens import tokenize
from flowkit.understanding.readers.choices.naming import Mention, is_offered
from flowkit.understanding.readers.times import find_times
from flowkit.understanding.text.message import Message

_LONGEST = 80
"""Characters. A longer message is more than a time."""


def by_hours(message: Message, labels: Sequence[str]) -> Mention | None:
    """The options that hold the time, or that have some hours after or before it, if that is all that was said."""
    if len(message.text) > _LONGEST:
        return None
    known = takewhile(bool, (_hours(label, message.locale) for label in labels))
    stretches = {index: hours for index, hours in enumerate(known) if hours}
    # An option whose hours are not known might be the better fit.
    times = find_times(message) if len(stretches) == len(labels) else []
    if len(times) != 1 or not times[0].marked or len(times[0].values) != 1:
        return None
    found = times[0]
    at = found.values[0]
    if (start := message.before(found.start, "choices.after")) is not None:
        options = {index for index, (_, closes) in stretches.items() if at < closes}
    elif (start := message.before(found.start, "choices.before")) is not None:
        options = {index for index, (opens, _) in stretches.items() if opens < at}
    else:
        start, options = found.start, {index for index, (opens, closes) in stretches.items() if opens <= at <= closes}
    return Mention(start, found.end, frozenset(options)) if options and is_offered(message, start, found.end) else None


@lru_cache(maxsize=256)
def _hours(label: str, locale: Locale) -> tuple[time, time] | None:
    """None unless the label shows which half of the day it means, by one of its ends or by a word such as "evening"."""
    message = Message(label, locale, datetime(2000, 1, 1))
    tokens = tokenize(message)
    links = [index for index, token in enumerate(tokens) if "until" in token.roles or "dash" in token.roles]
    if len(links) != 1:
        return None
    # Each side is read by itself, or "5 to 9" would be five minutes to nine.
    left, right = (TIMES.parse(Scene(message, None, side)) for side in (tokens[: links[0]], tokens[links[0] + 1 :]))
    if not (left and right and left[-1].last == links[0] and right[0].first == 0):
        return None
    first, last = left[-1]["time"], right[0]["time"]
    daypart = next((token.roles["daypart"] for token in tokens if "daypart" in token.roles), None)
    if not (isinstance(first, Clock) and isinstance(last, Clock) and (daypart or first.marked or last.marked)):
        return None
    opens = (daypart and within(daypart, first.readings())) or first.readings()
    fitting = [(a, b) for a in opens for b in last.readings() if a < b and b.hour - a.hour < 12]
    return fitting[0] if len(fitting) == 1 else None
