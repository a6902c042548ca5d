"""VLSF: view-label-specific features (Huang et al., 2019), as its authors' program computes it."""

from collections.abc import Sequence
from typing import NamedTuple, override

import numpy as np

from benchmlml.kit import Array, Matrix, SharedWork, check_boolean, check_number, gram
from benchmlml.kit.labels import label_cosine, laplacian
from benchmlml.kit.proximal import (
    SolverResult,
    accelerate,
    check_divergence,
    compute_inner_product,
    extrapolate,
    settled,
    soft_threshold,
)
from benchmlml.kit.scaling import append_ones
from benchmlml.kit.spectral import spectral_norm
from benchmlml.kit.thresholds import tuned_threshold
from benchmlml_baselines.multi_view._hybrid_matrix import HybridMatrix
from benchmlml_baselines.multi_view._view_products import ViewProducts, make_view_products
from benchmlml_baselines.multi_view._views import (
    WeightedViews,
    compute_view_weights,
    drop_zero_columns,
    normalize_views,
)

_AUTHORS_LAMBDA2 = 100.0
_MIN_UNDAMPED_ROWS = 100


class _Iterate(NamedTuple):
    W: Array
    smoothed: Array  # WΛ
    images: Array
    products: Array  # ⟨X_v W_v, F⟩ for F = X_1 W_1, …, X_h W_h, Y
    crossed: Array  # The same with the previous iterate's F
    theta: Array
    L: float


