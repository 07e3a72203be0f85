"""The default store: one SQLite file, shared safely by any number of processes on one machine.

`file` opens and checks it, `schema` lays it out, `worker` keeps it off the event loop, `leases` guards each write,
`wal` clears erased text out of the log, and `store` and `rows` have the queries.
"""

from flowkit.stores.sqlite.store import SQLiteStore

__all__ = ["SQLiteStore"]
