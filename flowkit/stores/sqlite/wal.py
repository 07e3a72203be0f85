"""Clears erased text out of the write-ahead log. These functions run on the SQLite thread.

The log cannot be emptied while another process reads an older state of the file, and waiting for that reader would
block every writer. So an erasure leaves a request in the file, and every process retries it until one succeeds.
"""

import secrets
import sqlite3

from flowkit.stores.sqlite.leases import unsynced

# The request is stored as a lapsed lease. No conversation id has a line break.
_REQUEST = "\nempty the log"
_WAIT_MILLISECONDS = 20


def request_emptying(db: sqlite3.Connection) -> None:
    """Store a request to empty the log. Call this in the transaction that erases, so that no crash can lose it."""
    query = "REPLACE INTO leases (conversation_id, token, expires) VALUES (?, ?, 0)"
    db.execute(query, (_REQUEST, secrets.token_hex(8)))


def empty_if_requested(db: sqlite3.Connection) -> None:
    request = db.execute("SELECT token FROM leases WHERE conversation_id = ?", (_REQUEST,)).fetchall()
    if not request:
        return
    # A passive checkpoint blocks nobody, and shows whether a reader is in the way.
    [(busy, written, copied)] = db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
    if busy or copied < written:
        return
    [(usual,)] = db.execute("PRAGMA busy_timeout").fetchall()
    db.execute(f"PRAGMA busy_timeout = {_WAIT_MILLISECONDS}")
    try:
        [(busy, _, _)] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        if not busy:
            with unsynced(db):
                db.execute("DELETE FROM leases WHERE conversation_id = ? AND token = ?", (_REQUEST, request[0][0]))
    finally:
        db.execute(f"PRAGMA busy_timeout = {usual}")
