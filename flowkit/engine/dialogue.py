"""What the bot does about each command: start a flow, settle a confirm, or repair the conversation."""

from collections.abc import Sequence

from flowkit.authoring.nodes import END, Confirm, Exit
from flowkit.authoring.saying import join_words
from flowkit.authoring.shapes import plain_json
from flowkit.engine import subflows
from flowkit.engine.answers import ask_aside, collect_of, take, too_late
from flowkit.engine.handoffs import out_of_patience
from flowkit.engine.outcomes import Goto, Moved, Outcome, Transfer, Wait
from flowkit.engine.trail import begin, did_anything, go_back, has_effects, maker_of, reopen
from flowkit.engine.turn import TurnState
from flowkit.state.snapshot import Question, Run, Task
from flowkit.state.text import shorten
from flowkit.understanding.commands import (
    Answer,
    Command,
    Correction,
    LateAnswer,
    SetValue,
    SideQuestion,
    StartFlow,
    Unclear,
    WhichFlow,
)
from flowkit.understanding.requests import Request

MAX_TASKS = 5
"""Flows that can be open at once, each interrupted by the next."""

_MAX_MENU = 10


def respond(turn: TurnState, commands: Sequence[Command], *, early: bool) -> Outcome:
    """`early` says that the message was on its way before the bot's last words, so it cannot be a yes to them."""
    snapshot = turn.snapshot
    aside, snapshot.aside = snapshot.aside, None
    settled, snapshot.settled = snapshot.settled, False
    task = snapshot.task
    match commands[0]:
        case Request.PERSON:
            return Transfer("the customer asked for a person")
        case StartFlow() as start:
            return _start(turn, start, commands[1:])
        case WhichFlow(flows, text):
            labels = [turn.agent.catalog[name].label for name in flows]
            which = turn.phrase("which", options=join_words([f'"{label}"' for label in labels], turn.locale, "or"))
            return ask_aside(turn, Question("which_flow", which, labels, list(flows), [shorten(text, 1000)]))
        case Request.REPEAT | Unclear() as command if aside and (aside.kind != "change" or command != Request.REPEAT):
            _misunderstood(turn, command)
            return ask_aside(turn, aside)
        case Answer(yes=False) if aside:
            turn.preface(turn.phrase("okay"))
            return Moved()
        case LateAnswer(field, value) if behind := snapshot.interrupted:
            behind.given[field] = plain_json(value)
            turn.preface(turn.phrase("okay"))
            return Moved()
        case command if task is None:
            return _idle(turn, command, settled=settled)
        case Answer(yes):
            assert task
            return Moved() if yes and early else _answer(turn, task, yes=yes)
        case Request() | SideQuestion() | Unclear() as command:
            assert task
            return _repair(turn, task, command)
    assert task
    return take(turn, task.runs[-1], commands)


def _start(turn: TurnState, command: StartFlow, values: Sequence[Command]) -> Outcome:
    snapshot = turn.snapshot
    same = [task for task in snapshot.tasks if task.runs[0].flow == command.flow]
    given = {value.field: plain_json(value.value) for value in values if isinstance(value, SetValue)}
    if any(task.interrupt and given.items() <= task.runs[0].given.items() for task in same):
        turn.preface(turn.phrase("still_waiting"))
        return Moved()
    task = next((task for task in same if task.interrupt is None), None)
    if task:
        snapshot.drop(task)
    elif sum(other.interrupt is None for other in snapshot.tasks) >= MAX_TASKS:
        turn.preface(turn.phrase("too_deep"))
        return Moved()
    if task is None or command.afresh:
        task = Task([begin(turn.agent.catalog[command.flow], {})])
    snapshot.tasks.append(task)
    return take(turn, task.runs[0], values, opening=True) if len(task.runs) == 1 else Moved()


def _answer(turn: TurnState, task: Task, *, yes: bool) -> Outcome:
    run = task.runs[-1]
    flow = turn.flow_of(run)
    node = flow.nodes.get(run.node or "")
    if run.halted or not isinstance(node, Confirm):
        run.halted = run.halted and not yes
        return Moved() if yes else _cancel(turn, task)
    run.failed = [name for name in run.failed if name != node.name]
    if yes:
        return Goto(flow.after(node))
    if node.on_no is not None:
        if isinstance(node.on_no, Exit):
            run.failed.append(node.name)  # So that a sub-flow that was declined does not count as a success.
        return Goto(node.on_no)
    made = {name: maker_of(flow, run, name) for name, value in run.given.items() if value is not None}
    fields = [name for name, index in made.items() if index is not None and not has_effects(run, since=index)]
    labels = [collect_of(turn, run, name).form.slots[name].label for name in fields]
    return ask_aside(turn, Question("change", turn.phrase("ask_change"), labels, fields))


