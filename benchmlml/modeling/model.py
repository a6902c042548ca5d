"""The fitted model: what a run measures, and what users save and predict with."""

# Without this, `inspect.signature` fails on the names that only type checkers import.
from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, override

import numpy as np

from benchmlml.data.schema import Schema
from benchmlml.kit.arrays import Array
from benchmlml.modeling.estimator_adapter import EstimatorAdapter
from benchmlml.modeling.output_validation import round_scores
from benchmlml.modeling.preprocessing.preprocessor import Preprocessor
from benchmlml.modeling.threshold_rules import ThresholdRule

if TYPE_CHECKING:
    import pandas as pd

_MAX_BATCH_ROWS, _MAX_BATCH_CELLS = 2**15, 2**26


@dataclass(frozen=True, eq=False)
class PredictionBatch:
    """The outputs for consecutive new rows.

    Attributes
    ----------
    identifiers : DataFrame
        The identifier columns of the rows, with the rows' index.
    scores, predictions : ndarray, shape (n_rows, n_labels)
    """

    identifiers: pd.DataFrame
    scores: Array
    predictions: Array


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """The fitted preprocessing, estimator and threshold rule of one algorithm.

    `fit_model` and `load_model` return one.

    Attributes
    ----------
    preprocessor : Preprocessor
    adapter : EstimatorAdapter
    threshold_rule : ThresholdRule
    label_names : tuple of str
    input_views : tuple of int
        The column count of each view of the training dataset's `X`.
    schema : Schema or None
        The columns of the training table.
    algorithm : str
        The algorithm, as it was given to `fit_model`.
    source_file : str or None
        The standalone Python file that defines the estimator.
    notes : tuple of str
        What was inferred, excluded or imputed in the training data.
    versions : dict of str
        For a loaded model, the versions of benchmlml and its libraries that saved it.
    """

    preprocessor: Preprocessor
    adapter: EstimatorAdapter
    threshold_rule: ThresholdRule
    label_names: tuple[str, ...]
    input_views: tuple[int, ...]
    schema: Schema | None
    algorithm: str = ""
    source_file: str | None = None
    notes: tuple[str, ...] = ()
    versions: Mapping[str, str] = field(default_factory=dict)

    @override
    def __repr__(self) -> str:
        return f"FittedModel({self.algorithm!r}, labels={len(self.label_names)})"

    @property
    def estimator(self) -> Any:
        """The fitted estimator; a list of them if one was fitted per label."""
        estimators = self.adapter.estimators
        return estimators if self.adapter.adaptation.is_per_label or not estimators else estimators[0]

    def predict(self, rows: Any) -> pd.DataFrame:
        """Predict the labels of new rows.

        Parameters
        ----------
        rows : array, sparse matrix, DataFrame, Dataset or path
            Columns with names are matched by name, and other columns are ignored. An array has the
            columns of the training dataset's `X`, or one column per feature of its table.

        Returns
        -------
        DataFrame of shape (n_rows, n_labels)
            0 or 1, with the label names as columns and the index of `rows`, if it has one.

        Raises
        ------
        InputError
            If a feature column is absent, or a cell does not have the type of its column.
        """
        return self._build_frame(rows, "predictions", np.int32)

    def predict_scores(self, rows: Any) -> pd.DataFrame:
        """Score each label of new rows. A higher score means that the label is more likely.

        Parameters
        ----------
        rows : array, sparse matrix, DataFrame, Dataset or path
            As for `predict`.

        Returns
        -------
        DataFrame of shape (n_rows, n_labels)
            The scores, with the label names as columns and the index of `rows`, if it has one. As in a
            run, they are rounded to float32 where that changes no order within a row or a label.

        Raises
        ------
        InputError
            If a feature column is absent, or a cell does not have the type of its column.
        """
        scores = self._build_frame(rows, "scores", np.float64)
        scores.iloc[:] = round_scores(scores.to_numpy())
        return scores

    def iterate_batches(self, rows: Any) -> Iterator[PredictionBatch]:
        """Yield the outputs for `rows`, given as for `predict`, in batches of bounded size."""
        from benchmlml.modeling.new_rows import iterate_new_rows

        # The bound allows for an estimator that converts sparse features to a dense matrix.
        row_size = 8 * len(self.label_names) + sum(self.preprocessor.views)
        batch_size = min(1 + _MAX_BATCH_CELLS // row_size, _MAX_BATCH_ROWS)
        batches = iterate_new_rows(rows, self.schema, self.input_views, self.label_names, batch_size)
        for identifiers, data in batches:
            if data is None:
                yield PredictionBatch(identifiers, *np.empty((2, 0, len(self.label_names))))
                continue
            outputs = self.compute_raw_outputs(self.preprocessor.transform(data), data.view_mask)
            yield PredictionBatch(identifiers, *outputs)

    def _build_frame(self, rows: Any, output: str, dtype: type) -> pd.DataFrame:
        import pandas as pd

        return pd.concat(
            pd.DataFrame(
                getattr(batch, output).astype(dtype), batch.identifiers.index, list(self.label_names)
            )
            for batch in self.iterate_batches(rows)
        )

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the model to a file that `load_model` reads.

        Parameters
        ----------
        path : str or path-like
            An existing model file is replaced.
        force : bool, default=False
            Whether to replace a file that is not a model file.

        Raises
        ------
        InputError
            If `path` cannot be written, or the estimator holds state that cannot be saved without pickle.
        """
        from benchmlml.modeling.persistence import save_model

        save_model(self, Path(path).expanduser(), force=force)

    def compute_raw_outputs(self, X: Any, view_mask: Array | None) -> tuple[Array, Array]:
        """Return the unrounded scores and the predictions of preprocessed rows."""
        scores, predictions = self.adapter.compute_outputs(X, view_mask)
        return scores, self.threshold_rule.apply(scores, predictions)
