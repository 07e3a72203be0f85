"""Lists the tools that a model may call, and checks the calls that it asks for before any of them runs."""

from typing import Any

from pydantic_core import to_json

from flowkit.authoring.agent import Agent
from flowkit.authoring.nodes import HUMAN
from flowkit.authoring.shapes import closed_object, within_limits
from flowkit.authoring.tool_flows import START_FLOW, TRANSFER, ToolFlow
from flowkit.engine.dialogue.tasks import MAX_PARKED
from flowkit.engine.llm.tool_calls import conclude, request_transfer
from flowkit.engine.runs.values import typed_arguments
from flowkit.engine.tools import fingerprints
from flowkit.engine.tools.journal import new_id
from flowkit.engine.turn.outcomes import Transfer
from flowkit.engine.turn.state import TurnState
from flowkit.models.requests import ToolCall, ToolDefinition
from flowkit.state.errors import TooLarge, suggest
from flowkit.state.secrets import SEALED
from flowkit.state.snapshot import AgentRun, Intent, ModelCall, Run, Task
from flowkit.state.text import shorten, storable


class _Unknown(Exception):
    """The model has named a tool, an agent or a flow that does not exist."""


def admit(turn: TurnState, agent_run: AgentRun, asked: ToolCall) -> bool:
    """Check a call that the model has asked for, and add it to the last round with a task to run it or with a result.

    Return False if it names a tool, an agent or a flow that does not exist.
    """
    call = ModelCall(storable(asked.id)[:200], new_id(), shorten(storable(asked.tool), 100))
    earlier = agent_run.calls
    agent_run.rounds[-1].calls.append(call)
    try:
        # A model never sees an encrypted secret, so arguments that look like one are refused.
        readable = asked.arguments is not None and SEALED.encode() not in (text := to_json(asked.arguments))
        if readable:
            call.arguments = within_limits("its arguments", text, turn.app.max_result_size)
        if call.tool not in (known := [offer.name for offer in offers(turn)]):
            raise _Unknown(f"There is no tool {call.tool!r}. {suggest(call.tool, known)}")
        if not readable:
            raise TypeError("the arguments are not a JSON object")
        if call.tool in (TRANSFER, START_FLOW):
            _take_transfer_or_flow(turn.agent, agent_run, call)
        else:
            _take_call(turn, turn.agent.tools[call.tool], call, earlier)
    except _Unknown as unknown:
        conclude(turn, call, "refused", str(unknown))
        return False
    except Exception as error:  # The author's validators may raise anything, and only some of it is for a model.
        why = str(error) if isinstance(error, TypeError | ValueError | TooLarge) else "its arguments do not fit"
        agent_run.rounds[-1].original = agent_run.rounds[-1].original if call.arguments else None
        conclude(turn, call, "refused", f"It was not run: {shorten(why, 1000).rstrip('.')}.")
    return True


def _take_transfer_or_flow(agent: Agent, agent_run: AgentRun, call: ModelCall) -> None:
    """Note a call that transfers or starts a flow. No tool events are logged, as the handoff or flow logs its own."""
    what, known = ("to", {*agent.handoffs, HUMAN.value}) if call.tool == TRANSFER else ("flow", set(agent.offered))
    target = call.arguments.get(what)
    if not isinstance(target, str) or target not in known:
        kind = "agent" if call.tool == TRANSFER else "flow"
        raise _Unknown(f"There is no {kind} {target!r:.80} for you to choose. {suggest(str(target)[:80], known)}")
    if call.tool == START_FLOW:
        agent_run.flow = agent_run.flow or target
    else:
        reason = shorten(str(call.arguments.get("reason") or "the model asked for it"), 1000)
        request_transfer(agent_run, Transfer(reason, to=target, cause="model"))
    call.status, call.result = "ok", "Done."


def _take_call(turn: TurnState, offer: ToolFlow, call: ModelCall, earlier: list[ModelCall]) -> None:
    tool, arguments = offer.tool, call.arguments
    if unknown := [name for name in arguments if name not in tool.parameters]:
        raise TypeError(f"it takes no {unknown[0]!r:.60}. {suggest(unknown[0][:60], tool.parameters)}")
    if missing := [name for name, needed in offer.action.parameters().items() if needed and name not in arguments]:
        raise TypeError(f"it needs {', '.join(missing)}")
    typed = typed_arguments(offer, offer.action, arguments)
    if fingerprints.is_absurd(typed):
        raise ValueError("a figure in its arguments is absurdly large or small")
    snapshot, fingerprint = turn.snapshot, fingerprints.fingerprint_of(tool, typed)
    call.effect, call.fingerprints = not tool.read_only, [fingerprint]
    made = [
        other.result for other in earlier if other.effect and other.status == "ok" and fingerprint in other.fingerprints
    ]
    intents = [intent for task in snapshot.tasks_and_calls if (intent := task.runs[-1].intent)]
    in_doubt = [intent for intent in intents if intent.tool == tool.name and intent.unknown_outcome]
    may_wait = call.effect or tool.approval
    if made or (call.effect and fingerprint in snapshot.made):
        gave = f" It gave {made[0]}" if made else ""
        conclude(turn, call, "refused", f"This very call was already made, and is not repeated.{gave}")
    elif may_wait and any(intent.fingerprint == fingerprint for intent in intents):
        conclude(turn, call, "refused", "This very call has already been asked for, and is not repeated.")
    elif any(fingerprints.may_be_the_same(typed, intent.arguments) for intent in in_doubt):
        conclude(turn, call, "refused", "It was not run, as a colleague is checking whether a call like it happened.")
    elif may_wait and len(snapshot.calls) >= MAX_PARKED:
        conclude(turn, call, "refused", "It was not run, as too many calls are already waiting.")
    else:
        intent = Intent(call.key, tool.name, dict(arguments), fingerprint=fingerprint)
        call.task = Task([Run(offer.name, "", "", intent=intent)])


def offers(turn: TurnState) -> list[ToolDefinition]:
    """Return the agent's tools. An agent with only instructions gets none, as its model may be unable to call tools."""
    agent = turn.agent
    if not (agent.tools or agent.handoffs):
        return []
    made = [ToolDefinition(name, tool.description, tool.schema) for name, tool in agent.tools.items()]
    others = {name: turn.app.agents[name].description or name for name in agent.handoffs if name != HUMAN}
    others[HUMAN.value] = "A person on the team, when the customer wants one or nothing else can help."
    about = "Pass the conversation on. Call this without a word to the customer: they are told if need be."
    reason = {"type": "string", "description": "What the receiver needs to know."}
    made.append(_choice(TRANSFER, about, "to", others, reason=reason))
    if agent.offered:
        about = "Start a process, which asks its own questions. Call this without a word to the customer."
        made.append(_choice(START_FLOW, about, "flow", {name: flow.label for name, flow in agent.offered.items()}))
    return made


def _choice(name: str, about: str, parameter: str, options: dict[str, str], **more: Any) -> ToolDefinition:
    properties = {parameter: {"type": "string", "enum": list(options)}, **more}
    schema = closed_object(properties, properties)
    return ToolDefinition(name, "\n".join([about, *(f"- {key}: {text}" for key, text in options.items())]), schema)
