"""Reads the times of day in a message, and the answer to "morning or evening?"."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from itertools import compress, pairwise
from typing import Any, Literal

from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.calendar.grammar import Match, Scene, link_between
from flowkit.understanding.readers.calendar.time_forms import TIMES, Clock, within
from flowkit.understanding.readers.calendar.tokens import Token, tokenize
from flowkit.understanding.readers.calendar.zones import find_zones, in_own_zone
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.dates import find_dates
from flowkit.understanding.readers.qualifiers import qualified
from flowkit.understanding.text.characters import fold
from flowkit.understanding.text.message import Message

_DAY = 24 * 60


def find_times(message: Message, slot: Slot | None = None) -> list[Candidate]:
    """Return the times in order. An hour that may be am or pm has both values, unless the bounds allow only one."""
    if not TIMES.may_match(message):
        return []
    dates, found = find_dates(message), []
    day = dates[0].values[0] if len(dates) == 1 and dates[0].values else message.today
    for candidate in find_moments(message, dates, slot):
        local = from_other_zone(message, candidate, day)
        times = tuple(value.time() if isinstance(value, datetime) else value for value in local.values)
        found.append(local._replace(values=narrow(times, slot)))
    return found


def from_other_zone(message: Message, candidate: Candidate, day: date) -> Candidate:
    """Convert a time on some day from the zone that the message names, if it names one, into the conversation's."""
    zones = find_zones(message)
    if not (zones and candidate.values) or isinstance(candidate.values[0], datetime):
        return candidate
    given = [datetime.combine(day, value) for value in candidate.values]
    moments = [moment for one in given if (moment := in_own_zone(message, one))]
    if len(moments) < len(given):
        return candidate._replace(values=(), problem="other_zone")
    if [moment.replace(tzinfo=None) for moment in moments] == given:
        return candidate
    return candidate._replace(values=tuple(moments), doubt=message.text[zones[0].start : zones[0].end].strip())


def find_moments(message: Message, dates: Sequence[Candidate], slot: Slot | None = None) -> list[Candidate]:
    """Return the times outside `dates`, before any bounds or zone apply. "In two hours" gives a datetime."""
    scene = Scene(message, _outside(dates, _with_zones(message)))
    matches = _likely(TIMES.parse(scene))
    hint = _hint(scene) if len(matches) == 1 or (len(matches) == 2 and link_between(*matches)) else None
    found = [_candidate(match, hint) for match in matches]
    # From the right, as "6, 7 or 8 pm" says "pm" only once.
    for index in reversed(range(len(matches) - 1)):
        first, second = found[index : index + 2]
        if (first.marked or second.marked) and (link := _link(matches[index], matches[index + 1])):
            found[index] = _beside(first, second, -1 if link == "until" else 0)
            found[index + 1] = _beside(second, first, 1 if link == "until" else 0)
    zone_ends = {start: zone.end for zone in find_zones(message) for start in (zone.start, zone.start - 1)}
    found = [one._replace(end=zone_ends[one.end]) if one.end in zone_ends else one for one in found]
    return qualified(message, slot, found, "earlier later near")


def _with_zones(message: Message) -> list[Token]:
    """Return the calendar's tokens, with no other role left inside a zone, so that "+01:00" is not one o'clock."""
    zoned = {place for zone in find_zones(message) for place in range(zone.start, zone.end)}
    return [token._replace(roles={"zone": True}) if token.start in zoned else token for token in tokenize(message)]


def _likely(matches: Sequence[Match]) -> list[Match]:
    """Drop the plain numbers beside a clear time, unless they are linked to it as in "6 to 8 pm"."""
    clear = [isinstance(match["time"], datetime) or match["time"].marked for match in matches]
    if not any(clear):
        return [match for match in matches if _could_be_a_time(match, match["time"])]
    kept = set(compress(range(len(matches)), clear))
    for index, (left, right) in enumerate(pairwise(matches)):
        if (clear[index + 1] or (clear[index] and right.closes)) and _link(left, right):
            kept |= {index, index + 1}
    return [matches[index] for index in sorted(kept)]


def _link(left: Match, right: Match) -> str | None:
    link = link_between(left, right)
    gap = left.scene.message.text[left.span[1] : right.span[0]]
    # Neither "a table for 4 and 7 pm" nor "a table for 4 - 7 pm" holds two times.
    loose = (link == "or" and left.precedes("and")) or (gap == " - " and left.follows("for", "of"))
    return None if loose else link


def _candidate(match: Match, hint: str | None) -> Candidate:
    clock = match["time"]
    if isinstance(clock, datetime):
        return Candidate(*match.span, (clock,))
    if _is_half_read(match, clock):
        return Candidate(*match.span, (), clock.marked)
    # "For 2 tonight" is more likely a party than an hour, so it keeps both readings and is asked about.
    if not clock.daypart and (clock.marked or not (clock.bare and match.follows("for"))):
        clock = clock._replace(daypart=hint)
    return Candidate(*match.span, clock.readings(), clock.marked)


def _is_half_read(match: Match, clock: Clock) -> bool:
    """Return True if minutes stand beside the hour in a form that no rule knows."""
    if match.follows("past") and not match.follows("edge", skip=1):
        return True
    skip = int(match.precedes("and", "plus") and match.precedes("minute_unit", skip=2))
    minutes = match.scene.roles(match.last + skip).get("number", 0)
    on_the_hour = not clock.minute and match.ends_with("number", "oclock")
    stray = skip or 12 < minutes < 60
    return on_the_hour and bool(stray) and not match.precedes("counted", "unit", skip=skip + 1)


