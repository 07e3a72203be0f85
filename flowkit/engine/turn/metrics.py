"""Counts the metrics on the desk's overview page. They hold names that the author chose, never what anyone said."""

from bisect import bisect_left

from flowkit.engine.turn.state import TurnState
from flowkit.state.interrupts import Interrupt
from flowkit.state.overview import REPLY_BOUNDS, Metric
from flowkit.state.snapshot import CountedQuestion, Run

_GIVING_UP = ("customer", "not_understood", "operator")


def began(turn: TurnState) -> None:
    """Count the conversation, if this is the customer's first message."""
    if not turn.snapshot.began:
        turn.snapshot.began = _today(turn)
        turn.writes.metrics[Metric(turn.snapshot.began, "conversations")] += 1
        if turn.hold:
            _count_outcome(turn, "handed_off")


def resolved(turn: TurnState) -> None:
    if not turn.snapshot.outcome:
        _count_outcome(turn, "resolved")


def handed_off(turn: TurnState, cause: str) -> None:
    turn.writes.metrics[Metric(_today(turn), "handoff", "", cause)] += 1
    _count_outcome(turn, "handed_off")
    if cause in _GIVING_UP and turn.snapshot.run:
        gave_up(turn, turn.snapshot.run)


def gave_up(turn: TurnState, run: Run) -> None:
    for asked in turn.snapshot.asked:
        asked.left |= asked.flow == run.flow


def first_reply(turn: TurnState, hold: Interrupt) -> None:
    seconds = max(0, round((turn.app.clock() - hold.created_at).total_seconds()))
    turn.writes.metrics[Metric(_today(turn), "first_reply", "", str(bisect_left(REPLY_BOUNDS, seconds)))] += 1
    turn.writes.metrics[Metric(_today(turn), "first_reply_seconds")] += seconds


def questions(turn: TurnState) -> None:
    """At the end of a turn, count the flows' questions as asked, asked again or answered."""
    snapshot, now = turn.snapshot, None
    if (run := snapshot.run) and (question := run.question):
        node = run.node or ""
        now = CountedQuestion(_today(turn), run.flow, node, question.fields[0] if question.fields else node)
    elif run and not turn.hold:  # The flow is only paused, so its question stays as it was counted.
        return
    same = next((one for one in snapshot.asked if now and (one.flow, one.question) == (now.flow, now.question)), None)
    snapshot.asked = [one for one in snapshot.asked if one is same or _stays_open(turn, one, now)]
    if same:
        same.left = False
        recovered = any(event.type == "note" and event.data.get("for_models") for event in turn.log.events)
        if turn.message.missed or recovered:
            turn.writes.metrics[Metric(same.day, "asked_again", same.flow, same.question)] += 1
    elif now and run:
        snapshot.asked.append(now)
        turn.writes.metrics[Metric(now.day, "asked", now.flow, now.question)] += 1
        if now.question in run.reopened:
            turn.writes.metrics[Metric(now.day, "asked_again", now.flow, now.question)] += 1


def _stays_open(turn: TurnState, asked: CountedQuestion, now: CountedQuestion | None) -> bool:
    """Return True if the flow may come back to a question. If not, count it as answered unless the customer left it."""
    run = next((run for task in turn.snapshot.tasks for run in task.runs if run.flow == asked.flow), None)
    filled = bool(run and asked.question in run.given)
    waiting = run and run.node == asked.node and not filled and not (now and now.flow == asked.flow)
    if waiting and (asked.left or run is not turn.snapshot.run):
        asked.left = True
        return True
    if filled or not asked.left:  # It counts for the day on which it was asked, so that any span of days adds up.
        turn.writes.metrics[Metric(asked.day, "answered", asked.flow, asked.question)] += 1
    return False


def _count_outcome(turn: TurnState, outcome: str) -> None:
    snapshot = turn.snapshot
    if snapshot.began and snapshot.outcome != outcome:
        if snapshot.outcome:
            turn.writes.metrics[Metric(snapshot.began, snapshot.outcome)] -= 1
        turn.writes.metrics[Metric(snapshot.began, outcome)] += 1
        snapshot.outcome = outcome


def _today(turn: TurnState) -> str:
    return turn.log.now().date().isoformat()
