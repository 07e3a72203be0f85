"""What is left of a message once the readers have had their turn."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from flowkit.authoring.flow import Flow
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.commands import (
    Command,
    HalfValue,
    SetValue,
    SideQuestion,
    StartFlow,
    Unclear,
    WhichFlow,
    WhichValue,
)
from flowkit.understanding.hearing import Hearing
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.slots.ahead import opening_slots
from flowkit.understanding.values import is_exactly, read


@dataclass(frozen=True, slots=True)
class Doubt:
    commands: Sequence[Command]
    """The readers', which stand unless the model does better."""
    open: bool
    """What the customer wants is itself in doubt. Otherwise, only whether they gave more values."""
    slots: Sequence[Slot] = ()
    """Those that a model may fill."""
    readings: Sequence[Reading] = ()
    """The parts of the message that are spoken for."""
    words: set[str] = field(default_factory=set)
    """Those that nothing explains."""


async def doubt_about(heard: Hearing, commands: Sequence[Command]) -> Doubt | None:
    """None when the readers explain it all."""
    situation, first = heard.situation, commands[0]
    if heard.picked or (situation.question and situation.question.secret):
        return None
    if situation.waiting and not isinstance(first, Unclear | StartFlow | WhichFlow):  # It is about what waits on staff.
        return None
    if isinstance(first, Unclear | SideQuestion):
        slots = [] if situation.waiting else fit_for_model(situation.slots)
        return Doubt(commands, True, slots, (), heard.words_besides())
    if isinstance(first, WhichFlow):
        return Doubt(commands, True, words=heard.words_besides())
    if isinstance(first, StartFlow):
        return await _about_start(heard, commands, situation.flows[first.flow])
    given = _fields_in(commands)
    spare = [slot for slot in situation.slots if slot.name not in (*given, *situation.current)]
    # Free text is the whole message, so nothing is left over.
    if not (given and spare) or any(slot.kind is Kind.TEXT for slot in situation.slots if slot.name in given):
        return None
    readings = read(heard.message, [s for s in situation.slots if s.name in given], asked=situation.asked)
    flow = situation.flows.get(situation.flow or "")
    words = heard.words_besides(readings, f"{situation.wording} {_wording(flow, situation.slots)}")
    spare = fit_for_model(spare)
    return Doubt(commands, False, spare, readings, words) if words and spare else None


async def _about_start(heard: Hearing, commands: Sequence[Command], flow: Flow) -> Doubt | None:
    slots = opening_slots(flow)
    given = _fields_in(commands)
    readings = read(heard.message, [slot for slot in slots if slot.name in given])
    words = heard.words_besides(readings, _wording(flow, slots))
    if not words and (not heard.asks_in_general or any(is_exactly(heard.message, one, "?") for one in flow.examples)):
        return None
    # "What is your refund policy?" and "my router is broken" have a flow's words, and do not ask for it.
    mostly = 2 * len(words) >= len(heard.words_besides(readings)) and not (await heard.route()).strong
    unsure = heard.asks or (mostly and len(words) > len(given))
    spare = [slot for slot in fit_for_model(slots) if slot.name not in given]
    return Doubt(commands, unsure, spare, readings, words) if unsure or spare else None


def fit_for_model(slots: Sequence[Slot]) -> list[Slot]:
    """A model is never told of a secret field, and never fills one."""
    return [slot for slot in slots if slot.kind is not Kind.SECRET]


def _fields_in(commands: Sequence[Command]) -> set[str]:
    return {command.field for command in commands if isinstance(command, SetValue | WhichValue | HalfValue)}


def _wording(flow: Flow | None, slots: Sequence[Slot]) -> str:
    own = (flow.name, flow.description, *flow.examples) if flow else ()
    return " ".join((*own, *(f"{slot.name} {slot.label}" for slot in slots))).replace("_", " ")
