"""A message about a flow that waits on staff. Only a plain correction or cancellation touches one."""

from collections.abc import Sequence

from flowkit.authoring.flow import Flow
from flowkit.understanding.at_confirm import changes_in
from flowkit.understanding.commands import Command, Reopen, SideQuestion
from flowkit.understanding.cues import content_words
from flowkit.understanding.hearing import Hearing
from flowkit.understanding.requests import Request
from flowkit.understanding.text.message import Message
from flowkit.understanding.values import commands_for

_LONGEST = 300
"""Characters."""


async def amendment(heard: Hearing) -> list[Command] | None:
    situation, message = heard.situation, heard.message
    if not situation.waiting or len(message.text) > _LONGEST or heard.request is Request.PERSON:
        return None
    chasing = " ".join(message.locale.table("prompts")["chasing"])
    if heard.message.holds("prompts.chasing") and not heard.words_besides(known=chasing):
        return [SideQuestion()]
    route = await heard.route()
    if route.strong and situation.flow not in route.flows:
        return None
    if heard.cancels:
        flow = situation.flows.get(situation.flow or "")
        # Beside the word for cancelling: "cancel my newsletter" is not about a refund.
        others = heard.words_besides(known=f"{chasing} {_wording(flow) if flow else situation.flow}")
        return [Request.CANCEL] if len(others) < 2 else None
    changes = changes_in(heard, bare=True)
    if changes and (heard.corrects or not (route.flows or heard.asks or heard.words_besides(changes))):
        return commands_for(changes, situation.slots)
    return [Reopen(name) for name in heard.named] if heard.corrects and not heard.asks else None


def flow_named(message: Message, flows: Sequence[Flow]) -> str | None:
    """The one of these that a message mentions, by a word that the others do not share."""
    if len(message.text) > _LONGEST:
        return None
    said = set(content_words(message.text, message.locale))
    shared = [said.intersection(content_words(_wording(flow), message.locale)) for flow in flows]
    named = [
        flow.name
        for flow, words in zip(flows, shared, strict=True)
        if words.difference(*(s for s in shared if s is not words))
    ]
    return named[0] if len(named) == 1 else None


def _wording(flow: Flow) -> str:
    return " ".join((flow.name.replace("_", " "), flow.description, *flow.examples))
