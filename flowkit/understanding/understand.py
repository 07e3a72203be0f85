"""Decides what a message means. What it can mean depends on what is open: a question, a confirm, or nothing."""

import asyncio
import re

from anyio import to_thread

from flowkit.authoring.slots import Kind
from flowkit.understanding.amendments import amendment
from flowkit.understanding.asides import answer_to
from flowkit.understanding.at_confirm import at_confirm
from flowkit.understanding.at_question import at_question
from flowkit.understanding.at_secret import at_secret
from flowkit.understanding.commands import (
    Answer,
    Command,
    Correction,
    LateAnswer,
    SetValue,
    Unclear,
)
from flowkit.understanding.consent import read_consent
from flowkit.understanding.cues import declines
from flowkit.understanding.hearing import Hearing
from flowkit.understanding.readers.shapes import shape_of
from flowkit.understanding.requests import Request, read_request
from flowkit.understanding.text.message import Message
from flowkit.understanding.values import is_exactly, read

_CODE = re.compile(r"[A-Za-z0-9-]{0,30}[0-9][A-Za-z0-9]{0,30}")
_LONG = 1000
"""Characters. A longer message is read on a thread, so that other conversations do not wait for it."""


async def understand(heard: Hearing) -> list[Command]:
    """Never empty. A `StartFlow` comes before the values that belong to it."""
    message, situation = heard.message, heard.situation
    if situation.question and situation.question.secret and message.text.strip() and not situation.aside:
        return await at_secret(heard, situation.asked[0])
    if len(message.raw) <= _LONG:
        return await _understand(heard)
    await heard.route()  # The one thing that needs this event loop.
    return await to_thread.run_sync(lambda: asyncio.run(_understand(heard)))


async def _understand(heard: Hearing) -> list[Command]:
    situation = heard.situation
    if not heard.message.text.strip():
        return [Request.REPEAT]
    if chosen := _button(heard):
        heard.picked = True
        return chosen
    if code := _code(heard):
        return code
    if heard.request is Request.PERSON:
        return await _person(heard)
    if situation.aside and (commands := await answer_to(situation.aside, heard)):
        heard.picked = True
        return commands
    if commands := await amendment(heard):
        return commands
    if situation.flow is None or situation.waiting:
        return await _opening(heard)
    commands = await (at_question(heard) if situation.asked else at_confirm(heard))
    if commands == [Unclear()]:
        late = read(heard.message, situation.interrupted)
        sure = [reading for reading in late if len(reading.values) == 1 and not reading.unsure]
        # A date that needs a check is asked for again when its own flow returns.
        if not sure and any(reading.unsure for reading in late):
            return [Request.REPEAT]
        return [LateAnswer(reading.field, reading.values[0]) for reading in sure] or commands
    return commands


def _button(heard: Hearing) -> list[Command] | None:
    """A choice given word for word is that choice, even one that is called "cancel" or "agent"."""
    question = heard.situation.question
    if (
        question
        and question.kind in ("confirm", "approval")
        and not heard.situation.aside
        and is_exactly(heard.message, question.choices[0])
    ):
        return [Answer(True)]
    for slot in heard.situation.asked:
        chosen = [option.value for option in slot.options if is_exactly(heard.message, option.label)]
        if len(chosen) == 1:
            return [SetValue(slot.name, chosen if slot.many else chosen[0])]
    for flow in heard.situation.flows.values() if not (heard.situation.flow or heard.situation.aside) else ():
        if is_exactly(heard.message, heard.situation.glossary.text(flow.label)):
            return heard.start(flow.name)
    return None


def _code(heard: Hearing) -> list[Command] | None:
    """The commonest answer of all, an id and nothing else, needs none of the weighing below."""
    asked, text = heard.situation.asked, heard.message.text.strip()
    if len(asked) != 1 or asked[0].kind is not Kind.PATTERN or heard.situation.aside or not _CODE.fullmatch(text):
        return None
    return [SetValue(asked[0].name, text)] if shape_of(asked[0].pattern).fits(text) else None


async def _person(heard: Hearing) -> list[Command]:
    """An author's own flow for reaching a person, with its questions and its queue, comes before the built-in way."""
    message, situation = heard.message, heard.situation
    for name in (await heard.route()).flows[:1]:
        examples = (Message(example, message.locale, message.now) for example in situation.flows[name].examples)
        if name != situation.flow and Request.PERSON in map(read_request, examples):
            return heard.start(name)
    return [Request.PERSON]


async def _opening(heard: Hearing) -> list[Command]:
    route = await heard.route()
    if route.flows and (route.strong or heard.request is None):
        another = len(route.flows) == 1 and heard.message.holds("prompts.another")
        return heard.start(route.flows[0], afresh=True) if another else heard.follow(route)
    if heard.request:
        return [heard.request]
    if heard.corrects or heard.cancels:
        return [Correction()]
    if (consent := read_consent(heard.message)) or declines(heard.message):
        return [Answer(bool(consent))]
    return [Unclear()]
