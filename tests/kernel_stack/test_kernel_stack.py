"""The behaviour of the whole estimator, on generated data whose true probabilities are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import log_loss, roc_auc_score

from benchmlml_kernel_stack.model import KernelStack


def make_logistic_data(row_count, seed=0):
    """Return six features, four labels and their true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 6))
    probabilities = expit(
        np.c_[2 * X[:, 0], X[:, 1] - X[:, 2] - 1, 2 * X[:, 3] ** 2 - 3, X[:, 0] + X[:, 4] - 2]
    )
    return X, rng.random(probabilities.shape) < probabilities, probabilities


def make_redundant_views(row_count):
    """Return three views that are noisy linear images of the same features, the labels and a view mask."""
    latent, Y, _ = make_logistic_data(row_count)
    rng = np.random.default_rng(1)
    X = latent @ rng.normal(size=(6, 30)) + 0.1 * rng.normal(size=(row_count, 30))
    view_mask = rng.random((row_count, 3)) < 0.3
    view_mask[np.arange(row_count), rng.integers(3, size=row_count)] = True
    return X, Y, view_mask


def compute_loss(Y, probabilities):
    return log_loss(Y.ravel(), probabilities.ravel())


X, Y, _ = make_logistic_data(150)
X_TEST, Y_TEST, TRUE_PROBABILITIES = make_logistic_data(600, seed=1)
VIEWS = (10, 10, 10)


@pytest.fixture(scope="module")
def expected_probabilities():
    return KernelStack().fit(X, Y).predict_proba(X_TEST)


@pytest.mark.parametrize("parameters", [{}, {"max_exact_rows": 0, "landmark_count": 100}])
def test_probabilities_are_calibrated_and_close_to_the_true_ones(parameters):
    model = KernelStack(**parameters).fit(*make_logistic_data(700)[:2])
    probabilities = model.predict_proba(X_TEST)
    assert model.uses_landmarks_ == bool(parameters)
    assert np.abs(probabilities - TRUE_PROBABILITIES).mean() < 0.07
    bins = np.digitize(probabilities, [0.1, 0.3, 0.5, 0.7, 0.9])
    for index in range(6):
        assert abs(np.mean((probabilities - TRUE_PROBABILITIES)[bins == index])) < 0.06
    assert_array_equal(model.predict(X_TEST), probabilities > 0.5)


@pytest.mark.parametrize("factor", [1e-9, 1e9, 1e-300, 1e300])
def test_the_scale_of_the_features_has_no_effect(factor, expected_probabilities):
    probabilities = KernelStack().fit(X * factor, Y).predict_proba(X_TEST * factor)
    assert_allclose(probabilities, expected_probabilities, atol=0.02)


def test_copies_of_the_training_rows_do_not_change_the_predictions_of_new_rows(expected_probabilities):
    model = KernelStack().fit(np.repeat(X, 3, axis=0), np.repeat(Y, 3, axis=0))
    assert_array_equal(model.predict_proba(X_TEST), expected_probabilities)
    assert_allclose(model.predict_proba(X), Y, atol=0.01)


@pytest.mark.parametrize(("row_count", "feature_count"), [(40, 1), (40, 200), (200, 10)])
def test_noise_gives_about_the_loss_of_the_label_frequencies(row_count, feature_count):
    excess_losses = []
    for rng in map(np.random.default_rng, range(5)):  # One sample of 40 rows can hold a spurious pattern.
        noise, labels = (
            rng.normal(size=(row_count + 500, feature_count)),
            rng.random((row_count + 500, 4)) < 0.3,
        )
        model = KernelStack().fit(np.tile(noise[500:], (3, 1)), np.tile(labels[500:], (3, 1)))
        frequency_loss = compute_loss(labels[:500], np.tile(labels[500:].mean(axis=0), (500, 1)))
        excess_losses.append(compute_loss(labels[:500], model.predict_proba(noise[:500])) - frequency_loss)
    assert np.mean(excess_losses) < 0.1  # Copies that predict each other cost about 0.7.


def test_repeats_of_discrete_rows_give_their_label_frequencies():
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(2000, 3))
    probabilities = np.c_[np.where(bits[:, 0] != bits[:, 1], 0.9, 0.1), 0.2 + 0.5 * bits[:, 2]]
    model = KernelStack().fit(bits, rng.random(probabilities.shape) < probabilities)
    assert_allclose(model.predict_proba(bits), probabilities, atol=0.08)


