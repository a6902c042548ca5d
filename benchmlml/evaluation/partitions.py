"""Cuts the parts of a split out of a dataset, and preprocesses them for an estimator."""

from collections.abc import Collection
from dataclasses import dataclass

from benchmlml.data.dataset import Dataset
from benchmlml.data.split import Split
from benchmlml.kit.arrays import Array
from benchmlml.kit.validation import LabelledRows
from benchmlml.modeling.preprocessing.preprocessor import Preprocessor, fit_preprocessor


@dataclass(frozen=True, eq=False)
class TrainingInput:
    """A fitted preprocessor, with the training rows and the validation rows that it has transformed."""

    preprocessor: Preprocessor
    training: LabelledRows
    validation: LabelledRows | None


def select_rows(data: Dataset, split: Split, indices: Array) -> Dataset:
    """Return a copy of the rows at `indices`, with the masks of `split` and with hidden labels set to 0."""
    masks = {"view_mask": split.view_mask, "label_mask": split.label_mask}
    rows = data.replace_fields(**{name: mask for name, mask in masks.items() if mask is not None}).take_rows(
        indices
    )
    if rows.label_mask is not None:
        rows.Y[~rows.label_mask] = 0
    return rows


def prepare_training_input(data: Dataset, split: Split, scale: str, needs: Collection[str]) -> TrainingInput:
    """Fit the preprocessor to the training rows of `split`. Its test rows are not read."""
    rows = select_rows(data, split, split.train_indices)
    preprocessor, X = fit_preprocessor(rows, scale, needs)
    training = LabelledRows(X, rows.Y, rows.view_mask, rows.label_mask)
    has_validation = len(split.validation_indices) > 0
    validation = prepare_rows(data, split, split.validation_indices, preprocessor) if has_validation else None
    return TrainingInput(preprocessor, training, validation)


def prepare_rows(data: Dataset, split: Split, indices: Array, preprocessor: Preprocessor) -> LabelledRows:
    """Transform the rows at `indices` with a fitted preprocessor."""
    rows = select_rows(data, split, indices)
    X = preprocessor.transform(rows, overwrite=True)
    return LabelledRows(X, rows.Y, rows.view_mask, rows.label_mask)
