"""What an agent needs of a router. The routers themselves are in `flowkit.understanding`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from flowkit.authoring.locales import Locale


@dataclass(frozen=True, slots=True)
class Topic:
    """How customers ask for one flow."""

    examples: tuple[str, ...]
    description: str = ""


@dataclass(frozen=True, slots=True)
class Route:
    flows: tuple[str, ...] = ()
    """None when nothing fits, one when it is clear, and two, the better first, when they are too close to call."""
    strong: bool = False
    """Sure enough to interrupt an open question, even one that would take any text as its answer."""


class Index(Protocol):
    async def route(self, text: str, locale: Locale) -> Route: ...


class Router(Protocol):
    async def index(self, topics: Mapping[str, Topic]) -> Index:
        """Learn one agent's flows. Called when a runtime opens."""
        ...
