"""The default store: one SQLite file, shared safely by any number of processes on one machine.

`store` is the entry point, and hands each operation to the thread in `worker`. `leases` guards each write, `rows` makes
it, and `wal` clears erased text out of the write-ahead log. `file` opens the file, and `schema` has its tables.
"""

from flowkit.stores.sqlite.store import SQLiteStore

__all__ = ["SQLiteStore"]
