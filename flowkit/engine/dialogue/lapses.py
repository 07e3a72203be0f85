"""Questions that were left unanswered for so long that the customer's next message may be about something else."""

from datetime import timedelta

from flowkit.authoring.slots import Kind
from flowkit.engine.dialogue.context import ParsedMessage
from flowkit.engine.runs.history import effect_ahead, had_effect
from flowkit.engine.turn import metrics
from flowkit.engine.turn.state import TurnState
from flowkit.state.snapshot import Task
from flowkit.understanding.commands import Command, SideQuestion, StartFlow, Unclear, WhichFlow
from flowkit.understanding.intents.requests import Request
from flowkit.understanding.interpretation import Evidence

_OPENINGS = (
    Request.GREETING,
    Request.PREAMBLE,
    Request.HELP,
    Request.THANKS,
    Request.GOODBYE,
    SideQuestion(),
    Unclear(),
)
_MOST_WORDS = 8
"""In an answer to a question that is not free text. A longer message that happens to hold a value is something else."""


def has_lapsed(turn: TurnState, task: Task | None) -> bool:
    """Without a task, this is about a question of the bot's own. A task that has yet to ask anything cannot lapse."""
    if task and (task.background or task.decision or task.runs[-1].in_doubt):
        return False
    return _silence(turn, task) > turn.agent.lapse_after


def is_half_done(turn: TurnState, task: Task) -> bool:
    """Whether a flow has had one effect and has another to come, as a paid order that is yet to ship."""
    known = (run for run in task.runs if run.flow in turn.app.flows)
    return any(map(had_effect, task.runs)) and any(effect_ahead(turn.flow_of(run), run.node) for run in known)


def drop_lapsed(turn: TurnState) -> None:
    for task in [task for task in turn.snapshot.unparked if has_lapsed(turn, task) and not is_half_done(turn, task)]:
        drop(turn, task)


def drop(turn: TurnState, task: Task) -> None:
    metrics.gave_up(turn, task.runs[-1])
    turn.snapshot.drop(task)
    turn.log.note(f"Flow {task.runs[0].flow!r} was dropped, as the customer left its question unanswered.", lapsed=True)


def is_opening(turn: TurnState, afresh: ParsedMessage, in_flow: ParsedMessage) -> bool:
    """Decide from two readings of a message, one as if no flow were open, whether it begins something new."""
    is_an_answer = in_flow.ranking.best.evidence >= Evidence.COMPLETE  # A bare id could also open a flow.
    if isinstance(afresh.commands[0], StartFlow) or (isinstance(afresh.commands[0], WhichFlow) and not is_an_answer):
        return True
    if in_flow.about and is_half_done(turn, in_flow.about):
        return False
    command: Command = in_flow.commands[0]
    message = in_flow.analysis.message
    is_long = message.word_count > _MOST_WORDS
    if command in _OPENINGS or (is_long and message.precedes(0, "requests.greeting")):
        return True
    free = any(slot.kind in (Kind.TEXT, Kind.SECRET) for slot in in_flow.analysis.situation.asked)
    return is_long and not (free or isinstance(command, Request))


def _silence(turn: TurnState, task: Task | None) -> timedelta:
    since = turn.snapshot.silent_since(task)
    return turn.app.clock() - since if since else timedelta()
