"""Conditions as formulas, and whether several can hold at once.

This is what keeps a path that no conversation can take, such as `vip` at one decide and `not vip` at the next, from
being reported. A value that is compared with constants is tried at each of them and on either side.
"""

import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Any

from flowkit.testing.checks.introspection import members, values_of

Term = tuple[str, ...]
"""A name, and the attributes that are taken of it."""

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "lt": operator.lt,
    "lteq": operator.le,
    "gt": operator.gt,
    "gteq": operator.ge,
    "is": operator.is_,
    "in": lambda value, constants: value in constants,
    "true": lambda value, _: bool(value),
}
_MOST_TRIES = 20_000


@dataclass(frozen=True, slots=True)
class Fact:
    term: Term
    operator: str
    constant: Any = None


@dataclass(frozen=True, slots=True)
class Opaque:
    """A predicate, or an expression that is not looked into. It is only known to equal itself."""

    key: object
    names: frozenset[str]


@dataclass(frozen=True, slots=True)
class Defined:
    term: Term


@dataclass(frozen=True, slots=True)
class Not:
    part: "Formula"


@dataclass(frozen=True, slots=True)
class All:
    parts: "tuple[Formula, ...]"


Atom = Fact | Opaque | Defined
Formula = bool | Atom | Not | All


def negate(formula: Formula) -> Formula:
    return not formula if isinstance(formula, bool) else formula.part if isinstance(formula, Not) else Not(formula)


def both(*formulas: Formula) -> Formula:
    parts = tuple(part for formula in formulas for part in conjuncts(formula))
    return False if any(part is False for part in parts) else All(parts) if len(parts) > 1 else next(iter(parts), True)


def one_of(*formulas: Formula) -> Formula:
    return negate(both(*map(negate, formulas)))


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.parts if isinstance(formula, All) else () if formula is True else (formula,)


def atoms(*formulas: Formula) -> Iterator[Atom]:
    for formula in formulas:
        if isinstance(formula, Not | All):
            yield from atoms(*((formula.part,) if isinstance(formula, Not) else formula.parts))
        elif not isinstance(formula, bool):
            yield formula


def names_in(*formulas: Formula) -> set[str]:
    return {name for atom in atoms(*formulas) for name in (atom.names if isinstance(atom, Opaque) else atom.term[:1])}


def given(formula: Formula, names: Collection[str]) -> Formula:
    """With what follows from which names are set."""
    match formula:
        case Not(part):
            return negate(given(part, names))
        case All(parts):
            return both(*(given(part, names) for part in parts))
        case Defined((name,)):
            return name in names
        case Fact((name,), "is") if name not in names:
            return False
    return formula


def can_hold(new: Formula, known: Iterable[Formula], type_of: Callable[[Term], Any]) -> bool:
    """Whether values were found that make it true, along with what is known, which is taken to be consistent."""
    formulas, rest = [new], list(known)
    while linked := [formula for formula in rest if names_in(formula) & names_in(*formulas)]:
        formulas, rest = formulas + linked, [formula for formula in rest if formula not in linked]
    found = list(dict.fromkeys(atoms(*formulas)))
    domains: dict[object, list[Any]] = {}
    for atom in found:
        if isinstance(atom, Fact):
            facts = [other for other in found if isinstance(other, Fact) and other.term == atom.term]
            domains[atom.term] = _candidates(type_of(atom.term), facts)
        else:
            domains[atom] = [True, False]
    whole, keys, tries = both(*formulas), list(domains), iter(range(_MOST_TRIES))

    def extend(chosen: dict[object, Any]) -> bool:
        try:
            verdict = _value(whole, chosen)
        except TypeError:  # The engine would not get past this comparison either.
            return False
        if verdict is not None or next(tries, None) is None:
            return bool(verdict)
        key = keys[len(chosen)]
        return any(extend({**chosen, key: value}) for value in domains[key])

    return extend({})


def _value(formula: Formula, chosen: Mapping[object, Any]) -> bool | None:
    """None while it depends on something that has not been chosen."""
    match formula:
        case bool():
            return formula
        case Not(part):
            return None if (value := _value(part, chosen)) is None else not value
        case All(parts):
            result: bool | None = True
            for part in parts:
                if (value := _value(part, chosen)) is False:
                    return False
                result = result and value
            return result
        case Fact(term, name, constant):
            return bool(OPERATORS[name](chosen[term], constant)) if term in chosen else None
    return chosen.get(formula)


def _candidates(annotation: Any, facts: list[Fact]) -> list[Any]:
    constants = [one for fact in facts for one in (fact.constant if fact.operator == "in" else [fact.constant])]
    numbers = sorted({0, *(one for one in constants if type(one) in (int, float))})
    whole = [int(number) + step for number in numbers for step in (0, 1, -1)]
    texts = [*(one for one in constants if isinstance(one, str)), "", "\U0010ffff"]
    found: list[Any] = []
    for member in members(annotation):
        if (values := values_of(member)) is not None:
            found += values
        elif member in (int, str):
            found += whole if member is int else texts
        elif member in (float, Decimal):
            found += [*numbers, *whole, *((low + high) / 2 for low, high in pairwise(numbers))]
        else:
            # A record is always true, but a list need not be.
            found += [*numbers, *whole, *texts, None, True, False] if member is Any else [object()]
            found += [()] if hasattr(member, "__len__") else []
    return found
