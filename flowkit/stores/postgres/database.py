"""A PostgreSQL database: its URL, a pool of connections to it, retries, and plain messages for its errors."""

import asyncio
import re
from collections.abc import Sequence
from time import monotonic
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from flowkit.state.errors import InvalidInput, StoreDamaged, StoreError
from flowkit.stores.postgres.connection import Connection

PATIENCE_SECONDS = 10
"""A statement is retried for this long, so that a turn can outlast a restart or a failover."""

_DEFAULTS = {
    "application_name": "flowkit",
    "connect_timeout": "5",
    # These make a connection fail within seconds if the network has silently dropped it.
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
_POOL_SIZE = re.compile(r"(?<=[?&])pool_size=([^&]*)&?")
_MISSING = (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn, psycopg.errors.UndefinedFunction)


class Database:
    def __init__(self, url: str) -> None:
        size = found[1] if (found := _POOL_SIZE.search(url)) else "10"
        if not re.fullmatch("[1-9][0-9]{0,2}", size):
            raise InvalidInput("pool_size in the store's URL must be a whole number from 1 to 999.")
        try:
            given = conninfo_to_dict(_POOL_SIZE.sub("", url).rstrip("?&"))
        except (psycopg.Error, ValueError):  # The driver's message could quote the password.
            raise InvalidInput(
                "the store is not a URL that PostgreSQL can read. Write postgresql://user:password@host:5432/database, "
                "with any @ : / ? % in the password percent-encoded, and only libpq's parameters and pool_size."
            ) from None
        self._size = int(size)
        # Prepared statements belong to one server connection, which a pooler does not keep for us.
        self._options: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "UTF8"}
        self._options |= {"autocommit": True, "prepare_threshold": None}
        user, host, port, name = (str(given.get(key) or "") for key in ("user", "host", "port", "dbname"))
        place = f"{quote(user)}{'@' * bool(user)}{quote(host, ',:')}{':' * bool(port)}{port}/{quote(name)}"
        # A password with a bare @ or / in it spills into the other parts.
        self.url = "postgresql://…" if "@" in host + port + name else f"postgresql://{place}"
        self.name = f"the store {self.url}"
        self._is_open = False
        self._idle: list[Connection] = []
        self._down_since: float | None = None

    def connect(self) -> psycopg.Connection[Any]:
        """Make a connection outside the pool."""
        return psycopg.connect(**self._options)

    async def connect_async(self) -> psycopg.AsyncConnection[Any]:
        return await psycopg.AsyncConnection.connect(**self._options)

    def open(self) -> None:
        self._is_open = True
        self._slots = asyncio.Semaphore(self._size)

    def close(self) -> None:
        """Close the idle connections. One that is in use is closed when its statement ends."""
        self._is_open = False
        while self._idle:
            self._idle.pop().close()

    async def run(self, query: str, parameters: Sequence[object], *, patience: float = PATIENCE_SECONDS) -> list[Any]:
        """Run one statement, and retry it for `patience` seconds. It must be safe to run twice."""
        began, pause = monotonic(), 0.01
        while True:
            if not self._is_open:
                raise StoreError(f"{self.name} is not open.")
            try:
                async with self._slots:
                    # Without this check, a long queue would wait out a dead server one statement at a time.
                    down = monotonic() - max(began, self._down_since) if self._down_since else 0
                    if down >= (patience or PATIENCE_SECONDS):
                        raise psycopg.OperationalError("no connection could be made")
                    connection = self._take_idle() or await self._connect(seconds=max(1, patience - down))
                    return await self._run_on(connection, query, parameters)
            except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction) as error:
                self._down_since = self._down_since or monotonic()
                if monotonic() - began >= patience or isinstance(error, psycopg.errors.DiskFull):
                    raise self.explain(error) from None
                await asyncio.sleep(pause)
                pause = min(2 * pause, 0.2)
            except psycopg.Error as error:
                raise self.explain(error) from None

    def _take_idle(self) -> Connection | None:
        while self._idle:
            if not (connection := self._idle.pop()).closed:
                return connection
        return None

    async def _connect(self, seconds: float) -> Connection:
        # The driver can swallow a cancellation while it connects, so it gets a task of its own.
        connecting = asyncio.create_task(self.connect_async())
        try:
            if not (await asyncio.wait([connecting], timeout=seconds))[0]:
                raise psycopg.OperationalError("no connection could be made")
        except BaseException:
            connecting.cancel()
            connecting.add_done_callback(_discard)
            raise
        return Connection(connecting.result())

    async def _run_on(self, connection: Connection, query: str, parameters: Sequence[object]) -> list[Any]:
        try:
            rows = await connection.run(query, parameters)
        except psycopg.errors.ReadOnlySqlTransaction:
            connection.close()  # After a failover, a new connection may reach the primary.
            raise
        finally:
            self._idle.append(connection)
            if not self._is_open:
                self.close()
        self._down_since = None
        return rows

    def explain(self, error: psycopg.Error) -> StoreError:
        """Return the error to raise. It quotes only the server's first line, as the details could quote a customer."""
        why = (error.diag.message_primary or str(error).partition("\n")[0]).rpartition("failed: ")[2][:200]
        why = "it cannot be reached" if self.url.endswith("…") else why
        if isinstance(error, (*_MISSING, psycopg.IntegrityError, psycopg.errors.DataCorrupted)):
            return StoreDamaged(f"{self.name} is damaged ({why}). Restore it from a backup.")
        fix = "Check the URL, and that the server is up and has room."
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            fix = "Let this role create the schema flowkit, or make it that schema's owner."
        return StoreError(f"{self.name} cannot be used: {why}. {fix}")


def _discard(connecting: asyncio.Task[psycopg.AsyncConnection[Any]]) -> None:
    if not (connecting.cancelled() or connecting.exception()):
        connecting.result().pgconn.finish()
