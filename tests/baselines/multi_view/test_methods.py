"""What the reference runs do not reach: three views or one, wide and sparse data, other parameters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import nnls
from sklearn.preprocessing import MinMaxScaler

from benchmlml.kit import DivergenceError, SharedWork, split_views
from benchmlml_baselines.multi_view import ALGORITHMS, _factorisation
from benchmlml_baselines.multi_view._codes import compute_codes
from benchmlml_baselines.multi_view._views import compute_view_weights
from benchmlml_baselines.multi_view.cdmm import CDMM
from benchmlml_baselines.multi_view.icm2l import ICM2L
from benchmlml_baselines.multi_view.imvwl import IMVWL
from benchmlml_baselines.multi_view.tm3l import TM3L
from benchmlml_baselines.multi_view.vlsf import VLSF
from tests.baselines.multi_view import reference
from tests.baselines.multi_view.starts import fit_from_fixed_start, make_fixed_start
from tests.helpers.data import compute_raw_scores

METHODS = [VLSF, CDMM, TM3L, IMVWL, ICM2L]
NARROW, WIDE, SINGLE = (7, 9, 6), (8, 600, 200), (20,)
LAYOUTS = pytest.mark.parametrize("views", [NARROW, WIDE, SINGLE])
FORMATS = pytest.mark.parametrize("convert", [np.array, sparse.csr_array])


def make_problem(views, n=150, q=5):
    """Training features, labels and 20 new rows. Wide views are mostly zeros, with some unused columns."""
    rng = np.random.default_rng(0)
    densities = np.concatenate([np.geomspace(1, 0.5 if width < 50 else 0.001, width) for width in views])
    X = rng.random((n + 20, len(densities))) * (rng.random((n + 20, len(densities))) < densities)
    signal = X @ rng.normal(size=(len(densities), q))
    return X[:n], (signal > np.quantile(signal, 0.7, axis=0))[:n].astype(float), X[n:]


@FORMATS
@LAYOUTS
@pytest.mark.parametrize("lambdas", [(0.1, 10, 1e5, 1e4), (1e-3, 1, 10, 5)])
def test_vlsf_follows_its_equations(convert, views, lambdas):
    X, Y, new = make_problem(views)
    Xs, news = ([reference.normalize_rows(view) for view in split_views(rows, views)] for rows in (X, new))
    scores, threshold, _ = reference.run_vlsf(Xs, Y, news, *lambdas, 30)
    model = VLSF(*lambdas, intercept=False, views=views).fit(convert(X), Y)
    assert_allclose(compute_raw_scores(model, convert(new)), scores, atol=1e-9)
    assert model.threshold_ == pytest.approx(threshold)


@pytest.mark.parametrize("views", [NARROW, SINGLE])
def test_vlsf_stops_when_its_monitor_converges(views):
    X, Y, new = make_problem(views)
    Xs, news = ([reference.normalize_rows(view) for view in split_views(rows, views)] for rows in (X, new))
    n_iter = reference.run_vlsf(Xs, Y, news, 0.1, 1, 1, 1e4, 2000)[2]
    assert VLSF(0.1, 1, 1, 1e4, 2000, intercept=False, views=views).fit(X, Y).n_iter_ == n_iter < 2000


@pytest.mark.parametrize(
    "params", [{"lambda2": 1e6}, {"lambda2": 1e200}, {"lambda1": 1e300, "lambda2": 1e308}]
)
def test_a_vlsf_run_that_diverges_names_the_parameter(params):
    X, Y, _ = make_problem(NARROW)
    with pytest.raises(DivergenceError, match="lambda2=1e"):
        VLSF(views=NARROW, **params).fit(X, Y)


@pytest.mark.parametrize("n", [5, 12, 60])
def test_vlsf_at_its_defaults_fits_a_few_rows_better_than_zero_does(n):
    X, Y, _ = make_problem(NARROW, n, q=12)
    assert reference.sum_squares(compute_raw_scores(VLSF(views=NARROW).fit(X, Y), X) - Y) < Y.sum()


@FORMATS
@LAYOUTS
@pytest.mark.parametrize("alpha", [0, 1e-8, 1e-4, 0.5])
def test_cdmm_follows_its_equations_for_weak_and_strong_diversity(convert, views, alpha):
    X, Y, new = make_problem(views, n=300)
    params = (alpha, 30, 10, 1, 0.95, 0.01)
    scores, threshold = reference.run_cdmm(split_views(X, views), Y, split_views(new, views), *params)
    model = CDMM(*params, views=views).fit(convert(X), Y)
    assert_allclose(compute_raw_scores(model, convert(new)), scores, atol=1e-9)
    assert model.threshold_ == pytest.approx(threshold)


@FORMATS
@pytest.mark.parametrize("views", [NARROW, WIDE])
@pytest.mark.parametrize("params", [(1e-5, 1e5, 0.1, 1), (1, 1e4, 1, 10)])
def test_tm3l_follows_its_equations(convert, views, params):
    X, Y, new = make_problem(views)
    model = TM3L(*params, sigma=1, iterations=5, views=views)
    Z, Q = fit_from_fixed_start(model, convert(X), Y)
    Qs = [block.T for block in split_views(Q.T, views)]
    scores, threshold = reference.run_tm3l(
        split_views(X, views), Y, split_views(new, views), Z, Qs, *params, 5
    )
    assert_allclose(compute_raw_scores(model, convert(new)), scores, atol=1e-8)
    assert model.threshold_ == pytest.approx(threshold)


@pytest.mark.parametrize(("model", "name"), [(CDMM(C=1e30), "C"), (TM3L(P=1e30), "P")])
def test_a_singular_kernel_system_names_the_parameter(model, name):
    with pytest.raises(DivergenceError, match=f"Lower {name}"):
        model.fit(np.ones((4, 2)), np.eye(4))


def scale_min_max(X, new):
    scaler = MinMaxScaler(clip=True).fit(X)
    return scaler.transform(X), scaler.transform(new)


@FORMATS
@pytest.mark.parametrize(("views", "k", "iterations"), [(NARROW, 2, 1000), (WIDE, 7, 10)])
def test_imvwl_follows_its_equations_and_its_stopping_rule(convert, views, k, iterations):
    X, Y, new = make_problem(views)
    model = IMVWL(0.1, 0.3, k, iterations, views)
    start = fit_from_fixed_start(model, convert(X), Y)
    scaled, scaled_new = scale_min_max(X, new)
    scores, n_iter = reference.run_imvwl(scaled, Y, scaled_new, *start, 0.1, 0.3, iterations)
    assert_allclose(model.decision_function(convert(new)), scores, atol=1e-8)
    assert model.n_iter_ == n_iter < 1000


@FORMATS
@pytest.mark.parametrize(("views", "iterations"), [(NARROW, 1000), (WIDE, 10)])
def test_icm2l_follows_its_equations_and_its_stopping_rule(convert, views, iterations):
    X, Y, new = make_problem(views)
    model = ICM2L(0.3, 0.2, iterations=iterations, views=views)
    start = fit_from_fixed_start(model, convert(X), Y)
    Xs, news = (split_views(rows, views) for rows in scale_min_max(X, new))
    scores, n_iter = reference.run_icm2l(Xs, Y, news, *start, 0.3, 0.2, iterations)
    assert_allclose(model.decision_function(convert(new)), scores, atol=1e-8)
    assert model.n_iter_ == n_iter < 1000


def test_the_factorisations_predict_the_mean_number_of_labels_rounded_up_with_ties_to_the_lower_index():
    Y = np.array([[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]])
    model = IMVWL().fit(np.eye(3), Y)
    predicted = model.predict_from_scores(np.array([[0.0, 0, 0, 0], [-3, -2, -2, -1]]))
    assert predicted.tolist() == [[1, 1, 0, 0], [0, 1, 0, 1]]


@pytest.mark.parametrize("shared_part", [0, 30, 1e6])
def test_wide_codes_agree_with_scipy_however_the_basis_is_conditioned(shared_part):
    rng = np.random.default_rng(1)
    U = rng.random((150, 60)) ** 4 + shared_part * rng.random((150, 1))
    U[:, 3] = 0
    X = np.vstack([rng.random((10, 60)) ** 9 @ U.T + rng.random((10, 150)), np.zeros(150)])
    assert_allclose(compute_codes(X, U), [nnls(U, x, maxiter=10_000)[0] for x in X], atol=1e-7)


def test_a_negative_view_weight_is_replaced_and_not_projected():
    assert_allclose(
        compute_view_weights(np.array([0.0, 1, 5]), 3), np.array([1, 2 / 3, 1e-7]) / (5 / 3 + 1e-7)
    )


@pytest.mark.parametrize("method", METHODS)
def test_candidates_of_the_grid_give_the_same_scores_with_and_without_shared_work(method):
    X, Y, new = make_problem(WIDE)
    (grid,) = (record.grid for record in ALGORITHMS if record.name == method.__name__.lower())
    shared = SharedWork()
    for index in (0, 1, 2):
        params = {name: values[index % len(values)] for name, values in grid.items()}
        if method is not CDMM:
            params["iterations"] = 5
        alone, among = (method(views=WIDE, **params).fit(X, Y, work) for work in (None, shared))
        assert_array_equal(alone.decision_function(new), among.decision_function(new))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@FORMATS
@pytest.mark.parametrize(
    ("X", "Y", "views"),
    [
        ([[1.0, 2]], [[1, 0]], (1, 1)),
        ([[1.0], [0], [3]], [[1], [0], [1]], None),
        (np.zeros((4, 4)), np.eye(4), (2, 2)),
        (np.eye(4), np.zeros((4, 3)), (2, 2)),
        (1e6 * np.eye(3, 40), np.ones((3, 2)), (20, 20)),
    ],
)
def test_degenerate_training_sets_give_finite_scores(method, convert, X, Y, views):
    assert np.isfinite(method(views=views).fit(convert(X), Y).decision_function(convert(X))).all()


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (VLSF(lambda4=0), "lambda4"),
        (VLSF(intercept="no"), "intercept"),
        (CDMM(eta=2), "eta"),
        (TM3L(scaling="minmax"), "scaling"),
        (IMVWL(k=0), "k"),
        (ICM2L(alpha=1.5), "alpha"),
        *((method(views=(1, 1)), "views") for method in METHODS),
    ],
)
def test_a_bad_parameter_is_rejected_by_name(model, name):
    with pytest.raises(ValueError, match=f"^{name}"):
        model.fit(np.eye(3), np.eye(3))


@pytest.mark.parametrize("method", [TM3L, IMVWL, ICM2L])
def test_a_code_too_wide_for_memory_is_rejected(method):
    with pytest.raises(MemoryError, match="columns"):
        method(views=(10**6, 10**6)).fit(sparse.eye_array(3, 2_000_000, format="csr"), np.eye(3))


def test_tm3l_on_one_view_is_the_limit_of_its_iteration():
    X, Y, new = make_problem((8,))
    Z, Q = make_fixed_start((len(X), 4), (8, 4))
    scores, threshold = reference.run_tm3l([X], Y, [new], Z, [Q], 1e-5, 1e5, 0.1, 1, 700)
    model = TM3L(beta=1, ratio=0.5, sigma=1).fit(X, Y)
    assert_allclose(compute_raw_scores(model, new), scores, atol=1e-8)
    assert model.threshold_ == pytest.approx(threshold)


def test_tm3l_widens_its_kernel_with_the_scale_of_the_features():
    X, Y, new = make_problem(SINGLE)
    small, large = (TM3L().fit(scale * X, Y).decision_function(scale * new) for scale in (10, 1000))
    assert small.std() > 0.1
    assert_allclose(small, large, atol=1e-8)


@pytest.mark.parametrize("method", [IMVWL, ICM2L])
def test_float32_factors_follow_the_float64_ones(method, monkeypatch):
    X, Y, new = make_problem(WIDE)
    expected = method(k=7, iterations=30, views=WIDE).fit(X, Y)
    monkeypatch.setattr(_factorisation, "_MIN_FLOAT32_RANK", 1)
    actual = method(k=7, iterations=30, views=WIDE).fit(X, Y)
    assert (actual.basis_ != expected.basis_).any()
    assert_allclose(actual.decision_function(new), expected.decision_function(new), atol=1e-3)
    assert_allclose(actual.history_["objective"], expected.history_["objective"], rtol=1e-4)


def test_codes_are_optimal_when_the_basis_has_nearly_equal_columns():
    rng = np.random.default_rng(2)
    U = rng.random((150, 60)) ** 8
    U[:, :5] = U[:, 5:10] + 1e-7 * rng.random((150, 5))
    X = rng.random((10, 150)) ** 4
    assert_allclose(
        np.linalg.norm(X - compute_codes(X, U) @ U.T, axis=1), [nnls(U, x)[1] for x in X], rtol=1e-10
    )


def make_masks(row_count, label_count):
    rng = np.random.default_rng(1)
    view_mask = rng.random((row_count, len(NARROW))) < 0.6
    view_mask[:, 0] |= ~view_mask.any(axis=1)
    return view_mask, rng.random((row_count, label_count)) < 0.6


@FORMATS
def test_imvwl_follows_its_masked_equations_whatever_the_hidden_values(convert):
    X, Y, new = make_problem(NARROW)
    view_mask, label_mask = make_masks(*Y.shape)
    observed = np.repeat(view_mask, NARROW, axis=1)
    model = IMVWL(0.1, 0.3, 3, 10, NARROW)
    corrupted = convert(np.where(observed, X, -50)), np.where(label_mask, Y, 1 - Y)
    start = fit_from_fixed_start(model, *corrupted, view_mask=view_mask, label_mask=label_mask)
    scaled, scaled_new = scale_min_max(np.where(observed, X, np.nan), new)
    U, E = reference.run_masked_imvwl(np.nan_to_num(scaled), observed, Y, label_mask, *start, 0.1, 0.3, 10)
    expected = [nnls(U[kept], x[kept])[0] @ E for x, kept in zip(scaled_new, observed, strict=False)]
    actual = model.decision_function(convert(np.where(observed[:20], new, 50)), view_mask=view_mask[:20])
    assert_allclose(actual, expected, atol=1e-8)


def test_imvwl_with_complete_masks_equals_imvwl_without():
    X, Y, new = make_problem(NARROW)
    model = IMVWL(iterations=5, views=NARROW)
    expected = model.fit(X, Y).decision_function(new)
    model.fit(X, Y, view_mask=np.ones((len(X), 3)), label_mask=np.ones(Y.shape))
    assert_array_equal(model.decision_function(new), expected)


def test_imvwl_accepts_a_view_a_label_and_a_row_that_are_never_observed():
    X, Y, _ = make_problem(NARROW)
    view_mask, label_mask = make_masks(*Y.shape)
    view_mask[:, 1] = view_mask[0] = label_mask[:, 2] = False
    model = IMVWL(iterations=5, views=NARROW).fit(X, Y, view_mask=view_mask, label_mask=label_mask)
    assert np.isfinite(model.decision_function(X, view_mask=view_mask)).all()
    assert np.isfinite(model.decision_function(X)).all()
