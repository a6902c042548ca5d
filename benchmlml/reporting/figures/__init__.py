"""The figures. Each module is imported on first use, so that a text report never loads matplotlib."""

import pkgutil
from typing import TYPE_CHECKING

from benchmlml.reporting.document import Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_chart(chart: Chart, font_family: str | None = None) -> Figure:
    """Draw `chart` with its footnote, leaving the user's matplotlib settings unchanged."""
    from benchmlml.reporting.figures.canvas import add_note, use_plot_style

    with use_plot_style(font_family):
        figure = pkgutil.resolve_name(f"{__name__}.{chart.module}:draw_figure")(*chart.arguments)
        add_note(figure, chart.note)
    return figure
