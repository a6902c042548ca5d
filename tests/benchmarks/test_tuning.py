"""A tuned task with 64 candidates, against GridSearchCV on the same candidates and inner folds."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import benchmlml
from benchmlml.data.split import Split
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.splitters import make_inner_splits
from benchmlml.evaluation.task import evaluate_task
from benchmlml.evaluation.tuning import draw_candidates
from benchmlml.kit import dense
from benchmlml.modeling.estimator_spec import resolve_algorithm
from benchmlml.registry.discovery import get_registry
from tests.cnsf.reference import ReferenceCNSF
from tests.helpers.data import load_real_dataset

PROTOCOL = Protocol(split="random", scale="none", tune=64)
GROUP = "Tuning 64 candidates on three folds, against GridSearchCV"


def compute_average_precision(model, X, Y):
    """The product's metric serves both sides, so that only the fitting is compared."""
    return benchmlml.score(Y, model.decision_function(X), Y, ["average_precision"])["average_precision"]


class TuningCase:
    def __init__(self, name, dataset):
        self.name, self.data = name, load_real_dataset(dataset)
        is_test = np.arange(len(self.data.Y)) % 5 == 0
        self.split = Split(np.flatnonzero(~is_test), np.flatnonzero(is_test))
        self.training = self.data.take_rows(self.split.train_indices)
        if name == "ridge":
            self.grid = {"alpha": np.geomspace(2**-10, 2**6, 64).tolist()}
        elif name == "kernel-ridge":
            self.grid = dict(get_registry().algorithms[name].grid)
        else:
            self.grid = {
                key: list(get_registry().algorithms[name].grid[key][:8]) for key in ("alpha", "beta")
            }
        self.defaults = benchmlml.make_algorithm(name).get_params()
        self.candidates = draw_candidates(self.grid, self.defaults, PROTOCOL.tune, 0)

    def run_task(self):
        self.output = evaluate_task(
            resolve_algorithm(self.name)[0],
            self.data,
            self.split,
            protocol=PROTOCOL,
            seed=0,
            grid=self.grid,
            tune_metric=get_registry().metrics["average_precision"],
        )

    def make_search(self, model, candidates, *, refit):
        folds = [
            (inner.train_indices, inner.test_indices)
            for inner in make_inner_splits(self.training, PROTOCOL, 0)
        ]
        points = [{key: [value] for key, value in candidate.items()} for candidate in candidates]
        return GridSearchCV(
            model, points, scoring=compute_average_precision, cv=folds, refit=refit, error_score="raise"
        )


@pytest.mark.parametrize(
    ("name", "dataset", "target"),
    [
        ("cnsf", "arts", 2.5),
        ("cnsf", "enron", 2.5),
        ("llsf", "arts", 2.5),
        ("ridge", "arts", 5),
        ("ridge", "enron", 5),
        ("kernel-ridge", "arts", 5),
        ("kernel-ridge", "enron", 5),
    ],
)
def test_against_grid_search_over_the_same_estimator(side_by_side, name, dataset, target):
    case = TuningCase(name, dataset)
    search = case.make_search(benchmlml.make_algorithm(name), case.candidates, refit=True)
    search.estimator.warm_up()
    side_by_side(
        GROUP,
        f"{name}, {dataset}",
        case.run_task,
        lambda: search.fit(case.training.X, case.training.Y),
        at_least=target,
        rounds=1,
    )
    assert case.output.candidate_count == 64
    winner = [case.defaults | candidate for candidate in case.candidates].index(case.output.params)
    assert search.best_score_ - search.cv_results_["mean_test_score"][winner] <= 0.0005


def test_against_grid_search_over_the_reference_cnsf(side_by_side):
    case = TuningCase("cnsf", "arts")
    X, Y, candidates = dense(case.training.X), case.training.Y, case.candidates[:2]
    search = case.make_search(ReferenceCNSF(), candidates, refit=False)
    side_by_side(
        GROUP,
        "cnsf, arts, reference estimator",
        case.run_task,
        lambda: search.fit(X, Y),
        at_least=20,
        rounds=1,
        baseline_scale=32,
    )
    expected = ReferenceCNSF(case.output.params["alpha"], case.output.params["beta"]).fit(X, Y)
    X_test = case.data.X[case.split.test_indices]
    np.testing.assert_allclose(case.output.scores, expected.decision_function(X_test), atol=1e-6)
