"""A whole fit of each single-view method, against the products and factorisations of its direct solution.

The bare side gets its operands ready-made. Each product with X takes the faster of BLAS and scipy's
sparse product, and a symmetric one only half the work. Scaling, norms, exponentials, neighbour
selection, shrinkage and thresholds are not counted in it, so they all count against the method.
"""

import functools
import math
import timeit

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import blas, lapack
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances, label_ranking_average_precision_score
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmlml import make_algorithm
from benchmlml.kit import dense
from benchmlml_baselines.single_view import ALGORITHMS
from tests.helpers.data import load_real_dataset, make_reference_split

DATASETS = ["arts", "rcv1s1"]
KERNEL_METHODS = ["glsfl-ldcm", "ff-mlla"]


@functools.cache
def load_training_rows(name):
    return make_reference_split(load_real_dataset(name))[:2]


def assert_beats_prior(model, dataset):
    """Check that the timed fit has learned. Bare products have no result to compare it with."""
    _, Y, X_test, Y_test = make_reference_split(load_real_dataset(dataset))
    actual, prior = model.decision_function(X_test), np.tile(Y.mean(axis=0), (len(Y_test), 1))
    assert label_ranking_average_precision_score(Y_test, actual) > label_ranking_average_precision_score(
        Y_test, prior
    )


def select_fastest(*routes):
    with threadpool_limits(1):
        return min(routes, key=lambda route: timeit.timeit(route, number=1))


def make_gram_call(A):
    """Return a function that forms AAᵀ."""
    A, result = np.asfortranarray(A), np.ones((len(A), len(A)), order="F")
    compressed, transposed = sparse.csr_array(A), sparse.csr_array(A.T)
    routes = [lambda: blas.dsyrk(1, A, c=result, overwrite_c=True)]
    if len(A) < A.shape[1]:  # A sparse product that fills n x n entries is far behind.
        routes.append(lambda: compressed @ transposed)
    return select_fastest(*routes)


def make_product_call(A, B):
    compressed = sparse.csr_array(A)
    return select_fastest(lambda: A @ B, lambda: B.T @ A.T, lambda: compressed @ B)


def make_cholesky_calls(size, columns):
    """Return a function that factorises, and one that solves."""
    # The identity is its own factor, so no copy is timed; LAPACK's work does not depend on the values.
    system, right = np.eye(size, order="F"), np.ones((size, columns), order="F")

    def factorise():
        return lapack.dpotrf(system, clean=False, overwrite_a=True)

    return factorise, lambda: lapack.dpotrs(system, right)


def list_required_calls(name, model, X, Y):
    """Return pairs of a repeat count and a call."""
    X, Y = dense(X), Y.astype(float)
    (n, d), labels = X.shape, Y.shape[1]
    if name == "ff-mlla":
        counts = np.random.default_rng(0).random(Y.shape)
        return [
            (1, work) for work in (make_gram_call(X), make_gram_call(counts), *make_cholesky_calls(n, labels))
        ]
    if name == "glsfl-ldcm":
        groups, n_groups = model.kernels_, len(set(model.label_groups_))
        factorise, solve = make_cholesky_calls(d, n_groups)
        once = [make_gram_call(X), make_gram_call(X.T), factorise]
        once += [make_gram_call(X[:, columns]) for columns, _ in groups if len(columns)]
        each_group = make_cholesky_calls(n, labels // len(groups))
        return [(100, solve), *((1, work) for work in once), *((len(groups), work) for work in each_group)]

    W, D, steps = np.ones((d, labels)), np.ones((labels, labels)), model.n_iter_
    factorise, solve = make_cholesky_calls(d, labels)
    GW, WD, XW = make_product_call(np.ones((d, d)), W), make_product_call(W, D), make_product_call(X, W)
    start = [(1, work) for work in (make_gram_call(X.T), make_product_call(X.T, Y), factorise, solve)]
    if name in ("lsf-ci", "clml"):
        graph = sparse.random_array((n, n), density=11 / n, format="csr", rng=0)
        start += [(1, make_gram_call(X)), (1, lambda: graph @ X), (1, make_product_call(X.T, X.copy()))]
    return start + {
        "llsf": [(steps, GW), (steps, WD)],
        "lsf-ci": [(steps, GW), (steps, WD)],
        "clml": [(2 * steps, GW), (steps, WD), (1, XW)],
        "lsml": [(steps, GW), (3 * steps, WD), (1, XW)],  # BᵀW, BC and ZΛ
        "acml": [(1, WD)],
        "ccsrmc": [(steps, GW), (steps - 1, solve), (3 * steps, WD)],  # UV, BP and BᵀW
    }[name]  # fmt: skip


@pytest.mark.parametrize("name", [record.name for record in ALGORITHMS if record.name != "lift"])
@pytest.mark.parametrize("dataset", DATASETS)
def test_a_fit_against_its_bare_products(side_by_side, name, dataset):
    X, Y = load_training_rows(dataset)
    # The default would be 34 groups on rcv1s1, each with the same work.
    params = {"n_groups": 3} if (name, dataset) == ("glsfl-ldcm", "rcv1s1") else {}
    model = make_algorithm(name, **params).fit(X, Y)
    work = list_required_calls(name, model, X, Y)

    def run_bare_calls():
        for times, operation in work:
            for _ in range(times):
                operation()

    case = f"{name}, {dataset}" + ", 3 groups" * bool(params)
    rounds = 1 if name in KERNEL_METHODS else 3
    side_by_side(
        "Single-view fits against bare products",
        case,
        lambda: model.fit(X, Y),
        run_bare_calls,
        at_most=2,
        rounds=rounds,
    )
    assert_beats_prior(model, dataset)


@pytest.mark.parametrize(("dataset", "labels"), [("arts", [2, 12, 22]), ("rcv1s1", [10, 50, 90])])
def test_lift_against_scikit_learn(side_by_side, dataset, labels):
    X, Y, X_test, Y_test = make_reference_split(load_real_dataset(dataset))
    Y, rows, model, references = Y[:, labels], dense(X), make_algorithm("lift"), []

    def fit_reference():
        for y in Y.T:
            m = math.ceil(0.1 * min(y.sum(), len(y) - y.sum()))
            centres = np.vstack(
                [KMeans(m, max_iter=100, random_state=0).fit(rows[y == c]).cluster_centers_ for c in (1, 0)]
            )
            F = euclidean_distances(rows, centres)
            svm = CalibratedClassifierCV(SVC(kernel="precomputed"), ensemble=False).fit(F @ F.T, y)
            references.append((centres, F, svm))

    side_by_side(
        "LIFT against scikit-learn's KMeans and SVC",
        f"{dataset}, three labels",
        lambda: model.fit(X, Y),
        fit_reference,
        rounds=1,
    )
    # The clusterings are random, so the two agree in their Brier scores and not in each probability.
    expected = np.column_stack(
        [
            svm.predict_proba(euclidean_distances(X_test, centres) @ F.T)[:, 1]
            for centres, F, svm in references
        ]
    )
    errors = [
        ((scores - Y_test[:, labels]) ** 2).mean() for scores in (model.predict_proba(X_test), expected)
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.1)
