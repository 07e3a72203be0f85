"""What follows a `RecoverableToolError`: back to the question, or, when asking cannot help, the fatal path."""

from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import Action, Collect, Input, Node
from flowkit.authoring.tools import RecoverableToolError
from flowkit.engine.runs.history import reopen, step_that_set
from flowkit.engine.turn.outcomes import Failed, GoBack, Outcome
from flowkit.engine.turn.state import TurnState
from flowkit.state.snapshot import Run
from flowkit.state.text import shorten

MAX_FAILURES = 3


def recover(turn: TurnState, run: Run, node: Node, error: RecoverableToolError, on_error: str) -> Outcome:
    flow = turn.flow_of(run)
    tool = node.tool.name if isinstance(node, Action) else None
    what = f"Action {node.name!r} ({tool})" if tool else f"Node {node.name!r}"
    message = shorten(error.message, 2000)
    key = f"{flow.name}.{node.name}"
    count = turn.snapshot.failures[key] = turn.snapshot.failures.get(key, 0) + 1
    makers = _blamed(flow, run, node, error.fields)
    say = turn.glossary.text(error.say or "")
    if count >= MAX_FAILURES or not makers:
        apology = f"{say} {turn.phrase('keeps_failing')}" if say else None
        why = f"It has failed {count} times in a row" if makers else "There is no question to go back to"
        return Failed(f"{what} failed: {message}. {why}.", on_error, tool, apology)

    nodes = {name: flow.nodes[run.history[index].node] for name, index in makers.items()}
    first = min(makers.values())
    for name, maker in nodes.items():
        if not isinstance(maker, Collect):
            continue
        if name in (error.fields or ()) or maker.form.slots[name].required or len(nodes) == 1:
            reopen(run, name)
        else:
            run.given.pop(name, None)
    back = f"Going back to {run.history[first].node!r} for: {', '.join(nodes)}."
    turn.log.note(f"{what} failed: {message}. {back}", node=node.name, for_models=True)
    turn.reply.drop_preface()
    turn.reply.preface(say or turn.phrase("try_again"))
    return GoBack(first, redo=[maker.name for maker in nodes.values() if not isinstance(maker, Collect)])


def _blamed(flow: Flow, run: Run, node: Node, fields: list[str] | None) -> dict[str, int]:
    """The names to clear, each with the place in the trail where it was made."""
    sources = node.sources if isinstance(node, Action) else {}
    names = [name for field in fields or () for name in sorted(sources.get(field, {field}))]
    makers = {}
    for name in names:
        if (index := step_that_set(flow, run, name)) is not None:
            maker = flow.nodes[run.history[index].node]
            if isinstance(maker, Collect | Input) or (isinstance(maker, Action) and maker.tool.read_only):
                makers[name] = index
    if makers or (flow.inputs and any(name in flow.inputs.fields for name in names)):
        return makers
    for index, step in reversed(list(enumerate(run.history))):
        if isinstance(flow.nodes.get(step.node), Collect | Input):
            return dict.fromkeys(flow.nodes[step.node].sets(), index)
    return {}
