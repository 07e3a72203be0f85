"""Reads amounts of money and other decimals, and checks their currency against the one that the flow names."""

from bisect import bisect_left
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from flowkit.authoring.locales import Locale
from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.numbers.measures import in_unit_asked, units_asked
from flowkit.understanding.readers.numbers.quantities import (
    EXACT,
    Quantity,
    find_quantities,
    may_count,
    precedes_a_month,
    stands_alone,
)
from flowkit.understanding.readers.qualifiers import qualified
from flowkit.understanding.text.message import Message, once_per_message
from flowkit.understanding.text.phrases import UNKNOWN, Phrases, listed, per_language
from flowkit.understanding.text.wording import parsed, title_of


def find_amounts(message: Message, slot: Slot) -> list[Candidate]:
    """Return the amounts. An amount is marked if it has a currency that no other number could claim."""
    found = _amounts(message)
    if units_asked(slot):
        found = in_unit_asked(message, slot, found)
    else:
        foreign = [one for one in found if one.values and _is_foreign(message, slot, *one.span)]
        found = [one._replace(values=(), problem="other_currency") if one in foreign else one for one in found]
        found = found or _others(message, slot)
    return qualified(message, slot, found, "most least over under rate change")


def _others(message: Message, slot: Slot) -> list[Candidate]:
    """Return the numbers that count what the question asks for, as in "2.5 credits", and refuse a percentage."""
    question, found = parsed(slot.question, message.language), []
    nouns = {question.token_after(end) for _, end in question.find("measures.asking")}
    for one in find_quantities(message):
        noun = message.token_after(one.end)
        if message.precedes(one.end, "units.percent"):
            found.append(Candidate(one.start, one.end, (), marked=False, problem="need_amount"))
        elif one.sure and noun in nouns and message.is_content(noun):
            found.append(Candidate(one.start, one.end, (one.value,), marked=False))
    return found


@once_per_message
def _amounts(message: Message) -> list[Candidate]:
    quantities = find_quantities(message)
    rivals = _rivals(message, quantities)
    found: list[Candidate] = []
    for index, quantity in enumerate(quantities):
        if (free_from := found[-1].end if found else 0) > quantity.start:
            continue
        amount = _money(message, quantity, quantities[index + 1 : index + 2], free_from)
        if quantity in rivals:
            led = amount if amount and amount.start < quantity.start else None
            amount = Candidate(quantity.start, (led or quantity).end, led.values if led else (quantity.value,), False)
        elif amount is None and may_count(message, quantity) and stands_alone(message, quantity):
            amount = Candidate(quantity.start, quantity.end, (quantity.value,), marked=False)
        if amount:
            found.append(amount if quantity.sure else amount._replace(values=()))
    return found


def _rivals(message: Message, quantities: tuple[Quantity, ...]) -> set[Quantity]:
    """Return the numbers on both sides of a currency that could go with either: "2026 USD 200"."""
    rivals: set[Quantity] = set()
    for first, second in pairwise(quantities):
        between = message.text[first.end : second.start]
        spaced = between.startswith(" ") and between.endswith(" ") and _leads(message, first, second)
        if spaced and not (message.follows(first.start, "numbers.currencies") or _has_unit(message, second)):
            rivals |= {first, second}
    return rivals


def contested(message: Message) -> set[int]:
    """Return the positions of the amounts that share a currency with another number, as in "2026 USD 200"."""
    starts = {quantity.start for quantity in _rivals(message, find_quantities(message))}
    amounts = [amount for amount in _amounts(message) if amount.start in starts] if starts else []
    return {place for amount in amounts for place in range(amount.start, amount.end)}


def _leads(message: Message, first: Quantity, second: Quantity) -> bool:
    return message.joins(first.end, second.start, "numbers.leading_currencies")


def _has_unit(message: Message, quantity: Quantity) -> bool:
    return message.precedes(quantity.end, "numbers.currencies numbers.cents numbers.clock_after numbers.people")


def _money(message: Message, quantity: Quantity, following: tuple[Quantity, ...], free_from: int) -> Candidate | None:
    start = message.before(quantity.start, "numbers.currencies")
    if start is not None and start < free_from:  # In "30 $ 40 $", the first sign is spoken for.
        start = None
    if start is None and (cents_end := message.after(quantity.end, "numbers.cents")):
        return Candidate(quantity.start, cents_end, (quantity.value.scaleb(-2, EXACT),))
    end = message.after(quantity.end, "numbers.currencies", skipping="numbers.of")
    # In "for 2 $30", the sign leans on the next number. In "$ 30 $ 40", this one has a sign already.
    if end and following and message.text[quantity.end] == " ":
        owned = start is not None and _leads(message, quantity, following[0]) and not _has_unit(message, following[0])
        end = None if owned or following[0].start == end else end
    negative_sum = message.precedes(quantity.start + 1, "numbers.currencies") and quantity.value < 0
    if start is None and end is None and not negative_sum:
        return None
    money = Candidate(quantity.start if start is None else start, end or quantity.end, (quantity.value,))
    if half_end := message.after(money.end, "numbers.and_a_half"):
        return money._replace(end=half_end, values=(EXACT.add(quantity.value, Decimal("0.5")),))
    return _with_cents(message, money, following[0], bare=end is not None) if following and quantity.whole else money


