"""The fields that a customer may fill before the flow asks for them."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from flowkit.authoring.flow import Flow
from flowkit.authoring.slots import Slot
from flowkit.understanding.situation import ONLY_WHEN_ASKED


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
