"""Checks and migrates the PostgreSQL schema `flowkit`.

To change it, add a file to `migrations`, and never edit a released file. An older worker refuses to start on a newer
schema, and if it is already running, it refuses each record that a newer worker has written.
"""

from pathlib import Path
from typing import Any

from psycopg import Connection

from flowkit.state.errors import NotFound, StoreDamaged, StoreError, StoreTooNew

_FILES = sorted(Path(__file__).with_name("migrations").glob("*.sql"), key=lambda path: int(path.stem))
_LOCK = int.from_bytes(b"flowkit")


def prepare(db: Connection[Any], name: str, *, may_create: bool, may_migrate: bool = True) -> None:
    """Check the database and migrate it. If several processes start together, one migrates and the others wait."""
    if (encoding := scalar(db, "SHOW server_encoding")) != "UTF8":
        raise StoreError(f"{name} is in {encoding}, which cannot hold all text. Create the database in UTF8.")
    if (version := _version(db, name)) == 0 and not may_create:
        raise NotFound(f"{name} has no flowkit tables. Check the URL, or start the bot on it first.")
    if version < len(_FILES) and may_migrate:
        with db.transaction():
            db.execute("SET LOCAL idle_in_transaction_session_timeout = '20s'")
            db.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
            if (done := _version(db, name)) == 0:
                # IF NOT EXISTS would fail for a role that owns the schema but may not create one.
                if not scalar(db, "SELECT count(*) FROM pg_namespace WHERE nspname = 'flowkit'"):
                    db.execute("CREATE SCHEMA flowkit")
                db.execute("CREATE TABLE flowkit.about (version integer NOT NULL, copied text)")
                db.execute("INSERT INTO flowkit.about VALUES (0)")
            for path in _FILES[done:]:
                db.execute(path.read_bytes())
            db.execute("UPDATE flowkit.about SET version = %s", [len(_FILES)])


def scalar(db: Connection[Any], query: str) -> Any:
    row = db.execute(query.encode()).fetchone()
    return row and row[0]


def _version(db: Connection[Any], name: str) -> int:
    query = "SELECT array_agg(tablename::text) FROM pg_tables WHERE schemaname = 'flowkit'"
    if not (tables := scalar(db, query)):
        return 0
    if "about" not in tables or not (version := scalar(db, "SELECT max(version) FROM flowkit.about")):
        raise StoreDamaged(f"the schema flowkit in {name} is another program's, or is damaged. It was left as it is.")
    if version > len(_FILES):
        raise StoreTooNew(f"{name} was written by a newer flowkit (schema {version}). Upgrade flowkit-agents.")
    return int(version)
