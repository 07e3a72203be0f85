"""Carrying a conversation over a deploy: a changed flow, or a restart that has lost the key to its secrets."""

from collections.abc import Mapping

from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import Action, Call, Collect, Confirm, Input
from flowkit.authoring.shapes import describe
from flowkit.engine.failures import park_unknown
from flowkit.engine.handoffs import hand_over
from flowkit.engine.invoke import CutOff
from flowkit.engine.outcomes import Transfer
from flowkit.engine.trail import did_anything, go_back, maker_of, position, reopen
from flowkit.engine.turn import TurnState
from flowkit.state.secrets import SecretLost, unseal
from flowkit.state.snapshot import Run, Snapshot, Task

_CALL_THE_TOOL = ("approve", "retry")
_OUTCOMES = {
    "went_through": "went_through",
    "substitute": "went_through",
    "did_not_happen": "did_not_happen",
    "deny": "denied",
}
"""The phrase that tells the customer of each verdict, when the flow can no longer do so."""


async def reconcile(turn: TurnState) -> bool:
    """Whether the flows in progress can go on under the code that runs now. If not, a person has been called."""
    snapshot = turn.snapshot
    snapshot.agent = turn.agent.name
    sound = True
    for task in reversed(snapshot.unparked):
        if (problem := obstacle(turn, task)) is None:
            continue
        if task.queued and not did_anything(task.runs[0]):
            turn.preface(turn.phrase("queued_gone"))
            snapshot.drop(task)
            continue
        sound = False
        turn.note(f"Flow {task.runs[0].flow!r} cannot go on after a change to the bot: {problem}.")
        verdict = task.decision and task.decision.verdict
        if task.runs[-1].in_doubt and verdict in (None, "retry", "fail"):
            park_unknown(turn, task, None, CutOff("its flow has changed since it was called") if verdict else None)
        elif verdict in _OUTCOMES:
            turn.preface(turn.phrase(_OUTCOMES[verdict]))
        await hand_over(turn, Transfer(f"the flow changed while it was in progress: {problem}"))
        if not task.parked:
            snapshot.drop(task)
    return sound


def obstacle(turn: TurnState, task: Task) -> str | None:
    return obstacle_under(turn.app.flows, turn.snapshot, task)


def obstacle_under(flows: Mapping[str, Flow], snapshot: Snapshot, task: Task) -> str | None:
    """Why a task cannot go on. If it can, its values have been brought up to date."""
    for run, inner in zip(task.runs, [*task.runs[1:], None], strict=True):
        if (flow := flows.get(run.flow)) is None:
            return f"there is no flow {run.flow!r} any more"
        node = flow.nodes.get(run.node or "")
        if run.node and node is None:
            return f"there is no node {run.node!r} any more"
        if inner and not (isinstance(node, Call) and node.flow.name == inner.flow):
            return f"node {run.node!r} no longer calls flow {inner.flow!r}"
        if run.intent and run.intent.id and not (isinstance(node, Action) and node.tool.name == run.intent.tool):
            return f"node {run.node!r} no longer calls {run.intent.tool}"
        if task.decision and not (inner or run.intent or isinstance(node, Input)):
            return f"node {run.node!r} is now of another kind"
        if run.definition == flow.definition:
            continue
        asked_by = {"fields": Collect, "confirm": Confirm}.get(run.question.kind if run.question else "")
        if asked_by and not isinstance(node, asked_by):
            return f"node {run.node!r} is now of another kind"
        try:
            _revalidate(flow, run)
        except Exception as error:
            return f"its values no longer fit ({describe(error)})"
        snapshot.aside = None
    return None


def _revalidate(flow: Flow, run: Run) -> None:
    run.values = {name: value for name, value in run.values.items() if name in flow.shapes}
    run.given = {name: value for name, value in run.given.items() if name in flow.accepts}
    run.kept = [kept for kept in run.kept if kept.step.node in flow.nodes]
    results = [
        (kept.step.node, kept.result) for kept in run.kept if kept.step.node in flow.nodes[kept.step.node].sets()
    ]
    for name, value in (*run.values.items(), *results):
        if name not in flow.secrets and (value is not None or name in flow.answers):
            flow.shapes[name].load(value)
    if flow.inputs and not flow.inputs.fields.keys() <= run.values.keys() | flow.answers:
        run.values = flow.inputs.validate(run.values) | run.values
    for node in flow.collects.values():
        passed = position(run, node.name) is not None
        if passed or node.name == run.node:
            given = {name: value for name, value in run.given.items() if not _is_lost(value)}
            valid = node.form.require_valid(given, None)
            run.values = (valid if valid and passed else {}) | run.values
    node_fields = flow.collects[run.node].form.fields if run.node in flow.collects else ()
    if run.question and not all(name in node_fields for name in run.question.fields):
        run.question = None


def ask_new_fields(flow: Flow, task: Task) -> None:
    """Go back to the first collect that has gained a required field. No effect runs again because of it."""
    run = task.runs[-1]
    if _is_committed(task):
        return
    run.definition, run.secrets = flow.definition, sorted(flow.secrets)
    ahead = flow.nodes_from(run.node) if run.node else []
    needed = {name for node in ahead for name in node.needs()}
    for index, step in enumerate(run.trail):
        missing = flow.nodes[step.node].sets().keys() - run.values.keys() if step.node in flow.collects else set()
        # A customer who is waiting for an effect's outcome is not asked for a field that nothing will use.
        if missing & needed or (missing and (flow.returns or not run.trail[-1].effect)):
            _return_to(flow, task, index)
            return


def ask_lost_secrets(flow: Flow, task: Task) -> None:
    """Go back for the secrets that this process cannot open, if anything ahead needs them."""
    run = task.runs[-1]
    lost = [name for name, value in run.given.items() if isinstance(value, dict) and _is_lost(value)]
    if not lost or run.node is None or _is_committed(task):
        return
    ahead = flow.nodes_from(run.node)
    needed = {name for node in ahead for name in node.needs()}
    if not (lost := [name for name in lost if name in needed]):
        return
    passed = [index for name in lost if (index := maker_of(flow, run, name)) is not None]
    if not passed or _return_to(flow, task, min(passed)):
        reopen(run, *lost)


def _return_to(flow: Flow, task: Task, index: int) -> bool:
    """Never over a denial or a failure, as the way forward would make that call again."""
    run = task.runs[-1]
    if any(step.node in run.failed for step in run.trail[index:]):
        return False
    go_back(flow, run, index, pin_effects=True)
    task.decision = None  # The call may now have other arguments, which no approval covers.
    return True


def _is_committed(task: Task) -> bool:
    """Its node has to be settled before it can go back: a call was started, or staff have said how it ends."""
    intent, decision = task.runs[-1].intent, task.decision
    return bool(intent and (intent.attempts or intent.finished or intent.doubt)) or bool(
        decision and decision.verdict not in _CALL_THE_TOOL
    )


def _is_lost(value: object) -> bool:
    try:
        unseal(value)
    except SecretLost:
        return True
    return False
