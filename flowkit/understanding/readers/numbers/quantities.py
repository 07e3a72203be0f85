"""Finds the numbers that stand on their own, unlike those inside a code, a time or a phone number."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from decimal import Context, Decimal
from typing import NamedTuple

from flowkit.authoring.locales import Locale
from flowkit.understanding.readers.numbers.numerals import find_numerals
from flowkit.understanding.text.message import Message, once_per_message
from flowkit.understanding.text.phrases import Phrases, listed, per_language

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
_FRACTION_AFTER = re.compile(r" [1-3]/[2-4](?![\d/])| ?[¼-¾⅐-⅞]")
_FRACTIONS = {"1/4": "0.25", "¼": "0.25", "1/2": "0.5", "½": "0.5", "3/4": "0.75", "¾": "0.75"}
_FRACTION_BEFORE = re.compile(r"(?:\d/\d|[¼-¾⅐-⅞]) \Z")
_CODE_PREFIX = re.compile(r"\b[A-Z]{2,3} \Z")
_LONGEST_STREET = 5
_SUFFIXES = "numbers.currencies numbers.cents numbers.people numbers.parts numbers.times"


class Quantity(NamedTuple):
    """A number that stands on its own, with its sign and its multiplier."""

    start: int
    end: int
    value: Decimal
    spelled: bool
    sure: bool = True
    """`sure` is False for "twelve fifty", which may be 12.50, 1250 or two numbers."""

    @property
    def whole(self) -> bool:
        return self.value == int(self.value)


@once_per_message
def find_quantities(message: Message) -> tuple[Quantity, ...]:
    text = message.folded
    numerals = find_numerals(message)
    assembled = {place for match in _ASSEMBLED.finditer(text) for place in range(*match.span())} if numerals else set()
    ranges = {place for match in _SMALL_RANGE.finditer(text) for place in range(*match.span())} if numerals else set()
    quantities = [Quantity(n.start, n.end, n.value, n.spelled) for n in numerals if not n.ordinal]
    quantities += [Quantity(*span, Decimal(value), spelled=True) for span, value in _round_words(message)]
    kept: list[Quantity] = []
    for quantity in sorted(quantities, key=lambda quantity: (quantity.start, -quantity.end)):
        if (kept and quantity.start < kept[-1].end) or {quantity.start, quantity.end - 1} & assembled:
            continue
        quantity = _multiplied(message, _with_fraction(message, quantity))
        if not (quantity.spelled or quantity.start in ranges) and _is_in_code(message, quantity):
            continue
        if _is_partial(message, quantity):
            quantity = quantity._replace(sure=False)
        if kept and (both := _continued(message, kept[-1], quantity)):
            kept[-1] = both
        else:
            kept.append(_signed(message, quantity, kept[-1].end if kept else -1))
    return tuple(kept)


def _with_fraction(message: Message, quantity: Quantity) -> Quantity:
    """Read on through the fraction of "2½", "2 1/2" or "two and a half"."""
    typed = _FRACTION_AFTER.match(message.folded, quantity.end)
    if typed and quantity.whole and (fraction := _FRACTIONS.get(typed[0].strip())):
        return quantity._replace(end=typed.end(), value=EXACT.add(quantity.value, Decimal(fraction)))
    end = message.after(quantity.end, "numbers.and_a_half")
    if end is None:
        return quantity
    # Half of what, in "a million and a half"?
    return quantity._replace(end=end, value=EXACT.add(quantity.value, Decimal("0.5")), sure=quantity.value < 100)


def _is_partial(message: Message, quantity: Quantity) -> bool:
    """Return True if a quantity is only a piece of the number, as in "a third of a million" and "several hundred"."""
    text, end = message.folded, message.after(quantity.end, "numbers.currencies") or quantity.end
    if message.precedes(end, "numbers.fractions") or _FRACTION_AFTER.match(text, quantity.end):
        return True
    if not quantity.spelled or 1 < quantity.value < 100:
        return False
    if quantity.value == 1 and not message.precedes(quantity.end, "numbers.currencies"):
        return False
    divided = _FRACTION_BEFORE.search(text, max(0, quantity.start - 5), quantity.start)
    return bool(divided) or message.follows(quantity.start, "numbers.portions", "numbers.of numbers.articles")


def _continued(message: Message, first: Quantity, second: Quantity) -> Quantity | None:
    """Join two quantities that are one number, as in "2 thousand 500" and "one thousand, two hundred"."""
    text = message.text
    gap = text[first.end : second.start] if second.start - first.end < 3 else "..."
    scale = 10 ** len(str(int(second.value)))
    worded = text[first.end - 1].isalpha() and first.value >= 100 and not int(first.value) % scale and first.whole
    if worded and (gap in (" ", ", ") or message.joins(first.end, second.start, "numbers.and")):
        total = EXACT.add(first.value, second.value)
        return first._replace(end=second.end, value=total, sure=first.sure and second.sure)
    regrouped = not second.spelled and len(message.token_after(second.start)) == 3 and first.value < 1000
    regrouped = regrouped and gap in (" ", ", ") and not _is_a_months_day(message, first)
    unclear = (gap == " " and second.spelled) if first.spelled else regrouped
    if unclear or (message.after(first.end, "numbers.fractions") or 0) > second.start:
        return first._replace(end=second.end, sure=False)
    return None


def _is_a_months_day(message: Message, quantity: Quantity) -> bool:
    """Return True for the 20 of "June 20, 200 dollars", which is no thousands."""
    return 1 <= quantity.value <= 31 and message.follows(quantity.start, _months(message.locale))


def precedes_a_month(message: Message, quantity: Quantity) -> bool:
    """Return True for the 20 of "45 euros 20 de junio", which is no cents."""
    position = quantity.end + message.text.startswith(".", quantity.end)
    return quantity.value <= 31 and message.precedes(position, _months(message.locale), "numbers.of")


@per_language
def _months(locale: Locale) -> Phrases:
    short = [name for names in locale.table("calendar")["words"]["month_short"].values() for name in names]
    return Phrases.of([*locale.table("saying")["months"], *short, *(f"{name}." for name in short)], locale.language)


def counts_people(message: Message, quantity: Quantity) -> bool:
    counted = message.precedes(quantity.end, "numbers.people numbers.parts", "numbers.adjectives")
    return counted or message.follows(quantity.start, "numbers.groups")


def may_count(message: Message, quantity: Quantity) -> bool:
    """Return False for an hour, a house number, and the "one" of "the blue one"."""
    if counts_people(message, quantity):
        return True
    if quantity.value != 1 and message.precedes(quantity.end, "numbers.groups"):
        return False  # "ref 4829 party of 4" is of one party.
    if message.follows(quantity.start, "numbers.clock_before") and 0 <= quantity.value <= 24:
        return False
    if message.precedes(quantity.end, "numbers.clock_after") or is_house_number(message, quantity.end):
        return False
    return not (quantity.spelled and quantity.value == 1 and _is_pronoun(message, quantity))


def stands_alone(message: Message, quantity: Quantity) -> bool:
    """Return False if a quantity counts something, as the four of "four tickets" does."""
    following = message.token_after(quantity.end)
    if following == "%" or counts_people(message, quantity) or (following.isalpha() and message.is_content(following)):
        return False
    return not (quantity.spelled and quantity.value <= 2) or message.is_all(quantity.start, quantity.end)


def is_house_number(message: Message, end: int) -> bool:
    """Return True if the name of a street follows the number that ends here."""
    first = bisect_left(message.starts, end)
    for index, token in enumerate(message.stream[first : first + _LONGEST_STREET]):
        named = index > 0 and message.precedes(token.start, "numbers.streets_after_a_name")
        if named or message.precedes(token.start, "numbers.streets"):
            return True
        initial = token.text == "." and message.text[token.start - 2 : token.start].strip().isupper()
        ordinal = token.text.isdigit() and message.precedes(token.end, "numerals.ordinal_endings")
        direction = message.precedes(token.start, "numbers.directions")
        if not ((token.text.isalpha() and message.is_content(token.text)) or initial or ordinal or direction):
            break
    return False


def _is_pronoun(message: Message, quantity: Quantity) -> bool:
    if message.follows(quantity.start, "numbers.exactly"):
        return False
    if message.precedes(quantity.end, "numbers.after_pronoun"):
        return True
    previous = message.token_before(quantity.start)
    described = message.is_content(previous) and not message.is_content(message.token_after(quantity.end))
    return described and message.follows(quantity.start - len(previous) - 1, "numbers.determiners")


def _round_words(message: Message) -> Iterator[tuple[tuple[int, int], int]]:
    """Yield words such as "a dozen", which text2num leaves alone, and the "a" of "a dollar"."""
    for start, end in message.find("numbers.articles") if message.holds("numbers.currencies") else ():
        if message.precedes(end, "numbers.currencies") and message.token_after(end).isalpha():
            yield (start, end), 1
    for value in message.locale.table("round_numbers"):
        for span in message.find(f"round_numbers.{value}"):
            yield span, int(value)


def _multiplied(message: Message, quantity: Quantity) -> Quantity:
    """Apply words such as "hundred" and "million". They are listed from small to large, the order of speech."""
    if message.precedes(quantity.end, _multipliers(message.locale)):
        for factor in message.locale.table("multipliers"):
            end = message.after(quantity.end, f"multipliers.{factor}")
            # "5m" may be metres or minutes, but "$5m" is not.
            short = message.precedes(quantity.end, "numbers.only_of_money")
            if end and (not short or _has_currency(message, quantity.start, end)):
                quantity = quantity._replace(end=end, value=EXACT.multiply(quantity.value, Decimal(factor)))
    return quantity


@per_language
def _multipliers(locale: Locale) -> Phrases:
    return listed(locale.language, " ".join(f"multipliers.{factor}" for factor in locale.table("multipliers")))


def _has_currency(message: Message, start: int, end: int) -> bool:
    return message.follows(start, "numbers.currencies") or message.precedes(end, "numbers.currencies")


def _is_in_code(message: Message, quantity: Quantity) -> bool:
    text, start, end = message.text, quantity.start, quantity.end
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


def _signed(message: Message, quantity: Quantity, previous_end: int) -> Quantity:
    text, start = message.folded, quantity.start
    after_point = text[start - 1 : start] == "." and text[start - 2 : start - 1] in " $€£"
    if after_point and quantity.whole and not quantity.spelled:
        digits = len(message.token_after(start))
        return quantity._replace(start=start - 1, value=quantity.value.scaleb(-digits, EXACT))
    sign = message.before(start, "numbers.minus", skipping="numbers.currencies")
    if sign is None or not (previous_end < 0 or message.token_before(sign).isalpha()):
        return quantity
    # A dash with a space after it, or a word before it, is only punctuation.
    if text[sign] == "-" and (text[sign + 1] == " " or text[sign - 1 : sign].isalnum()):
        return quantity
    return quantity._replace(start=sign, value=quantity.value.copy_negate())
