"""The turn in progress: the conversation that it is changing, and all that it has said and recorded so far."""

import secrets
import traceback
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, Literal, Protocol

from flowkit.authoring.agent import Agent, parse_timezone
from flowkit.authoring.flow import Flow
from flowkit.authoring.knowledge import Passage
from flowkit.authoring.locales import Locale, parse_locale
from flowkit.authoring.regions import Todays, todays_in
from flowkit.authoring.shapes import describe
from flowkit.authoring.tools import Tool
from flowkit.authoring.translations import Glossary
from flowkit.engine.turn.app import App
from flowkit.models import tracing
from flowkit.models.requests import Client
from flowkit.state.deliveries import Delivery
from flowkit.state.events import Audience, Event
from flowkit.state.interrupts import Interrupt
from flowkit.state.overview import Metric
from flowkit.state.secrets import masked, scrub
from flowkit.state.snapshot import Question, Run, Snapshot
from flowkit.state.store import Store
from flowkit.state.text import shorten, storable
from flowkit.state.views import Status, hold_of, question_id, status_of


class Journal(Protocol):
    """What the runtime does for a turn."""

    @property
    def store(self) -> Store: ...

    async def checkpoint(self, turn: "TurnState") -> None:
        """Store the turn so far, in such a way that any process can finish it."""

    async def stop_requested(self) -> bool: ...

    async def last_messages(self, count: int) -> list[Event]:
        """Of those already stored."""

    async def events(self, after: int, limit: int) -> list[Event]: ...

    async def user_memory(self) -> dict[str, Any]: ...

    def follow(self, call_id: str, tool: Tool[..., Any], call: Awaitable[Any]) -> None:
        """Attach the result of a call that has timed out but is still running, when it ends."""

    def publish(self, event: Event) -> None:
        """Show an event to whoever streams this turn. It is not stored yet."""


@dataclass(frozen=True, slots=True)
class Ended:
    """How a call with effects ended, in the terms of its `tool_result` event."""

    call_id: str
    report: dict[str, Any]


