"""Indexes the agents of one runtime and their flows, and checks that they are consistent with each other."""

from collections.abc import Iterable

from flowkit.authoring.agent import Agent
from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import HUMAN
from flowkit.state.errors import FlowError, NotFound, suggest


def agents_by_name(agents: Agent | Iterable[Agent] | None) -> dict[str, Agent]:
    named: dict[str, Agent] = {}
    for agent in agents if isinstance(agents, Iterable) and not isinstance(agents, str) else filter(None, [agents]):
        if not isinstance(agent, Agent):
            raise FlowError(f"{agent!r:.60} is not an agent. Pass Agent('support', flows=[…]), or a list of agents.")
        if named.setdefault(agent.name, agent) is not agent:
            raise FlowError(f"two agents are named {agent.name!r}. Rename one of them.")
    for agent in named.values():
        for target in (target for target in agent.handoffs if target not in (HUMAN, *named)):
            others = named.keys() - {agent.name}
            fix = suggest(target, others) if others else "Pass all the agents, as in Runtime([triage, billing])."
            raise FlowError(f"agent {agent.name!r} hands off to {target!r}, which this runtime does not have. {fix}")
    return named


def catalog_of(agents: Iterable[Agent]) -> dict[str, Flow]:
    """Return the flows that the author wrote, by name. The flows that wrap a model's tools are left out."""
    return {name: flow for agent in agents for name, flow in agent.catalog.items()}


def flow_named(name: str, agents: Iterable[Agent]) -> Flow:
    if name not in (flows := catalog_of(agents)):
        raise NotFound(f"there is no flow {name!r:.200}. {suggest(name[:200], flows)}")
    return flows[name]


def owners_of(flow: Flow, agents: Iterable[Agent]) -> list[str]:
    """Return the names of the agents that have the flow, whether directly or as a sub-flow."""
    return [agent.name for agent in agents if flow.name in agent.catalog]


def flows_by_name(agents: Iterable[Agent]) -> dict[str, Flow]:
    """Return all flows, including tool flows. Names must be unique, so that any agent can resume a waiting flow."""
    flows: dict[str, Flow] = {}
    for agent in agents:
        for flow in (*agent.catalog.values(), *agent.tools.values()):
            if flows.setdefault(flow.name, flow) is not flow:
                raise FlowError(
                    f"agent {agent.name!r} and another have different flows named {flow.name!r}. "
                    "Rename one of them, or give both the same Flow object."
                )
    return flows
