"""Helpers for the tests of the deep methods, whose defaults are sized for thousands of features."""

import numpy as np
import skops.io

from benchmlml.kit import LabelledRows

_SCHEDULE = {"epochs": 8, "batch_size": 64}

SMALL_PARAMETERS = {
    "dicnet": _SCHEDULE | {"hidden_width": 32, "learning_rate": 0.5},
    "mtd": _SCHEDULE | {"hidden_width": 16, "width": 8, "learning_rate": 0.3},
    "sip": _SCHEDULE | {"width": 8, "learning_rate": 0.02},
    "rank": _SCHEDULE | {"hidden_width": 16, "width": 16, "learning_rate": 0.1},
    "scsd": _SCHEDULE | {"width": 8, "codebook_size": 32, "learning_rate": 0.02},
}
VIEW_SIZES = (9, 4, 7)


def make_incomplete_rows(row_count=60, seed=0):
    """Return rows with five labels that show in every view, and with hidden views and labels."""
    rng = np.random.default_rng(seed)
    Y = (rng.random((row_count, 5)) < 0.35).astype(float)
    X = Y[:, np.arange(sum(VIEW_SIZES)) % 5] + rng.normal(2, 0.3, (row_count, sum(VIEW_SIZES)))
    view_mask, label_mask = rng.random((row_count, 3)) < 0.5, rng.random(Y.shape) < 0.7
    view_mask[np.arange(row_count), rng.integers(3, size=row_count)] |= ~view_mask.any(axis=1)
    return LabelledRows(X, Y * label_mask, view_mask, label_mask)


def fit_on_rows(estimator, rows, validation=None):
    return estimator.fit(
        rows.X, rows.Y, view_mask=rows.view_mask, label_mask=rows.label_mask, validation=validation
    )


def copy_through_skops(estimator):
    """Serialise and restore an estimator, and check that it holds no torch object."""
    content = skops.io.dumps(estimator)
    types = skops.io.get_untrusted_types(data=content)
    assert not [name for name in types if name.startswith("torch")]
    return skops.io.loads(content, trusted=types)
