from unittest import mock

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmlml.kit.backends import Backend
from benchmlml.kit.shifted_systems import solve_shifted_systems


@pytest.mark.parametrize(("ridge_count", "uses_krylov_basis"), [(2, False), (11, True)])
def test_every_system_is_solved_with_dependent_and_zero_targets(ridge_count, uses_krylov_basis):
    rng = np.random.default_rng(0)
    X, T = rng.normal(size=(500, 5)), rng.normal(size=(500, 6))
    T[:, 1], T[:, 2] = T[:, 0], 0
    K, ridges, backend = (
        np.exp(-cdist(X, X, "sqeuclidean") / 20),
        np.geomspace(0.01, 8, ridge_count),
        Backend(),
    )
    with mock.patch.object(backend, "factorize", wraps=backend.factorize) as factorize:
        solutions = solve_shifted_systems(
            backend, K.astype(np.float32), T.astype(np.float32), ridges.tolist()
        )
    assert (len(factorize.call_args.args[0]) < 500) == uses_krylov_basis
    for ridge, A in zip(ridges, solutions, strict=True):
        assert np.linalg.norm(K @ A + ridge * A - T) < 3e-3 * np.linalg.norm(T)
