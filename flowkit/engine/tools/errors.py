"""Tells from a tool's exception whether the tool's effect may have happened.

HTTP clients' errors are recognised by the names of their classes, so that flowkit imports none of those libraries.
"""

import asyncio
import dis
import sys
import traceback
from collections.abc import Iterator
from enum import Enum

from flowkit.authoring.tools import NoEffectError, RecoverableToolError


class Effect(Enum):
    NONE = "none"
    """The connection was never made, or the author says that nothing happened."""
    POSSIBLE = "possible"
    """The error tells nothing either way."""
    UNKNOWN = "unknown"
    """A request may have gone out, and no clear answer came back."""


def _classes(**by_package: str) -> frozenset[tuple[str, str]]:
    return frozenset((package, name) for package, names in by_package.items() for name in names.split())


_NEVER_CONNECTED = _classes(
    builtins="ConnectionRefusedError",
    socket="gaierror",
    ssl="SSLCertVerificationError",
    httpx="ConnectError ConnectTimeout PoolTimeout ProxyError UnsupportedProtocol",
    httpcore="ConnectError ConnectTimeout PoolTimeout",
    requests="ConnectTimeout",
    urllib3="ConnectTimeoutError NewConnectionError",
    aiohttp="ClientConnectorError ConnectionTimeoutError",
)
_NO_ANSWER = _classes(
    builtins="TimeoutError ConnectionError",
    asyncio="IncompleteReadError",
    http="IncompleteRead BadStatusLine",
    ssl="SSLEOFError SSLZeroReturnError SSLSyscallError",
    httpx="TimeoutException NetworkError RemoteProtocolError",
    httpcore="TimeoutException NetworkError RemoteProtocolError",
    requests="Timeout ConnectionError ChunkedEncodingError RetryError",
    urllib3="TimeoutError ProtocolError ResponseError",
    aiohttp="ClientConnectionError ClientPayloadError",
)
# requests raises its ConnectionError around a connection that was refused, as well as around one that was lost.
_EITHER = _classes(requests="ConnectionError")
_CONNECTING = {
    ("socket", "create_connection"),
    ("asyncio.base_events", "create_connection"),
    ("aiohttp.connector", "connect"),
}
_CLIENTS = {"httpx", "httpcore", "anyio", "requests", "urllib3", "aiohttp", "aiohappyeyeballs"}


def effect_of(error: BaseException) -> Effect:
    found = set(_evidence(error, set(), connecting=False))
    if Effect.UNKNOWN in found:
        return Effect.UNKNOWN
    if isinstance(error, RecoverableToolError) or (Effect.NONE in found and Effect.POSSIBLE not in found):
        return Effect.NONE
    return Effect.POSSIBLE


def _evidence(error: BaseException, seen: set[int], *, connecting: bool) -> Iterator[Effect]:
    """Yield what each exception in the chain shows. `connecting` says that `error` is inside a failure to connect."""
    if id(error) in seen or len(seen) > 200:
        return
    seen.add(id(error))
    if isinstance(error, NoEffectError) or isinstance(error.__cause__, NoEffectError):
        yield Effect.NONE
        return
    classes = {(_package(kind.__module__), kind.__name__) for kind in type(error).__mro__}
    # A client's time-out to connect wraps a plain TimeoutError. An error that the tool caught is an earlier request.
    connecting = (connecting and _caught_by_client(error)) or bool(classes & _NEVER_CONNECTED) or _in_connect(error)
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield effect_of(member)
    below = [
        sign
        for inner in _wrapped(error)
        for sign in _evidence(inner, seen, connecting=connecting)
        if sign is Effect.UNKNOWN or _reports(error, inner)
    ]
    yield from below
    if connecting:
        yield Effect.NONE
    elif _is_server_error(error) or (classes & _NO_ANSWER and not (classes & _EITHER and Effect.NONE in below)):
        yield Effect.UNKNOWN


def _wrapped(error: BaseException) -> list[BaseException]:
    """Return the errors that an error wraps, including any that `raise … from None` has hidden."""
    inner = (error.__cause__, error.__context__, vars(error).get("reason"), *error.args)
    return [one for one in inner if isinstance(one, BaseException)]


def _reports(error: BaseException, inner: BaseException) -> bool:
    """Return True if `error` was raised to report `inner`, and not by other work that failed while handling it.

    Without `raise … from`, the `raise` must be in the same function that caught `inner`.
    """
    if inner is not error.__context__ or inner is error.__cause__ or inner in (vars(error).get("reason"), *error.args):
        return True
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or inner.__traceback__ is None or last.tb_frame is not inner.__traceback__.tb_frame:
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def _is_server_error(error: BaseException) -> bool:
    """Return True if the error has a 5xx status under one of the names that clients and SDKs use."""
    try:
        holders = (error, getattr(error, "response", None))
        codes = [getattr(one, name, None) for one in holders for name in ("status_code", "status", "http_status")]
        return any(isinstance(code, int) and 500 <= code <= 599 for code in codes)
    except Exception:
        return False


def _caught_by_client(error: BaseException) -> bool:
    if error.__traceback__ is None:
        return True
    package = _package(error.__traceback__.tb_frame.f_globals.get("__name__", ""))
    return package in _CLIENTS or package in sys.stdlib_module_names


def _in_connect(error: BaseException) -> bool:
    """Return True if the traceback has a function that connects. A plain TimeoutError gives no other sign of that."""
    stopped = error.__cause__ if isinstance(error.__cause__, asyncio.CancelledError) else error
    frames = (frame for frame, _ in traceback.walk_tb(stopped.__traceback__))
    return any((frame.f_globals.get("__name__"), frame.f_code.co_name) in _CONNECTING for frame in frames)


def _package(module: str) -> str:
    """Return a module's top-level package. httpx2 and httpcore2 count as httpx and httpcore."""
    package = module.partition(".")[0]
    return package.removesuffix("2") if package.startswith("http") else package
