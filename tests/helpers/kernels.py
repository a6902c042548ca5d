"""The cases on which the kernel methods must give the same scores on every device."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

import benchmlml
from benchmlml.kit import SharedWork

VIEWS = (12, 8)
DEVICE_CASES = {
    "kernel-ridge": ("kernel-ridge", {}, 1e-9),
    "cdmm, iterative": ("cdmm", {"views": VIEWS, "alpha": 1e-7}, 1e-9),
    "cdmm, direct": ("cdmm", {"views": VIEWS, "alpha": 1}, 1e-9),
    "tm3l": ("tm3l", {"views": VIEWS, "iterations": 3}, 1e-9),
    "ff-mlla": ("ff-mlla", {}, 1e-7),
    "glsfl-ldcm": ("glsfl-ldcm", {}, 1e-7),
    # L-BFGS amplifies the float32 rounding of the leave-one-out scores.
    "kernel-stack": ("kernel-stack", {"views": VIEWS}, 0.02),
    "kernel-stack, landmarks": (
        "kernel-stack",
        {"views": VIEWS, "max_exact_rows": 0, "landmark_count": 50},
        0.02,
    ),
}


def make_kernel_data(row_count=300):
    """Return sparse training features with a repeated row, three labels, and 40 test rows."""
    rng = np.random.default_rng(0)
    X = rng.random((row_count + 40, 20)) * (rng.random((row_count + 40, 20)) < np.linspace(0.1, 1, 20))
    X[1] = X[0]
    Y = X[:row_count, -3:] + 0.3 * rng.normal(size=(row_count, 3)) > 0.6
    return sparse.csr_array(X[:row_count]), Y, sparse.csr_array(X[row_count:])


def assert_device_matches_cpu(case, device):
    name, parameters, tolerance = DEVICE_CASES[case]
    X, Y, X_test = make_kernel_data()
    masks = {}
    if name == "kernel-stack":
        masks["view_mask"] = np.arange(len(Y))[:, None] % 5 != [0, 1]
    expected = benchmlml.make_algorithm(name, **parameters).fit(X, Y, **masks).decision_function(X_test)
    model = benchmlml.make_algorithm(name, **parameters, device=device)
    model.warm_up()
    actual = model.fit(X, Y, **masks).decision_function(X_test)
    assert_allclose(actual, expected, atol=tolerance)
    assert_allclose(model.set_params(device=None).decision_function(X_test), actual, atol=1e-7)


def assert_screening_matches_fits(device, row_count):
    X, Y, X_test = make_kernel_data(row_count)
    grid = [{"width": width, "C": C} for C in (*2.0 ** np.arange(-3, 8), 1e7) for width in (0.25, 8)]
    candidates = [benchmlml.make_algorithm("kernel-ridge", **point, device=device) for point in grid]
    results = type(candidates[0]).score_candidates(candidates, X, Y, X_test, SharedWork())
    shared = SharedWork()
    for point, (scores, predictions) in zip(grid, results, strict=True):
        expected = (
            benchmlml.make_algorithm("kernel-ridge", **point).fit(X, Y, shared).decision_function(X_test)
        )
        assert_allclose(scores, expected, atol=5e-3)  # The error is largest for the widest kernel and C=128.
        assert np.array_equal(predictions, scores > 0)


def make_large_data(row_count):
    """Return 50 dense features, and 100 labels of frequency about 0.04 that are noisy linear functions."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(50, 100)) / 50**0.5
    X = rng.normal(size=(row_count, 50))
    return X, X @ weights + 0.5 * rng.normal(size=(row_count, 100)) > 2
