"""A directory of INRIA LEAR files: `SET_train_VIEW.hvecs`, `SET_test_annot.hvecs` and so on."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from benchmlml.data import file_io
from benchmlml.data.dataset import Dataset
from benchmlml.data.reader_options import format_truncated_list, split_option_values
from benchmlml.data.readers import matlab
from benchmlml.data.stacking import get_test_indices, stack_matrices, stack_view_blocks
from benchmlml.errors import InputError, format_suggestion
from benchmlml.kit.arrays import Matrix

_RECORD_DTYPES = {
    "hvecs": ("<u2", "<u2"),
    "hvecs32": ("<u4", "<u4"),
    "fvec": ("<u4", "<f4"),
    "dvec": ("<u4", "<f8"),
}
"""Each row is stored as its length and then its values, in these types."""
_FILE_NAME = re.compile(
    rf"(?P<dataset>.+)_(?P<part>train|test)_(?P<content>.+)\.(?:{'|'.join(_RECORD_DTYPES)}|mat|txt)"
)
_LABEL_CONTENTS = ("annot", "label", "labels", "classes")


def read_dataset(path: Path, features: Any = None, labels: Any = None, files: Any = None) -> Dataset:
    """Read a directory, or the one view in a file together with the labels beside it.

    `features` selects views and `labels` the label file, each by the last component of the file names.
    `files` lists the files to use instead of all those in the directory.
    """
    directory = path if path.is_dir() else path.parent
    paths = (
        sorted(directory.iterdir())
        if files is None
        else [directory / name for name in split_option_values(files)]
    )
    single_file = None if path.is_dir() else _match_file_name(path)
    if not path.is_dir() and not single_file:
        raise InputError("A LEAR file is named like corel5k_train_Gist.fvec, with its labels beside it.")
    dataset_name, paths_by_content = _group_files(paths, single_file)
    parts = [
        part for part in ("train", "test") if any(part in by_part for by_part in paths_by_content.values())
    ]
    complete_contents = [
        content for content, by_part in paths_by_content.items() if len(by_part) == len(parts)
    ]
    label_contents = [content for content in _LABEL_CONTENTS if content in complete_contents]
    if labels is None and len(label_contents) != 1:
        raise InputError(
            f"Expected one label file per part, such as {dataset_name}_{parts[0]}_annot.hvecs. "
            f"Select one with [labels=NAME] from: {format_truncated_list(complete_contents)}."
        )
    label_content = label_contents[0] if labels is None else str(labels).lower()
    available_views = [
        content
        for content, by_part in sorted(paths_by_content.items())
        if content not in (*_LABEL_CONTENTS, label_content)
        and all(file.suffix != ".txt" for file in by_part.values())
    ]
    if features is None and single_file and single_file["content"] in available_views:
        features = single_file["content"]
    if features is None:
        views = [view for view in available_views if view in complete_contents]
    else:
        views = [view.lower() for view in split_option_values(features)]
    for content in (*views, label_content):
        if content not in complete_contents:
            suggestion = format_suggestion(content, complete_contents)
            raise InputError(f"There is no {content!r} file for {' and '.join(parts)}.{suggestion}")
    if not views or label_content in views:
        raise InputError("There is no view that every part has, other than the labels.")
    label_parts = _read_parts([paths_by_content[label_content][part] for part in parts], None)
    sizes = [Y.shape[0] for Y in label_parts]
    notes = [f"The views are {format_truncated_list(views, 30)}."]
    if features is None and (incomplete_views := [view for view in available_views if view not in views]):
        notes.append(f"Left out {format_truncated_list(incomplete_views)}: only one of the two parts exists.")
    label_names = [
        line.strip()
        for file in paths
        if file.name.lower() == f"{dataset_name}_dictionary.txt"
        for line in file_io.read_text(file).split("\n")
        if line.strip()
    ]
    return Dataset(
        stack_view_blocks(
            [_read_parts([paths_by_content[view][part] for part in parts], sizes) for view in views]
        ),
        stack_matrices(label_parts, axis=0),
        label_names=label_names if len(label_names) == label_parts[0].shape[1] else None,
        given_splits=get_test_indices(sizes),
        notes=notes,
        copy=False,
    )


def _match_file_name(path: Path) -> re.Match[str] | None:
    return _FILE_NAME.fullmatch(file_io.get_uncompressed_name(path).lower())


def _group_files(
    paths: list[Path], single_file: re.Match[str] | None
) -> tuple[str, dict[str, dict[str, Path]]]:
    """Return the dataset's name, and its files by content and then by part."""
    matches = {
        path: match
        for path in paths
        if (match := _match_file_name(path))
        and not path.name.startswith(".")
        and match["content"] != "list"
        and (not single_file or match.group("dataset", "part") == single_file.group("dataset", "part"))
    }
    dataset_names = sorted({match["dataset"] for match in matches.values()})
    if not dataset_names:
        raise InputError(
            "A directory is read as LEAR files, named like corel5k_train_Gist.fvec, and there are none. "
            f"Name one of its files: {format_truncated_list(path.name for path in paths) or 'none'}."
        )
    if len(dataset_names) > 1:
        raise InputError(
            f"The directory holds several datasets: {format_truncated_list(dataset_names)}. "
            "Move each to its own directory."
        )
    paths_by_content: dict[str, dict[str, Path]] = {}
    for path, match in matches.items():
        if (
            other := paths_by_content.setdefault(match["content"], {}).setdefault(match["part"], path)
        ) != path:
            raise InputError(f"{other.name} and {path.name} hold the same view and part. Remove one.")
    return dataset_names[0], paths_by_content


def _read_parts(paths: list[Path], sizes: list[int] | None) -> list[Matrix]:
    matrices: list[Matrix] = []
    for index, path in enumerate(paths):
        with file_io.prefix_errors_with_path(Path(path.name)):
            matrices.append(_read_matrix(path))
            row_count, column_count = matrices[-1].shape
            if sizes and row_count != sizes[index]:
                raise InputError(f"The file has {row_count} rows, but its labels have {sizes[index]}.")
            if column_count != matrices[0].shape[1]:
                raise InputError(
                    f"The file has {column_count} columns, but {paths[0].name} has {matrices[0].shape[1]}."
                )
    return matrices


def _read_matrix(path: Path) -> Matrix:
    extension = file_io.get_uncompressed_name(path).lower().rpartition(".")[2]
    if extension == "mat":
        matrices = [value for value in matlab.load_variables(path).values() if hasattr(value, "shape")]
        if len(matrices) != 1:
            raise InputError(f"Expected one matrix, but found {len(matrices)}.")
        return matrices[0]
    if extension == "txt":
        lines = file_io.read_text(path).replace(",", " ").split("\n")
        with file_io.translate_parse_errors("a table of numbers"):
            return np.loadtxt(lines, ndmin=2)
    content = file_io.read_bytes(path)
    length_dtype, value_dtype = map(np.dtype, _RECORD_DTYPES[extension])
    length = int.from_bytes(content[: length_dtype.itemsize], "little")
    record_size = length_dtype.itemsize + length * value_dtype.itemsize
    if len(content) % record_size:
        raise InputError(
            f"The file is truncated or damaged: {len(content)} bytes are not "
            f"complete rows of {length} values."
        )
    records = np.frombuffer(content, np.uint8).reshape(-1, record_size)
    if (
        invalid_rows := np.flatnonzero(records[:, : length_dtype.itemsize].view(length_dtype) != length)
    ).size:
        raise InputError(f"Row {invalid_rows[0] + 1} does not have the {length} values of the first row.")
    return records[:, length_dtype.itemsize :].view(value_dtype)
