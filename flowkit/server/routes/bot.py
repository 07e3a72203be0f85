"""These routes describe the bot's agents and flows, and start a flow."""

from functools import partial
from typing import Any, Literal
from urllib.parse import unquote

from fastapi import APIRouter, Response

from flowkit.authoring.team import flow_named
from flowkit.server import bodies, catalog, streaming, views
from flowkit.server.context import Staff
from flowkit.server.routes import IdempotencyKey, response_docs
from flowkit.server.views import respond

router = APIRouter(prefix="/v1", tags=["bot"])

_ITEMS_DOCS = response_docs(dict[Literal["items"], list[dict[str, Any]]])


@router.get("/agents", responses=_ITEMS_DOCS)
async def list_agents(context: Staff) -> Response:
    """List the agents, each with its flows, and its tools as JSON Schema."""
    return respond({"items": [catalog.agent_view(agent) for agent in context.runtime.agents]})


@router.get("/flows", responses=_ITEMS_DOCS)
async def list_flows(context: Staff) -> Response:
    """List the flows, each with its nodes, and the schemas of its values and result."""
    return respond({"items": catalog.flow_views(context.runtime)})


@router.get("/flows/{flow}", responses=response_docs(dict[str, Any]))
async def read_flow(context: Staff, flow: str) -> Response:
    return respond(catalog.flow_view(context.runtime, flow_named(unquote(flow), context.runtime.agents)))


@router.post("/flows/{flow}/runs", responses=response_docs(views.RunView, streams=True))
async def run_flow(
    context: Staff, flow: str, body: bodies.Run | None = None, idempotency_key: IdempotencyKey = None
) -> Response:
    """Start a flow without a customer's message, and return its result or what it waits on."""
    flow = unquote(flow)
    call = context.start_call(flow, idempotency_key, **dict(body or {}))
    return await streaming.turn_response(context, call, partial(views.run_outcome, flow))
