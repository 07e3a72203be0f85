"""One call from its first word to its verdict."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from benchmarks.speech.callers import CONFIRM, Caller, Utterance
from flowkit import Conversation, Event, Runtime

Say = Callable[[str], Awaitable[tuple[str, float]]]
"""Gives the bot a transcript, and returns its reply and the seconds until the first of it."""

_EFFECTS = {"refund": "pay_refund", "rebook_delivery": "move_delivery"}
_PATIENCE = 12
"""Turns, after which a caller hangs up."""


@dataclass
class Call:
    verdict: Literal["right", "unfinished", "wrong"] = "unfinished"
    turns: list[tuple[str, str, str]] = field(default_factory=list)
    """What was said, what was heard, and the reply."""
    delays: list[float] = field(default_factory=list)
    misread: set[tuple[str, str]] = field(default_factory=set)
    """The wrong values that a confirm read back, with their fields."""


async def play(
    runtime: Runtime, id: str, caller: Caller, hear: Callable[[Utterance], Awaitable[str]], say: Say
) -> Call:
    call, conversation, reply = Call(), None, ""
    for _ in range(_PATIENCE):
        utterance = caller.answer(conversation, reply)
        transcript = await hear(utterance)
        if not transcript:
            continue
        reply, delay = await say(transcript)
        call.turns.append((utterance.text, transcript, reply))
        call.delays.append(delay)
        if effects := [event for event in await runtime.events(id) if _is_effect(event)]:
            call.verdict = "right" if _is_right(caller, effects, conversation) else "wrong"
            break
        conversation = await runtime.conversation(id)
        if conversation.status != "active":
            break
        if conversation.node == CONFIRM:
            call.misread |= {(name, str(conversation.values[name])) for name in caller.mistakes(conversation.values)}
    return call


def _is_effect(event: Event) -> bool:
    return event.type == "tool_call" and event.data["tool"] in _EFFECTS.values()


def _is_right(caller: Caller, effects: list[Event], confirmed: Conversation | None) -> bool:
    """The order and the day are judged by the tool's arguments, and the rest as they stood at the confirm."""
    if confirmed is None or [event.data["tool"] for event in effects] != [_EFFECTS[caller.flow]]:
        return False
    arguments = effects[0].data["arguments"]
    values = {**confirmed.values, "order_id": arguments["order"]["id"], "day": arguments.get("day")}
    return caller.goal.keys() <= values.keys() and not caller.mistakes(values)
