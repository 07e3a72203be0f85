"""Proposes that a message holds several requests, or an answer and a request, each with its own values."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import pairwise

from flowkit.understanding.analysis import Analysis
from flowkit.understanding.commands import Answer, Command, HalfValue, SetValue, StartFlow, Unserved, WhichValue
from flowkit.understanding.intents.cues import content_of, wants_switch
from flowkit.understanding.interpretation import Evidence, Interpretation
from flowkit.understanding.propose.flows import is_borne_out, start
from flowkit.understanding.rank import Ranking
from flowkit.understanding.situation import SELF_EVIDENT
from flowkit.understanding.text.clauses import Asking

_MOST_PARTS = 8
"""How many parts of one message are routed on their own."""

_Read = Callable[[Analysis], Awaitable[Ranking]]


async def propose(analysis: Analysis, read: _Read) -> list[Interpretation]:
    """`read` interprets a part of the message as if it were the whole."""
    situation, end = analysis.situation, len(analysis.message.text)
    cuts = _cuts(analysis)
    if not (cuts and situation.flows) or situation.aside or situation.waiting:
        return []
    heads = [(at, flow) for at, to in pairwise([*cuts, end]) if (flow := await _request(analysis, at, to))]
    heads = await _distinct(analysis, heads)
    if not heads:
        return await _request_then_answer(analysis, cuts, read) or await _unknown_request(analysis, cuts, read)
    ranking = await read(analysis.part(0, heads[0][0]))
    first = ranking.best
    if not _can_lead(analysis, first, heads[0][0]):
        return []
    bounds = pairwise([*(at for at, _ in heads), end])
    later = [start(analysis.part(*span), flow) for span, (_, flow) in zip(bounds, heads, strict=True)]
    return [_joined(first, later)]


def _cuts(analysis: Analysis) -> list[int]:
    """Return the places at which another request could begin: each clause, and each "and", that has words before it."""
    message, content = analysis.message, content_of(analysis.message)
    starts = {clause.start for clause in message.clauses[1:]} | {start for start, _ in message.find("numbers.and")}
    cuts = [at for at in sorted(starts) if content and at <= content[-1].start]
    # What stands before the first word of substance is only a greeting, unless it is a yes or a no.
    while (
        cuts
        and cuts[0] <= content[0].start
        and (not analysis.situation.in_flow or analysis.part(0, cuts[0]).consent is None)
    ):
        del cuts[0]
    # "Oh, and also, track it" is one cut, before the words that only lead in.
    kept = [at for before, at in pairwise([-1, *cuts]) if before < 0 or any(before <= w.start < at for w in content)]
    return kept[:_MOST_PARTS]


async def _request(analysis: Analysis, at: int, end: int) -> str | None:
    """Return the flow that one part of the message plainly asks for."""
    part = analysis.part(at, end)
    clause = analysis.message.clause_at(at)
    if clause is None or clause.link in ("reason", "exception", "condition"):
        return None
    route = await part.route()
    if len(route.flows) != 1 or (route.weak and not is_borne_out(start(part, route.flows[0]))):
        return None
    if route.strong:
        return route.flows[0]
    if part.asks_in_general or any(part.situation.slot(one.field) in part.situation.asked for one in part.readings):
        return route.flows[0] if part.message.holds("clauses.addition") and not part.asks_in_general else None
    return route.flows[0] if _is_put_as_a_request(part, start(part, route.flows[0])) else None


def _is_put_as_a_request(part: Analysis, request: Interpretation) -> bool:
    """Without a word of asking or adding, a part must read like an order: "and send 25 dollars to Ana"."""
    is_an_order = is_borne_out(request) and not part.message.holds("remarks.verbs")
    return is_an_order or part.message.holds("clauses.addition asking.asking")


async def _distinct(analysis: Analysis, heads: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Drop each request that only says again what the part before it asked for."""
    kept: list[tuple[int, str]] = []
    ends = [*(at for at, _ in heads[1:]), len(analysis.message.text)]
    for (at, flow), end in zip(heads, ends, strict=False):
        before, part = analysis.part(kept[-1][0] if kept else 0, at), analysis.part(at, end)
        earlier = [kept[-1][1]] if kept else [analysis.situation.flow, *(await before.route()).flows[:1]]
        own, theirs = _ids(part, flow), _ids(before, flow)
        is_another = (own and theirs and own != theirs) or (not theirs and part.evident(part.changes(part.readings)))
        added = part.message.holds("clauses.addition") or part.message.precedes(0, "numbers.and")
        if flow not in earlier or (is_another and added):
            kept.append((at, flow))
    return kept


