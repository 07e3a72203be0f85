"""Asking the customer whether they meant a request that is in doubt."""

from flowkit.engine.dialogue.answers import ask_aside, offer_person
from flowkit.engine.outcomes import Outcome
from flowkit.engine.turn import TurnState
from flowkit.engine.waits import yes_and_no
from flowkit.state.snapshot import Question
from flowkit.state.text import shorten
from flowkit.understanding.commands import Guess


def ask_about(turn: TurnState, guess: Guess) -> Outcome:
    """It counts as not understood until they agree, so guesses that keep being wrong lead to a person."""
    turn.missed = True
    kept = guess.value or shorten(turn.heard or "", 1000)
    match guess.intent:
        case "person":
            return offer_person(turn)
        case "start":
            text = turn.phrase("which", options=f'"{turn.flow_label(guess.target)}"')
        case _:
            text = turn.phrase("ask_switch" if guess.intent == "transfer" else "ask_cancel")
    return ask_aside(
        turn, Question("meant", text, yes_and_no(turn), [guess.intent, guess.target], [kept, turn.heard_seq])
    )
