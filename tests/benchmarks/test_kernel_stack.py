"""The cost of kernel-stack, and its growth with the row count."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import blas, lapack
from threadpoolctl import threadpool_limits

import benchmlml
from benchmlml.kit import dense
from benchmlml.kit.scaling import compute_column_density
from benchmlml_kernel_stack.kernel_learners import JOINT_LEARNERS
from tests.benchmarks.conftest import measure_seconds
from tests.helpers.data import load_real_dataset, make_reference_split

GROUP = "kernel-stack"
LARGE_FIT = """
import json, resource, sys, time
import benchmlml
from threadpoolctl import threadpool_limits
from tests.helpers.kernels import make_large_data

X, Y = make_large_data(int(sys.argv[1]) + 1000)
model = benchmlml.make_algorithm("kernel-stack")
model.warm_up()
with threadpool_limits(1):
    start = time.process_time()
    model.fit(X[1000:], Y[1000:])
    seconds = time.process_time() - start
scores = model.decision_function(X[:1000])
precision = benchmlml.score(Y[:1000], scores, scores > 0, ["average_precision"])["average_precision"]
peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps({"seconds": seconds, "gigabytes": peak_bytes / 1e9, "precision": precision}))
"""


def compute_average_precision(model, X, Y):
    return benchmlml.score(Y, model.decision_function(X), Y, ["average_precision"])["average_precision"]


def make_bare_algebra(X, Y):
    """Return a function with the factorisations and the dense products of the kernel learners."""
    n, columns = len(Y), dense(X[:, compute_column_density(X) > 0.2]).astype(np.float32)
    # The identity is its own factor and inverse, and LAPACK's work does not depend on the values.
    identity, T = np.eye(n, order="F", dtype=np.float32), np.asfortranarray(Y, np.float32)

    def run_algebra():
        for learners in JOINT_LEARNERS.values():
            columns @ columns.T
            for _ in learners:
                lapack.spotrf(identity, clean=False, overwrite_a=True)
                lapack.strtri(identity, overwrite_c=True)
                solution = blas.strmm(1, identity, blas.strmm(1, identity, T, trans_a=True))
        np.testing.assert_array_equal(solution, T)

    return run_algebra


@pytest.mark.parametrize("dataset", ["arts", "bibtex"])
def test_fit_against_kernel_ridge_and_bare_algebra(side_by_side, figure, dataset):
    X, Y, X_test, Y_test = make_reference_split(load_real_dataset(dataset))
    stack, ridge = (benchmlml.make_algorithm(name) for name in ("kernel-stack", "kernel-ridge"))
    ridge.warm_up()
    seconds, _ = side_by_side(
        GROUP,
        f"{dataset}, against kernel-ridge",
        lambda: stack.fit(X, Y),
        lambda: ridge.fit(X, Y),
        at_most=5,
        rounds=1,
    )
    with threadpool_limits(1):
        bare_seconds = measure_seconds(make_bare_algebra(X, Y))
    detail = f"{seconds:.3g} s against {bare_seconds:.3g} s"
    figure(
        GROUP,
        f"{dataset}, against bare algebra",
        seconds / bare_seconds,
        "x the time",
        at_most=1.5,
        detail=detail,
    )
    assert compute_average_precision(stack, X_test, Y_test) > compute_average_precision(ridge, X_test, Y_test)


def test_growth_to_100000_rows(figure):
    small, large = (
        json.loads(
            subprocess.check_output([sys.executable, "-c", LARGE_FIT, rows], cwd=Path(__file__).parents[2])
        )
        for rows in ("10000", "100000")
    )
    detail = f"{large['seconds']:.3g} s against {small['seconds']:.3g} s"
    figure(
        GROUP,
        "100,000 rows against 10,000",
        large["seconds"] / small["seconds"],
        "x the time",
        at_most=12,
        detail=detail,
    )
    detail = f"AP {large['precision']:.3f} against {small['precision']:.3f}"
    figure(GROUP, "100,000 rows, peak of the process", large["gigabytes"], "GB", at_most=4, detail=detail)
    assert large["precision"] > small["precision"]
