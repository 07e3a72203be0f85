"""The times of day in a message, and the answer to "morning or evening?"."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time
from typing import Any, TypeVar

from flowkit.authoring.slots import Slot
from flowkit.understanding.message import Message
from flowkit.understanding.readers.calendar.clocks import Clock, within
from flowkit.understanding.readers.calendar.grammar import Match, Scene, link_between
from flowkit.understanding.readers.calendar.time_forms import TIMES
from flowkit.understanding.readers.calendar.tokens import Token, tokenize
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.dates import find_dates

_T = TypeVar("_T", time, datetime)


def find_times(message: Message, slot: Slot | None = None) -> list[Candidate]:
    """In text order. An hour that could be morning or evening has both values, unless the slot's bounds allow one."""
    found = []
    for candidate in find_moments(message, find_dates(message)):
        times = tuple(value.time() if isinstance(value, datetime) else value for value in candidate.values)
        found.append(replace(candidate, values=narrow(times, slot)))
    return found


def find_moments(message: Message, dates: Sequence[Candidate]) -> list[Candidate]:
    """The times outside `dates`, before any bounds. One that is counted from now is a datetime."""
    scene = Scene(message, None, _outside(dates, tokenize(message)))
    matches = TIMES.parse(scene)
    hint = _hint(scene) if len(matches) == 1 or (len(matches) == 2 and link_between(*matches)) else None
    found: list[Candidate] = []
    # From the right, as "6 to 8 pm" says "pm" only once.
    for match, following in reversed(list(zip(matches, [*matches[1:], None], strict=False))):
        clock = match["time"]
        if isinstance(clock, datetime):
            found.append(Candidate(*match.span, (clock,)))
            continue
        times = replace(clock, daypart=clock.daypart or hint).readings()
        partner = found[-1] if following and found and found[-1].start == following.span[0] else None
        if following and partner and partner.marked and (link := link_between(match, following)):
            if link == "until" or match.precedes("or") or clock.marked:
                found.append(Candidate(*match.span, _before(times, partner.values, link)))
        elif clock.marked or _could_be_a_time(match, clock):
            found.append(Candidate(*match.span, times, clock.marked))
    return found[::-1]


def narrow(values: tuple[_T, ...], slot: Slot | None) -> tuple[_T, ...]:
    """The one value within the slot's bounds, if there is exactly one."""
    if slot is None or len(values) < 2:
        return values
    allowed = tuple(value for value in values if _in_order(slot.minimum, value) and _in_order(value, slot.maximum))
    return allowed if len(allowed) == 1 else values


def settle_time(message: Message, options: Sequence[time]) -> time | None:
    """Which of the options the customer picks, in answer to "morning or evening?"."""
    ordered = tuple(sorted(options))
    stated = [candidate for candidate in find_moments(message, ()) if candidate.marked]
    if any(not set(candidate.values) & set(ordered) for candidate in stated):
        return None  # Another time altogether is a new answer, not a choice.
    pointers = [(candidate.start, set(candidate.values)) for candidate in stated]
    tokens = _outside(stated, tokenize(message), hide_all=True)
    pointers += [(token.start, picked) for token in tokens if (picked := _picked(token, tokens, ordered)) is not None]
    negated = set(_negated(tokenize(message)))
    left = set(ordered)
    for start, picked in pointers:
        left = left - picked if start in negated else left & picked
    return left.pop() if pointers and len(left) == 1 else None


def _picked(token: Token, tokens: Sequence[Token], options: tuple[time, ...]) -> set[time] | None:
    roles = token.roles
    if daypart := roles.get("daypart") or roles.get("daypart_alone") or roles.get("hint"):
        return set(within(daypart, options))
    if half := roles.get("half_day"):
        return {option for option in options if (option.hour >= 12) == (half == "pm")}
    if "named_hour" in roles:
        return {option for option in options if option.hour == roles["named_hour"]}
    if "pick" in roles and not ("early" in roles and any("daypart" in other.roles for other in tokens[:20])):
        return set(options[:1] if roles["pick"] == "first" else options[-1:])
    return None


def _negated(tokens: Sequence[Token]) -> Iterator[int]:
    """Where the tokens start that a "not" covers. It reaches to the end of its clause, or to the first choice."""
    negating = False
    for token in tokens:
        if negating:
            yield token.start
        ends = not token.roles.keys().isdisjoint(("stop", "daypart", "daypart_alone", "half_day", "pick"))
        negating = "not" in token.roles or (negating and not ends)


def _outside(spans: Sequence[Candidate], tokens: Sequence[Token], *, hide_all: bool = False) -> Sequence[Token]:
    """Take the roles from the numbers within the spans, so that "March 3 in the evening" is not at three."""
    covered = {position for span in spans for position in range(span.start, span.end)}
    if not covered:
        return tokens
    return [
        token._replace(roles={}) if token.start in covered and (hide_all or "number" in token.roles) else token
        for token in tokens
    ]


def _hint(scene: Scene) -> str | None:
    """The part of the day that the rest of the message points to: "tonight", "Friday morning", "dinner"."""
    hints, days = set(), 0
    for index, token in enumerate(scene.tokens):
        roles = token.roles
        if "not" in roles:
            return None
        days += "near_day" in roles or "weekday_name" in roles
        daypart = roles.get("daypart") or roles.get("daypart_alone")
        if "hint" in roles:
            hints.add(roles["hint"])
        elif daypart and _follows_a_day(scene, index):
            hints.add(daypart)
            days -= "near_day" in roles
    return hints.pop() if len(hints) == 1 and days <= 1 else None


def _follows_a_day(scene: Scene, index: int) -> bool:
    before = (scene.roles(index - distance) for distance in (1, 2, 3))
    nearest = next((roles for roles in before if roles.keys().isdisjoint(("during", "the", "early"))), {})
    return not nearest.keys().isdisjoint(("near_day", "weekday_name", "weekday_short", "month_name", "ordinal"))


def _could_be_a_time(match: Match, clock: Clock) -> bool:
    """Whether a number with nothing to show that it is a time stands where a time could."""
    if not (match.closes or match.precedes("near_day", "weekday_name", "relative")):
        return False
    if not clock.bare:
        return True
    if clock.hour == 0 or clock.hour > 12 or (clock.hour == 1 and match.opens_with("spelled")):
        # With no second reading, nothing would be asked, so "for 15" must not pass.
        return clock.hour > 0 and match.follows("edge") and (match.precedes("edge") or match.precedes("edge", skip=1))
    return not match.follows("of", "the") and (not match.follows("dash") or match.first > 1)


def _before(times: tuple[time, ...], partner: tuple[Any, ...], link: str) -> tuple[time, ...]:
    """The reading that goes with a partner whose half of the day is known."""
    if len(times) < 2 or len(partner) != 1:
        return times

    def distance(moment: time) -> int:
        ahead: int = ((partner[0].hour - moment.hour) * 60 + partner[0].minute - moment.minute - 1) % (24 * 60)
        return ahead if link == "until" else min(ahead, 24 * 60 - ahead)

    return (min(times, key=distance),)


def _in_order(earlier: Any, later: Any) -> bool:
    """A bound that is missing, or of a kind that cannot be compared, excludes nothing."""
    if isinstance(earlier, datetime) and isinstance(later, datetime) and not (earlier.tzinfo and later.tzinfo):
        earlier, later = earlier.replace(tzinfo=None), later.replace(tzinfo=None)
    try:
        return bool(earlier <= later)
    except TypeError:
        return True
