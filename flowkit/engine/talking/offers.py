"""What a model is offered in free talk: the agent's tools, and flowkit's own two."""

from typing import Any

from flowkit.authoring.agent import Agent
from flowkit.authoring.nodes import HUMAN
from flowkit.authoring.offers import START_FLOW, TRANSFER
from flowkit.authoring.shapes import closed_object
from flowkit.engine.turn import TurnState
from flowkit.models.requests import Offer


def offers(turn: TurnState, agent: Agent) -> list[Offer]:
    """None for an agent with only instructions, whose model may not be able to call tools at all."""
    if not (agent.tools or agent.handoffs):
        return []
    made = [Offer(name, tool.description, tool.schema) for name, tool in agent.tools.items()]
    others = {name: turn.app.agents[name].description or name for name in agent.handoffs if name != HUMAN}
    others[HUMAN.value] = "A person on the team, when the customer wants one or nothing else can help."
    about = "Pass the conversation on. Call this without a word to the customer: they are told if need be."
    reason = {"type": "string", "description": "What the receiver needs to know."}
    made.append(_choice(TRANSFER, about, "to", others, reason=reason))
    if agent.offered:
        about = "Start a process, which asks its own questions. Call this without a word to the customer."
        made.append(_choice(START_FLOW, about, "flow", {name: flow.label for name, flow in agent.offered.items()}))
    return made


def _choice(name: str, about: str, parameter: str, options: dict[str, str], **more: Any) -> Offer:
    properties = {parameter: {"type": "string", "enum": list(options)}, **more}
    schema = closed_object(properties, properties)
    return Offer(name, "\n".join([about, *(f"- {key}: {text}" for key, text in options.items())]), schema)
