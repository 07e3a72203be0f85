"""Waiting for a lease that another process has."""

import asyncio

from flowkit.state.store import Busy, Lease, Store

_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.05


async def take_lease(
    store: Store, name: str, message_id: str | None = None, *, patient: bool = True
) -> tuple[Lease | None, Busy | None]:
    """Also gives what stood in the way at first. Unless `patient`, gives up on seeing that the holder is alive."""
    pause = _FIRST_PAUSE
    first = last = await store.lock(name, message_id)
    while isinstance(last, Busy) and (patient or last == first):
        await asyncio.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)
        last = await store.lock(name, message_id)
    return last if isinstance(last, Lease) else None, first if isinstance(first, Busy) else None
