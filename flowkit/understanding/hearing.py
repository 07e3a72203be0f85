"""One message in one situation, with each thing that can be asked about it worked out at most once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from flowkit.authoring.routing import Route
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.commands import Command, StartFlow, WhichFlow
from flowkit.understanding.cues import content_words, is_correction, is_question
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.requests import Request, cancels_something, read_request
from flowkit.understanding.situation import SELF_EVIDENT, Situation
from flowkit.understanding.slots.ahead import opening_slots
from flowkit.understanding.slots.assign import named_fields
from flowkit.understanding.text.characters import fold
from flowkit.understanding.text.message import Message
from flowkit.understanding.values import commands_for, read

_TAKE_NO_FIGURE = (Kind.CHOICE, Kind.BOOL, Kind.NAME, Kind.EMAIL, Kind.SECRET)


@dataclass
class Hearing:
    message: Message
    situation: Situation
    picked: bool = False
    """The message has turned out to be a button, or the answer to an aside."""
    _route: Route | None = None

    @cached_property
    def request(self) -> Request | None:
        return read_request(self.message)

    @cached_property
    def asks(self) -> bool:
        return is_question(self.message)

    @cached_property
    def asks_in_general(self) -> bool:
        """As in "how much is delivery?", and not "where is my delivery?"."""
        return self.asks and not self.message.holds("prompts.own")

    @cached_property
    def corrects(self) -> bool:
        return is_correction(self.message)

    @cached_property
    def cancels(self) -> bool:
        return cancels_something(self.message)

    @cached_property
    def filled(self) -> list[Slot]:
        return [slot for slot in self.situation.slots if slot.name in self.situation.current]

    @cached_property
    def named(self) -> list[str]:
        """The filled fields that the message mentions by name."""
        return named_fields(self.message, self.filled) if self.filled else []

    @cached_property
    def about_fields(self) -> str:
        """All that "wait, the order number is wrong" may be made of."""
        words = self.message.locale.table("prompts")["about_fields"]
        return " ".join([*words, *(f"{slot.name} {slot.label}" for slot in self.filled)]).replace("_", " ")

    async def route(self) -> Route:
        if self._route is None:
            index = self.situation.index
            self._route = await index.route(self.message.text, self.message.locale) if self.situation.flows else Route()
        return self._route

    def follow(self, route: Route) -> list[Command]:
        return self.start(route.flows[0]) if len(route.flows) == 1 else [WhichFlow(route.flows, self.message.text)]

    def start(self, flow: str, *, afresh: bool = False) -> list[Command]:
        slots = list(map(self.situation.glossary.slot, opening_slots(self.situation.flows[flow])))
        readings = self.without_objections(read(self.message, slots), slots)
        return [StartFlow(flow, afresh), *commands_for(readings + self._lone_number(flow, slots, readings), slots)]

    def _lone_number(self, flow: str, slots: list[Slot], readings: list[Reading]) -> list[Reading]:
        """In "transfer 50", the figure can only be the amount if the flow has no other use for one."""
        takers = [slot for slot in self.situation.flows[flow].slots if slot.kind not in _TAKE_NO_FIGURE]
        if len(takers) != 1 or takers[0].kind is not Kind.AMOUNT or all(s.name != takers[0].name for s in slots):
            return []
        if any(reading.field == takers[0].name for reading in readings) or self.asks:
            return []
        found = read(self.message, takers, asked=takers)
        # Digits, and nothing that they could be counting instead: not "2 orders".
        rest = [self.message.folded[reading.end :].split()[:1] for reading in found]
        counted = any(content_words(" ".join(word), self.message.locale) for word in rest)
        return [] if counted else [reading for reading in found if self.message.text[reading.start].isdigit()]

    def without_objections(self, readings: list[Reading], slots: Sequence[Slot] | None = None) -> list[Reading]:
        """The "wrong" of "no, that's wrong" is not the start of the choice "wrong item"."""
        labels = {fold(option.label) for slot in slots or self.situation.slots for option in slot.options}
        objections = set(map(fold, self.message.locale.table("prompts")["about_fields"])) - labels
        return [reading for reading in readings if self.message.folded[reading.start : reading.end] not in objections]

    def changes(self, readings: Iterable[Reading]) -> list[Reading]:
        """Those that differ from an earlier answer."""
        current = self.situation.current
        return [
            reading for reading in readings if reading.field in current and current[reading.field] not in reading.values
        ]

    def evident(self, readings: Iterable[Reading]) -> list[Reading]:
        """Those that are an id, an address or the like. Free text is only ever read when it is one, or is named."""
        kinds = {slot.name: slot.kind for slot in self.situation.slots}
        return [reading for reading in readings if kinds[reading.field] in (*SELF_EVIDENT, Kind.TEXT)]

    def has_new_subject(self, readings: Iterable[Reading]) -> bool:
        """Asking for the same flow with another id is a new request, to which earlier answers do not apply."""
        return bool(self.evident(self.changes(readings))) and not self.corrects

    def words_besides(self, readings: Sequence[Reading] = (), known: str = "") -> set[str]:
        """What the message says apart from these values, and from the words in `known`."""
        text, locale = self.message.folded, self.message.locale
        for reading in readings:
            text = text[: reading.start] + " " * (reading.end - reading.start) + text[reading.end :]
        words = set(content_words(text, locale))
        return words and words - set(content_words(known, locale))
