import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import label_ranking_average_precision_score
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from skmultilearn.problem_transform import BinaryRelevance, LabelPowerset

import benchmlml
from tests.helpers.data import load_real_dataset, make_reference_split
from tests.helpers.tasks import compute_task_metric, run_task

IS_TEST = np.arange(80) % 5 == 0


def make_dataset(label_count=3, container=np.asarray, has_constant_labels=False):
    random = np.random.default_rng(0)
    Y = (random.random((80, label_count)) < 0.4).astype(np.int32)
    X = np.hstack([Y, 1 - Y]) * 0.8 + 0.2 * random.random((80, 2 * label_count))
    if has_constant_labels:
        Y = np.column_stack([np.zeros(80), Y, np.ones(80)])
    return benchmlml.Dataset(container(X), Y)


@pytest.mark.parametrize(
    "estimator",
    [
        ExtraTreesClassifier(20, random_state=0),
        OneVsRestClassifier(LogisticRegression()),
        MultiOutputClassifier(GaussianNB()),
    ],
    ids=repr,
)
@pytest.mark.parametrize("label_count", [1, 3])
@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_multi_label_classifiers_predict_as_they_do_directly(estimator, label_count):
    data = make_dataset(label_count)
    output = run_task(estimator, make_dataset(label_count, sparse.csr_array))
    direct = clone(estimator).fit(data.X[~IS_TEST], data.Y[~IS_TEST])
    assert_array_equal(output.predictions, direct.predict(data.X[IS_TEST]).reshape(-1, label_count))
    assert benchmlml.score(data.Y[IS_TEST], output.scores, output.predictions)["macro_auc"] > 0.95
    assert not output.notes


@pytest.mark.parametrize(
    "estimator",
    [
        OneVsRestClassifier(LogisticRegression()),
        MultiOutputClassifier(LogisticRegression()),
        MultiOutputClassifier(LinearSVC()),
        make_pipeline(StandardScaler(), MultiOutputClassifier(LinearSVC())),
        ClassifierChain(LogisticRegression()),
        LogisticRegression(),
        SVC(),
        GaussianNB(),
        HistGradientBoostingClassifier(max_iter=20, min_samples_leaf=2, max_bins=16),
        VotingClassifier([("a", LogisticRegression()), ("b", MultinomialNB())], voting="soft"),
        GridSearchCV(LinearSVC(), {"tol": [1e-3]}, cv=2),
        ExtraTreesClassifier(5),
        Ridge(),
        LabelPowerset(MultinomialNB(alpha=0.01)),
        BinaryRelevance(MultinomialNB()),
        BinaryRelevance(LinearSVC()),
    ],
    ids=lambda estimator: " ".join(repr(estimator).split())[:60],
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_any_estimator_runs_and_ranks_constant_labels_last_and_first(estimator, container):
    data = make_dataset(container=container, has_constant_labels=True)
    output = run_task(estimator, data)
    assert_array_equal(output.predictions[:, [0, -1]], data.Y[IS_TEST][:, [0, -1]])
    assert label_ranking_average_precision_score(data.Y[IS_TEST], output.scores) == 1


def test_a_single_output_classifier_gets_one_model_per_label_and_a_note():
    data = make_dataset()
    output = run_task(SVC(), data)
    expected = [SVC().fit(data.X[~IS_TEST], y[~IS_TEST]).decision_function(data.X[IS_TEST]) for y in data.Y.T]
    assert_allclose(output.scores, np.transpose(expected), rtol=1e-6)
    assert "one model was fitted per label" in output.notes[0]


def test_lightgbm_needs_no_wrapper():
    from lightgbm import LGBMClassifier

    estimator = LGBMClassifier(n_estimators=10, min_child_samples=2, verbose=-1, n_jobs=1)
    assert compute_task_metric(estimator, make_dataset(has_constant_labels=True)) == 1


@pytest.mark.filterwarnings("ignore:Label not")
def test_one_vs_rest_scores_medical_as_through_its_probabilities():
    data = load_real_dataset("medical")
    X_train, Y_train, X_test, Y_test = make_reference_split(data)
    estimator = OneVsRestClassifier(LogisticRegression())
    assert not Y_train.any(axis=0).all()
    expected = label_ranking_average_precision_score(
        Y_test, clone(estimator).fit(X_train, Y_train).predict_proba(X_test)
    )
    assert compute_task_metric(estimator, data) == pytest.approx(expected, abs=1e-9)


def test_an_error_that_no_adaptation_explains_is_raised():
    class Failing(BaseEstimator):
        def fit(self, X, Y):
            raise ValueError("singular matrix")

        def predict(self, X):
            return X

    with pytest.raises(ValueError, match="singular matrix"):
        run_task(Failing, make_dataset(has_constant_labels=True))


def test_a_column_transformer_with_names_receives_the_raw_columns():
    frame = pd.DataFrame(
        {"text": [f"the {name} is item number {index}" for index, name in enumerate(["cat", "dog"] * 40)]}
    )
    frame["tags"] = ["a", "b"] * 40
    pipeline = make_pipeline(make_column_transformer((TfidfVectorizer(), "text")), LinearSVC())
    assert compute_task_metric(pipeline, benchmlml.load_dataset(frame, labels="tags", text="text")) == 1
