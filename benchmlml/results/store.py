"""The result store: one SQLite file, in which every change is one transaction.

The store keeps SQLite's default journal. Unlike a write-ahead log, that works on network file systems and
leaves a single file that can be copied, or read from a read-only directory.
"""

import contextlib
import hashlib
import logging
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from benchmlml.errors import InputError
from benchmlml.results.manifest import DatasetEntry, RunManifest, TaskKey
from benchmlml.results.migrations import APPLICATION_ID, FORMAT, emulate_upgrade, upgrade_schema
from benchmlml.results.records import FAILURES, JobResult
from benchmlml.results.serialization import decode_manifest, decode_result, encode_manifest, encode_result
from benchmlml.results.stored_split import StoredSplit

FILE_NAME = "results.sqlite"
CHUNK_BYTES = 2**26
"""The maximum size of one blob. SQLite rejects a row of more than 10**9 bytes."""
DECODING_ERRORS = (ValueError, KeyError, TypeError, IndexError)
"""What decoding a damaged record or archive raises."""

_LOCK_TIMEOUT_SECONDS = 120
_KEY_CONDITIONS = {"splits": "key = ?", "outputs": "algorithm = ? AND split = ?"}
_logger = logging.getLogger("benchmlml")


class StoredRun(NamedTuple):
    """A row of the table ``runs``: the start time in ISO 8601 format, and the manifest."""

    started: str
    manifest: RunManifest


class StoredResult(NamedTuple):
    """A row of the table ``results``. `matches_checksum` is None for a row of format 1, which has none."""

    result: JobResult
    matches_checksum: bool | None


