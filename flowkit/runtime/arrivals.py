"""Arrivals: stored without the conversation's lease, so that no slow turn delays the acknowledgement, then run."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from flowkit.authoring.slots import Kind
from flowkit.engine import masking
from flowkit.engine.entry import arrivals, bursts
from flowkit.engine.turn.app import App
from flowkit.runtime.queue import Lane
from flowkit.runtime.transaction import Services, Tenure, snapshot_of
from flowkit.state.arrivals import Arrival
from flowkit.state.errors import FlowkitError, LockLost, QueueFull, StoreError
from flowkit.state.secrets import Vault
from flowkit.state.snapshot import Snapshot
from flowkit.state.store import Lease, Store
from flowkit.state.views import hold_of

_CLAIMING = ("reply", "take_over")
_FROM_CUSTOMER = ("message", "remark")
_LOOKS, _SECONDS_BETWEEN = 10, 0.01
MAX_WAIT = 10
"""The most seconds for which a channel may wait after one message."""
_FREE_TEXT_WAIT = 1
_MORE_WAIT = 6
"""The seconds by which later messages may put off the turn of the first."""


async def store_arrival(
    app: App, store: Store, vault: Vault, conversation_id: str, arrival: Arrival, *, stale: bool, most: int
) -> None:
    """`stale` says that it answers a question other than the last. Staff are never refused for a full queue."""
    # Read first, so that a message whose turn ends meanwhile is either among these or in the snapshot.
    waiting = await store.arrivals(conversation_id) if arrival.kind in _FROM_CUSTOMER else []
    record = await store.load(conversation_id)
    # A repeat could otherwise store a secret whose question has closed, or silence the messages ahead of it.
    if record and await store.receipt(conversation_id, arrival.id):
        return
    snapshot = snapshot_of(record, conversation_id, store) if record else Snapshot("")
    if record and arrival.kind in _FROM_CUSTOMER:
        seen = 0 if stale else await _last_seen(store, conversation_id, arrival.channel, record.seq)
        wait_until = 0 if hold_of(record.interrupts) else _wait_until(app, snapshot, arrival)
        arrival = replace(arrival, seq=seen, wait_until=wait_until)
    with vault.serving(conversation_id):
        arrival = await masking.mask_arrival(
            app,
            snapshot,
            arrival,
            waiting,
            partial(store.last_messages, conversation_id),
            held=bool(record and hold_of(record.interrupts)),
        )
    if not await store.add_arrival(conversation_id, arrival, most if arrival.kind in _FROM_CUSTOMER else None):
        raise QueueFull(f"conversation {conversation_id!r} already has {most} messages waiting. Send this one later.")


def _wait_until(app: App, snapshot: Snapshot, arrival: Arrival) -> float:
    """A secret is joined to nothing, so it does not wait. Free text most often comes in parts, so it waits longer."""
    if snapshot.secret_asked or not arrival.wait_until:
        return 0
    is_free = any(slot.kind in (Kind.TEXT, Kind.PLACE) for slot in masking.asked_slots(app, snapshot))
    return min(arrival.wait_until + _FREE_TEXT_WAIT * is_free, time.time() + MAX_WAIT)


async def _last_seen(store: Store, conversation_id: str, channel: str, last: int) -> int:
    """What is still in the outbox has not been seen. One that has only just gone out gets a moment to be struck off."""
    looks = 0
    while (queued := (await store.next_deliveries(conversation_id)).get(channel)) and queued.delivery.seq <= last:
        if queued.attempts or (looks := looks + 1) > _LOOKS:
            return max(queued.delivery.seq - 1, 0)
        await asyncio.sleep(_SECONDS_BETWEEN)
    return last


def is_claiming(arrival: Arrival) -> bool:
    return arrival.kind in _CLAIMING and arrival.interrupt_id is None


def seconds_to_wait(waiting: Sequence[Arrival]) -> float:
    """Return how much longer to wait for more messages. One that need not wait ends the wait for all."""
    is_full = len(waiting) >= bursts.MAX_MESSAGES or sum(len(one.text) for one in waiting) >= bursts.MAX_LENGTH
    if not waiting or is_full or not all(one.wait_until for one in waiting):
        return 0
    seconds = min(waiting[-1].wait_until, waiting[0].wait_until + _MORE_WAIT) - time.time()
    return seconds if 0 < seconds <= MAX_WAIT else 0  # More than that means that two machines' clocks disagree.


async def run_next(services: Services, lane: Lane, lease: Lease, tenure: Tenure, waiting: Sequence[Arrival]) -> int:
    """Run the oldest arrival, as a turn whose receipt removes it. Return how many were waiting."""
    store, conversation_id = services.store, lease.conversation_id
    seen = tenure.snapshot.question
    if await tenure.catch_up(key=waiting[0].id if waiting else None):
        waiting = await store.arrivals(conversation_id)
    if not waiting:
        return 0
    arrival = waiting[0]
    if await store.receipt(conversation_id, arrival.id) or (not tenure.exists and _needs_a_past(arrival)):
        await store.remove_arrival(conversation_id, arrival.id)
        return len(waiting)
    about = await store.interrupt(arrival.interrupt_id) if arrival.interrupt_id else None

    async def others() -> list[Arrival]:
        found = (await store.arrivals(conversation_id))[1 : bursts.MAX_MESSAGES]
        return [other for other in found if not await store.receipt(conversation_id, other.id)]

    entry = partial(
        arrivals.arrive,
        arrival=arrival,
        about=about,
        backlog=arrivals.Backlog(others, lane.screened),
        unseen=tenure.snapshot.question is not seen,
        silent=bool(lane.claims and tenure.exists) or any(map(is_claiming, waiting[1:])),
    )
    try:
        await tenure.run(entry, arrival.id, owed=arrival.kind == "message")
    except (StoreError, LockLost):
        raise
    except FlowkitError as refusal:
        tenure = Tenure(services, lane, replace(lease, record=await store.load(conversation_id)))
        await tenure.run(partial(arrivals.refuse, arrival=arrival, refusal=refusal), arrival.id)
    return len(waiting)


def _needs_a_past(arrival: Arrival) -> bool:
    return arrival.kind in ("past_reply", "resume", "bounce") or arrival.interrupt_id is not None
