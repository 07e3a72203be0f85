"""Asks a model about a message that the rules are unsure of. The customer never sees the model's words."""

from pathlib import Path

from flowkit.authoring.nodes import HUMAN
from flowkit.engine.dialogue.context import ParsedMessage, names_a_flow
from flowkit.engine.llm import knowledge
from flowkit.engine.prompts.builder import load_history
from flowkit.engine.prompts.request import request
from flowkit.engine.turn.outcomes import Outcome
from flowkit.engine.turn.state import TurnState
from flowkit.models.requests import Prompt
from flowkit.understanding.analysis import Analysis
from flowkit.understanding.commands import Answer, Command, SideQuestion
from flowkit.understanding.llm.briefing import briefing
from flowkit.understanding.llm.doubts import Doubt, doubt_about
from flowkit.understanding.llm.opinions import Opinion, UnknownTarget

_LINES = 8


async def settle_doubt(turn: TurnState, parsed: ParsedMessage) -> list[Command] | Outcome:
    """Return the commands to apply, or an outcome if the help pages have plainly answered a general question."""
    agent, commands, analysis = turn.agent, parsed.commands, parsed.analysis
    doubt = await doubt_about(analysis, parsed.ranking)
    if agent.talks and commands == [Answer(True)] and not (turn.snapshot.task or turn.snapshot.clarification):
        doubt = Doubt(commands, True)  # The model may have offered to start a flow.
    if doubt is None:
        return commands
    plain = doubt.open and analysis.asks_in_general and isinstance(agent.knowledge, Path)
    if plain and (outcome := await knowledge.answer(turn, sure=True)):
        return outcome
    if (opinion := await _ask_model(turn, analysis, doubt)) is not None:
        return opinion
    may_be_a_question = doubt.open and analysis.asks and names_a_flow(commands) and len(commands) == 1
    return [SideQuestion()] if may_be_a_question else commands


async def _ask_model(turn: TurnState, analysis: Analysis, doubt: Doubt) -> list[Command] | None:
    """Return a model's commands for the message, or None if there are none. A turn asks at most once."""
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
