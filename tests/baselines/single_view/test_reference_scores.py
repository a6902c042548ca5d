"""Each method against the scores of its authors' program, or of the specification for a reconstruction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import label_ranking_average_precision_score
from sklearn.preprocessing import MinMaxScaler

from benchmlml import make_algorithm
from benchmlml.kit import dense
from benchmlml.kit.labels import label_cosine
from benchmlml.kit.linear import DesignMatrix, LeastSquares
from benchmlml.kit.scaling import unit_rows
from benchmlml_baselines.single_view.acml import make_proximal_step
from benchmlml_baselines.single_view.ccsrmc import CCSRMC
from tests.helpers.data import compute_raw_scores, load_reference_input, load_reference_scores

LLSF_DEMO = {"alpha": 2**-5, "beta": 2**-3, "gamma": 0.1}
LSF_CI_PAPER = {"alpha": 1024, "beta": 256, "theta": 2**-8}
BIRDS_GROUPS = {"label_groups": [0, 5, 0, 0, 3, 3, 6, 1, 2, 6, 4, 1, 0, 2, 0, 6, 0, 0, 1, 1]}
EMOTIONS_GROUPS = {"label_groups": [1, 0, 1, 0, 1, 1]}

# The algorithm, the rest of the file's name, the parameters, and the steps and threshold on record.
FILES = [
    ("llsf", "birds", {}, 100, 0.5),
    ("llsf", "emotions", {}, 100, 0.5),
    ("llsf", "birds-demo", LLSF_DEMO, 100, 0.5),
    ("llsf", "emotions-demo", LLSF_DEMO, 100, 0.5),
    ("lsf-ci", "birds", LSF_CI_PAPER, 15, 0.5),
    ("lsf-ci", "emotions", LSF_CI_PAPER, 1, 0.5),
    ("lsf-ci", "birds-mild", {}, 100, 0.5),
    ("lsf-ci", "emotions-mild", {}, 100, 0.5),
    ("clml", "birds", {}, 30, 0.2610708333),
    ("clml", "emotions", {}, 30, 0.269646543),
    ("lsml", "birds", {}, 23, 0.2607964142),
    ("lsml", "emotions", {}, 11, 0.278137746),
    ("lsml", "birds-demo", {"lambda1": 100}, 30, 0.2628972925),
    ("lsml", "emotions-demo", {"lambda1": 100}, 14, 0.2788180663),
    ("acml", "birds-nomask", {}, 1, 0.5),
    ("acml", "emotions-nomask", {}, 1, 0.5),
    ("ccsrmc", "birds-nomask", {}, 29, 0.5),
    ("ccsrmc", "emotions-nomask", {}, 29, 0.5),
    ("glsfl-ldcm", "birds", BIRDS_GROUPS, None, 0),
    ("glsfl-ldcm", "emotions", EMOTIONS_GROUPS, None, 0),
    ("glsfl-ldcm", "emotions-minmax", EMOTIONS_GROUPS, None, 0),
    ("ff-mlla", "birds-reconstruction", {}, None, 0),
    ("ff-mlla", "emotions-reconstruction", {}, None, 0),
]


def load_inputs(variant):
    X, Y, X_test, Y_test = load_reference_input(variant.split("-")[0])
    if variant.endswith("minmax"):
        scaler = MinMaxScaler().fit(dense(X))
        X, X_test = scaler.transform(dense(X)), scaler.transform(dense(X_test))
    return X, Y, X_test, Y_test


@pytest.mark.parametrize(("name", "variant", "params", "n_iter", "threshold"), FILES)
def test_scores_steps_and_threshold_match_the_reference(name, variant, params, n_iter, threshold):
    X, Y, X_test, _ = load_inputs(variant)
    model = make_algorithm(name, **params).fit(X, Y)
    assert_allclose(
        compute_raw_scores(model, X_test), load_reference_scores(f"{name}-{variant}"), rtol=0, atol=1e-8
    )
    assert getattr(model, "n_iter_", None) == n_iter
    assert model.threshold_ == pytest.approx(threshold, abs=1e-8)


@pytest.mark.parametrize("dataset", ["birds", "emotions"])
def test_the_solvers_match_the_references_given_the_authors_direction_mask(dataset):
    X, Y, X_test, _ = load_inputs(dataset)
    problem = LeastSquares(DesignMatrix(X, ones=False), Y.astype(float))
    V = label_cosine(problem.T) * (1 - load_reference_scores(f"acml-{dataset}-mask").T)
    rows = unit_rows(X_test)[:, problem.design.used]
    W = make_proximal_step(problem.gram, V, alpha=2**-6, beta=2**-4, theta=1)(problem.ridge(1))
    assert_allclose(rows @ W, load_reference_scores(f"acml-{dataset}"), rtol=0, atol=1e-8)
    assert_allclose(
        rows @ CCSRMC()._solve(problem, V).result,
        load_reference_scores(f"ccsrmc-{dataset}"),
        rtol=0,
        atol=1e-8,
    )


@pytest.mark.parametrize(
    ("name", "variant", "mean", "spread"),
    [
        ("lift", "birds", 0.744, 0.03),
        ("lift", "emotions", 0.713, 0.03),
        ("lift", "emotions-minmax", 0.812, 0.03),
        ("glsfl-ldcm", "birds", 0.809, 0.01),
        ("glsfl-ldcm", "emotions", 0.676, 0.01),
    ],
)
def test_random_methods_reach_the_average_precision_of_the_authors_five_seeds(name, variant, mean, spread):
    X, Y, X_test, Y_test = load_inputs(variant)
    scores = make_algorithm(name).fit(X, Y).decision_function(X_test)
    mixed = np.ptp(Y_test, axis=1) > 0
    assert label_ranking_average_precision_score(Y_test[mixed], scores[mixed]) == pytest.approx(
        mean, abs=spread
    )
