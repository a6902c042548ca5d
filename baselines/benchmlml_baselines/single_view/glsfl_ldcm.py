"""GLSFL-LDCM: features for groups of labels, then kernel ridge on label-density targets."""

import math
from collections.abc import Sequence
from typing import override

import numpy as np
from sklearn.utils import gen_batches

from benchmlml.kit import Array, Estimator, Matrix, SharedWork, check_number, distances
from benchmlml.kit.gram import Gram
from benchmlml.kit.labels import density_targets
from benchmlml.kit.proximal import soft_threshold
from benchmlml.kit.scaling import check_magnitude, compute_squared_norms
from benchmlml.kit.spectral import spectral_norm
from benchmlml_baselines.single_view import _kernel_regression
from benchmlml_baselines.single_view._clustering import fit_k_means


def group_labels(Y: Array, n_groups: int, epsilon: float, rng: np.random.Generator) -> Array:
    """Return each label's group, by spectral clustering of how often labels agree or disagree."""
    signs = 2 * Y - 1
    A = np.abs(signs.T @ signs) / len(Y)
    A[(epsilon > A) | np.eye(len(A), dtype=bool)] = 0
    scale = np.maximum(A.sum(axis=1), 2**-52) ** -0.5
    values, vectors = np.linalg.eigh(A * np.outer(scale, scale))
    embedding = vectors[:, np.argsort(-np.abs(values))[:n_groups]]
    norms = np.sqrt(compute_squared_norms(embedding))[:, None]
    return fit_k_means(embedding / np.where(norms > 0, norms, 1), n_groups, 20, rng)[1]


def encode_group_target(Y: Array) -> Array:
    """Return one column for a group's labels: the rank of each row's binary number, scaled to [0, 1]."""
    if Y.shape[1] == 1:
        return Y[:, 0]
    packed = np.packbits(Y[:, ::-1] > 0, axis=1).copy()
    ranks = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    return ranks / max(int(ranks.max()), 1)


def solve_lasso(gram: Gram, Z: Array, alpha: float, mu: float) -> Array:
    """Return V (d x g) after at most 100 ADMM steps on ½‖XV − Z‖² + α‖V‖₁."""
    ridge = gram.ridge(Z, mu)
    V = U = np.zeros_like(ridge)
    absolute_tol = 1e-4 * math.sqrt(len(V))
    for _ in range(100):
        N = ridge + mu * gram.solve(V - U, mu) + U
        previous, V = V, soft_threshold(N, alpha / mu)
        U = N - V
        # The authors' first test looks at the dual variable, not the residual, and so seldom passes.
        dual = spectral_norm(U)
        primal_converged = dual < absolute_tol + 0.01 * max(spectral_norm(N), spectral_norm(V))
        if primal_converged and mu * spectral_norm(V - previous) < absolute_tol + 0.01 * mu * dual:
            break
    return V


class GLSFLLDCM(Estimator):
    """Group-label-specific features with label-density margins (Wang et al., 2020).

    A lasso selects features for each group of labels. Each group is then fitted by kernel ridge regression
    on its density targets, with a kernel in which the selected features count twice.

    Parameters
    ----------
    n_groups : int or None
        The number of label groups: ⌈l/3⌉ by default, and at most l.
    epsilon : float
        Weaker edges are removed from the label graph.
    alpha : float
        The weight of the lasso's L1 penalty.
    mu : float
        The penalty parameter of the lasso's ADMM solver.
    C : float
        The reciprocal of the ridge weight.
    gamma : float
        The width γ of the kernel exp(−‖a − b‖²/γ).
    label_groups : sequence of int or None
        Each label's group, in place of the clustering.
    random_state : int or None
        The seed of the clustering.
    device : str or None
        Where the kernel matrices are factorised: the CPU by default, or a CUDA device.

    Attributes
    ----------
    label_groups_ : ndarray of shape (l,)
        Each label's group.
    """

    models_label_pairs = True

    def __init__(
        self,
        n_groups: int | None = None,
        epsilon: float = 0.01,
        alpha: float = 1,
        mu: float = 1,
        C: float = 2,
        gamma: float = 5,
        label_groups: Sequence[int] | None = None,
        random_state: int | None = 0,
        device: str | None = None,
    ) -> None:
        self.n_groups = n_groups
        self.epsilon = epsilon
        self.alpha = alpha
        self.mu = mu
        self.C = C
        self.gamma = gamma
        self.label_groups = label_groups
        self.random_state = random_state
        self.device = device

    @override
    def check_params(self) -> None:
        if self.n_groups is not None:
            check_number("n_groups", self.n_groups, 1, integer=True)
        check_number("epsilon", self.epsilon)
        check_number("alpha", self.alpha)
        for name in ("mu", "C", "gamma"):
            check_number(name, getattr(self, name), exclusive=True)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        check_magnitude(X)
        squared = shared.get("squared distances", lambda: distances.squared_distances(X))
        self.label_groups_ = self._assign_groups(Y)
        members = [
            np.flatnonzero(self.label_groups_ == group).tolist() for group in np.unique(self.label_groups_)
        ]
        Z = np.column_stack([encode_group_target(Y[:, labels]) for labels in members])
        V = shared.get(
            ("group lasso", tuple(self.label_groups_), self.alpha, self.mu),
            lambda: solve_lasso(shared.get("gram", lambda: Gram(X)), Z, self.alpha, self.mu),
        )
        T = np.empty_like(Y)
        for labels in members:
            T[:, labels] = density_targets(Y[:, labels])
        # Groups that select the same features share one kernel.
        labels_by_features: dict[tuple[int, ...], list[int]] = {}
        for labels, weights in zip(members, V.T, strict=True):
            labels_by_features.setdefault(tuple(np.flatnonzero(weights)), []).extend(labels)
        self.kernels_ = [(np.array(columns, int), labels) for columns, labels in labels_by_features.items()]
        self.rows_, self.coefficients_ = X.copy(), np.empty_like(T)
        solver = _kernel_regression.KernelSolver(X, self.gamma, self.C, self.device)
        for columns, labels in self.kernels_:
            self.coefficients_[:, labels] = solver.solve(T[:, labels], columns, squared)

    def _assign_groups(self, Y: Array) -> Array:
        label_count = Y.shape[1]
        if self.label_groups is None:
            n_groups = min(self.n_groups or math.ceil(label_count / 3), label_count)
            return group_labels(Y, n_groups, self.epsilon, np.random.default_rng(self.random_state))
        if np.shape(self.label_groups) != (label_count,):
            raise ValueError(f"label_groups must give a group to each of the {label_count} labels.")
        return np.array(self.label_groups)

    @override
    def _scores(self, X: Matrix) -> Array:
        scores = np.empty((X.shape[0], self.coefficients_.shape[1]))
        for rows in gen_batches(len(scores), max(1, 2**23 // len(self.coefficients_))):
            batch = X[rows]
            squared = distances.squared_distances(batch, self.rows_)
            for columns, labels in self.kernels_:
                scores[rows, labels] = _kernel_regression.compute_kernel_scores(
                    batch[:, columns],
                    self.rows_[:, columns],
                    self.gamma,
                    self.coefficients_[:, labels],
                    squared,
                )
        return scores

    @override
    def warm_up(self) -> None:
        _kernel_regression.warm_up(self.device)
