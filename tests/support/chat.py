from datetime import UTC, datetime

from pydantic import create_model

from flowkit import Agent, Runtime

MONDAY = datetime(2025, 3, 3, 10, 0, tzinfo=UTC)
_AGENT_OPTIONS = ("locale", "timezone", "phrases", "router")


def model(**fields):
    """A pydantic model. A field is a type, or a type and a default."""
    return create_model("Form", **{name: f if isinstance(f, tuple) else (f, ...) for name, f in fields.items()})


def of_type(events, kind):
    return [event for event in events if event.type == kind]


class Chat:
    """One conversation, whose runtime can be restarted under it."""

    id = "c1"

    def __init__(self, url, flows, options):
        self.url, self.flows, self.options, self.now = url, flows, options, MONDAY

    async def open(self):
        options = {"clock": lambda: self.now, **self.options}
        agent = Agent("support", flows=self.flows, **{k: options.pop(k) for k in _AGENT_OPTIONS if k in options})
        self.runtime = await Runtime(agent, store=self.url, **options).__aenter__()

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
