"""LIBSVM's linear model and its calibration, solved in the primal because there are few features."""

import math

import numpy as np
from scipy import linalg, optimize, special

from benchmlml.kit import Array, DivergenceError

_MAX_RELATIVE_GAP = 1e-7
"""The duality gap, relative to the objective, at which to stop."""


def fit_linear_svm(F: Array, y: Array, cost: float) -> tuple[Array, float]:
    """Minimise ½‖w‖² + cost·Σ max(0, 1 − y(Fw + b)) for F (n x m) and y = ±1; return w and b.

    This is Mehrotra's interior-point method. It takes about twenty steps of n·m² operations, however
    ill-conditioned F is, where LIBSVM needs the n x n kernel. With one class, w = 0 and b is that class.
    """
    n, m = F.shape
    if abs(y.sum()) == n:
        return np.zeros(m), float(y[0])
    centre = F.mean(axis=0)
    A = np.ones((n, m + 1), order="F")
    A[:, :m] = F - centre
    A *= y[:, None]
    penalised = np.r_[np.ones(m), 0]
    v = np.zeros(m + 1)
    # Margins are Av = 1 + surplus − loss. Each slack (surplus, loss) pairs with a dual (α, cost − α).
    slack, dual = np.ones((2, n)), np.full((2, n), cost / 2)
    scaled = np.empty_like(A)

    def compute_newton_step(target: Array) -> tuple[Array, Array, Array, float]:
        """Return the changes that lead to slack·dual = target, and the longest feasible step."""
        complementarity = target / dual - slack
        residual = complementarity[0] - complementarity[1] + slack[0] - slack[1] + 1 - margins
        dv = linalg.cho_solve(factor, (dual[0] + weight * residual) @ A - penalised * v, check_finite=False)
        change = weight * (residual - A @ dv)
        d_dual = np.array([change, -change])
        d_slack = complementarity - ratio * d_dual
        return dv, d_slack, d_dual, -1 / min((d_slack / slack).min(), (d_dual / dual).min(), -1)

    for _ in range(200):
        margins, gap = A @ v, np.vdot(slack, dual)
        if gap <= _MAX_RELATIVE_GAP * (v[:m] @ v[:m] / 2 + cost * slack[1].sum()):
            break
        ratio = slack / dual
        weight = 1 / (ratio[0] + ratio[1])
        np.multiply(A, np.sqrt(weight)[:, None], out=scaled)
        system = scaled.T @ scaled
        system.flat[:: m + 2] = system.diagonal() * (1 + 1e-13) + penalised
        factor = linalg.cho_factor(system, check_finite=False)
        _, d_slack, d_dual, length = compute_newton_step(np.zeros(1))
        centring = (np.vdot(slack + length * d_slack, dual + length * d_dual) / gap) ** 3
        dv, d_slack, d_dual, length = compute_newton_step(centring * gap / (2 * n) - d_slack * d_dual)
        v += 0.99 * length * dv
        slack += 0.99 * length * d_slack
        dual += 0.99 * length * d_dual
    else:
        raise DivergenceError(f"The SVM did not converge. Scale the features, or lower cost={cost:g}.")
    return v[:m], float(v[m] - centre @ v[:m])


def fit_platt_scaling(f: Array, y: Array) -> tuple[float, float]:
    """Return the a and b with which 1/(1 + exp(−(a·f + b))) best fits Platt's smoothed targets."""
    positives, negatives = (y > 0).sum(), (y < 0).sum()
    targets = np.where(y > 0, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    F = np.column_stack([f, np.ones(len(f))])

    def compute_cross_entropy(coefficients: Array) -> tuple[float, Array]:
        z = F @ coefficients
        return -special.log_expit(-z).sum() - targets @ z, (special.expit(z) - targets) @ F

    def compute_hessian(coefficients: Array) -> Array:
        p = special.expit(F @ coefficients)
        return (F.T * (p * (1 - p))) @ F

    start = [0, math.log((positives + 1) / (negatives + 1))]
    a, b = optimize.minimize(
        compute_cross_entropy, start, jac=True, hess=compute_hessian, method="trust-exact", tol=1e-5
    ).x
    return a, b
