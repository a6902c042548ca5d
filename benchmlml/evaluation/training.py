"""The one path from training rows to a `FittedModel`, for runs, `fit_model` and the conformance checks."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchmlml.data.dataset import Dataset
from benchmlml.data.split import Split
from benchmlml.evaluation.measurement import FitMeasurement, read_clock, seed_global_generators
from benchmlml.evaluation.partitions import prepare_training_input
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.tuning import Candidate, Grid, InnerEvaluation, draw_candidates
from benchmlml.modeling.estimator_adapter import fit_estimator
from benchmlml.modeling.estimator_outputs import accepts_keyword
from benchmlml.modeling.estimator_spec import EstimatorSpec, get_used_device
from benchmlml.modeling.model import FittedModel
from benchmlml.modeling.threshold_rules import FITTED_RULES, fit_threshold_rule, make_fixed_rule
from benchmlml.registry.records import Metric


@dataclass(frozen=True, eq=False)
class TrainingResult:
    """A fitted model, and how it was obtained. `tune_seconds` includes the inner fits for thresholds."""

    model: FittedModel
    params: Mapping[str, Any]
    measurement: FitMeasurement
    tune_seconds: float
    candidate_count: int
    ignored_masks: Sequence[str]


def train_model(
    spec: EstimatorSpec,
    data: Dataset,
    split: Split,
    *,
    protocol: Protocol,
    seed: int,
    grid: Grid | None = None,
    tune_metric: Metric | None = None,
    device: str | None = None,
) -> TrainingResult:
    """Tune and fit on the training and validation rows of `split`. Its test rows are never read."""

    def build(views: Sequence[int], /, **params: Any) -> Any:
        return spec.build_for_run(views, seed, device, **params)

    estimator = build(data.views)
    needs, used_device = spec.get_input_requirements(estimator), get_used_device(estimator)
    inner = InnerEvaluation(build, data, split, protocol, needs, seed)
    candidates = draw_candidates(grid, estimator.get_params(), protocol.tune, seed) if grid else []
    is_tuned = tune_metric is not None and len(candidates) > 1
    needs_inner_scores = protocol.threshold in FITTED_RULES and not len(split.validation_indices)

    best_params: Candidate = {}
    tune_seconds = 0.0
    if is_tuned or needs_inner_scores:
        seed_global_generators(seed)
        start = read_clock(used_device)
        if is_tuned and tune_metric:
            best_params = inner.select_best_candidate(candidates, tune_metric)
        if needs_inner_scores:
            rule = fit_threshold_rule(protocol.threshold, *inner.compute_held_out_scores(best_params))
        tune_seconds = read_clock(used_device) - start

    prepared = prepare_training_input(data, split, protocol.scale, needs)
    build_final = functools.partial(build, prepared.preprocessor.views, **best_params)
    if best_params or prepared.preprocessor.views != data.views:
        estimator = build_final()
    measurement = FitMeasurement(prepared.training, seed, used_device)
    adapter = fit_estimator(build_final, prepared.training, prepared.validation, measure=measurement.measure)
    if protocol.threshold not in FITTED_RULES:
        rule = make_fixed_rule(protocol.threshold)
    elif validation := prepared.validation:
        scores, _ = adapter.compute_outputs(validation.X, validation.view_mask)
        rule = fit_threshold_rule(protocol.threshold, scores, validation.Y, validation.label_mask)
    return TrainingResult(
        FittedModel(prepared.preprocessor, adapter, rule, data.label_names, data.views, data.schema),
        estimator.get_params(deep=False) | dict(spec.params) | best_params,
        measurement,
        tune_seconds,
        len(candidates) if is_tuned else 0,
        [
            name
            for name in ("view_mask", "label_mask")
            if getattr(prepared.training, name) is not None and not accepts_keyword(estimator.fit, name)
        ],
    )
