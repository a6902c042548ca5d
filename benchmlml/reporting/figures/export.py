"""Saves all the figures of a report.

Most of the time that matplotlib takes to write a PDF goes into subsetting DejaVu Sans with its layout
tables, again for every file. The figures of a report therefore use a copy that is reduced once.
"""

import atexit
import functools
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from fontTools import subset
from matplotlib import font_manager

from benchmlml.reporting.document import Chart
from benchmlml.reporting.figures import draw_chart
from benchmlml.reporting.figures.canvas import FONT_FAMILY, save_figure

_REDUCED_FAMILY = f"{FONT_FAMILY} Reduced"
# Any other character falls back to the whole font.
_REDUCED_CHARACTERS = "".join(map(chr, range(32, 127))) + "↑↓±−–†‡§…α"


@functools.cache
def _register_reduced_font() -> str:
    """Make the reduced font known to matplotlib for the life of the process, and return its family."""
    options = subset.Options(hinting=False, legacy_kern=True, glyph_names=True, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    directory = Path(tempfile.mkdtemp(prefix="benchmlml-font-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    with subset.load_font(font_manager.findfont(FONT_FAMILY), options) as font:
        subsetter = subset.Subsetter(options)
        subsetter.populate(text=_REDUCED_CHARACTERS)
        subsetter.subset(font)
        names = {1: _REDUCED_FAMILY, 2: "Regular"}  # By OpenType name ID.
        for record in font["name"].names:
            record.string = names.get(record.nameID, record.string)
        font.save(directory / "font.ttf")
    font_manager.fontManager.addfont(directory / "font.ttf")
    return _REDUCED_FAMILY


def export_charts(charts: Sequence[Chart], figure_formats: Sequence[str]) -> dict[str, bytes]:
    """Return the content of each chart's file in each of `figure_formats`, by file name."""
    font_family = _register_reduced_font() if len(charts) > 1 and "pdf" in figure_formats else FONT_FAMILY
    files = {}
    for chart in charts:
        figure = draw_chart(chart, font_family)
        for extension in figure_formats:
            files[f"{chart.name}.{extension}"] = save_figure(figure, extension, font_family=font_family)
    return files
