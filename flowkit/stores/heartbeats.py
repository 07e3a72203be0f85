"""Detects that the holder of a lease has died, without trusting any clock.

A holder changes its lease's `expires` column every second, which is its heartbeat. Every process reads all heartbeats
just as often, and marks a lease as lapsed once four readings in a row have shown no change. Another process may then
take it. Until then, a holder that was only frozen can revive the lease with its next heartbeat.
"""

from collections.abc import Iterable
from typing import Any

from flowkit.stores.sql import LEASE_SECONDS

_MISSED_BEATS = 4
BEAT_SECONDS = LEASE_SECONDS / _MISSED_BEATS

Heartbeat = tuple[str, str, Any]
"""A heartbeat is a lease's conversation id, token and `expires`."""


class Heartbeats:
    def __init__(self) -> None:
        self._missed: dict[Heartbeat, int] = {}

    def stopped(self, reading: Iterable[Heartbeat]) -> list[Heartbeat]:
        """Record a reading of every live lease, and return the ones that should now be marked as lapsed."""
        self._missed = {beat: self._missed.get(beat, -1) + 1 for beat in reading}
        return [beat for beat, missed in self._missed.items() if missed >= _MISSED_BEATS]

    def reset(self) -> None:
        """Start counting again after an outage of the store, during which no holder could renew."""
        self._missed.clear()
