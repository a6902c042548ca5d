"""Verifies that a worker has the code from which an algorithm's key was computed."""

import contextlib
import importlib.metadata
import os
import sys
from pathlib import Path

from benchmlml.execution.jobs import AlgorithmPayload
from benchmlml.fingerprint.source_code import (
    CodeSnapshot,
    compute_source_digest,
    get_library_version,
    read_source,
)


class CodeMismatchError(RuntimeError):
    """The worker's code is not the code under whose key the results would be stored."""


class CodeVerifier:
    """Compares this process's code with payloads, and installs the copies that they carry where needed.

    Parameters
    ----------
    temporary_directory : Path
        Where the copies are written.
    """

    def __init__(self, temporary_directory: Path) -> None:
        self._temporary_directory = temporary_directory
        self._verified: set[tuple[str, str]] = set()

    def verify_code(self, payload: AlgorithmPayload) -> None:
        """Make the modules of `payload` importable.

        Raises
        ------
        CodeMismatchError
            If a plugin, library or module is missing or different, and `payload` carries no usable copy.
        """
        plugin, code = payload.plugin, payload.code
        if plugin and (plugin.distribution, plugin.version) not in self._verified:
            _check_version(
                plugin.distribution, _get_distribution_version(plugin.distribution), plugin.version
            )
            self._verified.add((plugin.distribution, plugin.version))
        for name, version in code.libraries.items():
            _check_version(name, get_library_version(name), version)
        bundled_modules = {path.partition("/")[0].partition(".")[0] for path in code.files}
        for name, expected in code.sources.items():
            if (name, expected) in self._verified or (
                code.file_name and name.partition(".")[0] in bundled_modules
            ):
                continue
            files = read_source(name)
            if (actual := compute_source_digest(files)) != expected:
                if name not in bundled_modules or name in sys.modules:
                    subject = f"{name!r} of {plugin}" if plugin else repr(name)
                    raise CodeMismatchError(
                        f"Source digest mismatch for {subject}: expected {expected}, the worker has {actual}."
                        if files
                        else f"The module {subject} is not installed on the worker."
                    )
                sys.path.insert(0, str(self._write_copy(code)))
            self._verified.add((name, expected))

    def resolve_source_path(self, code: CodeSnapshot, file: Path) -> Path:
        """Return the path from which to import a standalone file.

        That is `file`, so that the code finds the data beside it, unless it is absent or has changed. The
        path may be one of another operating system, so the name of the copy is taken from `code`.
        """
        with contextlib.suppress(OSError):
            siblings = [
                name for name in code.files if name == code.file_name or (file.parent / name).exists()
            ]
            if file.name == code.file_name and all(
                (file.parent / name).read_bytes() == code.files[name] for name in siblings
            ):
                return file
        return self._write_copy(code) / code.file_name

    def _write_copy(self, code: CodeSnapshot) -> Path:
        directory = self._temporary_directory / f"code-{os.getpid()}-{code.digest}"
        for name, content in code.files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(content)
        return directory


def _get_distribution_version(distribution: str) -> str:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return ""


def _check_version(name: str, actual: str, expected: str) -> None:
    if actual != expected:
        state = f"has {name} {actual}" if actual else f"lacks {name}"
        raise CodeMismatchError(f"The worker {state}, but the run uses {name} {expected}.")
