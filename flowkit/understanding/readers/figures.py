"""The numerals that stand on their own, unlike those inside a code, a time or a phone number."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Context, Decimal

from flowkit.understanding.readers.calendar.tokens import tokenize
from flowkit.understanding.readers.numerals import find_numerals
from flowkit.understanding.text.message import Message, once_per_message

# Our own context, so that whatever precision or traps the host has set change nothing here.
EXACT = Context(prec=100, traps=[])
_ASSEMBLED = re.compile(
    r"""
      (?<![\w.+-]) [\w.+-]+ @ [\w.-]+                                   # an address
    | \d [:/^] \d+ (?: [:/] \d+ )*                                      # 6:15, 3/4
    | \+ \d [\d ().-]{6,20} \d                                          # +44 20 7946 0958
    | (?<![\d.,]) \d{3} \)?[ .-]? \d{3} [ .-] \d{4} (?!\d)              # (415) 555 2671
    | (?<![\d.,]) (?<!\d[ ']) 0                                         # not the zero of 1 000 000 000
      (?: \d{2,4} [ /-] \d{5,8} | \d{1,4} (?: [ .-] \d{2,8} ){2,4} )    # 07700 900123, 020 7946 0958
    """,
    re.VERBOSE,
)
_JOINED_BEFORE = re.compile(r"(?:[^\W\d][-_/]|\d[-_.,']|\d[^\W\d]|_)\Z")
_JOINED_AFTER = re.compile(r"[-_.,']\d|[^\W\d]{1,3}\d|_|[¼-¾⅐-⅞]")
_SMALL_RANGE = re.compile(r"(?<![\w/.-])[1-9]\d?-[1-9]\d?(?![\w/-])")
_FRACTION_AFTER = re.compile(r" [1-3]/[2-4](?![\d/])")
_FRACTION_BEFORE = re.compile(r"(?:\d/\d|[¼-¾⅐-⅞]) \Z")
_CODE_PREFIX = re.compile(r"\b[A-Z]{2,3} \Z")
_MONTH = ("month_name", "month_short")
_SUFFIXES = "numbers.currencies numbers.cents numbers.people numbers.parts numbers.times"


@dataclass(frozen=True, slots=True)
class Figure:
    """A number that stands on its own, with its sign and its multiplier."""

    start: int
    end: int
    value: Decimal
    spelled: bool
    sure: bool = True
    """Not so in "twelve fifty", which may be 12.50, 1250 or two numbers."""

    @property
    def whole(self) -> bool:
        return self.value == int(self.value)


@once_per_message
def find_figures(message: Message) -> tuple[Figure, ...]:
    text = message.folded
    numerals = find_numerals(message)
    assembled = {place for match in _ASSEMBLED.finditer(text) for place in range(*match.span())} if numerals else set()
    ranges = {place for match in _SMALL_RANGE.finditer(text) for place in range(*match.span())}
    figures = [Figure(n.start, n.end, n.value, n.spelled) for n in numerals if not n.ordinal]
    figures += [Figure(*span, Decimal(value), spelled=True) for span, value in _round_words(message)]
    kept: list[Figure] = []
    for figure in sorted(figures, key=lambda figure: (figure.start, -figure.end)):
        if (kept and figure.start < kept[-1].end) or {figure.start, figure.end - 1} & assembled:
            continue
        figure = _multiplied(message, _and_a_half(message, figure))
        if not (figure.spelled or figure.start in ranges) and _is_in_code(message, figure):
            continue
        if _is_partial(message, figure):
            figure = replace(figure, sure=False)
        if kept and (both := _continued(message, kept[-1], figure)):
            kept[-1] = both
        else:
            kept.append(_signed(message, figure, kept[-1].end if kept else -1))
    return tuple(kept)


def _and_a_half(message: Message, figure: Figure) -> Figure:
    end = message.after(figure.end, "numbers.and_a_half")
    if end is None:
        return figure
    # Half of what, in "a million and a half"?
    return replace(figure, end=end, value=EXACT.add(figure.value, Decimal("0.5")), sure=figure.value < 100)


def _is_partial(message: Message, figure: Figure) -> bool:
    """The figure is only a piece of the number: "a third of a million", "several hundred", "2 1/2"."""
    text, end = message.folded, message.after(figure.end, "numbers.currencies") or figure.end
    if message.precedes(end, "numbers.fractions") or _FRACTION_AFTER.match(text, figure.end):
        return True
    if not figure.spelled or 1 < figure.value < 100:
        return False
    if figure.value == 1 and not message.precedes(figure.end, "numbers.currencies"):
        return False
    divided = _FRACTION_BEFORE.search(text, max(0, figure.start - 5), figure.start)
    return bool(divided) or message.follows(figure.start, "numbers.portions", "numbers.of numbers.articles")


def _continued(message: Message, first: Figure, second: Figure) -> Figure | None:
    """Two figures that are one number: "2 thousand 500", "one thousand, two hundred"."""
    text = message.text
    gap = text[first.end : second.start] if second.start - first.end < 3 else "..."
    scale = 10 ** len(str(int(second.value)))
    worded = text[first.end - 1].isalpha() and first.value >= 100 and not int(first.value) % scale and first.whole
    if worded and (gap in (" ", ", ") or message.joins(first.end, second.start, "numbers.and")):
        return replace(
            first, end=second.end, value=EXACT.add(first.value, second.value), sure=first.sure and second.sure
        )
    regrouped = not second.spelled and len(message.token_after(second.start)) == 3 and first.value < 1000
    regrouped = regrouped and gap in (" ", ", ") and not _is_a_months_day(message, first)
    unclear = (gap == " " and second.spelled) if first.spelled else regrouped
    if unclear or (message.after(first.end, "numbers.fractions") or 0) > second.start:
        return replace(first, end=second.end, sure=False)
    return None


def _is_a_months_day(message: Message, figure: Figure) -> bool:
    """The 20 of "June 20, 200 dollars" is no thousands."""
    if not 1 <= figure.value <= 31:
        return False
    tokens = tokenize(message)
    at = bisect_left(tokens, figure.start, key=lambda token: token.start)
    before = [token.roles for token in tokens[max(at - 2, 0) : at]]
    if len(before) == 2 and "month_short" in before[0] and "dot" in before[1]:
        before.pop()
    return bool(before) and not before[-1].keys().isdisjoint(_MONTH)


def precedes_a_month(message: Message, figure: Figure) -> bool:
    """The 20 of "45 euros 20 de junio" is no cents."""
    tokens = tokenize(message)
    at = bisect_left(tokens, figure.end, key=lambda token: token.start)
    after = [token.roles for token in tokens[at : at + 2] if token.roles.keys().isdisjoint(("of", "dot"))]
    return figure.value <= 31 and bool(after) and not after[0].keys().isdisjoint(_MONTH)


def _round_words(message: Message) -> Iterator[tuple[tuple[int, int], int]]:
    """Words such as "a dozen", which text2num leaves alone, and the "a" of "a dollar"."""
    for start, end in message.find("numbers.articles"):
        if message.precedes(end, "numbers.currencies") and message.token_after(end).isalpha():
            yield (start, end), 1
    for value in message.locale.table("round_numbers"):
        for span in message.find(f"round_numbers.{value}"):
            yield span, int(value)


def _multiplied(message: Message, figure: Figure) -> Figure:
    """The factors are listed from small to large, which is their order in "2 hundred million"."""
    if message.token_after(figure.end).isalpha():
        for factor in message.locale.table("multipliers"):
            end = message.after(figure.end, f"multipliers.{factor}")
            # "5m" may be metres or minutes, but "$5m" is not.
            short = message.precedes(figure.end, "numbers.only_of_money")
            if end and (not short or _has_currency(message, figure.start, end)):
                figure = replace(figure, end=end, value=EXACT.multiply(figure.value, Decimal(factor)))
    return figure


def _has_currency(message: Message, start: int, end: int) -> bool:
    return message.follows(start, "numbers.currencies") or message.precedes(end, "numbers.currencies")


def _is_in_code(message: Message, figure: Figure) -> bool:
    text, start, end = message.text, figure.start, figure.end
    if _JOINED_AFTER.match(text, end) and not message.precedes(end, "numbers.currencies"):
        return True
    if text[end : end + 1].isalpha() and not message.precedes(end, _SUFFIXES):
        return True
    if message.follows(start, "numbers.currencies numbers.times"):
        return False
    if text[start - 1 : start].isalpha() or _JOINED_BEFORE.search(text, max(0, start - 2), start):
        return True
    prefixed = end - start > 2 and _CODE_PREFIX.search(text, max(0, start - 5), start)
    return bool(prefixed) and message.token_before(start) not in message.listed("vocabulary.small vocabulary.everyday")


def _signed(message: Message, figure: Figure, previous_end: int) -> Figure:
    text, start = message.folded, figure.start
    if text[start - 1 : start] == "." and not figure.spelled and figure.whole and text[start - 2 : start - 1] in " $€£":
        digits = len(message.token_after(start))
        return replace(figure, start=start - 1, value=figure.value.scaleb(-digits, EXACT))
    sign = message.before(start, "numbers.minus", skipping="numbers.currencies")
    if sign is None or not (previous_end < 0 or message.token_before(sign).isalpha()):
        return figure
    # A dash with a space after it, or a word before it, is only punctuation.
    if text[sign] == "-" and (text[sign + 1] == " " or text[sign - 1 : sign].isalnum()):
        return figure
    return replace(figure, start=sign, value=figure.value.copy_negate())
