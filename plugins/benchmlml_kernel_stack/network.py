"""A logistic model with a linear term and a few tanh units, fitted by L-BFGS."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from benchmlml.kit import Array

_PENALTY = 3.0
_ITERATION_COUNT = 40


@dataclass(frozen=True)
class Network:
    """The logit w₀·x + Σ v_k tanh(w_k·x). The last feature is the constant 1."""

    weights: Array
    """Shape (1 + units, features); row 0 is the linear term."""
    output_weights: Array

    def compute_logits(self, features: Array) -> Array:
        """Return one logit for each column of `features`, in their precision."""
        return self.compute_activations(features)[1]

    def compute_activations(self, features: Array) -> tuple[Array, Array]:
        """Return the values of the tanh units, and the logits."""
        sums = self.weights.astype(features.dtype) @ features
        hidden = np.tanh(sums[1:], out=sums[1:])
        return hidden, sums[0] + self.output_weights.astype(features.dtype) @ hidden


def fit_network(
    features: Array, offsets: Array, y: Array, weights: Array, unit_count: int, rng: np.random.Generator
) -> Network:
    """Minimise the weighted cross-entropy of `offsets` + logits, plus 3‖parameters‖² without the biases.

    Parameters
    ----------
    features : ndarray of shape (d, p)
        Standardised float32 features of p examples. The last row is 1.
    offsets, y, weights : ndarray of shape (p,)
        A fixed term of each logit, the targets in [0, 1], and the example weights.
    unit_count : int
        The number of tanh units.
    rng : Generator
        Draws the initial parameters.

    Returns
    -------
    Network
        The fitted model.
    """
    shape = (1 + unit_count, len(features))
    initial = Network(rng.normal(0, 0.3 / np.sqrt(shape[1]), shape), rng.normal(0, 0.3, unit_count))
    initial.weights[0] = 0
    penalties = np.r_[np.full(shape[1] - 1, _PENALTY), 0]

    # The learners' scores are strongly correlated, so L-BFGS runs in coordinates that whiten the Hessian.
    curvatures = weights * (y + 2 * np.average(y, weights=weights) * (1 - y)).astype(np.float32)
    values, vectors = np.linalg.eigh(0.2 * ((features * curvatures) @ features.T).astype(np.float64))
    whitening = (vectors / np.sqrt(values.clip(0) + 2 * _PENALTY)) @ vectors.T
    output_scale = (0.05 * float(curvatures.sum()) + 2 * _PENALTY) ** -0.5

    def make_network(point: Array) -> Network:
        steps, output_steps = np.split(point, [initial.weights.size])
        return Network(
            initial.weights + steps.reshape(shape) @ whitening,
            initial.output_weights + output_scale * output_steps,
        )

    def compute_loss_and_gradient(point: Array) -> tuple[float, Array]:
        network = make_network(point)
        W, v = network.weights, network.output_weights
        hidden, logits = network.compute_activations(features)
        logits += offsets
        tails = np.exp(-np.minimum(np.abs(logits), 30))
        losses = weights * (np.log(1 + tails) + np.maximum(logits, 0) - y * logits)
        residuals = weights * (np.where(logits > 0, 1, tails) / (1 + tails) - y)
        output_gradient = hidden @ residuals + 2 * _PENALTY * v
        hidden_gradient = v[:, None] * (((1 - hidden * hidden) * residuals) @ features.T)
        gradient = np.vstack([features @ residuals, hidden_gradient]) + 2 * penalties * W
        loss = losses.sum(dtype=np.float64) + (penalties * W * W).sum() + _PENALTY * v @ v
        return float(loss), np.r_[(gradient @ whitening).ravel(), output_scale * output_gradient]

    start = np.zeros(initial.weights.size + unit_count)
    options = {"maxiter": _ITERATION_COUNT}
    result = optimize.minimize(compute_loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    return make_network(result.x)
