"""Reads numbers that have a unit, such as "90 min" and "5 feet 10", and puts them into the unit that was asked for."""

import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from flowkit.authoring.locales import Locale, languages
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.numbers.numerals import find_numerals
from flowkit.understanding.readers.numbers.quantities import EXACT, Quantity, find_quantities
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import Phrases, listed, per_language
from flowkit.understanding.text.wording import parsed, title_of


class Unit(NamedTuple):
    dimension: str
    size: Fraction
    part: str = ""
    """`part` is the unit of a bare number that follows, as in "1 hour 30"."""
    exact: bool = True


_DAY = 24 * 3600
UNITS = {
    "second": Unit("time", Fraction(1)),
    "minute": Unit("time", Fraction(60), "second"),
    "quarter_hour": Unit("time", Fraction(900)),
    "three_quarter_hour": Unit("time", Fraction(2700)),
    "hour": Unit("time", Fraction(3600), "minute"),
    "day": Unit("time", Fraction(_DAY)),
    "working_day": Unit("time", Fraction(_DAY), exact=False),
    "week": Unit("time", Fraction(7 * _DAY)),
    "fortnight": Unit("time", Fraction(14 * _DAY)),
    "month": Unit("time", Fraction(30 * _DAY), exact=False),
    "year": Unit("time", Fraction(365 * _DAY), exact=False),
    "millimetre": Unit("length", Fraction("0.001")),
    "centimetre": Unit("length", Fraction("0.01")),
    "metre": Unit("length", Fraction(1), "centimetre"),
    "kilometre": Unit("length", Fraction(1000)),
    "inch": Unit("length", Fraction("0.0254")),
    "foot": Unit("length", Fraction("0.3048"), "inch"),
    "mile": Unit("length", Fraction("1609.344")),
    "gram": Unit("weight", Fraction(1)),
    "kilogram": Unit("weight", Fraction(1000), "gram"),
    "tonne": Unit("weight", Fraction(10**6)),
    "ounce": Unit("weight", Fraction("28.349523125")),
    "pound": Unit("weight", Fraction("453.59237"), "ounce"),
    "stone": Unit("weight", Fraction("6350.29318"), "pound"),
    "millilitre": Unit("volume", Fraction("0.001")),
    "litre": Unit("volume", Fraction(1)),
    "gallon": Unit("gallons", Fraction(1)),  # Its size depends on the country.
    "megabyte": Unit("data", Fraction(1)),
    "gigabyte": Unit("data", Fraction(1000)),
    "terabyte": Unit("data", Fraction(10**6)),
    "celsius": Unit("celsius", Fraction(1)),  # No factor converts one scale of temperature to the other.
    "fahrenheit": Unit("fahrenheit", Fraction(1)),
    "percent": Unit("percent", Fraction(1)),
}
"""The keys are those of the `units` table."""

_SHARES = {"quarter": Fraction(1, 4), "half": Fraction(1, 2), "three_quarters": Fraction(3, 4), "one": Fraction(1)}
_LEAST_ROUNDED = 10
_BEFORE_A_UNIT = "measures.fillers"
_INSIDE_A_CODE = re.compile(r"(?:\w|[^\W\d][-_/]|\d[/:])\Z")


class Measure(NamedTuple):
    start: int
    end: int
    parts: tuple[tuple[Fraction, str], ...]
    """Each part is a number with its unit, largest first. There are none if a number could not be read in full."""
    dimension: str

    @property
    def units(self) -> set[str]:
        return {unit for _, unit in self.parts}

    def in_unit(self, wanted: str) -> Fraction:
        if self.units <= {"year", "month"} and wanted in ("year", "month"):
            months = sum((number * (12 if unit == "year" else 1) for number, unit in self.parts), Fraction())
            return months / (12 if wanted == "year" else 1)
        return sum((number * UNITS[unit].size for number, unit in self.parts), Fraction()) / UNITS[wanted].size


def find_measures(message: Message, *, timing: bool) -> list[Measure]:
    """Return the measures in order, except those that name a moment ("in 2 days") or a rate ("$5 a day").

    `timing` says that a length of time is wanted, so that "45m" is minutes and not metres.
    """
    units = _units(message.locale)
    if not message.holds(units):
        return []
    # A numeral that only a unit sets apart from a code, as in "1h30", counts unless it is a quantity too.
    glued = [Quantity(n.start, n.end, n.value, n.spelled) for n in find_numerals(message) if not n.ordinal]
    numbers = [*glued, *find_quantities(message)]
    ending, starting = {one.end: one for one in numbers}, {one.start: one for one in numbers}
    found: list[Measure] = []
    for phrase in units.scan(message.tokens):
        if phrase.tag not in UNITS:
            continue
        span = message.starts[phrase.at], message.ends[phrase.at + len(phrase.words) - 1]
        last = found[-1] if found else None
        unit = "minute" if timing and phrase.words == ("m",) else phrase.tag
        measure = _measure(message, span, unit, ending, last.end if last else -1)
        if last and measure and _continues(message, last, measure):
            found[-1] = last._replace(end=measure.end, parts=last.parts + measure.parts)
        elif measure:
            found += [*_range_start(message, measure, ending, last.end if last else -1), measure]
    whole = [one for measure in found for one in _with_bare_number(message, measure, starting)]
    return [measure for measure in whole if not _names_a_moment(message, measure)]


