"""ML-kNN as its paper's pseudocode reads, on scikit-learn's neighbour search: a reference and a baseline."""

import numpy as np
from sklearn.neighbors import NearestNeighbors


def compute_ml_knn_scores(X, Y, X_test, k=10, s=1.0):
    search = NearestNeighbors(n_neighbors=k).fit(X)
    labels = np.arange(Y.shape[1])
    counts = np.zeros((2, len(labels), k + 1))
    for truth, neighbours in zip(Y, search.kneighbors(return_distance=False), strict=True):
        counts[truth, labels, Y[neighbours].sum(axis=0)] += 1
    likelihood = (s + counts) / (s * (k + 1) + counts.sum(axis=2, keepdims=True))
    prior = (s + Y.sum(axis=0)) / (2 * s + len(Y))
    scores = []
    for neighbours in search.kneighbors(X_test, return_distance=False):
        off, on = likelihood[:, labels, Y[neighbours].sum(axis=0)]
        scores.append(prior * on / (prior * on + (1 - prior) * off))
    return np.array(scores)
