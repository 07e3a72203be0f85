"""`serve` runs an app under uvicorn until its task is cancelled, and then lets the running turns finish."""

import asyncio
import gc
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from flowkit.server.context import ServerState
from flowkit.server.streaming import STALLED_SECONDS
from flowkit.state.errors import FlowkitError

_SECONDS_FOR_REQUESTS = 120
"""At shutdown, open requests are dropped after this long. Their turns still run to the end."""


class CannotListen(FlowkitError):
    code = "cannot_listen"


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The caller of `serve` handles signals itself.


async def serve(app: FastAPI, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Open the runtime and serve the app. `announce` is called with the URL once requests are being answered."""
    server: ServerState = app.state.server
    config = uvicorn.Config(
        app,
        lifespan="off",
        log_config=None,
        # A URL can hold a phone number, in a conversation id, or a token that a client put there. Uvicorn logs the URL
        # of each WebSocket at INFO even with no access log, and its headers at DEBUG.
        access_log=False,
        log_level="warning",
        server_header=False,
        ws_max_size=4 * server.limits.body_size,
        ws_ping_interval=15,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=_SECONDS_FOR_REQUESTS,
    )
    _allow_open_files(server.limits.streams)
    with _listen(host, port) as listener:
        async with server.runtime:
            gc.freeze()  # What is loaded by now stays for good, so the garbage collector need not scan it.
            gc.set_threshold(20_000)
            runner = _Uvicorn(config)
            serving = asyncio.create_task(runner.serve([listener]))
            try:
                while not (runner.started or serving.done()):
                    await asyncio.sleep(0.01)
                announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
                await asyncio.wait([serving])
            finally:
                server.streams.close()
                runner.should_exit = True
                await serving


def _listen(host: str, port: int) -> socket.socket:
    listener = None
    try:
        # The socket must name its protocol, or asyncio leaves Nagle's delay on.
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # This drops the connection of a client that has stopped reading.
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
    """Raise the limit on open files, as the usual 1,024 would run out long before the limit on streams."""
    try:
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = streams + 4096 if hard == resource.RLIM_INFINITY else min(streams + 4096, hard)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    except (ImportError, OSError, ValueError):
        pass
