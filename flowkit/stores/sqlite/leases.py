"""Transactions, and the leases that guard them. These run on the worker's thread.

A lease is live until its `expires` is set to zero. `flowkit.stores.heartbeats` says when that happens.
"""

import secrets
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from time import time

from flowkit.state.errors import LockLost
from flowkit.state.store import Busy, Lease
from flowkit.stores.heartbeats import Heartbeats
from flowkit.stores.sql import LEASE_SECONDS

_EXTEND = "UPDATE leases SET expires = ? WHERE conversation_id = ? AND token = ?"


@contextmanager
def transaction(db: sqlite3.Connection, *, durable: bool) -> Iterator[None]:
    """Leases need no sync: a power cut that loses one also ends its holder. All else waits for the disk."""
    if not durable:
        db.execute("PRAGMA synchronous = NORMAL")
    try:
        db.execute("BEGIN IMMEDIATE")
        with db:
            yield
    finally:
        if not durable:
            db.execute("PRAGMA synchronous = FULL")


def holder(db: sqlite3.Connection, conversation_id: str) -> Busy | None:
    query = "SELECT expires, seq FROM leases LEFT JOIN conversations ON id = conversation_id WHERE conversation_id = ?"
    row = db.execute(query, (conversation_id,)).fetchone()
    return Busy(row[0], row[1] or 0) if row and row[0] else None


def take(db: sqlite3.Connection, conversation_id: str) -> str | Busy:
    """Gives the token."""
    row = (conversation_id, token := secrets.token_hex(8), time() + LEASE_SECONDS)
    into = "INTO leases (conversation_id, token, expires) VALUES (?, ?, ?)"
    if not db.execute(f"INSERT OR IGNORE {into}", row).rowcount:
        if busy := holder(db, conversation_id):
            return busy
        db.execute(f"REPLACE {into}", row)
    return token


def renew(db: sqlite3.Connection, held: Mapping[str, str]) -> None:
    if held:
        with transaction(db, durable=False):
            db.executemany(_EXTEND, [(time() + LEASE_SECONDS, key, token) for token, key in held.items()])


def mark_lapsed(db: sqlite3.Connection, heartbeats: Heartbeats) -> None:
    reading = db.execute("SELECT conversation_id, token, expires FROM leases WHERE expires != 0").fetchall()
    if stopped := heartbeats.stopped(reading):
        with transaction(db, durable=False):
            query = "UPDATE leases SET expires = 0 WHERE conversation_id = ? AND token = ? AND expires = ?"
            db.executemany(query, stopped)


def fence(db: sqlite3.Connection, lease: Lease, *, release: bool) -> None:
    """In the same transaction as the write that it guards, so that a stalled holder cannot commit late."""
    mine = (lease.conversation_id, lease.token)
    if release:
        cursor = db.execute("DELETE FROM leases WHERE conversation_id = ? AND token = ?", mine)
    else:
        cursor = db.execute(_EXTEND, (time() + LEASE_SECONDS, *mine))
    if not cursor.rowcount:
        raise LockLost(lease.conversation_id)


def request_stop(db: sqlite3.Connection, conversation_id: str) -> bool:
    with transaction(db, durable=False):
        query = "UPDATE leases SET stop = 1 WHERE conversation_id = ? AND expires != 0"
        return db.execute(query, (conversation_id,)).rowcount > 0
