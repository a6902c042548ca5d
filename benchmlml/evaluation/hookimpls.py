"""Registers the built-in metrics, through the hook that any plugin would use."""

from collections.abc import Callable

from benchmlml.registry.hooks import hookimpl
from benchmlml.registry.records import Metric


def _make_metric(
    name: str, display_name: str, higher_is_better: bool, summary: str, default: bool = True
) -> Metric:
    function = f"benchmlml.evaluation.metrics:compute_{name}"
    return Metric(name, function, higher_is_better, summary, display_name=display_name, default=default)


METRICS = (
    _make_metric("hamming_loss", "Hamming Loss", False, "Fraction of wrong cells"),
    _make_metric(
        "average_precision",
        "Average Precision",
        True,
        "Fraction of positives among the labels that score at least as high as a positive",
    ),
    _make_metric(
        "one_error", "One-Error", False, "Fraction of rows in which a negative label has the top score"
    ),
    _make_metric(
        "ranking_loss", "Ranking Loss", False, "Fraction of (positive, negative) pairs that are not in order"
    ),
    _make_metric("coverage", "Coverage", False, "(Worst rank of a positive label - 1) / number of labels"),
    _make_metric("subset_accuracy", "Subset Accuracy", True, "Fraction of rows with every label correct"),
    _make_metric("micro_f1", "Micro-F1", True, "F1 over all cells"),
    _make_metric(
        "macro_f1", "Macro-F1", True, "Mean F1 of the labels that are positive or predicted somewhere"
    ),
    _make_metric("example_f1", "Example-F1", True, "Mean F1 of the rows"),
    _make_metric(
        "macro_auc", "Macro-AUC", True, "Mean area under the ROC curve of the labels that have both classes"
    ),
)
"""The metrics that every task stores."""

_OPTIONAL_METRICS = (
    _make_metric(
        "top_k_auc", "Top-k AUC", True, "Area under the pooled ROC curve of each row's top k labels", False
    ),
    _make_metric(
        "macro_average_precision",
        "Macro Average Precision",
        True,
        "Mean average precision of the labels that have both classes",
        False,
    ),
)


@hookimpl
def benchmlml_register_metrics(register: Callable[[Metric], None]) -> None:
    for metric in (*METRICS, *_OPTIONAL_METRICS):
        register(metric)
