"""Running one statement on one connection, through psycopg's wrapper of libpq.

psycopg's cursors and adapters cost more CPU than the rest of a round trip, and the store needs only a few types.
Statements are not prepared, because a prepared one belongs to a server connection, which a pooler does not keep for us.
"""

import asyncio
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.postgres import types
from psycopg.pq import ConnStatus, DiagnosticField, ExecStatus
from psycopg.pq.abc import PGresult
from pydantic_core import from_json

_PARSERS: dict[int, Callable[[bytes], Any]] = {
    types["bool"].oid: lambda value: value == b"t",
    types["json"].oid: from_json,
    **{types[name].oid: int for name in ("int4", "int8", "numeric")},
}
"""A value of any other type is read as text. The only numerics that the store reads are sums of integers."""


class Connection:
    def __init__(self, connection: psycopg.AsyncConnection[Any]) -> None:
        self.closed = False
        self._owner = connection  # It would finish the libpq connection if it were garbage collected.
        self._libpq, self._socket = connection.pgconn, connection.fileno()
        self._loop = asyncio.get_running_loop()
        self._waiter: asyncio.Future[PGresult] | None = None
        self._result: PGresult | None = None
        self._loop.add_reader(self._socket, self._read)

    async def run(self, query: str, parameters: Sequence[object]) -> list[Any]:
        """Return the rows of one statement. Each parameter is a "?" in the query."""
        values = [None if value is None else _as_text(value).encode() for value in parameters]
        self._waiter = waiter = self._loop.create_future()
        try:
            self._libpq.send_query_params(_numbered(query), values)
            while not waiter.done() and self._libpq.flush():  # A very large statement has filled the socket's buffer.
                await asyncio.sleep(0.001)
            result = await waiter
        except BaseException:
            self.close()  # The statement's answer may still come, and must not be taken for that of the next one.
            raise
        if result.status == ExecStatus.FATAL_ERROR:
            if self._libpq.status == ConnStatus.BAD:
                self.close()
            raise _error_in(result)
        parsers = [_PARSERS.get(result.ftype(column), bytes.decode) for column in range(result.nfields)]
        return [
            tuple(None if (v := result.get_value(row, at)) is None else parse(v) for at, parse in enumerate(parsers))
            for row in range(result.ntuples)
        ]

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._loop.remove_reader(self._socket)
            self._libpq.finish()

    def _read(self) -> None:
        waiter = self._waiter if self._waiter and not self._waiter.done() else None
        try:
            self._libpq.consume_input()
            while waiter and not self._libpq.is_busy():
                if (result := self._libpq.get_result()) is None:
                    assert self._result
                    waiter.set_result(self._result)
                    waiter = None
                self._result = result
            while self._libpq.notifies():  # Behind a pooler, another client's LISTEN can send these here.
                pass
        except psycopg.Error as error:
            self.close()
            if waiter:
                waiter.set_exception(error)


def without_nul(value: Any) -> Any:
    """Replace NUL, which PostgreSQL's text cannot hold. Records escape it, so this changes only labels."""
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


def _as_text(value: object) -> str:
    if isinstance(value, list):
        quoted = (_as_text(item).replace("\\", "\\\\").replace('"', '\\"') for item in value)
        return "{" + ",".join(f'"{item}"' for item in quoted) + "}"
    return str(without_nul(value))


@lru_cache(maxsize=512)
def _numbered(query: str) -> bytes:
    """Replace each "?" with $1, $2 and so on."""
    first, *rest = query.split("?")
    return (first + "".join(f"${number}{part}" for number, part in enumerate(rest, start=1))).encode()


def _error_in(result: PGresult) -> psycopg.Error:
    message = (result.error_field(DiagnosticField.MESSAGE_PRIMARY) or result.error_message).decode(errors="replace")
    try:
        return psycopg.errors.lookup((result.error_field(DiagnosticField.SQLSTATE) or b"").decode())(message)
    except KeyError:  # libpq gives no code to its own errors, such as a lost connection.
        return psycopg.OperationalError(message)
