"""The thread that renews a process's leases and marks those of dead processes, however busy the event loop is."""

import threading
from datetime import datetime
from typing import Any

import psycopg

from flowkit.stores.heartbeats import BEAT_SECONDS, Heartbeats
from flowkit.stores.postgres.database import Database

TERM_SECONDS = 1000 * 365 * 86_400.0
"""How far ahead `expires` is set, so that no step of the server's clock ends a lease. A lapsed one is set to 1970."""

# A locked row is being extended or given up by a commit.
_RENEW = b"""UPDATE flowkit.leases SET expires = clock_timestamp() + %s * interval '1 s'
    FROM (SELECT conversation_id AS id, set_config('synchronous_commit', 'off', true) FROM flowkit.leases
        WHERE conversation_id = ANY (%s) AND token = ANY (%s) FOR UPDATE SKIP LOCKED) AS mine
    WHERE conversation_id = mine.id"""
_READ = b"""SELECT now(), json_agg(json_build_array(conversation_id, token, extract(epoch FROM expires)::text))
    FROM flowkit.leases WHERE expires > 'epoch'"""
_LAPSE = b"""UPDATE flowkit.leases SET expires = 'epoch'
    FROM (SELECT conversation_id AS id, set_config('synchronous_commit', 'off', true) FROM flowkit.leases
        WHERE (conversation_id, token, extract(epoch FROM expires)::text)
            IN (SELECT * FROM unnest(%s::text[], %s::text[], %s::text[])) FOR UPDATE SKIP LOCKED) AS stopped
    WHERE conversation_id = stopped.id"""
_DROP_CLAIMS = [
    f"UPDATE flowkit.{table} SET claimed_until = NULL WHERE claimed_until > now() + interval '1 s' {only}".encode()
    for table, only in {
        "arrivals": "",
        "outbox": "",
        # Claims go to the longest overdue first.
        "conversations": """AND key IN
            (SELECT key FROM flowkit.conversations WHERE due_at IS NOT NULL ORDER BY due_at LIMIT 10000)""",
    }.items()
]


class Keeper:
    def __init__(self, database: Database, connection: psycopg.Connection[Any]) -> None:
        self.held: dict[str, str] = {}
        """Conversation ids by token."""
        self._database, self._connection = database, connection
        self._heartbeats = Heartbeats()
        self._server_time: datetime | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep, name="flowkit-leases", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1)

    def _keep(self) -> None:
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
        if held := self.held.copy():
            execute(_RENEW, [TERM_SECONDS, list(held.values()), list(held)])
        [(now, reading)] = execute(_READ).fetchall()
        if stopped := self._heartbeats.stopped(map(tuple, reading or ())):
            execute(_LAPSE, [list(column) for column in zip(*stopped, strict=True)])
        # A claim on due work is meant to last a second, but would last as long as the clock has been set back.
        if self._server_time and now < self._server_time:
            for statement in _DROP_CLAIMS:
                execute(statement)
        self._server_time = now
