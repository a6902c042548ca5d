"""Chooses parameters on the validation rows, or by cross-validation inside the training rows."""

import math
import random
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmlml.data.dataset import Dataset
from benchmlml.data.split import Split
from benchmlml.errors import InputError, check_choices
from benchmlml.evaluation.partitions import TrainingInput, prepare_rows, prepare_training_input, select_rows
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.scoring import apply_metrics
from benchmlml.evaluation.splitters import make_inner_splits
from benchmlml.kit.arrays import Array
from benchmlml.kit.sharing import SharedWork
from benchmlml.kit.validation import LabelledRows
from benchmlml.modeling.estimator_adapter import fit_estimator
from benchmlml.modeling.estimator_spec import EstimatorSpec, build_validated_estimator
from benchmlml.modeling.output_validation import validate_labels, validate_scores
from benchmlml.registry.records import Algorithm, Metric

type Grid = Mapping[str, Sequence[Any]]
type Candidate = dict[str, Any]
type Outputs = tuple[Array, Array]


def validate_grid(grid: Mapping[str, Any]) -> None:
    """Raise InputError unless each value of `grid` is a non-empty sequence."""
    for name, values in grid.items():
        if isinstance(values, str | Mapping) or not hasattr(values, "__len__") or len(values) == 0:
            raise InputError(f"The values of {name!r} must be a list of at least one, not {values!r}.")


def resolve_grid(
    spec: EstimatorSpec, record: Algorithm | None, display_name: str, grid: Grid | None = None
) -> Grid:
    """Return `grid`, else the record's grid, else the class's, without the parameters that `spec` sets."""
    if grid is not None:
        for name in sorted(grid.keys() & spec.params.keys()):
            raise InputError(f"{name!r} is both set and in the grid. Choose one.")
    elif record:
        grid = record.grid
    else:
        class_grid = getattr(build_validated_estimator(spec, display_name), "grid", None)
        grid = class_grid if isinstance(class_grid, Mapping) else {}
    validate_grid(grid)
    return {name: list(values) for name, values in grid.items() if name not in spec.params}


def draw_candidates(grid: Grid, defaults: Mapping[str, Any], budget: int, seed: int) -> list[Candidate]:
    """Return the defaults, as {}, and then distinct points of the grid: at most `budget` in all."""
    check_choices("parameter in the grid", grid, list(defaults))
    names = sorted(grid)
    point_count = math.prod(len(grid[name]) for name in names)
    generator = random.Random(seed)
    drawn_indices: set[int] = set()
    candidates: list[Candidate] = [{}]
    while len(candidates) < budget and len(drawn_indices) < point_count:
        if (index := generator.randrange(point_count)) in drawn_indices:
            continue
        drawn_indices.add(index)
        point = {}
        for name in names:
            index, position = divmod(index, len(grid[name]))
            point[name] = grid[name][position]
        if not all(np.array_equal(value, defaults[name]) for name, value in point.items()):
            candidates.append(point)
    return candidates


@dataclass(frozen=True, eq=False)
class InnerEvaluation:
    """Scores candidates on rows that are held out of one split's training. No test row is read.

    `build(views, **candidate)` makes an estimator.
    """

    build: Callable[..., Any]
    data: Dataset
    split: Split
    protocol: Protocol
    needs: Collection[str]
    seed: int

    def select_best_candidate(self, candidates: Sequence[Candidate], metric: Metric) -> Candidate:
        """Return the candidate with the best mean of `metric`; the first among equals."""
        values: dict[int, list[float]] = {index: [] for index in range(len(candidates))}
        failures = []
        for prepared, held_out in self._iterate_folds():
            # Similar candidates run consecutively, so that SharedWork.latest can serve them.
            indices = sorted(values, key=lambda index: repr(candidates[index]))
            results = self._score_candidates([candidates[index] for index in indices], prepared, held_out)
            for index, result in zip(indices, results, strict=True):
                if isinstance(result, Exception):
                    failures.append(
                        f"{candidates[index] or 'the defaults'}: {type(result).__name__}: {result}"
                    )
                    del values[index]
                else:
                    values[index] += apply_metrics(
                        [metric], held_out.Y, *result, held_out.label_mask
                    ).values()
        if failures:
            warnings.warn(
                f"{len(failures)} of {len(candidates)} candidates failed, first {failures[0]}", stacklevel=1
            )
        return candidates[
            max(values, key=lambda index: _compute_signed_mean(values[index], metric), default=0)
        ]

    def compute_held_out_scores(self, candidate: Candidate) -> tuple[Array, Array, Array]:
        """Return the scores, labels and label mask of all held-out rows."""
        parts = []
        for prepared, held_out in self._iterate_folds():
            scores, _ = self._fit_and_score(candidate, prepared, held_out, None)
            mask = np.ones(scores.shape, bool) if held_out.label_mask is None else held_out.label_mask
            parts.append((scores, held_out.Y, mask))
        scores, Y, label_mask = (np.vstack(arrays) for arrays in zip(*parts, strict=True))
        return scores, Y, label_mask

    def _iterate_folds(self) -> Iterator[tuple[TrainingInput, LabelledRows]]:
        if len(self.split.validation_indices):
            prepared = prepare_training_input(self.data, self.split, self.protocol.scale, self.needs)
            assert prepared.validation
            yield prepared, prepared.validation
            return
        training = select_rows(self.data, self.split, self.split.train_indices)
        for inner_split in make_inner_splits(training, self.protocol, self.seed):
            prepared = prepare_training_input(training, inner_split, self.protocol.scale, self.needs)
            yield (
                prepared,
                prepare_rows(training, inner_split, inner_split.test_indices, prepared.preprocessor),
            )

    def _score_candidates(
        self, candidates: Sequence[Candidate], prepared: TrainingInput, held_out: LabelledRows
    ) -> Iterator[Outputs | Exception]:
        shared, views, shape = SharedWork(), prepared.preprocessor.views, held_out.Y.shape
        score_batch = getattr(type(self.build(views)), "score_candidates", None)
        batch = None
        if score_batch and candidates:
            estimators = [self.build(views, **candidate) for candidate in candidates]
            batch = iter(
                score_batch(estimators, prepared.training.X, prepared.training.Y, held_out.X, shared)
            )
        for candidate in candidates:
            result: Outputs | Exception
            try:
                if batch is None:
                    result = self._fit_and_score(candidate, prepared, held_out, shared)
                elif not isinstance(result := next(batch), Exception):
                    result = (
                        validate_scores(result[0], shape),
                        validate_labels("predictions", result[1], shape),
                    )
            except Exception as error:
                result = error
            yield result

    def _fit_and_score(
        self, candidate: Candidate, prepared: TrainingInput, held_out: LabelledRows, shared: SharedWork | None
    ) -> Outputs:
        adapter = fit_estimator(
            lambda: self.build(prepared.preprocessor.views, **candidate),
            prepared.training,
            prepared.validation,
            shared=shared,
        )
        return adapter.compute_outputs(held_out.X, held_out.view_mask)


def _compute_signed_mean(values: Sequence[float], metric: Metric) -> float:
    finite_values = [value for value in values if math.isfinite(value)]
    if not finite_values:
        return -math.inf
    return math.fsum(finite_values) / len(finite_values) * (1 if metric.higher_is_better else -1)