def _measure(
    message: Message, span: tuple[int, int], unit: str, ending: dict[int, Quantity], free_from: int
) -> Measure | None:
    """Read one unit with the number before it, and with the "and a half" after it."""
    start, end = span
    dimension = UNITS[unit].dimension
    number = _number_before(message, start, _BEFORE_A_UNIT, ending)
    share = _share_before(message, start)
    added = _share_after(message, end)
    if share and (number is None or share[0] <= number.start):
        start, value = share
        if value == 1 and not added and _is_no_number(message, start, span):
            return None
        leading = _number_before(message, start, "numbers.and numbers.of", ending)
        if leading and value < 1 and message.follows(start, "numbers.and"):
            start, value = leading.start, value + Fraction(leading.value)  # As in "one and a quarter hours".
        elif leading and (value < 1 or message.follows(start, "numbers.of")):
            return Measure(start, end, (), dimension)  # As in "2 half days" and "2/3 of an hour".
    elif number:
        start, value = number.start, Fraction(number.value)
        if start != free_from and _INSIDE_A_CODE.search(message.text, max(start - 2, 0), start):
            return None
        times = _number_before(message, start, "", ending)  # As in "two 30 minute lessons".
        if not number.sure or (times and times.spelled):
            return Measure(start, end, (), dimension)
    elif added or unit.endswith("quarter_hour"):
        value = Fraction(1)  # As in "hora y media".
    else:
        return None
    end, extra = added or (end, Fraction())
    return Measure(start, end, ((value + extra, unit),), dimension) if start >= free_from else None


def _number_before(message: Message, position: int, skipping: str, ending: dict[int, Quantity]) -> Quantity | None:
    return ending.get(max((at for at in message.reach(position, skipping) if at in ending), default=-1))


def _share_before(message: Message, position: int) -> tuple[int, Fraction] | None:
    """Read the "half an" of "half an hour", or the "an" of "an hour"."""
    starts = ((message.before(position, f"measures.{name}", _BEFORE_A_UNIT), value) for name, value in _SHARES.items())
    return min(((start, value) for start, value in starts if start is not None), default=None)


def _share_after(message: Message, position: int) -> tuple[int, Fraction] | None:
    for name in ("three_quarters", "half", "quarter"):
        end = message.after(position, f"measures.and_{name}")
        # The half of "a day and half an hour" has a unit of its own.
        if end and not message.precedes(end, _units(message.locale), "measures.one"):
            return end, _SHARES[name]
    return None


def _is_no_number(message: Message, article: int, unit: tuple[int, int]) -> bool:
    """Return True for the "a" of "$5 a day", "twice a week" and "just a minute"."""
    if message.token_before(article).isdigit() or message.follows(article, _units(message.locale)):
        return True
    idiom = message.precedes(article, "measures.idioms")
    in_passing = idiom or message.precedes(unit[0], "units.second measures.unclear")
    return in_passing or message.follows(article, "numbers.currencies measures.frequencies")


def _continues(message: Message, first: Measure, second: Measure) -> bool:
    if not (first.parts and second.parts and first.dimension == second.dimension):
        return False
    smaller = UNITS[second.parts[0][1]].size * second.parts[0][0] < UNITS[first.parts[-1][1]].size * first.parts[-1][0]
    falling = UNITS[second.parts[0][1]].size < UNITS[first.parts[-1][1]].size
    return smaller and falling and message.only(first.end, second.start, "numbers.and measures.pauses")


def _range_start(message: Message, measure: Measure, ending: dict[int, Quantity], free_from: int) -> list[Measure]:
    """Give the 2 of "2 or 3 hours" its unit."""
    link = message.before(measure.start, "measures.ranges numbers.and")
    number = _number_before(message, link, "", ending) if link else None
    if not (number and measure.parts and number.start > free_from):
        return []
    if message.follows(measure.start, "numbers.and") and not message.follows(number.start, "measures.between"):
        return []
    return [Measure(number.start, number.end, ((Fraction(number.value), measure.parts[0][1]),), measure.dimension)]


