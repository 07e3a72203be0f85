"""Running the one node at which a task stands."""

from contextlib import suppress

from flowkit.authoring.nodes import END, HUMAN, Action, Call, Collect, Confirm, Decide, Handoff, Input, Node, Reply
from flowkit.authoring.shapes import describe, digest
from flowkit.engine.dialogue import recall
from flowkit.engine.flows import consent, subflows
from flowkit.engine.flows.actions import act
from flowkit.engine.flows.collect import collect
from flowkit.engine.flows.deploys import ask_lost_secrets, ask_new_fields
from flowkit.engine.flows.replies import reply
from flowkit.engine.runs.history import had_effect, reuse
from flowkit.engine.runs.values import evaluate, render
from flowkit.engine.tools.guards import check_output
from flowkit.engine.turn import metrics
from flowkit.engine.turn.outcomes import (
    Ask,
    Declined,
    End,
    Goto,
    Outcome,
    Suspend,
    Transfer,
)
from flowkit.engine.turn.state import TurnState, todays, yes_and_no
from flowkit.models import tracing
from flowkit.state.snapshot import Question, Step, Task


async def step(turn: TurnState, task: Task) -> tuple[Outcome, Transfer | None]:
    """Also gives the transfer that a tool asked for, if any."""
    run = task.runs[-1]
    flow = turn.flow_of(run)
    if run.definition != flow.definition:
        ask_new_fields(flow, task)
    ask_lost_secrets(flow, task)
    if run.node is None:
        return subflows.leave(turn, task) if len(task.runs) > 1 else _finish(turn, task), None
    node = flow.nodes[run.node]
    # A result goes to disk before any more of the author's code runs. Replies share the commit.
    if turn.unsaved_result and not isinstance(node, Reply | Confirm | Handoff):
        await turn.checkpoint()
    if run.intent and run.intent.finished and not task.decision:
        return Transfer(
            f"{run.intent.tool} has already run. To go on, supply its result as the value {node.name!r}"
        ), None
    if run.halted and not isinstance(node, Collect | Confirm):
        return Ask(Question("proceed", turn.phrase("proceed"), yes_and_no(turn))), None
    run.halted = False
    turn.app.probe.entered(flow, node.name)
    attributes = {
        "gen_ai.workflow.name": flow.name,
        "gen_ai.conversation.id": turn.conversation_id,
        "flowkit.node.name": node.name,
        "flowkit.node.kind": type(node).__name__.lower(),
    }
    with tracing.span(f"node {flow.name}.{node.name}", attributes):
        if moved := await consent.before_node(turn, task, node):
            return moved, None
        if isinstance(node, Action):
            return await act(turn, task, node)
        if not isinstance(outcome := await _run(turn, task, node), Question):
            return outcome, None
        text = await check_output(turn, outcome.text)
        if isinstance(text, Transfer):
            return text, None
        outcome.text = text
        if isinstance(node, Collect):
            run.waived = None  # The person who dealt with the handoff has not seen the answer that is to come.
        return Ask(outcome), None


async def _run(turn: TurnState, task: Task, node: Node) -> Outcome | Question:
    run = task.runs[-1]
    flow = turn.flow_of(run)
    match node:
        case Collect():
            return collect(turn, run, node)
        case Input():
            return ask_staff(turn, task, node)
        case Call():
            return subflows.enter(turn, task, node)
        case Confirm():
            text = render(turn, run, node.template)
            return Question("confirm", text, yes_and_no(turn), figures=consent.figures_in(text))
        case Decide():
            chosen = (target for target, condition in node.conditions.items() if evaluate(flow, run, condition))
            allowed = (target for target in chosen if target is not HUMAN or run.waived != node.name)
            return Goto(next(allowed, flow.after(node)))
        case Reply():
            return await reply(turn, run, node)
        case Handoff() if node.to == turn.agent.name or run.waived == node.name:
            return Goto(flow.after(node))
        case Handoff():
            reason = node.reason_template and render(turn, run, node.reason_template)
            words = node.template and not turn.hold and await check_output(turn, render(turn, run, node.template))
            if isinstance(words, str):
                turn.reply.say(words)
            reason = reason or f"flow {flow.name!r} reached {node.name!r}"
            return Transfer(
                reason, node.queue, node.expires, Goto(flow.after(node)), str(node.to), f"node {flow.name}.{node.name}"
            )
    raise TypeError(f"{type(node).__name__} is not a kind of node that flowkit can run")


def _finish(turn: TurnState, task: Task) -> Outcome:
    run, result = task.runs[0], None
    if not run.failed:
        with suppress(Exception):  # What it returns may be for the ways through it that a caller takes.
            result = subflows.result_of(turn.flow_of(run), run)
    turn.reply.say()
    recall.record_end(turn, task)
    turn.log.emit("flow_ended", flow=run.flow, status="failed" if run.failed else "finished", result=result)
    if not run.failed:
        metrics.resolved(turn)
    turn.snapshot.settled |= had_effect(run)
    return End()


def ask_staff(turn: TurnState, task: Task, node: Input) -> Outcome:
    run = task.runs[-1]
    decision, task.decision = task.decision, None
    if decision and decision.verdict == "cancel":
        return Declined(f"staff did not answer {node.name!r}", END, "input_cancelled")
    # Staff see all the values, so their answer holds only while none of those changes.
    step = Step(node.name, digest({name: value for name, value in run.values.items() if name not in node.sets()}))
    answer = decision.value if decision else kept.result if (kept := reuse(run, node.name, step.digest)) else None
    question = " ".join(render(turn, run, template) for template in node.questions)
    question = question or f"Flow {run.flow!r} needs: {', '.join(node.record.fields)}."
    if answer is not None:
        try:
            run.values |= node.record.validate(answer, todays(turn)) if decision else answer
            return Goto(turn.flow_of(run).after(node), step)
        except ValueError as error:  # It was given without the app, and only the model's own validators could tell.
            question += f" The last answer did not fit: {describe(error)}."
    details = {"expires": node.expires, "verdicts": ("provide", "cancel"), "response_schema": node.record.schema}
    return Suspend("input", question, details, turn.phrase("asked_staff") if answer is None else None)
