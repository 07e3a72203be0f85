"""An agent: the flows that one bot offers, and how it speaks."""

import inspect
from collections.abc import Iterable, Mapping
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo

from flowkit.authoring.flow import Flow
from flowkit.authoring.locales import parse_locale
from flowkit.authoring.nodes import HUMAN, Call, check_name
from flowkit.authoring.phrases import Phrases
from flowkit.authoring.routing import Router
from flowkit.authoring.templates import Text
from flowkit.state.errors import FlowError, InvalidInput


class Agent:
    """Describes a bot. A `Runtime` runs it.

    `locale` and `timezone` are for conversations that bring none of their own. `phrases` replaces built-in
    sentences by key.
    """

    def __init__(
        self,
        name: str,
        *,
        flows: Iterable[Flow] = (),
        router: Router | None = None,
        locale: str = "en-US",
        timezone: str = "UTC",
        phrases: Mapping[str, Text] | None = None,
    ) -> None:
        self.name = name
        self.router = router
        self.locale = parse_locale(locale).tag
        self.timezone = timezone
        parse_timezone(timezone)
        self.catalog: dict[str, Flow] = {}
        """Its flows and all that they call, by name."""
        try:
            check_name("an agent's name", name)
            if name == HUMAN:
                raise FlowError("in handoffs that name means a person. Choose another.")
            if (router is not None and not inspect.iscoroutinefunction(getattr(router, "index", None))) or isinstance(
                router, type
            ):
                raise FlowError(f"{router!r:.60} is not a router. Leave it out, or pass EmbeddingRouter().")
            if not isinstance(flows, Iterable) or not isinstance(phrases or {}, Mapping):
                raise FlowError("flows must be a list, as in flows=[refund], and phrases a dict.")
            self.flows = tuple(dict.fromkeys(map(self._register, flows)))
            self.phrases = Phrases(phrases or {})
        except FlowError as error:
            raise FlowError(f"agent {name!r}: {error}") from None
        self.offered = {flow.name: flow for flow in self.flows if flow.examples}
        """Those that a customer can start."""

    def __repr__(self) -> str:
        return f"<Agent {self.name!r}: {', '.join(flow.name for flow in self.flows)}>"

    def _register(self, flow: Flow) -> Flow:
        if not isinstance(flow, Flow):
            raise FlowError(f"{flow!r:.60} is not a flow. Pass Flow objects, as in flows=[refund].")
        if self.catalog.setdefault(flow.name, flow) is not flow:
            raise FlowError(f"two flows are named {flow.name!r}. Rename one of them.")
        for node in flow.nodes.values():
            if isinstance(node, Call):
                self._register(node.flow)
        return flow


def parse_timezone(name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, TypeError, OSError):
        raise InvalidInput(f"{name!r:.60} is not a time zone. Use an IANA name, such as 'Europe/Paris'.") from None
