"""Asks for approvals and applies them. An approval covers one call, with its exact arguments."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, is_dataclass, replace
from typing import Any

from pydantic import BaseModel

from flowkit.authoring.flow import Flow
from flowkit.authoring.formatting import format_value, join_words
from flowkit.authoring.nodes import Action, Collect, Confirm, Reply
from flowkit.authoring.shapes import ANY, Shape, describe, object_schema, plain_json
from flowkit.authoring.tools import Approval
from flowkit.engine.interrupts.edits import apply_edits, check_edits, source_of, with_rules
from flowkit.engine.runs.history import step_that_set
from flowkit.engine.runs.values import parameter_shape, typed_arguments
from flowkit.engine.tools.guards import check_output
from flowkit.engine.turn.outcomes import Ask, Outcome, Suspend, Transfer
from flowkit.engine.turn.questions import yes_and_no
from flowkit.engine.turn.state import TurnState
from flowkit.state.errors import FlowError
from flowkit.state.secrets import holds_secret, masked
from flowkit.state.snapshot import Intent, Question, Run, Task


def needs_approval(node: Action, intent: Intent, typed: Mapping[str, Any]) -> bool:
    tool = node.tool
    if tool.approval is None or intent.approved or intent.may_have_happened:
        return False
    if (condition := tool.condition) is None:
        return True
    given, wanted = tool.defaults | dict(typed), condition.names | condition.optional
    return bool(condition.evaluate({k: v for k, v in given.items() if k in wanted or condition.takes_any_name}))


async def request_approval(
    turn: TurnState, task: Task, node: Action, intent: Intent, typed: Mapping[str, Any]
) -> Outcome:
    assert node.tool.approval
    run, text = task.runs[-1], approval_message(turn, node, typed)
    message = await check_output(turn, text) if node.tool.approval.audience == "customer" else text
    if isinstance(message, Transfer):
        return message
    question = Question("approval", message, yes_and_no(turn))
    if run.intent is intent and task.interrupt:  # The interrupt is open already, and the customer is asked again.
        return Ask(question)
    request = approval_request(turn, run, node, intent, message, node.tool.approval)
    return replace(request, tell=question if intent.asked == "customer" else turn.phrase("needs_approval"))


def approval_message(turn: TurnState, node: Action, typed: Mapping[str, Any]) -> str:
    tool = node.tool
    if tool.approval and tool.approval.audience == "customer":
        return question_for_customer(turn, node, typed)
    return f"{tool.name} needs approval{f': {_what(node)}' if tool.description else ''}."


def question_for_customer(turn: TurnState, node: Action, typed: Mapping[str, Any]) -> str:
    labels: dict[str, str] = {}
    for name in typed.keys() & node.tool.parameters.keys():
        labels |= turn.glossary.choices(node.tool.parameters[name].annotation, typed[name])
    details = join_words([_in_words(turn, name, value, labels) for name, value in typed.items()], turn.locale, "and")
    return turn.phrase("ask_approval", what=turn.glossary.text(_what(node)).rstrip("."), details=details)


def approval_request(
    turn: TurnState, run: Run, node: Action, intent: Intent, message: str, approval: Approval
) -> Suspend:
    """Keep the planned call as `run.intent`, and return the `Suspend` that asks for its approval."""
    run.intent, intent.asked = intent, approval.audience
    details = {
        "expires": approval.expires,
        "audience": approval.audience,
        "verdicts": ("approve", "deny"),
        "description": node.tool.description,
        "response_schema": _schema(turn.flow_of(run), run, node, intent),
    }
    return Suspend("approval", message, details)


def check_replacement(turn: TurnState, task: Task, node: Action, replacement: Mapping[str, Any]) -> None:
    """Raise TypeError if the arguments that an approver has supplied do not fit the tool or the flow's rules."""
    run = task.runs[-1]
    flow, intent = turn.flow_of(run), run.intent
    assert intent
    shown = {name: value for name, value in replacement.items() if name not in _hidden(intent)}
    typed_arguments(flow, node, shown)
    changed = {name: value for name, value in shown.items() if value != intent.arguments.get(name)}
    try:
        check_edits(turn, task, node, changed if run.node else {})
    except ValueError as error:
        raise TypeError(describe(error).removeprefix("ValueError: ")) from None


