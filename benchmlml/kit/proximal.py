"""Accelerated proximal gradient: the loop, its usual form for an L1 penalty, and the divergence check."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from benchmlml.kit.arrays import Array
from benchmlml.kit.compilation import compile_loop
from benchmlml.kit.estimator import DivergenceError

type StoppingRule = Callable[[Sequence[float]], bool]
"""Decides from the objective values J₁ … Jₜ whether to stop."""

DIVERGENCE_RATIO = 10
"""A training error above this multiple of the error of predicting zero counts as divergence."""


@dataclass(frozen=True)
class SolverResult[State]:
    """The outcome of an iterative solver.

    Attributes
    ----------
    result : object
        The last iterate.
    n_iter : int
        The number of iterations.
    objectives : sequence of float
        The monitored objective after each iteration; empty if none was monitored.
    """

    result: State
    n_iter: int
    objectives: Sequence[float] = ()


def settled(tol: float) -> StoppingRule:
    """Return the rule that stops when Jₜ ≤ 0 or Jₜ differs from Jₜ₋₁ by at most `tol`, with J₀ = 0.

    Parameters
    ----------
    tol : float
        The absolute tolerance.

    Returns
    -------
    callable
        The `stop` argument of `accelerate`.
    """
    return lambda J: J[-1] <= 0 or abs(J[-1] - (J[-2] if len(J) > 1 else 0)) <= tol


def iterate_momentum() -> Iterator[float]:
    """Generate Nesterov's momentum coefficients.

    Yields
    ------
    float
        0, 0, 0.28, 0.43 and so on, without end.
    """
    previous = current = 1.0
    while True:
        yield (previous - 1) / current
        previous, current = current, (1 + math.sqrt(1 + 4 * current * current)) / 2


def accelerate[State](
    start: State,
    step: Callable[[State, State, float], tuple[State, float]],
    max_iter: int,
    stop: StoppingRule | None = None,
) -> SolverResult[State]:
    """Run an iteration with Nesterov's momentum.

    Parameters
    ----------
    start : object
        The first iterate: a matrix, several blocks, or whatever else `step` needs.
    step : callable
        ``step(current, previous, momentum)`` returns the next iterate and its objective J.
    max_iter : int
        The maximum number of iterations.
    stop : callable, optional
        Receives the objective values so far, and returns True to stop. The iteration also stops
        when J is not finite, which `check_divergence` then reports.

    Returns
    -------
    SolverResult
        The last iterate and the objective values.
    """
    current = previous = start
    objectives: list[float] = []
    with np.errstate(over="ignore", invalid="ignore"):
        for momentum in islice(iterate_momentum(), max_iter):
            (current, J), previous = step(current, previous, momentum), current
            objectives.append(float(J))
            if not math.isfinite(J) or (stop and stop(objectives)):
                break
    return SolverResult(current, len(objectives), objectives)


def extrapolate(current: Array, previous: Array, momentum: float) -> Array:
    """Compute current + momentum · (current − previous).

    Parameters
    ----------
    current, previous : ndarray
        Two iterates of the same shape.
    momentum : float
        The coefficient.

    Returns
    -------
    ndarray
        A new array.
    """
    point = current - previous
    point *= momentum
    point += current
    return point


def soft_threshold(A: Array, tau: float) -> Array:
    """Apply the proximal operator of the L1 norm: move each entry towards 0 by at most `tau`.

    Parameters
    ----------
    A : ndarray
        The values.
    tau : float
        The non-negative threshold.

    Returns
    -------
    ndarray
        A new array with the shape of `A`.
    """
    return A - A.clip(-tau, tau)


def compute_inner_product(A: Array, B: Array) -> float:
    """Compute ⟨A, B⟩, the sum of the entrywise products.

    Parameters
    ----------
    A, B : ndarray
        Arrays of the same shape. They are not copied if they have the same memory order.

    Returns
    -------
    float
        The inner product.
    """
    return float(np.vdot(A.T, B.T) if A.flags.f_contiguous else np.vdot(A, B))


def proximal_gradient(
    hessian: Callable[[Array], Array],
    B: Array,
    start: Array,
    *,
    L: float,
    beta: float,
    max_iter: int,
    monitor: Callable[[Array, float], float] | None = None,
    tol: float | None = 0,
) -> SolverResult[Array]:
    """Minimise ½⟨W, H(W)⟩ − ⟨W, B⟩ + β‖W‖₁ by accelerated proximal gradient.

    Parameters
    ----------
    hessian : callable
        The linear map H. It is applied once per iteration.
    B : ndarray of shape (d, l)
        The linear term.
    start : ndarray of shape (d, l)
        The first iterate, which is not modified.
    L : float
        The reciprocal of the step size.
    beta : float
        The weight of the L1 penalty.
    max_iter : int
        The maximum number of iterations.
    monitor : callable, optional
        Receives W and ⟨W, H(W)⟩ − 2⟨W, B⟩, and returns the objective to record and to test.
    tol : float or None
        The tolerance of `settled`. If it or `monitor` is None, all iterations are run.

    Returns
    -------
    SolverResult
        Its result is W, of shape (d, l).
    """
    first_image = hessian(start)
    # All matrices take the memory order of H's result, so that a step is one pass over flat arrays.
    order: Literal["C", "F"] = "C" if first_image.flags.c_contiguous else "F"
    B = np.array(B, order=order)
    descent = np.zeros(B.size)

    def take_step(
        state: tuple[Array, Array], _: object, momentum: float
    ) -> tuple[tuple[Array, Array], float]:
        W, HW = state
        _update_weights(W.ravel(order), HW.ravel(order), B.ravel(order), descent, momentum, 1 / L, beta / L)
        HW = hessian(W)
        J = (
            monitor(W, _compute_smooth_term(W.ravel(order), HW.ravel(order), B.ravel(order)))
            if monitor
            else 0.0
        )
        return (W, HW), J

    stop = settled(tol) if monitor and tol is not None else None
    run = accelerate((np.array(start, order=order), first_image), take_step, max_iter, stop)
    return SolverResult(run.result[0], run.n_iter, run.objectives if monitor else ())


@compile_loop()
def _update_weights(
    W: Array, HW: Array, B: Array, descent: Array, momentum: float, rate: float, tau: float
) -> None:
    """Advance W in place. `descent` carries W − rate · ∇(W) from one iteration to the next."""
    for i in range(len(W)):
        stepped = W[i] - rate * (HW[i] - B[i])
        point = stepped + momentum * (stepped - descent[i])
        descent[i] = stepped
        W[i] = point - min(max(point, -tau), tau)


@compile_loop(fastmath={"contract", "reassoc"})
def _compute_smooth_term(W: Array, HW: Array, B: Array) -> float:
    total = 0.0
    for i in range(len(W)):
        total += W[i] * (HW[i] - 2 * B[i])
    return total


def check_divergence(error: float, zero_error: float, parameter_hint: str) -> None:
    """Check that a solver's squared training error is finite and not far above that of predicting zero.

    Parameters
    ----------
    error : float
        The squared training error.
    zero_error : float
        The squared error of predicting zero.
    parameter_hint : str
        The parameters to lower, such as "alpha=8", for the message.

    Raises
    ------
    DivergenceError
        If the error is not finite, or exceeds `DIVERGENCE_RATIO` times `zero_error`.
    """
    if not math.isfinite(error):
        raise DivergenceError(f"The solver diverged: its weights are not finite. Lower {parameter_hint}.")
    if (ratio := error / max(zero_error, 1)) > DIVERGENCE_RATIO:
        raise DivergenceError(
            f"The solver diverged: its training error is {ratio:.3g} times that of predicting zero. "
            f"Lower {parameter_hint}."
        )
