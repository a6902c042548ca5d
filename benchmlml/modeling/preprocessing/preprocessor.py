"""Turns a dataset's rows into an estimator's input, with statistics of the training rows alone."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from benchmlml.data.dataset import Dataset
from benchmlml.errors import InputError, UnsupportedDataError
from benchmlml.kit.arrays import Array, Matrix, dense, get_view_slices
from benchmlml.kit.memory import require_memory
from benchmlml.kit.scaling import column_range, find_excessive_value
from benchmlml.modeling.preprocessing.imputation import (
    compute_observed_means,
    erase_hidden_views,
    fill_hidden_views,
    impute_values,
)
from benchmlml.modeling.preprocessing.scaling import Scaler, fit_scaler
from benchmlml.modeling.preprocessing.table_encoder import TableEncoder, fit_table_encoder

MAX_MAGNITUDE = 1e150
"""The largest feature value whose square, summed over the rows, cannot overflow."""


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """The fitted steps: encoding, imputation, scaling, and conversion to what the estimator needs.

    Attributes
    ----------
    encoder : TableEncoder or None
        Encodes the categorical, text and date columns of a table.
    views : tuple of int
        The column count of each view of the output.
    means : ndarray, shape (n_features,)
        The observed training means, which replace missing values and hidden views.
    scaler : Scaler
    needs : tuple of str
        The estimator's input requirements.
    minimum : ndarray, shape (n_features,), or None
        What is subtracted to make the features non-negative, if the estimator needs that.
    """

    encoder: TableEncoder | None
    views: tuple[int, ...]
    means: Array
    scaler: Scaler
    needs: tuple[str, ...]
    minimum: Array | None = None

    def transform(self, data: Dataset, *, overwrite: bool = False) -> Matrix:
        """Return the estimator's input for the rows of `data`. With `overwrite`, `data.X` may be reused."""
        if "dataframe" in self.needs:
            return _build_frame(data)
        X = self.encoder.transform(data) if self.encoder else data.X if overwrite else data.X.copy()
        if data.view_mask is not None:
            X = erase_hidden_views(X, self.views, data.view_mask)
        check_magnitude(X, data.name)
        return self._convert_container(self._impute_and_scale(X, data.view_mask))

    def _impute_and_scale(self, X: Matrix, view_mask: Array | None) -> Matrix:
        if view_mask is not None:
            X = fill_hidden_views(X, self.views, view_mask, self.means)
        return self.scaler.transform(impute_values(X, self.means))

    def _convert_container(self, X: Matrix) -> Matrix:
        if self.minimum is not None:
            X = dense(X) - self.minimum if self.minimum.any() else X
            X = X.maximum(0) if sparse.issparse(X) else np.maximum(X, 0)
        if sparse.issparse(X) and "dense" in self.needs:
            require_memory(8 * X.shape[0] * X.shape[1], "the dense features that the algorithm needs")
            X = X.toarray()
        return X


def fit_preprocessor(training: Dataset, scale: str, needs: Collection[str]) -> tuple[Preprocessor, Matrix]:
    """Fit the steps to `training`, whose X may be overwritten, and return them with the transformed rows."""
    needs = tuple(sorted(needs))
    if "dataframe" in needs:
        identity = Scaler(np.zeros(0), np.ones(0))
        return Preprocessor(None, training.views, np.zeros(0), identity, needs), _build_frame(training)
    encoder, X = fit_table_encoder(training)
    views = tuple(encoder.views if encoder else training.views)
    if "multi-view" in needs and len(views) < 2:
        raise UnsupportedDataError("The algorithm needs at least two views, and the dataset has one.")
    view_mask = training.view_mask
    if view_mask is not None:
        X = erase_hidden_views(X, views, view_mask)
    check_magnitude(X, training.name)
    preprocessor = Preprocessor(encoder, views, *_fit_statistics(X, views, view_mask, scale), needs)
    X = preprocessor._impute_and_scale(X, view_mask)
    if "non-negative" in needs:
        preprocessor = replace(preprocessor, minimum=np.minimum(column_range(X)[0], 0))
    return preprocessor, preprocessor._convert_container(X)


def check_magnitude(X: Matrix, dataset_name: str) -> None:
    """Raise InputError, naming the column, if a value of X exceeds `MAX_MAGNITUDE`."""
    if found := find_excessive_value(X, MAX_MAGNITUDE):
        column, value = found
        raise InputError(
            f"Feature column {column + 1} of {dataset_name!r} holds {value:g}, which exceeds the maximum "
            f"magnitude of {MAX_MAGNITUDE:g}. Rescale the column."
        )


def _fit_statistics(
    X: Matrix, views: Sequence[int], view_mask: Array | None, scale: str
) -> tuple[Array, Scaler]:
    """Return the means and the scaler of each view's observed rows."""
    if view_mask is None:
        means = compute_observed_means(X)
        return means, fit_scaler(impute_values(X, means), views, scale)
    means_by_view, scalers = zip(
        *(
            _fit_statistics(X[:, columns][is_observed], [width], None, scale)
            for width, is_observed, columns in zip(
                views, view_mask.T, get_view_slices(views, X.shape[1]), strict=True
            )
        ),
        strict=True,
    )
    offset = np.concatenate([scaler.offset for scaler in scalers])
    return np.concatenate(means_by_view), Scaler(offset, np.concatenate([item.divisor for item in scalers]))


def _build_frame(data: Dataset) -> Any:
    from benchmlml.data.tabular.frames import build_feature_frame  # It imports pandas.

    return build_feature_frame(data)
