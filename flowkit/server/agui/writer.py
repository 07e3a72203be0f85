"""A turn's events as AG-UI's, while it runs."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from ag_ui import core as ui

from flowkit.server.agui import snapshots
from flowkit.state.events import Event
from flowkit.state.views import Conversation, Turn


class Writer:
    """`before`, `past` and `earlier` are the conversation, its events and its messages as the run began."""

    def __init__(
        self, run: ui.RunAgentInput, before: Conversation | None, past: Sequence[Event], earlier: list[Any]
    ) -> None:
        self._seq = before.seq if before else 0
        self._previous = max((event.seq for event in past if event.type == "message"), default=0)
        waiting = [item for item in before.interrupts if item.audience == "customer"] if before else []
        self._calls = {item.id: str(item.tool_call_id) for item in waiting}
        self._known = {message.id for message in run.messages}
        behind = not run.resume and any(message.id not in self._known for message in earlier)
        self._missed = earlier if behind else None
        self._open: str | None = None
        self._withdrawn = 0

    def pieces(self, event: Event) -> Iterator[Any]:
        if event.seq + event.type.startswith("text_") <= self._seq:
            return  # A replay, of which the closing snapshot has everything.
        if event.role == "customer":
            yield from self._said(event)
        yield from self._reply(event)
        if result := snapshots.result_in(event, self._calls):
            yield result

    def proposals(self, turn: Turn) -> Iterator[Any]:
        """The tool calls that a turn has left for the customer to approve."""
        opened = {e.data["interrupt_id"] for e in turn.events if snapshots.is_approval(e) and e.seq > self._seq}
        for item in [item for item in turn.interrupts if item.id in opened]:
            self._calls[item.id] = call_id = str(item.tool_call_id)
            yield ui.ToolCallStartEvent(tool_call_id=call_id, tool_call_name=str(item.tool), parent_message_id=item.id)
            yield ui.ToolCallArgsEvent(tool_call_id=call_id, delta=json.dumps(item.arguments))
            yield ui.ToolCallEndEvent(tool_call_id=call_id)

    def _said(self, event: Event) -> Iterator[Any]:
        """A client keeps its own order, and puts at the end whatever it learns of later.

        So if it has missed something, such as an operator's reply, it gets that first and then its own message again.
        """
        if self._missed is not None:
            yield ui.MessagesSnapshotEvent(messages=self._missed)
            self._missed, self._known = None, set()
        if (key := snapshots.message_id(event)) not in self._known:
            yield ui.TextMessageStartEvent(message_id=key, role="user")
            if event.text:
                yield ui.TextMessageContentEvent(message_id=key, delta=event.text)
            yield ui.TextMessageEndEvent(message_id=key)

    def _reply(self, event: Event) -> Iterator[Any]:
        """A message stays open over all its parts. One that is withdrawn is closed, and gone from the next snapshot."""
        if event.type == "text_delta":
            if self._open is None:
                self._open = snapshots.reply_id(self._previous) + "'" * self._withdrawn
                yield ui.TextMessageStartEvent(message_id=self._open, role="assistant")
            yield ui.TextMessageContentEvent(message_id=self._open, delta=event.text)
        elif event.type == "message" or event.data.get("discarded"):
            if self._open:
                yield ui.TextMessageEndEvent(message_id=self._open, metadata=snapshots.metadata_of(event))
            stored, self._open = event.type == "message", None
            self._previous, self._withdrawn = (event.seq, 0) if stored else (self._previous, self._withdrawn + 1)
