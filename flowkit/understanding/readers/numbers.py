"""Whole numbers and amounts of money."""

from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.company import with_company
from flowkit.understanding.readers.figures import EXACT, Figure, find_figures, precedes_a_month
from flowkit.understanding.text.message import Message


def find_integers(message: Message, slot: Slot | None = None) -> list[Candidate]:
    """Marked if they count people, since "4 people" can be nothing else."""
    figures = find_figures(message)
    rivals = {figure.start for figure in _rivals(message, figures)}
    amounts = [amount for amount in find_amounts(message) if amount.start in rivals] if rivals else []
    priced = {place for amount in amounts for place in range(amount.start, amount.end)}
    found = [
        Candidate(figure.start, figure.end, _as_integer(figure), _is_people(message, figure))
        for figure in figures
        if figure.start not in priced and _may_count(message, figure)
    ]
    return with_company(message, found) or _implied(message)


def _as_integer(figure: Figure) -> tuple[int, ...]:
    return (int(figure.value),) if figure.whole and figure.sure else ()


def find_amounts(message: Message, slot: Slot | None = None) -> list[Candidate]:
    """Marked if they have a currency. One that has to share it is not, as it may be part of a date or a code."""
    figures = find_figures(message)
    rivals = _rivals(message, figures)
    found: list[Candidate] = []
    for index, figure in enumerate(figures):
        if (free_from := found[-1].end if found else 0) > figure.start:
            continue
        amount = _money(message, figure, figures[index + 1 : index + 2], free_from)
        if figure in rivals:
            whole = amount if amount and amount.start < figure.start else None
            amount = Candidate(figure.start, (whole or figure).end, whole.values if whole else (figure.value,), False)
        elif amount is None and _may_count(message, figure) and _stands_alone(message, figure):
            amount = Candidate(figure.start, figure.end, (figure.value,), marked=False)
        if amount:
            found.append(amount if figure.sure else replace(amount, values=()))
    return found


def _rivals(message: Message, figures: tuple[Figure, ...]) -> set[Figure]:
    """Those on both sides of a currency that could go with either: "2026 USD 200"."""
    rivals: set[Figure] = set()
    for first, second in pairwise(figures):
        between = message.text[first.end : second.start]
        spaced = between.startswith(" ") and between.endswith(" ") and _leads(message, first, second)
        if spaced and not (message.follows(first.start, "numbers.currencies") or _has_unit(message, second)):
            rivals |= {first, second}
    return rivals


def _is_people(message: Message, figure: Figure) -> bool:
    return message.precedes(figure.end, "numbers.people numbers.parts", "numbers.adjectives") or message.follows(
        figure.start, "numbers.groups"
    )


def _may_count(message: Message, figure: Figure) -> bool:
    if _is_people(message, figure):
        return True
    if figure.value != 1 and message.precedes(figure.end, "numbers.groups"):
        return False  # "ref 4829 party of 4" is of one party.
    if message.follows(figure.start, "numbers.clock_before") and 0 <= figure.value <= 24:
        return False
    if message.precedes(figure.end, "numbers.clock_after") or _is_house_number(message, figure):
        return False
    return not (figure.spelled and figure.value == 1 and _is_pronoun(message, figure))


def _is_house_number(message: Message, figure: Figure) -> bool:
    words = message.folded[figure.end : figure.end + 40].split()[:3]
    for word in words:
        if word.strip(".,") in message.listed("numbers.streets"):
            return True
        if not message.is_content(word):
            break
    return False


def _is_pronoun(message: Message, figure: Figure) -> bool:
    """As in "the blue one" or "find one in Leeds"."""
    if message.follows(figure.start, "numbers.exactly"):
        return False
    if message.precedes(figure.end, "numbers.after_pronoun"):
        return True
    previous = message.token_before(figure.start)
    described = message.is_content(previous) and not message.is_content(message.token_after(figure.end))
    return described and message.follows(figure.start - len(previous) - 1, "numbers.determiners")


def _implied(message: Message) -> list[Candidate]:
    """Counts that are said without a number."""
    alone = [Candidate(*span, (1,)) for span in message.find("numbers.alone")]
    none = [Candidate(*span, (0,), marked=False) for span in message.find("numbers.none") if message.is_all(*span)]
    return alone or none


def _leads(message: Message, first: Figure, second: Figure) -> bool:
    return message.joins(first.end, second.start, "numbers.leading_currencies")


def _has_unit(message: Message, figure: Figure) -> bool:
    return message.precedes(figure.end, "numbers.currencies numbers.cents numbers.clock_after numbers.people")


def _money(message: Message, figure: Figure, following: tuple[Figure, ...], free_from: int) -> Candidate | None:
    start = message.before(figure.start, "numbers.currencies")
    if start is not None and start < free_from:  # In "30 $ 40 $", the first sign is spoken for.
        start = None
    if start is None and (cents_end := message.after(figure.end, "numbers.cents")):
        return Candidate(figure.start, cents_end, (figure.value.scaleb(-2, EXACT),))
    end = message.after(figure.end, "numbers.currencies", skipping="numbers.of")
    # In "for 2 $30", the sign leans on the next number. In "$ 30 $ 40", this one has a sign already.
    if end and following and message.text[figure.end] == " ":
        owned = start is not None and _leads(message, figure, following[0]) and not _has_unit(message, following[0])
        end = None if owned or following[0].start == end else end
    negative_sum = message.precedes(figure.start + 1, "numbers.currencies") and figure.value < 0
    if start is None and end is None and not negative_sum:
        return None
    money = Candidate(figure.start if start is None else start, end or figure.end, (figure.value,))
    if half_end := message.after(money.end, "numbers.and_a_half"):
        return replace(money, end=half_end, values=(EXACT.add(figure.value, Decimal("0.5")),))
    return _with_cents(message, money, following[0], bare=end is not None) if following and figure.whole else money


def _with_cents(message: Message, money: Candidate, cents: Figure, *, bare: bool) -> Candidate:
    """Read on through "and 50 cents", or through the bare number of "12 euros 50"."""
    linked = message.only(money.end, cents.start, "numbers.and stance.pauses")
    if not (linked and cents.whole and cents.sure and 0 < cents.value < 100):
        return money
    end = message.after(cents.end, "numbers.cents")
    unbroken = message.only(money.end, cents.start, "numbers.and")
    alone = _stands_alone(message, cents) and not _has_unit(message, cents)
    if end is None and bare and unbroken and cents.value >= 10 and alone and not precedes_a_month(message, cents):
        end = cents.end
    if end is None:
        return money
    whole: Decimal = money.values[0]
    return Candidate(money.start, end, (EXACT.add(whole, cents.value.scaleb(-2, EXACT).copy_sign(whole)),))


def _stands_alone(message: Message, figure: Figure) -> bool:
    """It counts nothing else, as the four of "four tickets" does."""
    following = message.token_after(figure.end)
    if following == "%" or _is_people(message, figure) or (following.isalpha() and message.is_content(following)):
        return False
    return not (figure.spelled and figure.value <= 2) or message.is_all(figure.start, figure.end)
