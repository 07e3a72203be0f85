"""Tells other processes which conversations have changed, by LISTEN and NOTIFY. A notification may be lost."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

import psycopg

from flowkit.state.errors import StoreError
from flowkit.stores.postgres.database import Database

_GATHER_SECONDS = 0.025
_IDS_PER_PAYLOAD = 9  # A payload holds 8,000 bytes, and an id takes at most 800.
_NOTIFY = "SELECT set_config('synchronous_commit', 'off', true), pg_notify('flowkit', ids) FROM unnest(?::text[]) ids"


class Notifications:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._changed: set[str] = set()
        self._sending: asyncio.Task[None] | None = None
        self._listening: asyncio.Task[None] | None = None
        self._is_listening = False

    def notify(self, conversation_id: str) -> None:
        """Send the id soon, outside its commit, as PostgreSQL syncs transactions that notify only one at a time."""
        self._changed.add(conversation_id)
        self._sending = self._sending or asyncio.create_task(self._send())

    def listen(self, on_change: Callable[[Sequence[str]], None]) -> bool:
        self._listening = self._listening or asyncio.create_task(self._listen(on_change), name="flowkit listener")
        return self._is_listening

    async def close(self) -> None:
        if self._listening:
            self._listening.cancel()
        if tasks := [task for task in (self._sending, self._listening) if task]:
            await asyncio.wait(tasks)
        self._listening = None

    async def _send(self) -> None:
        try:
            while self._changed:
                await asyncio.sleep(_GATHER_SECONDS)
                ids, self._changed = list(self._changed), set()
                payloads = ["\n".join(ids[at : at + _IDS_PER_PAYLOAD]) for at in range(0, len(ids), _IDS_PER_PAYLOAD)]
                with suppress(StoreError):
                    await self._database.run(_NOTIFY, [payloads], patience=0)
        finally:
            self._sending = None

    async def _listen(self, on_change: Callable[[Sequence[str]], None]) -> None:
        while True:
            try:
                async with await self._database.connect_async() as connection:
                    # Give up behind a pooler, which would pass our LISTEN to another client. It fakes the process id.
                    row = await (await connection.execute("SELECT pg_backend_pid()")).fetchone()
                    if row != (connection.info.backend_pid,):
                        return
                    await connection.execute("LISTEN flowkit")
                    self._is_listening = True
                    async for notice in connection.notifies():
                        on_change(notice.payload.split("\n"))
            except psycopg.Error:
                pass
            finally:
                self._is_listening = False
            await asyncio.sleep(1)
