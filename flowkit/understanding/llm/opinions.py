"""Turns a model's answer into commands. The answer is not trusted, and may have any shape."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import Collect, Confirm, Node
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.analysis import Analysis
from flowkit.understanding.commands import Command, Guess, SetValue, SideQuestion, StartFlow, Unclear, WhichFlow
from flowkit.understanding.intents.requests import Request
from flowkit.understanding.llm.briefing import MAX_VALUES
from flowkit.understanding.llm.doubts import Doubt, fit_for_model
from flowkit.understanding.llm.grounding import Grounded, ground
from flowkit.understanding.propose.flows import start
from flowkit.understanding.situation import SELF_EVIDENT
from flowkit.understanding.slots.ahead import opening_slots
from flowkit.understanding.values import command_for, read

Position = tuple[Flow, str]
"""This is a flow, and the name of the node at which it stands."""


class UnknownTarget(Exception):
    """The model has named a flow or an agent that it was not offered."""


@dataclass(frozen=True, slots=True)
class Opinion:
    analysis: Analysis
    doubt: Doubt
    place: Position | None
    """This is where the flow in progress stands."""
    agents: Collection[str]
    answer: Mapping[str, Any]

    def commands(self) -> list[Command]:
        """Return the commands for the answer. Raise `UnknownTarget` if it names an unknown flow or agent."""
        readers, flows = list(self.doubt.commands), self.analysis.situation.flows
        first, intent, target = readers[0], self.answer.get("intent"), self.answer.get("target")
        if isinstance(first, StartFlow) and not (self.doubt.open and intent in ("start", "other")):
            return readers + self._opening_values(flows[first.flow], readers)
        if not self.doubt.open:
            return readers + self._values(self.doubt, self.place)[0]
        match intent:
            case "start" | "transfer" if not isinstance(target, str) or target not in self._known(intent):
                raise UnknownTarget(f"There is no {'flow' if intent == 'start' else 'agent'} {target!r:.80}.")
            case "start":
                return self._start(str(target), readers)
            case "transfer" if self.place:
                return [Guess("transfer", str(target))]
            case "cancel" if self.place:
                return [Guess("cancel")]
            case "repeat" | "skip" | "wait" if self.place and isinstance(first, Unclear):
                return [Request(intent)]
            case "person":
                return [Guess("person")]
            case "other":
                return [SideQuestion() if self.place and self.analysis.asks else Unclear()]
            case "answer":
                taken, guesses = self._values(self.doubt, self.place)
                return taken or guesses[:1] or readers
        return readers

    def _known(self, intent: object) -> Collection[str]:
        return self.analysis.situation.flows if intent == "start" else self.agents

    def _start(self, name: str, readers: list[Command]) -> list[Command]:
        analysis, first = self.analysis, readers[0]
        if isinstance(first, StartFlow) and first.flow != name:
            return [WhichFlow((first.flow, name), analysis.message.abridged_from or analysis.message.text)]
        if isinstance(first, StartFlow):
            return readers + self._opening_values(analysis.situation.flows[name], readers)
        if self.place and name == analysis.situation.flow:
            return self._values(self.doubt, self.place)[0] or readers
        commands = list(start(analysis, name).commands)
        commands += self._opening_values(analysis.situation.flows[name], commands)
        offered = isinstance(first, WhichFlow) and name in first.flows
        agreed = offered or (first == Guess("start", name) and not self.place)
        return commands if agreed else on_trust(analysis, commands, interrupting=self.place is not None)

    def _opening_values(self, flow: Flow, commands: Sequence[Command]) -> list[Command]:
        given = {getattr(command, "field", None) for command in commands}
        slots = fit_for_model(opening_slots(flow))
        readings = read(self.analysis.message, [slot for slot in slots if slot.name in given])
        doubt = replace(self.doubt, slots=[slot for slot in slots if slot.name not in given], readings=readings)
        return self._values(doubt, (flow, flow.first), opening=True)[0]

    def _values(
        self, doubt: Doubt, place: Position | None, *, opening: bool = False
    ) -> tuple[list[Command], list[Command]]:
        """Return the model's values that can be taken, and those that the customer must be asked about."""
        taken: list[Command] = []
        guesses: list[Command] = []
        situation = self.analysis.situation
        for slot in doubt.slots:
            if (found := self._grounded(doubt, slot)) is None:
                continue
            held = None if opening else situation.current.get(slot.name)
            command = command_for(slot.name, slot.kind, found.values, found.unsure)
            if held is not None and held in found.values:
                continue
            if held is None and _is_safe(slot, found, place, asked=not opening and slot in situation.asked):
                taken.append(command)
            elif isinstance(command, SetValue):
                guesses.append(Guess("value", slot.name, command.value))
        return taken, guesses

    def _grounded(self, doubt: Doubt, slot: Slot) -> Grounded | None:
        entries = self.answer.get("values")
        found = [
            grounded
            for entry in (entries[:MAX_VALUES] if isinstance(entries, list) else ())
            if isinstance(entry, dict) and entry.get("field") == slot.name and isinstance(entry.get("quote"), str)
            if (grounded := ground(self.analysis, doubt, slot, entry["quote"], str(entry.get("value"))))
        ]
        if found and slot.many:
            items = [item for one in found for item in one.values[0]]
            chosen = [item for at, item in enumerate(items) if item not in items[:at]]
            return Grounded((chosen,), all(one.literal for one in found), any(one.disputed for one in found))
        return found[0] if found and all(one.values == found[0].values for one in found) else None


def on_trust(analysis: Analysis, commands: list[Command], *, interrupting: bool) -> list[Command]:
    """Return the commands for a flow that only a model wants to start, or a question in their place.

    The customer is asked first if the flow would interrupt another, could act before it asks anything, or was inferred
    from a general question.
    """
    first = commands[0]
    assert isinstance(first, StartFlow)
    flow, given = analysis.situation.flows[first.flow], {getattr(command, "field", None) for command in commands}

    def waits(node: Node) -> bool:
        slots = node.form.slots.values() if isinstance(node, Collect) else ()
        return isinstance(node, Confirm) or any(slot.required and slot.name not in given for slot in slots)

    harmless = not (interrupting or analysis.asks_in_general) and flow.always_meets(flow.first, waits, or_ends=True)
    return commands if harmless else [Guess("start", flow.name)]


def _is_safe(slot: Slot, found: Grounded, place: Position | None, *, asked: bool) -> bool:
    """Return True if a value is plainly the answer, or is sure to be shown in a confirm before it is used."""
    if found.disputed or place is None:
        return False
    if found.literal and (asked or slot.kind in SELF_EVIDENT):
        return True

    def shows(node: Node) -> bool:
        return isinstance(node, Confirm) and slot.name in node.template.names

    closed = found.literal or slot.kind in (Kind.CHOICE, Kind.TEXT)
    return closed and place[0].always_meets(place[1], shows, or_ends=False)
