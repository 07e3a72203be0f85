"""Where conversations live: SQLite, PostgreSQL, or memory for tests.

A store keeps snapshots, event logs and leases, and knows nothing of flows. `flowkit.state.store` says what it must do,
`sql` has what all three share, and `tests/stores/test_conformance.py` checks each of them.
"""

import re
from pathlib import Path

from flowkit.state.errors import InvalidInput
from flowkit.state.store import Store
from flowkit.stores.memory import MemoryStore
from flowkit.stores.sqlite import SQLiteStore

DEFAULT_URL = "sqlite:///flowkit.db"

_FORMS = "Use 'sqlite:///relative/path.db', 'sqlite:////absolute/path.db', 'postgresql://user@host/name' or 'memory:'."


def store_for(url: str) -> Store:
    """Return the store that a URL names. No file or server is touched until the store is opened."""
    if url == "memory:":
        return MemoryStore()
    if isinstance(url, str) and url.startswith(("postgresql://", "postgres://")):
        from flowkit.stores.postgres import PostgresStore

        return PostgresStore(url)
    return SQLiteStore(sqlite_path(url))


def sqlite_path(url: str) -> Path:
    if not isinstance(url, str):
        raise InvalidInput(f"the store must be a URL, not {type(url).__name__}. {_FORMS}")
    path = url.removeprefix("sqlite:///")
    if path == url or path in ("", ":memory:") or "\0" in path:
        # All that follows the scheme of another database could be a password.
        shown = re.sub(r"(?s)^(?!sqlite)([\w+]+://).*", r"\1…", url)
        raise InvalidInput(f"{shown!r} is not a store that flowkit can open. {_FORMS}")
    return Path(path).expanduser().absolute()
