import inspect
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import create_model

from flowkit import Agent, FlowkitError, Runtime

MONDAY = datetime(2025, 3, 3, 10, 0, tzinfo=UTC)
_AGENT_OPTIONS = set(inspect.signature(Agent).parameters)


def model(**fields):
    """A pydantic model. A field is a type, or a type and a default."""
    return create_model("Form", **{name: f if isinstance(f, tuple) else (f, ...) for name, f in fields.items()})


@contextmanager
def refused(code, match=None):
    with pytest.raises(FlowkitError, match=match) as refusal:
        yield
    assert refusal.value.code == code


def of_type(events, kind):
    return [event for event in events if event.type == kind]


class Chat:
    """One conversation, whose runtime can be restarted under it."""

    id = "c1"

    def __init__(self, url, flows, options):
        self.url, self.flows, self.options, self.now = url, flows, options, MONDAY

        self.delivered = []

    async def deliver(self, delivery):
        self.delivered.append(delivery)

    async def told(self, audience="customer"):
        """What has gone out through `deliver`, once all that is due is done."""
        await self.runtime.run_due()
        return [delivery.text for delivery in self.delivered if delivery.audience == audience]

    async def wait(self, **duration):
        self.now += timedelta(**duration)
        await self.runtime.run_due()

    async def answer(self, verdict, **options):
        """Answers the one interrupt that a flow is waiting on."""
        [item] = [item for item in (await self.state()).interrupts if item.kind != "handoff"]
        return await self.runtime.answer(item.id, verdict, **options)

    def desk(self):
        """A runtime with the store alone."""
        return Runtime(store=self.url, clock=lambda: self.now)

    async def open(self):
        options = {"clock": lambda: self.now, "deliver": self.deliver, **self.options}
        agent = Agent("support", flows=self.flows, **{k: options.pop(k) for k in _AGENT_OPTIONS if k in options})
        self.runtime = await Runtime([agent, *options.pop("team", ())], store=self.url, **options).__aenter__()

    async def close(self):
        await self.runtime.__aexit__(None, None, None)

    async def restart(self, *flows):
        await self.close()
        self.flows = flows or self.flows
        await self.open()

    async def send(self, *texts, **options):
        """Gives the last turn."""
        for text in texts:
            turn = await self.runtime.send(self.id, text, **options)
        return turn

    async def say(self, *texts, **options):
        return (await self.send(*texts, **options)).text

    async def stream(self, text, **options):
        async with self.runtime.stream(self.id, text, **options) as events:
            return [event async for event in events]

    async def start(self, flow=None, **options):
        return await self.runtime.start(self.id, flow or self.flows[0].name, **options)

    async def resume(self, **options):
        return await self.runtime.resume(self.id, **options)

    async def state(self):
        return await self.runtime.conversation(self.id)

    async def values(self):
        return (await self.state()).values

    async def events(self, kind=None):
        events = await self.runtime.events(self.id)
        return of_type(events, kind) if kind else events

    async def transcript(self):
        lines = (f"{event.role}: {event.text}" for event in await self.events("message"))
        return "\n".join(lines)
