"""The `Runtime` class."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import aclosing, asynccontextmanager
from datetime import datetime
from functools import partial
from typing import Any, Self

from anyio import CancelScope

from flowkit.authoring.agent import Agent
from flowkit.authoring.routing import Index, Topic
from flowkit.engine import entries
from flowkit.engine.turn import App
from flowkit.runtime import arguments
from flowkit.runtime.arguments import Customer
from flowkit.runtime.due import DueWork
from flowkit.runtime.jobs import Jobs, no_conversation
from flowkit.runtime.lanes import Lanes, detach, outcome_of
from flowkit.runtime.observers import Observers
from flowkit.runtime.streams import TurnStream, follow, visible
from flowkit.runtime.tenure import snapshot_of
from flowkit.state.errors import InvalidInput, NotFound, NotReady
from flowkit.state.events import Audience, Event
from flowkit.state.interrupts import Interrupt
from flowkit.state.store import Record
from flowkit.state.text import check_count, check_id, check_text
from flowkit.state.views import Conversation, Handoff, Turn, status_of, values_of
from flowkit.stores import DEFAULT_URL, store_for
from flowkit.understanding.lexical import LexicalRouter


class Runtime:
    """Runs conversations for agents, on a store. Open it with `async with`.

    With no agent it can still read, resume, stop and forget. Closing it waits for the turns that it has accepted.
    """

    def __init__(
        self,
        agents: Agent | Iterable[Agent] | None = None,
        *,
        store: str = DEFAULT_URL,
        clock: Callable[[], datetime] | None = None,
        deps: Any = None,
        on_event: Callable[[Event], object] | None = None,
        max_steps: int = 100,
        max_message_length: int = 32_000,
        max_queued: int = 100,
        max_result_size: int = 256_000,
    ) -> None:
        arguments.check_callable("on_event", on_event)
        self._indexes: dict[str, Index] = {}
        self._app = App(
            agents=arguments.agents_by_name(agents),
            indexes=self._indexes,
            clock=arguments.checked_clock(clock),
            deps=deps,
            max_steps=check_count("max_steps", max_steps, 1),
            max_result_size=check_count("max_result_size", max_result_size, 1),
        )
        self._max_message_length = check_count("max_message_length", max_message_length, 1)
        self._lanes = Lanes(check_count("max_queued", max_queued, 0))
        self._observers = Observers(on_event)
        self._use_store(store)
        self._open = False

    def _use_store(self, url: str) -> None:
        """Also for the command line, whose --store overrides that of an app."""
        self._store_url = url
        self._store = store_for(url)
        self._jobs = Jobs(self._app, self._store, self._lanes, self._observers)
        self._due = DueWork(self._store, self._app.clock, self._jobs.due)

    async def __aenter__(self) -> Self:
        if self._open:
            raise NotReady("this runtime is already open. Open it once, and share it.")
        self._app.clock()
        for agent in self._app.agents.values():
            topics = {name: Topic(flow.examples, flow.description) for name, flow in agent.offered.items()}
            self._indexes[agent.name] = await (agent.router or LexicalRouter()).index(topics)
        await self._store.open()
        self._open = True
        if self._app.agents:
            self._due.start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._open = False
        self._due.stop()
        # A cancel scope around the host would otherwise cut off running turns at the first await.
        with CancelScope(shield=True):
            try:
                await self._lanes.drain()
                await self._observers.close()
            finally:
                await self._store.close()

    async def send(
        self,
        conversation_id: str,
        text: str,
        *,
        message_id: str | None = None,
        user_id: str | None = None,
        locale: str | None = None,
        timezone: str | None = None,
    ) -> Turn:
        """Run the turn for a customer's message. A repeated `message_id` gets the first turn's result."""
        task = self._message(conversation_id, text, message_id, Customer(user_id, locale, timezone))
        return await outcome_of(task, conversation_id)

    @asynccontextmanager
    async def stream(
        self,
        conversation_id: str,
        text: str,
        *,
        message_id: str | None = None,
        user_id: str | None = None,
        locale: str | None = None,
        timezone: str | None = None,
        audience: Audience | None = None,
    ) -> AsyncIterator[AsyncIterator[Event]]:
        """Like `send`, with the events as they happen. The last is `done`. Leaving early does not stop the turn."""
        arguments.check_audience(audience)
        events = TurnStream(audience)
        task = self._message(conversation_id, text, message_id, Customer(user_id, locale, timezone), events.push)
        try:
            await events.begin(task)
            yield events
        finally:
            if not task.done():
                detach(task, conversation_id)

    async def start(
        self,
        conversation_id: str,
        flow_name: str,
        *,
        values: Mapping[str, Any] | None = None,
        user_id: str | None = None,
        locale: str | None = None,
        timezone: str | None = None,
    ) -> Turn:
        """Begin a flow with no customer message. `values` are its inputs, and answers that need not be asked for."""
        self._check(conversation_id, needs_agent=True)
        check_id("flow name", flow_name)
        given = arguments.checked_values(values, self._app.max_result_size)
        entry = partial(entries.start, flow_name=flow_name, values=given)
        task = self._jobs.start(conversation_id, entry, Customer(user_id, locale, timezone))
        return await outcome_of(task, conversation_id)

    async def resume(
        self,
        conversation_id: str,
        *,
        summary: str | None = None,
        continue_flow: bool = False,
        values: Mapping[str, Any] | None = None,
        by: str | None = None,
    ) -> Turn:
        """Give a held conversation back to the bot: clean, or with `continue_flow` from where its flow stopped."""
        self._check(conversation_id)
        if values and not continue_flow:
            raise InvalidInput("values are for a flow that goes on. Continue the flow, or leave them out.")
        entry = partial(
            entries.resume,
            summary=None if summary is None else check_text("summary", summary, self._max_message_length),
            continue_flow=bool(continue_flow),
            values=arguments.checked_values(values, self._app.max_result_size),
            by=None if by is None else check_id("operator's name", by),
        )
        return await outcome_of(self._jobs.staff(conversation_id, entry), conversation_id)

    async def inbox(self, *, after: str | None = None, limit: int = 100) -> list[Interrupt]:
        """What waits on staff, oldest first. For the next page, pass the id of the last item as `after`."""
        self._check_open()
        if after is not None and await self._store.interrupt(check_id("interrupt id", after)) is None:
            raise NotFound(f"there is no interrupt {after!r} to page from. Start again without `after`.")
        return await self._store.inbox(after, check_count("limit", limit, 1, 10_000))

    async def conversation(self, conversation_id: str) -> Conversation:
        record = await self._load(conversation_id)
        snapshot = snapshot_of(record, conversation_id, self._store)
        task = snapshot.task or next(reversed(snapshot.tasks), None)
        transfers = [event for event in await self._store.handoffs(conversation_id) if event.seq <= record.seq]
        return Conversation(
            id=conversation_id,
            status=status_of(record.interrupts),
            agent=snapshot.agent,
            user_id=snapshot.user_id,
            flow=task.runs[-1].flow if task else None,
            node=task.runs[-1].node if task else None,
            values=values_of(task),
            interrupts=list(record.interrupts),
            handoffs=[Handoff(**{k: e.data[k] for k in ("source", "target", "reason")}, at=e.at) for e in transfers],
        )

    async def events(self, conversation_id: str, *, after: int = 0, audience: Audience | None = None) -> list[Event]:
        """The stored events whose `seq` is above `after`."""
        arguments.check_audience(audience)
        await self._load(conversation_id)
        events = await self._store.events(conversation_id, check_count("after", after, 0))
        return [event for event in events if visible(event, audience)]

    async def watch(
        self, conversation_id: str, *, after: int = 0, audience: Audience | None = None
    ) -> AsyncIterator[Event]:
        """Like `events`, then followed live, whichever process adds them. The conversation need not exist yet."""
        self._check(conversation_id)
        arguments.check_audience(audience)
        check_count("after", after, 0)
        async with aclosing(follow(self._store, self._observers, conversation_id, after, lambda: self._open)) as events:
            async for event in events:
                if visible(event, audience):
                    yield event

    async def stop(self, conversation_id: str) -> bool:
        """Halt the running turn before its next node, in any process. False if no turn was running."""
        self._check(conversation_id)
        if self._lanes.stop(conversation_id):
            return True
        if await self._store.request_stop(conversation_id):
            self._lanes.stop(conversation_id)  # A turn of this process may have begun meanwhile.
            return True
        await self._load(conversation_id)
        return False

    async def forget(self, conversation_id: str) -> None:
        """Erase a conversation, once its running turn has ended."""
        self._check(conversation_id)
        await outcome_of(self._jobs.forget(conversation_id), conversation_id)

    async def run_due(self) -> None:
        """Do what is due now, and return when it is done. An open runtime also does this by itself."""
        self._check_open()
        if self._app.agents:
            await self._due.run()

    def _message(
        self,
        conversation_id: str,
        text: str,
        message_id: str | None,
        customer: Customer,
        listener: Callable[[Event], None] | None = None,
    ) -> asyncio.Task[Turn]:
        self._check(conversation_id, needs_agent=True)
        if message_id is not None:
            check_id("message id", message_id)
        text = check_text("message", text, self._max_message_length)
        return self._jobs.message(conversation_id, text, message_id, customer, listener)

    async def _load(self, conversation_id: str) -> Record:
        self._check(conversation_id)
        if (record := await self._store.load(conversation_id)) is None:
            raise no_conversation(conversation_id, self._store)
        return record

    def _check(self, conversation_id: str, *, needs_agent: bool = False) -> None:
        self._check_open()
        check_id("conversation id", conversation_id)
        if needs_agent and not self._app.agents:
            raise NotReady("this runtime has no agent to run flows with. Pass one, as in Runtime(agent, store=…).")

    def _check_open(self) -> None:
        if not self._open:
            raise NotReady("this runtime is not open. Use it inside `async with Runtime(…) as runtime:`.")
