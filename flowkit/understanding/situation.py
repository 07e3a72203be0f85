"""What is known when a message arrives."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from flowkit.authoring.flow import Flow
from flowkit.authoring.slots import Kind, Slot
from flowkit.authoring.translations import UNTRANSLATED, Glossary
from flowkit.state.snapshot import Question
from flowkit.understanding.routing.route import Index

SELF_EVIDENT = frozenset({Kind.PATTERN, Kind.EMAIL, Kind.PHONE})
"""Kinds whose values cannot be mistaken for part of an ordinary sentence."""

ONLY_WHEN_ASKED = frozenset({Kind.TEXT, Kind.BOOL, Kind.CUSTOM, Kind.SECRET})
"""Kinds that no built-in reader looks for in a message."""


@dataclass(frozen=True, slots=True)
class Situation:
    flows: Mapping[str, Flow]
    """Those that a customer can start."""
    index: Index
    glossary: Glossary = UNTRANSLATED
    flow: str | None = None
    """The one in progress, or else the last of those that wait on staff."""
    waiting: bool = False
    question: Question | None = None
    aside: Question | None = None
    slots: Sequence[Slot] = ()
    """The fields that this message may fill or correct, in the flow's order."""
    current: Mapping[str, Any] = field(default_factory=dict)
    """The values of those that are filled."""
    skipped: Collection[str] = ()
    """Optional fields that the flow has passed without a value."""
    interrupted: Sequence[Slot] = ()
    """What was being asked for when the flow in progress began."""

    @property
    def wording(self) -> str:
        return self.question.text if self.question else ""

    @property
    def asked(self) -> list[Slot]:
        names = self.question.fields if self.question else ()
        return [slot for slot in self.slots if slot.name in names]

    def slot(self, name: str) -> Slot | None:
        return next((slot for slot in self.slots if slot.name == name), None)


def slots_ahead(flow: Flow, node: str, taken: Collection[str] = ()) -> list[Slot]:
    """Fields of the collects after `node` that a customer could mean before being asked.

    With two dates or two numbers in a flow, nothing says which of them a stray one is, so both wait their turn.
    """
    return [slot for slot in _distinctive(flow, node) if slot.name not in taken]


@lru_cache(maxsize=1024)
def _distinctive(flow: Flow, node: str) -> tuple[Slot, ...]:
    def likeness(slot: Slot) -> object:
        return slot.kind, slot.pattern, tuple(option.label for option in slot.options)

    everything = {slot.name: slot for slot in flow.slots}
    alike = Counter(map(likeness, everything.values()))
    ahead = {
        name: slot
        for collect in flow.collects.values()
        if collect.name in flow.reach[node]
        for name, slot in flow.slots_by_node[collect.name].items()
        if name not in collect.offers and slot.kind not in ONLY_WHEN_ASKED
    }
    return tuple(slot for slot in ahead.values() if alike[likeness(slot)] == 1)


def opening_slots(flow: Flow) -> list[Slot]:
    """The fields that the message which starts a flow may fill."""
    first = next(iter(flow.collects.values()), None)
    if first is None:
        return []
    own = [slot for name, slot in flow.slots_by_node[first.name].items() if name not in first.offers]
    return own + slots_ahead(flow, flow.first, first.form.slots)
