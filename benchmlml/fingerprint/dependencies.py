"""The files and modules that user code reads at run time, which no analysis of its source can find.

A worker records them with `DependencyRecorder`, the store keeps their digests with each task, and
`resolve_algorithm_key` compares those with the current ones when a later run is planned.
"""

import contextlib
import os
import stat
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmlml.fingerprint.source_code import (
    UNTRACED_MODULES,
    CodeSnapshot,
    FileSignature,
    compute_path_digest,
    get_file_signature,
    locate_module,
)
from benchmlml.fingerprint.values import compute_digest

type Observations = Mapping[str, FileSignature | None]
"""Each dependency with its signature when it was opened: empty if it was missing, and None for a module."""

_MODULE_PREFIX = "<module>"
_LOCATION = "<location>"
_WRITE_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
_IGNORED_DIRECTORY_SUFFIXES = ("__pycache__", ".dist-info", ".egg-info")


class DependencyRecorder:
    """Records what this process reads from now on. An audit hook cannot be removed.

    A file that the process writes is an output, and is not recorded even if it is also read.

    Parameters
    ----------
    code : CodeSnapshot
        The code that the algorithm's key already covers.
    temporary_directory : Path
        The harness's own directory, whose files are ignored.
    """

    def __init__(self, code: CodeSnapshot, temporary_directory: Path) -> None:
        self._ignored_prefixes = ("/proc/", "/sys/", f"{temporary_directory}{os.sep}")
        self._covered_modules = {*UNTRACED_MODULES, *code.sources, *code.library_digests}
        self._scanned_modules: set[str] = set()
        self._module_files: set[str] = set()
        self._module_dependencies: set[str] = set()
        self._module_table_state = (0, "")
        self._file_name = code.file_name
        self._working_directory = Path.cwd()
        self._signatures: dict[str, FileSignature] = {}
        self._written_paths: set[str] = set()
        self._is_paused = False
        self._scan_modules(is_ignored=True)
        self.start_task()
        sys.addaudithook(self._handle_event)

    def start_task(self) -> None:
        """Treat every file that is modified from now on as an output, even if compiled code writes it."""
        self._start_time_ns = time.time_ns()

    @contextlib.contextmanager
    def pause(self) -> Iterator[None]:
        """Ignore the files that are opened and the modules that are imported within the block."""
        self._scan_modules(is_ignored=False)
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False
            self._scan_modules(is_ignored=True)

    def add_parameters(self, values: Iterable[object]) -> None:
        """Record the files that parameters' `values` name, which compiled code may have read unobserved."""
        for value in values:
            with contextlib.suppress(OSError, ValueError):
                if isinstance(value, str | Path) and Path(value).is_file():
                    self._add_file(os.fspath(value), is_written=False)

    def collect_observations(self) -> Observations:
        """Return the files read and the modules imported so far."""
        self._scan_modules(is_ignored=False)
        files = {
            path: signature
            for path, signature in self._signatures.items()
            if path not in self._written_paths and path not in self._module_files
        }
        return files | dict.fromkeys(self._module_dependencies)

    def _scan_modules(self, *, is_ignored: bool) -> None:
        # In a fork, reading every module would copy hundreds of pages, so an unchanged table is skipped.
        if self._module_table_state == (state := (len(sys.modules), next(reversed(sys.modules)))):
            return
        self._module_table_state = state
        for name in sys.modules.keys() - self._scanned_modules:
            self._scanned_modules.add(name)
            members = getattr(sys.modules.get(name), "__dict__", {})
            self._module_files.add(str(members.get("__file__")))
            if is_ignored or "." in name or name in self._covered_modules:
                continue
            location = next(iter(members.get("__path__") or ()), members.get("__file__"))
            if isinstance(location, str) and Path(location).name != self._file_name:
                # A name is valid on every machine, but only the packages in site-packages are found by it.
                is_installed = Path(location).parent.name in ("site-packages", "dist-packages")
                self._module_dependencies.add(f"{_MODULE_PREFIX}{name}" if is_installed else location)

    def _handle_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "sqlite3.connect") or self._is_paused or isinstance(arguments[0], int):
            return
        with contextlib.suppress(OSError, ValueError, TypeError):
            is_written = event == "open" and bool(arguments[2] & _WRITE_FLAGS)
            self._add_file(os.fsdecode(arguments[0]), is_written=is_written)

    def _add_file(self, path: str, *, is_written: bool) -> None:
        # A relative path stays relative, since a run from another directory would open another file.
        if Path.cwd() != self._working_directory:
            path = str(Path(path).absolute())
        if path.startswith(self._ignored_prefixes) or Path(path).parent.name.endswith(
            _IGNORED_DIRECTORY_SUFFIXES
        ):
            return
        if is_written:
            self._written_paths.add(path)
        elif path not in self._signatures:
            try:
                status = Path(path).stat()
            except FileNotFoundError:
                self._signatures[path] = ()
                return
            if (
                stat.S_ISREG(status.st_mode)
                and not self._start_time_ns <= status.st_mtime_ns <= time.time_ns()
            ):
                self._signatures[path] = get_file_signature(status)


def compute_dependency_digests(
    observations: Observations, code: CodeSnapshot, cache: dict[str, str]
) -> dict[str, str]:
    """Return the `JobResult.dependencies` of a task.

    Parameters
    ----------
    observations : mapping
        The result of `DependencyRecorder.collect_observations`.
    code : CodeSnapshot
        The algorithm's code.
    cache : dict
        The digests of modules, kept for the duration of one run.
    """
    digests = {}
    for name, signature in observations.items():
        if signature is None:
            if name not in cache:
                cache[name] = _compute_current_digest(name, code)
            digests[name] = cache[name]
            continue
        digests[name] = _compute_current_digest(name, code) if signature else ""
        with contextlib.suppress(OSError):
            if signature and get_file_signature(Path(name).stat()) != signature:
                digests[name] = "modified during the task"
    if any(Path(name).is_absolute() for name in digests):
        # A copy of the code in another directory may derive other paths from `__file__`.
        digests[_LOCATION] = code.location_digest
    return digests


def resolve_algorithm_key(
    key: str, code: CodeSnapshot, read_dependencies: Callable[[str], Collection[tuple[str, str]]]
) -> str:
    """Return the key for an algorithm in the current state of its run-time dependencies.

    That is `key` if its stored tasks read what they would read now. Otherwise it is derived from `key` and
    the current digests, so that restoring a file also restores the results that were computed with it.

    Parameters
    ----------
    key : str
        The digest of the algorithm's code, parameters and settings.
    code : CodeSnapshot
        The algorithm's code.
    read_dependencies : callable
        Returns the pairs of name and digest that are stored under a key.
    """
    while True:
        stored = read_dependencies(key)
        current = {name: _compute_current_digest(name, code) for name, _ in stored}
        if not (changes := {name: current[name] for name, digest in stored if digest != current[name]}):
            return key
        key = compute_digest(key, changes)


def _compute_current_digest(name: str, code: CodeSnapshot) -> str:
    if name == _LOCATION:
        return code.location_digest
    if name.startswith(_MODULE_PREFIX):
        return compute_path_digest(*locate_module(name.removeprefix(_MODULE_PREFIX)))
    return compute_path_digest(Path(name))
