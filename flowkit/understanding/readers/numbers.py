"""Whole numbers and amounts of money."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from functools import lru_cache

from flowkit.authoring.slots import Slot
from flowkit.understanding.message import Message
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.numerals import find_numerals
from flowkit.understanding.readers.wording import Wording, wording_of

# Our own context, so that whatever precision or traps the host has set change nothing here.
_EXACT = Context(prec=100, traps=[])
_ASSEMBLED = re.compile(
    r"""
      (?<![\w.+-]) [\w.+-]+ @ [\w.-]+                                   # an address
    | \d [:/^] \d+ (?: [:/] \d+ )*                                      # 6:15, 3/4
    | \+ \d [\d ().-]{6,20} \d                                          # +44 20 7946 0958
    | (?<![\d.,]) (?: \d{3} \)?[ .-]? \d{3} [ .-] \d{4}                 # (415) 555 2671
                    | 0\d{1,4} (?: [ .-] \d{2,8} ){2,4} ) (?!\d)        # 020 7946 0958
    """,
    re.VERBOSE,
)
_JOINED_BEFORE = re.compile(r"(?:[^\W\d][-_/]|\d[-_.,']|\d[^\W\d]|_)\Z")
_JOINED_AFTER = re.compile(r"[-_.,']\d|[^\W\d]{1,3}\d|_|[¼-¾⅐-⅞]")
_SMALL_RANGE = re.compile(r"(?<![\w/.-])[1-9]\d?-[1-9]\d?(?![\w/-])")
_CODE_PREFIX = re.compile(r"\b[A-Z]{2,3} \Z")
_SUFFIXES = "numbers.currencies numbers.cents numbers.people numbers.parts numbers.times"


@dataclass(frozen=True, slots=True)
class _Figure:
    """A number that stands on its own, with its sign and its multiplier."""

    start: int
    end: int
    value: Decimal
    spelled: bool

    @property
    def whole(self) -> bool:
        return self.value == int(self.value)


def find_integers(message: Message, slot: Slot | None = None) -> list[Candidate]:
    """Marked if they count people, since "4 people" can be nothing else."""
    wording = wording_of(message)
    found = [
        Candidate(figure.start, figure.end, (int(figure.value),) if figure.whole else (), _is_people(wording, figure))
        for figure in _figures(message)
        if _may_count(wording, figure)
    ]
    return _with_company(wording, found) or _implied(wording)


def find_amounts(message: Message, slot: Slot | None = None) -> list[Candidate]:
    """Marked if they have a currency."""
    wording, figures = wording_of(message), _figures(message)
    found: list[Candidate] = []
    for index, figure in enumerate(figures):
        if found and figure.start < found[-1].end:
            continue
        # In "$30 40", the sign is spoken for.
        if money := _money(wording, figure, figures[index + 1 : index + 2], found[-1].end if found else 0):
            found.append(money)
        elif _may_count(wording, figure) and _stands_alone(wording, figure):
            found.append(Candidate(figure.start, figure.end, (figure.value,), marked=False))
    return found


@lru_cache(maxsize=8)
def _figures(message: Message) -> tuple[_Figure, ...]:
    wording, text = wording_of(message), message.folded
    numerals = find_numerals(message)
    assembled = {place for match in _ASSEMBLED.finditer(text) for place in range(*match.span())} if numerals else set()
    ranges = {place for match in _SMALL_RANGE.finditer(text) for place in range(*match.span())}
    figures = [_Figure(n.start, n.end, n.value, n.spelled) for n in numerals if not n.ordinal]
    figures += [_Figure(*span, Decimal(value), spelled=True) for span, value in _round_words(wording)]
    kept: list[_Figure] = []
    for figure in sorted(figures, key=lambda figure: (figure.start, -figure.end)):
        if (kept and figure.start < kept[-1].end) or {figure.start, figure.end - 1} & assembled:
            continue
        figure = _multiplied(wording, figure)
        if figure.spelled or figure.start in ranges or not _is_in_code(wording, figure):
            kept.append(_signed(wording, figure, kept[-1].end if kept else -1))
    return tuple(kept)


def _round_words(wording: Wording) -> Iterator[tuple[tuple[int, int], int]]:
    """Words such as "a dozen", which text2num leaves alone."""
    for value in wording.message.locale.table("round_numbers"):
        for span in wording.find(f"round_numbers.{value}"):
            yield span, int(value)


def _multiplied(wording: Wording, figure: _Figure) -> _Figure:
    if wording.token_after(figure.end).isalpha():
        for factor in wording.message.locale.table("multipliers"):
            if end := wording.after(figure.end, f"multipliers.{factor}"):
                return replace(figure, end=end, value=_EXACT.multiply(figure.value, Decimal(factor)))
    return figure


def _is_in_code(wording: Wording, figure: _Figure) -> bool:
    text, start, end = wording.message.text, figure.start, figure.end
    if _JOINED_AFTER.match(text, end) and not wording.precedes(end, "numbers.currencies"):
        return True
    if text[end : end + 1].isalpha() and not wording.precedes(end, _SUFFIXES):
        return True
    if wording.follows(start, "numbers.currencies numbers.times"):
        return False
    if text[start - 1 : start].isalpha() or _JOINED_BEFORE.search(text, max(0, start - 2), start):
        return True
    prefixed = end - start > 2 and _CODE_PREFIX.search(text, max(0, start - 5), start)
    return bool(prefixed) and wording.token_before(start) not in wording.listed("vocabulary.small vocabulary.everyday")


def _signed(wording: Wording, figure: _Figure, previous_end: int) -> _Figure:
    text, start = wording.message.folded, figure.start
    if text[start - 1 : start] == "." and not figure.spelled and figure.whole and text[start - 2 : start - 1] in " $€£":
        digits = len(wording.token_after(start))
        return replace(figure, start=start - 1, value=figure.value.scaleb(-digits, _EXACT))
    sign = wording.before(start, "numbers.minus", skipping="numbers.currencies")
    if sign is None or not (previous_end < 0 or wording.token_before(sign).isalpha()):
        return figure
    # A dash with a space after it, or a word before it, is only punctuation.
    if text[sign] == "-" and (text[sign + 1] == " " or text[sign - 1 : sign].isalnum()):
        return figure
    return replace(figure, start=sign, value=figure.value.copy_negate())


def _is_people(wording: Wording, figure: _Figure) -> bool:
    return wording.precedes(figure.end, "numbers.people numbers.parts", "numbers.adjectives") or wording.follows(
        figure.start, "numbers.groups"
    )


def _may_count(wording: Wording, figure: _Figure) -> bool:
    if _is_people(wording, figure):
        return True
    if wording.follows(figure.start, "numbers.clock_before") and 0 <= figure.value <= 24:
        return False
    if wording.precedes(figure.end, "numbers.clock_after") or _is_house_number(wording, figure):
        return False
    return not (figure.spelled and figure.value == 1 and _is_pronoun(wording, figure))


def _is_house_number(wording: Wording, figure: _Figure) -> bool:
    words = wording.message.folded[figure.end : figure.end + 40].split()[:3]
    for word in words:
        if word.strip(".,") in wording.listed("numbers.streets"):
            return True
        if not wording.is_content(word):
            break
    return False


def _is_pronoun(wording: Wording, figure: _Figure) -> bool:
    """As in "the blue one" or "find one in Leeds"."""
    if wording.follows(figure.start, "numbers.exactly") or wording.is_content(wording.token_after(figure.end)):
        return False
    previous = wording.token_before(figure.start)
    described = wording.is_content(previous) and wording.follows(
        figure.start - len(previous) - 1, "numbers.determiners"
    )
    return described or wording.precedes(figure.end, "numbers.after_pronoun")


def _with_company(wording: Wording, found: list[Candidate]) -> list[Candidate]:
    """Count the speaker in: "me and 3 friends" is 4, and "my wife, my son and I" is 3."""
    speakers = [span for span in wording.find("numbers.speaker") if _is_in_list(wording, *span)]
    if not speakers or len(speakers) > 2:
        return found
    companions = [(*span, 1) for span in wording.find("numbers.companions") if _is_one_companion(wording, *span)]
    companions += [(*span, 2) for span in wording.find("numbers.couples")]
    counted = [c for c in found if c.values and _is_more_company(wording, c)]
    members = sorted([(*speakers[0], 1), *companions, *((c.start, c.end, c.values[0]) for c in counted)])
    # "me and my kids" is some number that only the customer knows.
    uncounted = any(not wording.token_before(s).isdigit() and s - 1 not in {c.end for c in counted[:9]}
                    for s, _ in wording.find("numbers.several"))  # fmt: skip
    if len(members) < 2 or uncounted or any(c.marked for c in found if c not in counted[:9]):
        return found
    start, end = members[0][0], members[-1][1]
    party = Candidate(start, end, (sum(count for _, _, count in members),))
    return [*(c for c in found if c.end <= start), party, *(c for c in found if c.start >= end)]


def _is_in_list(wording: Wording, start: int, end: int) -> bool:
    if wording.precedes(end, "numbers.and") or wording.follows(start, "numbers.and"):
        return True
    return wording.token_after(end) == "," and wording.precedes(end + 1, "numbers.owners")


def _is_one_companion(wording: Wording, start: int, end: int) -> bool:
    return wording.follows(start, "numbers.owners numbers.and", "numbers.adjectives")


def _is_more_company(wording: Wording, count: Candidate) -> bool:
    if wording.precedes(count.end, "numbers.companions numbers.several", "numbers.adjectives numbers.owners"):
        return True
    return wording.follows(count.start, "numbers.and") and not wording.is_content(wording.token_after(count.end))


def _implied(wording: Wording) -> list[Candidate]:
    """Counts that are said without a number."""
    alone = [Candidate(*span, (1,)) for span in wording.find("numbers.alone")]
    none = [Candidate(*span, (0,), marked=False) for span in wording.find("numbers.none") if wording.is_all(*span)]
    return alone or none


def _money(wording: Wording, figure: _Figure, following: tuple[_Figure, ...], free_from: int) -> Candidate | None:
    start = wording.before(figure.start, "numbers.currencies")
    if start is not None and start < free_from:
        start = None
    if start is None and (cents_end := wording.after(figure.end, "numbers.cents")):
        return Candidate(figure.start, cents_end, (figure.value.scaleb(-2, _EXACT),))
    end = wording.after(figure.end, "numbers.currencies", skipping="numbers.of")
    # In "for 2 $30", the sign leans on the next number.
    if end and following and following[0].start == end and wording.message.text[figure.end] == " ":
        end = None
    negative_sum = wording.precedes(figure.start + 1, "numbers.currencies") and figure.value < 0
    if start is None and end is None and not negative_sum:
        return None
    money = Candidate(figure.start if start is None else start, end or figure.end, (figure.value,))
    return _with_cents(wording, money, following[0], bare=end is not None) if following and figure.whole else money


def _with_cents(wording: Wording, money: Candidate, cents: _Figure, *, bare: bool) -> Candidate:
    """Read on through "and 50 cents", or through the bare number of "12 euros 50"."""
    if not (cents.whole and 0 < cents.value < 100 and wording.only(money.end, cents.start, "numbers.and")):
        return money
    end = wording.after(cents.end, "numbers.cents")
    if end is None and bare and cents.value >= 10 and _stands_alone(wording, cents):
        end = cents.end
    if end is None:
        return money
    whole: Decimal = money.values[0]
    return Candidate(money.start, end, (_EXACT.add(whole, cents.value.scaleb(-2, _EXACT).copy_sign(whole)),))


def _stands_alone(wording: Wording, figure: _Figure) -> bool:
    """It counts nothing else, as the four of "four tickets" does."""
    following = wording.token_after(figure.end)
    if following == "%" or _is_people(wording, figure) or (following.isalpha() and wording.is_content(following)):
        return False
    return not (figure.spelled and figure.value <= 2) or wording.is_all(figure.start, figure.end)
