"""A message while a confirm is open, or while a flow is in progress with no question of its own."""

from flowkit.authoring.routing import Route
from flowkit.authoring.slots import Kind
from flowkit.understanding.commands import Answer, Command, Reopen, SideQuestion, Unclear
from flowkit.understanding.consent import read_consent
from flowkit.understanding.hearing import Hearing
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.requests import Request
from flowkit.understanding.values import commands_for, read

_BARE = 20
"""Words. A longer message is more than a value."""


async def at_confirm(heard: Hearing) -> list[Command]:
    message, situation = heard.message, heard.situation
    # With a question of the bot's own in between, a yes is no longer a yes to the confirm.
    confirming = situation.question is not None and situation.aside is None
    changing = situation.aside is not None and situation.aside.kind == "change"
    consent = read_consent(message, situation.wording if confirming else "")
    readings = read(message, situation.slots, current=situation.current)
    if not readings and not heard.request and len(message.words) < _BARE and (changing or consent is None):
        readings = _bare_value(heard, strictly=not changing)
    changes = heard.changes(readings) + [r for r in readings if r.field in situation.skipped]
    if consent and not changes:
        return [Answer(True) if confirming else Request.REPEAT]
    if heard.request:
        return [heard.request]

    objects = changing or heard.corrects or consent is False
    named = heard.named if objects else []
    route = await heard.route()
    if _is_another_request(heard, route, about_this=bool(changes or named), objects=objects):
        return heard.follow(route)
    again = route.flows[:1] == (situation.flow,) and not heard.corrects and not heard.cancels
    if again and ((changing and (changes or not named)) or (route.strong and heard.has_new_subject(readings))):
        return heard.start(route.flows[0], afresh=True)
    if changes and (objects or not heard.asks):
        return commands_for(changes, situation.slots)
    if named and not heard.cancels:
        return [Reopen(name) for name in named]
    if heard.cancels and (situation.slots or not confirming):
        return [Request.CANCEL]
    if confirming and consent is False:
        return [Answer(False)]
    if heard.asks:
        return [SideQuestion()]
    return [Request.REPEAT if again or not (situation.question or situation.aside) else Unclear()]


def _is_another_request(heard: Hearing, route: Route, *, about_this: bool, objects: bool) -> bool:
    if not route.flows or heard.situation.flow in route.flows:
        return False
    if about_this:  # "Where is order CD-5678?" has a value that would fit here, and so has "no, order CD-5678".
        return route.strong and (not objects or (heard.asks and not heard.corrects))
    return route.strong or not objects


def _bare_value(heard: Hearing, *, strictly: bool) -> list[Reading]:
    """A value alone is for whichever field it fits. `strictly`, the message may hold nothing else."""
    slots = [slot for slot in heard.filled if slot.kind not in (Kind.BOOL, Kind.NAME)]
    readings = [reading for slot in slots for reading in read(heard.message, [slot], asked=[slot])]
    if strictly:  # At a confirm, "1" is as likely a yes as the first of some choices.
        kinds = {slot.name: slot.kind for slot in slots}
        readings = [reading for reading in readings if kinds[reading.field] is not Kind.CHOICE]
    return [] if strictly and heard.words_besides(readings) else readings