@pytest.mark.parametrize("row_count", [1, 2, 3, 8])
def test_tiny_training_sets_give_probabilities_strictly_between_0_and_1(row_count):
    probabilities = KernelStack(views=(2, 4)).fit(X[:row_count], Y[:row_count]).predict_proba(X_TEST)
    assert 0.001 < probabilities.min() <= probabilities.max() < 0.999


def test_constant_features_give_the_label_frequencies():
    probabilities = KernelStack().fit(np.ones_like(X), Y).predict_proba(X_TEST[:1])
    assert_allclose(probabilities[0], Y.mean(axis=0), atol=0.005)


def test_outlying_new_values_give_finite_probabilities():
    model = KernelStack().fit(X * 1e-200, Y)
    assert np.isfinite(model.predict_proba(np.array([[1e300] * 6, [-1e300] * 6, [0] * 6]))).all()


def test_keywords_in_wide_tf_idf_text_are_learned_without_dense_storage():
    rng = np.random.default_rng(0)
    labels = rng.random((400, 3)) < 0.3
    documents = [
        " ".join(
            [
                *(f"w{index}" for index in rng.integers(3000, size=20)),
                *(f"key{j}" for j in np.flatnonzero(row)),
            ]
        )
        for row in labels
    ]
    text = sparse.csr_array(TfidfVectorizer().fit_transform(documents))
    # A million columns would take 2.4 GB as a dense matrix.
    text = sparse.csr_array((text.data, text.indices, text.indptr), (400, 10**6))
    model = KernelStack().fit(text[:300], labels[:300])
    assert np.mean(model.predict(text[300:]) == labels[300:]) > 0.99


def test_a_noise_view_and_a_constant_view_get_little_weight():
    noise = np.random.default_rng(2).normal(size=(150, 20))
    model = KernelStack(views=(20, 1, 6)).fit(np.c_[noise, np.ones(150), X], Y)
    assert model.view_weights_[1] == 0
    assert model.view_weights_[2] > 0.75
    contributions = model.learner_contributions_
    assert [name for name in contributions if name.startswith("view")] == ["view 0", "view 2"]
    assert sum(contributions.values()) == pytest.approx(1)


@pytest.mark.parametrize("is_training_complete", [False, True])
def test_missing_views_are_recovered_from_redundant_ones(is_training_complete):
    features, labels, view_mask = make_redundant_views(700)
    hidden = np.where(np.repeat(view_mask, 10, axis=1), features, 1e6)
    complete = KernelStack(views=VIEWS).fit(features[:400], labels[:400])
    model = complete
    if not is_training_complete:
        model = KernelStack(views=VIEWS).fit(hidden[:400], labels[:400], view_mask=view_mask[:400])
    auc = roc_auc_score(labels[400:], model.predict_proba(hidden[400:], view_mask=view_mask[400:]))
    assert auc > roc_auc_score(labels[400:], complete.predict_proba(features[400:])) - 0.03


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("parameters", [{}, {"max_exact_rows": 0, "landmark_count": 5}])
def test_a_row_with_missing_views_has_the_same_probabilities_alone(convert, parameters):
    features, labels, view_mask = make_redundant_views(100)
    features[:, :10] *= features[:, :10] > 2
    features, view_mask[80] = convert(features), False
    model = KernelStack(views=VIEWS, **parameters).fit(features[:80], labels[:80], view_mask=view_mask[:80])
    together = model.predict_proba(features[80:], view_mask=view_mask[80:])
    for row in range(80, 86):
        alone = model.predict_proba(features[[row]], view_mask=view_mask[[row]])
        assert_allclose(alone[0], together[row - 80], atol=1e-6)


def test_hidden_labels_do_not_lower_the_probabilities():
    features, labels, _ = make_logistic_data(600)
    label_mask = np.random.default_rng(3).random(labels.shape) < 0.5
    label_mask[:, 3] = False
    probabilities = KernelStack().fit(features, labels, label_mask=label_mask).predict_proba(X_TEST)
    assert_allclose(probabilities.mean(axis=0)[:3], TRUE_PROBABILITIES.mean(axis=0)[:3], atol=0.06)
    assert np.ptp(probabilities[:, 3]) == 0


@pytest.mark.parametrize("parameters", [{"landmark_count": 0}, {"max_exact_rows": 1.5}, {"views": (2, 2)}])
def test_an_invalid_parameter_is_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        KernelStack(**parameters).fit(X, Y)
