"""Chooses the registered reader for a path."""

from pathlib import Path

from benchmlml.data import file_io
from benchmlml.errors import InputError, format_suggestion
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.records import Reader


def find_reader(path: Path, format_name: object = None) -> Reader:
    """Return the reader named `format_name`, or else the one with the longest suffix that `path` has.

    The suffix of a directory is "/". Raises `InputError` if `path` does not exist or no one reader fits.
    """
    registry = get_registry()
    if not path.exists():
        valid_names = [entry.name for entry in path.parent.glob("*")] + registry.datasets.list_names()
        raise InputError(f"There is no such file.{format_suggestion(path.name, valid_names)}")
    if not path.is_file() and not path.is_dir():
        raise InputError("The path is neither a regular file nor a directory.")
    readers = registry.readers
    if format_name is not None:
        return readers[str(format_name)]
    file_names = (f"{path.name}/",) if path.is_dir() else (path.name, file_io.get_uncompressed_name(path))
    matches = [
        (len(suffix), reader.name)
        for reader in readers
        for suffix in reader.suffixes
        if any(file_name.lower().endswith(suffix.lower()) for file_name in file_names)
    ]
    if not matches:
        formats = "; ".join(f"{reader.name} ({' '.join(reader.suffixes)})" for reader in readers)
        raise InputError(
            f"No reader handles this extension. Rename the file, or add [format=NAME]: {formats}."
        )
    best_names = sorted({name for length, name in matches if length == max(matches)[0]})
    if len(best_names) > 1:
        raise InputError(
            f"The readers {' and '.join(best_names)} handle this extension. Choose one, as in "
            f"[format={best_names[0]}]."
        )
    return readers[best_names[0]]
