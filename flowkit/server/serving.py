"""Running an app under uvicorn, until the task is cancelled. It then finishes the turns that it has in hand."""

import asyncio
import gc
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from flowkit.server.site import Site
from flowkit.server.sse import STALLED_SECONDS
from flowkit.state.errors import FlowkitError

_SECONDS_FOR_REQUESTS = 120
"""After which their callers are dropped. The turns themselves are always finished."""


class CannotListen(FlowkitError):
    code = "cannot_listen"


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # They are the caller's.


async def serve(app: FastAPI, host: str, port: int, announce: Callable[[str], None]) -> None:
    """`announce` gets the URL once requests are being answered."""
    site: Site = app.state.site
    config = uvicorn.Config(
        app,
        lifespan="off",
        log_config=None,
        # A URL can hold a phone number, in a conversation id, or a token that a client put there. Uvicorn logs the URL
        # of each WebSocket at INFO even with no access log, and its headers at DEBUG.
        access_log=False,
        log_level="warning",
        server_header=False,
        ws_max_size=4 * site.limits.body_size,
        ws_ping_interval=15,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=_SECONDS_FOR_REQUESTS,
    )
    _allow_open_files(site.limits.streams)
    with _listen(host, port) as listener:
        async with site.runtime:
            gc.freeze()  # All that has been loaded stays, and need not be gone through at each collection.
            gc.set_threshold(20_000)
            server = _Server(config)
            serving = asyncio.create_task(server.serve([listener]))
            try:
                while not (server.started or serving.done()):
                    await asyncio.sleep(0.01)
                announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
                await asyncio.wait([serving])
            finally:
                site.streams.close()
                server.should_exit = True
                await serving


def _listen(host: str, port: int) -> socket.socket:
    listener = None
    try:
        # With its protocol named, or asyncio leaves Nagle's delay on.
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # Or a reader who takes nothing keeps its connection for ever.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(STALLED_SECONDS * 1000))
        listener.bind(address)
        listener.listen()
    except (OSError, UnicodeError) as error:
        if listener:
            listener.close()
        why = getattr(error, "strerror", None) or "that is not a host name"
        raise CannotListen(
            f"cannot listen on {host!r:.100}, port {port}: {why}. Try another --host or --port."
        ) from None
    return listener


def _allow_open_files(streams: int) -> None:
    """The usual soft limit of 1,024 would run out long before the limit on streams."""
    try:
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = streams + 4096 if hard == resource.RLIM_INFINITY else min(streams + 4096, hard)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    except (ImportError, OSError, ValueError):
        pass