def approve(turn: TurnState, task: Task, node: Action, replacement: Mapping[str, Any] | None) -> None:
    """Approve the run's call. If the approver's new arguments do not fit, leave it unapproved, so it is asked again."""
    run = task.runs[-1]
    intent = run.intent
    assert intent
    if intent.asked == "customer" and node.tool.approval and node.tool.approval.audience == "staff":
        turn.log.note("The customer has agreed, but this call needs the approval of staff too.")
        return
    try:
        check_replacement(turn, task, node, replacement or {})
    except TypeError as error:
        turn.log.note(f"The approval could not be used: {error}.")
        return
    intent.approved = True
    if replacement is None:
        return
    # Whoever approves cannot see a secret, so the arguments that hold one stay as they were.
    hidden = {name: intent.arguments[name] for name in _hidden(intent)}
    defaults = {name: value for name, value in node.tool.defaults.items() if name in intent.arguments}
    before, intent.arguments, intent.replaced = intent.arguments, {**replacement, **hidden}, True
    edited = {name: value for name, value in {**defaults, **replacement}.items() if name not in hidden}
    apply_edits(turn, task, node, {name: value for name, value in edited.items() if value != before.get(name)})


def _what(node: Action) -> str:
    return (node.tool.description or node.tool.name.replace("_", " ")).rstrip(".")


def _hidden(intent: Intent) -> set[str]:
    return {name for name, value in intent.arguments.items() if holds_secret(value)}


def _schema(flow: Flow, run: Run, node: Action, intent: Intent) -> dict[str, Any]:
    shapes = {name: with_rules(flow, node, name, parameter_shape(flow, node, name)) for name in intent.arguments}
    for name, parameter in node.tool.parameters.items():
        if name not in shapes:
            with suppress(FlowError):  # A parameter that the flow never fills may be of any type.
                shapes[name] = Shape(parameter.annotation)
    hidden = _hidden(intent)
    required = [name for name, needed in node.parameters().items() if needed and name not in hidden]
    shapes |= dict.fromkeys(hidden, ANY)
    if intent.asked == "customer" and run.node:
        # In a flow, the customer may edit only the arguments that come from their own answers.
        given = [name for name in intent.arguments if name not in hidden]
        schema = object_schema({name: shapes[name] for name in (*given, *hidden)}, given)
        fixed = hidden | {name for name in given if _own_answer(flow, run, node, name) is None}
    else:
        schema, fixed = object_schema(shapes, required), hidden
        for name in node.tool.defaults.keys() & shapes.keys():
            with suppress(ValueError, TypeError):  # A default need not be JSON.
                schema["properties"][name]["default"] = masked(plain_json(node.tool.defaults[name]))
    for name in fixed:
        value = intent.arguments[name]
        schema["properties"][name] = {"const": masked(value) if name in hidden else value}
    return schema


def _own_answer(flow: Flow, run: Run, node: Action, parameter: str) -> tuple[Collect, str] | None:
    """Return the collect and field that fill a parameter, or None if anything else depends on that answer."""
    if len(path := source_of(node, parameter)) != 1 or (index := step_that_set(flow, run, name := path[0])) is None:
        return None
    maker, *since = (flow.nodes.get(step.node) for step in run.history[index:])
    used = any(not isinstance(other, Reply | Confirm) and (other is None or name in other.needs()) for other in since)
    shared = any(name in sources for other, sources in node.sources.items() if other != parameter)
    return (maker, name) if isinstance(maker, Collect) and name not in maker.offers and not (used or shared) else None


def _in_words(turn: TurnState, name: str, value: Any, labels: Mapping[str, str]) -> str:
    fields = dict(value) if isinstance(value, BaseModel) else value
    if is_dataclass(value) and not isinstance(value, type):
        fields = asdict(value)
    if isinstance(fields, Mapping):
        return ", ".join(
            _in_words(turn, f"{name} {key}", item, labels) for key, item in fields.items() if item is not None
        )
    return f"{turn.glossary.text(name.replace('_', ' '))} {format_value(value, turn.locale, turn.now, labels)}"
