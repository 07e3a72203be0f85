"""Answers questions from an agent's knowledge, and names the source."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from anyio import to_thread

from flowkit.authoring.hooks import Passage
from flowkit.authoring.shapes import closed_object
from flowkit.authoring.tools import Tool
from flowkit.engine.dialogue.apply import ask_again
from flowkit.engine.flows.nodes import FIGURE
from flowkit.engine.prompts.builder import load_history, persona, setting
from flowkit.engine.prompts.request import request
from flowkit.engine.tools import guards
from flowkit.engine.tools.invocation import run_hook
from flowkit.engine.turn import metrics
from flowkit.engine.turn.outcomes import Outcome, Transfer, Wait
from flowkit.engine.turn.state import TurnState, raise_if_store_failed
from flowkit.models import tracing
from flowkit.models.requests import Prompt
from flowkit.state.text import brief, shorten, storable
from flowkit.understanding.intents.cues import content_stems
from flowkit.understanding.text.negation import is_negative

_MOST_PASSAGES, _LONGEST_PASSAGE = 3, 2_000
_LEAST_SHARED = 0.5
_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n")
_TASK = (
    "Answer the customer's last message from the numbered passages alone, in one to three sentences, and ask nothing. "
    'Give one JSON object: {"passage": the number of the passage that answers it, or 0 if none does, "answer": …}'
)


async def answer(turn: TurnState, *, sure: bool) -> Outcome | None:
    """Answer the message, and ask the open question again. Return None if nothing answers it."""
    told = await tell(turn, turn.message.text, sure=sure)
    if isinstance(told, Transfer) or turn.stopped:
        return told if isinstance(told, Transfer) else Wait()
    return ask_again(turn) if told else None


async def tell(turn: TurnState, question: str | None, *, sure: bool) -> bool | Transfer:
    """Say the answer to a question, and return True if there was one. Return a transfer if a guard asks for one.

    With `sure`, only a close match is used. Otherwise a model may also choose among loose matches.
    """
    client = turn.app.models.get(turn.agent.name)
    if not (passages := await _retrieve(turn, question, sure=sure or client is None or client in turn.models.down)):
        return False
    chosen = await _choose(turn, passages) if client else None
    if chosen is None and not turn.stopped:  # Without a usable answer from a model, the best passage is quoted.
        chosen = [(passage, passage.text) for passage in await _retrieve(turn, question, sure=True)]
    if not chosen:
        return False
    passage, text = chosen[0]
    if not (screened := await guards.screen_output(turn, with_source(turn, text, passage))).passed:
        return guards.refuse(turn, screened) or True
    turn.reply.say(screened.text)
    if turn.snapshot.task is None:
        metrics.resolved(turn)
    return True


async def passages_for_agent_loop(turn: TurnState) -> list[Passage]:
    """Return passages for the message. If there are none, as for "and to London?", add the message before it."""
    if (found := await _retrieve(turn, turn.message.text, sure=False)) or not isinstance(turn.agent.knowledge, Path):
        return found
    said = [line.text for line in (await load_history(turn)).lines if line.role == "customer"]
    return await _retrieve(turn, " ".join(said[-2:]), sure=False) if len(said) > 1 else []


async def _retrieve(turn: TurnState, query: str | None, *, sure: bool) -> list[Passage]:
    agent = turn.agent
    if agent.knowledge is None or not query:
        return []
    if agent.name in turn.models.retrieved:
        return turn.models.retrieved[agent.name]
    attributes = {"gen_ai.operation.name": "retrieval", "gen_ai.data_source.id": agent.name}
    with tracing.span(f"retrieval {agent.name}", attributes):
        if not isinstance(agent.knowledge, Tool):
            # This runs on a thread, because the first search in a language builds its index.
            library = turn.app.libraries[agent.name]
            return await to_thread.run_sync(partial(library.search, query, turn.locale, sure=sure))
        turn.models.retrieved[agent.name] = await _from_retriever(turn, agent.knowledge, query)
        return turn.models.retrieved[agent.name]


def listing(passages: Sequence[Passage], *, compact: bool) -> str:
    shown = enumerate(passages[: 1 if compact else _MOST_PASSAGES], 1)
    return "\n".join(
        f"Passage {number}, from {brief(p.source)}: {brief(p.text, 2 * _LONGEST_PASSAGE)}" for number, p in shown
    )


def basis(turn: TurnState, text: str, passages: Sequence[Passage]) -> Passage | None:
    """Return the passage that a model's text is based on, or None if no passage supports the text.

    The passage must have at least half of the text's new words, and agree with it about any "not". Every number in the
    text must be in the passages or in the customer's message.
    """

    def terms(words: str) -> frozenset[str]:
        return content_stems(words, turn.locale)

    asked = turn.message.text or ""
    figures = set(FIGURE.findall(" ".join([asked, *(f"{passage.source} {passage.text}" for passage in passages)])))
    said = terms(text) - terms(asked) or terms(text)
    shares = [len(said & terms(f"{passage.source} {passage.text}")) / len(said) for passage in passages if said]
    if not shares or max(shares) < _LEAST_SHARED or not figures.issuperset(FIGURE.findall(text)):
        return None
    passage = passages[shares.index(max(shares))]
    nearest = max(_SENTENCE.split(passage.text), key=lambda sentence: len(terms(sentence) & terms(text)))
    return passage if is_negative(nearest, turn.locale.language) == is_negative(text, turn.locale.language) else None


async def misquoted(turn: TurnState, text: str, passages: Sequence[Passage]) -> Passage | None:
    """Return the passage that a model's text is based on, if the text has a number that the model was never given."""
    past = await load_history(turn, summarise=False)
    given = [turn.agent.instructions, turn.snapshot.seen.summary, str(past.memory), *(line.text for line in past.lines)]
    known = set(FIGURE.findall(" ".join([*given, *(passage.text for passage in passages)])))
    if known.issuperset(FIGURE.findall(text)):
        return None
    passage = basis(turn, FIGURE.sub("", text), passages)
    return passage if passage and FIGURE.search(passage.text) else None


