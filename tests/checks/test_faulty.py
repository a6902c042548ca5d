"""Each check must catch an estimator that has its fault and no other."""

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn.base import BaseEstimator

import benchmlml
from benchmlml.cli import main
from benchmlml.kit import dense


class Conforming(BaseEstimator):
    def __init__(self, views=None, scale=1):
        self.views, self.scale = views, scale

    def fit(self, X, Y):
        self.W_ = np.linalg.lstsq(dense(X), Y)[0]
        return self

    def decision_function(self, X):
        return X @ self.W_ - 0.5

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)


def override_fit(fault):
    """A subclass that calls `fault(self, X, Y)` after a correct fit."""

    def fit(self, X, Y):
        Conforming.fit(self, X, Y)
        fault(self, X, Y)
        return self

    return {"fit": fit}


def override_scores(fault):
    return {"decision_function": lambda self, X: fault(Conforming.decision_function(self, X), X)}


def scale_weights(factor):
    return override_fit(lambda self, X, Y: setattr(self, "W_", self.W_ * factor(self, X, Y)))


FAULTS = {
    "outputs": {"predict": lambda self, X: sparse.csr_array(Conforming.predict(self, X))},
    "finite-scores": override_scores(lambda scores, X: scores / X.sum(axis=1)[:, None]),
    "inputs-unchanged": override_fit(lambda self, X, Y: Y.fill(0)),
    "seeding": scale_weights(lambda self, X, Y: 1 + 1e-3 * np.random.default_rng().random()),
    "label-order": override_scores(lambda scores, X: scores[:, ::-1] if scores.shape[1] == 3 else scores),
    "constant-labels": scale_weights(lambda self, X, Y: 1 / float(Y.std(axis=0).min())),
    "single-label": scale_weights(lambda self, X, Y: 1 + Y[0, 1]),
    "sparse-input": scale_weights(lambda self, X, Y: 2 if sparse.issparse(X) else 1),
    "views": scale_weights(lambda self, X, Y: self.views[1]),
    "row-independence": override_scores(lambda scores, X: scores - scores.mean(axis=0)),
    "hidden-values": {"fit": lambda self, X, Y, view_mask=None: Conforming.fit(self, X, Y)},
    "clone": override_fit(lambda self, X, Y: setattr(self, "scale", 2)),
    "pickle": override_fit(lambda self, X, Y: setattr(self, "link_", lambda scores: scores)),
    "beats-frequency": scale_weights(lambda self, X, Y: 0),
}


def test_a_conforming_estimator_passes_every_check():
    assert {result.status for result in benchmlml.check_algorithm(Conforming)} == {"passed"}


@pytest.mark.parametrize("check", benchmlml.CHECKS)
def test_each_check_fails_its_fault_and_explains(check):
    faulty = globals()["Faulty"] = type("Faulty", (Conforming,), FAULTS[check] | {"__module__": __name__})
    failed = {result.check for result in benchmlml.check_algorithm(faulty) if result.status == "failed"}
    assert check in failed
    assert len(failed) <= 1 + (check == "seeding")
    with pytest.raises(AssertionError, match=r"Expected: .+\nHappened: .+\nRemedy: .+"):
        benchmlml.assert_conforms(faulty, check)


class Masked(Conforming):
    """Zeroes the hidden views and labels, except for the one named by `fault`."""

    def __init__(self, views=None, fault=""):
        self.views, self.fault = views, fault

    def apply_view_mask(self, X, view_mask, fault):
        if view_mask is None or self.fault == fault:
            return dense(X)
        return dense(X) * np.repeat(view_mask, self.views, axis=1)

    def fit(self, X, Y, view_mask=None, label_mask=None, validation=None):
        Y = Y if label_mask is None or self.fault == "training labels" else Y * label_mask
        Conforming.fit(self, self.apply_view_mask(X, view_mask, "training views"), Y)
        if validation and self.fault == "validation labels":
            self.W_ *= validation.Y.mean()
        return self

    def decision_function(self, X, view_mask=None):
        scores = Conforming.decision_function(self, self.apply_view_mask(X, view_mask, "test views"))
        return scores / view_mask.mean() if self.fault == "batch" and view_mask is not None else scores

    def predict(self, X, view_mask=None):
        return (self.decision_function(X, view_mask) > 0).astype(int)


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("", {}),
        ("training views", {"hidden-values": "view_mask of fit"}),
        ("training labels", {"hidden-values": "label_mask of fit"}),
        ("validation labels", {"hidden-values": "label_mask of fit"}),
        ("test views", {"hidden-values": "view_mask of the test rows"}),
        ("batch", {"row-independence": "with a view mask"}),
    ],
)
def test_each_misuse_of_a_mask_fails_one_check(fault, expected):
    results = benchmlml.check_algorithm(Masked(fault=fault))
    failures = {result.check: result.explanation for result in results if result.status == "failed"}
    assert failures.keys() == expected.keys()
    assert all(text in failures[check] for check, text in expected.items())


def test_the_global_generator_fails_seeding_although_runs_seed_it():
    unseeded = type("Unseeded", (Conforming,), scale_weights(lambda self, X, Y: 1 + np.random.random()))
    assert benchmlml.check_algorithm(unseeded, "seeding")[0].status == "failed"


def test_the_released_check_names_are_unchanged():
    assert set(benchmlml.CHECKS) >= {
        *("outputs", "finite-scores", "inputs-unchanged", "seeding", "label-order", "constant-labels"),
        *("single-label", "sparse-input", "views", "row-independence", "clone", "pickle", "beats-frequency"),
    }


def test_the_command_exits_with_1_and_names_the_line(tmp_path):
    source = "from tests.checks.test_faulty import Conforming\nclass A(Conforming):\n"
    source += "    def fit(self, X, Y):\n        Y[0, 1]\n        return super().fit(X, Y)\n"
    (tmp_path / "models.py").write_text(source)
    result = CliRunner().invoke(main, ["check", f"{tmp_path / 'models.py'}:A"])
    assert result.exit_code == 1
    assert "failed  single-label" in result.stdout
    assert "IndexError" in result.stdout
    assert "(models.py, line 4)" in result.stdout
    assert result.stdout.endswith("13 passed, 1 failed.\n")


@pytest.mark.parametrize(
    "algorithm",
    ["sklearn.ensemble:ExtraTreesClassifier[n_estimators=10]", "sklearn.linear_model:LogisticRegression"],
)
def test_a_scikit_learn_classifier_conforms(algorithm):
    benchmlml.assert_conforms(algorithm)


def test_an_estimator_that_needs_a_dataframe_conforms():
    methods = {
        "needs": ("dataframe",),
        "fit": lambda self, X, Y: Conforming.fit(self, X.to_numpy(), Y),
        "decision_function": lambda self, X: Conforming.decision_function(self, X.to_numpy()),
    }
    checks = [name for name in benchmlml.CHECKS if name != "pickle"]  # A local class cannot be pickled.
    results = benchmlml.check_algorithm(type("Framed", (Conforming,), methods), *checks)
    statuses = {result.check: result.status for result in results if result.status != "passed"}
    assert statuses == {"sparse-input": "excused", "hidden-values": "excused"}
