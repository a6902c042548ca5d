"""A figure of the attention between views. Only this module imports matplotlib."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

_MAX_NAME_LENGTH = 40
_INCHES_PER_CHARACTER = 0.085
_INCHES_PER_VIEW = 0.75


def plot_attention(model: Any, X: Any, view_names: Sequence[str] | None = None) -> Figure:
    """Draw how much each view attends to each view in a fitted MMSFI-C.

    Parameters
    ----------
    model : MMSFIC
        The fitted estimator.
    X : array-like or sparse matrix of shape (n, d)
        The rows over which the mean and the standard deviation are taken.
    view_names : sequence of str, optional
        One name per view.

    Returns
    -------
    matplotlib.figure.Figure
        A heat map with one cell per pair of views.

    Raises
    ------
    ValueError
        If the number of names differs from the number of views.
    """
    weights = model.attention(X)
    mean, deviation, h = weights.mean(axis=0), weights.std(axis=0), weights.shape[1]
    full_names = [f"view {view + 1}" for view in range(h)] if view_names is None else view_names
    if len(full_names) != h:
        raise ValueError(f"view_names has {len(full_names)} names, but the model has {h} views.")
    names = [
        "\n".join(textwrap.wrap(str(name), _MAX_NAME_LENGTH, max_lines=2, placeholder="…"))
        for name in full_names
    ]

    matrix_size = max(2.5, _INCHES_PER_VIEW * h)
    margin = _INCHES_PER_CHARACTER * min(max(map(len, names)), _MAX_NAME_LENGTH)
    figure = Figure(figsize=(matrix_size + margin + 1.7, matrix_size + 0.7 * margin + 1), layout="compressed")
    axes = figure.add_subplot(xlabel="attends to", ylabel="view")
    image = axes.imshow(mean, cmap="Blues", vmin=0)
    figure.colorbar(image, label="weight (each row sums to 1)")
    for i, j in np.ndindex(h, h):
        colour = "white" if mean[i, j] > 0.6 * mean.max() else "black"
        text = f"{mean[i, j]:.2f}\n± {deviation[i, j]:.2f}"
        axes.text(j, i, text, ha="center", va="center", color=colour, fontsize=9)
    literal: dict[str, Any] = {"parse_math": False, "usetex": False}
    axes.set_xticks(range(h), names, rotation=40, ha="right", rotation_mode="anchor", **literal)
    axes.set_yticks(range(h), names, **literal)
    axes.set_title(f"Attention, mean ± sd over {len(weights):,} rows", fontsize=10)
    return figure
