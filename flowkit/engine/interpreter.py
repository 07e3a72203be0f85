"""Walks the flow in progress, node by node, until it needs the customer or a person, or nothing is left to do."""

import traceback

from flowkit.authoring.nodes import END, HUMAN, Action, Call, Collect, Confirm, Decide, Exit, Handoff, Node, Reply
from flowkit.authoring.shapes import describe, digest
from flowkit.engine import subflows
from flowkit.engine.actions import act
from flowkit.engine.collecting import collect, yes_and_no
from flowkit.engine.deploys import ask_new_fields
from flowkit.engine.handoffs import hand_over, out_of_patience
from flowkit.engine.namespace import evaluate, render
from flowkit.engine.outcomes import Failed, Goto, Moved, Outcome, Transfer, Wait
from flowkit.engine.trail import did_anything, go_on, reuse
from flowkit.engine.turn import TurnState
from flowkit.state.errors import LockLost, StoreError
from flowkit.state.snapshot import Question, Run, Step, Task
from flowkit.state.text import shorten


async def advance(turn: TurnState, outcome: Outcome | None = None) -> None:
    """`outcome` is that of the node which was waiting, if the customer's message has settled it."""
    await _Walk(turn).run(outcome or Moved())


class _Walk:
    def __init__(self, turn: TurnState) -> None:
        self.turn = turn
        self.task = turn.snapshot.task
        self.steps = 0
        self.asked_for: Transfer | None = None
        """By a tool. It takes place before the next node."""

    async def run(self, outcome: Outcome) -> None:
        turn = self.turn
        while True:
            ending = self._apply(outcome)
            task = turn.snapshot.task
            if isinstance(ending, Transfer) or (self.asked_for and not self._at_handoff(task)):
                return await hand_over(turn, _merge(self.asked_for, ending))
            if ending or task is None or await self._halted(task):
                return None
            if task is not self.task:
                turn.preface(turn.phrase("back_to"))
                self.task = task
            self.steps += task.runs[-1].node is not None
            if self.steps > turn.app.max_steps:
                problem = (
                    f"The turn ran {turn.app.max_steps} nodes without waiting. Look for a loop, or raise max_steps."
                )
                return await hand_over(turn, Transfer(report(turn, Failed(problem, HUMAN))))
            outcome = await self._step(task)

    def _apply(self, outcome: Outcome) -> Transfer | Wait | None:
        """Make an outcome happen. Gives what ends the walk, if it does."""
        turn, task = self.turn, self.task
        match outcome:
            case Goto(target, step) if task:
                return self._go(task, target, step)
            case Transfer(then=Goto(target, step)) if task:
                self._go(task, target, step)
                return outcome
            case Failed(_, target):
                return self._apply(_fail(turn, task, report(turn, outcome), target))
            case Transfer() | Wait():
                return outcome
        return None

    def _go(self, task: Task, target: str, step: Step | None) -> Transfer | None:
        run = task.runs[-1]
        flow = self.turn.flow_of(run)
        node = flow.nodes[run.node or ""]
        if target is not HUMAN:
            go_on(flow, run, step or Step(node.name), target)
            return None
        # An operator who hands the flow back lets it past a decide, and has a declined confirm asked again.
        if not (isinstance(node, Confirm) and node.name in run.failed):
            go_on(flow, run, step or Step(node.name), flow.after(node) if isinstance(node, Decide) else END)
        return Transfer(f"flow {flow.name!r} passed it to a person at {node.name!r}")

    def _at_handoff(self, task: Task | None) -> bool:
        """A handoff node straight after a tool that asked for one is the same transfer, not a second."""
        if task is None or task is not self.task:
            return False
        run = task.runs[-1]
        return isinstance(self.turn.flow_of(run).nodes.get(run.node or ""), Handoff)

    async def _halted(self, task: Task) -> bool:
        run = task.runs[-1]
        must_go_on = run.intent or self.asked_for or (run.node is None and len(task.runs) == 1)
        if must_go_on or not await self.turn.journal.stop_requested():
            return False
        run.halted, run.question = True, None
        self.turn.note(f"Stopped before node {run.node!r} of flow {run.flow!r}.", node=run.node)
        return True

    async def _step(self, task: Task) -> Outcome:
        turn = self.turn
        run = task.runs[-1]
        flow = turn.flow_of(run)
        try:
            if run.definition != flow.definition:
                ask_new_fields(flow, run)
            if run.node is None:
                return subflows.leave(turn, task) if len(task.runs) > 1 else _finish(turn, task)
            node = flow.nodes[run.node]
            # A result goes to disk before any more of the author's code runs. Replies share the commit.
            if turn.unsaved_result and not isinstance(node, Reply | Confirm | Handoff):
                await turn.checkpoint()
            if run.intent and run.intent.finished:
                turn.note(f"{run.intent.tool} has already run. To go on, supply its result as the value {node.name!r}.")
                return Transfer(f"node {node.name!r} has run but has no result")
            if run.halted and not isinstance(node, Collect | Confirm):
                return _ask(turn, run, Question("proceed", turn.phrase("proceed"), yes_and_no(turn)))
            run.halted = False
            if isinstance(node, Action):
                outcome, self.asked_for = await act(turn, task, node)
                return outcome
            return _run_node(turn, task, node)
        except (StoreError, LockLost):
            raise
        except Exception as error:
            return Failed(error, HUMAN)


