"""What keeps a query to its tables: an SQLite database in memory that can only be read."""

import sqlite3
from collections.abc import Collection

from builder.knowledge.datatables import functions, refusals

# Of SQLite's own memory, which holds the tables, sorts and temporary results.
MAX_HEAP_BYTES = 512 * 2**20
LIMITS = {
    sqlite3.SQLITE_LIMIT_ATTACHED: 0,
    sqlite3.SQLITE_LIMIT_WORKER_THREADS: 0,
    # Of one value, and of one row.
    sqlite3.SQLITE_LIMIT_LENGTH: 10 * 2**20,
}
ONLY_READING = "A query can only read the tables. SHOW TABLES lists them."


def connect() -> sqlite3.Connection:
    """An empty database that never touches the disk. Its limit on memory is the whole process's."""
    connection = sqlite3.connect(":memory:", isolation_level=None, cached_statements=0)
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute("PRAGMA journal_mode = OFF")
    connection.execute(f"PRAGMA hard_heap_limit = {MAX_HEAP_BYTES}")
    for limit, value in LIMITS.items():
        connection.setlimit(limit, value)
    return connection


class Authorizer:
    """SQLite asks it about each thing that a statement would do. It allows only reading."""

    def __init__(self, connection: sqlite3.Connection, table_names: Collection[str]) -> None:
        self._functions = functions.install(connection)
        self._tables = table_names
        self._modules = {name for (name,) in connection.execute("PRAGMA module_list")}

    def __call__(
        self, action: int, first: str | None, second: str | None, *place: str | None
    ) -> int:
        if action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE):
            return sqlite3.SQLITE_OK
        if action == sqlite3.SQLITE_READ and self._may_read(first or "", second or ""):
            return sqlite3.SQLITE_OK
        if action == sqlite3.SQLITE_FUNCTION:
            if (second or "").lower() in self._functions:
                return sqlite3.SQLITE_OK
            refusals.of_functions.append(f"The function {second} cannot be used here.")
        else:
            refusals.of_functions.append(ONLY_READING)
        return sqlite3.SQLITE_DENY

    def _may_read(self, table: str, column: str) -> bool:
        if table in self._tables:
            return True
        # Counting the rows of a WITH clause reads no column of a table that is not ours.
        name = table.lower()
        is_sqlites = name.startswith(("sqlite_", "pragma_")) or name in self._modules
        return not (column or is_sqlites)
