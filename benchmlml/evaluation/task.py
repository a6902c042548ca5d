"""One task: tune, fit and test one algorithm on one split."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchmlml.data.dataset import Dataset
from benchmlml.data.split import Split
from benchmlml.evaluation.measurement import read_clock
from benchmlml.evaluation.partitions import prepare_rows
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.row_independence import check_row_independence
from benchmlml.evaluation.training import train_model
from benchmlml.evaluation.tuning import Grid
from benchmlml.kit import devices
from benchmlml.kit.arrays import Array
from benchmlml.modeling.estimator_spec import EstimatorSpec
from benchmlml.modeling.output_validation import round_scores
from benchmlml.registry.records import Metric


@dataclass(frozen=True)
class TaskOutput:
    """What a finished task measured. `device` is the device that the estimator used."""

    scores: Array
    predictions: Array
    params: Mapping[str, Any]
    fit_seconds: float
    predict_seconds: float
    tune_seconds: float
    peak_memory_mb: float | None
    notes: Sequence[str] = ()
    ignored_masks: Sequence[str] = ()
    history: Mapping[str, Sequence[float]] = field(default_factory=dict)
    candidate_count: int = 0
    device: str = "cpu"
    peak_device_memory_mb: float | None = None


def warm_up(estimator: Any) -> None:
    """Let an estimator, and any nested in it, import and compile before the clock starts."""
    for part in (estimator, *estimator.get_params().values()):
        if hasattr(part, "warm_up") and not isinstance(part, type):
            part.warm_up()


def evaluate_task(
    spec: EstimatorSpec,
    data: Dataset,
    split: Split,
    *,
    protocol: Protocol,
    seed: int,
    grid: Grid,
    tune_metric: Metric | None,
    device: str | None = None,
) -> TaskOutput:
    """Run the task. The estimator receives only copies, and never the test rows' labels."""
    result = train_model(
        spec, data, split, protocol=protocol, seed=seed, grid=grid, tune_metric=tune_metric, device=device
    )
    model, measurement = result.model, result.measurement
    test = prepare_rows(data, split, split.test_indices, model.preprocessor)
    start = read_clock(measurement.device)
    scores, predictions = model.compute_raw_outputs(test.X, test.view_mask)
    predict_seconds = read_clock(measurement.device) - start
    peak_memory_mb = measurement.peak_memory.get_megabytes()
    check_row_independence(model.adapter, test)
    return TaskOutput(
        round_scores(scores),
        predictions,
        result.params,
        measurement.seconds,
        predict_seconds,
        result.tune_seconds,
        peak_memory_mb,
        model.adapter.notes,
        result.ignored_masks,
        _read_history(model.estimator),
        result.candidate_count,
        measurement.device or "cpu",
        devices.get_peak_memory_mb(measurement.device),
    )


def _read_history(estimator: Any) -> dict[str, list[float]]:
    """Return the numeric series of `history_`; other libraries use that name for other things."""
    history, series = getattr(estimator, "history_", None), {}
    for name, values in history.items() if isinstance(history, Mapping) else ():
        with contextlib.suppress(TypeError, ValueError):
            series[str(name)] = [float(value) for value in values]
    return series
