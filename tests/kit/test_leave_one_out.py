import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from benchmlml.kit import leave_one_out
from benchmlml.kit.leave_one_out import (
    LANDMARK_JITTER,
    Embedding,
    RadialRidge,
    fit_leave_one_out,
    predict_radial,
)

RNG = np.random.default_rng(0)
X, X_TEST = np.split(RNG.random((50, 6)) * (RNG.random((50, 6)) < 0.6), [40])
T = RNG.normal(size=(40, 3))
REGRESSIONS = [RadialRidge(0.5, 0.3), RadialRidge(2, 0.1, is_laplacian=True)]
LANDMARKS = np.arange(0, 40, 3)


def compute_kernel(A, B, regression):
    return np.exp(-regression.gamma * cdist(A, B, "euclidean" if regression.is_laplacian else "sqeuclidean"))


def refit_exactly(rows, X_test, regression):
    model = KernelRidge(regression.ridge, kernel="precomputed")
    model.fit(compute_kernel(X[rows], X[rows], regression), T[rows])
    return model.predict(compute_kernel(X_test, X[rows], regression))


def refit_on_landmarks(rows, X_test, regression):
    K, K_landmarks, K_test = (
        compute_kernel(A, X[LANDMARKS], regression) for A in (X[rows], X[LANDMARKS], X_test)
    )
    penalty = regression.ridge * (K_landmarks + LANDMARK_JITTER * np.eye(len(LANDMARKS)))
    return K_test @ np.linalg.solve(K.T @ K + penalty, K.T @ T[rows])


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("landmarks", "refit"), [(None, refit_exactly), (LANDMARKS, refit_on_landmarks)])
def test_leave_one_out_predictions_equal_explicit_refits(convert, landmarks, refit, monkeypatch):
    monkeypatch.setattr(leave_one_out, "_CHUNK_ROWS", 7)
    fits = fit_leave_one_out(Embedding(convert(X)), T, REGRESSIONS, landmarks)
    reference = Embedding(convert(X if landmarks is None else X[landmarks]))
    predictions = predict_radial(
        Embedding(convert(X_TEST)), reference, REGRESSIONS, [fit.coefficients for fit in fits]
    )
    for regression, fit, test_predictions in zip(REGRESSIONS, fits, predictions, strict=True):
        expected = [refit(np.arange(40) != row, X[[row]], regression)[0] for row in range(40)]
        assert_allclose(fit.predictions, expected, atol=1e-4)
        assert_allclose(test_predictions, refit(slice(None), X_TEST, regression), atol=1e-4)


def test_a_projection_removes_its_subspace_from_the_distances():
    (actual,) = fit_leave_one_out(Embedding(X, X[:, :2]), T, REGRESSIONS[:1])
    (expected,) = fit_leave_one_out(Embedding(X[:, 2:]), T, REGRESSIONS[:1])
    assert_allclose(actual.predictions, expected.predictions, atol=1e-4)


def test_matrices_that_exceed_memory_are_rejected_before_any_work():
    with pytest.raises(MemoryError, match="5,000,000 rows"):
        fit_leave_one_out(Embedding(sparse.csr_array((5_000_000, 1))), np.zeros((5_000_000, 1)), REGRESSIONS)
