"""The shop's chat and the desk on one page."""

from pathlib import Path

from fastapi import FastAPI, Request, Response

from flowkit.runtime.runtime import Runtime
from flowkit.server import create_app
from flowkit.server.pages import file_from

_FOLDER = Path(__file__).with_name("web")


def demo_site(runtime: Runtime, key: str) -> FastAPI:
    app, site = create_app(runtime, staff_keys={"Sam": key}, anonymous=True), FastAPI(openapi_url=None)

    @site.get("/")
    def page(request: Request) -> Response:
        return file_from(_FOLDER, "index.html", request)

    for name in ("demo.css", "demo.js", "words.js"):
        site.add_route(f"/demo/{name}", lambda request: file_from(_FOLDER, Path(request.url.path).name, request))
    site.mount("/", app)
    site.state.site = app.state.site
    return site
