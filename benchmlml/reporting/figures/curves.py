"""Line charts with error bars, with one panel per dataset or quantity."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from benchmlml.reporting.document import LinePanel
from benchmlml.reporting.figures.canvas import FONT_SIZE, INK, add_axes, create_figure, measure_text_width
from benchmlml.reporting.text_utils import escape_control_characters

LEFT, RIGHT, BELOW, ABOVE, HEIGHT = 60.0, 14.0, 40.0, 24.0, 150.0
LEGEND_ROW_HEIGHT, LEGEND_HANDLE_WIDTH = 14.0, 46.0
MAX_COLUMNS = 3
# Okabe and Ito's palette, without its yellow. Markers and dashes tell further lines apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK)
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "os^Dv<>PX"


def draw_figure(panels: Sequence[LinePanel], has_legend: bool) -> Figure:
    """Draw `panels` in a grid. A series has the same style in every panel."""
    names = list(dict.fromkeys(name for panel in panels for name in panel.series))
    line_styles = itertools.cycle(itertools.product(_DASHES, _COLOURS))
    has_markers = any(panel.x_ticks for panel in panels)
    styles: dict[str, dict[str, Any]] = {
        name: {"color": colour, "ls": dashes, "lw": 1.2, "marker": marker * has_markers, "ms": 3.5}
        for name, (dashes, colour), marker in zip(names, line_styles, itertools.cycle(_MARKERS), strict=False)
    }
    row_count = math.ceil(len(panels) / MAX_COLUMNS)
    column_count = math.ceil(len(panels) / row_count)
    tick_widths = [
        len(p.x_ticks) * (max(map(measure_text_width, p.x_ticks.values())) + 2) for p in panels if p.x_ticks
    ]
    width = max(
        300 if column_count == 1 else 180, *tick_widths, *(measure_text_width(p.title) for p in panels)
    )
    x_pitch, y_pitch = LEFT + width + RIGHT, BELOW + HEIGHT + ABOVE
    entry_width = max(measure_text_width(name, FONT_SIZE - 1) for name in names) + LEGEND_HANDLE_WIDTH
    total_width = max(column_count * x_pitch, entry_width * has_legend)
    legend_column_count = max(1, min(len(names), int(total_width // entry_width)))
    legend_height = (LEGEND_ROW_HEIGHT * math.ceil(len(names) / legend_column_count) + 10) * has_legend
    figure = create_figure(total_width, row_count * y_pitch + legend_height)
    for index, panel in enumerate(panels):
        row, column = divmod(index, column_count)
        axes = add_axes(
            figure, column * x_pitch + LEFT, (row_count - 1 - row) * y_pitch + BELOW, width, HEIGHT
        )
        _draw_panel(axes, panel, styles)
    if has_legend:
        handles = [Line2D([], [], **style) for style in styles.values()]
        labels = list(map(escape_control_characters, names))
        figure.legend(
            handles,
            labels,
            loc="upper center",
            ncols=legend_column_count,
            frameon=False,
            fontsize=FONT_SIZE - 1,
        )
    return figure


def _draw_panel(axes: Any, panel: LinePanel, styles: Mapping[str, dict[str, Any]]) -> None:
    for name, (x, y, errors) in panel.series.items():
        if errors is None:
            axes.plot(x, y, **styles[name])
        else:
            axes.errorbar(x, y, errors, elinewidth=0.7, capsize=2, capthick=0.7, **styles[name])
    values = np.concatenate([series.y for series in panel.series.values()])
    values = values[np.isfinite(values)]
    if panel.x_ticks:
        axes.set_xticks(list(panel.x_ticks), list(map(escape_control_characters, panel.x_ticks.values())))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    if not panel.x_ticks and len(values) and values.max() > 100 * values.min() > 0:
        axes.set_yscale("log")
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:.6g}".replace("-", "−"))
    axes.grid(axis="y", linewidth=0.5)
    axes.set_title(escape_control_characters(panel.title), y=1)
    axes.set(xlabel=escape_control_characters(panel.x_label), ylabel=escape_control_characters(panel.y_label))
