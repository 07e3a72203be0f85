"""This module gives every error one JSON shape, with the error's code and the matching HTTP status."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from starlette.responses import Response

from flowkit.runtime.log import log_failure
from flowkit.state import errors
from flowkit.state.errors import FlowkitError, InvalidInput
from flowkit.state.text import shorten

_MOST_PROBLEMS = 100


class Unauthorized(FlowkitError):
    code = "unauthorized"


class Forbidden(FlowkitError):
    code = "forbidden"


class MethodNotAllowed(FlowkitError):
    code = "method_not_allowed"


class TooSlow(FlowkitError):
    code = "request_timeout"


class RateLimited(FlowkitError):
    code = "rate_limited"

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Malformed(InvalidInput):
    """A request does not fit its schema. `problems` lists the places."""

    def __init__(self, found: Iterable[Mapping[str, Any]]) -> None:
        # The input that pydantic quotes is left out, as it may be a secret.
        self.problems = [
            {"at": shorten(".".join(map(str, problem["loc"])), 200), "message": shorten(problem["msg"], 300)}
            for problem in list(found)[:_MOST_PROBLEMS]
        ]
        super().__init__("; ".join(": ".join(filter(None, problem.values())) for problem in self.problems[:5]) + ".")


_STATUSES: dict[type[Exception], int] = {
    Unauthorized: 401,
    Forbidden: 403,
    errors.WrongUser: 403,
    errors.NotFound: 404,
    MethodNotAllowed: 405,
    TooSlow: 408,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    InvalidInput: 422,
    RateLimited: 429,
    errors.QueueFull: 429,
    errors.MissingExtra: 501,
    errors.StoreError: 503,
    errors.NotReady: 503,
}


def status_of(error: Exception) -> int:
    return next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), 500)


def describe(error: Exception, store: str) -> dict[str, Any]:
    """Return an error's JSON. `store` is the store's name, which shows its location and so is hidden from clients."""
    if not isinstance(error, FlowkitError):
        log_failure("a request failed", error)
        return {"code": "internal_error", "message": "something went wrong in the server. Its log says where."}
    message = str(error).replace(store, "the store")
    if isinstance(error, errors.StoreError):
        log_failure("the store failed", error, problem=str(error))
        message = "the store cannot be used just now. Try again, with the same Idempotency-Key if there was one."
    problems = getattr(error, "problems", [{"at": "", "message": message}] if status_of(error) == 422 else None)
    return {"code": error.code, "message": message, **({"problems": problems} if problems else {})}


def error_response(error: Exception, store: str) -> Response:
    status, headers = status_of(error), {"cache-control": "no-store"}
    if status == 401:
        headers["www-authenticate"] = "Bearer"
    if status in (429, 503):
        headers["retry-after"] = str(getattr(error, "retry_after", 1))
    # The JSON is escaped to ASCII, as the message may quote a key that is not valid Unicode.
    return Response(json.dumps({"error": describe(error, store)}), status, headers, "application/json")
