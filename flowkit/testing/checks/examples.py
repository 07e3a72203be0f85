"""Finds the examples of one flow that the agent's router would confuse with another flow."""

from dataclasses import replace

from flowkit.authoring.agent import Agent
from flowkit.authoring.locales import parse_locale
from flowkit.authoring.shapes import describe
from flowkit.testing.checks.findings import Finding, find_literal
from flowkit.understanding.routing.lexical import LexicalRouter
from flowkit.understanding.routing.route import topics_of
from flowkit.understanding.text.message import Message

_MAX_ROUNDS = 23
"""Each round leaves an example out and indexes the flows again. With more examples than this, it leaves out several."""


async def confusable_examples(agent: Agent) -> list[Finding]:
    if len(agent.offered) < 2:
        return []
    try:
        return await _confusable(agent)
    except Exception as error:  # The router may be the author's own, or may lack its extra or its model.
        message = f"the examples of agent {agent.name!r} were not checked, as its router failed: {describe(error)}"
        place = next(iter(agent.offered.values())).place
        return [Finding("not_checked", place, message, "Run this where the router works.")]


async def _confusable(agent: Agent) -> list[Finding]:
    router, locale, topics = agent.router or LexicalRouter(), parse_locale(agent.locale), topics_of(agent.offered)
    examples = list(dict.fromkeys((name, text) for name, topic in topics.items() for text in topic.examples))
    found: dict[tuple[str, str], Finding] = {}

    def report(name: str, text: str, message: str, *, error: bool) -> None:
        fix = "Reword it to say what sets this flow apart, or keep it in one flow only."
        place = find_literal(agent.offered[name].place, text)
        found.setdefault((name, text), Finding("confusable_examples", place, message, fix, error, name))

    index = await router.index(topics)
    for name, text in examples:
        flows = (await index.route(Message(text, locale))).flows
        if rival := next((other for other in flows if other != name), None):
            outcome = f"fits flow {rival!r} as well, so the bot has to ask which" if len(flows) > 1 else None
            report(name, text, f"its example {text!r} {outcome or f'starts flow {rival!r}'}.", error=True)
    # A router knows the examples that it has indexed. One that is left out acts as a customer's new wording.
    for first in range(min(len(examples), _MAX_ROUNDS)):
        hidden = examples[first::_MAX_ROUNDS]
        rest = {
            name: replace(topic, examples=tuple(text for text in topic.examples if (name, text) not in hidden))
            for name, topic in topics.items()
        }
        index = await router.index({name: topic for name, topic in rest.items() if topic.examples})
        for name, text in hidden:
            route = await index.route(Message(text, locale))
            if route.strong and route.flows and name not in route.flows:
                message = f"its example {text!r} is closer to flow {route.flows[0]!r} than to its other examples."
                report(name, text, message, error=False)
    return list(found.values())
