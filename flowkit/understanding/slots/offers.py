"""A field while one message is being shared out, and what the message offers it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.slots.mentions import Terms

TEMPORAL = frozenset({Kind.DATE, Kind.TIME, Kind.DATETIME})
NUMERIC = frozenset({Kind.INTEGER, Kind.AMOUNT})
MOST_VALUES = 6
"""More unrelated values than this in one message are no answer."""


@dataclass(frozen=True, slots=True)
class Offer:
    """A candidate, with what the words around it say about the field that it is for."""

    start: int
    end: int
    values: tuple[Any, ...]
    marked: bool
    doubt: str = ""
    problem: str = ""
    named: frozenset[str] = frozenset()
    """The fields that the words beside it point to."""
    rank: int = 0
    """How well it answers the question, among the offers to the same field."""


@dataclass(eq=False, slots=True)
class Field:
    slot: Slot
    terms: Terms
    asked: bool
    filled: bool
    current: Any
    offers: list[Offer] = field(default_factory=list)
    """In the order of the message."""

    @property
    def name(self) -> str:
        return self.slot.name

    @property
    def kind(self) -> Kind:
        return self.slot.kind


def rivals(fields: Iterable[Field]) -> list[list[Field]]:
    """The fields in groups that could want the same values, such as a check-in and a check-out date."""
    groups: dict[object, list[Field]] = {}
    for each in fields:
        labels = frozenset(option.label for option in each.slot.options)
        key = next((key for key, group in groups.items() if _share_options(group[0], labels)), None)
        groups.setdefault(key or (each.kind, each.slot.pattern, labels), []).append(each)
    return list(groups.values())


def _share_options(other: Field, labels: frozenset[str]) -> bool:
    return any(option.label in labels for option in other.slot.options)


def distinct(values: Iterable[Any]) -> tuple[Any, ...]:
    """Without repeats. An option's value need not be hashable."""
    kept: list[Any] = []
    for value in values:
        if value not in kept:
            kept.append(value)
    return tuple(kept)
