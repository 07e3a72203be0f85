"""Logging through structlog, never with a customer's words, and never changing how the host logs."""

import logging
from contextlib import suppress
from typing import Any

import structlog

_STANDARD = logging.getLogger("flowkit")
# Left unconfigured, structlog prints everything to standard output. Until the host configures it, go through `logging`.
_THROUGH_LOGGING = structlog.wrap_logger(
    _STANDARD,
    processors=[structlog.processors.KeyValueRenderer(key_order=["event", "conversation_id"], drop_missing=True)],
    wrapper_class=structlog.stdlib.BoundLogger,
)


def is_wanted(level: int) -> bool:
    return structlog.is_configured() or _STANDARD.isEnabledFor(level)


def log(level: int, event: str, /, **details: Any) -> None:
    with suppress(Exception):  # A broken handler is no reason to fail a turn.
        if structlog.is_configured():
            getattr(structlog.get_logger("flowkit"), logging.getLevelName(level).lower())(event, **details)
        else:
            _THROUGH_LOGGING.log(level, event, **details)


def log_failure(event: str, error: BaseException, /, **details: Any) -> None:
    """By type and place only, as an exception's message may quote the customer."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    where = f"{trace.tb_frame.f_code.co_filename}:{trace.tb_lineno}" if trace else None
    log(logging.ERROR, event, error=getattr(error, "code", type(error).__name__), where=where, **details)
