import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from benchmlml import make_algorithm
from benchmlml.kit import DivergenceError, SharedWork
from benchmlml.kit.linear import DesignMatrix
from benchmlml_baselines.single_view import ALGORITHMS, _instance_graph, _kernel_regression
from benchmlml_baselines.single_view._svm import fit_linear_svm, fit_platt_scaling
from benchmlml_baselines.single_view.glsfl_ldcm import encode_group_target
from tests.helpers.data import load_reference_input


def make_problem(n=60, d=8, density=1):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < density)
    return X, (X @ rng.normal(size=(d, 4)) + rng.normal(size=(n, 4)) > 0.5).astype(int)


@pytest.mark.parametrize("record", ALGORITHMS, ids=lambda record: record.name)
def test_sharing_work_over_a_grid_changes_no_score(record):
    X, Y = make_problem(n=30)
    shared, defaults = SharedWork(), make_algorithm(record.name).get_params()
    changes = [{name: 2 * value} for name, value in defaults.items() if value and value != "auto"]
    changes += [{"intercept": value} for value in (False, True) if "intercept" in defaults]
    for params in [{}, *changes]:
        together = make_algorithm(record.name, **params).fit(X, Y, shared=shared)
        alone = make_algorithm(record.name, **params).fit(X, Y)
        assert_allclose(together.decision_function(X), alone.decision_function(X), rtol=0, atol=1e-12)


@pytest.mark.parametrize("record", ALGORITHMS, ids=lambda record: record.name)
def test_every_parameter_is_checked_and_every_grid_value_passes(record):
    model = make_algorithm(record.name)
    for name in model.get_params().keys() - {"random_state", "label_groups", "device"}:
        with pytest.raises(ValueError, match=name):
            make_algorithm(record.name).set_params(**{name: -1}).fit(*make_problem())
    for name, values in record.grid.items():
        for value in values:
            model.set_params(**{name: value}).check_params()


@pytest.mark.parametrize("record", ALGORITHMS, ids=lambda record: record.name)
@pytest.mark.parametrize(("n", "d"), [(1, 3), (2, 1), (5, 40)])
@pytest.mark.parametrize("scale", [0, 1])
def test_tiny_and_empty_training_sets_give_finite_scores(record, n, d, scale):
    X, Y = make_problem(n, d)
    assert np.isfinite(make_algorithm(record.name).fit(scale * X, Y).decision_function(X)).all()


@pytest.mark.parametrize("name", ["lsf-ci", "clml"])
def test_the_instance_graph_gives_the_same_scores_formed_or_factored(name, monkeypatch):
    X, Y = make_problem(40, 400, 0.03)
    scores = []
    for cost, formed in [(0, False), (10**6, True)]:
        monkeypatch.setattr(_instance_graph, "_SCIPY_COST", cost)
        M, norm = _instance_graph.build_smoothness_matrix(DesignMatrix(X, ones=False), 3, duplicates=True)
        assert isinstance(M, np.ndarray) == formed
        assert norm == pytest.approx(np.linalg.norm(M @ np.eye(M.shape[0]), 2), rel=1e-12)
        scores.append(make_algorithm(name).fit(X, Y).decision_function(X))
    assert_allclose(*scores, rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("lsf-ci", {"alpha": 0.25, "beta": 2, "gamma": 0.1, "theta": 64}, "theta=64"),
        ("clml", {"beta": 1, "lambda1": 256, "lambda2": 512, "gamma": 0.1}, "lambda2=512"),
        ("llsf", {"alpha": 1e308}, "alpha=1e"),
    ],
)
def test_a_run_that_diverges_names_the_parameter(name, params, message):
    X, Y, _, _ = load_reference_input("emotions")
    with pytest.raises(DivergenceError, match=message):
        make_algorithm(name, **params).fit(X, Y)


def test_a_runaway_is_divergence_even_if_the_stopping_rule_ends_it():
    X, Y, _, _ = load_reference_input("birds")
    params = {"alpha": 256, "beta": 256, "gamma": 0.1, "theta": 512}
    with pytest.raises(DivergenceError, match="alpha=256"):
        make_algorithm("lsf-ci", **params).fit(X, Y)


def test_iterated_acml_reaches_the_minimum_of_its_objective():
    X, Y = make_problem()
    U, V = normalize(X), 1 - cdist(Y.T, Y.T, "cosine")
    expected = np.linalg.solve(np.kron(np.eye(4), U.T @ U) + 3 * np.kron(V, np.eye(8)), (Y.T @ U).ravel())
    model = make_algorithm("acml", alpha=3, beta=0, iterated=True, intercept=False).fit(X, Y)
    assert_allclose(model.coef_.ravel(), expected, atol=5e-3)


