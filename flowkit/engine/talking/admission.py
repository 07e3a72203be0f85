"""Checking the calls that a model asks for, before any of them runs."""

from pydantic_core import to_json

from flowkit.authoring.agent import Agent
from flowkit.authoring.nodes import HUMAN
from flowkit.authoring.offers import START_FLOW, TRANSFER, ToolFlow
from flowkit.authoring.shapes import within_limits
from flowkit.engine import marks
from flowkit.engine.calls import new_id
from flowkit.engine.dialogue.tasks import MAX_PARKED
from flowkit.engine.namespace import typed_arguments
from flowkit.engine.outcomes import Transfer
from flowkit.engine.talking.calls import conclude, wish
from flowkit.engine.talking.offers import offers
from flowkit.engine.turn import TurnState
from flowkit.models.requests import Call
from flowkit.state.errors import TooLarge, suggest
from flowkit.state.secrets import SEALED
from flowkit.state.snapshot import Intent, ModelCall, Run, Talk, Task
from flowkit.state.text import shorten, storable


class _Unknown(Exception):
    """It named something that does not exist."""


def admit(turn: TurnState, agent: Agent, talk: Talk, asked: Call) -> bool:
    """Add a call to the last round: with a task if it is to run, or else with its result. False for an unknown name."""
    call = ModelCall(storable(asked.id)[:200], new_id(), shorten(storable(asked.tool), 100))
    earlier = talk.calls
    talk.rounds[-1].calls.append(call)
    try:
        # What looks like a stored secret is not an argument that a model could have.
        readable = asked.arguments is not None and SEALED.encode() not in (text := to_json(asked.arguments))
        if readable:
            call.arguments = within_limits("its arguments", text, turn.app.max_result_size)
        if call.tool not in (known := [offer.name for offer in offers(turn, agent)]):
            raise _Unknown(f"There is no tool {call.tool!r}. {suggest(call.tool, known)}")
        if not readable:
            raise TypeError("the arguments are not a JSON object")
        if call.tool in (TRANSFER, START_FLOW):
            _take_wish(turn, agent, talk, call)
        else:
            _take_call(turn, agent.tools[call.tool], call, earlier)
    except _Unknown as unknown:
        conclude(turn, call, "refused", str(unknown))
        return False
    except Exception as error:  # The author's validators may raise anything, and only some of it is for a model.
        why = str(error) if isinstance(error, TypeError | ValueError | TooLarge) else "its arguments do not fit"
        talk.rounds[-1].original = talk.rounds[-1].original if call.arguments else None
        conclude(turn, call, "refused", f"It was not run: {shorten(why, 1000).rstrip('.')}.")
    return True


def _take_wish(turn: TurnState, agent: Agent, talk: Talk, call: ModelCall) -> None:
    """These leave no tool events: the handoff, or the flow, is their record."""
    what, known = ("to", {*agent.handoffs, HUMAN.value}) if call.tool == TRANSFER else ("flow", set(agent.offered))
    target = call.arguments.get(what)
    if not isinstance(target, str) or target not in known:
        kind = "agent" if call.tool == TRANSFER else "flow"
        raise _Unknown(f"There is no {kind} {target!r:.80} for you to choose. {suggest(str(target)[:80], known)}")
    if call.tool == START_FLOW:
        talk.flow = talk.flow or target
    else:
        reason = shorten(str(call.arguments.get("reason") or "the model asked for it"), 1000)
        wish(talk, Transfer(reason, to=target, cause="model"))
    call.status, call.result = "ok", "Done."


def _take_call(turn: TurnState, offer: ToolFlow, call: ModelCall, earlier: list[ModelCall]) -> None:
    tool, arguments = offer.tool, call.arguments
    if unknown := [name for name in arguments if name not in tool.parameters]:
        raise TypeError(f"it takes no {unknown[0]!r:.60}. {suggest(unknown[0][:60], tool.parameters)}")
    if missing := [name for name, needed in offer.action.parameters().items() if needed and name not in arguments]:
        raise TypeError(f"it needs {', '.join(missing)}")
    typed = typed_arguments(offer, offer.action, arguments)
    if marks.is_absurd(typed):
        raise ValueError("a figure in its arguments is absurdly large or small")
    snapshot, mark = turn.snapshot, marks.mark_of(tool, typed)
    call.effect, call.marks = not tool.read_only, [mark]
    made = [other.result for other in earlier if other.effect and other.status == "ok" and mark in other.marks]
    intents = [task.runs[-1].intent for task in (*snapshot.tasks, *snapshot.calls)]
    may_wait = call.effect or tool.approval
    if made or (call.effect and mark in snapshot.made):
        gave = f" It gave {made[0]}" if made else ""
        conclude(turn, call, "refused", f"This very call was already made, and is not repeated.{gave}")
    elif may_wait and any(intent and intent.mark == mark for intent in intents):
        conclude(turn, call, "refused", "This very call has already been asked for, and is not repeated.")
    elif any(
        intent and intent.tool == tool.name and intent.doubt and marks.may_be_the_same(typed, intent.arguments)
        for intent in intents
    ):
        conclude(turn, call, "refused", "It was not run, as a colleague is checking whether a call like it happened.")
    elif may_wait and len(snapshot.calls) >= MAX_PARKED:
        conclude(turn, call, "refused", "It was not run, as too many calls are already waiting.")
    else:
        call.task = Task([Run(offer.name, "", "", intent=Intent(call.key, tool.name, dict(arguments), mark=mark))])
