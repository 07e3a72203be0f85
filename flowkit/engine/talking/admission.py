"""Checking the calls that a model asks for, before any of them runs."""

from pydantic_core import to_json

from flowkit.authoring.agent import Agent
from flowkit.authoring.nodes import HUMAN
from flowkit.authoring.offers import START_FLOW, TRANSFER, ToolFlow
from flowkit.authoring.shapes import within_limits
from flowkit.engine.calls import new_id
from flowkit.engine.namespace import typed_arguments
from flowkit.engine.talking.calls import conclude, wish
from flowkit.engine.talking.offers import offers
from flowkit.engine.turn import TurnState
from flowkit.models.requests import Call
from flowkit.state.errors import TooLarge, suggest
from flowkit.state.snapshot import Intent, ModelCall, Run, Talk, Task, Wish
from flowkit.state.text import shorten, storable


class _Unknown(Exception):
    """It named something that does not exist."""


def admit(turn: TurnState, agent: Agent, talk: Talk, asked: Call) -> bool:
    """Add a call to the last round: with a task if it is to run, or else with its result. False for an unknown name."""
    call = ModelCall(storable(asked.id)[:200], new_id(), shorten(storable(asked.tool), 100))
    earlier = talk.calls
    talk.rounds[-1].calls.append(call)
    try:
        if asked.arguments is not None:
            call.arguments = within_limits("its arguments", to_json(asked.arguments), turn.app.max_result_size)
        if call.tool not in (known := [offer.name for offer in offers(turn, agent)]):
            raise _Unknown(f"There is no tool {call.tool!r}. {suggest(call.tool, known)}")
        if asked.arguments is None:
            raise TypeError("the arguments are not a JSON object")
        if call.tool in (TRANSFER, START_FLOW):
            _take_wish(turn, agent, talk, call)
        else:
            _take_call(turn, agent.tools[call.tool], call, earlier)
    except _Unknown as unknown:
        conclude(turn, call, "refused", str(unknown))
        return False
    except (TypeError, ValueError, TooLarge) as error:
        talk.rounds[-1].original = talk.rounds[-1].original if call.arguments else None
        conclude(turn, call, "refused", f"It was not run: {shorten(str(error), 1000).rstrip('.')}.")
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
        wish(talk, Wish(reason, target))
    call.status, call.result = "ok", "Done."


def _take_call(turn: TurnState, offer: ToolFlow, call: ModelCall, earlier: list[ModelCall]) -> None:
    tool, arguments = offer.tool, call.arguments
    if unknown := [name for name in arguments if name not in tool.parameters]:
        raise TypeError(f"it takes no {unknown[0]!r:.60}. {suggest(unknown[0][:60], tool.parameters)}")
    if missing := [name for name, needed in offer.action.parameters().items() if needed and name not in arguments]:
        raise TypeError(f"it needs {', '.join(missing)}")
    call.effect = not tool.read_only
    typed = typed_arguments(offer, offer.action, arguments)

    def same(name: str, theirs: dict[str, object]) -> bool:
        """By value, as "40" and 40.0 are one amount, and a default is one whether given or not."""
        defaults = {key: parameter.default for key, parameter in tool.parameters.items()}
        try:
            known = name == tool.name and theirs.keys() <= defaults.keys()
            return known and defaults | typed_arguments(offer, offer.action, theirs) == defaults | typed
        except TypeError:
            return False

    made = [other for other in earlier if other.effect and other.status == "ok" and same(other.tool, other.arguments)]
    open_ = [task.runs[-1].intent for task in (*turn.snapshot.tasks, *turn.snapshot.calls)]
    if made:
        conclude(
            turn, call, "refused", f"This very call was already made, and is not repeated. It gave {made[0].result}"
        )
    elif (call.effect or tool.approval) and any(intent and same(intent.tool, intent.arguments) for intent in open_):
        conclude(turn, call, "refused", "This very call has already been asked for, and is not repeated.")
    else:
        intent = Intent(call.key, tool.name, dict(arguments))
        call.task = Task([Run(offer.name, "", "", intent=intent)])
