"""Where tests and traces look into a turn, and put stand-ins in the place of tools and models."""

from collections.abc import Sequence
from typing import Any

from flowkit.authoring.flow import Flow
from flowkit.authoring.tools import Tool
from flowkit.models.requests import Client
from flowkit.understanding.commands import Command
from flowkit.understanding.rank import Ranking


class Probe:
    """This one sees nothing, and changes nothing."""

    model: Client | None = None
    """For every agent that has one."""

    def ranked(self, ranking: Ranking) -> None:
        pass

    def understood(self, commands: Sequence[Command]) -> None:
        pass

    def entered(self, flow: Flow, node: str) -> None:
        pass

    def left(self, flow: Flow, node: str, target: str) -> None:
        pass

    def stand_in(self, tool: Tool[..., Any]) -> Tool[..., Any]:
        """What runs for one call, however often that is attempted."""
        return tool
