"""A sweep's scores over its grid. Darker is better, in either direction of the metric."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from benchmlml.reporting.document import Cell, Table
from benchmlml.reporting.figures.canvas import (
    FONT_SIZE,
    INK,
    TITLE_SIZE,
    add_axes,
    create_figure,
    measure_text_width,
)
from benchmlml.reporting.text_utils import escape_control_characters

CELL_HEIGHT, BELOW, ABOVE, RIGHT = 26.0, 40.0, 28.0, 12.0
CELL_SIZE = FONT_SIZE - 1
SHADES = LinearSegmentedColormap.from_list("shades", ["#eef4fb", "#8fb9ea", "#123f7d"])


def draw_figure(
    table: Table, title: str, x_label: str, y_label: str, higher_is_better: bool, decimals: int
) -> Figure:
    """Draw the means in `table`, whose rows and columns are the values of two parameters."""

    def get_mean(cell: Cell) -> float:
        return cell.value if isinstance(cell.value, float) else np.nan

    grid = [row[1:] for row in table.rows]
    gains = np.ma.masked_invalid([list(map(get_mean, row)) for row in grid]) * (1 if higher_is_better else -1)
    shades = (gains - gains.min()) / (np.ptp(gains.compressed()) or 1) if gains.count() else gains
    texts = [
        [cell.text if np.isnan(get_mean(cell)) else f"{cell.value:.{decimals}f}" for cell in row]
        for row in grid
    ]
    column_labels, row_labels = table.header[1:], [row[0].text for row in table.rows]

    max_text_width = max(
        measure_text_width(text, CELL_SIZE) for line in (column_labels, *texts) for text in line
    )
    width, height = (
        max((max_text_width + 14) * len(column_labels), measure_text_width(title, TITLE_SIZE)),
        CELL_HEIGHT * len(grid),
    )
    left = max(map(measure_text_width, row_labels)) + 30
    figure = create_figure(left + width + RIGHT, BELOW + height + ABOVE)
    axes = add_axes(figure, left, BELOW, width, height)
    axes.pcolormesh(shades, cmap=SHADES, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    for (y, x), text in np.ndenumerate(np.array(texts, dtype=object)):
        colour = "white" if shades.filled(0)[y, x] > 0.66 else INK
        axes.text(x + 0.5, y + 0.5, text, ha="center", va="center", size=CELL_SIZE, color=colour)
    axes.set_xticks(np.arange(len(column_labels)) + 0.5, map(escape_control_characters, column_labels))
    axes.set_yticks(np.arange(len(row_labels)) + 0.5, map(escape_control_characters, row_labels))
    axes.set(
        xlabel=escape_control_characters(x_label),
        ylabel=escape_control_characters(y_label),
        ylim=(len(grid), 0),
    )
    axes.set_title(escape_control_characters(title), size=TITLE_SIZE, pad=9)
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(False)
    return figure
