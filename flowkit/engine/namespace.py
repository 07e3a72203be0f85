"""A run's values, typed again for templates, expressions and tools."""

from collections.abc import Iterable, Mapping
from typing import Any

from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import Collect, Invocation
from flowkit.authoring.shapes import plain_json
from flowkit.authoring.templates import Expression, Predicate, Template
from flowkit.engine.turn import TurnState
from flowkit.state.snapshot import Run


def typed(flow: Flow, run: Run, names: Iterable[str]) -> dict[str, Any]:
    """Those of `names` that are set. A collect also sees the answers that it has so far."""
    node = flow.nodes.get(run.node or "")
    own = node.form.fields if isinstance(node, Collect) else ()
    found = {}
    for name in names:
        if name in run.values:
            found[name] = flow.shapes[name].load(run.values[name])
        elif name in own and name in run.given:
            found[name] = None if run.given[name] is None else flow.shapes[name].load(run.given[name])
    return found


def render(turn: TurnState, run: Run, template: Template, extra: Mapping[str, Any] | None = None) -> str:
    return template.render({**typed(turn.flow_of(run), run, template.names), **(extra or {})}, turn.locale, turn.now)


def evaluate(flow: Flow, run: Run, expression: Expression | Predicate) -> Any:
    names = expression.names | expression.optional if isinstance(expression, Predicate) else expression.names
    return expression.evaluate(typed(flow, run, names))


def arguments_for(flow: Flow, run: Run, node: Invocation) -> dict[str, Any]:
    """As JSON."""
    arguments = {}
    for name, required in node.parameters().items():
        if name in run.values:
            arguments[name] = run.values[name]
        elif required and name not in node.remapped:
            raise LookupError(f"the parameter {name!r} has no value, as the way here passed no node that sets it")
    for name, expression in node.remapped.items():
        if len(expression.path) == 1 and expression.path[0] in run.values:
            arguments[name] = run.values[expression.path[0]]
        else:
            arguments[name] = plain_json(evaluate(flow, run, expression))
    return arguments
