"""Reads the dates in a message. Each is read on its own first, and then in the light of those beside it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from flowkit.authoring.formatting import NEARBY, conventions
from flowkit.authoring.locales import languages
from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.calendar.date_forms import DATES, VAGUE, is_birth_date, is_year, outlook_of
from flowkit.understanding.readers.calendar.days import Days, Outlook, Written, distinct, in_week
from flowkit.understanding.readers.calendar.grammar import Match, Scene, link_between
from flowkit.understanding.readers.calendar.tokens import tokenize
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.qualifiers import qualified
from flowkit.understanding.text.message import Message, once_per_message

# What may stand between a date and its year, and how many tokens of it.
_JOINTS = frozenset({"comma", "dot", "dash", "on", "in", "of", "the", "day_article", "unit"})
_REACH = 6
_STUMBLE = 3
"""A hesitation takes up to this many tokens: a word, and a comma on either side."""
_YEAR = r"(?:19|20)\d\d"
_LIKE_A_DATE = re.compile(
    rf"""
    (?<![\w+/-])
    (?: \d{{4}}{_YEAR} | {_YEAR}\d{{4}} | {_YEAR}\ \d\d?\ \d\d? | \d\d?[ .,]+\d\d?[ .,]+{_YEAR}
      | \d\d?[ .,]+ (?:[^\W\d]{{2,10}}[ .,]+){{1,3}} {_YEAR}
      | [^\W\d]{{3,10}}\.?\ \d\d?,?\ {_YEAR}
    ) (?![\w/-])
    """,
    re.VERBOSE,
)
_LONGEST_ANSWER = 60
_LANGUAGES = ("it", "pt", "nl")
"""dateparser tries these languages after the built-in ones."""
_COMPACT = {"DMY": "%d%m%Y", "MDY": "%m%d%Y"}


def find_dates(message: Message, slot: Slot | None = None) -> list[Candidate]:
    """Return the dates in order. A partial date is the next to come, or the latest if the field is in the past."""
    found = _by_grammar(message, slot.tense if slot else None, is_birth_date(slot)) if DATES.may_match(message) else []
    if slot and slot.name and not any(one.values for one in found):
        found = _ask_dateparser(message) or found
    return qualified(message, slot, found, "earlier later near")


@once_per_message
def _by_grammar(message: Message, tense: str | None, is_birth: bool) -> list[Candidate]:
    scene = Scene(message, tokenize(message), tense, is_birth)
    matches = _whole(list(_with_partners(DATES.parse(scene))))
    if not matches:
        return []
    outlook = outlook_of(scene)
    found = [Candidate(*match.span, match["date"].resolve(outlook), match["date"].marked) for match in matches]
    # "Move it from Friday to Tuesday" names the old date and the new one, which may come in any order.
    moving = any("moving" in token.roles for token in scene.tokens)
    for index, (left, right) in enumerate(pairwise(matches)):
        first, second = found[index : index + 2]
        if link := link_between(left, right):
            days = _linked(left["date"], right["date"], first.values, outlook, ordered=link == "until" and not moving)
            marked = first.marked or second.marked or link == "until"
            found[index] = first._replace(values=days[0], marked=marked)
            found[index + 1] = second._replace(values=days[1], marked=marked)
        else:
            found[index + 1] = second._replace(values=_later_mention(left["date"], right["date"], outlook))
    return list(map(_with_its_year, matches, found)) if is_birth else found


def _with_its_year(match: Match, candidate: Candidate) -> Candidate:
    """Refuse a birth date whose year would be a guess. "Yesterday" will do for a newborn."""
    written = match["date"]
    whole = (written.year and (written.day or written.exact)) or match.opens_with("near_day")
    return candidate if whole else candidate._replace(values=(), problem="need_year")


def _whole(matches: list[Match]) -> list[Match]:
    """Make a date unusable if a word beside it, which no date accounts for, would change it."""
    read = {index for match in matches for index in range(match.first, match.last)}
    return [replace(match, parts={"date": VAGUE}) if _is_half_read(match, read) else match for match in matches]


def _is_half_read(match: Match, read: set[int]) -> bool:
    written = match["date"]
    if match.follows("ordinal") and match.first - 1 not in read and match.opens_with("weekday_name", "month_name"):
        return True  # "the first Sunday"
    if match.follows("fraction") and match.opens_with("one"):
        return True  # "half a year ago"
    if match.follows("unit") and match.first - 1 not in read and match.opens_with("near_day", "weekday_name"):
        return match.follows("one", "number", skip=1) and not match.follows("lasting", skip=2)  # "a fortnight today"
    if _is_cut_short(match, read) or match.precedes("or_so"):
        return True
    if written.year or not (written.day and written.month):
        return False
    sides = (range(match.first - 1, match.first - _REACH, -1), range(match.last, match.last + _REACH))
    nearest = (next((at for at in side if _JOINTS.isdisjoint(match.scene.roles(at))), -1) for side in sides)
    return any(at not in read and is_year(Match(match.scene, at, at + 1, {})) for at in nearest)


def _is_cut_short(match: Match, read: set[int]) -> bool:
    """Return True if a transcribed hesitation has split "twenty-third", as in "the 20, all third"."""
    roles = match.scene.roles
    if roles(match.last - 1).get("number") not in (20, 30):
        return False
    return any(
        at not in read and roles(at).get("ordinal") in range(1, 10) and Match(match.scene, at, at + 1, {}).closes
        for at in range(match.last, match.last + _STUMBLE + 1)
    )


def _with_partners(matches: Sequence[Match]) -> Iterator[Match]:
    """Drop each plain number that is not linked to a real date, as the 3 in "3 to 7 March" is."""
    for index, match in enumerate(matches):
        pairs = pairwise(matches[max(index - 1, 0) : index + 2])
        if not match["date"].needs_partner or any(_are_partners(*pair) for pair in pairs):
            yield match


def _are_partners(left: Match, right: Match) -> bool:
    first, second, link = left["date"], right["date"], link_between(left, right)
    if not (link and first.day and second.day) or (first.needs_partner and second.needs_partner):
        return False
    # The 4 in "a table for 4 and the 7th" is a count.
    return not (first.needs_partner and left.follows("for", "of", "at") and link != "until")


def _linked(first: Written, second: Written, known: Days, outlook: Outlook, *, ordered: bool) -> tuple[Days, Days]:
    """Resolve the two ends of a range, or two alternatives. `known` is what the first was taken for so far."""
    if first.day and second.day and not (first.month and second.month):
        rising = first.day <= second.day
        # Only a range that falls ("March 28 to 3") runs into another month.
        if rising or not ordered:
            first, second = _completed(first, second), _completed(second, first)
            known = first.resolve(outlook) if first.month else known
        ordered = ordered or rising
    alone = second.resolve(outlook)
    if not ordered:
        return known, alone
    # The end that says more is settled first. Between equals it is the one nearer to today.
    if (_detail(second), outlook.direction < 0) > (_detail(first), False):
        return (_beside(first, alone, -1, known) if first.day or outlook.direction < 0 else known), alone
    return known, _beside(second, known, 1, alone)


def _completed(written: Written, other: Written) -> Written:
    return written._replace(month=written.month or other.month, year=written.year or other.year)


def _detail(written: Written) -> int:
    return 3 if written.exact is not None else sum(map(bool, (written.day, written.month, written.year)))


def _beside(written: Written, anchor: Days, direction: int, alone: Days) -> Days:
    """Resolve one end of a range by searching from the other end."""
    if not anchor or written.exact is not None:
        return alone
    days = distinct(*(written.resolve(Outlook(day, direction)) for day in anchor))
    if not written.day:
        return tuple(day for day in days if day not in anchor)
    # "March 7 to March 3" is more likely a slip than a stay of a year. The model's own checks can say so.
    slip = written.month and days and days[0].month == anchor[0].month and abs(days[0] - anchor[0]) > NEARBY
    return written._replace(year=anchor[0].year).resolve(Outlook(anchor[0], direction)) if slip else days


def _later_mention(earlier: Written, written: Written, outlook: Outlook) -> Days:
    """Resolve a bare day or weekday from the date before it: "we arrive on June 3 and leave on the 7th"."""
    alone = written.resolve(outlook)
    if written.exact is not None or written.month:
        return alone
    if written.weekday and not written.day and earlier.week is not None:
        return distinct(alone, in_week(written.weekday, earlier.week, outlook))
    if not (written.day and earlier.month):
        return alone
    if not earlier.day:
        return distinct(alone, _completed(written, earlier).resolve(outlook))
    anchors = earlier.resolve(outlook)
    same_month = (written._replace(month=day.month, year=day.year).resolve(outlook) for day in anchors)
    return distinct(*same_month, *(written.resolve(Outlook(day, 1)) for day in anchors))


def _ask_dateparser(message: Message) -> list[Candidate]:
    """Read a short answer with a year that fits no form of the grammar: "15 03 2026", or a month in another language.

    dateparser is quick to see a date where there is none, so what it finds is always checked with the customer.
    """
    match = _LIKE_A_DATE.search(message.text) if len(message.text) <= _LONGEST_ANSWER else None
    if not (match and message.is_all(*match.span())):
        return []
    import dateparser

    order = conventions(message.locale)["date_order"] or "DMY"
    moment = dateparser.parse(
        match[0],
        date_formats=["%Y %m %d", "%Y%m%d" if re.match(_YEAR + "[01]", match[0]) else _COMPACT[order], _COMPACT[order]],
        languages=list(dict.fromkeys([message.language, *languages(), *_LANGUAGES])),
        settings={"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["custom-formats", "absolute-time"]},
    )
    return [Candidate(*match.span(), (moment.date(),), marked=False, doubt=match[0])] if moment else []
