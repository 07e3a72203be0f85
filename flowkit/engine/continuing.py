"""Going on with a flow that an operator has handed back, with the values that they supplied."""

from collections.abc import Mapping
from typing import Any

from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import Action, Invocation
from flowkit.authoring.shapes import describe, digest, plain_json
from flowkit.engine.actions import succeed
from flowkit.engine.calls import call_tool, new_intent
from flowkit.engine.invoke import Returned
from flowkit.engine.namespace import arguments_for, typed_arguments
from flowkit.engine.outcomes import Moved, Outcome, Transfer
from flowkit.engine.trail import give, maker_of, position, sealed
from flowkit.engine.turn import TurnState
from flowkit.state.errors import InvalidValue, suggest
from flowkit.state.snapshot import Run, Step, Task


def supply(turn: TurnState, task: Task, values: Mapping[str, Any]) -> Outcome:
    """Raises InvalidValue for values that do not fit. A result for the node that failed takes the flow past it."""
    names = {run.flow: _suppliable(turn.flow_of(run), run) for run in task.runs}
    for name in values:
        if not any(name in known for known in names.values()):
            fix = suggest(name, set().union(*names.values()))
            raise InvalidValue(f"flow {task.runs[0].flow!r} has no value {name!r} to set here. {fix}")
    for depth, run in enumerate(task.runs):
        flow = turn.flow_of(run)
        own = sealed(flow.secrets, {name: value for name, value in values.items() if name in names[run.flow]})
        try:
            _set(turn, flow, run, own)
        except ValueError as error:
            raise InvalidValue(f"the values do not fit flow {flow.name!r}: {describe(error)}.") from None
        node = flow.nodes.get(run.node or "")
        if isinstance(node, Invocation) and node.name in own:
            del task.runs[depth + 1 :]
            effect = not (isinstance(node, Action) and node.tool.read_only)
            step = Step(node.name, digest(arguments_for(flow, run, node)), effect)
            return succeed(turn, run, step, run.values[node.name])
    return Moved()


async def refresh(turn: TurnState, task: Task, supplied: Mapping[str, Any]) -> Transfer | None:
    """Redo the look-ups that were made with values which have now changed, without moving the flow."""
    for run in task.runs:
        flow = turn.flow_of(run)
        for step in run.trail:
            node = flow.nodes.get(step.node)
            if (
                not (isinstance(node, Action) and node.tool.read_only and not node.tool.approval and step.digest)
                or node.name in supplied
            ):
                continue
            arguments = arguments_for(flow, run, node)
            if digest(arguments) == step.digest:
                continue
            scratch = Run(run.flow, run.definition, node.name)
            result, transfer = await call_tool(
                turn, scratch, node.tool, new_intent(node.tool, arguments), typed_arguments(flow, node, arguments)
            )
            if transfer or not isinstance(result, Returned):
                return transfer or Transfer(f"{node.tool.name} failed with the values that were supplied")
            run.values[node.name], step.digest = result.value, digest(arguments)
    return None


def _suppliable(flow: Flow, run: Run) -> set[str]:
    """A result that is still to come is left out, as its node would only replace it."""
    reached = (name for name in flow.shapes if name == run.node or maker_of(flow, run, name) is not None)
    return {*flow.accepts, *reached}


def _set(turn: TurnState, flow: Flow, run: Run, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if name in flow.answers:
            give(run, name, plain_json(value))
        else:
            try:
                run.values[name] = flow.shapes[name].accept(value)
            except ValueError as error:
                raise ValueError(f"{name}: {describe(error)}") from None
    if flow.inputs and values.keys() & flow.inputs.fields.keys() - flow.answers:
        flow.inputs.validate(run.values | run.given)
    for node in flow.collects.values():
        if values.keys() & node.form.fields.keys():
            valid = node.form.require_valid(run.given, turn.now.date())
            if position(run, node.name) is not None:
                if valid is None:
                    raise ValueError(f"a required field of {node.model.__name__} has no value")
                run.values |= valid
