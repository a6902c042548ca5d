"""LIBSVM multi-label text, `2,5 1:0.3 7:1`, and Extreme Classification text, which adds a header."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmlml.data import file_io, size_limits
from benchmlml.data.dataset import Dataset
from benchmlml.data.readers.sparse_text import build_sparse_rows, parse_in_blocks, parse_numbers
from benchmlml.data.stacking import get_test_indices
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Matrix

_HEADER = re.compile(r"([0-9]{1,99})\s+([0-9]{1,99})\s+([0-9]{1,99})")
_ROW = re.compile(r"((?:[0-9]++(?:,\s*+[0-9]++(?!:))*+,?(?!\S))?)((?:\s*+[0-9]++:[^\s:,{}]++)*+)")


@dataclass(frozen=True)
class _ParsedFile:
    """Without a header, `declared_widths` is None, and `X` and `Y` are as wide as the limits allow."""

    X: Matrix
    Y: Matrix
    declared_widths: tuple[int, int] | None


def read_dataset(path: Path, test: Any = None) -> Dataset:
    """Read a file, and the file `test` below it.

    With a header, features and labels count from 0. Without one, each count from 0 if a 0 occurs, and
    otherwise from 1.
    """
    parts = [_parse_text(file_io.read_text(path))]
    declared_widths = parts[0].declared_widths
    if test is not None:
        test_path = file_io.resolve_related_path(path, test, "test")
        with file_io.prefix_errors_with_path(test_path):
            parts.append(_parse_text(file_io.read_text(test_path)))
            if parts[1].declared_widths != declared_widths:
                raise InputError(
                    f"The header's feature and label counts, {parts[1].declared_widths}, differ from the "
                    f"training file's, {declared_widths}."
                )
    X, Y = sparse.vstack([part.X for part in parts], "csr"), sparse.vstack([part.Y for part in parts], "csr")
    if not X.nnz or not Y.nnz:
        raise InputError(f"No row has a {'label' if X.nnz else 'feature'}.")
    if declared_widths:
        features, labels = map(range, declared_widths)
    else:
        features, labels = (
            range(min(1, matrix.indices.min()), matrix.indices.max() + 1) for matrix in (X, Y)
        )
    size_limits.check_shape(X.shape[0], len(features), len(labels))
    return Dataset(
        _crop_columns(X, features),
        _crop_columns(Y, labels),
        label_names=labels,
        given_splits=get_test_indices([part.X.shape[0] for part in parts]),
        notes=f"The features count from {features.start} and the labels from {labels.start}.",
        copy=False,
    )


def _crop_columns(matrix: Matrix, columns: range) -> Matrix:
    shape = matrix.shape[0], len(columns)
    return sparse.csr_array((matrix.data, matrix.indices - columns.start, matrix.indptr), shape)


def _parse_text(text: str) -> _ParsedFile:
    lines = {
        number: line.partition("#")[0].strip()
        for number, line in enumerate(text.removesuffix("\n").split("\n"), 1)
        if line.lstrip()[:1] != "#"
    }
    rows = {number: line for number, line in lines.items() if line}
    declared_widths = None
    if rows and (header := _HEADER.fullmatch(rows[header_number := next(iter(rows))])):
        row_count, feature_count, label_count = map(int, header.groups())
        size_limits.check_shape(row_count, feature_count, label_count)
        declared_widths = feature_count, label_count
        del rows[header_number]
        # A row with neither labels nor features is a blank line, which only the header's count reveals.
        lines = {number: line for number, line in lines.items() if number > header_number}
        rows = lines if len(lines) == row_count else rows
        if len(rows) != row_count:
            raise InputError(f"The header declares {row_count:,} rows, but the file has {len(rows):,}.")
    if not rows:
        raise InputError("The file has no rows.")
    widths = declared_widths or (size_limits.MAX_FEATURES, size_limits.MAX_LABELS)
    blocks = parse_in_blocks(lambda block: _parse_rows(block, *widths), list(rows.values()), list(rows))
    X, Y = (sparse.vstack(matrices, "csr") for matrices in zip(*blocks, strict=True))
    return _ParsedFile(X, Y, declared_widths)


def _parse_rows(lines: list[str], feature_count: int, label_count: int) -> tuple[Matrix, Matrix]:
    matches = [match for line in lines if (match := _ROW.fullmatch(line))]
    if len(matches) < len(lines):
        raise InputError(
            f"Expected label numbers and then index:value pairs, as in '2,5 1:0.3 7:1', not {lines[0]!r:.60}."
        )
    label_lists, entry_lists = [match[1].rstrip(",") for match in matches], [match[2] for match in matches]
    labels, entries = parse_numbers(label_lists), parse_numbers(entry_lists)
    label_counts = [text.count(",") + bool(text) for text in label_lists]
    return (
        build_sparse_rows(
            [text.count(":") for text in entry_lists], entries[0::2], entries[1::2], feature_count
        ),
        build_sparse_rows(label_counts, labels, np.ones(len(labels)), label_count),
    )
