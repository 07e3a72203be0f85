"""A message while a confirm is open, or while a flow is in progress with no question of its own."""

from flowkit.authoring.slots import Kind
from flowkit.understanding.commands import Answer, Command, Reopen, SetValue, SideQuestion, Unclear
from flowkit.understanding.consent import read_consent
from flowkit.understanding.hearing import Hearing
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.requests import Request
from flowkit.understanding.routing.route import Route
from flowkit.understanding.texts import text_changes
from flowkit.understanding.values import commands_for, read

_BARE = 20
"""Words. A longer message is more than a value."""
_PLEASANTRIES = (Request.GOODBYE, Request.THANKS, Request.GREETING)


async def at_confirm(heard: Hearing) -> list[Command]:
    message, situation = heard.message, heard.situation
    # With a question of the bot's own in between, a yes is no longer a yes to the confirm.
    confirming = situation.question is not None and situation.aside is None
    changing = situation.aside is not None and situation.aside.kind == "change"
    consent = read_consent(message, situation.wording if confirming else "")
    objects = changing or heard.corrects or consent is False
    changes = changes_in(heard, bare=changing or consent is None, strictly=not changing)
    if consent and not changes:
        return [Answer(True) if confirming else Request.REPEAT]
    if heard.request and not (confirming and consent is False and heard.request in _PLEASANTRIES):
        return [heard.request]

    # Without a word against the confirm, a value counts only if the message says little else.
    meant = changes if objects or not (heard.asks or heard.words_besides(changes, heard.about_fields)) else []
    named = heard.named if objects else []
    route = await heard.route()
    if _is_another_request(heard, route, about_this=bool(meant or named), objects=objects):
        return heard.follow(route)
    again = route.flows[:1] == (situation.flow,) and not heard.corrects and not heard.cancels
    if again and ((changing and (changes or not named)) or heard.has_new_subject(changes)):
        return heard.start(route.flows[0], afresh=True)
    if meant:
        return commands_for(meant, situation.slots)
    if named and not heard.cancels:
        return [Reopen(name) for name in named]
    if heard.cancels and (situation.slots or not confirming):
        return [Request.CANCEL]
    if confirming and consent is False:
        return [Answer(False)]
    if heard.asks:
        return [SideQuestion()]
    if changing and consent is None and [slot.kind for slot in heard.filled] == [Kind.TEXT]:
        return [SetValue(heard.filled[0].name, message.raw.strip())]
    return [Request.REPEAT if again or not (situation.question or situation.aside) else Unclear()]


def changes_in(heard: Hearing, *, bare: bool, strictly: bool = True) -> list[Reading]:
    """New values for fields that the flow has passed. With `bare`, a value alone is for whichever field it fits."""
    situation = heard.situation
    readings = heard.without_objections(read(heard.message, situation.slots, current=situation.current))
    if not readings and bare and not heard.request and heard.message.word_count < _BARE:
        # At a confirm, "1" is as likely a yes as the first of some choices.
        unfit = (Kind.BOOL, Kind.NAME, Kind.CHOICE) if strictly else (Kind.BOOL, Kind.NAME)
        slots = [slot for slot in heard.filled if slot.kind not in unfit]
        readings = [reading for slot in slots for reading in read(heard.message, [slot], asked=[slot])]
        if strictly and heard.words_besides(readings):
            readings = []
    changes = heard.changes(readings) + [reading for reading in readings if reading.field in situation.skipped]
    return changes or text_changes(heard)


def _is_another_request(heard: Hearing, route: Route, *, about_this: bool, objects: bool) -> bool:
    if not route.flows or heard.situation.flow in route.flows:
        return False
    if about_this:  # "Where is order CD-5678?" has a value that would fit here, and so has "no, order CD-5678".
        return route.strong and (not objects or (heard.asks and not heard.corrects))
    return route.strong or not objects
