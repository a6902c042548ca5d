"""Fit and prediction of the multi-view methods, against their products and factorisations timed bare.

A bare run has one BLAS or LAPACK call for each product or factorisation of the cheapest known form,
on operands that are ready in their fastest layout. Checks of the input, scaling, exponentials,
entrywise updates, thresholds and the codes of new rows count on our side only.
"""

from unittest import mock

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import blas, lapack
from sklearn.metrics import label_ranking_average_precision_score

import benchmlml
from benchmlml.kit import dense, split_views
from benchmlml.kit.backends import Backend
from benchmlml_baselines.multi_view import _label_mixing
from tests.helpers.data import load_real_dataset, make_reference_split, scale_split

RNG = np.random.default_rng(0)


class BareCalls:
    """A list of calls, each with the number of times that it is needed."""

    def __init__(self):
        self.calls = []

    def __call__(self):
        for times, call in self.calls:
            for _ in range(times):
                call()

    def add_product(self, rows, inner, columns, times=1):
        A, B = RNG.random((min(rows, columns), inner)), RNG.random((inner, max(rows, columns)))
        self.calls.append((times, lambda: A @ B))

    def add_gram(self, size, inner, times=1):
        A = RNG.random((inner, size)).T
        self.calls.append((times, lambda: blas.dsyrk(1, A)))

    def add_feature_product(self, X, columns, times=1):
        """X, or its transpose, times a matrix: BLAS for its well-is_dense columns and CSR for the rest."""
        is_dense = compute_densities(X) > 0.08
        self.add_product(X.shape[0], is_dense.sum(), columns, times)
        if not is_dense.all():
            rest, W = sparse.csr_array(X[:, ~is_dense]), RNG.random(((~is_dense).sum(), columns))
            self.calls.append((times, lambda: rest @ W))

    def add_cholesky(self, size, columns, times=1, solves=None, inverses=0):
        A, B = make_positive_definite(size), RNG.random((columns, size)).T
        # In index, as the product does it. The factor of this matrix is again positive definite.
        self.calls.append((times, lambda: lapack.dpotrf(A, lower=True, overwrite_a=True, clean=False)))
        self.calls.append((solves or times, lambda: lapack.dpotrs(A, B, lower=True)))
        self.calls.append((inverses, lambda: lapack.dpotri(A, lower=True, overwrite_c=True)))

    def add_decomposition(self, decompose, size, times):
        A = RNG.random((size, size))
        self.calls.append((times, lambda: decompose(A)))


def compute_densities(X):
    return (dense(X) != 0).mean(axis=0)


def make_positive_definite(size):
    A = RNG.random((size, size)).T / size**2
    A[np.diag_indices(size)] += 1
    return A


def add_ridge_calls(bare, views, q):
    for view in views:
        used = np.count_nonzero(compute_densities(view))
        bare.add_gram(*sorted([view.shape[0], used]))
        bare.add_cholesky(min(view.shape[0], used), q)
        bare.add_feature_product(view, q)


def add_vlsf_calls(bare, model, X, views, q, X_test, counts):
    (n, d), steps = X.shape, model.n_iter_
    add_ridge_calls(bare, views, q)
    if d < n:
        for v, view in enumerate(views):
            bare.add_product(view.shape[1], n, sum(other.shape[1] for other in views[:v]))
        bare.add_product(d, d, q, steps)
    else:
        bare.add_feature_product(X, q, 2 * steps)
    bare.add_product(np.count_nonzero(compute_densities(X)), q, q, steps)
    bare.add_feature_product(X, q)
    bare.add_feature_product(X_test, q)


def add_kernel_calls(bare, n, width, q, n_test):
    bare.add_gram(n, width)
    bare.add_product(n_test, width, n)
    bare.add_product(n_test, n, q)


def add_cdmm_calls(bare, model, X, views, q, X_test, counts):
    n, h = X.shape[0], len(views)
    for view in views:
        add_kernel_calls(bare, n, np.count_nonzero(compute_densities(view) > 0.2), q, X_test.shape[0])
    # A view takes either a few solves, each with a product, or one solve and the inverse of another matrix.
    bare.add_cholesky(n, q, h + counts["inverses"], counts["solves"], counts["inverses"])
    bare.add_product(n, n, q, counts["solves"] + counts["inverses"])


