"""Carrying a conversation over a change to its flow."""

from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import Call, Collect, Confirm, Invocation
from flowkit.authoring.shapes import describe
from flowkit.engine.calls import park
from flowkit.engine.handoffs import hand_over
from flowkit.engine.outcomes import Transfer
from flowkit.engine.trail import go_back
from flowkit.engine.turn import TurnState
from flowkit.state.snapshot import Run, Task


async def reconcile(turn: TurnState) -> bool:
    """Whether the flows in progress can go on under the code that runs now. If not, a person has been called."""
    snapshot = turn.snapshot
    snapshot.agent = turn.agent.name
    for task in [task for task in reversed(snapshot.tasks) if task.interrupt is None]:
        if (problem := _problem(turn, task)) is None:
            continue
        turn.note(f"Flow {task.runs[0].flow!r} cannot go on after a change to the bot: {problem}.")
        if (intent := task.runs[-1].intent) and not intent.finished:
            park(turn, task, intent, "its process stopped")
        await hand_over(turn, Transfer(f"the flow changed while it was in progress: {problem}"))
        if task.interrupt is None:
            snapshot.drop(task)
    return turn.status != "held"


def _problem(turn: TurnState, task: Task) -> str | None:
    for run, inner in zip(task.runs, [*task.runs[1:], None], strict=True):
        if (flow := turn.agent.catalog.get(run.flow)) is None:
            return f"there is no flow {run.flow!r} any more"
        node = flow.nodes.get(run.node or "")
        if run.node and node is None:
            return f"there is no node {run.node!r} any more"
        if inner and not (isinstance(node, Call) and node.flow.name == inner.flow):
            return f"node {run.node!r} no longer calls flow {inner.flow!r}"
        if run.definition == flow.definition:
            continue
        asked_by = {"fields": Collect, "confirm": Confirm}.get(run.question.kind if run.question else "")
        if (asked_by and not isinstance(node, asked_by)) or (run.intent and not isinstance(node, Invocation)):
            return f"node {run.node!r} is now of another kind"
        try:
            _revalidate(flow, run)
        except Exception as error:
            return f"its values no longer fit ({describe(error)})"
        turn.snapshot.aside = None
    return None


def _revalidate(flow: Flow, run: Run) -> None:
    run.values = {name: value for name, value in run.values.items() if name in flow.shapes}
    run.given = {name: value for name, value in run.given.items() if name in flow.accepts}
    run.kept = [kept for kept in run.kept if kept.step.node in flow.nodes]
    results = [
        (kept.step.node, kept.result) for kept in run.kept if kept.step.node in flow.nodes[kept.step.node].sets()
    ]
    for name, value in (*run.values.items(), *results):
        flow.shapes[name].load(value)
    if flow.inputs and not flow.inputs.fields.keys() <= run.values.keys() | flow.answers:
        run.values = flow.inputs.validate(run.values) | run.values
    for node in flow.collects.values():
        passed = any(step.node == node.name for step in run.trail)
        if passed or node.name == run.node:
            review = node.form.review(run.given, None)
            for problem in review.problems:
                raise ValueError(f"{problem.field}: {problem.message}")
            run.values = (review.values or {} if passed else {}) | run.values
    node_fields = flow.collects[run.node].form.fields if run.node in flow.collects else ()
    if run.question and not all(name in node_fields for name in run.question.fields):
        run.question = None


def ask_new_fields(flow: Flow, run: Run) -> None:
    """Go back to the first collect that has gained a required field. No effect runs again because of it."""
    if run.intent:
        return
    run.definition = flow.definition
    for index, step in enumerate(run.trail):
        if step.node in flow.collects and not flow.nodes[step.node].sets().keys() <= run.values.keys():
            go_back(flow, run, index, pin_effects=True)
            return
