"""What the bot does about each command: start a flow, settle a confirm, or pass it on to be repaired."""

from collections.abc import Sequence

from flowkit.authoring.nodes import Confirm, Exit
from flowkit.authoring.saying import join_words
from flowkit.authoring.shapes import plain_json
from flowkit.engine import freshness
from flowkit.engine.dialogue import repairs
from flowkit.engine.dialogue.answers import ask_aside, field_label, take
from flowkit.engine.dialogue.guesses import ask_about
from flowkit.engine.outcomes import Agreed, Goto, Moved, Outcome, Transfer
from flowkit.engine.trail import begin, is_settled, maker_of
from flowkit.engine.turn import TurnState
from flowkit.state.snapshot import Decision, Question, Snapshot, Task
from flowkit.state.text import shorten
from flowkit.understanding.commands import (
    Answer,
    Command,
    Correction,
    Guess,
    Handled,
    LateAnswer,
    PassTo,
    SetValue,
    SideQuestion,
    StartFlow,
    Unclear,
    WhichFlow,
    WhichValue,
)
from flowkit.understanding.intents.requests import Request

MAX_TASKS = 5
"""Flows that can be open at once, each interrupted by the next."""
MAX_PARKED = 50
"""Flows that can wait on staff at once."""

_LEAVE_THE_QUESTION = (Request.WAIT, Request.WHY, Request.GREETING, Request.THANKS, SideQuestion(), Unclear())


def respond(turn: TurnState, commands: Sequence[Command], about: Task | None = None, *, early: bool = False) -> Outcome:
    """`about` is the task in progress, or one that waits on staff.

    `early` says that the message was on its way before the bot's last words, so it is no yes or no to them.
    """
    turn.app.probe.understood(commands)
    snapshot = turn.snapshot
    aside, snapshot.aside = snapshot.aside, None
    settled, snapshot.settled = snapshot.settled, False
    task = snapshot.task
    match commands[0]:
        case Request.PERSON:
            return Transfer("the customer asked for a person", cause="customer")
        case StartFlow() as start:
            return _start(turn, start, commands[1:])
        case Guess() as guess:
            return ask_about(turn, guess)
        case PassTo(agent, text, seq):
            turn.heard, turn.heard_seq = text, seq
            return Transfer("the customer asked about something else", to=agent, leaves=True)
        case Handled():
            return ask_aside(turn, aside) if aside and aside.kind not in ("person", "another") else Moved()
        case WhichFlow(flows, text):
            labels = list(map(turn.flow_label, flows))
            which = turn.phrase("which", options=join_words([f'"{label}"' for label in labels], turn.locale, "or"))
            return ask_aside(turn, Question("which_flow", which, labels, list(flows), [shorten(text, 1000)]))
        case command if aside and _leaves_open(aside, command):
            return repairs.at_aside(turn, aside, command)
        case Answer(yes=False) if aside:
            turn.preface(turn.phrase("okay"))
            return Moved()
        case LateAnswer(field, value) if behind := snapshot.interrupted:
            behind.given[field] = plain_json(value)
            turn.preface(turn.phrase("okay"))
            return Moved()
        case Request.CANCEL if about and about.parked:
            return repairs.cancel(turn, snapshot.to_front(about))
        case SideQuestion() if task and about is not task:
            turn.preface(turn.phrase("still_waiting"))
            return Moved()
        case Answer(yes) if task:
            return Moved() if early else _answer(turn, task, yes=yes)
        case Request() | SideQuestion() | Unclear() as command if task:
            return repairs.in_flow(turn, task, command)
        case Request() | SideQuestion() | Unclear() | Answer() | Correction() as command:
            return repairs.when_idle(turn, command, settled=settled)
    assert about
    turn.missed |= bool(
        aside and isinstance(commands[0], WhichValue) and aside.options == plain_json(commands[0].values)
    )
    return take(turn, snapshot.to_front(about), commands)


def ask_again(turn: TurnState) -> Outcome:
    """The message has been dealt with outside the flows, so whatever was open is put again."""
    return respond(turn, [Handled()])


def has_room(snapshot: Snapshot) -> bool:
    """For one more flow."""
    return len(snapshot.unparked) < MAX_TASKS and len(snapshot.tasks) < MAX_PARKED


def _leaves_open(aside: Question, command: Command) -> bool:
    if aside.kind == "another" or (aside.kind in ("person", "meant") and command in (Request.THANKS, Unclear())):
        return False  # An offer needs no answer.
    if aside.kind == "meant" and command is Request.WAIT:
        return False  # Or the "ok" that answers "take your time" would be taken for a yes.
    return command in _LEAVE_THE_QUESTION or (command is Request.REPEAT and aside.kind != "change")


def _start(turn: TurnState, command: StartFlow, values: Sequence[Command]) -> Outcome:
    snapshot = turn.snapshot
    same = [task for task in snapshot.tasks if task.runs[0].flow == command.flow]
    given = {value.field: plain_json(value.value) for value in values if isinstance(value, SetValue)}
    if not command.afresh and any(task.parked and given.items() <= task.runs[0].given.items() for task in same):
        turn.preface(turn.phrase("still_waiting"))
        if snapshot.task or given:
            return Moved()
        return ask_aside(turn, Question("another", turn.phrase("another"), fields=[command.flow]))
    task = next((task for task in same if not task.parked), None)
    if task:
        snapshot.drop(task)
    elif not has_room(snapshot):
        turn.preface(turn.phrase("too_deep"))
        return Moved()
    if task is None or command.afresh:
        task = Task([begin(turn.app.flows[command.flow], {})])
    snapshot.tasks.append(task)
    task.background = False
    return take(turn, task, values, opening=True)


def _answer(turn: TurnState, task: Task, *, yes: bool) -> Outcome:
    run = task.runs[-1]
    flow = turn.flow_of(run)
    node = flow.nodes.get(run.node or "")
    if run.halted:
        run.halted = not yes
        return Moved() if yes else repairs.cancel(turn, task)
    if approval := next((item for item in turn.interrupts if item.id == task.interrupt), None):
        task.decision, run.question = Decision("approve" if yes else "deny"), None
        turn.close_interrupt(approval, "answered", verdict=task.decision.verdict, by="customer")
        task.unpark()
    if not isinstance(node, Confirm) or (yes and freshness.reopen_past_dates(turn, run)):
        return Moved()
    run.failed = [name for name in run.failed if name != node.name]
    if yes:
        return Agreed(Goto(flow.after(node)))
    if node.on_no is not None:
        if isinstance(node.on_no, Exit):
            run.failed.append(node.name)  # So that a sub-flow that was declined does not count as a success.
        return Goto(node.on_no)
    answered = (
        name for name, value in run.given.items() if value is not None and maker_of(flow, run, name) is not None
    )
    fields = [name for name in answered if not is_settled(flow, run, name)]
    labels = [field_label(turn, run, name) for name in fields]
    return ask_aside(turn, Question("change", turn.phrase("ask_change"), labels, fields))
