"""The reply node: a template, or a model's words for a prompt."""

from flowkit.authoring.nodes import Reply
from flowkit.authoring.shapes import digest
from flowkit.engine.prompts.builder import load_history, persona, setting
from flowkit.engine.prompts.request import request
from flowkit.engine.prompts.streaming import ReplyStream
from flowkit.engine.runs.history import reuse
from flowkit.engine.runs.values import render
from flowkit.engine.tools import guards
from flowkit.engine.turn.outcomes import (
    Continue,
    Goto,
    Outcome,
    Transfer,
)
from flowkit.engine.turn.state import TurnState
from flowkit.models.requests import ChatMessage, Prompt
from flowkit.state.snapshot import Run, Step


async def reply(turn: TurnState, run: Run, node: Reply) -> Outcome:
    text, prompt = (render(turn, run, part) if part else "" for part in (node.template, node.prompt_template))
    done = Goto(turn.flow_of(run).after(node), Step(node.name, said := digest([text, prompt] if prompt else text)))
    if reuse(run, node.name, said):
        return done
    if prompt and (screened := await _phrase(turn, run, prompt)):
        if screened.passed:
            return done
        if screened.transfer or not text:
            return guards.hold_back(turn, screened)
    if turn.stopped:
        return Continue()
    if not node.template and prompt:
        turn.log.note(f"The model was to say this, and the customer has not heard it: {prompt}", node=node.name)
        text = turn.phrase("cannot_phrase")
    if isinstance(vetted := await guards.check_output(turn, text), Transfer):
        return vetted
    turn.reply.say(vetted)
    return done


async def _phrase(turn: TurnState, run: Run, prompt: str) -> guards.Screened | None:
    """None if the model gave nothing."""
    agent = next(one for one in (turn.agent, *turn.app.agents.values()) if run.flow in one.catalog)
    if agent.model is None:
        return None
    past, stream = await load_history(turn), ReplyStream(turn)
    task = ChatMessage(
        "system", f"Write your next message to the customer now, and nothing else. It is to do this: {prompt}"
    )

    def make(compact: bool) -> Prompt:
        return Prompt("reply", [*past.messages(persona(agent), compact=compact, facts=[setting(turn)]), task])

    response = await request(turn, turn.app.models[agent.name], make, stream)
    return await stream.say(response.text) if response else None
