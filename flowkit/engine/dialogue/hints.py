"""Says what kind of answer a field needs, when an answer was not understood."""

from flowkit.authoring.slots import Kind, Slot
from flowkit.engine.turn import TurnState
from flowkit.state.text import sentence
from flowkit.understanding.readers.calendar.date_forms import is_birth_date

_HINTS = {
    Kind.BOOL: "hint_yes_or_no",
    Kind.INTEGER: "hint_number",
    Kind.AMOUNT: "hint_number",
    Kind.DATE: "hint_date",
    Kind.TIME: "hint_time",
    Kind.DATETIME: "hint_datetime",
    Kind.DURATION: "hint_duration",
    Kind.EMAIL: "hint_email",
    Kind.PHONE: "hint_phone",
    Kind.NAME: "hint_name",
    Kind.PLACE: "hint_place",
}


def hint_for(turn: TurnState, slot: Slot) -> str:
    """A choice needs no hint, as its question lists the options. An id has only the author's own description."""
    if slot.kind is Kind.INTEGER and slot.minimum is not None and slot.maximum is not None:
        return turn.phrase("hint_range", minimum=slot.minimum, maximum=slot.maximum)
    if slot.kind is Kind.DATE and is_birth_date(slot):
        return turn.phrase("need_year")
    if slot.kind in _HINTS:
        return turn.phrase(_HINTS[slot.kind])
    return "" if slot.kind is Kind.CHOICE else sentence(slot.description)
