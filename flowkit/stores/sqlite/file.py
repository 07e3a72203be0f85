"""Creates and opens the SQLite file, and says plainly what is wrong with a file that cannot be used.

Only SQLite ever opens the file itself: closing any other handle on it would drop this process's locks.
"""

import os
import secrets
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from flowkit.state.errors import StoreDamaged, StoreError, StoreTooNew
from flowkit.stores.sqlite import schema

_BUSY_SECONDS = 10
_RESTORE = "It was left as it is. Restore it from a backup, or choose another store."


def connect(path: Path, *, may_migrate: bool = True) -> sqlite3.Connection:
    # Look for the log first, because a process that is creating the store makes the file before the log.
    has_log = path.with_name(f"{path.name}-wal").exists()
    if not path.exists():
        if has_log:
            raise StoreDamaged(
                f"the store {path} is gone but its log is not. Restore it, or delete {path.name}-wal to start afresh."
            )
        _create(path)
    if not path.is_file():
        raise StoreError(f"the store {path} is not a file. Name a file, as in sqlite:///bot.db.")
    if path.stat().st_size == 0:
        raise StoreDamaged(
            f"the store {path} is an empty file. Restore it from a backup, or delete it to start afresh."
        )
    db = sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=_BUSY_SECONDS, isolation_level=None)
    try:
        _check(db, path)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA secure_delete = ON")
        if may_migrate and schema.version_of(db) < len(schema.MIGRATIONS):
            schema.migrate(db)
    except BaseException:
        db.close()
        raise
    return db


def _create(path: Path) -> None:
    """Build the file under another name and link it into place, so that no process ever opens half a store."""
    if not path.parent.is_dir():
        raise StoreError(f"the store {path} cannot be created, as its folder does not exist. Create the folder first.")
    draft = path.with_name(f".{secrets.token_hex(8)}.new")
    try:
        draft.touch(mode=0o660)  # Other users must not read what customers write.
        with closing(sqlite3.connect(draft, isolation_level=None)) as db:
            db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
            schema.migrate(db)
            db.execute("PRAGMA journal_mode = WAL")
        try:
            os.link(draft, path.resolve())
        except OSError:
            if not path.exists():  # No other process won the race, so this file system has no hard links.
                draft.rename(path.resolve())
    finally:
        with suppress(OSError):
            draft.unlink()


def _check(db: sqlite3.Connection, path: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
        raise StoreDamaged(f"{path} is not a flowkit store. It was left as it is. Choose another path.")
    if (version := schema.version_of(db)) > len(schema.MIGRATIONS):
        raise StoreTooNew(
            f"the store {path} was written by a newer flowkit (schema {version}). Upgrade flowkit-agents."
        )
    # SQLite notices missing pages by itself, but pads a cut last page with zeros.
    if path.stat().st_size % db.execute("PRAGMA page_size").fetchone()[0]:
        raise StoreDamaged(f"the store {path} has been cut short. {_RESTORE}")


def explain(error: sqlite3.Error | OSError, path: Path) -> StoreError:
    if isinstance(error, OSError):
        return StoreError(f"the store {path} cannot be used: {error.strerror}. Check the path and its permissions.")
    match getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF:
        case sqlite3.SQLITE_NOTADB:
            return StoreDamaged(f"{path} is not a flowkit store, or is damaged. {_RESTORE}")
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_ERROR | sqlite3.SQLITE_CONSTRAINT:
            return StoreDamaged(f"the store {path} is damaged ({error!s:.60}). {_RESTORE}")
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            fix = "Give this user write access to the file and its folder."
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            fix = f"Another process has held it for {_BUSY_SECONDS} seconds. Try again."
        case _:
            fix = "Check that the disk has room, then try again."
    return StoreError(f"the store {path} cannot be used: {error}. {fix}")
