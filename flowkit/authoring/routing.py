"""What an agent needs of a router. The routers themselves are in `flowkit.understanding.routing`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True, slots=True)
class Topic:
    """How customers ask for one flow."""

    examples: tuple[str, ...]
    description: str = ""
    vocabulary: tuple[str, ...] = ()
    """The names of its fields and the labels of their choices. They support a match, but never make one alone."""


class Router(Protocol):
    async def index(self, topics: Mapping[str, Topic]) -> Any:
        """Learn one agent's flows, and return an `understanding.routing.route.Index`. Called when a runtime opens."""
        ...
