"""The statistics of a dataset that `benchmlml info` shows."""

from typing import Any

import numpy as np
from scipy import sparse

from benchmlml.data.dataset import Dataset
from benchmlml.kit.arrays import Array


def describe_dataset(dataset: Dataset) -> dict[str, Any]:
    """Return JSON-serialisable statistics; a statistic that does not apply is None.

    `cardinality` is the mean number of observed positive labels per row, and `density` is that divided
    by the number of labels. A label's imbalance is the most frequent label's count divided by its own;
    it is undefined for a label without positives.
    """
    X, Y = dataset.X, dataset.Y
    row_count, label_count = Y.shape
    values = X.data if sparse.issparse(X) else X
    positive_counts = Y.sum(axis=0)
    imbalance = positive_counts.max() / positive_counts[positive_counts > 0]
    packed_labels = np.packbits(Y.astype(bool), axis=1)
    return {
        "rows": row_count,
        "features": X.shape[1],
        "views": list(dataset.views),
        "feature_types": dict(dataset.feature_types) or {"numeric": X.shape[1]},
        "storage": "sparse" if sparse.issparse(X) else "dense",
        "nonzero_share": int(np.count_nonzero(values != 0)) / max(row_count * X.shape[1], 1),
        "missing_values": int(np.count_nonzero(np.isnan(values))),
        "labels": label_count,
        "label_names": list(dataset.label_names),
        "cardinality": int(positive_counts.sum()) / row_count,
        "density": int(positive_counts.sum()) / (row_count * label_count),
        "distinct_label_sets": len(set(packed_labels.view(f"V{packed_labels.shape[1]}").ravel().tolist())),
        "mean_imbalance": float(imbalance.mean()) if imbalance.size else None,
        "max_imbalance": float(imbalance.max()) if imbalance.size else None,
        "rows_without_label": int(np.count_nonzero(~packed_labels.any(axis=1))),
        "labels_without_positive": int(np.count_nonzero(positive_counts == 0)),
        "unobserved_view_fraction": _compute_unobserved_fraction(dataset.view_mask),
        "unobserved_label_fraction": _compute_unobserved_fraction(dataset.label_mask),
        "missing_views": dataset.missing_views or None,
        "missing_labels": dataset.missing_labels or None,
        "groups": None if dataset.groups is None else len(np.unique(dataset.groups)),
        "time_range": _format_time_range(dataset.timestamps),
        "given_test_rows": [len(test_indices) for test_indices in dataset.given_splits],
        "given_repeats": len(dataset.explicit_splits) or None,
        "given_split_rows": _count_split_rows(dataset),
        "columns_left_out": list(dataset.left_out),
        "notes": list(dataset.notes),
    }


def _compute_unobserved_fraction(mask: Array | None) -> float | None:
    return None if mask is None else 1 - int(np.count_nonzero(mask)) / mask.size


def _format_time_range(timestamps: Array | None) -> str | None:
    if timestamps is None:
        return None
    bounds = np.array([timestamps.min(), timestamps.max()])
    first, last = np.datetime_as_string(bounds, "auto") if bounds.dtype.kind == "M" else bounds
    return f"{first} to {last}"


def _count_split_rows(dataset: Dataset) -> dict[str, int] | None:
    if not dataset.explicit_splits:
        return None
    split = dataset.explicit_splits[0]
    return {
        "training": len(split.train_indices),
        "validation": len(split.validation_indices),
        "test": len(split.test_indices),
    }
