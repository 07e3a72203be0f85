"""Talking in a conversation, and reading it."""

from typing import Annotated, Literal
from urllib.parse import unquote

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import AwareDatetime

from flowkit.server import bodies, sse, views
from flowkit.server.routes import A_TURN, IdempotencyKey, Limit, Seq, gives
from flowkit.server.site import VISIT, Anyone, ConversationId, Staff, Visit
from flowkit.server.views import respond

router = APIRouter(prefix="/v1/conversations", tags=["conversations"])


@router.post("/{conversation_id}/messages", responses=A_TURN)
async def send_message(
    request: Request, conversation_id: str, body: bodies.Message, idempotency_key: IdempotencyKey = None
) -> Response:
    """Run the turn for a customer's message. The first one makes the conversation."""
    # Not as dependencies, whose resolving would be a twentieth of the cost of the busiest route.
    visit: Visit = request.scope[VISIT]
    await visit.admit(id := unquote(conversation_id))
    return await sse.turn_response(visit, request, visit.sending(id, body, idempotency_key))


@router.get("", responses=gives(views.ConversationPage))
async def list_conversations(
    visit: Staff,
    after: str | None = None,
    limit: Limit = 100,
    status: Literal["active", "waiting", "held"] | None = None,
    user_id: str | None = None,
    prefix: Annotated[str | None, Query(description="Of the id.")] = None,
    since: Annotated[AwareDatetime | None, Query(description="It has changed at or after this.")] = None,
    until: Annotated[AwareDatetime | None, Query(description="It began before this.")] = None,
    newest_first: bool = False,
) -> Response:
    """In the order of their ids, or of their beginning. For the next page, pass `next` as `after`."""
    found = await visit.runtime.conversations(
        after=after,
        limit=limit,
        status=status,
        user_id=user_id,
        prefix=prefix,
        since=since,
        until=until,
        newest_first=newest_first,
    )
    return respond({"items": found, "next": found[-1].id if len(found) == limit else None})


@router.get("/{conversation_id}", responses=gives(views.ConversationView))
async def read_conversation(visit: Anyone, id: ConversationId) -> Response:
    return respond(views.conversation_view(visit, await visit.runtime.conversation(id)))


@router.delete("/{conversation_id}", status_code=204)
async def forget_conversation(visit: Staff, id: ConversationId) -> Response:
    """Erase it for good, open work included."""
    await visit.runtime.forget(id)
    return Response(status_code=204)


@router.get("/{conversation_id}/events", responses=gives(views.EventPage, streams=True))
async def read_events(
    request: Request,
    visit: Anyone,
    id: ConversationId,
    after: Seq = 0,
    limit: Limit = 100,
    last_event_id: Annotated[int | None, Header(ge=0, le=2**62)] = None,
) -> Response:
    """A page of them, or as a stream all of them and then each new one. A stream may wait for the first message."""
    if sse.wanted(request):
        return sse.follow(visit, id, after if last_event_id is None else last_event_id)
    found = await visit.runtime.events(id, after=after, limit=limit, audience=visit.caller.audience)
    return respond(
        {"items": [event.to_json() for event in found], "next": found[-1].seq if len(found) == limit else None}
    )


@router.post("/{conversation_id}/stop", responses=gives(dict[Literal["stopped"], bool]))
async def stop_turn(visit: Anyone, id: ConversationId) -> Response:
    """Halt the running turn before its next node."""
    return respond({"stopped": await visit.runtime.stop(id)})