def _repair(turn: TurnState, task: Task, command: Command) -> Outcome:
    """Most repairs say a few words, and leave the open question to be put again."""
    run = task.runs[-1]
    asked = run.question.fields if run.question else []
    slots = [collect_of(turn, run, name).form.slots[name] for name in asked]
    match command:
        case Request.CANCEL | Request.GOODBYE if command is Request.CANCEL or not slots or slots[0].required:
            return _cancel(turn, task)
        case Request.START_OVER:
            return _start_over(turn, task)
        case Request.GO_BACK:
            return _go_back(turn, run)
        case Request.SKIP | Request.DONT_KNOW | Request.GOODBYE if slots and not any(s.required for s in slots):
            run.given |= dict.fromkeys(asked)
            run.reopened = [name for name in run.reopened if name not in asked]
        case Request.SKIP | Request.DONT_KNOW | Request.GOODBYE:
            turn.preface(turn.phrase("cannot_skip" if slots else "need_yes_or_no"))
            turn.missed = True
        case Request.WHY if slots:
            turn.preface(_sentence(slots[0].description) or turn.phrase("why"))
        case Request.WHY:
            turn.preface(turn.phrase("why_confirm"))
        case Request.WAIT:
            turn.say(turn.phrase("take_your_time"))
            return Wait()
        case Request.HELP:
            _menu(turn)
        case Request.GREETING | Request.THANKS:
            turn.preface(turn.phrase("greeting" if command is Request.GREETING else "welcome"))
        case SideQuestion():
            turn.preface(turn.phrase("cannot_answer"))
        case Unclear():
            _misunderstood(turn, command, "not_understood" if slots else "need_yes_or_no")
    return Moved()


def _misunderstood(turn: TurnState, command: Command, phrase: str = "not_understood") -> None:
    if isinstance(command, Unclear):
        turn.missed = True
        if not out_of_patience(turn):
            turn.preface(turn.phrase(phrase))


def _cancel(turn: TurnState, task: Task) -> Outcome:
    phrase = turn.phrase("cancelled_late" if any(map(did_anything, task.runs)) else "cancelled")
    if len(task.runs) > 1:
        outcome = subflows.abandon(turn, task, f"the customer cancelled flow {task.runs[-1].flow!r}")
        if isinstance(outcome, Goto) and outcome.target is END:
            turn.say(phrase)
        return outcome
    turn.snapshot.drop(task)
    turn.say(phrase)
    if turn.snapshot.task:
        turn.preface(turn.phrase("back_to"))
    return Moved()


def _start_over(turn: TurnState, task: Task) -> Outcome:
    if any(map(did_anything, task.runs)):
        return too_late(turn)
    first = task.runs[0]
    flow = turn.flow_of(first)
    inputs = {name: value for name, value in first.values.items() if flow.inputs and name in flow.inputs.fields}
    task.runs = [Run(flow.name, flow.definition, flow.first, inputs)]
    turn.preface(turn.phrase("start_over"))
    return Moved()


def _go_back(turn: TurnState, run: Run) -> Outcome:
    """To the question before this one, in the flow's order."""
    flow = turn.flow_of(run)
    met = [flow.collects[name] for name in (*(step.node for step in run.trail), run.node) if name in flow.collects]
    answered = [name for node in met for name in node.form.fields if name in run.given]
    if not answered:
        turn.preface(turn.phrase("cannot_go_back"))
        return Moved()
    if (index := maker_of(flow, run, answered[-1])) is not None:
        if has_effects(run, since=index):
            return too_late(turn)
        go_back(flow, run, index)
    reopen(run, answered[-1])
    return Moved()


def _idle(turn: TurnState, command: Command, *, settled: bool) -> Outcome:
    """No flow is in progress."""
    match command:
        case Request.THANKS:
            turn.say(turn.phrase("welcome"))
        case Request.GOODBYE:
            turn.say(turn.phrase("goodbye"))
        case _ if turn.snapshot.tasks and command != Request.HELP:
            turn.say(turn.phrase("still_waiting"))
        case Correction() | Request.CANCEL | Request.GO_BACK | Request.WAIT if settled:
            return too_late(turn)
        case Answer(yes):
            turn.say(turn.phrase("anything_else" if yes else "okay"))
        case Request.WAIT:
            turn.say(turn.phrase("take_your_time"))
        case Unclear() | Correction():
            _misunderstood(turn, Unclear())
            return out_of_patience(turn) or _menu(turn)
        case Request.CANCEL | Request.GO_BACK | Request.SKIP:
            turn.preface(turn.phrase("nothing_open"))
            return _menu(turn)
        case _:
            turn.preface(turn.phrase("greeting") if command is Request.GREETING else "")
            return _menu(turn)
    return Wait()


def _menu(turn: TurnState) -> Outcome:
    labels = [flow.label for flow in turn.agent.offered.values()][:_MAX_MENU]
    lines = "".join(f"\n- {label}" for label in labels)
    turn.say(turn.phrase("menu") + lines if labels else turn.phrase("no_menu"), labels)
    return Wait()


def _sentence(text: str) -> str:
    text = text.strip()
    return text if not text or text[-1] in ".!?" else f"{text}."
