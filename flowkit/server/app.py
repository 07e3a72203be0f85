"""Putting the app together."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from flowkit.runtime.runtime import Runtime, host_for
from flowkit.server import pages, sockets
from flowkit.server.access import Access, Authenticate
from flowkit.server.agui import route as agui
from flowkit.server.errors import Forbidden, Malformed, MethodNotAllowed, refusal
from flowkit.server.gate import Gate
from flowkit.server.kept import Kept
from flowkit.server.keys import staff_keys_from
from flowkit.server.limits import Limits, Rates, Streams
from flowkit.server.routes import bot, channels, conversations, desk, people, service
from flowkit.server.site import VISIT, Site
from flowkit.server.views import ErrorView
from flowkit.state.errors import InvalidInput, MissingExtra, NotFound


def create_app(
    runtime: Runtime,
    *,
    staff_keys: Mapping[str, str] | None = None,
    token_secret: str | None = None,
    authenticate: Authenticate | None = None,
    anonymous: bool = False,
    origins: Iterable[str] = (),
    agui_questions: bool = False,
    limits: Limits | None = None,
) -> FastAPI:
    """An ASGI app for a runtime. Served by itself, it opens the runtime. Mounted in another, the host must.

    `staff_keys` are by name, and with `token_secret` come from the environment by default. `authenticate` is asked
    first about each request. `anonymous` lets anyone begin a conversation. `origins` are those whose pages may call it.
    `agui_questions` presents collects and confirms to AG-UI clients as interrupts.
    """
    if not isinstance(runtime, Runtime):
        raise InvalidInput(
            f"create_app takes a Runtime, not {type(runtime).__name__}. Write create_app(Runtime(agent))."
        )
    limits = limits or Limits()
    rates = Rates(limits)
    site = Site(
        runtime=runtime,
        access=Access(staff_keys_from(staff_keys), token_secret, authenticate, Kept(runtime), rates),
        limits=limits,
        rates=rates,
        streams=Streams(limits),
        origins=frozenset(map(_origin, [origins] if isinstance(origins, str) else origins)),
        anonymous=anonymous,
        agui_questions=agui_questions,
    )

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if not host_for(runtime).is_open:
                await stack.enter_async_context(runtime)
            yield

    async def refuse(connection: HTTPConnection, error: Exception) -> Response:
        response = refusal(_translated(error), site.store_name)
        response.headers.update(getattr(error, "headers", None) or {})
        return response

    app = FastAPI(
        title="flowkit",
        version=version("flowkit-agents"),
        lifespan=lifespan,
        docs_url=None,  # Those pages load scripts from elsewhere.
        redoc_url=None,
        redirect_slashes=False,
        responses={status: {"model": ErrorView, "description": "A refusal"} for status in ("4XX", "5XX")},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (HTTPException, RequestValidationError, WebSocketRequestValidationError), refuse
        ),
    )
    app.state.site = site
    for module in (conversations, people, bot, desk, service, channels, sockets, agui, pages):
        app.include_router(module.router)
    app.router.routes.append(Route("/mcp", _Mcp(), methods=["POST"]))
    app.add_middleware(Gate, site=site)
    if site.origins:
        headers = ["authorization", "content-type", "idempotency-key", "last-event-id"]
        app.add_middleware(
            CORSMiddleware,
            allow_origins=sorted(site.origins),
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=headers,
            allow_credentials=authenticate is not None,
            expose_headers=["retry-after"],
        )
    _declare_security(app)
    return app


class _Mcp:
    """Imported on first use, as it is an extra of its own."""

    def __init__(self) -> None:
        self._endpoint: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope[VISIT].caller.is_staff:
            raise Forbidden("MCP is for staff. Send a staff key.")
        if self._endpoint is None:
            try:
                from flowkit.server.mcp_tools import Endpoint
            except ImportError:
                raise MissingExtra("MCP", "mcp") from None
            self._endpoint = Endpoint()
        await self._endpoint(scope, receive, send)


def _translated(error: Exception) -> Exception:
    if isinstance(error, RequestValidationError | WebSocketRequestValidationError):
        problems = list(error.errors())
        if isinstance(getattr(error, "body", None), bytes):
            return Malformed([{"loc": ["body"], "msg": "Send it as JSON, with 'Content-Type: application/json'"}])
        return Malformed(problems)
    match getattr(error, "status_code", None):
        case 404:
            return NotFound("there is no such route. /openapi.json lists them.")
        case 405:
            return MethodNotAllowed("this route does not take that method. /openapi.json lists those that it does.")
    return Malformed([{"loc": ["body"], "msg": "It is not JSON in UTF-8"}])


def _origin(given: str) -> str:
    """As a browser writes it."""
    try:
        parts = urlsplit(given.lower())
        if parts.scheme and parts.hostname and "*" not in given and parts.path in ("", "/") and not parts.query:
            usual = {"http": 80, "https": 443}.get(parts.scheme)
            return f"{parts.scheme}://{parts.netloc.removesuffix(f':{usual}') if parts.port else parts.netloc}"
    except (ValueError, AttributeError):
        pass
    raise InvalidInput(f"{given!r:.200} is not an origin. List each in full, with no path, as in https://shop.example.")


def _declare_security(app: FastAPI) -> None:
    """The gate does the checking, so FastAPI does not know of it."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        about = {"type": "http", "scheme": "bearer", "description": "A staff key, or a customer's token."}
        schema["components"]["securitySchemes"], schema["security"] = {"bearer": about}, [{"bearer": []}]
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
