"""Encodes the categories, text and dates of a table, with state fitted on the training rows alone."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from benchmlml.data.dataset import Dataset
from benchmlml.data.schema import FOLD_FITTED_TYPES, Schema
from benchmlml.data.stacking import stack_matrices
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Matrix


class TableEncoder:
    """The fitted encoders of the columns of `Dataset.table`.

    Attributes
    ----------
    encoders : list
        One encoder per column of the table.
    views : tuple of int
        The column count of each view of the output.
    """

    def __init__(self, encoders: Sequence[Any], views: tuple[int, ...]) -> None:
        self.encoders = list(encoders)
        self.views = views

    def transform(self, data: Dataset) -> Matrix:
        """Return the feature matrix of `data`, of shape (n_rows, sum(views)).

        `data` must have the features of the training rows. The result shares no memory with it.
        """

        def transform_column(index: int, column: Any) -> Matrix:
            is_text = _get_schema(data).fold_fitted_features[index].type == "text"
            # New rows have no labels. They are streamed, and would only displace the folds from the cache.
            options = {"use_cache": data.Y.shape[1] > 0} if is_text else {}
            return self.encoders[index].transform(column, **options)

        return _encode_features(data, transform_column)[0]


def fit_table_encoder(training: Dataset) -> tuple[TableEncoder | None, Matrix]:
    """Fit one-hot, TF-IDF and calendar encoders on the observed cells of the training rows.

    Parameters
    ----------
    training : Dataset
        The training rows. Cells that its `view_mask` hides are treated as missing.

    Returns
    -------
    encoder : TableEncoder or None
        None if the dataset has no categories, text or dates to fit.
    X : ndarray or csr_array, shape (n_rows, n_features)
        The encoded training rows; `training.X` itself if `encoder` is None.
    """
    if training.table is None:
        return None, training.X
    # Datasets of numbers need neither pandas nor scikit-learn here.
    from benchmlml.modeling.preprocessing.categorical import CategoryEncoder
    from benchmlml.modeling.preprocessing.dates import DateEncoder
    from benchmlml.modeling.preprocessing.text import TextEncoder

    encoder_classes: dict[str, Any] = {"category": CategoryEncoder, "date": DateEncoder, "text": TextEncoder}
    encoders = [encoder_classes[feature.type]() for feature in _get_schema(training).fold_fitted_features]
    X, views = _encode_features(training, lambda index, column: encoders[index].fit_transform(column))
    return TableEncoder(encoders, views), X


def _get_schema(data: Dataset) -> Schema:
    if data.schema is None:
        raise InputError(f"{data.name!r} has no schema for its table. Load the table with load_dataset.")
    return data.schema


def _encode_features(data: Dataset, encode: Callable[[int, Any], Matrix]) -> tuple[Matrix, tuple[int, ...]]:
    """Return the blocks of `data.X` and the encoded columns of `data.table` by view, and the view widths."""
    schema = _get_schema(data)
    view_blocks: list[list[Matrix]] = [[] for _ in range(schema.view_count)]
    column_index = 0
    pairs = zip(schema.features, schema.slices, strict=True)
    for (view, is_fitted), run in groupby(
        pairs, lambda pair: (pair[0].view, pair[0].type in FOLD_FITTED_TYPES)
    ):
        slices = [columns for _, columns in run]
        if not is_fitted:
            view_blocks[view].append(data.X[:, slices[0].start : slices[-1].stop])
            continue
        for _ in slices:
            column = data.table.iloc[:, column_index]
            observed = column if data.view_mask is None else column.where(data.view_mask[:, view])
            view_blocks[view].append(encode(column_index, observed))
            column_index += 1
    X = stack_matrices([block for blocks in view_blocks for block in blocks], axis=1)
    views = tuple(sum(block.shape[1] for block in blocks) for blocks in view_blocks)
    return np.ascontiguousarray(X) if isinstance(X, np.ndarray) else X, views
