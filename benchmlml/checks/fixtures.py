"""The estimator under test, and the small datasets on which it is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from benchmlml.data.dataset import Dataset
from benchmlml.data.split import Split
from benchmlml.evaluation.partitions import TrainingInput, prepare_rows, prepare_training_input
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.training import train_model
from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.validation import LabelledRows
from benchmlml.modeling.estimator_adapter import EstimatorAdapter
from benchmlml.modeling.estimator_outputs import accepts_keyword, call_with_named_keywords
from benchmlml.modeling.estimator_spec import EstimatorSpec

SEED = 1
_PROTOCOL = Protocol(scale="none")


@dataclass(frozen=True, eq=False)
class CheckDataset:
    """Features, labels and view widths. With `is_incomplete`, the split has masks and validation rows."""

    X: Matrix
    Y: Array
    views: Sequence[int]
    is_incomplete: bool = False

    @property
    def split(self) -> Split:
        """The split in which every fifth row is a test row."""
        indices = np.arange(len(self.Y))
        if not self.is_incomplete:
            return Split.from_test_indices(len(indices), indices[::5])
        random = np.random.RandomState(1)
        view_mask = random.rand(len(indices), len(self.views)) < 0.5
        view_mask[indices, random.randint(len(self.views), size=len(indices))] = True
        label_mask = random.rand(*self.Y.shape) < 0.7
        label_mask[::5] = True
        return Split(indices[indices % 5 > 1], indices[::5], indices[1::5], view_mask, label_mask)


def make_easy_dataset(
    row_count: int = 200, frequencies: Sequence[float] = (0.3, 0.5, 0.2, 0.4)
) -> CheckDataset:
    """Return independent labels, each copied with a little noise to two features in each of two views.

    The features lie in [0, 1], and many are zero.
    """
    random = np.random.RandomState(0)
    Y = (random.rand(row_count, len(frequencies)) < frequencies).astype(np.int32)
    signal = np.tile(Y, 4)
    noise = random.rand(*signal.shape)
    X = np.where(signal, 1 - 0.3 * noise, 0.3 * noise * (random.rand(*signal.shape) < 0.4))
    return CheckDataset(X, Y, (2 * len(frequencies),) * 2)


@dataclass(frozen=True, eq=False)
class FittedCase:
    """Fitted estimators, with the preprocessed rows that a run passes to them."""

    adapter: EstimatorAdapter
    inputs: TrainingInput
    test: LabelledRows

    @cached_property
    def scores(self) -> Array:
        """The validated scores of the test rows."""
        return self.compute_outputs()[0]

    def compute_outputs(self, rows: slice = slice(None)) -> tuple[Array, Array]:
        """Return the scores and the predictions of a slice of the test rows."""
        view_mask = self.test.view_mask
        return self.adapter.compute_outputs(self.test.X[rows], None if view_mask is None else view_mask[rows])

    def accepts_keyword(self, name: str, methods: Sequence[str] = ("fit",)) -> bool:
        """Return whether each of `methods` that the estimator has names the parameter `name`."""
        estimator = self.adapter.estimators[0]
        return all(
            accepts_keyword(getattr(estimator, item), name) for item in methods if hasattr(estimator, item)
        )

    def copy_rows(self, rows: LabelledRows, index: int = 0) -> LabelledRows:
        """Return a copy of `rows` in the form that the estimator at `index` takes."""
        adaptation, labels = self.adapter.adaptation, self.adapter.label_indices[index]
        return LabelledRows(
            adaptation.convert_features(rows.X).copy(),
            rows.Y.take(labels[0] if adaptation.is_per_label else labels, axis=1),
            None if rows.view_mask is None else rows.view_mask.copy(),
            None if rows.label_mask is None else rows.label_mask.take(labels, axis=1),
        )

    def replace_estimators(self, estimators: Sequence[Any]) -> Self:
        """Return this case with other estimators."""
        return replace(self, adapter=replace(self.adapter, estimators=list(estimators)))

    def refit_estimators(self, estimators: Sequence[Any]) -> Self:
        """Call `fit` of `estimators` directly on `inputs`, as a user would, and return their case."""
        for index, estimator in enumerate(estimators):
            validation = self.inputs.validation and self.copy_rows(self.inputs.validation, index)
            call_fit(estimator, self.copy_rows(self.inputs.training, index), validation)
        return self.replace_estimators(estimators)


def call_fit(estimator: Any, rows: LabelledRows, validation: LabelledRows | None = None) -> Any:
    """Return the result of `estimator.fit`, which receives the arrays of `rows` without a copy."""
    return call_with_named_keywords(
        estimator.fit,
        rows.X,
        rows.Y,
        view_mask=rows.view_mask,
        label_mask=rows.label_mask,
        validation=validation,
    )


@dataclass(frozen=True, eq=False)
class EstimatorUnderTest:
    """Fits an algorithm through `train_model`, as a run does."""

    spec: EstimatorSpec
    is_trivial_baseline: bool

    @cached_property
    def needs(self) -> frozenset[str]:
        """The input requirements of the estimator."""
        return self.spec.get_input_requirements(self.spec.build())

    @cached_property
    def easy_case(self) -> FittedCase:
        """The fit on `make_easy_dataset()`. It is shared by the checks, which must not refit it."""
        return self.fit_case(make_easy_dataset())

    def build_estimators(self, case: FittedCase) -> list[Any]:
        """Return unfitted estimators with the parameters of those in `case`."""
        views = case.inputs.preprocessor.views
        return [self.spec.build_for_run(views, SEED, None) for _ in case.adapter.estimators]

    def fit_case(self, dataset: CheckDataset) -> FittedCase:
        """Fit the algorithm to the training rows of `dataset`, and validate its test outputs."""
        data, split = Dataset(dataset.X, dataset.Y, views=dataset.views), dataset.split
        model = train_model(self.spec, data, split, protocol=_PROTOCOL, seed=SEED).model
        case = FittedCase(
            model.adapter,
            prepare_training_input(data, split, _PROTOCOL.scale, self.needs),
            prepare_rows(data, split, split.test_indices, model.preprocessor),
        )
        _ = case.scores
        return case
