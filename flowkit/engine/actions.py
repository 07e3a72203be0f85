"""The action node: fill the tool's parameters, call it unless that is done already, and act on how it went."""

from dataclasses import replace
from typing import Any

from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import HUMAN, Action
from flowkit.authoring.shapes import Shape, describe, digest
from flowkit.authoring.tools import RecoverableToolError
from flowkit.engine.calls import Unusable, call_tool, is_parked, park
from flowkit.engine.invoke import CutOff, Raised, Returned
from flowkit.engine.namespace import arguments_for
from flowkit.engine.outcomes import Failed, Goto, Moved, Outcome, Transfer
from flowkit.engine.recovery import recover
from flowkit.engine.trail import reuse
from flowkit.engine.turn import TurnState
from flowkit.state.snapshot import Run, Step, Task

_UNTYPED = Shape()


async def act(turn: TurnState, task: Task, node: Action) -> tuple[Outcome, Transfer | None]:
    """Also gives the transfer that the tool asked for, if any."""
    run = task.runs[-1]
    flow, tool = turn.flow_of(run), node.tool
    try:
        arguments = arguments_for(flow, run, node)
        typed = typed_arguments(flow, node, arguments)
    except Exception as error:
        if run.intent:
            park(turn, task, run.intent, "its process stopped")
            return Moved(), None
        return Failed(error, node.on_error, tool.name), None
    step = Step(node.name, digest(arguments), effect=not tool.read_only)
    if not run.intent and (kept := reuse(run, node.name, step.digest)):
        return succeed(turn, run, replace(step, effect=kept.step.effect), kept.result), None
    if not run.intent and is_parked(turn, tool, arguments):
        turn.say(turn.phrase("still_waiting"))
        turn.snapshot.drop(task)
        return Moved(), None

    result, transfer = await call_tool(turn, run, tool, arguments, typed)
    run.values.pop(node.name, None)
    match result:
        case Returned(value):
            return succeed(turn, run, step, value), transfer
        case Raised(RecoverableToolError() as recoverable):
            return recover(turn, run, node, recoverable, node.on_error), transfer
        case Raised(raised):
            return Failed(raised, node.on_error, tool.name), transfer
        case Unusable(why):
            # After an effect, `on_error` would tell the customer that something failed which did not.
            return Failed(f"{tool.name} ran, but {why}.", HUMAN if run.intent else node.on_error, tool.name), transfer
        case CutOff(why):
            assert run.intent
            park(turn, task, run.intent, why)
            return Moved(), transfer


def succeed(turn: TurnState, run: Run, step: Step, result: Any) -> Goto:
    flow = turn.flow_of(run)
    run.values[step.node] = result
    run.failed = [name for name in run.failed if name != step.node]
    turn.snapshot.failures.pop(f"{flow.name}.{step.node}", None)
    return Goto(flow.after(flow.nodes[step.node]), step)


def typed_arguments(flow: Flow, node: Action, arguments: dict[str, Any]) -> dict[str, Any]:
    """By each parameter's annotation. One without any gets the value as the flow has it."""
    typed = {}
    for name, value in arguments.items():
        shape = flow.parameter_shapes[node.name].get(name, _UNTYPED)
        path = node.remapped[name].path if name in node.remapped else (name,)
        if shape.annotation is Any and path:
            shape = flow.shape_at(path)
        try:
            typed[name] = shape.load(value)
        except ValueError as error:
            raise TypeError(f"the parameter {name!r} of {node.tool.name} does not fit: {describe(error)}") from None
    return typed