def test_group_targets_rank_binary_numbers_of_any_length():
    assert encode_group_target(np.array([[1, 0, 0], [0, 0, 1], [1, 1, 0], [1, 0, 0]])).tolist() == [
        0,
        1,
        0.5,
        0,
    ]
    wide = np.eye(70)[[69, 0, 8, 69]]
    wide[3, 0] = 1
    assert_allclose(encode_group_target(wide), [2 / 3, 0, 1 / 3, 1])
    assert encode_group_target(np.ones((2, 2))).tolist() == [0, 0]


def test_label_groups_must_cover_the_labels():
    with pytest.raises(ValueError, match="each of the 4 labels"):
        make_algorithm("glsfl-ldcm", label_groups=[0, 1]).fit(*make_problem())


@pytest.mark.parametrize(("scale", "cost"), [(1, 1), (0.1, 1), (10, 0.1)])
def test_the_svm_is_libsvms(scale, cost):
    X, Y = make_problem(200)
    F, y = scale * cdist(X, X[:6]), 2.0 * Y[:, 0] - 1
    w, b = fit_linear_svm(F, y, cost)
    expected = SVC(kernel="linear", C=cost, tol=1e-7).fit(F, y)

    def compute_objective(w, b):
        return w @ w / 2 + cost * np.maximum(1 - y * (F @ w + b), 0).sum()

    # LIBSVM keeps its kernel in single precision.
    assert_allclose(F @ w + b, expected.decision_function(F), atol=1e-2)
    assert compute_objective(w, b) <= compute_objective(expected.coef_[0], expected.intercept_[0]) * (
        1 + 1e-7
    )


def test_platt_scaling_is_logistic_regression_on_smoothed_targets():
    X, Y = make_problem(200)
    f, y = X[:, 0], Y[:, 0]
    targets = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / (202 - y.sum()))
    expected = LogisticRegression(alpha=1e-12, tol=1e-10).fit(
        np.r_[f, f][:, None], np.repeat([1, 0], 200), np.r_[targets, 1 - targets]
    )
    assert_allclose(
        fit_platt_scaling(f, 2 * y - 1), [expected.coef_.item(), expected.intercept_.item()], atol=1e-5
    )


@pytest.mark.parametrize("name", ["llsf", "lsf-ci", "clml", "acml", "ccsrmc"])
@pytest.mark.parametrize(("shift", "has_intercept"), [(0, True), (2, False)])
def test_only_centred_features_get_an_automatic_intercept(name, shift, has_intercept):
    X, Y = make_problem()
    actual = make_algorithm(name).fit(X + shift, Y)
    expected = make_algorithm(name, intercept=has_intercept).fit(X + shift, Y)
    assert actual.intercept_.any() == has_intercept
    assert_allclose(actual.decision_function(X), expected.decision_function(X), rtol=0, atol=1e-12)


@pytest.mark.parametrize("density", [1, 0.1])
@pytest.mark.parametrize(("sigma", "C", "converges"), [(40, 2, True), (3, 1e4, False)])
def test_the_kernel_solver_equals_a_direct_solution(density, sigma, C, converges, monkeypatch):
    monkeypatch.setattr(_kernel_regression, "_MIN_ITERATIVE_ROWS", 1)
    X, Y = make_problem(1200, 12, density)
    X, T, columns = X / (12 * density) ** 0.5, 2.0 * Y[:, :2] - 1, np.array([1, 4])
    base = cdist(X, X, "sqeuclidean")
    kernel = np.exp(-(base + cdist(X[:, columns], X[:, columns], "sqeuclidean")) / sigma)
    solver = _kernel_regression.KernelSolver(X, sigma, C)
    residual = (kernel + np.eye(len(X)) / C) @ solver.solve(T, columns, base) - T
    assert np.linalg.norm(residual) < 1e-8 * np.linalg.norm(T)
    assert solver._iterative == converges


def test_the_history_of_lsf_ci_ends_at_its_objective():
    X, Y = make_problem()
    model = make_algorithm("lsf-ci", alpha=0, theta=0, beta=0.1, intercept=False).fit(X, Y)
    expected = ((normalize(X) @ model.coef_.T - Y) ** 2).sum() / 2 + 0.1 * abs(model.coef_).sum()
    assert len(model.history_["objective"]) == model.n_iter_ > 1
    assert model.history_["objective"][-1] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["llsf", "lsf-ci"])
@pytest.mark.parametrize(("row_count", "expected"), [(61, 13), (400, 100)])
def test_a_small_training_set_gets_fewer_iterations(name, row_count, expected):
    X, Y = make_problem(row_count, 40)
    assert make_algorithm(name, tol=0).fit(X + 3, Y).n_iter_ == expected
