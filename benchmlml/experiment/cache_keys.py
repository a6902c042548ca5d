"""Composes the keys under which results are stored. Protocol options enter by their declared scope."""

from pathlib import Path

from benchmlml.data.dataset import Dataset
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.tuning import Grid
from benchmlml.fingerprint.source_code import CodeSnapshot
from benchmlml.fingerprint.values import Fingerprint, compute_digest
from benchmlml.modeling.estimator_spec import EstimatorSpec
from benchmlml.modeling.threshold_rules import FITTED_RULES
from benchmlml.registry.records import Metric


def compute_settings_fingerprint(
    spec: EstimatorSpec, protocol: Protocol, grid: Grid, tune_metric: Metric | None
) -> Fingerprint:
    """Identify an estimator, its parameters, and the protocol options that affect its fit."""
    # A standalone file is identified by its content, so that it can be moved.
    target = spec.target.replace(str(spec.file), Path(spec.file).name) if spec.file else spec.target
    tuning = (grid, protocol.get_values("tuning"), tune_metric and tune_metric.function) if grid else None
    inner_split = protocol.split if grid or protocol.threshold in FITTED_RULES else None
    return Fingerprint((target, spec.params, spec.needs, protocol.get_values("model"), tuning, inner_split))


def compute_algorithm_key(settings: Fingerprint, code: CodeSnapshot, device: str | None) -> str:
    """Return the key of an algorithm's tasks. `device` is None unless the algorithm uses an accelerator."""
    return compute_digest(settings.digest, code.digest, device)


def compute_split_settings_digest(data: Dataset, protocol: Protocol, harness: CodeSnapshot) -> str:
    """Identify all that determines a dataset's splits, so that a later run need not draw them again."""
    return compute_digest(
        harness.digest,
        protocol.get_values("split"),
        data.checksum,
        data.given_splits,
        [vars(split) for split in data.explicit_splits[: protocol.repeats]],
        data.missing_views,
        data.missing_labels,
    )