def _ids(part: Analysis, flow: str) -> list[object]:
    ids = {slot.name for slot in part.situation.flows[flow].slots if slot.kind in SELF_EVIDENT}
    return [reading.values for reading in start(part, flow).readings if reading.field in ids]


def _can_lead(analysis: Analysis, first: Interpretation, cut: int) -> bool:
    """Return True if the first part is an answer or a request in its own right, and the rest does not take it back."""
    command, rest = first.commands[0], analysis.part(cut, len(analysis.message.text))
    added = rest.message.holds("clauses.addition")
    takes_back = wants_switch(rest.message) or (not added and rest.message.precedes(0, "correcting.opener"))
    if first.doubt or first.evidence < Evidence.LIKELY or takes_back:
        return False
    if isinstance(command, StartFlow):
        # "I ordered a kettle. Where is it?" tells a story first, and asks for one thing.
        asks = first.evidence >= Evidence.STRONG or _is_put_as_a_request(analysis.part(0, cut), first)
        return added or asks or bool(_ids(analysis.part(0, cut), command.flow))
    if command == Answer(True):
        # "Yes, and send it to my new address" sets a condition. "Yes. Also, where is my other order?" does not.
        conditional = any(clause.link in ("contrast", "condition", "exception") for clause in rest.message.clauses)
        return (added or rest.asks) and not conditional and not rest.message.holds("prompts.referring prompts.sooner")
    if first.reason == "free text":
        return added
    return isinstance(command, SetValue | WhichValue | HalfValue)


async def _request_then_answer(analysis: Analysis, cuts: list[int], read: _Read) -> list[Interpretation]:
    """As in "I need to change my address too. The order is AB-1234"."""
    flow = await _request(analysis, 0, cuts[-1]) if analysis.situation.asked else None
    if flow is None or flow == analysis.situation.flow or wants_switch(analysis.message):
        return []
    rest = analysis.part(cuts[-1], len(analysis.message.text))
    answer = (await read(rest)).best
    is_its_own = bool(start(rest, flow).readings) and not analysis.message.holds("clauses.addition")
    if answer.reason != "an answer" or answer.evidence < Evidence.COMPLETE or is_its_own:
        return []
    return [_joined(answer, [start(analysis.part(0, cuts[-1]), flow)])]


async def _unknown_request(analysis: Analysis, cuts: list[int], read: _Read) -> list[Interpretation]:
    """ "Also, can you gift wrap it?" asks for something that no flow plainly does. It is not passed over in silence."""
    rests = (analysis.part(at, len(analysis.message.text)) for at in cuts)
    rest = next(iter([part for part in rests if await _adds_something(part)]), None)
    if rest is None or rest.readings or rest.asks or not rest.unexplained():
        return []
    cut = len(analysis.message.text) - len(rest.message.text)
    first = (await read(analysis.part(0, cut))).best
    wishes = rest.message.holds("asking.asking") or any(c.asking is Asking.FAVOUR for c in rest.message.clauses)
    if not wishes or first.reason in ("free text", "a clear yes") or not _can_lead(analysis, first, cut):
        return []
    command = first.commands[0]
    flow = command.flow if isinstance(command, StartFlow) else analysis.situation.flow
    if flow in (await rest.route()).flows or (isinstance(command, StartFlow) and start(rest, command.flow).readings):
        return []
    reason = f"{first.reason}, and then a request that fits no flow"
    return [replace(first, reason=reason, evidence=Evidence.STATED, commands=[*first.commands, Unserved()])]


async def _adds_something(rest: Analysis) -> bool:
    """Return True if a part opens with "also", or with an "and" before words that are somewhat like a flow's."""
    if rest.message.precedes(0, "clauses.addition", "correcting.filler"):
        return True
    return rest.message.precedes(0, "numbers.and") and bool((await rest.route()).flows)


def _joined(first: Interpretation, later: list[Interpretation]) -> Interpretation:
    commands: list[Command] = [command for part in (first, *later) for command in part.commands]
    unexplained = frozenset(word for part in (first, *later) for word in part.unexplained)
    reason = f"{first.reason}, and then another request"
    return Interpretation(reason, Evidence.STATED, commands, unexplained)
