"""What a turn adds to the overview. Tallies hold only names that the author chose, and nothing that anyone said."""

from bisect import bisect_left
from datetime import UTC

from flowkit.engine.turn import TurnState
from flowkit.state.interrupts import Interrupt
from flowkit.state.overview import REPLY_BOUNDS, Tally
from flowkit.state.snapshot import Asked

_GIVING_UP = ("customer", "not_understood", "operator")


def began(turn: TurnState) -> None:
    """At a customer's first message."""
    if not turn.snapshot.began:
        turn.snapshot.began = _today(turn)
        turn.tallies[Tally(turn.snapshot.began, "conversations")] += 1
        if turn.hold:
            _became(turn, "handed_off")


def resolved(turn: TurnState) -> None:
    if not turn.snapshot.outcome:
        _became(turn, "resolved")


def handed_off(turn: TurnState, cause: str) -> None:
    turn.tallies[Tally(_today(turn), "handoff", "", cause)] += 1
    _became(turn, "handed_off")
    if cause in _GIVING_UP:
        gave_up(turn)


def gave_up(turn: TurnState) -> None:
    """The open question stays unanswered."""
    turn.snapshot.asked = None


def first_reply(turn: TurnState, hold: Interrupt) -> None:
    seconds = max(0, round((turn.app.clock() - hold.created_at).total_seconds()))
    turn.tallies[Tally(_today(turn), "first_reply", "", str(bisect_left(REPLY_BOUNDS, seconds)))] += 1
    turn.tallies[Tally(_today(turn), "first_reply_seconds")] += seconds


def questions(turn: TurnState) -> None:
    """At the end of a turn: which question it has left open, against the one that it found."""
    snapshot, before = turn.snapshot, turn.snapshot.asked
    run, question = snapshot.run, snapshot.question
    if run is None or question is None:
        if run and not turn.hold:  # It is only paused.
            return
        now = None
    else:
        now = Asked(_today(turn), run.flow, question.fields[0] if question.fields else run.node or "")
    if before and now and (before.flow, before.question) == (now.flow, now.question):
        if turn.missed or any(event.type == "note" and event.data.get("for_models") for event in turn.events):
            turn.tallies[Tally(before.day, "asked_again", now.flow, now.question)] += 1
        return
    if before:  # Under the day on which it was asked, so that any span of days adds up.
        turn.tallies[Tally(before.day, "answered", before.flow, before.question)] += 1
    if now and run:
        turn.tallies[Tally(now.day, "asked", now.flow, now.question)] += 1
        if now.question in run.reopened:
            turn.tallies[Tally(now.day, "asked_again", now.flow, now.question)] += 1
    snapshot.asked = now


def _became(turn: TurnState, outcome: str) -> None:
    snapshot = turn.snapshot
    if snapshot.began and snapshot.outcome != outcome:
        if snapshot.outcome:
            turn.tallies[Tally(snapshot.began, snapshot.outcome)] -= 1
        turn.tallies[Tally(snapshot.began, outcome)] += 1
        snapshot.outcome = outcome


def _today(turn: TurnState) -> str:
    return turn.app.clock().astimezone(UTC).date().isoformat()
