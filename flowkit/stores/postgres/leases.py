"""The thread that renews this process's leases and marks those of dead processes as lapsed."""

import threading
from typing import Any

import psycopg

from flowkit.stores.heartbeats import BEAT_SECONDS, Heartbeats
from flowkit.stores.postgres.database import Database

TERM_SECONDS = 1000 * 365 * 86_400.0
"""A live lease's `expires` is this far ahead, so that no jump of the server's clock ends it. Lapsing sets 'epoch'."""

# A locked row can be skipped, because a commit is renewing or releasing it.
_RENEW = b"""UPDATE flowkit.leases SET expires = clock_timestamp() + %s * interval '1 s'
    FROM (SELECT conversation_id AS id, set_config('synchronous_commit', 'off', true) FROM flowkit.leases
        WHERE conversation_id = ANY (%s) AND token = ANY (%s) FOR UPDATE SKIP LOCKED) AS mine
    WHERE conversation_id = mine.id"""
_READ = b"SELECT conversation_id, token, extract(epoch FROM expires)::text FROM flowkit.leases WHERE expires > 'epoch'"
_LAPSE = b"""UPDATE flowkit.leases SET expires = 'epoch'
    FROM (SELECT conversation_id AS id, set_config('synchronous_commit', 'off', true) FROM flowkit.leases
        WHERE (conversation_id, token, extract(epoch FROM expires)::text)
            IN (SELECT * FROM unnest(%s::text[], %s::text[], %s::text[])) FOR UPDATE SKIP LOCKED) AS stopped
    WHERE conversation_id = stopped.id"""


class LeaseRenewer:
    """Renews leases on its own thread and connection, so that a busy event loop or a full pool makes none lapse."""

    def __init__(self, database: Database, connection: psycopg.Connection[Any], held: dict[str, str]) -> None:
        self._database, self._connection, self._held = database, connection, held
        self._heartbeats = Heartbeats()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="flowkit-leases", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1)

    def _run(self) -> None:
        while True:
            try:
                self._beat()
            except psycopg.Error:
                self._heartbeats.reset()
            if self._closed.wait(BEAT_SECONDS / (4 if self._connection.closed else 1)):
                break
        self._connection.close()

    def _beat(self) -> None:
        if self._connection.closed:
            self._connection = self._database.connect()
        execute = self._connection.execute
        if held := self._held.copy():
            execute(_RENEW, [TERM_SECONDS, list(held.values()), list(held)])
        if stopped := self._heartbeats.stopped(execute(_READ).fetchall()):
            execute(_LAPSE, [list(column) for column in zip(*stopped, strict=True)])
