"""The protocol that an agent's router implements. The built-in routers are in `flowkit.understanding.routing`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True, slots=True)
class Topic:
    """Describes one flow to a router."""

    examples: tuple[str, ...]
    description: str = ""
    vocabulary: tuple[str, ...] = ()
    """The flow's field names and choice labels. They strengthen a match, but never make one alone."""


class Router(Protocol):
    async def index(self, topics: Mapping[str, Topic]) -> Any:
        """Build an `understanding.routing.route.Index` of one agent's flows. A runtime calls this when it opens."""
        ...
