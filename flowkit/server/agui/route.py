"""One run: the turn's events as they happen, then the snapshots, then how it ended."""

import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any

from ag_ui import core as ui
from fastapi import APIRouter, Response

from flowkit.server.agui import inputs, snapshots
from flowkit.server.live import LiveTurn
from flowkit.server.site import Anyone, Visit
from flowkit.server.sse import MEDIA_TYPE, EventStream, Frames
from flowkit.state.events import Event
from flowkit.state.text import check_id, storable
from flowkit.state.views import Conversation

router = APIRouter(tags=["AG-UI"])


@router.post("/agui", response_class=Response, responses={200: {"content": {MEDIA_TYPE: {}}}})
async def run_agent(visit: Anyone, run: ui.RunAgentInput) -> Response:
    """AG-UI 1.0. `threadId` is the conversation id."""
    await visit.admit(run.thread_id)
    check_id("run id", run.run_id)
    return EventStream(visit, _frames(visit, run, await visit.find(run.thread_id)))


async def _frames(visit: Visit, run: ui.RunAgentInput, conversation: Conversation | None) -> Frames:
    yield _frame(ui.RunStartedEvent(thread_id=run.thread_id, run_id=run.run_id))
    try:
        async with aclosing(_events(visit, run, conversation)) as events:
            async for event in events:
                yield _frame(event)
    except Exception as error:
        problem = visit.site.describe(error)
        yield _frame(ui.RunErrorEvent(message=storable(problem["message"]), code=problem["code"]))


async def _events(visit: Visit, run: ui.RunAgentInput, before: Conversation | None) -> AsyncGenerator[Any, None]:
    runtime, past = visit.runtime, await snapshots.recent_events(visit.runtime, before)
    calls = {
        item.id: str(item.tool_call_id) for item in (before.interrupts if before else ()) if item.audience == "customer"
    }
    writer = _Writer(max((event.seq for event in past if event.type == "message"), default=0))
    for call in await inputs.calls_for(visit, run, before, past):
        async with LiveTurn(call) as live:
            async for event in live:
                if before and event.seq + event.type.startswith("text_") <= before.seq:
                    continue  # A replay, of which the snapshot below has everything.
                if event.role == "customer":
                    for piece in await _in_its_place(visit, run, past, event):
                        yield piece
                for piece in writer.pieces(event):
                    yield piece
                if result := snapshots.result_in(event, calls):
                    yield result
            opened = {event.data["interrupt_id"] for event in live.turn.events if snapshots.is_approval(event)}
            for item in [item for item in live.turn.interrupts if item.id in opened and item.id not in calls]:
                call_id = str(item.tool_call_id)
                yield ui.ToolCallStartEvent(
                    tool_call_id=call_id, tool_call_name=str(item.tool), parent_message_id=item.id
                )
                yield ui.ToolCallArgsEvent(tool_call_id=call_id, delta=json.dumps(item.arguments))
                yield ui.ToolCallEndEvent(tool_call_id=call_id)

    await visit.admit(run.thread_id)
    after = await visit.find(run.thread_id)
    events = await snapshots.recent_events(runtime, after)
    choices = next((event.choices for event in reversed(events) if event.type == "message"), [])
    yield ui.StateSnapshotEvent(snapshot={"status": after.status if after else "active", "choices": choices})
    yield ui.MessagesSnapshotEvent(messages=await snapshots.messages_in(runtime, events))
    waiting = inputs.pending(visit, after)
    outcome = ui.RunFinishedInterruptOutcome(interrupts=waiting) if waiting else ui.RunFinishedSuccessOutcome()
    yield ui.RunFinishedEvent(thread_id=run.thread_id, run_id=run.run_id, outcome=outcome)


async def _in_its_place(visit: Visit, run: ui.RunAgentInput, past: list[Event], said: Event) -> list[Any]:
    """A client keeps its own order, and puts at the end whatever it learns of later.

    So if it has missed something, such as an operator's reply, it gets that first and then its own message again.
    """
    known, key = {message.id for message in run.messages}, snapshots.message_id(said)
    earlier = await snapshots.messages_in(visit.runtime, past)
    behind = not run.resume and any(message.id not in known for message in earlier)
    if key in known and not behind:
        return []
    return [
        *([ui.MessagesSnapshotEvent(messages=earlier)] if behind else []),
        ui.TextMessageStartEvent(message_id=key, role="user"),
        *([ui.TextMessageContentEvent(message_id=key, delta=said.text)] if said.text else []),
        ui.TextMessageEndEvent(message_id=key),
    ]


class _Writer:
    """A message stays open over all its parts. One that is withdrawn is closed, and gone from the next snapshot."""

    def __init__(self, previous: int) -> None:
        self._previous, self._withdrawn = previous, 0
        self._open: str | None = None

    def pieces(self, event: Event) -> Iterator[Any]:
        if event.type == "text_delta":
            if self._open is None:
                self._open = snapshots.reply_id(self._previous) + "'" * self._withdrawn
                yield ui.TextMessageStartEvent(message_id=self._open, role="assistant")
            yield ui.TextMessageContentEvent(message_id=self._open, delta=event.text)
        elif event.type == "message" or event.data.get("discarded"):
            if self._open:
                yield ui.TextMessageEndEvent(message_id=self._open)
            stored, self._open = event.type == "message", None
            self._previous, self._withdrawn = (event.seq, 0) if stored else (self._previous, self._withdrawn + 1)


def _frame(event: Any) -> bytes:
    return f"data: {event.model_dump_json(by_alias=True)}\n\n".encode()
