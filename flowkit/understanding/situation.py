"""What is known when a message arrives."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from flowkit.authoring.flow import Flow
from flowkit.authoring.slots import Kind, Slot
from flowkit.authoring.translations import UNTRANSLATED, Glossary
from flowkit.state.snapshot import Question
from flowkit.understanding.routing.route import Index
from flowkit.understanding.text.message import lazy

SELF_EVIDENT = frozenset({Kind.PATTERN, Kind.EMAIL, Kind.PHONE})
"""Kinds whose values cannot be mistaken for part of an ordinary sentence."""

IDENTIFYING = SELF_EVIDENT | {Kind.NAME}
"""Kinds that say who the customer is, or which order or booking they mean."""

ONLY_WHEN_ASKED = frozenset({Kind.TEXT, Kind.BOOL, Kind.CUSTOM, Kind.SECRET})
"""Kinds that no built-in reader looks for in a message."""


@dataclass(frozen=True)
class Situation:
    flows: Mapping[str, Flow]
    """Those that a customer can start."""
    index: Index
    glossary: Glossary = UNTRANSLATED
    flow: str | None = None
    """The one in progress, or else the last of those that wait on staff."""
    waiting: bool = False
    question: Question | None = None
    clarification: Question | None = None
    slots: Sequence[Slot] = ()
    """The fields that this message may fill or correct, in the flow's order."""
    current: Mapping[str, Any] = field(default_factory=dict)
    """The values of those that are filled."""
    skipped: Collection[str] = ()
    """Optional fields that the flow has passed without a value."""
    interrupted: Sequence[Slot] = ()
    """What was being asked for when the flow in progress began."""
    queued: Sequence[str] = ()
    """The flows that wait their turn."""
    finished: Sequence[str] = ()
    """The flows that the customer may ask the outcome of."""
    just_finished: str | None = None
    """The flow that ended with the bot's last words."""

    @property
    def in_flow(self) -> bool:
        return self.flow is not None and not self.waiting

    @property
    def wording(self) -> str:
        return self.question.text if self.question else ""

    @lazy
    def asked(self) -> list[Slot]:
        names = self.question.fields if self.question else ()
        return [slot for slot in self.slots if slot.name in names]

    def slot(self, name: str) -> Slot | None:
        return next((slot for slot in self.slots if slot.name == name), None)
