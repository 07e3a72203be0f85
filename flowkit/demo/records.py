"""What has happened to each of the shop's orders.

A real shop has a database of its own. This one borrows the runtime's store, so that it needs no setting up and every
conversation and process on that store sees the same orders.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import date

from pydantic import BaseModel

from flowkit.authoring.tools import ToolContext, store_of
from flowkit.state.store import leased

_OWNER = ""
"""No conversation can have this id, so erasing conversations leaves these records."""


class Record(BaseModel):
    refund: str | None = None
    """The reference of its refund."""
    delivery: date | None = None
    """The day that its delivery was moved to."""


async def read(ctx: ToolContext, order_id: str) -> Record:
    return Record.model_validate_json(await store_of(ctx).recall(_key(order_id)) or "{}")


@asynccontextmanager
async def changing(ctx: ToolContext, order_id: str) -> AsyncIterator[Record]:
    """Lock an order's record against every other conversation, and save it unless the block raises."""
    store, key = store_of(ctx), _key(order_id)
    async with leased(store, key) as lease:
        record = await read(ctx, order_id)
        yield record
        await store.stop_requested(lease)  # This raises if the process has stalled and lost the lock.
        await store.remember(_OWNER, key, record.model_dump_json())


def _key(order_id: str) -> str:
    return f"\ndemo order {order_id}"  # It names the lease too, and no conversation's id has a line break.