def narrow(values: tuple[Any, ...], slot: Slot | None) -> tuple[Any, ...]:
    """Return the one value within the slot's bounds, if there is exactly one, or else all of them."""
    if slot is None or len(values) < 2:
        return values
    allowed = tuple(value for value in values if _in_order(slot.minimum, value) and _in_order(value, slot.maximum))
    return allowed if len(allowed) == 1 else values


def settle_time(message: Message, options: Sequence[time]) -> time | None:
    """Return the option that the customer picks, in answer to "morning or evening?"."""
    stated = [found for found in find_moments(message, ()) if found.marked or len(found.values) == 1]
    # In "the evening one", the last word stands for the option, and is not one o'clock.
    pronouns = tuple(f" {fold(word)}" for word in message.locale.table("prompts")["pronouns"])
    stated = [found for found in stated if not message.folded[: found.end].endswith(pronouns)]
    if any(set(found.values).isdisjoint(options) for found in stated):
        return None  # Another time altogether is a new answer, not a choice.
    return _choose(Scene(message, tokenize(message)), stated, tuple(sorted(options)))


def _outside(dates: Sequence[Candidate], tokens: Sequence[Token]) -> Sequence[Token]:
    """Take the roles from the numbers in the dates, so that "March 3 in the evening" is not at three."""
    covered = {position for day in dates for position in range(day.start, day.end)}
    return [one._replace(roles={}) if one.start in covered and "number" in one.roles else one for one in tokens]


def _hint(scene: Scene) -> str | None:
    """Return the part of the day that the rest of the message points to: "tonight", "Friday morning", "dinner"."""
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
    """Return True if a number with nothing to show that it is a time stands where a time could."""
    if not (match.closes or match.precedes("near_day", "weekday_name", "relative")):
        return False
    if not clock.bare:
        return True
    if clock.hour == 0 or clock.hour > 12 or (clock.hour == 1 and match.opens_with("spelled")):
        # With no second reading, nothing would be asked, so "for 15" must not pass.
        return clock.hour > 0 and match.follows("edge") and (match.precedes("edge") or match.precedes("edge", skip=1))
    negative = match.follows("dash") and not match.follows("number", skip=1)
    return not (negative or match.follows("of", "the"))


def _beside(found: Candidate, partner: Candidate, side: int) -> Candidate:
    """Keep the reading nearest to a partner that has only one: before it (-1), after it (1) or either way (0)."""

    def distance(moment: time) -> int:
        gap: int = (moment.hour - partner.values[0].hour) * 60 + moment.minute - partner.values[0].minute
        return (gap * side - 1) % _DAY if side else min(gap % _DAY, -gap % _DAY)

    settled = len(found.values) > 1 and len(partner.values) == 1
    return found._replace(values=(min(found.values, key=distance),) if settled else found.values, marked=True)


def _in_order(earlier: Any, later: Any) -> bool:
    """Return False only if `earlier` is after `later`. A missing bound, or one of another type, excludes nothing."""
    if isinstance(earlier, datetime) and isinstance(later, datetime) and not (earlier.tzinfo and later.tzinfo):
        earlier, later = earlier.replace(tzinfo=None), later.replace(tzinfo=None)
    try:
        return bool(earlier <= later)
    except TypeError:
        return True


def _choose(scene: Scene, stated: Sequence[Candidate], options: tuple[time, ...]) -> time | None:
    """Return the one option that fits all that was said, as in "the later one". `stated` are the whole times."""
    left, negating, spoke = set(options), False, False
    for sign in _signs(scene, stated, options):
        if isinstance(sign, set):
            left = left - sign if negating else left & sign
            negating, spoke = False, True
        elif sign == "not":
            negating = True
        elif negating and spoke:
            return None  # In "morning is no good" the "no" came too late to be sure what it covers.
        else:
            negating = False
    return left.pop() if spoke and len(left) == 1 else None


def _signs(
    scene: Scene, stated: Sequence[Candidate], options: tuple[time, ...]
) -> Iterator[set[time] | Literal["not", "stop"]]:
    """Yield, in order, the options that each phrase points to, each negation, and the end of each clause."""
    times = {found.start: found for found in stated}
    end = 0
    for index, token in enumerate(scene.tokens):
        if token.start < end:
            continue
        if found := times.get(token.start):
            end = found.end
            yield set(found.values)
        elif (picked := _picked(Match(scene, index, index + 1, dict(token.roles)), options)) is not None:
            yield picked
        elif "not" in token.roles or "stop" in token.roles:
            yield "not" if "not" in token.roles else "stop"
    yield "stop"


def _picked(word: Match, options: tuple[time, ...]) -> set[time] | None:
    if daypart := word.get("daypart") or word.get("daypart_alone") or word.get("hint"):
        return set(within(daypart, options))
    if "half_day" in word:
        return {option for option in options if (option.hour >= 12) == (word["half_day"] == "pm")}
    # "Later" and "first" pick only in "the later one" or on their own, not in "I'll tell you later".
    if "pick" in word and word.follows("the", "stop", "not") and not word.precedes("daypart"):
        alone = word.precedes("stop", "one") or word.precedes("stop", skip=1)
        if alone or word.follows("the"):
            return set(options[:1] if word["pick"] == "first" else options[-1:])
    return None