def with_source(turn: TurnState, text: str, passage: Passage | None) -> str:
    return f"{text}\n{turn.phrase('source', source=passage.source)}" if passage else text


async def _choose(turn: TurnState, passages: Sequence[Passage]) -> list[tuple[Passage, str]] | None:
    """Have the model pick a passage and word an answer. Return [] if none answers, and None if the model was no use."""
    past, numbers = await load_history(turn, summarise=False), list(range(len(passages) + 1))
    properties = {"passage": {"type": "integer", "enum": numbers}, "answer": {"type": "string"}}
    schema = closed_object(properties, properties)

    def make(compact: bool) -> Prompt:
        facts, system = [setting(turn), listing(passages, compact=compact)], f"{persona(turn.agent)}\n\n{_TASK}"
        return Prompt("answer", past.messages(system, compact=compact, facts=facts, most=4), schema=schema)

    response = await request(turn, turn.app.models[turn.agent.name], make)
    given = (response.as_object() if response else None) or {}
    number, text = given.get("passage"), given.get("answer")
    if type(number) is not int or number not in numbers:
        return None
    if number == 0:
        turn.models.retrieved[turn.agent.name] = []  # The model is not asked about the same passages again.
        return []
    text = storable(text).strip() if isinstance(text, str) else ""
    # If the answer strays from its passage, `tell` quotes a closely matching passage instead.
    return [(passages[number - 1], text)] if basis(turn, text, passages[number - 1 : number]) else None


async def _from_retriever(turn: TurnState, retriever: Tool[..., object], query: str) -> list[Passage]:
    try:
        found, _ = await run_hook(turn, retriever, query)
        if not isinstance(found, Iterable):
            found = [] if found is None else [found]
        listed = list(islice(found, _MOST_PASSAGES))
        if not all(isinstance(passage, Passage) for passage in listed):
            raise TypeError("a retriever must return a list of Passage(text, source)")
        return [
            Passage(shorten(p.text.strip(), _LONGEST_PASSAGE), shorten(p.source, 200)) for p in listed if p.text.strip()
        ]
    except Exception as error:
        raise_if_store_failed(error)
        turn.log.error(error, tool=retriever.name)
        return []
