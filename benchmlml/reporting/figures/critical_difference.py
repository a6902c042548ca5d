"""Demšar's critical-difference diagram, laid out in points so that its text has one size for any count."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from benchmlml.analysis.comparison import Comparison
from benchmlml.reporting.figures.canvas import (
    ACCENT,
    FONT_SIZE,
    INK,
    MUTED,
    NOTE_SIZE,
    TITLE_SIZE,
    create_point_axes,
    measure_text_width,
)
from benchmlml.reporting.text_utils import escape_control_characters

ROW_HEIGHT, BAR_SPACING = 16.0, 7.0
OVERHANG = 34.0
AXIS_Y = 62.0


def _assign_bar_levels(spans: Sequence[tuple[float, float]]) -> list[int]:
    """Put each bar on the highest level on which it touches no other."""
    ends: dict[int, float] = {}
    levels = []
    for start, end in spans:
        level = next((level for level, last in ends.items() if last + 6 < start), len(ends))
        ends[level] = end
        levels.append(level)
    return levels


def draw_figure(comparison: Comparison, labels: Mapping[str, str], title: str) -> Figure:
    """Draw the average ranks and groups of `comparison`, naming the algorithms by their `labels`."""
    ranks, k = comparison.average_ranks, len(comparison.algorithms)
    names, half = list(ranks), math.ceil(k / 2)
    sides = ((-1, names[:half]), (1, names[half:][::-1]))
    left, right = (
        max(measure_text_width(labels[name]) for name in side) + OVERHANG + 14 for _, side in sides
    )
    length = min(400, 200 + 6 * k)

    def to_x(rank: float) -> float:
        return left + length * (rank - 1) / (k - 1)

    spans = [(to_x(ranks[group[0]]) - 3, to_x(ranks[group[-1]]) + 3) for group in comparison.groups]
    levels = _assign_bar_levels(spans)
    first_row = AXIS_Y + BAR_SPACING * (max(levels, default=0) + 1) + 18
    width, height = left + length + right, first_row + ROW_HEIGHT * (half - 1) + 14
    figure, axes = create_point_axes(width, height)
    axes.text(to_x((k + 1) / 2), 14, escape_control_characters(title), ha="center", size=TITLE_SIZE)

    step = 1 if k <= 16 else 5 * math.ceil(k / 80)
    ruler = [[(to_x(1), AXIS_Y), (to_x(k), AXIS_Y)]]
    for rank in range(1, k + 1):
        is_labelled = rank == 1 or rank % step == 0
        ruler.append([(to_x(rank), AXIS_Y), (to_x(rank), AXIS_Y - (5 if is_labelled else 2.5))])
        if is_labelled:
            axes.text(to_x(rank), AXIS_Y - 9, str(rank), ha="center", size=FONT_SIZE - 1)

    difference = comparison.critical_difference
    end, y = to_x(min(k, 1 + difference)), AXIS_Y - 27
    caps = [to_x(1), end] if difference <= k - 1 else [to_x(1)]
    ruler += [[(to_x(1), y), (end, y)], *([(cap, y - 2.5), (cap, y + 2.5)] for cap in caps)]
    label = f"CD = {difference:.2f}" + (", longer than the axis" if difference > k - 1 else "")
    axes.text(to_x(1) + 4, y - 4, label, size=NOTE_SIZE + 0.5)

    leaders = []
    for direction, side in sides:
        edge = to_x(1 if direction < 0 else k) + direction * OVERHANG
        outward, inward = ("right", "left")[::-direction]
        for row, name in enumerate(side):
            y, average = first_row + ROW_HEIGHT * row, ranks[name]
            leaders.append([(to_x(average), AXIS_Y), (to_x(average), y), (edge, y)])
            axes.text(edge + direction * 5, y + 3, escape_control_characters(labels[name]), ha=outward)
            axes.text(edge - direction, y - 3, f"{average:.2f}", ha=inward, size=NOTE_SIZE, color=MUTED)

    heights = [AXIS_Y + BAR_SPACING * (level + 1) for level in levels]
    bars = [[(start, y), (end, y)] for (start, end), y in zip(spans, heights, strict=True)]
    axes.add_collection(LineCollection(leaders, colors=MUTED, linewidths=0.7))
    axes.add_collection(LineCollection(ruler, colors=INK, linewidths=0.9, capstyle="projecting"))
    axes.add_collection(LineCollection(bars, colors=ACCENT, linewidths=3, capstyle="round", label="groups"))
    return figure
