"""Emits OpenTelemetry spans by the GenAI conventions. They hold no message content unless the host opts in."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from flowkit.state.aliases import aliased

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_MAY_HOLD_A_NUMBER = ("conversation.id", "user.id")


class Span:
    """Wraps an OpenTelemetry span. Its methods do nothing when tracing is off and there is no span to wrap."""

    def __init__(self, inner: Any = None) -> None:
        self._inner = inner

    def set(self, attributes: Mapping[str, Any]) -> None:
        if self._inner:
            self._inner.set_attributes(_exportable(attributes))

    def content(self, key: str, make: Callable[[], Any]) -> None:
        if self._inner and os.environ.get(_CAPTURE, "").lower() in ("true", "span_only", "span_and_event"):
            self._inner.set_attribute(key, json.dumps(make(), ensure_ascii=False))

    def fail(self, kind: str) -> None:
        """Mark the span as failed. Only the kind of error is recorded, because its message may quote the customer."""
        if self._inner:
            self._inner.set_attribute("error.type", kind)
            self._inner.set_status(sys.modules["opentelemetry.trace"].StatusCode.ERROR)


_OFF = nullcontext(Span())


def span(name: str, attributes: Mapping[str, Any], *, client: bool = False) -> AbstractContextManager[Span]:
    # A host that traces has imported the API. One that has not need neither install it nor pay for it.
    api = sys.modules.get("opentelemetry.trace")
    if api is None or isinstance(api.get_tracer_provider(), api.ProxyTracerProvider):
        return _OFF
    return _traced(api, name, attributes, client)


def hide_numbers_in_request() -> None:
    """Replace phone numbers in the URL on the web framework's span. The URL may name a conversation or a user."""
    if (api := sys.modules.get("opentelemetry.trace")) and (current := api.get_current_span()).is_recording():
        for key in ("url.path", "url.query"):
            if text := getattr(current, "attributes", {}).get(key):
                current.set_attribute(key, aliased(text))


def _exportable(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: aliased(value) if key.endswith(_MAY_HOLD_A_NUMBER) else value
        for key, value in attributes.items()
        if value is not None
    }


@contextmanager
def _traced(api: Any, name: str, attributes: Mapping[str, Any], client: bool) -> Iterator[Span]:
    kind = api.SpanKind.CLIENT if client else api.SpanKind.INTERNAL
    with api.get_tracer("flowkit").start_as_current_span(
        name, kind=kind, attributes=_exportable(attributes), record_exception=False, set_status_on_exception=False
    ) as inner:
        opened = Span(inner if inner.is_recording() else None)
        try:
            yield opened
        except Exception as error:
            opened.fail(getattr(error, "fault", type(error).__name__))
            raise
