"""Questions that were left unanswered for so long that the customer's next message may be about something else."""

from datetime import timedelta

from flowkit.authoring.slots import Kind
from flowkit.engine import tallies
from flowkit.engine.listening import Heard
from flowkit.engine.turn import TurnState
from flowkit.state.snapshot import Task
from flowkit.understanding.commands import Command, SideQuestion, StartFlow, Unclear, WhichFlow
from flowkit.understanding.requests import Request

_OPENINGS = (Request.GREETING, Request.HELP, Request.THANKS, Request.GOODBYE, SideQuestion(), Unclear())
_MOST_WORDS = 8
"""In an answer to a question that is not free text. A longer message that happens to hold a value is something else."""


def has_lapsed(turn: TurnState, task: Task | None) -> bool:
    """Without a task, this is about a question of the bot's own. A task that has yet to ask anything cannot lapse."""
    if task and (task.background or task.decision or task.runs[-1].in_doubt):
        return False
    return _silence(turn, task) > turn.agent.lapse_after


def drop_lapsed(turn: TurnState) -> None:
    for task in [task for task in turn.snapshot.unparked if has_lapsed(turn, task)]:
        drop(turn, task)


def drop(turn: TurnState, task: Task) -> None:
    tallies.gave_up(turn, task.runs[-1])
    turn.snapshot.drop(task)
    turn.note(f"Flow {task.runs[0].flow!r} was dropped, as the customer left its question unanswered.", lapsed=True)


def is_opening(afresh: Heard, in_flow: Heard) -> bool:
    """Decide from two readings of a message, one as if no flow were open, whether it begins something new."""
    if isinstance(afresh.commands[0], StartFlow | WhichFlow):
        return True
    command: Command = in_flow.commands[0]
    if command in _OPENINGS:
        return True
    free = any(slot.kind in (Kind.TEXT, Kind.SECRET) for slot in in_flow.hearing.situation.asked)
    return not (free or isinstance(command, Request)) and len(in_flow.hearing.message.text.split()) > _MOST_WORDS


def _silence(turn: TurnState, task: Task | None) -> timedelta:
    since = turn.snapshot.silent_since(task)
    return turn.app.clock() - since if since else timedelta()
