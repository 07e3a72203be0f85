"""A time as it was written, and the times of day that it can stand for."""

from dataclasses import dataclass
from datetime import time

# The hours that each part of the day covers, generously. Past 24 they run into the next day.
_HOURS = {
    "morning": range(12),
    "midday": range(10, 16),
    "afternoon": range(11, 23),
    "evening": range(13, 25),
    "night": range(18, 30),
}


@dataclass(frozen=True, slots=True)
class Clock:
    hour: int
    minute: int = 0
    """Below zero for "ten to six"."""
    second: int = 0
    literal: bool = False
    """Written as only a 24-hour clock writes it: "06:15"."""
    half: str | None = None
    """Either "am" or "pm"."""
    daypart: str | None = None
    marked: bool = True
    bare: bool = False
    """Nothing but a number."""
    usable: bool = True

    def readings(self) -> tuple[time, ...]:
        """Earlier first."""
        if not self.usable or (self.half == "am" and self.hour > 12):
            return ()
        if not 1 <= self.hour <= 12:
            return (self._at(self.hour),)
        both = tuple(sorted(self._at(self.hour + hours) for hours in (0, 12)))
        # Whether "ten to twelve pm" is before noon or before midnight depends on who says it.
        if self.half and not (self.hour == 12 and self.minute < 0):
            return (self._at(self.hour % 12 + (12 if self.half == "pm" else 0)),)
        if self.daypart:
            return within(self.daypart, both) or both
        return (self._at(self.hour),) if self.literal else both

    def _at(self, hour: int) -> time:
        return time(*divmod((hour * 60 + self.minute) % (24 * 60), 60), self.second)


def within(daypart: str, times: tuple[time, ...]) -> tuple[time, ...]:
    hours = _HOURS[daypart]
    return tuple(moment for moment in times if moment.hour in hours or moment.hour + 24 in hours)
