"""The store behind `memory:`, for tests and experiments. It is the SQLite store, on a database in memory."""

import sqlite3
import weakref
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from time import monotonic
from typing import TypeVar

from flowkit.state.store import Busy, Lease
from flowkit.stores.sqlite import SQLiteStore, leases, schema
from flowkit.stores.sqlite.worker import Kind

_T = TypeVar("_T")


class MemoryStore(SQLiteStore):
    """Runs without a thread, as it has no disk to wait for. Its contents survive closing and opening it again."""

    def __init__(self) -> None:
        super().__init__(Path())
        self.name, self.url = "the memory store", "memory:"
        self._db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._db.close)

    async def open(self) -> None:
        schema.migrate(self._db)

    async def close(self) -> None:
        self._held.clear()
        self._db.execute("UPDATE leases SET token = '', expires = 0")

    async def lock(self, conversation_id: str, message_id: str | None = None) -> Lease | Busy:
        taken = await super().lock(conversation_id, message_id)
        # Nothing renews these leases, but their holder is in this process and so is always alive.
        return Busy(monotonic(), taken.seq) if isinstance(taken, Busy) else taken

    async def _run(self, work: Callable[[sqlite3.Connection], _T], kind: Kind = "plain") -> _T:
        with leases.transaction(self._db) if kind == "write" else nullcontext():
            return work(self._db)
