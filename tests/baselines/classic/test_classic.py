import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.ensemble import RandomForestClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multioutput import ClassifierChain
from sklearn.preprocessing import add_dummy_feature, normalize

from benchmlml import make_algorithm
from benchmlml.kit import SharedWork, dense
from benchmlml.kit.memory import LIMIT_VARIABLE
from benchmlml_baselines.classic import ALGORITHMS
from benchmlml_datasets.generated import generate_causal, generate_causal_sparse
from tests.baselines.classic.reference import compute_ml_knn_scores
from tests.helpers.data import compute_raw_scores, make_reference_split

NAMES = [algorithm.name for algorithm in ALGORITHMS]
TRANSFORMATIONS = ["binary-relevance", "classifier-chain", "label-powerset", "rakel"]
DENSE = make_reference_split(generate_causal(rows=250, labels=5))[:3]
SPARSE = make_reference_split(generate_causal_sparse(rows=250, labels=5))[:3]
both_formats = pytest.mark.parametrize(("X", "Y", "X_test"), [DENSE, SPARSE], ids=["dense", "sparse"])


def fit_and_score(name, X, Y, X_test, **params):
    return compute_raw_scores(make_algorithm(name, **params).fit(X, Y), X_test)


def make_logistic_regression():
    return LogisticRegression(alpha=0.1, max_iter=1000)


def test_prior_scores_frequencies_and_predicts_the_majority():
    model = make_algorithm("prior").fit(np.eye(4), [[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]])
    np.testing.assert_array_equal(compute_raw_scores(model, np.eye(4)[:2]), [[0.75, 0.5, 0]] * 2)
    np.testing.assert_array_equal(model.predict(np.eye(4)[:1]), [[1, 0, 0]])


@both_formats
def test_ridge_equals_scikit_learn(X, Y, X_test):
    U, U_test = (add_dummy_feature(normalize(dense(rows))) for rows in (X, X_test))
    expected = Ridge(0.3, fit_intercept=False).fit(U, Y).predict(U_test)
    np.testing.assert_allclose(fit_and_score("ridge", X, Y, X_test, alpha=0.3), expected, atol=1e-10)


@both_formats
def test_kernel_ridge_equals_scikit_learn(X, Y, X_test):
    U, mean = normalize(dense(X)), Y.mean(axis=0)
    peer = KernelRidge(alpha=1 / 4, kernel="rbf", gamma=1 / (3 * np.median(pdist(U, "sqeuclidean"))))
    expected = peer.fit(U, Y - mean).predict(normalize(dense(X_test))) + mean
    np.testing.assert_allclose(
        fit_and_score("kernel-ridge", X, Y, X_test, width=3, C=4), expected, atol=1e-10
    )


def test_kernel_ridge_learns_when_most_rows_point_the_same_way():
    X = np.vstack([np.outer(np.linspace(1, 2, 30), [0.3, 0.7]), [[1, 0], [1, 0.01], [1, 0.02]]])
    Y = (np.arange(33) >= 30)[:, None]
    model = make_algorithm("kernel-ridge").fit(X, Y)
    np.testing.assert_array_equal(model.predict([[1, 0.015], [0.3, 0.71]]), [[1], [0]])


@pytest.mark.parametrize(("k", "smoothing", "normalise"), [(10, 1, False), (1, 0.5, False), (17, 2, True)])
def test_ml_knn_equals_a_reference_implementation(k, smoothing, normalise):
    X, Y, X_test = DENSE
    prepare = normalize if normalise else np.asarray
    np.testing.assert_allclose(
        fit_and_score("ml-knn", X, Y, X_test, k=k, smoothing=smoothing, normalise=normalise),
        compute_ml_knn_scores(prepare(X), Y, prepare(X_test), k, smoothing),
    )


def test_in_ml_knn_a_row_is_not_its_own_neighbour():
    rng = np.random.default_rng(0)
    X, Y = rng.random((3000, 3)), rng.random((3000, 2)) < 0.5
    np.testing.assert_allclose(fit_and_score("ml-knn", X, Y, X, k=1), 0.5, atol=0.05)


def test_the_forest_scores_like_a_forest_of_classification_trees():
    X, Y, X_test = DENSE
    # Large leaves avoid equally good splits, between which rounding would decide.
    params = {"n_estimators": 20, "min_samples_leaf": 20, "random_state": 0}
    expected = np.array(RandomForestClassifier(**params).fit(X, Y).predict_proba(X_test))[:, :, 1].T
    np.testing.assert_allclose(fit_and_score("random-forest", X, Y, X_test, **params), expected)


def test_the_forest_takes_sparse_rows_with_64_bit_indices():
    X, Y, X_test = SPARSE
    wide = [
        sparse.csr_array((A.data, A.indices.astype(np.int64), A.indptr.astype(np.int64)), A.shape)
        for A in (X, X_test)
    ]
    np.testing.assert_array_equal(
        fit_and_score("random-forest", wide[0], Y, wide[1], n_estimators=5),
        fit_and_score("random-forest", dense(X), Y, dense(X_test), n_estimators=5),
    )


@both_formats
def test_binary_relevance_equals_a_loop_over_labels(X, Y, X_test):
    expected = [
        make_logistic_regression().fit(normalize(X), y).predict_proba(normalize(X_test))[:, 1] for y in Y.T
    ]
    np.testing.assert_allclose(
        fit_and_score("binary-relevance", X, Y, X_test), np.transpose(expected), atol=1e-6
    )


