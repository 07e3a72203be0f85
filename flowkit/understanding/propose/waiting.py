"""Proposes a correction, a cancellation or a request for news, for a flow that waits on staff."""

from collections.abc import Sequence

from flowkit.authoring.flow import Flow
from flowkit.understanding.analysis import Analysis
from flowkit.understanding.commands import Command, Reopen, SideQuestion
from flowkit.understanding.intents.cues import content_stems, stems_of
from flowkit.understanding.intents.requests import Request, cancelling_clause, request_in
from flowkit.understanding.interpretation import Evidence, Interpretation
from flowkit.understanding.propose.confirms import changes_in
from flowkit.understanding.propose.flows import wording_of
from flowkit.understanding.text.message import Message
from flowkit.understanding.values import commands_for

_LONGEST = 300
"""A message of more characters than this is not taken to be about a waiting flow."""


async def propose(analysis: Analysis) -> list[Interpretation]:
    if _is_long(analysis.message) or analysis.request is Request.PERSON:
        return []
    commands = await _amendment(analysis)
    return [Interpretation("about the request that waits on staff", Evidence.STATED, commands)] if commands else []


def flow_named(message: Message, flows: Sequence[Flow]) -> str | None:
    """Return the one of these flows that a message mentions, by a word that the others do not share."""
    if _is_long(message):
        return None
    said = content_stems(message.text, message.locale)
    shared = [said & stems_of(wording_of(flow), message.locale) for flow in flows]
    named = [flow.name for at, flow in enumerate(flows) if shared[at].difference(*shared[:at], *shared[at + 1 :])]
    return named[0] if len(named) == 1 else None


def _is_long(message: Message) -> bool:
    return len(message.verbatim) > _LONGEST or message.partial


async def _amendment(analysis: Analysis) -> list[Command]:
    situation, message = analysis.situation, analysis.message
    flow, table = situation.flows.get(situation.flow or ""), message.locale.table("prompts")
    known = " ".join([*table["chasing"], wording_of(flow) if flow else situation.flow or ""])
    news = {word for start, end in message.find("prompts.news") for word in message.folded[start:end].split()}
    if (message.holds("prompts.chasing") and not analysis.unexplained(known=" ".join(table["chasing"]))) or (
        news and analysis.unexplained(known=f"{known} {' '.join(table['news'])}") <= news
    ):
        return [SideQuestion()]
    # "Please cancel, I want to keep the table" has the words of a booking, and asks for none.
    cancels = message.clauses and request_in(message, message.clauses[0]) is Request.CANCEL
    if cancels and message.holds("prompts.keeping"):
        return [Request.CANCEL]
    route = await analysis.route()
    if route.strong and situation.flow not in route.flows:
        return []
    if any(request_in(message, clause) is Request.CANCEL for clause in message.clauses if not clause.is_question):
        return [Request.CANCEL]
    if clause := cancelling_clause(message):
        # "Cancel my newsletter" is not about a refund.
        part = analysis.part(clause.start, clause.end)
        return [] if part.unexplained(part.readings, f"{known} {' '.join(table['dropping'])}") else [Request.CANCEL]
    changes = changes_in(analysis, bare=True)
    # "Change my address and track AB-1234" has a word of correcting and an id, but is about other flows.
    elsewhere = set(route.flows) - {situation.flow} and not route.weak
    if elsewhere and analysis.unexplained(changes, f"{known} {analysis.about_fields}"):
        return []
    if changes and (analysis.corrects or not (route.flows or analysis.asks or analysis.unexplained(changes))):
        return commands_for(changes, situation.slots)
    return [Reopen(name) for name in analysis.named] if analysis.corrects and not analysis.asks else []
