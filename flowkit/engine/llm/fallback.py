"""The one call in which a model helps to understand a message. Nothing that it writes reaches the customer."""

from flowkit.authoring.nodes import HUMAN
from flowkit.engine.prompts.builder import load_history
from flowkit.engine.prompts.request import request
from flowkit.engine.turn.state import TurnState
from flowkit.models.requests import Prompt
from flowkit.understanding.analysis import Analysis
from flowkit.understanding.commands import Command
from flowkit.understanding.llm.briefing import briefing
from flowkit.understanding.llm.doubts import Doubt
from flowkit.understanding.llm.opinions import Opinion, UnknownTarget

_LINES = 8


async def interpret_with_model(turn: TurnState, analysis: Analysis, doubt: Doubt) -> list[Command] | None:
    """None if no model has given one."""
    agent, situation = turn.agent, analysis.situation
    run = turn.snapshot.run if situation.flow and not situation.waiting else None
    client = turn.app.understanders.get(agent.name)
    if client is None or turn.models.consulted or not (run or situation.flows):
        return None
    turn.models.consulted = True
    agents = {name: turn.app.agents[name].description for name in agent.handoffs if name != HUMAN}
    (system, schema), past = briefing(analysis, doubt, agents), await load_history(turn, summarise=False)

    def make(compact: bool) -> Prompt:
        return Prompt("understand", past.messages(system, compact=compact, most=_LINES), schema=schema)

    if (response := await request(turn, client, make)) is None:
        return None
    place = (turn.flow_of(run), run.node) if run and run.node else None
    try:
        return Opinion(analysis, doubt, place, agents, response.as_object() or {}).commands()
    except UnknownTarget as error:
        turn.log.note(f"{error} A model named it, and was ignored.", for_models=True)
        return None
