"""The schema of the store, as the statements that lead from each format to the next.

Format 2 only adds to format 1, so an upgrade rewrites no row. A row of format 1 has no checksum, and its
metrics are verified by recomputing them.
"""

import sqlite3

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"BMLM")

_CHECKSUMMED_TABLES = ("runs", "splits", "results", "outputs")
_CHUNK_COLUMNS = "owner TEXT, position INTEGER, content BLOB NOT NULL, PRIMARY KEY (owner, position)"
_UPGRADES = (
    (
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY, started TEXT, plan TEXT, experiment TEXT, environment TEXT)""",
        "CREATE TABLE splits (key TEXT PRIMARY KEY, arrays BLOB NOT NULL)",
        """CREATE TABLE results (
            algorithm TEXT NOT NULL, split TEXT NOT NULL, status TEXT NOT NULL, run INTEGER,
            record TEXT NOT NULL, PRIMARY KEY (algorithm, split))""",
        """CREATE TABLE outputs (
            algorithm TEXT, split TEXT, arrays BLOB NOT NULL, PRIMARY KEY (algorithm, split))""",
        f"PRAGMA application_id = {APPLICATION_ID}",
    ),
    (
        *(f"ALTER TABLE {table} ADD COLUMN checksum TEXT" for table in _CHECKSUMMED_TABLES),
        f"CREATE TABLE chunks ({_CHUNK_COLUMNS})",
    ),
)


def upgrade_schema(connection: sqlite3.Connection, stored_format: int) -> None:
    """Upgrade a database to `FORMAT`, within the caller's transaction.

    Parameters
    ----------
    connection : sqlite3.Connection
    stored_format : int
        The database's format; 0 if it is empty.
    """
    for statements in _UPGRADES[stored_format:]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def emulate_upgrade(connection: sqlite3.Connection) -> None:
    """Present a database of format 1 as one of format 2 to this connection, without writing to its file."""
    connection.execute("PRAGMA temp_store = MEMORY")
    for table in _CHECKSUMMED_TABLES:
        connection.execute(f"CREATE TEMP VIEW {table} AS SELECT *, NULL AS checksum FROM main.{table}")
    connection.execute(f"CREATE TEMP TABLE chunks ({_CHUNK_COLUMNS})")
