"""A PostgreSQL database: its URL, a pool of connections to it, retries, and plain messages for its errors."""

import asyncio
import re
from collections.abc import Sequence
from time import monotonic
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import AsyncConnectionPool, PoolTimeout

from flowkit.state.errors import InvalidInput, StoreDamaged, StoreError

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
        self._pool: AsyncConnectionPool[Any] | None = None
        self._down_since: float | None = None

    def connect(self) -> psycopg.Connection[Any]:
        """Return a new connection that is outside the pool."""
        return psycopg.connect(**self._options)

    async def connect_async(self) -> psycopg.AsyncConnection[Any]:
        return await psycopg.AsyncConnection.connect(**self._options)

    async def open(self) -> None:
        self._pool = AsyncConnectionPool(
            kwargs=self._options,
            min_size=1,
            max_size=self._size,
            open=False,
            configure=_configure,
            reconnect_timeout=0.5,
        )
        self._slots = asyncio.Semaphore(self._size)
        await self._pool.open()

    async def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            await pool.close()

    async def run(self, query: str, parameters: Sequence[object], *, patience: float = PATIENCE_SECONDS) -> list[Any]:
        """Run a statement whose parameters are "?", and retry it for `patience` seconds. It must be safe to repeat."""
        task = asyncio.current_task()
        assert task
        cancellations = task.cancelling()
        try:
            return await self._run(query.replace("?", "%s").encode(), list(map(without_nul, parameters)), patience)
        finally:
            # The pool and the driver can each swallow a cancellation that comes while a connection opens or breaks.
            if task.cancelling() > cancellations:
                raise asyncio.CancelledError

    async def _run(self, query: bytes, parameters: Any, patience: float) -> list[Any]:
        began, pause = monotonic(), 0.01
        while True:
            if (pool := self._pool) is None:
                raise StoreError(f"{self.name} is not open.")
            try:
                # Waiting in the pool's own queue would fail a long queue on a healthy database.
                async with self._slots:
                    if self._has_been_down(began, patience or PATIENCE_SECONDS):
                        raise PoolTimeout("no connection could be made")
                    connection = await pool.getconn(timeout=1)
                    try:
                        cursor = await connection.execute(query, parameters)
                        self._down_since = None
                        return await cursor.fetchall() if cursor.rownumber is not None else []
                    except psycopg.errors.ReadOnlySqlTransaction:
                        await connection.close()  # After a failover, a new one may reach the primary.
                        raise
                    finally:
                        await pool.putconn(connection)
            except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction) as error:
                self._down_since = self._down_since or monotonic()
                if monotonic() - began >= patience or isinstance(error, psycopg.errors.DiskFull):
                    raise self.explain(error) from None
                await asyncio.sleep(pause)
                pause = min(2 * pause, 0.2)
            except psycopg.Error as error:
                raise self.explain(error) from None

    def _has_been_down(self, since: float, seconds: float) -> bool:
        """Return True once the server has been down for `seconds`, so that queued statements fail together."""
        return self._down_since is not None and monotonic() - max(since, self._down_since) >= seconds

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


async def _configure(connection: psycopg.AsyncConnection[Any]) -> None:
    # Behind a pooler, another client's LISTEN can send notifications here, where they would pile up.
    connection.add_notify_handler(lambda notice: None)


def without_nul(value: Any) -> Any:
    """Replace NUL, which PostgreSQL's text cannot hold. JSON records escape it, so only plain columns change."""
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value
