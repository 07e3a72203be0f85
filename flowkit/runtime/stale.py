"""Deciding that a delivery has waited too long to be sent."""

from datetime import datetime, timedelta

from flowkit.state.deliveries import Delivery
from flowkit.state.store import Store

MAX_AGE = timedelta(days=7)
"""An outage over a long weekend loses nothing."""
MAX_AGE_TO_PARK = timedelta(days=30)
"""Up to this age, staff are asked whether a customer's stale messages should still go."""

# An interrupt that is answered at once can close before its notice has left.
_JUST_CLOSED = timedelta(minutes=1)


async def is_stale(store: Store, delivery: Delivery, now: datetime) -> bool:
    """News of an open interrupt is never stale, and a retry by staff makes any delivery new again."""
    about = await store.interrupt(delivery.interrupt_id) if delivery.interrupt_id else None
    if about and about.status == "open" and not about.is_overdue(now):
        return False
    closed_at = (about.answered_at or about.expires_at) if about else None
    made_at = delivery.at or closed_at  # An update has no time of its own.
    too_old = made_at is not None and now - made_at > MAX_AGE
    settled = delivery.kind == "notice" and closed_at is not None and now - closed_at > _JUST_CLOSED
    return (too_old or settled) and not await _was_retried(store, delivery, now - MAX_AGE)


async def _was_retried(store: Store, delivery: Delivery, since: datetime) -> bool:
    for event in await store.events(delivery.conversation_id, delivery.seq):
        if event.type == "answered" and event.data.get("verdict") == "retry" and event.at >= since:
            parked = await store.interrupt(event.data["interrupt_id"])
            if parked and parked.kind == "delivery" and (parked.arguments or {}).get("id") == delivery.id:
                return True
    return False
