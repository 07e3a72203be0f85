"""Logging through structlog, never with a customer's words or phone number. The host's handlers are left alone."""

import logging
import sys
from contextlib import suppress
from functools import cache
from typing import Any

from flowkit.state.aliases import aliased

_STANDARD = logging.getLogger("flowkit")
_URL_LOGGERS = ("httpx", "uvicorn.access", "uvicorn.error")
_PLACES_IN_CODE = ("where", "trace")


def is_wanted(level: int) -> bool:
    return _is_configured() or _STANDARD.isEnabledFor(level)


def bind_conversation(conversation_id: str) -> None:
    """For the logs of the tools that this task calls."""
    if bind := getattr(sys.modules.get("structlog.contextvars"), "bind_contextvars", None):
        bind(conversation_id=aliased(conversation_id))


def hide_numbers_in_urls() -> None:
    """Filter the loggers that print URLs, as the URL of an SMS conversation holds the customer's number."""
    for name in _URL_LOGGERS:
        logging.getLogger(name).addFilter(_alias_arguments)


def _alias_arguments(record: logging.LogRecord) -> bool:
    def hidden(argument: object) -> object:
        text = str(argument)
        return argument if (shown := aliased(text, international_only=True)) == text else shown

    if isinstance(record.args, tuple):
        with suppress(Exception):
            record.args = tuple(map(hidden, record.args))
    return True


def log(level: int, event: str, /, **details: Any) -> None:
    with suppress(Exception):  # A broken handler is no reason to fail a turn.
        details = {
            key: aliased(value) if isinstance(value, str) and key not in _PLACES_IN_CODE else value
            for key, value in details.items()
        }
        if _is_configured():
            logger = sys.modules["structlog"].get_logger("flowkit")
            getattr(logger, logging.getLevelName(level).lower())(event, **details)
        elif _STANDARD.isEnabledFor(level):
            _through_logging().log(level, event, **details)


def log_failure(event: str, error: BaseException, /, **details: Any) -> None:
    """By type and place only, as an exception's message may quote the customer."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    where = f"{trace.tb_frame.f_code.co_filename}:{trace.tb_lineno}" if trace else None
    log(logging.ERROR, event, error=getattr(error, "code", type(error).__name__), where=where, **details)


def _is_configured() -> bool:
    """A host that has not imported structlog need not wait for that, which takes a fifth of flowkit's own time."""
    is_configured = getattr(sys.modules.get("structlog"), "is_configured", None)
    return bool(is_configured and is_configured())


@cache
def _through_logging() -> Any:
    """Left unconfigured, structlog prints everything to standard output."""
    import structlog

    render = structlog.processors.KeyValueRenderer(key_order=["event", "conversation_id"], drop_missing=True)
    return structlog.wrap_logger(_STANDARD, processors=[render], wrapper_class=structlog.stdlib.BoundLogger)
