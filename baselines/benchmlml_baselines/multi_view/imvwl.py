"""iMvWL: incomplete multi-view weak-label learning (Tan et al., 2018). A reconstruction."""

from collections.abc import Sequence
from typing import override

import numpy as np

from benchmlml.kit import Array, Matrix, SharedWork, check_number
from benchmlml.kit.labels import compute_label_frequencies
from benchmlml.kit.proximal import compute_inner_product
from benchmlml.kit.scaling import min_max
from benchmlml_baselines.multi_view._codes import compute_codes
from benchmlml_baselines.multi_view._factorisation import (
    FactorisationEstimator,
    apply_multiplicative_update,
    has_converged,
)
from benchmlml_baselines.multi_view._hybrid_matrix import HybridMatrix
from benchmlml_baselines.multi_view._label_mixing import solve_label_mixing


class IMVWL(FactorisationEstimator):
    """Incomplete multi-view weak-label learning (Tan et al., 2018). A reconstruction.

    It minimises, over non-negative V (n x k), U_v (d_v x k), W (k x l) and S (l x l)::

        Σ_v ‖X_v − V U_vᵀ‖² + α‖VWS − Y‖² + β‖S‖_*.

    The first term covers each view's observed rows. In the second, a hidden label counts only by the
    excess of its score over 1. A new row's code z is the non-negative least-squares fit to its observed
    views, and its scores are zᵀWS. Neither the authors' program nor the body of the paper was available,
    so the results may differ from theirs.

    Parameters
    ----------
    alpha, beta : float
        The weights α and β.
    k : int or None
        The rank of the factorisation. The default is half the narrowest view's column count.
    iterations : int
        The maximum number of iterations.
    views : sequence of int or None
        The column count of each view. None means one view.
    random_state : int or None
        The seed of the random start.

    Attributes
    ----------
    history_ : dict of list
        The "objective" after each iteration.
    """

    def __init__(
        self,
        alpha: float = 0.001,
        beta: float = 0.01,
        k: int | None = None,
        iterations: int = 100,
        views: Sequence[int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.k = k
        self.iterations = iterations
        self.views = views
        self.random_state = random_state

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("alpha", self.alpha, exclusive=True)
        check_number("beta", self.beta)

    @override
    def _fit(
        self,
        X: Matrix,
        Y: Array,
        shared: SharedWork,
        view_mask: Array | None = None,
        label_mask: Array | None = None,
    ) -> None:
        factors, W = self._initialize_factors(X, Y, shared, view_mask, label_mask)
        if label_mask is not None and label_mask.all():
            label_mask = None
        targets = (
            Y if label_mask is None else np.where(label_mask, Y, compute_label_frequencies(Y, label_mask))
        )
        T = HybridMatrix(targets, factors.X.dtype)
        S, VtT = np.eye(Y.shape[1]), T.multiply_transposed(factors.V).T
        J: list[float] = []
        while len(J) < self.iterations and not has_converged(J):
            W = apply_multiplicative_update(W, VtT @ S.T, factors.VtV @ W @ S @ S.T)
            S = solve_label_mixing(factors.VtV, VtT, W, T.squared_norm, self.beta / (2 * self.alpha))
            E = W @ S
            view_error = factors.update(T @ (self.alpha * E.T), self.alpha * E @ E.T)
            if label_mask is not None:
                # Filling the hidden labels with their current fit majorises the masked error.
                T = HybridMatrix(np.where(label_mask, Y, np.minimum(factors.V @ E, 1)), T.dtype)
            VtT = T.multiply_transposed(factors.V).T
            label_error = compute_inner_product(E, factors.VtV @ E - 2 * VtT) + T.squared_norm
            J.append(view_error + self.alpha * label_error + self.beta * np.linalg.norm(S, "nuc"))
        self._store_solution(factors, E, J)

    @override
    def _scores(self, X: Matrix, view_mask: Array | None = None) -> Array:
        if view_mask is None or view_mask.all():
            return super()._scores(X)
        widths = [columns.stop - columns.start for _, columns in self._list_blocks(view_mask, X.shape[1])]
        X, scores = min_max(X, *self.range_), np.empty((X.shape[0], self.weights_.shape[1]))
        patterns, pattern_indices = np.unique(view_mask, axis=0, return_inverse=True)
        for index, pattern in enumerate(patterns):
            rows, columns = pattern_indices == index, np.repeat(pattern, widths)
            scores[rows] = compute_codes(X[rows][:, columns], self.basis_[columns]) @ self.weights_
        return scores
