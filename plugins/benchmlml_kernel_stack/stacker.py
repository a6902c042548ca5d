"""The model that all labels share: it maps the learners' scores of a (row, label) pair to a logit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from benchmlml.kit import Array
from benchmlml_kernel_stack.network import Network, fit_network

UNIT_COUNTS = (8, 8, 0)
"""The stacker averages the logits of one network per entry."""
LABEL_PENALTY = 50.0

_SAMPLE_SIZE = 30_000  # The expected maximum number of positive pairs, and of negative pairs.
_LOG_OFFSET = 0.005
_MIN_DEVIATION = 0.01
_CHUNK_PAIRS = 2**14


@dataclass(frozen=True)
class LearnerScores:
    """The stacker's input for n rows and l labels."""

    scores: list[Array]
    """One (n, l) array per learner."""
    mean_scores: Array
    """The mean over the kernel learners that use all views."""
    view_mask: Array


@dataclass(frozen=True)
class Stacker:
    """The mean of a few small networks on standardised features, plus a linear correction per label."""

    frequencies: Array
    uses_view_mask: bool
    means: Array
    inverse_deviations: Array
    networks: list[Network]
    label_weights: Array
    """Shape (l, learners + 1): each label's own weights of the learners' scores, and its bias."""

    @classmethod
    def fit_pairs(
        cls, inputs: LearnerScores, Y: Array, label_mask: Array, frequencies: Array, rng: np.random.Generator
    ) -> tuple[Self, Array]:
        """Fit to the observed pairs of leave-one-out scores. Also return the learners' contributions."""
        rows, labels, weights = _sample_pairs(inputs.mean_scores, Y, label_mask, frequencies, rng)
        uses_view_mask, learner_count = not inputs.view_mask.all(), len(inputs.scores)
        features, offsets = _compute_features(inputs, rows, labels, frequencies, uses_view_mask)
        means = np.average(features.astype(np.float64), axis=1, weights=weights)[:, None]
        deviations = np.sqrt(np.average((features - means) ** 2, axis=1, weights=weights))[:, None]
        # A feature that is constant but for rounding errors is ignored. The last one stays 1.
        inverse_deviations = (deviations > 1e-4) / np.maximum(deviations, _MIN_DEVIATION)
        means[-1], inverse_deviations[-1] = 0, 1
        features = ((features - means) * inverse_deviations).astype(np.float32)
        y = Y[rows, labels].astype(np.float32)
        networks = [fit_network(features, offsets, y, weights, count, rng) for count in UNIT_COUNTS]
        label_weights = np.zeros((Y.shape[1], learner_count + 1))
        stacker = cls(frequencies, uses_view_mask, means, inverse_deviations, networks, label_weights)
        stacker = replace(stacker, label_weights=stacker._fit_label_weights(inputs, Y, label_mask))
        return stacker, stacker._compute_contributions(features, labels, weights)

    def compute_probabilities(self, inputs: LearnerScores) -> Array:
        """Return the (n, l) probabilities."""
        logits = np.empty(inputs.mean_scores.shape)
        for rows, shared_logits, regressors in self._iterate_chunks(inputs):
            logits[rows] = shared_logits + np.einsum("kil,lk->il", regressors, self.label_weights)
        return expit(logits)

    def _iterate_chunks(self, inputs: LearnerScores) -> Iterator[tuple[slice, Array, Array]]:
        """Yield rows, their logits from the networks, and the regressors of the per-label correction."""
        n, label_count = inputs.mean_scores.shape
        height = max(1, _CHUNK_PAIRS // label_count)
        for start in range(0, n, height):
            rows = slice(start, start + height)
            chunk = LearnerScores(
                [scores[rows] for scores in inputs.scores], inputs.mean_scores[rows], inputs.view_mask[rows]
            )
            features, offsets = _compute_features(
                chunk, (slice(None), None), None, self.frequencies, self.uses_view_mask
            )
            flat = features.reshape(len(features), -1)
            flat -= self.means.astype(flat.dtype)
            flat *= self.inverse_deviations.astype(flat.dtype)
            logits = offsets + self._average_networks(flat).reshape(offsets.shape)
            yield rows, logits, features[[*range(len(inputs.scores)), -1]]

    def _average_networks(self, features: Array) -> Array:
        return np.mean([network.compute_logits(features) for network in self.networks], axis=0)

    def _fit_label_weights(self, inputs: LearnerScores, Y: Array, label_mask: Array) -> Array:
        """Take one penalised Newton step per label, from the logits of the shared networks."""
        label_count, size = self.label_weights.shape
        hessians = np.tile(LABEL_PENALTY * np.eye(size), (label_count, 1, 1))
        gradients = np.zeros((label_count, size, 1))
        for rows, logits, regressors in self._iterate_chunks(inputs):
            p = expit(logits)
            residuals = (Y[rows] - p) * label_mask[rows]
            # Both terms estimate the curvature. The second bounds the step where p is confidently wrong.
            curvatures = (p * (1 - p) * label_mask[rows] + residuals**2) / 2
            by_label = np.ascontiguousarray(regressors.transpose(2, 0, 1), np.float64)
            hessians += (by_label * curvatures.T[:, None, :]) @ by_label.mT
            gradients += by_label @ residuals.T[:, :, None]
        return np.linalg.solve(hessians, gradients)[:, :, 0]

    def _compute_contributions(self, features: Array, labels: Array, weights: Array) -> Array:
        """Return the relative RMS change of the logits when a learner's two features take their means."""
        learner_count, logits = self.label_weights.shape[1] - 1, self._average_networks(features)
        changes = np.empty(learner_count)
        for index in range(learner_count):
            ablated = features.copy()
            ablated[[index, learner_count + index]] = 0
            change = (
                logits - self._average_networks(ablated) + self.label_weights[labels, index] * features[index]
            )
            changes[index] = np.sqrt(np.average(change**2, weights=weights))
        return changes / (changes.sum() or 1)


def _compute_features(
    inputs: LearnerScores, rows: Any, labels: Array | None, frequencies: Array, uses_view_mask: bool
) -> tuple[Array, Array]:
    """Return the features and the fixed logit offsets of the pairs (`rows`, `labels`), or of all pairs."""
    pairs = ... if labels is None else (rows, labels)
    scores, m = [values[pairs] for values in inputs.scores], inputs.mean_scores[pairs]
    f = (frequencies if labels is None else frequencies[labels]).astype(m.dtype)
    row_maxima = inputs.mean_scores.max(axis=1)[rows]
    columns = [
        *scores,
        *(np.log(np.maximum(values, 0) + _LOG_OFFSET) for values in scores),
        logit(f),
        (m - f) / np.sqrt(f * (1 - f)),
        m - row_maxima,
        row_maxima,
        inputs.mean_scores.clip(0).sum(axis=1)[rows],
        *(is_observed[rows] for is_observed in inputs.view_mask.T if uses_view_mask),
        1,
    ]
    features = np.empty((len(columns), *m.shape), m.dtype)
    for feature, column in zip(features, columns, strict=True):
        feature[...] = column
    # With few examples the penalty keeps the networks near 0, and the probability near the mean score.
    return features, np.log((m.clip(0) + 0.05) / ((1 - m).clip(0) + 0.05))


def _sample_pairs(
    mean_scores: Array, Y: Array, label_mask: Array, frequencies: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return rows, labels and inverse-probability weights. High-scoring negatives are drawn more often."""
    probabilities = label_mask.astype(np.float32)
    if np.count_nonzero(label_mask) > _SAMPLE_SIZE:
        probabilities *= mean_scores.clip(0) + 0.3 * frequencies + 0.2 * frequencies.mean()
        probabilities *= _SAMPLE_SIZE / probabilities.sum()
        probabilities[Y > 0] = _SAMPLE_SIZE / np.count_nonzero(Y)
    rows, labels = np.nonzero(rng.random(Y.shape, np.float32) < probabilities)
    return rows, labels, 1 / np.minimum(probabilities[rows, labels], 1)
