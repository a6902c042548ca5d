import numpy as np
import pytest

import benchmlml
from benchmlml.kit import SharedWork
from benchmlml.kit.coupled_lasso import CoupledLasso
from benchmlml.kit.labels import column_cosine
from benchmlml.kit.linear import DesignMatrix, LeastSquares
from benchmlml_cnsf import graphs
from benchmlml_cnsf.model import CNSF, CSF, NSF, InterClassCNSF, compute_step_constant
from benchmlml_datasets.generated import generate_causal, generate_causal_sparse
from tests.cnsf.reference import ReferenceCNSF, build_design
from tests.helpers.data import (
    compute_raw_scores,
    load_real_dataset,
    load_reference_input,
    load_reference_scores,
    make_reference_split,
)


@pytest.fixture(scope="module")
def split():
    return make_reference_split(generate_causal(rows=300, labels=6))


@pytest.mark.parametrize(("name", "threshold"), [("cnsf", 0), ("csf", 0.5), ("nsf", 0), ("cnsf-ic", 0)])
def test_matches_the_reference_scores(name, threshold):
    X, Y, X_test, _ = load_reference_input("birds")
    model, expected = benchmlml.make_algorithm(name).fit(X, Y), load_reference_scores(f"{name}-birds")
    np.testing.assert_allclose(compute_raw_scores(model, X_test), expected, rtol=0, atol=1e-8)
    np.testing.assert_array_equal(model.predict(X_test), expected > threshold)


def test_the_solver_reproduces_the_authors_program_from_its_coupling():
    X, Y, X_test, _ = load_reference_input("birds")
    P = np.where(Y == 1, 1 + Y.mean(axis=0), Y.mean(axis=0) - 1)
    D = -load_reference_scores("cnsf-birds-dag") * (1 - column_cosine(P))
    design = DesignMatrix(X, ones=True)
    problem, L = LeastSquares(design, P), compute_step_constant(design.gram.norm, np.linalg.norm(D, 2), 1e-3)
    W = CoupledLasso(problem, D, 2e-3, 1e-3, problem.ridge(100), L, max_iter=100).solve().result
    scores = build_design(X_test)[:, np.append(design.used, True)] @ W
    np.testing.assert_allclose(scores, load_reference_scores("cnsf-birds-released"), rtol=0, atol=1e-8)


@pytest.mark.parametrize("generate", [generate_causal, generate_causal_sparse])
@pytest.mark.parametrize(("alpha", "beta"), [(0.1, 1e-10), (1e-10, 1), (1e4, 0.01)])
def test_matches_a_reference_implementation(generate, alpha, beta):
    X, Y, X_test, _ = make_reference_split(generate(rows=250, labels=6))
    actual, reference = CNSF(alpha, beta).fit(X, Y), ReferenceCNSF(alpha, beta).fit(X, Y)
    np.testing.assert_allclose(
        actual.decision_function(X_test), reference.decision_function(X_test), atol=1e-10
    )
    np.testing.assert_allclose(actual.coef_, reference.weights_[:-1].T, atol=1e-10)
    np.testing.assert_allclose(actual.intercept_, reference.weights_[-1], atol=1e-10)


def test_many_steps_at_a_large_alpha_stay_bounded():
    X, Y, _, _ = load_reference_input("birds")
    assert np.abs(CNSF(alpha=0.1, max_iter=1500).fit(X, Y).coef_).max() < 100


@pytest.mark.parametrize(
    ("name", "expected"),
    [("cnsf", 0.757), ("csf", 0.765), ("nsf", 0.757), ("cnsf-ic", 0.766), ("kernel-ridge", 0.782)],
)
def test_five_folds_of_birds_give_the_known_average_precision(name, expected):
    data, values = load_real_dataset("birds-20"), []
    for fold in range(5):
        test = np.arange(len(data.Y)) % 5 == fold
        scores = (
            benchmlml.make_algorithm(name).fit(data.X[~test], data.Y[~test]).decision_function(data.X[test])
        )
        values.append(benchmlml.score(data.Y[test], scores, scores > 0)["average_precision"])
    assert np.mean(values) == pytest.approx(expected, abs=0.0005)


def test_a_given_graph_counts_whatever_its_directions(split):
    X, Y, _, _ = split
    learned = CNSF(alpha=5).fit(X, Y)
    one_way = np.triu(learned.skeleton_)
    given = CNSF(alpha=5, structure=one_way.tolist()).fit(X, Y)
    np.testing.assert_array_equal(given.coef_, learned.coef_)
    np.testing.assert_array_equal(given.causal_graph_, one_way)
    empty = CNSF(alpha=5, structure=np.zeros((6, 6))).fit(X, Y)
    np.testing.assert_array_equal(empty.coef_, CNSF(alpha=0).fit(X, Y).coef_)
    assert np.abs(empty.coef_ - learned.coef_).max() > 0.01


def test_shared_work_never_changes_a_result(split):
    X, Y, _, _ = split
    shared = SharedWork()
    models = [estimator_class(alpha=1) for estimator_class in (CNSF, CSF, NSF, InterClassCNSF)]
    changes = {"beta": 1, "gamma": 1, "significance": 0.9, "max_depth": 0, "test": "chi2", "max_tests": 1}
    models += [CNSF(alpha=1, **{name: value}) for name, value in changes.items()]
    models += [CNSF(alpha=1, structure=np.eye(6, k=k)) for k in (1, 2)]
    for model in models:
        np.testing.assert_array_equal(model.fit(X, Y, shared).coef_, model.fit(X, Y).coef_)


def test_a_grid_learns_the_graph_once(split, monkeypatch):
    X, Y, _, _ = split
    searches, search, shared = [], graphs.PCGraph.__init__, SharedWork()
    monkeypatch.setattr(graphs.PCGraph, "__init__", lambda *args: searches.append(search(*args)))
    for alpha in (0.1, 0.01, 0.001):
        CNSF(alpha).fit(X, Y, shared)
    assert len(searches) == 1


def test_the_model_says_when_its_graph_is_approximate(split):
    X, Y, _, _ = split
    assert not CNSF().fit(X, Y).approximate_
    assert CNSF(max_tests=1).fit(X, Y).approximate_


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("alpha", -1),
        ("beta", np.nan),
        ("gamma", 0),
        ("max_iter", 1.5),
        ("significance", 0),
        ("max_depth", 50),
        ("max_tests", 0),
        ("test", "fisher"),
        ("structure", "lingam"),
        ("structure", [[0, 1], [0]]),
        ("structure", [[0, 1], [0, 0]]),
        ("structure", np.eye(6)),
        ("structure", np.eye(6, k=1) / 2),
    ],
)
def test_a_bad_parameter_is_named(split, name, value):
    with pytest.raises(ValueError, match=name):
        CNSF(**{name: value}).fit(*split[:2])