def _with_cents(message: Message, money: Candidate, cents: Quantity, *, bare: bool) -> Candidate:
    """Read on through "and 50 cents", or through the bare number of "12 euros 50"."""
    linked = message.only(money.end, cents.start, "numbers.and connectives.pauses")
    if not (linked and cents.whole and cents.sure and 0 < cents.value < 100):
        return money
    end = message.after(cents.end, "numbers.cents")
    unbroken = message.only(money.end, cents.start, "numbers.and")
    alone = stands_alone(message, cents) and not _has_unit(message, cents)
    if end is None and bare and unbroken and cents.value >= 10 and alone and not precedes_a_month(message, cents):
        end = cents.end
    if end is None:
        return money
    whole: Decimal = money.values[0]
    return Candidate(money.start, end, (EXACT.add(whole, cents.value.scaleb(-2, EXACT).copy_sign(whole)),))


def _is_foreign(message: Message, slot: Slot, start: int, end: int) -> bool:
    """Return True if an amount, or a word beside it as in "$50 CAD", names a currency other than the flow's."""
    # A flow may name dollars in English and euros in French, so the conversation's own language comes first.
    own = [one for tag in (message.locale.tag, message.language) for one in slot.versions if one[0] == tag]
    versions = [*own, ("", slot.question, slot.wording)]
    texts = (text for _, question, wording in versions for text in (f"{title_of(slot)}\n{question}", wording))
    if not (wanted := next(filter(None, (_wanted(text, message.locale) for text in texts)), None)):
        return False
    names = _names(message.locale)
    start = start if (before := message.before(start, "currencies.codes")) is None else before
    end = message.after(end, names, "numbers.before_a_currency") or end
    return any(wanted.isdisjoint(codes) for _, codes in _named(message, start, end))


def asks_for_money(slot: Slot, language: str) -> bool:
    """Return True if a field is named for a currency, or its question is one such as "How many dollars?"."""
    question = parsed(slot.question, language)
    asked = (start for start, end in question.find("numbers.currencies") if question.folded[start:end].isalpha())
    named = parsed(title_of(slot), language).holds("numbers.currencies")
    return named or any(question.follows(start, "measures.asking") for start in asked)


@lru_cache(maxsize=1024)
def _wanted(text: str, locale: Locale) -> frozenset[str]:
    """Return the codes of the currencies that an author's text names. It may be in English in any conversation."""
    named = []
    for language in {locale.language, "en"}:
        wording = parsed(text, language)
        found = _named(wording, 0, len(wording.text))
        named += [codes for start, codes in found if not wording.precedes(start, "currencies.unclear")]
    exact = {codes[0] for codes in named if len(codes) == 1}
    # A sign such as "$" stands for the currency that the text also names, or else for the region's own.
    local = (
        next((code for code in codes if code.startswith(locale.region)), codes[0])
        for codes in named
        if exact.isdisjoint(codes)
    )
    return frozenset({*exact, *local})


def _named(message: Message, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
    """Yield the start of each currency that is named in a span, with the codes that it can stand for."""
    names, first = _names(message.locale), bisect_left(message.starts, start)
    for phrase in names.scan(message.tokens[first : bisect_left(message.starts, end)], first):
        # "A$" is a currency, and the "a $" of "a $5 fee" is only a sign.
        apart = phrase.words[1:] == ("$",) and message.ends[phrase.at] < message.starts[phrase.at + 1]
        if phrase.tag != UNKNOWN:
            yield message.starts[phrase.at], (names.tags["$",] if apart else phrase.tag).split()


@per_language
def _names(locale: Locale) -> Phrases:
    """Tag each name of a currency with the ISO codes that it can stand for."""
    table, language = locale.table("currencies"), locale.language
    codes = [((code,), code.upper()) for code in table["codes"]]
    names = [
        (words, key.replace("_", " "))
        for key in table
        if key.isupper()
        for words in listed(language, f"currencies.{key}").tags
    ]
    return Phrases([*codes, *names, *((words, "GBP") for words in listed(language, "currencies.pence").tags)])