@dataclass(slots=True)
class TurnState:
    app: App
    journal: Journal
    conversation_id: str
    snapshot: Snapshot
    seq: int
    interrupts: list[Interrupt]
    """The open ones."""
    events: list[Event] = field(default_factory=list)
    changed: dict[str, Interrupt] = field(default_factory=dict)
    """Interrupts opened or closed since the last commit."""
    to_notify: set[str] = field(default_factory=set)
    deliveries: list[Delivery] = field(default_factory=list)
    """Besides those that follow from the events."""
    spoke: bool = False
    missed: bool = False
    """The message was not understood, or gave a value that was turned down."""
    unsaved_result: Ended | None = None
    """An effect has finished, and the store does not know yet."""
    stopped: bool = False
    """A stop came while a model had the turn."""
    heard: str | None = None
    """The customer's message, unless it is a secret."""
    heard_seq: int = 0
    overtaken: bool = False
    """The message was written for an earlier question, and the bot has since brought up another by itself."""
    trial_from: int | None = None
    """While the turn may still be taken back, the number of events that listeners have been shown."""
    consulted: bool = False
    """A model has had its one go at understanding it."""
    handoffs: int = 0
    down: list[Client] = field(default_factory=list)
    """Models that this turn has given up on."""
    summary_due: Literal["full", "overflow"] | None = None
    memory_changes: dict[str, Any] = field(default_factory=dict)
    """To the user's, since the last commit."""
    metrics: defaultdict[Metric, int] = field(default_factory=partial(defaultdict, int))
    # Each is read once in a turn, if at all.
    user_memory: dict[str, Any] | None = None
    past: tuple[int, list[Event]] | None = None
    retrieved: dict[str, list[Passage]] = field(default_factory=dict)
    _preface: list[str] = field(default_factory=list)

    @property
    def first_seq(self) -> int:
        """Where the log stood before this turn."""
        return self.seq - len(self.events)

    @property
    def agent(self) -> Agent:
        return self.app.agent_of(self.snapshot)

    @property
    def locale(self) -> Locale:
        return parse_locale(self.snapshot.locale or self.agent.locale)

    @property
    def glossary(self) -> Glossary:
        return self.app.glossary(self.snapshot)

    @property
    def now(self) -> datetime:
        """In the conversation's zone."""
        return self.app.clock().astimezone(parse_timezone(self.snapshot.timezone or self.agent.timezone))

    @property
    def status(self) -> Status:
        return status_of(self.interrupts)

    @property
    def hold(self) -> Interrupt | None:
        return hold_of(self.interrupts)

    def flow_of(self, run: Run) -> Flow:
        return self.app.flows[run.flow]

    def owner_of(self, run: Run) -> Agent:
        """The agent that has the conversation, unless the flow is one that only another has."""
        return next(agent for agent in (self.agent, *self.app.agents.values()) if run.flow in agent.catalog)

    def emit(self, kind: str, audience: Audience = "staff", /, **details: Any) -> None:
        data = {key: storable(v) if isinstance(v, str) else v for key, v in details.items() if v is not None}
        if audience == "staff":  # Which is where values, and the words of tools, end up.
            data = masked(data)
        self.seq += 1
        self.events.append(
            Event(self.conversation_id, self.seq, kind, self.app.clock().astimezone(UTC), audience, data)
        )
        if self.trial_from is None:
            self.journal.publish(self.events[-1])

    def stream(self, kind: str, audience: Audience, /, **details: Any) -> None:
        """An event that is never stored."""
        now = self.app.clock().astimezone(UTC)
        if self.trial_from is None:
            self.journal.publish(Event(self.conversation_id, self.seq, kind, now, audience, details))

    def begin_trial(self) -> None:
        """Show listeners nothing until `end_trial` or a checkpoint, as what follows may be refused."""
        self.trial_from = len(self.events) if self.trial_from is None else self.trial_from

    def end_trial(self) -> None:
        for event in self.events[self.trial_from :] if self.trial_from is not None else ():
            self.journal.publish(event)
        self.trial_from = None

    def record_handoff(self, target: str, reason: str, queue: str | None = None) -> None:
        source = self.snapshot.agent
        attributes = {"gen_ai.agent.name": source, "gen_ai.conversation.id": self.conversation_id}
        with tracing.span(f"handoff {target}", {**attributes, "flowkit.handoff.target": target}):
            self.emit("handoff", source=source, target=target, reason=reason, queue=queue)

    def note(self, text: str, **details: Any) -> None:
        """Models see only those with `for_models`, as the others may quote an exception."""
        self.emit("note", text=text, **details)

    def phrase(self, key: str, **values: object) -> str:
        return self.agent.phrases.render(key, self.locale, self.now, values)

    def flow_label(self, name: str) -> str:
        return self.glossary.text(self.app.flows[name].label).rstrip(".")

    def preface(self, text: str) -> None:
        """Begin the next message with this, so that a reason and its question arrive as one."""
        if text and text not in self._preface:
            self._preface.append(scrub(text))

    def unsay(self) -> None:
        """Drop a preface that events have overtaken, such as "I've changed that" for a value that then fails."""
        self._preface.clear()

    def say(self, text: str = "", choices: Sequence[str] = (), **details: Any) -> None:
        """During a hold that an operator has taken, the words wait on the hold until the operator lets go of it."""
        if text := " ".join(filter(None, (*self._preface, text))) if self._preface else text:
            if (hold := self.hold) and hold.taken_at:
                self.update_interrupt(replace(hold, withheld=(*hold.withheld, storable(text))))
                self.note(f"The customer has not been told yet, and will be at the hand-back: {text}", withheld=True)
            else:
                self.emit("message", "customer", role="bot", text=text, choices=list(choices) or None, **details)
            self.spoke = True
        self._preface.clear()

    def say_interim(self, text: str) -> None:
        if text.strip() and not self.hold:
            self.emit("message", "customer", role="bot", text=text, interim=True)

    def ask(self, question: Question) -> Question:
        self.say(question.text, question.choices, question_id=question_id(self.seq + 1))
        question.seq, question.unheard = self.seq, False
        if not self.heard_seq:
            self.snapshot.unprompted = self.seq
        return question

    @property
    def has_preface(self) -> bool:
        return bool(self._preface)

    @property
    def owes_words(self) -> bool:
        """The customer has heard nothing, or something is waiting to be said."""
        return bool(self._preface) or not self.spoke

    def open_interrupt(
        self, kind: str, message: str, *, expires: timedelta | None = None, notify: bool = True, **details: Any
    ) -> Interrupt:
        now = self.app.clock().astimezone(UTC)
        interrupt = Interrupt(
            id=f"int_{secrets.token_hex(8)}",
            conversation_id=self.conversation_id,
            kind=kind,
            message=scrub(storable(message)),
            created_at=now,
            expires_at=now + expires if expires else None,
            **details,
        )
        self.interrupts.append(interrupt)
        self.changed[interrupt.id] = interrupt
        if notify and interrupt.audience == "staff":
            self.to_notify.add(interrupt.id)
        about = {"interrupt_id": interrupt.id, "kind": kind, "tool_call_id": interrupt.tool_call_id}
        self.emit("interrupt", interrupt.audience, **about, text=interrupt.message)
        return interrupt

    def update_interrupt(self, interrupt: Interrupt) -> None:
        self.changed[interrupt.id] = interrupt
        self.interrupts[:] = [interrupt if other.id == interrupt.id else other for other in self.interrupts]

    def close_interrupt(self, interrupt: Interrupt, status: str, *, by: str | None = None, **answer: Any) -> None:
        """`answer` is its `verdict`, `value` and `note`."""
        now = self.app.clock().astimezone(UTC)
        self.interrupts[:] = [other for other in self.interrupts if other.id != interrupt.id]
        closed = replace(interrupt, status=status, verdicts=(), answered_by=by, answered_at=now, **masked(answer))
        self.changed[interrupt.id] = closed
        if interrupt.kind != "handoff":  # The end of a hold is its `resumed` event.
            self.emit("answered", interrupt_id=interrupt.id, kind=interrupt.kind, status=status, by=by, **answer)

    async def checkpoint(self) -> None:
        self.end_trial()
        await self.journal.checkpoint(self)
        self.unsaved_result = None


def todays(turn: TurnState) -> Todays:
    """Return the days that it may be. There are several only if neither the conversation nor the agent has a zone."""
    if turn.snapshot.timezone or turn.agent.has_timezone:
        return (turn.now.date(),)
    return todays_in(turn.locale.region, turn.now)


def record_error(turn: TurnState, error: BaseException | str, **where: Any) -> str:
    """Gives it in a line."""
    text = shorten(error if isinstance(error, str) else describe(error), 2000)
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)[-5:]
        where |= {"error": type(error).__name__, "trace": [f"{f.filename}:{f.lineno} in {f.name}" for f in frames]}
    turn.emit("error", text=text, **where)
    return text


def apologise(turn: TurnState, apology: str | None = None) -> None:
    turn.unsay()
    turn.preface(apology or turn.phrase("apology"))
    turn.missed = False
