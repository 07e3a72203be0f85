"""Logs through structlog, never with a customer's words or phone number. The application's handlers are left alone."""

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
    """Add the conversation's id to whatever the tools of this task log through structlog."""
    if bind := getattr(sys.modules.get("structlog.contextvars"), "bind_contextvars", None):
        bind(conversation_id=aliased(conversation_id))


def hide_numbers_in_urls() -> None:
    """Replace phone numbers with aliases in the loggers that print URLs, as an SMS conversation's URL holds one."""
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
    """Log an exception's type and place, but not its message, which may quote the customer."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    where = f"{trace.tb_frame.f_code.co_filename}:{trace.tb_lineno}" if trace else None
    log(logging.ERROR, event, error=getattr(error, "code", type(error).__name__), where=where, **details)


def _is_configured() -> bool:
    """Return True if the application has configured structlog, without importing structlog, which is slow."""
    is_configured = getattr(sys.modules.get("structlog"), "is_configured", None)
    return bool(is_configured and is_configured())


@cache
def _through_logging() -> Any:
    """Return a logger that writes through `logging`. Left unconfigured, structlog would print to standard output."""
    import structlog

    render = structlog.processors.KeyValueRenderer(key_order=["event", "conversation_id"], drop_missing=True)
    return structlog.wrap_logger(_STANDARD, processors=[render], wrapper_class=structlog.stdlib.BoundLogger)