class VLSF(WeightedViews):
    """View-label-specific features (Huang et al., 2019).

    For views X_v (n x d_v) with L2-normalised rows, it minimises over W_v (d_v x l) and view weights θ::

        ½ Σ_v [θ_v e_v + λ₂ c_v + λ₃⟨W_v Λ, W_v⟩] + λ₁ Σ_v ‖W_v‖₁ + (λ₄/2)‖θ‖²,
        e_v = ‖X_v W_v − Y‖²,    c_v = Σ_u ω_uv ‖X_v W_v − X_u W_u‖²,    ω_uv = 1/(|θ_u − θ_v| + 1/h),

    where Λ is the Laplacian of the labels' cosines. The gradient step of the authors' program weights c_v
    by λ₁ and Λ by λ₂; the published ranges suit that, so it is kept. The scores are Σ_v θ_v X_v W_v.

    Parameters
    ----------
    lambda1, lambda2, lambda3, lambda4 : float
        The weights λ₁ to λ₄. The authors' λ₂ is 100, which is unstable if the labels are many or rare.
    iterations : int
        The maximum number of iterations.
    intercept : bool
        Whether to append a column of ones to each view, which the authors' program lacks.
    views : sequence of int or None
        The column count of each view. None means one view.

    Attributes
    ----------
    view_weights_ : ndarray of shape (view_count,)
        The weights θ.
    history_ : dict of list
        The "objective" after each iteration.
    """

    def __init__(
        self,
        lambda1: float = 0.1,
        lambda2: float = 1.0,
        lambda3: float = 1e5,
        lambda4: float = 1e4,
        iterations: int = 30,
        intercept: bool = True,
        views: Sequence[int] | None = None,
    ) -> None:
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.lambda3 = lambda3
        self.lambda4 = lambda4
        self.iterations = iterations
        self.intercept = intercept
        self.views = views

    @override
    def check_params(self) -> None:
        for name in ("lambda1", "lambda2", "lambda3"):
            check_number(name, getattr(self, name))
        check_number("lambda4", self.lambda4, exclusive=True)
        check_number("iterations", self.iterations, 1, integer=True)
        check_boolean("intercept", self.intercept)

    @override
    def warm_up(self) -> None:
        gram.warm_up()

    def _prepare_views(self, X: Matrix) -> list[Matrix]:
        return [append_ones(view) if self.intercept else view for view in normalize_views(X, self.views)]

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        key = ("vlsf", self.intercept, tuple(self.views or ()))
        views, self.used_ = shared.get(
            key, lambda: tuple(zip(*map(drop_zero_columns, self._prepare_views(X)), strict=True))
        )
        problem = shared.get(
            (key, "products"), lambda: make_view_products([HybridMatrix(view) for view in views], Y)
        )
        labels = shared.get("vlsf labels", lambda: _compute_label_terms(Y))
        run = self._solve(problem, *labels)
        self.view_weights_, self.n_iter_ = run.result.theta, run.n_iter
        self.history_ = {"objective": list(run.objectives)}
        self.weights_ = [run.result.W[rows] for rows in problem.columns]
        with np.errstate(over="ignore", invalid="ignore"):
            fitted = self._combine_scores(problem.views)
            error = compute_inner_product(fitted - Y, fitted - Y)
        parameter_hint = f"lambda2={self.lambda2:g} or lambda1={self.lambda1:g}"
        check_divergence(error, problem.zero_error, parameter_hint)
        self.threshold_ = tuned_threshold(fitted, Y, "hamming")

    @override
    def _scores(self, X: Matrix) -> Array:
        return self._combine_scores(
            [view[:, used] for view, used in zip(self._prepare_views(X), self.used_, strict=True)]
        )

    def _combine_scores(self, views: list[Matrix]) -> Array:
        terms = zip(views, self.view_weights_, self.weights_, strict=True)
        return np.sum([view @ (theta * W) for view, theta, W in terms], axis=0)

    def _solve(self, problem: ViewProducts, Lambda: Array, L: float) -> SolverResult[_Iterate]:
        h = len(problem.views)
        selector = np.eye(h, h + 1)
        to_target = selector - np.eye(h + 1)[-1]

        def take_step(current: _Iterate, previous: _Iterate, momentum: float) -> tuple[_Iterate, float]:
            omega = 1 / (abs(current.theta - current.theta[:, None]) + 1 / h)
            # Applied to F = (X_1 W_1, …, X_h W_h, Y), row v gives θ_v(F_v − Y) and Σ_u ω_uv(F_v − F_u).
            fit_terms = current.theta[:, None] * to_target
            agreement_terms = omega.sum(axis=1)[:, None] * selector - omega @ selector
            L = self._update_step_constant(current, previous, fit_terms, agreement_terms)
            W = extrapolate(current.W, previous.W, momentum)
            W -= self.lambda2 / L * extrapolate(current.smoothed, previous.smoothed, momentum)
            rates, images = (fit_terms + self.lambda1 * agreement_terms) / L, current.images.copy()
            for v, rows in enumerate(problem.columns):
                # View v's scores move to the extrapolated point, in place because they are large.
                images[v] -= previous.images[v]
                images[v] *= momentum
                images[v] += current.images[v]
                W[rows] = soft_threshold(
                    W[rows] - problem.apply_adjoint(v, rates[v], images), self.lambda1 / L
                )
                images[v] = problem.compute_image(v, W[rows])
            products, crossed = (
                problem.compute_inner_products(W, images, F) for F in (images, current.images)
            )
            errors = products.diagonal() - 2 * products[:, -1] + problem.zero_error
            theta = compute_view_weights(errors, self.lambda4)
            new = _Iterate(W, W @ Lambda, images, products, crossed, theta, L)
            return new, self._compute_objective(new, current, errors, omega)

        W = problem.start
        images = np.array(
            [*(problem.compute_image(v, W[rows]) for v, rows in enumerate(problem.columns)), problem.target]
        )
        products = problem.compute_inner_products(W, images, images)
        start = _Iterate(W, W @ Lambda, images, products, products, np.full(h, 1 / h), L)
        return accelerate(start, take_step, self.iterations, settled(1e-6))

    def _update_step_constant(
        self, new: _Iterate, old: _Iterate, fit_terms: Array, agreement_terms: Array
    ) -> float:
        """Raise L tenfold until the quadratic bound holds for the step already taken, which is not redone."""
        L, change, product_change = new.L, new.W - old.W, new.products - old.products
        excess = (
            compute_inner_product(fit_terms / 2 + self.lambda2 * agreement_terms, product_change)
            - new.theta @ product_change[:, -1] / 2
            - compute_inner_product(fit_terms + self.lambda2 * agreement_terms, new.crossed - old.products)
            + self.lambda3 / 2 * compute_inner_product(change, new.smoothed - old.smoothed)
        )
        squared_change = compute_inner_product(change, change)
        while squared_change and excess > L / 2 * squared_change:
            L *= 10
        return L

    def _compute_objective(self, new: _Iterate, old: _Iterate, errors: Array, omega: Array) -> float:
        """Return the objective with the non-zero count for ‖W‖₁, and c_v as after view v's update."""
        order, squares = np.arange(len(errors)), new.products.diagonal()
        with_old = old.products.diagonal() - 2 * new.crossed[:, :-1]
        with_new = squares - 2 * new.products[:, :-1]
        disagreement = squares[:, None] + np.where(order > order[:, None], with_old, with_new)
        smooth = new.theta @ (errors + self.lambda4 * new.theta) + self.lambda2 * compute_inner_product(
            omega, disagreement
        )
        smooth += self.lambda3 * compute_inner_product(new.smoothed, new.W)
        return float(smooth / 2 + self.lambda1 * np.count_nonzero(new.W))


def _compute_label_terms(Y: Array) -> tuple[Array, float]:
    """Return Λ and the first step constant, which the program takes to be ‖YᵀY‖₂.

    That shrinks with the number of rows while λ₂Λ does not, so on few rows the first step would diverge
    at the authors' λ₂. The constant is then raised to keep that step stable.
    """
    Lambda = laplacian(label_cosine(Y))
    stable = _AUTHORS_LAMBDA2 * spectral_norm(Lambda) if len(Y) < _MIN_UNDAMPED_ROWS else 0
    return Lambda, max(spectral_norm(Y.T @ Y), stable, 1)
