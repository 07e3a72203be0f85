"""Writing and erasing a conversation's rows. These run on the worker's thread, inside a transaction."""

import sqlite3
from collections.abc import Sequence

from pydantic_core import to_json

from flowkit.state.arrivals import Arrival
from flowkit.state.codec import encode
from flowkit.state.deliveries import Delivery
from flowkit.state.store import Commit
from flowkit.stores.sql import micros

KEY = "(SELECT key FROM conversations WHERE id = ?)"

_REVISE = "UPDATE inbox SET revision = revision + 1"


def write(db: sqlite3.Connection, conversation_id: str, commit: Commit) -> None:
    at, due_at = micros(commit.at), commit.due_at and micros(commit.due_at)
    [(key,)] = db.execute(
        """INSERT INTO conversations (id, user_id, status, seq, created_at, updated_at, due_at, snapshot)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET user_id = excluded.user_id, status = excluded.status, seq = excluded.seq,
            updated_at = excluded.updated_at, due_at = excluded.due_at, snapshot = excluded.snapshot
        RETURNING key""",
        (conversation_id, commit.user_id, commit.status, commit.seq, at, at, due_at, commit.snapshot),
    ).fetchall()
    db.executemany(
        "INSERT INTO events (conversation, seq, type, at, audience, data) VALUES (?, ?, ?, ?, ?, ?)",
        [(key, e.seq, e.type, micros(e.at), e.audience, to_json(e.data).decode()) for e in commit.events],
    )
    for item in commit.interrupts:
        db.execute(
            """INSERT INTO interrupts (id, conversation, status, audience, kind, queue, assignee, data)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (id) DO UPDATE
            SET status = excluded.status, queue = excluded.queue, assignee = excluded.assignee, data = excluded.data""",
            (item.id, key, item.status, item.audience, item.kind, item.queue, item.assignee, encode(item)),
        )
    enqueue(db, commit.deliveries)
    if commit.interrupts:
        db.execute(_REVISE)
    if commit.metrics:
        db.executemany(
            "INSERT INTO tallies VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
            [(*metric, count) for metric, count in commit.metrics.items()],
        )
    for name, value in commit.memory.items():
        db.execute("DELETE FROM memories WHERE user_id = ? AND name = ?", (commit.user_id, name))
        if value is not None:
            query = "INSERT INTO memories (user_id, name, conversation, value) VALUES (?, ?, ?, ?)"
            db.execute(query, (commit.user_id, name, key, value))
    if receipt := commit.receipt:
        db.execute(
            """INSERT INTO receipts (conversation, message_id, first_seq, last_seq, interrupt_ids)
            VALUES (?, ?, ?, ?, ?)""",
            (key, receipt.message_id, receipt.first_seq, receipt.last_seq, " ".join(receipt.interrupt_ids)),
        )
        db.execute("DELETE FROM arrivals WHERE conversation_id = ? AND id = ?", (conversation_id, receipt.message_id))


def enqueue(db: sqlite3.Connection, deliveries: Sequence[Delivery]) -> None:
    for delivery in deliveries:
        # Behind one that is being retried, it waits as long.
        db.execute(
            """INSERT INTO outbox (conversation, channel, due_at, data) SELECT key, :channel,
                coalesce((SELECT due_at FROM outbox WHERE conversation = key AND channel = :channel LIMIT 1), 0), :data
            FROM conversations WHERE id = :id""",
            {"id": delivery.conversation_id, "channel": delivery.channel or "", "data": encode(delivery)},
        )


def add_arrival(db: sqlite3.Connection, conversation_id: str, arrival: Arrival, most: int | None) -> bool:
    query = "SELECT count(*), count(*) FILTER (WHERE id = ?) FROM arrivals WHERE conversation_id = ?"
    waiting, known = db.execute(query, (arrival.id, conversation_id)).fetchone()
    if known or (most is not None and waiting >= most):
        return bool(known)
    query = "INSERT INTO arrivals (conversation_id, id, data) VALUES (?, ?, ?)"
    db.execute(query, (conversation_id, arrival.id, encode(arrival)))
    return True


def has_arrivals(db: sqlite3.Connection, conversation_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM arrivals WHERE conversation_id = ?", (conversation_id,)).fetchall())


def erase(db: sqlite3.Connection, conversation_id: str) -> None:
    for table in ("events", "receipts", "interrupts", "outbox", "memories"):
        db.execute(f"DELETE FROM {table} WHERE conversation = {KEY}", (conversation_id,))
    for table in ("arrivals", "channel_data"):
        db.execute(f"DELETE FROM {table} WHERE conversation_id = ?", (conversation_id,))
    db.execute(_REVISE)
    db.execute("DELETE FROM conversations WHERE id = ?", (conversation_id,))
