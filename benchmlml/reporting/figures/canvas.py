"""The common parts of all figures: colours, fonts, measuring text, footnotes and saving."""

import contextlib
import functools
import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path

from benchmlml.reporting.text_utils import escape_control_characters

# Blue and orange stay distinct under the common forms of colour blindness.
INK, MUTED, FAINT, ACCENT, CONTRAST = "#1c2128", "#6b7480", "#dde1e6", "#1f66c1", "#d4600f"
# Titles are larger rather than bold: a second font would double the time that a PDF takes to write.
TITLE_SIZE, FONT_SIZE, NOTE_SIZE = 11.0, 10.0, 8.0
FONT_FAMILY = "DejaVu Sans"
POINTS_PER_INCH = 72
PNG_DPI = 200

_WIDE_SCRIPT_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("PingFang SC", "Arial Unicode MS", "Microsoft YaHei"),
)
# Without dates, the same results give the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "png": {},
}


@functools.cache
def _build_style(font_family: str) -> dict[Any, Any]:
    installed = set(font_manager.get_font_names())
    fallbacks = [name for name in _WIDE_SCRIPT_FONTS if name in installed]
    return {
        "font.family": list(dict.fromkeys([font_family, FONT_FAMILY, *fallbacks])),
        "font.size": FONT_SIZE,
        "text.parse_math": False,
        "text.usetex": False,
        "text.color": INK,
        "axes.edgecolor": MUTED,
        "axes.labelcolor": INK,
        "axes.facecolor": "none",
        "axes.titlesize": FONT_SIZE,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "figure.facecolor": "white",
        "grid.color": FAINT,
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "xtick.labelsize": FONT_SIZE - 1,
        "ytick.labelsize": FONT_SIZE - 1,
        "pdf.fonttype": 42,  # Publishers reject the default, Type 3.
        "svg.fonttype": "none",
        "svg.hashsalt": "benchmlml",
    }


@contextlib.contextmanager
def use_plot_style(font_family: str | None = None) -> Iterator[None]:
    """Apply the report's style, and restore the user's matplotlib settings afterwards."""
    with matplotlib.rc_context(_build_style(font_family or FONT_FAMILY)), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


class NotebookFigure(Figure):
    """A figure that a notebook displays without pyplot, which would never release it."""

    def _repr_png_(self) -> bytes:
        return save_figure(self, "png", dpi=100)


def create_figure(width: float, height: float) -> Figure:
    """Return an empty figure of `width` by `height` points."""
    figure = NotebookFigure(figsize=(width / POINTS_PER_INCH, height / POINTS_PER_INCH))
    FigureCanvasAgg(figure)
    return figure


@functools.lru_cache(maxsize=4096)
def measure_text_width(text: str, size: float = FONT_SIZE) -> float:
    """Return the width of `text` in points, at the font `size`."""
    font = font_manager.FontProperties(size=size)
    return text_to_path.get_text_width_height_descent(escape_control_characters(text), font, ismath=False)[0]


def add_note(figure: Figure, note: str) -> None:
    """Extend `figure`, whose axes have fixed positions, downwards to hold the footnote `note`."""
    if not note:
        return
    width, height = figure.get_size_inches() * POINTS_PER_INCH
    lines = textwrap.wrap(
        escape_control_characters(note), int(0.92 * len(note) * width / measure_text_width(note, NOTE_SIZE))
    )
    new_height = height + 1.3 * NOTE_SIZE * len(lines) + 6
    figure.set_size_inches(width / POINTS_PER_INCH, new_height / POINTS_PER_INCH)
    scale = height / new_height
    for axes in figure.axes:
        left, bottom, axes_width, axes_height = axes.get_position().bounds
        axes.set_position((left, 1 - scale + bottom * scale, axes_width, axes_height * scale))
    for text in figure.texts:
        text.set_y(1 - scale + text.get_position()[1] * scale)
    figure.text(6 / width, 4 / new_height, "\n".join(lines), size=NOTE_SIZE, color=MUTED, va="bottom")


def add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Any:
    """Add axes at a position in points. A layout engine would draw every figure twice."""
    x_scale, y_scale = 1 / (figure.get_size_inches() * POINTS_PER_INCH)
    return figure.add_axes((left * x_scale, bottom * y_scale, width * x_scale, height * y_scale))


def create_point_axes(width: float, height: float) -> tuple[Figure, Any]:
    """Return a figure, and invisible axes that fill it, measured in points from its top left corner."""
    figure = create_figure(width, height)
    axes = add_axes(figure, 0, 0, width, height)
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    axes.set_title("", y=1)  # A fixed position saves measuring every tick label to place the title.
    return figure, axes


def add_row_labels(axes: Any, labels: Sequence[str]) -> None:
    """Write `labels` to the left of `axes` at y = 0, 1, ..., which is faster than creating ticks."""
    transform = axes.get_yaxis_transform()
    for y, label in enumerate(map(escape_control_characters, labels)):
        axes.text(-0.04, y, label, transform=transform, ha="right", va="center", size=FONT_SIZE - 1)


def save_figure(
    figure: Figure, figure_format: str, dpi: float = PNG_DPI, font_family: str | None = None
) -> bytes:
    """Return the content of a "pdf", "svg" or "png" file with `figure`."""
    stream = io.BytesIO()
    with use_plot_style(font_family):
        figure.savefig(stream, format=figure_format, dpi=dpi, metadata=_METADATA[figure_format])
    return stream.getvalue()
