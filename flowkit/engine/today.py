"""What day it is for the customer."""

from flowkit.authoring.regions import Todays, todays_in
from flowkit.engine.turn import TurnState


def todays(turn: TurnState) -> Todays:
    """Return the days that it may be. There are several only if neither the conversation nor the agent has a zone."""
    if turn.snapshot.timezone or turn.agent.has_timezone:
        return (turn.now.date(),)
    return todays_in(turn.locale.region, turn.now)
