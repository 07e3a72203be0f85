"""A message while a secret is being asked for. It reaches no reader, and no router that could be a model."""

from pydantic import SecretStr

from flowkit.authoring.slots import Slot
from flowkit.understanding.commands import Command, SetValue, SideQuestion, StartFlow, Unclear
from flowkit.understanding.hearing import Hearing
from flowkit.understanding.lexical import LexicalRouter
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.situation import topics_of


async def at_secret(heard: Hearing, slot: Slot) -> list[Command]:
    message, situation = heard.message, heard.situation
    text = message.raw.strip()
    if heard.request and not any(map(str.isdigit, text)):
        return [heard.request]
    if slot.reader:
        value = slot.reader(text)
        return [Unclear() if value is None else SetValue(slot.name, SecretStr(value) if type(value) is str else value)]
    *lead, last = text.split()
    if lead and any(map(str.isdigit, last)):
        tail = Reading(slot.name, len(message.text.rstrip()) - len(last), len(message.text), ())
        wordy = not any(character.isdigit() for word in lead for character in word)
        if wordy and not heard.words_besides([tail], f"{situation.wording} {slot.label}"):  # "My PIN is 4821."
            text = last.rstrip(".")
    elif lead:
        route = await (await LexicalRouter().index(topics_of(situation.flows))).route(text, message.locale)
        if route.strong:
            return [StartFlow(route.flows[0])]
        if heard.asks:
            return [SideQuestion()]
    return [SetValue(slot.name, SecretStr(text))]
