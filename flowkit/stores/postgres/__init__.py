"""The store for many machines. It needs the `postgres` extra.

Every operation is one statement, and those with several steps call a function that `migrations` defines. So no
transaction stays open while a process works, a frozen process blocks nobody, and a pooler may hand each statement to
another server connection.
"""

from flowkit.state.errors import MissingExtra

try:
    from flowkit.stores.postgres.store import PostgresStore
except ImportError:
    raise MissingExtra("PostgreSQL", "postgres") from None

__all__ = ["PostgresStore"]
