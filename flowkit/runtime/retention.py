"""Erasing conversations: one by its id, or all that are old and have no open work."""

from datetime import datetime, timedelta

from flowkit.runtime.core import Core
from flowkit.runtime.jobs import no_conversation
from flowkit.runtime.lanes import outcome_of
from flowkit.runtime.records import conversation_ids
from flowkit.runtime.tenure import snapshot_of
from flowkit.state.errors import InvalidInput
from flowkit.state.store import Lease, Store

_LONGEST = timedelta(days=36_500)


async def forget(core: Core, conversation_id: str, *, if_idle_since: datetime | None = None) -> bool:
    async def work(lease: Lease) -> bool:
        if lease.record is None and if_idle_since is None:
            raise no_conversation(conversation_id, core.store)
        if if_idle_since and not await _is_finished(core.store, lease, if_idle_since):
            return False
        await core.store.erase(lease)
        core.observers.announce(conversation_id, ())
        return True

    return await outcome_of(core.jobs.with_lease(conversation_id, work), conversation_id)


async def prune(core: Core, older_than: timedelta) -> int:
    if not isinstance(older_than, timedelta) or not timedelta() <= older_than <= _LONGEST:
        raise InvalidInput(f"older_than must be a timedelta from zero to 100 years, not {older_than!r:.60}.")
    since, count = core.app.clock() - older_than, 0
    async for conversation_id in conversation_ids(core, since):
        count += await forget(core, conversation_id, if_idle_since=since)
    return count


async def _is_finished(store: Store, lease: Lease, since: datetime) -> bool:
    if lease.record is None or lease.record.updated_at >= since or lease.record.interrupts:
        return False
    snapshot = snapshot_of(lease.record, lease.conversation_id, store)
    # A delivery that was never even tried has no `deliver` to wait for.
    retrying = any(one.attempts for one in (await store.next_deliveries(lease.conversation_id)).values())
    return not (snapshot.pending or snapshot.schedules or retrying or await store.arrivals(lease.conversation_id))