def _run_node(turn: TurnState, task: Task, node: Node) -> Outcome:
    run = task.runs[-1]
    flow = turn.flow_of(run)
    match node:
        case Collect():
            return collect(turn, run, node)
        case Call():
            return subflows.enter(turn, task, node)
        case Confirm():
            return _ask(turn, run, Question("confirm", render(turn, run, node.template), yes_and_no(turn)))
        case Decide():
            chosen = (target for target, condition in node.conditions.items() if evaluate(flow, run, condition))
            return Goto(next(chosen, flow.after(node)))
        case Reply():
            text = render(turn, run, node.template)
            if not reuse(run, node.name, said := digest(text)):
                turn.say(text)
            return Goto(flow.after(node), Step(node.name, said))
        case Handoff():
            reason = node.reason_template and render(turn, run, node.reason_template)
            if node.template:
                turn.say(render(turn, run, node.template))
            return Transfer(reason or f"flow {flow.name!r} reached {node.name!r}", node.queue, Goto(flow.after(node)))
    raise TypeError(f"{type(node).__name__} is not a kind of node that flowkit can run")


def _ask(turn: TurnState, run: Run, question: Question) -> Outcome:
    if transfer := out_of_patience(turn):
        return transfer
    run.question = turn.ask(question)
    return Wait()


def _finish(turn: TurnState, task: Task) -> Outcome:
    turn.snapshot.settled = did_anything(task.runs[0])
    turn.snapshot.drop(task)
    return Moved()


def _merge(by_tool: Transfer | None, other: Transfer | Wait | None) -> Transfer:
    causes = [cause for cause in (by_tool, other) if isinstance(cause, Transfer)]
    queue = next((cause.queue for cause in causes if cause.queue), None)
    return Transfer("; ".join(dict.fromkeys(cause.reason for cause in causes)), queue)


def _fail(turn: TurnState, task: Task | None, reason: str, target: str) -> Outcome:
    if task is None:
        return Transfer(reason)
    run = task.runs[-1]
    if run.node:
        run.failed = [*dict.fromkeys([*run.failed, run.node])]
    if run.intent or (target is HUMAN and len(task.runs) == 1):
        return Transfer(reason)
    return subflows.abandon(turn, task, reason) if isinstance(target, Exit) and len(task.runs) > 1 else Goto(target)


def report(turn: TurnState, failure: Failed) -> str:
    """Tell staff everything, and the customer nothing but sorry. Gives the reason for a handoff."""
    run, error = turn.snapshot.run, failure.error
    text = shorten(error if isinstance(error, str) else describe(error), 2000)
    details = {}
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)[-5:]
        details = {"error": type(error).__name__, "trace": [f"{f.filename}:{f.lineno} in {f.name}" for f in frames]}
    turn.emit("error", text=text, flow=run and run.flow, node=run and run.node, tool=failure.tool, **details)
    turn.unsay()
    turn.preface(turn.phrase("apology"))
    turn.missed = False
    return f"error in flow {run.flow!r} at {run.node or 'its end'!r}: {text}" if run else f"error: {text}"