@both_formats
def test_the_chain_with_hard_predictions_equals_scikit_learn(X, Y, X_test):
    peer = ClassifierChain(make_logistic_regression(), order="random", random_state=3).fit(normalize(X), Y)
    assert (peer.order_ != np.arange(5)).any()
    expected = peer.predict_proba(normalize(X_test))
    np.testing.assert_allclose(
        fit_and_score("classifier-chain", X, Y, X_test, random_state=3, propagate="predictions"),
        expected,
        atol=1e-6,
    )


@both_formats
def test_label_powerset_predicts_the_most_probable_set(X, Y, X_test):
    sets, classes = np.unique(Y, axis=0, return_inverse=True)
    peer, model = (
        make_logistic_regression().fit(normalize(X), classes),
        make_algorithm("label-powerset").fit(X, Y),
    )
    best = sets[peer.predict(normalize(X_test))]
    np.testing.assert_array_equal(model.predict(X_test), best)
    marginals = peer.predict_proba(normalize(X_test)) @ sets
    np.testing.assert_allclose(compute_raw_scores(model, X_test), marginals, atol=1e-5)


def test_rakel_runs_from_binary_relevance_to_label_powerset():
    separate = fit_and_score("binary-relevance", *DENSE)
    np.testing.assert_allclose(fit_and_score("rakel", *DENSE, k=1), separate, atol=1e-5)
    np.testing.assert_allclose(
        fit_and_score("rakel", *DENSE, k=9), fit_and_score("label-powerset", *DENSE), atol=1e-5
    )
    assert not np.allclose(
        fit_and_score("rakel", *DENSE, k=2), fit_and_score("rakel", *DENSE, k=2, random_state=1)
    )


@pytest.mark.parametrize("name", TRANSFORMATIONS)
@pytest.mark.parametrize("seed", range(3))
def test_columns_keep_their_order_around_constant_labels(name, seed):
    bits = np.random.default_rng(seed).integers(2, size=(200, 4))
    X, Y = 2 * bits - 1, np.insert(bits, [0, 2], [1, 0], axis=1)
    model = make_algorithm(name)
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    np.testing.assert_array_equal(model.fit(X, Y).predict(X), Y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_one_training_row_is_enough(name):
    model = make_algorithm(name).fit([[2.0]], [[1, 0]])
    np.testing.assert_array_equal(model.predict([[2.0]]), [[1, 0]])


@pytest.mark.parametrize("algorithm", [a for a in ALGORITHMS if a.grid], ids=lambda a: a.name)
def test_shared_work_never_changes_a_result(algorithm):
    (X, Y, X_test), shared = DENSE, SharedWork()
    small = {"n_estimators": 3} if algorithm.name == "random-forest" else {}
    for end in (0, -1):
        model = make_algorithm(algorithm.name, **small, **{key: v[end] for key, v in algorithm.grid.items()})
        alone = model.fit(X, Y).decision_function(X_test)
        np.testing.assert_array_equal(model.fit(X, Y, shared).decision_function(X_test), alone)


@pytest.mark.parametrize("name", ["kernel-ridge", "random-forest", "label-powerset"])
def test_a_model_too_large_for_memory_is_rejected_at_once(name, monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, "1")
    data = generate_causal(rows=3000, labels=60)
    with pytest.raises(MemoryError, match="GB are needed"):
        make_algorithm(name).fit(data.X, data.Y)


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("ridge", "alpha", 0),
        ("kernel-ridge", "width", 0),
        ("kernel-ridge", "C", -1),
        ("ml-knn", "k", 0),
        ("ml-knn", "smoothing", 0),
        ("ml-knn", "normalise", "no"),
        ("random-forest", "max_features", "half"),
        ("random-forest", "n_estimators", 0),
        ("binary-relevance", "C", 0),
        ("classifier-chain", "propagate", "labels"),
        ("rakel", "k", 1.5),
    ],
)
def test_a_bad_parameter_is_named(name, parameter, value):
    with pytest.raises(ValueError, match=parameter):
        make_algorithm(name, **{parameter: value}).fit(*DENSE[:2])


def test_the_chain_propagates_probabilities_by_default():
    X, Y, X_test = DENSE
    peer = ClassifierChain(make_logistic_regression(), order="random", random_state=3).fit(normalize(X), Y)
    inputs = normalize(X_test)
    for link in peer.estimators_:
        inputs = np.column_stack([inputs, link.predict_proba(inputs)[:, 1]])
    actual = make_algorithm("classifier-chain", random_state=3).fit(X, Y).predict_proba(X_test)
    np.testing.assert_allclose(actual[:, peer.order_], inputs[:, X.shape[1] :], atol=1e-6)


def test_prior_counts_only_observed_labels():
    Y, label_mask = [[1, 1, 1], [1, 0, 1], [0, 1, 1]], [[1, 1, 0], [0, 1, 0], [1, 1, 0]]
    model = make_algorithm("prior").fit(np.eye(3), Y, label_mask=label_mask)
    np.testing.assert_allclose(model.predict_proba(np.eye(3)[:1]), [[1 / 2, 2 / 3, 0]])
