"""`load_dataset`: from a registered name, a path or an object in memory to a `Dataset`."""

import os
from pathlib import Path
from typing import Any

from benchmlml.data import file_io
from benchmlml.data.dataset import Dataset
from benchmlml.data.masks import validate_missing_rate
from benchmlml.data.reader_lookup import find_reader
from benchmlml.data.reader_options import INCOMPLETE_DATA_OPTIONS, call_loader
from benchmlml.errors import InputError
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.records import resolve_callable
from benchmlml.registry.selection import parse_selection


def load_dataset(source: Any, **options: Any) -> Dataset:
    """Load a registered dataset, a file, a directory or a DataFrame.

    Parameters
    ----------
    source : str, path-like, DataFrame or Dataset
        A registered name or a path. A string that is both is read as the name; a ``Path`` is always
        a path. Options may follow in brackets, as in ``"train.arff[test=test.arff]"``, and override
        the keywords. A DataFrame takes the column options of a CSV file.
    **options
        The options of the format or of the registered dataset; None leaves an option unset. Every
        source also takes `views`, the rates `missing_views` and `missing_labels`, and `masks`, the
        path of a MATLAB file with published splits and masks.

    Returns
    -------
    Dataset
        The dataset. If `source` is a `Dataset`, the result shares its arrays.

    Raises
    ------
    MissingDataError
        If the files of a registered dataset are absent and cannot be downloaded.
    InputError
        If the source or an option is invalid, or the file is malformed or ambiguous.
    """
    name = None
    if isinstance(source, str | os.PathLike) and os.fspath(source):
        name, bracket_options = parse_selection(os.fspath(source))
        options |= bracket_options
    options = {key: value for key, value in options.items() if value is not None}
    incomplete_data_options = {key: options.pop(key) for key in INCOMPLETE_DATA_OPTIONS if key in options}
    masks = incomplete_data_options.pop("masks", None)
    rates = {key: validate_missing_rate(rate, key) for key, rate in incomplete_data_options.items()}
    path = None
    if name is None:
        data = _load_object(source, options)
    elif isinstance(source, str) and (name in get_registry().datasets or not _is_path(name)):
        load = resolve_callable(get_registry().datasets[name].load)
        data = call_loader(load, (), options).replace_fields(name=name)
    else:
        path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises on an unknown user)
        data = _load_path(path, options)
    if masks is not None:
        data = _add_mask_file(data, file_io.resolve_related_path(path, masks, "masks"))
    return data.replace_fields(**rates)


def _is_path(name: str) -> bool:
    path = Path(name)
    return os.path.exists(name) or path.name != name or bool(path.suffix)  # noqa: PTH110 (raises on long names)


def _load_object(source: Any, options: dict[str, Any]) -> Dataset:
    if isinstance(source, Dataset):
        return call_loader(lambda: source, (), options)
    if hasattr(source, "columns") and hasattr(source, "iloc"):
        from benchmlml.data.readers.table_files import convert_dataframe

        return call_loader(convert_dataframe, (source,), options)
    raise InputError(f"Expected a dataset's name or a path, a DataFrame or a Dataset, not {source!r:.60}.")


def _load_path(path: Path, options: dict[str, Any]) -> Dataset:
    with file_io.prefix_errors_with_path(path):
        reader = find_reader(path, options.pop("format", None))
        data = call_loader(resolve_callable(reader.read), (path,), options)
    return data.replace_fields(name=path.resolve().name if path.is_dir() else file_io.get_stem(path))


def _add_mask_file(data: Dataset, path: Path) -> Dataset:
    from benchmlml.data.readers.mask_file import read_mask_file

    with file_io.prefix_errors_with_path(path):
        splits = read_mask_file(path, data)
    note = f"The given splits and their masks are the {len(splits)} repeats in {path.name}."
    return data.replace_fields(explicit_splits=splits, given_splits=(), notes=(*data.notes, note))
