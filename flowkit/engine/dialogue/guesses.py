"""Asking the customer about what only a model has understood."""

from flowkit.authoring.shapes import plain_json
from flowkit.engine.dialogue.answers import ask_aside, label_of, offer_person, owner_of
from flowkit.engine.outcomes import Outcome
from flowkit.engine.turn import TurnState
from flowkit.engine.waits import yes_and_no
from flowkit.state.snapshot import Question
from flowkit.state.text import shorten
from flowkit.understanding.commands import Guess


def ask_about(turn: TurnState, guess: Guess) -> Outcome:
    """It counts as not understood until they agree, so a model that keeps guessing wrong leads to a person."""
    turn.missed = True
    task, kept = turn.snapshot.task, shorten(turn.heard or "", 1000)
    match guess.intent:
        case "person":
            return offer_person(turn)
        case "value" if task:
            run, kept = task.runs[owner_of(turn, task, guess.target)], plain_json(guess.value)
            text = turn.phrase("which", options=shorten(label_of(turn, run, guess.target, guess.value), 500))
        case "start":
            text = turn.phrase("which", options=f'"{turn.flow_label(guess.target)}"')
        case _:
            text = turn.phrase("ask_switch" if guess.intent == "transfer" else "ask_cancel")
    return ask_aside(
        turn, Question("meant", text, yes_and_no(turn), [guess.intent, guess.target], [kept, turn.heard_seq])
    )