def add_tm3l_calls(bare, model, X, views, q, X_test, counts):
    (n, d), r, steps = X.shape, model.encoder_.shape[1], model.iterations
    if d < n:
        bare.add_gram(d, n)
        bare.add_product(d, d, r, steps)
    else:
        bare.add_feature_product(X, r, 2 * steps)
    bare.add_product(d, r, r, 3 * steps)
    bare.add_gram(r, d, steps)
    bare.add_cholesky(r, r, steps * (len(views) + 1))
    bare.add_decomposition(np.linalg.eigvalsh, r, steps * len(views))
    bare.add_feature_product(X, r, 2)
    bare.add_feature_product(X_test, r)
    add_kernel_calls(bare, n, r, q, X_test.shape[0])
    bare.add_cholesky(n, q)


def add_factorisation_calls(bare, model, X, X_test):
    (n, d), k, steps = X.shape, model.basis_.shape[1], model.n_iter_
    bare.add_feature_product(X, k, 2 * steps)
    bare.add_product(n + d, k, k, steps)
    bare.add_gram(k, n + d, steps)
    bare.add_feature_product(X_test, k)
    return k, steps


def add_imvwl_calls(bare, model, X, views, q, X_test, counts):
    k, steps = add_factorisation_calls(bare, model, X, X_test)
    bare.add_feature_product(counts["Y"], k, 2 * steps)
    bare.add_product(k, q, q, 4 * steps)
    bare.add_decomposition(lapack.dgesdd, min(k, q), counts["shrinkages"])
    bare.add_product(*[min(k, q)] * 3, 3 * counts["shrinkages"])
    bare.add_decomposition(lambda A: lapack.dgesdd(A, compute_uv=False), q, steps)


def add_icm2l_calls(bare, model, X, views, q, X_test, counts):
    k, steps = add_factorisation_calls(bare, model, X, X_test)
    add_ridge_calls(bare, views, q)
    bare.add_feature_product(counts["Y"], q, steps)
    bare.add_feature_product(counts["Y"], k, steps)
    bare.add_product(X.shape[0], q, k, 4 * steps)
    bare.add_product(q, q, q, steps)


CALL_BUILDERS = {
    "vlsf": add_vlsf_calls,
    "cdmm": add_cdmm_calls,
    "tm3l": add_tm3l_calls,
    "imvwl": add_imvwl_calls,
    "icm2l": add_icm2l_calls,
}


@pytest.mark.parametrize("name", CALL_BUILDERS)
@pytest.mark.parametrize(("dataset", "rounds"), [("yeast-mv", 5), ("corel5k-4v", 1)])
def test_against_the_bare_products(side_by_side, name, dataset, rounds):
    data = load_real_dataset(dataset)
    X, Y, X_test, Y_test = make_reference_split(data)
    X, X_test = scale_split(X, X_test, data.views, "auto")
    model, bare = benchmlml.make_algorithm(name, views=data.views), BareCalls()

    def run_and_count():
        """The warm-up, which also finds how many steps the inner solvers take."""
        with (
            mock.patch.object(
                _label_mixing, "_shrink_singular_values", wraps=_label_mixing._shrink_singular_values
            ) as shrink,
            mock.patch.object(Backend, "invert_symmetric", wraps=Backend().invert_symmetric) as invert,
            mock.patch.object(Backend, "multiply_symmetric", wraps=Backend().multiply_symmetric) as multiply,
        ):
            model.fit(X, Y).predict(X_test)
        counts = {
            "Y": Y.astype(float),
            "shrinkages": shrink.call_count,
            "inverses": invert.call_count,
            "solves": multiply.call_count - invert.call_count - len(data.views),
        }
        CALL_BUILDERS[name](bare, model, X, split_views(X, data.views), Y.shape[1], X_test, counts)

    def fit_and_predict():
        model.fit(X, Y).predict(X_test) if bare.calls else run_and_count()

    side_by_side(
        "Multi-view methods", f"{name} on {dataset}", fit_and_predict, bare, at_most=2, rounds=rounds
    )
    # Bare products have no result to compare with, so check that the timed fit has learned.
    prior = np.tile(Y.mean(axis=0), (len(Y_test), 1))
    precisions = [
        label_ranking_average_precision_score(Y_test, S) for S in (model.decision_function(X_test), prior)
    ]
    assert precisions[0] > precisions[1] - 0.01
