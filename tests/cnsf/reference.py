"""A direct implementation of CNSF: causal-learn's PC and a dense numpy solver.

It densities no code with the product, so it serves as a reference as well as a baseline.
"""

import numpy as np
from causallearn.utils.cit import CIT
from causallearn.utils.PCUtils.SkeletonDiscovery import skeleton_discovery
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin


def learn_reference_skeleton(Y, significance=0.05, test="gsq", max_depth=3):
    """The first stage of causal-learn's `pc`, without the orientation that CNSF does not need."""
    Y = np.asarray(Y, dtype=np.int64)
    actual = skeleton_discovery(Y, significance, CIT(Y, test), show_progress=False, max_k=max_depth)
    return actual.G.graph != 0


def build_design(X):
    X = X.toarray() if sparse.issparse(X) else np.array(X, dtype=float)
    X[~X.any(axis=1)] = 1
    return np.column_stack([X / np.linalg.norm(X, axis=1, keepdims=True), np.ones(len(X))])


class ReferenceCNSF(ClassifierMixin, BaseEstimator):
    def __init__(self, alpha=1e-3, beta=1e-3):
        self.alpha = alpha
        self.beta = beta

    def fit(self, X, Y):
        X, alpha = build_design(X), self.alpha
        frequency = Y.mean(axis=0)
        P = np.where(Y == 1, 1 + frequency, frequency - 1)
        directions = P / np.linalg.norm(P, axis=0)
        D = learn_reference_skeleton(Y) * (1 - directions.T @ directions) / 2
        D -= min(0, np.linalg.eigvalsh(D)[0]) * np.eye(len(D))

        G, B = X.T @ X, X.T @ P
        L = np.sqrt(
            2 * np.linalg.eigvalsh(G)[-1] ** 2 + 4 * max(alpha, 2 * alpha**2) * np.linalg.norm(D, 2) ** 2
        )
        W = previous = np.linalg.solve(G + 100 * np.eye(len(G)), B)
        b = b_previous = 1
        for _ in range(100):
            Z = W + (b_previous - 1) / b * (W - previous)
            Z -= (G @ Z - B + 2 * alpha * Z @ D) / L
            previous, W = W, np.sign(Z) * np.maximum(np.abs(Z) - self.beta / L, 0)
            b_previous, b = b, (1 + np.sqrt(1 + 4 * b * b)) / 2
        self.weights_ = W
        self.classes_ = np.arange(Y.shape[1])
        return self

    def decision_function(self, X):
        return build_design(X) @ self.weights_

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)
