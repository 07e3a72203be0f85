"""Requests that are about the conversation itself. Most say a few words, and leave the question to be put again."""

from flowkit.authoring.nodes import END
from flowkit.engine import subflows, tallies
from flowkit.engine.deploys import obstacle
from flowkit.engine.dialogue.answers import ask_aside, collect_of, too_late
from flowkit.engine.handoffs import out_of_patience
from flowkit.engine.outcomes import Goto, Moved, Outcome, Wait
from flowkit.engine.trail import collects_met, did_anything, give, go_back, is_settled, maker_of, reopen
from flowkit.engine.turn import TurnState
from flowkit.state.snapshot import Question, Run, Task
from flowkit.state.text import sentence
from flowkit.understanding.commands import Answer, Command, Correction, SideQuestion, Unclear
from flowkit.understanding.intents.requests import Request

_MAX_MENU = 10
_REMARKS: dict[object, str] = {
    Request.GREETING: "greeting",
    Request.THANKS: "welcome",
    Request.WHY: "why_confirm",
    SideQuestion(): "cannot_answer",
    Unclear(): "not_understood",
}


def in_flow(turn: TurnState, task: Task, command: Command) -> Outcome:
    run = task.runs[-1]
    asked = run.question.fields if run.question else []
    slots = [turn.glossary.slot(collect_of(turn, run, name).form.slots[name]) for name in asked]
    optional = bool(slots) and not any(slot.required for slot in slots)
    match command:
        case Request.SKIP | Request.DONT_KNOW | Request.GOODBYE if optional:
            for name in asked:
                give(run, name, None)
        case Request.CANCEL | Request.GOODBYE:
            return cancel(turn, task)
        case Request.START_OVER:
            return _start_over(turn, task)
        case Request.GO_BACK:
            return _go_back(turn, run)
        case Request.SKIP | Request.DONT_KNOW if slots:
            hint = sentence(slots[0].description) if command is Request.DONT_KNOW and not turn.snapshot.misses else ""
            turn.preface(hint or turn.phrase("cannot_skip"))
            turn.missed = True
        case Request.SKIP | Request.DONT_KNOW | Unclear() if not slots:
            turn.preface(turn.phrase("need_yes_or_no"))
            turn.missed = True
        case Request.WHY if slots:
            turn.preface(sentence(slots[0].description) or turn.phrase("why"))
        case Request.WAIT:
            if not slots:
                run.question = None  # Or the "ok" that answers this would be taken for a yes.
            turn.say(turn.phrase("take_your_time"))
            return Wait()
        case Request.HELP:
            _menu(turn)
        case _:
            _remark(turn, command)
    return Moved()


def at_aside(turn: TurnState, aside: Question, command: Command) -> Outcome:
    if command is Request.WAIT:
        turn.say(turn.phrase("take_your_time"))
        turn.snapshot.aside = aside
        return Wait()
    _remark(turn, command)
    return ask_aside(turn, aside)


def when_idle(turn: TurnState, command: Command, *, settled: bool) -> Outcome:
    """No flow is in progress, though some may be waiting on staff."""
    match command:
        case Request.THANKS | Request.GOODBYE:
            turn.say(turn.phrase("welcome" if command is Request.THANKS else "goodbye"))
        case _ if (turn.snapshot.tasks or turn.snapshot.calls) and command is not Request.HELP:
            turn.say(turn.phrase("still_waiting"))
        case Correction() | Request.CANCEL | Request.GO_BACK | Request.WAIT if settled:
            return too_late(turn)
        case Answer(yes):
            turn.say(turn.phrase("anything_else" if yes else "okay"))
        case Request.WAIT:
            turn.say(turn.phrase("take_your_time"))
        case Request.CANCEL | Request.GO_BACK | Request.SKIP:
            turn.preface(turn.phrase("nothing_open"))
            _menu(turn)
        case _:
            _remark(turn, Unclear() if isinstance(command, Correction) else command)
            if transfer := out_of_patience(turn):
                return transfer
            _menu(turn)
    return Wait()


def cancel(turn: TurnState, task: Task) -> Outcome:
    tallies.gave_up(turn, task.runs[-1])
    phrase = turn.phrase("cancelled_late" if any(map(did_anything, task.runs)) else "cancelled")
    if len(task.runs) > 1 and not obstacle(turn, task):
        task.unpark()
        task.runs[-1].intent = None
        outcome = subflows.abandon(turn, task, f"the customer cancelled flow {task.runs[-1].flow!r}")
        if isinstance(outcome, Goto) and outcome.target is END:
            turn.say(phrase)
        return outcome
    turn.snapshot.drop(task)
    turn.say(phrase)
    if turn.snapshot.task:
        turn.preface(turn.phrase("back_to"))
    return Moved()


def _remark(turn: TurnState, command: Command) -> None:
    turn.missed = isinstance(command, Unclear)
    if command in _REMARKS:
        turn.preface(turn.phrase(_REMARKS[command]))


def _start_over(turn: TurnState, task: Task) -> Outcome:
    if any(map(did_anything, task.runs)):
        return too_late(turn)
    first = task.runs[0]
    flow = turn.flow_of(first)
    inputs = {name: value for name, value in first.values.items() if flow.inputs and name in flow.inputs.fields}
    task.runs = [Run(flow.name, flow.definition, flow.first, inputs, secrets=first.secrets)]
    turn.preface(turn.phrase("start_over"))
    return Moved()


def _go_back(turn: TurnState, run: Run) -> Outcome:
    """To the question before this one, in the flow's order."""
    flow = turn.flow_of(run)
    answered = [name for node in collects_met(flow, run) for name in node.form.fields if name in run.given]
    if not answered:
        turn.preface(turn.phrase("cannot_go_back"))
        return Moved()
    if is_settled(flow, run, answered[-1]):
        return too_late(turn)
    if (index := maker_of(flow, run, answered[-1])) is not None:
        go_back(flow, run, index)
    reopen(run, answered[-1])
    return Moved()


def _menu(turn: TurnState) -> None:
    labels = list(map(turn.flow_label, turn.agent.offered))[:_MAX_MENU]
    lines = "".join(f"\n- {label}" for label in labels)
    turn.say(turn.phrase("menu") + lines if labels else turn.phrase("no_menu"), labels)
