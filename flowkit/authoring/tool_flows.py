"""Wraps a tool in a flow, so that a language model can call it."""

import re
from collections.abc import Callable
from typing import Any

from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import END, HUMAN, Action, Node
from flowkit.authoring.shapes import Shape, object_schema
from flowkit.state.errors import FlowError

TRANSFER, START_FLOW = "transfer", "start_flow"
"""The names of the tools that flowkit itself offers to a model."""

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


class ToolFlow(Flow):
    """A flow of a single action, whose values are the tool's arguments.

    Each call by a model runs this flow, so it gets the same crash recovery, approval and review as any other action.
    """

    def __init__(self, agent: str, function: Callable[..., Any]) -> None:
        self.action = Action("", function, args=None, on_error=HUMAN, on_denied=END, expires=None)
        self.tool = tool = self.action.tool
        if not _NAME.fullmatch(tool.name) or tool.name in (TRANSFER, START_FLOW):
            raise FlowError(
                f"a model's tool cannot be named {tool.name!r}. Use up to 64 ASCII letters, digits and underscores, "
                f"other than {TRANSFER!r} and {START_FLOW!r}."
            )
        super().__init__(f"{agent}.{tool.name}()", self.action)
        shapes = self.parameter_shapes[""]
        for name in (name for name, shape in shapes.items() if shape.has_secrets):
            raise FlowError(f"{tool.name!r} takes the secret {name!r}, which no model may see. Collect it in a flow.")
        self.schema = object_schema(shapes, [name for name, needed in self.action.parameters().items() if needed])
        self.description = tool.docstring

    def _add(self, nodes: tuple[Node, ...]) -> None:
        self.nodes[""] = self.action
        self.shapes.update({name: Shape(p.annotation) for name, p in self.tool.parameters.items()})

    def _check_names(self, node: Node) -> None:
        self.parameter_shapes[""] = {name: self.shapes[name] for name in self.tool.parameters}
