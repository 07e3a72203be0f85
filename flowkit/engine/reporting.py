"""An error in a turn: staff are told everything, and the customer nothing but sorry."""

import traceback
from typing import Any

from flowkit.authoring.shapes import describe
from flowkit.engine.turn import TurnState
from flowkit.state.text import shorten


def record_error(turn: TurnState, error: BaseException | str, **where: Any) -> str:
    """Gives it in a line."""
    text = shorten(error if isinstance(error, str) else describe(error), 2000)
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)[-5:]
        where |= {"error": type(error).__name__, "trace": [f"{f.filename}:{f.lineno} in {f.name}" for f in frames]}
    turn.emit("error", text=text, **where)
    return text


def apologise(turn: TurnState, apology: str | None = None) -> None:
    turn.unsay()
    turn.preface(apology or turn.phrase("apology"))
    turn.missed = False
