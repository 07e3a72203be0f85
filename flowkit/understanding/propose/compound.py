"""Proposes that a message holds several requests, or an answer and a request, each with its own values."""

from collections.abc import Awaitable, Callable
from itertools import pairwise

from flowkit.understanding.analysis import Analysis
from flowkit.understanding.commands import Answer, Command, HalfValue, SetValue, StartFlow, WhichValue
from flowkit.understanding.intents.cues import content_of, wants_switch
from flowkit.understanding.interpretation import Evidence, Interpretation
from flowkit.understanding.propose.flows import start
from flowkit.understanding.rank import Ranking
from flowkit.understanding.situation import SELF_EVIDENT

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
        return await _request_then_answer(analysis, cuts, read) if situation.asked else []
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


async def _request(analysis: Analysis, start: int, end: int) -> str | None:
    """Return the flow that one part of the message plainly asks for."""
    part = analysis.part(start, end)
    clause = analysis.message.clause_at(start)
    if clause is None or clause.link in ("reason", "exception", "condition"):
        return None
    route = await part.route()
    if len(route.flows) != 1 or route.weak:
        return None
    if route.strong:
        return route.flows[0]
    answers = any(reading.field in {slot.name for slot in part.situation.asked} for reading in part.readings)
    marked = part.message.holds("clauses.addition") or (_has_id(part, route.flows[0]) and not answers)
    return route.flows[0] if marked and not part.asks_in_general else None


def _has_id(part: Analysis, flow: str) -> bool:
    """Return True if a part opens like a request and names its own id, as "and track CD-5678" does."""
    ids = {slot.name for slot in part.situation.flows[flow].slots if slot.kind in SELF_EVIDENT}
    request = start(part, flow)
    return not request.unexplained and any(reading.field in ids for reading in request.readings)


async def _distinct(analysis: Analysis, heads: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Drop each request that only says again what the part before it asked for."""
    kept: list[tuple[int, str]] = []
    for (at, flow), to in zip(heads, [*(at for at, _ in heads[1:]), len(analysis.message.text)], strict=False):
        before = analysis.part(kept[-1][0] if kept else 0, at)
        earlier = [kept[-1][1]] if kept else [analysis.situation.flow, *(await before.route()).flows[:1]]
        in_progress = not kept and flow == analysis.situation.flow
        if flow not in earlier:
            kept.append((at, flow))
        elif (own := _ids(analysis.part(at, to), flow)) and own != (theirs := _ids(before, flow)):
            added = analysis.part(at, to).message.holds("clauses.addition numbers.and")
            if added and (theirs or in_progress):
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
        return added or first.evidence >= Evidence.STRONG or bool(_ids(analysis.part(0, cut), command.flow))
    if command == Answer(True):
        # "Yes, and send it to my new address" sets a condition. "Yes. Also, where is my other order?" does not.
        conditional = any(clause.link in ("contrast", "condition", "exception") for clause in rest.message.clauses)
        return (added or rest.asks) and not conditional and not rest.message.holds("prompts.referring prompts.sooner")
    if first.reason == "free text":
        return added
    return isinstance(command, SetValue | WhichValue | HalfValue)


async def _request_then_answer(analysis: Analysis, cuts: list[int], read: _Read) -> list[Interpretation]:
    """As in "I need to change my address too. The order is AB-1234"."""
    flow = await _request(analysis, 0, cuts[-1])
    if flow is None or flow == analysis.situation.flow or wants_switch(analysis.message):
        return []
    rest = analysis.part(cuts[-1], len(analysis.message.text))
    answer = (await read(rest)).best
    is_its_own = bool(start(rest, flow).readings) and not analysis.message.holds("clauses.addition")
    if answer.reason != "an answer" or answer.evidence < Evidence.COMPLETE or is_its_own:
        return []
    return [_joined(answer, [start(analysis.part(0, cuts[-1]), flow)])]


def _joined(first: Interpretation, later: list[Interpretation]) -> Interpretation:
    commands: list[Command] = [command for part in (first, *later) for command in part.commands]
    unexplained = frozenset(word for part in (first, *later) for word in part.unexplained)
    reason = f"{first.reason}, and then another request"
    return Interpretation(reason, Evidence.STATED, commands, unexplained)
