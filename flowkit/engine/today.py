"""What day it is for the customer, and which zone their times are in."""

from copy import copy
from dataclasses import is_dataclass
from datetime import datetime, tzinfo
from typing import Any

from pydantic import BaseModel

from flowkit.authoring.regions import Todays, todays_in
from flowkit.engine.turn import TurnState


def todays(turn: TurnState) -> Todays:
    """Return the days that it may be. There are several only if neither the conversation nor the agent has a zone."""
    if turn.snapshot.timezone or turn.agent.has_timezone:
        return (turn.now.date(),)
    return todays_in(turn.locale.region, turn.now)


def in_zone(value: Any, zone: tzinfo | None) -> Any:
    """Give each datetime in a value its zone back, as JSON keeps only an offset and "a week later" needs the zone."""
    if isinstance(value, datetime):
        fits = (
            value.tzinfo is not None
            and 1 < value.year < 9999
            and value.astimezone(zone).utcoffset() == value.utcoffset()
        )
        return value.astimezone(zone) if fits else value
    if type(value) is dict:
        return {key: in_zone(item, zone) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(in_zone(item, zone) for item in value)
    if (isinstance(value, BaseModel) or is_dataclass(value)) and hasattr(value, "__dict__"):
        value = copy(value)
        vars(value).update(in_zone(vars(value), zone))
    return value
