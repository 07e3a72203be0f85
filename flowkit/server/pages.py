"""These routes serve the files of the desk and the widget. The files hold no data, so they need no credentials."""

import hashlib
import re
from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from flowkit.state.errors import NotFound

router = APIRouter(include_in_schema=False)

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; frame-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'; require-trusted-types-for 'script'"
)

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_WIDGET = ("settings", "storage", "requests", "chat", "styles", "elements", "drawing", "actions")
"""The widget's script files are joined in this order."""


@router.get("/widget.js")
def widget(request: Request) -> Response:
    return _served(widget_script(), _TYPES[".js"], request)


@cache
def widget_script() -> bytes:
    """Join the widget's files in one function, so that a page makes one request and gains no globals."""
    parts = b"\n".join((_STATIC / "widget" / f"{name}.js").read_bytes() for name in _WIDGET)
    # Indentation and lines of comment are left out, to keep the download small.
    parts = re.sub(rb"(?m)^ *(?://.*|/\*\*.*\*/)\n|^ +", b"", parts)
    return b'"use strict";\n(() => {\n' + parts + b"})();\n"


@router.get("/desk")
def desk(request: Request) -> Response:
    return file_from(_STATIC / "desk", "index.html", request)


@router.get("/desk/{name:path}")
def desk_file(request: Request, name: str) -> Response:
    return file_from(_STATIC / "desk", name, request) if name else RedirectResponse("../desk")


def file_from(folder: Path, name: str, request: Request) -> Response:
    """Serve a file. The name is matched against the folder's listing, so it cannot lead out of the folder."""
    path = next((path for path in folder.iterdir() if path.name == name and path.suffix in _TYPES), None)
    if path is None:
        raise NotFound("there is no such file.")
    return _served(path.read_bytes(), _TYPES[path.suffix], request)


def _served(content: bytes, media_type: str, request: Request) -> Response:
    headers = {
        "etag": f'"{hashlib.blake2b(content, digest_size=12).hexdigest()}"',
        "cache-control": "no-cache",
        "content-security-policy": POLICY,
        "x-content-type-options": "nosniff",
        "referrer-policy": "same-origin",
    }
    if request.headers.get("if-none-match") == headers["etag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=media_type)
