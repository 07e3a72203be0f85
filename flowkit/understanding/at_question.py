"""A message while a collect node's question is open."""

from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.commands import Command, Reopen, SetValue, SideQuestion, Unclear
from flowkit.understanding.cues import declines, wants_switch
from flowkit.understanding.hearing import Hearing
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.requests import Request
from flowkit.understanding.text.message import Message
from flowkit.understanding.texts import text_changes
from flowkit.understanding.values import commands_for, read

_SHORT = 12
"""Words. A longer message that would do as free text is taken as such, whatever remarks it holds."""


async def at_question(heard: Hearing) -> list[Command]:
    message, situation = heard.message, heard.situation
    asked = situation.asked
    names = [slot.name for slot in asked]
    readings = read(message, situation.slots, asked=asked, question=situation.wording, current=situation.current)
    if message.word_count > 1:
        readings = heard.without_objections(readings) if heard.corrects else readings
    readings += [
        change
        for change in text_changes(heard)
        if not any(r.start < change.end and change.start < r.end for r in readings)
    ]
    answered = any(reading.field in names for reading in readings)
    # To a question of yes or no, "yes thanks" is an answer before it is thanks.
    if heard.request and not (answered and asked[0].kind is Kind.BOOL and heard.request is not Request.CANCEL):
        return [heard.request]
    if answered and not heard.words_besides(readings, f"{situation.wording} {' '.join(names)}") and not heard.asks:
        return commands_for(_meant(heard, readings), situation.slots, asked=names)  # With no need of the router.

    route = await heard.route()
    free = [slot for slot in asked if slot.kind is Kind.TEXT]
    elsewhere = bool(route.flows) and situation.flow not in route.flows
    unexplained = not answered and (heard.asks or wants_switch(message) or not (readings or free))
    if elsewhere and (unexplained or (route.strong and not (heard.corrects and heard.changes(readings)))):
        return heard.follow(route)
    if not answered and not any(slot.required for slot in asked) and declines(message):
        return [Request.SKIP]
    again = route.flows[:1] == (situation.flow,)
    if again and not free and heard.has_new_subject(readings):
        return heard.start(route.flows[0], afresh=True)
    if len(free) == 1 and (len(asked) == 1 or not answered):
        return _free_text(heard, free[0], readings, again=again and route.strong)
    if meant := _meant(heard, readings):
        return commands_for(meant, situation.slots, asked=names)
    if heard.cancels:
        return [Request.CANCEL]
    if heard.corrects and heard.named:
        return [Reopen(name) for name in heard.named]
    return [SideQuestion() if heard.asks else Request.REPEAT if again and route.strong else Unclear()]


def _meant(heard: Hearing, readings: list[Reading]) -> list[Reading]:
    """A value that is merely mentioned does not replace an earlier answer."""
    new = [reading for reading in readings if reading.field not in heard.situation.current]
    changes = heard.changes(readings)
    if not changes or heard.corrects:
        return new + changes
    # A number alone is more likely a bad answer to this question than a new one to an earlier.
    numbers = {slot.name for slot in heard.filled if slot.kind in (Kind.INTEGER, Kind.AMOUNT)}
    alone = [change for change in changes if change.field not in numbers] if not heard.words_besides(readings) else []
    sure = alone + heard.evident(changes)
    return new + [change for change in changes if not heard.asks and (change in sure or change.field in heard.named)]


def _free_text(heard: Hearing, slot: Slot, readings: list[Reading], *, again: bool) -> list[Command]:
    """Any text fits, so this is about telling the few messages that are not answers."""
    situation = heard.situation
    answer: list[Command] = [SetValue(slot.name, heard.message.raw.strip())]
    if heard.message.word_count > _SHORT:
        return answer
    if not heard.message.text.strip("?!.,… "):
        return [Unclear()]
    evident, changes = heard.evident(readings), heard.changes(readings)
    if changes and heard.corrects:
        return commands_for(changes, situation.slots)
    if evident and not heard.words_besides(evident):
        return commands_for(evident, situation.slots)
    if heard.corrects and heard.named and not heard.words_besides(known=heard.about_fields):
        return [Reopen(name) for name in heard.named]
    flow = situation.flows.get(situation.flow or "")
    remark = heard.words_besides(evident, " ".join(flow.examples) if flow else "")
    if heard.cancels and len(remark) < 2 and remark != heard.words_besides():  # It names the flow, and little else.
        return [Request.CANCEL]
    if again and not remark:
        return [Request.REPEAT]
    return [SideQuestion()] if heard.asks and not _invites_questions(heard, slot) else answer


def _invites_questions(heard: Hearing, slot: Slot) -> bool:
    message = heard.message
    prompt = Message(f"{heard.situation.wording} {slot.name}", message.locale, message.now)
    return prompt.holds("prompts.invite_questions")
