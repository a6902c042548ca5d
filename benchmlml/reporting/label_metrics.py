"""Per-label metrics and out-of-fold scores, computed from the stored outputs of one algorithm."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from benchmlml.analysis.ranks import Floats
from benchmlml.errors import InputError, check_choices
from benchmlml.evaluation.metrics import compute_macro_auc
from benchmlml.reporting.text_utils import make_unique_names
from benchmlml.results.records import DatasetInfo, FoldOutputs
from benchmlml.results.summary import Summary

if TYPE_CHECKING:
    import pandas as pd

LABEL_METRICS = ("precision", "recall", "f1", "auc")


class LabelMetrics(NamedTuple):
    """The metrics of each label in `names`. A value is NaN where it is undefined.

    `support` counts the distinct test rows in which a label is positive. Precision, recall and F1 pool
    the counts of all folds. AUC is the mean over the folds that have both classes, since the scores of
    different models are not comparable. `absent_fold_counts` counts the folds with no positive test row.
    """

    names: Sequence[str]
    support: Sequence[int]
    absent_fold_counts: Sequence[int]
    values: dict[str, Floats]


def get_label_names(info: DatasetInfo) -> list[str]:
    """Return the names of a dataset's labels; their indices if no names are stored."""
    return list(info.label_names or map(str, range(info.label_count)))


def check_outputs(summary: Summary, algorithm: str, dataset: str) -> None:
    """Raise `InputError` unless every task of `algorithm` on `dataset` succeeded."""
    check_choices("algorithm", [algorithm], list(summary.algorithm_info))
    check_choices("dataset", [dataset], summary.datasets)
    if (status := summary.fold_results[algorithm, dataset].status) != "ok":
        raise InputError(f"{algorithm!r} has no complete results on {dataset!r}: its status is {status!r}.")


def _compute_label_aucs(fold: FoldOutputs) -> Floats:
    aucs = np.full(fold.scores.shape[1], np.nan)
    for index in np.flatnonzero(fold.test_labels.any(axis=0)):
        rows = slice(None) if fold.label_mask is None else fold.label_mask[:, index]
        Y, scores = fold.test_labels[rows, index, None], fold.scores[rows, index, None]
        if Y.any() and not Y.all():
            aucs[index] = compute_macro_auc(Y, scores, Y)
    return aucs


def compute_label_metrics(summary: Summary, algorithm: str, dataset: str) -> LabelMetrics:
    """Compute the metrics of each label from observed test labels, reading one fold at a time."""
    info = summary.dataset_info[dataset]
    counts = np.zeros((7, info.label_count))
    is_tested = np.zeros(info.row_count, dtype=bool)
    for fold in summary.result_set.read_outputs(algorithm, dataset):
        observed = True if fold.label_mask is None else fold.label_mask
        Y, predictions, aucs = (
            fold.test_labels & observed,
            fold.predictions & observed,
            _compute_label_aucs(fold),
        )
        counts[:4] += [
            cells.sum(axis=0) for cells in (Y & predictions, Y, predictions, Y[~is_tested[fold.test_indices]])
        ]
        counts[4:] += [~Y.any(axis=0), np.nan_to_num(aucs), ~np.isnan(aucs)]
        is_tested[fold.test_indices] = True
    hits, positives, predicted, support, absent, auc_sum, auc_count = counts
    with np.errstate(invalid="ignore"):
        values = (hits / predicted, hits / positives, 2 * hits / (positives + predicted), auc_sum / auc_count)
    return LabelMetrics(
        get_label_names(info),
        support.astype(int).tolist(),
        absent.astype(int).tolist(),
        dict(zip(LABEL_METRICS, values, strict=True)),
    )


def build_prediction_frame(summary: Summary, algorithm: str, dataset: str) -> pd.DataFrame:
    """Return one row per test row and repeat: `row`, `repeat`, `fold` and a score column per label."""
    import pandas as pd

    keys, scores = [], []
    for fold in summary.result_set.read_outputs(algorithm, dataset):
        keys.append(np.column_stack(np.broadcast_arrays(fold.test_indices, fold.repeat, fold.fold)))
        scores.append(fold.scores)
    key_names = ["row", "repeat", "fold"]
    names = [
        make_unique_names([*key_names, name])[-1] if name in key_names else name
        for name in get_label_names(summary.dataset_info[dataset])
    ]
    parts = [pd.DataFrame(np.vstack(keys), columns=key_names), pd.DataFrame(np.vstack(scores), columns=names)]
    return pd.concat(parts, axis=1).sort_values(["repeat", "row", "fold"], ignore_index=True)
