"""Writes generated files without replacing a file that benchmlml did not write.

A hidden manifest in the directory holds the checksum of each generated file. A file is replaced, or
removed when it is stale, only while it has that checksum.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from benchmlml.errors import InputError
from benchmlml.reporting.text_utils import join_names

_SQLITE_HEADER = b"SQLite format 3\0"
_STORE_NAMES = tuple(f"results.sqlite{suffix}" for suffix in ("", "-wal", "-shm", "-journal"))

type Manifest = dict[str, list[str]]


def write_files(
    directory: Path, files: Mapping[str, bytes], output_type: str, *, force: bool = False
) -> None:
    """Replace the previous output of one type in a directory.

    Parameters
    ----------
    directory : Path
        Created if it does not exist.
    files : mapping of str to bytes
        The content of each file, by relative path.
    output_type : str
        "report" or "leaderboard". Unedited files of an earlier output of this type are removed.
    force : bool, default=False
        Also replace files that were edited or written by others. A results store is never replaced.

    Raises
    ------
    InputError
        If a file may not be replaced, in which case nothing is written, or if writing fails.
    """
    _write_tracked_files(directory, files, output_type, force=force, remove_stale=True)


def write_file(path: Path, content: bytes, *, force: bool = False) -> None:
    """Write one file under the rules of `write_files`, leaving the other files of its directory alone."""
    _write_tracked_files(path.parent, {path.name: content}, "files", force=force, remove_stale=False)


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_manifest(path: Path) -> Manifest:
    """A file has two checksums while it is being replaced. A damaged manifest vouches for no file."""
    try:
        entries = dict(json.loads(path.read_bytes()))
        return {name: [value] if isinstance(value, str) else list(value) for name, value in entries.items()}
    except OSError, ValueError, TypeError:
        return {}


def _check_not_store(path: Path) -> None:
    is_store = path.resolve().name.lower() in _STORE_NAMES
    if not is_store and path.is_file():
        with path.open("rb") as stream:
            is_store = stream.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    if is_store:
        raise InputError(f"{path} is a results store or another database, which is never replaced.")


def _read_digests(directory: Path, names: Iterable[str]) -> dict[str, str]:
    return {
        name: _compute_digest((directory / name).read_bytes())
        for name in names
        if (directory / name).is_file()
    }


def _replace_file(path: Path, content: bytes) -> None:
    """Write through a temporary file, so that a full disk or an interrupt leaves no partial content."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    temporary_path = path.with_name(f".benchmlml-{os.getpid()}.tmp")
    try:
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _write_tracked_files(
    directory: Path, files: Mapping[str, bytes], output_type: str, *, force: bool, remove_stale: bool
) -> None:
    manifest_path = directory / f".benchmlml-{output_type}.json"
    try:
        for name in files:
            _check_not_store(directory / name)
        previous, digests = (
            _read_manifest(manifest_path),
            {name: _compute_digest(files[name]) for name in files},
        )
        existing = _read_digests(directory, files)
        manifests = [_read_manifest(path) for path in directory.glob(".benchmlml-*.json")]
        foreign = [
            name
            for name, digest in existing.items()
            if digest not in (digests[name], _compute_digest(b""))
            and not any(digest in manifest.get(name, ()) for manifest in manifests)
        ]
        if foreign and not force:
            raise InputError(
                f"{directory} holds {join_names(foreign, 10)}, which benchmlml did not write or which "
                "has been edited since. Nothing was written. Choose another path, or pass --force."
            )
        # The manifest is written first, so that a retry recognises the files of an interrupted attempt.
        others = {name: value for name, value in previous.items() if name not in files}
        pending = {name: [digest, *previous.get(name, ())] for name, digest in digests.items()}
        _replace_file(manifest_path, json.dumps(others | pending).encode())
        for name, content in files.items():
            if existing.get(name) != digests[name]:
                _replace_file(directory / name, content)
        if remove_stale:
            contained = [
                name for name in others if (directory / name).resolve().is_relative_to(directory.resolve())
            ]
            for name, digest in _read_digests(directory, contained).items():
                if digest in others[name]:
                    (directory / name).unlink()
        _replace_file(
            manifest_path, json.dumps(({} if remove_stale else others) | digests, indent=1).encode()
        )
    except OSError as error:
        raise InputError(f"Cannot write in {directory}: {error}") from error
