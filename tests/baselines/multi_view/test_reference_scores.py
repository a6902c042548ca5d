"""The reference runs on the two-view emotions and yeast. All expected figures are those runs'."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import label_ranking_average_precision_score as average_precision

from benchmlml_baselines.multi_view.cdmm import CDMM
from benchmlml_baselines.multi_view.icm2l import ICM2L
from benchmlml_baselines.multi_view.imvwl import IMVWL
from benchmlml_baselines.multi_view.tm3l import TM3L
from benchmlml_baselines.multi_view.vlsf import VLSF
from tests.baselines.multi_view.starts import fit_from_fixed_start
from tests.helpers.data import compute_raw_scores, load_reference_input, load_reference_scores

REFERENCE_PARAMETERS = {TM3L: {"sigma": 1}, IMVWL: {"alpha": 0.01}, ICM2L: {"alpha": 0.6}}
VLSF_AUTHORS = {"lambda2": 100, "intercept": False}
VIEWS = {"emotions-mv": (8, 64), "yeast-mv": (79, 24)}
CDMM_ON_EMOTIONS = {"alpha": 1e-5, "view_penalty": 1e4, "C": 100, "sigma": 0.01}


@pytest.mark.parametrize(
    ("method", "name", "params", "threshold", "first_weight"),
    [
        (VLSF, "emotions-mv", VLSF_AUTHORS, 0.3443584625, 0.50127821),
        (VLSF, "yeast-mv", VLSF_AUTHORS, 0.1355960339, 0.4873086),
        (CDMM, "emotions-mv", CDMM_ON_EMOTIONS, 0.4276006418, 0.49537294),
        (CDMM, "yeast-mv", {}, 0.415780613, 0.50337645),
    ],
)
def test_deterministic_methods_match_their_authors_programs(method, name, params, threshold, first_weight):
    X, Y, X_test, _ = load_reference_input(name)
    model = method(views=VIEWS[name], **params).fit(X, Y)
    expected = load_reference_scores(f"{method.__name__.lower()}-{name}")
    assert_allclose(compute_raw_scores(model, X_test), expected, rtol=0, atol=1e-8)
    assert model.threshold_ == pytest.approx(threshold, abs=1e-8)
    assert model.view_weights_[0] == pytest.approx(first_weight, abs=1e-8)
    assert (model.predict(X_test) == (expected >= threshold)).all()


@pytest.mark.parametrize(
    ("name", "scaling", "threshold"),
    [("emotions-mv", "zscore-unit", 0.5127104317), ("yeast-mv", "none", 0.4276123004)],
)
def test_tm3l_matches_its_inductive_reference_from_the_fixed_start(name, scaling, threshold):
    X, Y, X_test, _ = load_reference_input(name)
    model = TM3L(scaling=scaling, views=VIEWS[name])
    fit_from_fixed_start(model, X, Y)
    assert_allclose(
        compute_raw_scores(model, X_test), load_reference_scores(f"tm3l-inductive-{name}"), rtol=0, atol=1e-8
    )
    assert model.threshold_ == pytest.approx(threshold, abs=1e-8)


@pytest.mark.parametrize("method", [IMVWL, ICM2L])
@pytest.mark.parametrize("name", VIEWS)
def test_the_reconstructions_match_their_reference_from_the_fixed_start(method, name):
    X, Y, X_test, _ = load_reference_input(name)
    model = method(views=VIEWS[name], **REFERENCE_PARAMETERS[method])
    fit_from_fixed_start(model, X, Y)
    assert_allclose(
        compute_raw_scores(model, X_test),
        load_reference_scores(f"{method.__name__.lower()}-{name}"),
        rtol=0,
        atol=1e-8,
    )


@pytest.mark.parametrize(
    ("method", "name", "mean", "deviation"),
    [
        (TM3L, "emotions-mv", 0.638, 0.007),
        (TM3L, "yeast-mv", 0.782, 0.001),
        (IMVWL, "emotions-mv", 0.694, 0.011),
        (IMVWL, "yeast-mv", 0.707, 0.024),
        (ICM2L, "emotions-mv", 0.716, 0.006),
        (ICM2L, "yeast-mv", 0.732, 0.003),
    ],
)
def test_random_starts_have_the_reference_precision(method, name, mean, deviation):
    X, Y, X_test, Y_test = load_reference_input(name)
    models = [
        method(views=VIEWS[name], random_state=seed, **REFERENCE_PARAMETERS[method]).fit(X, Y)
        for seed in range(3)
    ]
    precisions = [average_precision(Y_test, model.decision_function(X_test)) for model in models]
    assert len(set(precisions)) == 3
    assert np.mean(precisions) == pytest.approx(mean, abs=deviation)


def test_an_intercept_improves_vlsf_on_yeast():
    X, Y, X_test, Y_test = load_reference_input("yeast-mv")
    model = VLSF(lambda2=100, intercept=True, views=VIEWS["yeast-mv"]).fit(X, Y)
    assert average_precision(Y_test, model.decision_function(X_test)) == pytest.approx(0.751, abs=0.001)
