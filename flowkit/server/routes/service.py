"""Routes that may come with no credentials: health, and the making of tokens."""

from datetime import timedelta
from typing import Literal

from fastapi import APIRouter, Request, Response

from flowkit.server import bodies, tokens, views
from flowkit.server.errors import Forbidden
from flowkit.server.routes import gives
from flowkit.server.site import VISIT, Site
from flowkit.server.views import respond
from flowkit.state.errors import NotReady

router = APIRouter(tags=["service"])

_ANONYMOUS_LIFETIME = timedelta(days=30)
"""Nobody can renew it, and a hold may last over a weekend."""
_FINE = gives(dict[Literal["status"], str])


@router.get("/health", responses=_FINE, openapi_extra={"security": []})
async def health() -> Response:
    """The process is alive."""
    return respond({"status": "ok"})


@router.get("/ready", responses=_FINE, openapi_extra={"security": []})
async def ready(request: Request) -> Response:
    """The store answers, and the server is not shutting down."""
    site: Site = request.app.state.site
    if site.streams.closing:
        raise NotReady("the server is shutting down.")
    await site.runtime.conversations(limit=1)
    return respond({"status": "ok"})


@router.post("/v1/tokens", responses=gives(views.TokenView))
async def make_token(request: Request, body: bodies.TokenRequest | None = None) -> Response:
    """A customer's token. Where anonymous customers are allowed, anyone can have one for a new conversation."""
    site: Site = request.app.state.site
    visit, asked = request.scope.get(VISIT), body or bodies.TokenRequest.model_validate({})
    if not (visit and visit.caller.is_staff) and (visit or asked.model_fields_set):
        raise Forbidden("only staff can make a token for a given conversation, user or time.")
    conversation_id = tokens.new_conversation_id() if asked.conversation_id is None else asked.conversation_id
    lifetime = timedelta(seconds=asked.expires_in) if visit else _ANONYMOUS_LIFETIME
    key = await site.access.tokens.key(anonymous=visit is None)
    token, until = tokens.sign(key, conversation_id, asked.user_id, lifetime)
    return respond({"token": token, "conversation_id": conversation_id, "expires_at": until})
