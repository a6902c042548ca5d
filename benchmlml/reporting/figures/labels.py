"""The metrics of each label as a dot plot, with one panel per metric."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from benchmlml.analysis.ranks import Floats
from benchmlml.reporting.figures.canvas import (
    ACCENT,
    FAINT,
    MUTED,
    NOTE_SIZE,
    TITLE_SIZE,
    add_axes,
    add_row_labels,
    create_figure,
    measure_text_width,
)
from benchmlml.reporting.text_utils import escape_control_characters

ROW_HEIGHT, PANEL_WIDTH, GAP, BELOW, ABOVE = 14.0, 96.0, 16.0, 24.0, 60.0


def draw_figure(
    panels: Mapping[str, Sequence[Floats]], labels: Sequence[str], best: str, title: str
) -> Figure:
    """Each panel holds one vector of shape (n_labels,) per algorithm. The first is that of `best`."""
    left, height = max(map(measure_text_width, labels)) + 14, ROW_HEIGHT * (len(labels) + 0.4)
    width = max(left + len(panels) * (PANEL_WIDTH + GAP), measure_text_width(title, TITLE_SIZE) + 12)
    figure, rows = create_figure(width, BELOW + height + ABOVE), np.arange(len(labels))
    for index, (heading, (values, *other_values)) in enumerate(panels.items()):
        axes = add_axes(figure, left + index * (PANEL_WIDTH + GAP), BELOW, PANEL_WIDTH, height)
        axes.set(xlim=(-0.04, 1.04), ylim=(len(labels) - 0.3, -0.7), yticks=[])
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        axes.set_title(heading, y=1)
        axes.spines.left.set_visible(False)
        axes.hlines(rows, 0, 1, color=FAINT, lw=0.5)
        handles = axes.plot(values, rows, "o", color=ACCENT, ms=5, mew=0, zorder=3)
        if other_values:
            handles += axes.plot(
                np.ravel(other_values), np.tile(rows, len(other_values)), "|", color=MUTED, ms=6
            )
        add_row_labels(axes, () if index else labels)
    figure.suptitle(escape_control_characters(title), y=1 - 6 / (BELOW + height + ABOVE), size=TITLE_SIZE)
    names = [escape_control_characters(best), "other algorithms"][: len(handles)]
    figure.legend(
        handles, names, loc="upper center", ncols=2, frameon=False, fontsize=NOTE_SIZE, borderaxespad=2.6
    )
    return figure
