"""Each learner's leave-one-out scores against explicit refits, and the imputations against formulas."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from benchmlml.kit.leave_one_out import Embedding, RadialRidge
from benchmlml_kernel_stack import imputation
from benchmlml_kernel_stack.count_learners import LabelSetLearner, RuleLearner
from benchmlml_kernel_stack.representations import ViewRows, ViewStatistics
from benchmlml_kernel_stack.targets import Targets, impute_labels

RNG = np.random.default_rng(0)
X = RNG.random((30, 5))
Y = X[:, :3] + 0.2 * RNG.normal(size=(30, 3)) > 0.6
ALL_OBSERVED = np.ones(Y.shape, bool)
LABEL_MASK = RNG.random(Y.shape) < 0.7
FREQUENCIES = Y.mean(axis=0)


def test_kernel_scores_equal_refits_that_are_centred_on_the_other_rows():
    targets = Targets.from_labels(Y.astype(np.float32), ALL_OBSERVED)
    (fit,) = targets.fit_regressions(Embedding(X), [RadialRidge(2, 0.3)], None, None)
    for row, others in enumerate(~np.eye(30, dtype=bool)):
        model = KernelRidge(0.3, kernel="rbf", gamma=2).fit(X[others], Y[others] - Y[others].mean(axis=0))
        assert_allclose(fit.predictions[row], model.predict(X[[row]])[0], atol=1e-5)


def test_rule_scores_equal_counts_over_the_other_rows():
    indicators, positives = X > 0.5, Y & LABEL_MASK
    f = positives.sum(axis=0) / LABEL_MASK.sum(axis=0)
    _, scores = RuleLearner.fit_leave_one_out(
        sparse.csr_array(indicators, dtype=np.float32), positives, LABEL_MASK, f
    )
    for row, label in np.argwhere(LABEL_MASK):
        others = LABEL_MASK[:, label] & (np.arange(30) != row)
        y, conditions = Y[others, label], indicators[others][:, indicators[row]]
        rates = np.array([(y[holds].sum() + 3 * y.mean()) / (holds.sum() + 3) for holds in conditions.T])
        assert_allclose(scores[row, label], f[label] + np.linalg.norm((rates - y.mean()).clip(0)), atol=1e-5)


def test_label_set_scores_equal_those_of_a_learner_without_the_row():
    scores = LabelSetLearner(Y, ALL_OBSERVED, FREQUENCIES).compute_scores(X[:, :3], np.arange(30))
    for row, others in enumerate(~np.eye(30, dtype=bool)):
        learner = LabelSetLearner(Y[others], ALL_OBSERVED[others], FREQUENCIES)
        assert_allclose(scores[row], learner.compute_scores(X[[row], :3])[0], atol=1e-5)


def test_a_hidden_label_gets_its_ridge_regression_on_the_other_labels():
    deviations = (Y - FREQUENCIES) * LABEL_MASK
    T = deviations / LABEL_MASK.mean()
    regression = Ridge(40, fit_intercept=False).fit(T[:, 1:], T[:, 0]).predict(T[:, 1:])
    expected = np.where(LABEL_MASK[:, 0], deviations[:, 0], regression)
    assert_allclose(impute_labels(deviations, LABEL_MASK)[:, 0], expected, atol=1e-6)


def test_imputation_keeps_sparse_views_sparse_and_the_distances_of_complete_rows(monkeypatch):
    monkeypatch.setattr(imputation, "_MAX_VIEW_COMPONENTS", 2)
    view_mask = np.arange(30)[:, None] != [28, 29]
    views = [sparse.csr_array(X[:, :4] * view_mask[:, :1]), X[:, 4:] * view_mask[:, 1:]]
    rows = imputation.ViewImputer.from_views(views, view_mask, 0).embed_views(views, view_mask)
    assert sparse.issparse(rows.matrix)
    distances = pdist(rows.matrix[:28].toarray(), "sqeuclidean") - pdist(rows.projection[:28], "sqeuclidean")
    assert_allclose(distances, pdist(X[:28], "sqeuclidean"), atol=1e-12)


def test_threshold_indicators_approximate_the_l1_distance_between_ranks():
    values = np.exp(np.arange(64.0))[:, None]
    indicators = ViewRows(values, ViewStatistics.from_rows(values)).compute_representation("absolute")
    ranks = np.arange(64)[:, None] / 64
    assert_allclose(
        cdist(indicators, indicators, "sqeuclidean"), cdist(ranks, ranks, "cityblock"), atol=1 / 8
    )
