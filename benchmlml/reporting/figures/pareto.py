"""Quality against runtime, with the Pareto front."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from benchmlml.analysis.ranks import Floats, find_pareto_front
from benchmlml.reporting.figures.canvas import (
    ACCENT,
    INK,
    MUTED,
    NOTE_SIZE,
    TITLE_SIZE,
    add_axes,
    create_figure,
    measure_text_width,
)
from benchmlml.reporting.text_utils import escape_control_characters

type Points = Mapping[str, tuple[float, float]]

LEFT, RIGHT, BELOW, ABOVE = 48.0, 14.0, 40.0, 24.0
LABEL_SIZE = 9.0
FRONT = "Pareto front"
_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)])
_DISTANCES = np.array([6, 13, 22, 33, 46, 62])


def draw_figure(panels: Mapping[str, Points], quality: str) -> Figure:
    """`panels` holds, for each machine, each algorithm's fit time and rank."""
    point_count = max(map(len, panels.values()))
    width, height = 340 + 5 * point_count, 170 + 5 * point_count
    pitch = BELOW + height + ABOVE
    figure = create_figure(LEFT + width + RIGHT, pitch * len(panels))
    for index, (machine, points) in enumerate(reversed(list(panels.items()))):
        axes = add_axes(figure, LEFT, BELOW + pitch * index, width, height)
        axes.set_title(
            escape_control_characters(machine or quality), size=NOTE_SIZE if machine else TITLE_SIZE, y=1
        )
        axes.set_xlabel("Fit time in seconds (geometric mean over datasets)")
        axes.set_ylabel(escape_control_characters(quality) if machine else "Rank (1 is the best)")
        _draw_panel(axes, points, np.array([width, height]))
    return figure


def _draw_panel(axes: Any, points: Points, size: Floats) -> None:
    seconds, ranks = np.array(list(points.values())).T
    stretch = max(1.5, (seconds.max() / seconds.min()) ** 0.14)
    margin = max(0.3, 0.09 * np.ptp(ranks))
    min_seconds, max_seconds = seconds.min() / stretch, seconds.max() * stretch
    best, worst = ranks.min() - margin, ranks.max() + margin
    axes.set(xscale="log", xlim=(min_seconds, max_seconds), ylim=(worst, best))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max_seconds / min_seconds < 500 else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid(linewidth=0.5)

    front = find_pareto_front(seconds, ranks)
    corners = [*sorted(zip(seconds[front], ranks[front], strict=True)), (max_seconds, ranks.min())]
    (stairs,) = axes.step(*zip(*corners, strict=True), where="post", color=ACCENT, lw=1, alpha=0.5)
    axes.plot(seconds[~front], ranks[~front], "o", color=MUTED, ms=4.5, mew=0)
    axes.plot(seconds[front], ranks[front], "o", color=ACCENT, ms=6.5, mew=0, label=FRONT)
    axes.text(1, 1, FRONT, transform=axes.transAxes, ha="right", va="top", size=NOTE_SIZE, color=ACCENT)

    def to_points(x: Floats, y: Floats) -> Floats:
        return size * np.column_stack(
            [np.log(x / min_seconds) / math.log(max_seconds / min_seconds), (worst - y) / (worst - best)]
        )

    widths = [measure_text_width(name, LABEL_SIZE) for name in points]
    offsets = _position_labels(
        to_points(seconds, ranks), widths, to_points(*stairs.get_path().vertices.T), size
    )
    for name, on_front, (offset, needs_leader) in zip(points, front, offsets, strict=True):
        axes.annotate(
            escape_control_characters(name),
            points[name],
            offset,
            textcoords="offset points",
            ha="center",
            va="center",
            size=LABEL_SIZE,
            color=ACCENT if on_front else INK,
            arrowprops={"arrowstyle": "-", "color": MUTED, "lw": 0.5, "shrinkA": 0} if needs_leader else None,
        )


def _position_labels(
    anchors: Floats, widths: Sequence[float], line: Floats, size: Floats
) -> list[tuple[Floats, bool]]:
    """Return each label's smallest offset that overlaps nothing, and whether it needs a leader line."""
    legend = np.array([measure_text_width(FRONT, NOTE_SIZE), NOTE_SIZE]) / 2
    centres, halves = [*anchors, size - legend], [*[np.full(2, 4.0)] * len(anchors), legend]
    centres.extend((line[1:] + line[:-1]) / 2)
    halves.extend(np.abs(np.diff(line, axis=0)) / 2 + 0.5)
    offsets = []
    for anchor, width in zip(anchors, widths, strict=True):
        half = np.array([width / 2 + 1, LABEL_SIZE / 2 + 1])
        distances = _DISTANCES[:, None, None] / np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
        candidates = anchor + (_DIRECTIONS * (half + distances)).reshape(-1, 2)
        depth = half + halves - np.abs(candidates[:, None] - centres)
        overlap = depth.clip(0, 2 * np.minimum(half, halves)).prod(axis=2).sum(axis=1)
        outside = np.maximum(np.abs(candidates - size / 2) + half - size / 2, 0).sum(axis=1)
        choice = int(np.argmin(overlap + 100 * outside))
        centres.append(candidates[choice])
        halves.append(half)
        offsets.append((candidates[choice] - anchor, choice >= len(_DIRECTIONS)))
    return offsets
