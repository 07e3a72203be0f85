"""What only the desk needs: signing in and out, and the overview."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from flowkit.server import sessions, views
from flowkit.server.errors import Forbidden, Unauthorized
from flowkit.server.routes import gives
from flowkit.server.site import VISIT, Site, Staff
from flowkit.server.views import respond
from flowkit.state.overview import Overview

router = APIRouter(prefix="/v1", tags=["desk"])


@router.post("/session", responses=gives(views.SessionView))
async def sign_in(request: Request, visit: Staff) -> Response:
    """Trade a staff key for an HttpOnly cookie. Send `csrf_token` with it, as X-CSRF-Token."""
    if not visit.site.access.is_key(request, visit.caller):
        raise Forbidden("signing in takes a staff key, sent as the bearer token.")
    cookie, csrf = visit.site.access.sessions.begin(visit.by)
    return _with_cookie(_session(visit.site, visit.by, csrf), request, cookie)


@router.get("/session", responses=gives(views.SessionView))
async def read_session(request: Request) -> Response:
    """Who is signed in. For this alone, the server's own pages need only the cookie."""
    site: Site = request.app.state.site
    if visit := request.scope.get(VISIT):
        visit.require_staff()
        return _session(site, visit.by, None)
    if not (sessions.is_own_page(request) and (found := await site.access.sessions.of(request))):
        raise Unauthorized("nobody is signed in.")
    return _session(site, found.caller.name, found.csrf_token)


@router.delete("/session", status_code=204)
async def sign_out(request: Request, visit: Staff) -> Response:
    """End the cookie's session in every process, with its streams."""
    if session := await visit.site.access.sessions.of(request):
        await visit.site.access.sessions.end(session)
    return _with_cookie(Response(status_code=204), request, "")


@router.get("/overview", responses=gives(Overview))
async def read_overview(visit: Staff, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Response:
    """For so many days up to today, in UTC."""
    return respond((await visit.runtime.overview(days=days)).to_json())


def _session(site: Site, name: str | None, csrf: str | None) -> Response:
    return respond({"name": name, "csrf_token": csrf, "staff": site.access.staff_names})


def _with_cookie(response: Response, request: Request, value: str) -> Response:
    response.set_cookie(
        sessions.COOKIE,
        value,
        max_age=int(sessions.LIFETIME.total_seconds()) if value else 0,
        path=f"{request.scope.get('root_path', '')}/v1",
        # A proxy that does TLS may not say so, but the browser does.
        secure=request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="strict",
    )
    return response