def _with_bare_number(message: Message, measure: Measure, starting: dict[int, Quantity]) -> list[Measure]:
    """Read on through the last number of "1h30", "5 feet 10" or "2 hours or 3"."""
    rival = message.after(measure.end, "measures.ranges")
    position = rival or message.after(measure.end, "numbers.and") or measure.end
    number = starting.get(position + message.text.startswith(" ", position))
    if not (number and measure.parts) or message.is_content(message.token_after(number.end)):
        return [measure]
    has_unit = message.precedes(number.end, _units(message.locale))
    if has_unit or message.precedes(number.end, "numbers.clock_after numbers.people"):
        return [measure]
    unit, value = measure.parts[-1][1], Fraction(number.value)
    if rival:
        return [measure, Measure(number.start, number.end, ((value, unit),), measure.dimension)]
    part = UNITS[unit].part
    stands_in = number.spelled and value == 1  # As in "the 3 hour one".
    if stands_in or not (part and number.whole and 0 <= value < UNITS[unit].size / UNITS[part].size):
        return [measure]
    return [measure._replace(end=number.end, parts=(*measure.parts, (value, part)))]


def _names_a_moment(message: Message, measure: Measure) -> bool:
    if measure.dimension != "time":
        return False
    before = message.follows(measure.start, "numbers.moment_before measures.moment_before", "numbers.roughly")
    return before or message.precedes(measure.end, "measures.moment_after")


@per_language
def _units(locale: Locale) -> Phrases:
    return Phrases((words, unit) for unit in UNITS for words in listed(locale.language, f"units.{unit}").tags)


def units_asked(slot: Slot) -> frozenset[str]:
    """Return the units that a field's question asks for, as "How many minutes?" does, or else those in its name."""
    return _units_in(slot.question, is_title=False) or _units_in(title_of(slot), is_title=True)


@lru_cache(maxsize=1024)
def _units_in(text: str, *, is_title: bool) -> frozenset[str]:
    found = set()
    for wording in (parsed(text, language) for language in languages()):
        for phrase in _units(wording.locale).scan(wording.tokens):
            start = wording.starts[phrase.at]
            asked = wording.follows(start, "measures.asking", "numbers.adjectives")
            unclear = wording.precedes(start, "measures.unclear") or wording.follows(start, "qualifiers.per")
            if phrase.tag in UNITS and (asked or (is_title and not unclear)):
                found.add(phrase.tag)
    return frozenset(found)


def in_unit_asked(message: Message, slot: Slot, numbers: Sequence[Candidate]) -> list[Candidate]:
    """Return the numbers, with each that has a unit put into the one that the field asks for.

    A number that had to be converted is in doubt, and one that cannot be converted is refused.
    """
    if not (asked := units_asked(slot)):
        return list(numbers)
    measures = find_measures(message, timing=any(UNITS[unit].dimension == "time" for unit in asked))
    measured = {place for measure in measures for place in range(measure.start, measure.end)}
    at = {number.start: number for number in numbers}
    found = [number for number in numbers if number.start not in measured]
    for measure in measures:
        converted = _converted(message, measure, asked, whole=slot.kind is Kind.INTEGER)
        plain = at.get(measure.start)
        # The unit stays outside the span where it can, since it also says which field the number is for.
        found.append(plain if plain and plain.values == converted.values and not converted.doubt else converted)
    usable = [one for one in found if not one.problem]
    return sorted(usable or found, key=lambda one: one.start)


def _converted(message: Message, measure: Measure, asked: frozenset[str], *, whole: bool) -> Candidate:
    fitting = measure.units & asked or {unit for unit in asked if UNITS[unit].dimension == measure.dimension}
    if not measure.parts:
        return Candidate(measure.start, measure.end, (), marked=False)
    if not fitting:
        return Candidate(measure.start, measure.end, (), marked=False, problem="other_unit")
    value = measure.in_unit(min(fitting, key=lambda unit: UNITS[unit].size))
    doubt = "" if measure.units <= asked and len(measure.units) == 1 else message.text[measure.start : measure.end]
    if not whole:
        exact = EXACT.divide(Decimal(value.numerator), Decimal(value.denominator))
        number = exact if not doubt else EXACT.divide(Decimal(round(value * 100)), Decimal(100))
        return Candidate(measure.start, measure.end, (number,), doubt=doubt)
    # A whole number is marked only if it counts people. A small one is not rounded, as that would change it too much.
    if value.denominator > 1 and not (doubt and value > _LEAST_ROUNDED):
        return Candidate(measure.start, measure.end, (), False, problem="other_unit" if doubt else "need_whole_number")
    return Candidate(measure.start, measure.end, (round(value),), False, doubt)
