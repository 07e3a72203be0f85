"""Proposes the requests that work anywhere: a person, cancelling, going back, waiting and the like."""

from flowkit.authoring.slots import Kind
from flowkit.understanding.analysis import Analysis
from flowkit.understanding.commands import CannotDo, Command, Guess, Unclear
from flowkit.understanding.intents.cues import content_of, declines
from flowkit.understanding.intents.requests import Request, cancelling_clause, read_request, request_in
from flowkit.understanding.interpretation import Evidence, Interpretation
from flowkit.understanding.propose.flows import start, wording_of
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import listed
from flowkit.understanding.text.tokens import words_of

_PLEASANTRIES = (Request.GOODBYE, Request.THANKS, Request.GREETING)
_NEED_NO_MORE = (Request.CANCEL, Request.COMPLAINT, Request.WAIT, Request.DONT_KNOW, Request.WHY)
"""Requests that mean the same whatever the customer goes on to say."""


async def propose_person(analysis: Analysis) -> list[Interpretation]:
    """An author's own flow for reaching a person, with its questions and its queue, comes before the built-in way."""
    if analysis.request is not Request.PERSON:
        return []
    situation = analysis.situation
    commands: list[Command] = [Request.PERSON]
    for name in (await analysis.route()).flows[:1]:
        examples = (Message(example, analysis.message.locale) for example in situation.flows[name].examples)
        if name != situation.flow and Request.PERSON in map(read_request, examples):
            commands = list(start(analysis, name).commands)
    return [Interpretation("a request for a person", Evidence.DECISIVE, commands)]


async def propose(analysis: Analysis) -> list[Interpretation]:
    """Propose a request that is the whole message."""
    request, message, situation = analysis.request, analysis.message, analysis.situation
    if request is None:
        return []
    if not situation.in_flow:
        return [Interpretation("a built-in request", Evidence.COMPLETE, [request])]
    kinds = {slot.kind for slot in situation.asked}
    if request is Request.CANCEL:
        return [_cancel(analysis, kinds)]
    # "Yes thanks" and "no thanks" are answers before they are thanks, and "it's useless" may say what went wrong.
    is_an_answer = (
        (Kind.BOOL in kinds and bool(analysis.readings))
        or (request in _PLEASANTRIES and not kinds and analysis.consent is False)
        or (request is Request.COMPLAINT and Kind.TEXT in kinds and not message.holds("prompts.the_bot"))
    )
    return [Interpretation("a built-in request", Evidence.POSSIBLE if is_an_answer else Evidence.STATED, [request])]


def _cancel(analysis: Analysis, asked: set[Kind]) -> Interpretation:
    message, situation = analysis.message, analysis.situation
    confirming = not (asked or situation.aside) and _is_about_cancelling(situation.wording, message.language)
    if confirming and message.holds("topics.cancel"):
        return Interpretation('"cancel", where cancelling is what is being confirmed', Evidence.STATED, [Unclear()])
    if not (asked & {Kind.CHOICE, Kind.TEXT} and message.holds("prompts.second_thoughts")):
        return Interpretation("a built-in request", Evidence.STATED, [Request.CANCEL])
    # "I changed my mind" may be the very reason that is being asked for.
    free = next((slot.name for slot in situation.asked if slot.kind is Kind.TEXT), "")
    check = Guess("cancel", free, message.raw.strip() if free else None)
    return Interpretation("second thoughts", Evidence.STRONG if free else Evidence.POSSIBLE, [check])


async def propose_in_part(analysis: Analysis) -> list[Interpretation]:
    """Propose the requests that leave some of the message unexplained."""
    message, situation = analysis.message, analysis.situation
    proposals = _cancel_by_name(analysis)
    if situation.asked and not any(slot.required for slot in situation.asked) and declines(message):
        proposals.append(Interpretation("nothing to give", Evidence.STRONG, [Request.SKIP]))
    free = any(slot.kind is Kind.TEXT for slot in situation.asked)
    for clause in message.clauses if analysis.request is None and len(message.clauses) > 1 else ():
        if (request := request_in(message, clause)) not in _NEED_NO_MORE or request is None:
            continue
        if request is Request.WAIT and (analysis.asks or analysis.consent is False):
            continue
        rest = {word.text for word in content_of(message) if not clause.start <= word.start < clause.end}
        # Free text may hold any words, but "one sec, I'll find it" is no address.
        pauses = free and request is Request.WAIT and clause is message.clauses[0] and len(rest) <= 2
        doubt = "the rest of the message" if request is Request.CANCEL and rest and not _only_explains(analysis) else ""
        evidence = Evidence.STRONG if pauses else Evidence.POSSIBLE
        proposals.append(Interpretation("a built-in request in one clause", evidence, [request], rest, doubt))
    return proposals


def _only_explains(analysis: Analysis) -> bool:
    """Return True if a cancellation comes first, as in "cancel, I found it", and the question is not about one."""
    message = analysis.message
    about_cancelling = _is_about_cancelling(analysis.situation.wording, message.language)
    return request_in(message, message.clauses[0]) is Request.CANCEL and not about_cancelling


def _cancel_by_name(analysis: Analysis) -> list[Interpretation]:
    """ "Cancel the refund" drops the flow. "Cancel my order" is about an order, which dropping a flow leaves live."""
    message, situation = analysis.message, analysis.situation
    if analysis.request or (clause := cancelling_clause(message)) is None:
        return []
    part = analysis.part(clause.start, clause.end)
    verbs = " ".join(message.locale.table("prompts")["dropping"])
    things = part.unexplained(known=verbs)
    if not situation.in_flow:
        refuses = not part.message.holds("topics.cancel")
        return [] if refuses else [Interpretation("cancelling something else", Evidence.POSSIBLE, [CannotDo()], things)]
    if not (situation.slots or situation.asked) and analysis.consent is False:
        return []
    flow = situation.flows.get(situation.flow or "")
    wording = wording_of(flow) if flow else situation.flow or ""
    if _is_about_cancelling(f"{wording} {situation.wording}", message.language):
        return []  # In a flow that cancels orders, these words only ask for it again.
    strange = part.unexplained(known=f"{verbs} {wording}")
    ids = " ".join(slot.label for slot in situation.slots if slot.kind is Kind.PATTERN or slot.numbered)
    if not strange and (not things or part.unexplained(known=f"{verbs} {ids}")):
        rest = analysis.unexplained() - part.unexplained()
        return [Interpretation("cancelling this flow", Evidence.STRONG, [Request.CANCEL], rest)]
    return [Interpretation("cancelling something else", Evidence.POSSIBLE, [CannotDo()], strange)]


def _is_about_cancelling(text: str, language: str) -> bool:
    return listed(language, "topics.cancel").occur_in(words_of(text, language))
