"""What waits on a person: the inbox, answers, and holds."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from flowkit.server import bodies, sse, views
from flowkit.server.errors import Forbidden
from flowkit.server.routes import A_TURN, IdempotencyKey, Limit, gives
from flowkit.server.site import Anyone, ConversationId, Staff
from flowkit.server.views import respond, turn_view
from flowkit.state.errors import InvalidInput

router = APIRouter(prefix="/v1", tags=["people"])

_PLAIN_TURN = gives(views.TurnView)


@router.get("/inbox", responses=gives(views.InboxPage, streams=True))
async def read_inbox(
    request: Request,
    visit: Staff,
    after: str | None = None,
    limit: Limit = 100,
    kind: str | None = None,
    queue: str | None = None,
    assignee: str | None = None,
) -> Response:
    """What waits on staff, oldest first. For the next page, pass `next` as `after`.

    As a stream, it sends `changed` at once, and then whenever the inbox may have changed.
    """
    if sse.wanted(request):
        return sse.follow_inbox(visit)
    total = await visit.runtime.inbox_size(kind=kind, queue=queue, assignee=assignee)
    found = await visit.runtime.inbox(after=after, limit=limit, kind=kind, queue=queue, assignee=assignee)
    following = found[-1].id if len(found) == limit else None
    return respond({"items": [item.to_json() for item in found], "next": following, "total": total})


@router.get("/interrupts/{interrupt_id}", responses=gives(views.InterruptView))
async def read_interrupt(visit: Anyone, interrupt_id: str) -> Response:
    return respond(views.interrupt_view(visit, await visit.interrupt(interrupt_id)))


@router.post("/interrupts/{interrupt_id}/answer", responses=A_TURN)
async def answer_interrupt(request: Request, visit: Anyone, interrupt_id: str, body: bodies.Answer) -> Response:
    """The first answer wins, and the same one again changes nothing. A customer can answer only their own approvals."""
    await visit.interrupt(interrupt_id)
    return await sse.turn_response(visit, request, visit.answering(interrupt_id, body))


@router.post("/conversations/{conversation_id}/answers", responses=A_TURN)
async def answer_several(request: Request, visit: Anyone, id: ConversationId, body: bodies.Answers) -> Response:
    """All are taken or none is. Those that are left undecided stay open."""
    visit.check_notes(body, *(one for one in body.answers.values() if not isinstance(one, str)))
    if body.default is not None and not visit.caller.is_staff:
        raise Forbidden("a default is for staff. Answer each approval by its id.")
    answers: dict[str, Any] = {}
    for key, one in body.answers.items():
        given = one if isinstance(one, str) else one.model_dump(exclude_none=True)
        if answers.setdefault(key if visit.caller.is_staff else await visit.own_interrupt(id, key), given) != given:
            raise InvalidInput(f"the approval {key!r} is given two different answers. Give it one.")
    call = partial(visit.runtime.answer_many, id, answers, default=body.default, note=body.note, by=visit.by)
    return await sse.turn_response(visit, request, call)


@router.post("/conversations/{conversation_id}/resume", responses=A_TURN)
async def resume(request: Request, visit: Staff, id: ConversationId, body: bodies.Resume | None = None) -> Response:
    """Give a held conversation back to the bot."""
    return await sse.turn_response(visit, request, partial(visit.runtime.resume, id, **dict(body or {}), by=visit.by))


@router.post("/conversations/{conversation_id}/take-over", responses=_PLAIN_TURN)
async def take_over(visit: Staff, id: ConversationId, body: bodies.OnHold | None = None) -> Response:
    """Hold the conversation for the key's owner. The first to claim it wins."""
    return respond(turn_view(visit, await visit.runtime.take_over(id, **dict(body or {}), by=visit.by)))


@router.post("/conversations/{conversation_id}/replies", responses=_PLAIN_TURN)
async def reply(
    visit: Staff, id: ConversationId, body: bodies.Reply, idempotency_key: IdempotencyKey = None
) -> Response:
    """Take over, and write to the customer."""
    turn = await visit.runtime.operator_reply(id, **dict(body), by=visit.by, message_id=idempotency_key)
    return respond(turn_view(visit, turn))


@router.post("/conversations/{conversation_id}/notes", responses=_PLAIN_TURN)
async def add_note(
    visit: Staff, id: ConversationId, body: bodies.Note, idempotency_key: IdempotencyKey = None
) -> Response:
    """For colleagues. Neither the customer nor a model sees it."""
    return respond(
        turn_view(visit, await visit.runtime.add_note(id, body.text, by=visit.by, message_id=idempotency_key))
    )


@router.post("/conversations/{conversation_id}/assign", responses=_PLAIN_TURN)
async def assign(visit: Staff, id: ConversationId, body: bodies.Assignment) -> Response:
    """Pass a hold to a colleague or a queue."""
    return respond(turn_view(visit, await visit.runtime.assign(id, **dict(body), by=visit.by)))


@router.post("/conversations/{conversation_id}/release", responses=_PLAIN_TURN)
async def release(visit: Staff, id: ConversationId, body: bodies.OnHold | None = None) -> Response:
    """Put a hold back in its queue."""
    return respond(turn_view(visit, await visit.runtime.release(id, **dict(body or {}), by=visit.by)))