class Store:
    """The results in an output directory. Use it as a context manager.

    Parameters
    ----------
    directory : Path
        The output directory.
    create : bool
        Open for writing: create the store if it is missing, and upgrade an earlier format in place.
        Otherwise the store is not modified.
    missing_ok : bool
        Read a missing store as an empty one.

    Raises
    ------
    InputError
        If the store is missing, damaged, of a newer format or not a result store.
    """

    def __init__(self, directory: Path, *, create: bool = False, missing_ok: bool = False) -> None:
        self.directory = directory
        self.path = directory / FILE_NAME
        if create:
            if directory.exists() and not directory.is_dir():
                raise InputError(f"{directory} is a file, so it cannot be the output directory.")
            directory.mkdir(parents=True, exist_ok=True)
        elif not (missing_ok or self.path.is_file()):
            raise InputError(f"{directory} holds no results: there is no {FILE_NAME} in it.")
        with self._translate_read_errors():
            self._connect(self.path if create or self.path.exists() else ":memory:")
        try:
            self._prepare_schema(is_writable=create)
        except BaseException:
            self._connection.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._connection.close()

    def add_run(
        self, run: RunManifest, splits: Mapping[str, StoredSplit], experiment: str, environment: str
    ) -> int:
        """Record a request and return its run number.

        Parameters
        ----------
        run : RunManifest
        splits : mapping
            The splits, by key, that the store may lack or hold in a damaged form.
        experiment, environment : str
            The resolved experiment file, and the JSON description of the machine and its packages.
        """
        plan = encode_manifest(run)
        started = datetime.now(UTC).isoformat(timespec="seconds")
        texts = _to_utf8(experiment), _to_utf8(environment)
        with self._write_transaction():
            for key, split in splits.items():
                self._write_archive("splits", (key,), split.to_bytes())
            row = (started, plan, *texts, _compute_checksum(plan))
            return (
                self._connection.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid or 0
            )

    def add_results(self, run_number: int, results: Iterable[tuple[TaskKey, JobResult]]) -> None:
        """Save tasks in one transaction. An intact success is never replaced, even by a concurrent run."""
        with self._write_transaction():
            for key, result in results:
                if self._read_status(key) == ("ok", True):
                    continue
                record = encode_result(result)
                checksum = _compute_checksum(*key, result.status, record)
                self._connection.execute(
                    "REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?)",
                    (*key, result.status, run_number, record, checksum),
                )
                if result.arrays:
                    self._write_archive("outputs", key, result.arrays)

    def read_history(self) -> list[StoredRun]:
        """Return every run, the oldest first.

        Raises
        ------
        InputError
            If a manifest has been edited or damaged.
        """
        manifests: dict[str, RunManifest] = {}
        history = []
        for number, started, plan, checksum in self._query(
            "SELECT id, started, plan, checksum FROM runs ORDER BY id"
        ):
            if checksum not in (None, _compute_checksum(plan)):
                raise InputError(
                    f"The manifest of run {number} in {self.path} has been edited or damaged. Restore the "
                    f"file, or delete the row with id {number} from its table `runs` and repeat that run."
                )
            if plan not in manifests:
                with self._translate_read_errors():
                    manifests[plan] = decode_manifest(plan)
            history.append(StoredRun(str(started), manifests[plan]))
        return history

    def read_runs(self) -> list[RunManifest]:
        """Return the distinct manifests, the newest first."""
        return list({id(run.manifest): run.manifest for run in reversed(self.read_history())}.values())

    def has_recorded_text(self, text: str) -> bool:
        """Return whether `text` is the experiment file or the environment description of any run."""
        return bool(self._query("SELECT 1 FROM runs WHERE ? IN (experiment, environment)", _to_utf8(text)))

    def read_statuses(self) -> dict[TaskKey, str]:
        """Return the status of every stored task, without checking its integrity."""
        rows = self._query("SELECT algorithm, split, status FROM results")
        return {(algorithm_key, split_key): status for algorithm_key, split_key, status in rows}

    def find_finished_tasks(self, keys: Iterable[TaskKey]) -> set[TaskKey]:
        """Return those of `keys` that need not run again: they did not fail, and their rows are intact."""
        statuses = {key: self._read_status(key) for key in self.read_statuses().keys() & keys}
        if damaged_count := sum(not is_intact for _, is_intact in statuses.values()):
            _logger.warning(
                "Edited or damaged tasks in %s that will be recomputed: %d.", self.path, damaged_count
            )
        return {key for key, (status, is_intact) in statuses.items() if is_intact and status not in FAILURES}

    def has_intact_splits(self, dataset: DatasetEntry) -> bool:
        """Return whether all splits of `dataset` can be read, so that they need not be drawn again."""
        return all(self._has_intact_archive("splits", (split.key,)) for split in dataset.splits)

    def read_results(self, algorithm_key: str) -> dict[str, StoredResult]:
        """Return an algorithm's results by split key, without their arrays."""
        rows = self._query(
            "SELECT split, status, record, checksum FROM results WHERE algorithm = ?", algorithm_key
        )
        with self._translate_read_errors():
            return {
                split_key: StoredResult(
                    decode_result(status, record),
                    None
                    if checksum is None
                    else checksum == _compute_checksum(algorithm_key, split_key, status, record),
                )
                for split_key, status, record, checksum in rows
            }

    def read_dependencies(self, algorithm_key: str) -> set[tuple[str, str]]:
        """Return the pairs of path and digest in the `JobResult.dependencies` of an algorithm's tasks."""
        rows = self._query(
            """SELECT status, record FROM results
            WHERE algorithm = ? AND instr(record, '"dependencies"')""",
            algorithm_key,
        )
        dependencies: set[tuple[str, str]] = set()
        for status, record in rows:
            with contextlib.suppress(*DECODING_ERRORS):  # The damaged task itself is recomputed.
                dependencies |= decode_result(status, record).dependencies.items()
        return dependencies

    def read_split(self, key: str, row_count: int) -> StoredSplit:
        """Return the split with this `key`, of a dataset with `row_count` rows."""
        with self._translate_read_errors():
            return StoredSplit.from_bytes(self.read_archive("splits", (key,)), row_count)

    def read_archive(self, table: str, key: tuple[str, ...], *, require_checksum: bool = False) -> bytes:
        """Return the archive of a split or of a task's outputs.

        Parameters
        ----------
        table : {"splits", "outputs"}
        key : tuple of str
            The values of the table's key columns.
        require_checksum : bool
            Reject a row of format 1, which is otherwise returned unchecked.

        Raises
        ------
        ValueError
            If the archive is missing or differs from its checksum.
        """
        rows = self._query(
            f"SELECT CAST(arrays AS BLOB), checksum FROM {table} WHERE {_KEY_CONDITIONS[table]}", *key
        )
        if not rows:
            raise ValueError(f"its row in the table `{table}` is missing")
        ((first_chunk, checksum),) = rows
        chunks = self._query(
            "SELECT CAST(content AS BLOB) FROM chunks WHERE owner = ? ORDER BY position", "/".join(key)
        )
        archive = b"".join([first_chunk, *(chunk for (chunk,) in chunks)])
        if (checksum or require_checksum) and checksum != _compute_checksum(*key, archive):
            raise ValueError(f"its row in the table `{table}` differs from its checksum")
        return archive

    def _write_archive(self, table: str, key: tuple[str, ...], archive: bytes) -> None:
        content, owner = memoryview(archive), "/".join(key)
        row = (*key, content[:CHUNK_BYTES], _compute_checksum(*key, archive))
        self._connection.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        self._connection.execute("DELETE FROM chunks WHERE owner = ?", (owner,))
        self._connection.executemany(
            "INSERT INTO chunks VALUES (?, ?, ?)",
            (
                (owner, start // CHUNK_BYTES, content[start : start + CHUNK_BYTES])
                for start in range(CHUNK_BYTES, len(content), CHUNK_BYTES)
            ),
        )

    def _has_intact_archive(self, table: str, key: tuple[str, ...]) -> bool:
        try:
            self.read_archive(table, key, require_checksum=True)
        except InputError:
            raise
        except ValueError:
            return False
        return True

    def _read_status(self, key: TaskKey) -> tuple[str | None, bool]:
        """Return a task's status, or None if it is absent, and whether its record and arrays are intact."""
        query = "SELECT status, record, checksum FROM results WHERE algorithm = ? AND split = ?"
        for status, record, checksum in self._query(query, *key):
            # Format 1 has other algorithm keys, so a planned task without a checksum has lost it.
            is_intact = checksum == _compute_checksum(*key, status, record)
            return status, is_intact and (status != "ok" or self._has_intact_archive("outputs", key))
        return None, True

    def _query(self, query: str, *arguments: str) -> list[Any]:
        with self._translate_read_errors():
            return self._connection.execute(query, arguments).fetchall()

    def _connect(self, database: Path | str) -> None:
        self._connection = sqlite3.connect(database, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None)
        self._connection.text_factory = lambda text: text.decode(errors="replace")

    def _prepare_schema(self, *, is_writable: bool) -> None:
        if (stored_format := self._read_format()) == FORMAT:
            return
        if is_writable:
            with self._write_transaction():  # A concurrent run may have upgraded the file meanwhile.
                upgrade_schema(self._connection, self._read_format())
        elif stored_format == 0:
            self._connection.close()
            self._connect(":memory:")
            upgrade_schema(self._connection, 0)
        else:
            with self._translate_read_errors():
                emulate_upgrade(self._connection)

    def _read_format(self) -> int:
        """Return the file's store format, or 0 if it is empty."""
        ((application_id, stored_format, table_count),) = self._query(
            """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
            FROM pragma_application_id, pragma_user_version"""
        )
        if table_count and (application_id != APPLICATION_ID or stored_format < 1):
            raise InputError(f"{self.path} is not a benchmlml result store.")
        if stored_format > FORMAT:
            raise InputError(
                f"{self.path} has store format {stored_format}, which is newer than the format {FORMAT} of "
                "this benchmlml. Upgrade benchmlml; the directory has not been modified."
            )
        return stored_format if table_count else 0

    @contextlib.contextmanager
    def _write_transaction(self) -> Iterator[None]:
        try:
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot write to {self.path}: {error}. Committed tasks are intact. "
                "Fix the error and rerun the command to resume."
            ) from error

    @contextlib.contextmanager
    def _translate_read_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, *DECODING_ERRORS) as error:
            raise InputError(f"Cannot read {self.path}: {str(error).rstrip('.')}.") from error


def _to_utf8(text: str) -> str:
    """Escape the lone surrogates that stand for the undecodable bytes of a file name."""
    return text.encode(errors="backslashreplace").decode()


def _compute_checksum(*parts: object) -> str:
    """Return a digest that detects accidental damage and manual edits. It is not a signature."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else str(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]
