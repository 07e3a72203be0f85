"""One run: the turn's events as they happen, then the snapshots, then how it ended."""

from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing, suppress
from typing import Any

from ag_ui import core as ui
from fastapi import APIRouter, Response

from flowkit.server.agui import inputs, snapshots
from flowkit.server.agui.writer import Writer
from flowkit.server.live import LiveTurn
from flowkit.server.site import Anyone, Visit
from flowkit.server.sse import MEDIA_TYPE, EventStream, Frames
from flowkit.state.errors import FlowkitError, InvalidInput
from flowkit.state.text import check_id, storable
from flowkit.state.views import Conversation, last_question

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
        if isinstance(error, InvalidInput) and not run.resume:
            with suppress(FlowkitError):  # So that the client drops the message, which it would send again and again.
                yield _frame((await _standing(visit, run.thread_id))[1])
        problem = visit.site.describe(error)
        yield _frame(ui.RunErrorEvent(message=storable(problem["message"]), code=problem["code"]))


async def _events(visit: Visit, run: ui.RunAgentInput, before: Conversation | None) -> AsyncGenerator[Any, None]:
    past = await snapshots.recent_events(visit.runtime, before)
    writer = Writer(run, before, past, await snapshots.messages_in(visit.runtime, past))
    with ExitStack() as stack:
        # All at once, so that the runtime knows that none of the messages is a yes to a reply to another.
        for live in [stack.enter_context(LiveTurn(call)) for call in await inputs.calls_for(visit, run, before, past)]:
            async for event in live:
                for piece in writer.pieces(event):
                    yield piece
            for piece in writer.proposals(live.turn):
                yield piece

    after, messages, state = await _standing(visit, run.thread_id)
    yield ui.StateSnapshotEvent(snapshot=state)
    yield messages
    waiting = inputs.pending(visit, after)
    outcome = ui.RunFinishedInterruptOutcome(interrupts=waiting) if waiting else ui.RunFinishedSuccessOutcome()
    yield ui.RunFinishedEvent(thread_id=run.thread_id, run_id=run.run_id, outcome=outcome)


async def _standing(visit: Visit, thread: str) -> tuple[Conversation | None, ui.MessagesSnapshotEvent, dict[str, Any]]:
    await visit.admit(thread)
    events = await snapshots.recent_events(visit.runtime, conversation := await visit.find(thread))
    state = {
        "status": conversation.status if conversation else "active",
        "choices": next((event.choices for event in reversed(events) if event.type == "message"), []),
        "question_id": last_question(conversation, events),
    }
    return conversation, ui.MessagesSnapshotEvent(messages=await snapshots.messages_in(visit.runtime, events)), state


def _frame(event: Any) -> bytes:
    return f"data: {event.model_dump_json(by_alias=True)}\n\n".encode()
