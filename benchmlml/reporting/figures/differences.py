"""Paired differences on each dataset with their intervals, with one panel per algorithm.

The panels are laid out in points on one pair of axes, since creating axes and ticks for each of them
takes five times as long.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from benchmlml.analysis.paired import MeanDifference
from benchmlml.reporting.figures.canvas import (
    ACCENT,
    CONTRAST,
    FAINT,
    FONT_SIZE,
    INK,
    MUTED,
    NOTE_SIZE,
    TITLE_SIZE,
    create_point_axes,
    measure_text_width,
)
from benchmlml.reporting.text_utils import escape_control_characters

type Intervals = Sequence[MeanDifference | None]
type Segment = tuple[tuple[float, float], tuple[float, float], str, float]

ROW_HEIGHT, GAP, ABOVE, BELOW, HEADER_HEIGHT = 15.0, 20.0, 22.0, 24.0, 36.0
MAX_COLUMNS = 3
LEGEND = {"better": ACCENT, "worse": CONTRAST, "not shown to differ": MUTED}


def draw_figure(
    panels: Mapping[str, Intervals], datasets: Sequence[str], title: str, higher_is_better: bool
) -> Figure:
    """Each panel holds one mean difference per dataset, or None where there is no result."""
    row_count = math.ceil(len(panels) / MAX_COLUMNS)
    column_count = math.ceil(len(panels) / row_count)
    left = max(map(measure_text_width, datasets)) + 14
    title_width = max(360, measure_text_width(title, TITLE_SIZE))
    width = max(150, title_width / column_count, *map(measure_text_width, panels))
    y_pitch = ABOVE + ROW_HEIGHT * len(datasets) + BELOW
    figure, axes = create_point_axes(left + column_count * (width + GAP), HEADER_HEIGHT + row_count * y_pitch)
    centre = left + (column_count * (width + GAP) - GAP) / 2
    axes.text(centre, 15, escape_control_characters(title), ha="center", size=TITLE_SIZE)

    segments: list[Segment] = []
    points = []
    for index, (label, colour) in enumerate(LEGEND.items()):
        x = centre - 108 + 60 * index
        segments.append(((x - 8, 28), (x + 8, 28), colour, 1.3))
        points.append((x, 28.0, colour))
        axes.text(x + 12, 31, label, size=NOTE_SIZE)
    for index, (name, intervals) in enumerate(panels.items()):
        row, column = divmod(index, column_count)
        x, top = left + column * (width + GAP) + width / 2, HEADER_HEIGHT + row * y_pitch + ABOVE
        ys = [top + ROW_HEIGHT * (position + 0.5) for position in range(len(datasets))]
        axes.text(x, top - 5, escape_control_characters(name), ha="center")
        for y, dataset in zip(ys, datasets, strict=True) if column == 0 else ():
            axes.text(left - 6, y + 3, escape_control_characters(dataset), ha="right", size=FONT_SIZE - 1)
        x_limit = 1.1 * max((abs(i.mean) + (i.margin or 0) for i in intervals if i), default=0) or 0.01
        segments += _draw_panel_frame(axes, x, ys, width, x_limit)
        for y, interval in zip(ys, intervals, strict=True):
            if interval is None:
                axes.text(x + 3, y + 3, "no result", size=NOTE_SIZE, color=MUTED)
                continue
            mean, margin = (value * width / 2 / x_limit for value in (interval.mean, interval.margin or 0))
            is_significant = interval.p_value is not None and interval.p_value < 0.05
            colour = MUTED if not is_significant else ACCENT if (mean > 0) == higher_is_better else CONTRAST
            segments.append(((x + mean - margin, y), (x + mean + margin, y), colour, 1.3))
            points.append((x + mean, y, colour))
    _, _, colours, widths = zip(*segments, strict=True)
    lines = LineCollection([segment[:2] for segment in segments], colors=colours, linewidths=widths)
    axes.add_collection(lines, autolim=False)
    for label, colour in LEGEND.items():
        coordinates = zip(*(point[:2] for point in points if point[2] == colour), strict=True)
        axes.plot(*coordinates, "o", color=colour, ms=4.5, mew=0, zorder=3, label=label)
    return figure


def _draw_panel_frame(
    axes: Any, x: float, ys: Sequence[float], width: float, x_limit: float
) -> list[Segment]:
    """Write the tick labels of the panel centred at `x`, and return its grid lines, axis and ticks."""
    start, end, bottom = x - width / 2, x + width / 2, ys[-1] + ROW_HEIGHT / 2
    segments = [((start, y), (end, y), FAINT, 0.4) for y in ys]
    segments += [
        ((start, bottom), (end, bottom), MUTED, 0.8),
        ((x, ys[0] - ROW_HEIGHT / 2), (x, bottom), INK, 0.7),
    ]
    step = max(
        tick for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, x_limit) if tick < 0.9 * x_limit
    )
    for value in (-step, 0, step):
        position = x + value * width / 2 / x_limit
        segments.append(((position, bottom), (position, bottom + 3), MUTED, 0.8))
        label = f"{value:+.3g}".replace("-", "−") if value else "0"
        axes.text(position, bottom + 13, label, ha="center", size=FONT_SIZE - 1, color=MUTED)
    return segments
