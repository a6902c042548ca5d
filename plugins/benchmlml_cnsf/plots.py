"""A picture of the oriented label graph. Only this module imports matplotlib."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import squareform

from benchmlml.kit import Array

_DIRECTED_COLOR, _UNDIRECTED_COLOR, _NODE_COLOR = "#0072B2", "#D55E00", "#222222"
_MAX_NAME_LENGTH = 40
_INCHES_PER_LETTER = 0.075
_INCHES_PER_LABEL = 0.26


def plot_label_graph(model: Any, label_names: Sequence[str] | None = None) -> Figure:
    """Draw a model's ``causal_graph_``, with the labels on a circle and related labels side by side.

    Parameters
    ----------
    model : CNSF
        A fitted model.
    label_names : sequence of str, optional
        One name per label. The default is the label indices.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    ValueError
        If the model is not fitted, or the number of names differs from the label count.
    """
    graph = model.causal_graph_
    label_count = len(graph)
    names = [
        _truncate_name(str(name)) for name in (range(label_count) if label_names is None else label_names)
    ]
    if len(names) != label_count:
        raise ValueError(f"There are {len(names)} label names for {label_count} labels.")
    adjacent = (graph | graph.T) == 1
    angles = 2 * np.pi * np.argsort(_order_labels(adjacent)) / label_count
    radius = max(2, label_count * _INCHES_PER_LABEL / (2 * np.pi))
    points = radius * np.column_stack([np.cos(angles), np.sin(angles)])

    half_width = radius + 0.3 + _INCHES_PER_LETTER * max(map(len, names))
    figure = Figure(figsize=(2 * half_width, 2 * half_width + 0.4))
    axes = figure.add_axes(
        (0, 0, 1, 1), xlim=(-half_width, half_width), ylim=(-half_width - 0.4, half_width), aspect="equal"
    )
    axes.set_axis_off()
    for i, j in np.argwhere(graph):
        if not graph[j, i] or i < j:
            _draw_edge(axes, points[i], points[j], angles[j] - angles[i], directed=not graph[j, i])
    axes.scatter(
        points[:, 0],
        points[:, 1],
        s=24,
        c=np.where(adjacent.any(axis=1), _NODE_COLOR, "white"),
        edgecolors=_NODE_COLOR,
        zorder=3,
    )
    for name, point, angle in zip(names, points * (1 + 0.1 / radius), angles, strict=True):
        left = point[0] < 0
        axes.text(
            point[0],
            point[1],
            name,
            rotation=math.degrees(angle) + 180 * left,
            rotation_mode="anchor",
            ha="right" if left else "left",
            va="center",
            fontsize=9,
            parse_math=False,
            usetex=False,
        )
    legend_handles = [
        Line2D([], [], color=_DIRECTED_COLOR, marker=">", label="cause to effect"),
        Line2D([], [], color=_UNDIRECTED_COLOR, linestyle="--", label="direction unknown"),
    ]
    title = "Approximate: the search reached max_tests" if model.approximate_ else None
    axes.legend(handles=legend_handles, loc="lower center", ncols=2, frameon=False, fontsize=9, title=title)
    return figure


def _truncate_name(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 1]}…"


def _order_labels(adjacent: Array) -> Array:
    if len(adjacent) < 3:
        return np.arange(len(adjacent))
    steps = np.minimum(shortest_path(adjacent, unweighted=True), len(adjacent))
    return leaves_list(linkage(squareform(steps), "average", optimal_ordering=True))


def _draw_edge(axes: Axes, start: Array, end: Array, angle: float, *, directed: bool) -> None:
    """Bend the edge towards the centre, the more the nearer its ends, so that it clears other labels."""
    angle = (angle + np.pi) % (2 * np.pi) - np.pi
    axes.add_patch(
        FancyArrowPatch(
            tuple(start),
            tuple(end),
            connectionstyle=f"arc3,rad={-0.5 * np.sign(angle) * (1 - abs(angle) / np.pi) ** 2}",
            arrowstyle="-|>" if directed else "-",
            color=_DIRECTED_COLOR if directed else _UNDIRECTED_COLOR,
            linestyle="-" if directed else "--",
            linewidth=0.9,
            mutation_scale=11,
            shrinkA=3,
            shrinkB=3,
        )
    )
