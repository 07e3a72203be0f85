"""Reads the answer to a secret question. No built-in reader sees it, nor any router that could be a model."""

from pydantic import SecretStr

from flowkit.authoring.slots import Slot
from flowkit.state.secrets import MASK
from flowkit.understanding.analysis import Analysis
from flowkit.understanding.commands import Command, SetValue, SideQuestion, StartFlow, Unclear
from flowkit.understanding.intents.requests import Request
from flowkit.understanding.readers.candidates import Reading
from flowkit.understanding.routing.lexical import LexicalRouter
from flowkit.understanding.routing.route import topics_of
from flowkit.understanding.secrets.fields import made_for
from flowkit.understanding.secrets.finding import Context, mask_message
from flowkit.understanding.text.excerpts import LONG_MESSAGE


async def read_secret(analysis: Analysis, slot: Slot) -> list[Command]:
    message, situation = analysis.message, analysis.situation
    text = message.verbatim
    if MASK in text:  # The secret was masked on its way here, and the key to it is lost.
        return [Request.REPEAT]
    if analysis.request and not any(map(str.isdigit, text)):
        return [analysis.request]
    if slot.reader:
        value = slot.reader(text)
        return [Unclear() if value is None else SetValue(slot.name, SecretStr(value) if type(value) is str else value)]
    if value := _picked_out(text, slot, situation.wording):
        return [SetValue(slot.name, SecretStr(value))]
    *lead, last = [text] if message.partial else text.split()
    if lead and any(map(str.isdigit, last)):
        tail = Reading(slot.name, len(message.text.rstrip()) - len(last), len(message.text), ())
        wordy = not any(character.isdigit() for word in lead for character in word)
        if wordy and not analysis.unexplained([tail], f"{situation.wording} {slot.label}"):  # "My PIN is 4821."
            text = last.rstrip(".")
    elif lead:
        route = await (await LexicalRouter().index(topics_of(situation.flows))).route(message)
        if route.strong:
            return [StartFlow(route.flows[0])]
        if analysis.asks:
            return [SideQuestion()]
    return [SetValue(slot.name, SecretStr(text))]


def _picked_out(text: str, slot: Slot, question: str) -> str | None:
    """Return the one secret of the field's kind in a sentence, such as the number in "use 4242 …, cvv 737"."""
    kind = made_for(slot, question)
    # A password may be any words at all, so only a label picks one out.
    context = Context(asked=kind if kind in ("pin", "code") else None)
    secrets = mask_message(text, context).secrets if " " in text and len(text) <= LONG_MESSAGE else []
    values = {secret.value for secret in secrets if secret.kind == kind and secret.value}
    return values.pop() if len(values) == 1 else None
