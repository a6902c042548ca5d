"""The results of a run, in Python."""

# Without this, `inspect.signature` fails on the names that only type checkers import.
from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, override

from benchmlml.analysis.comparison import Comparison
from benchmlml.errors import InputError, check_choices
from benchmlml.reporting.builder import ReportBuilder
from benchmlml.reporting.document import Chart, Table
from benchmlml.reporting.figures import draw_chart
from benchmlml.reporting.formats import csv, html, text
from benchmlml.reporting.label_metrics import build_prediction_frame, check_outputs, compute_label_metrics
from benchmlml.reporting.long_tables import build_score_table, build_task_table
from benchmlml.reporting.options import ReportOptions
from benchmlml.reporting.sections.significance import Significance
from benchmlml.reporting.text_utils import format_count, make_unique_names
from benchmlml.reporting.writer import build_result_report, write_report
from benchmlml.results.records import ResultSet

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_NOTEBOOK_STYLE = (
    ".benchmlml .scroll{overflow-x:auto}.benchmlml td,.benchmlml th{white-space:nowrap}"
    ".benchmlml .failed{color:#d1453b}.benchmlml .note{font-size:85%;margin:.2em 0}"
)


class Results:
    """The results of one or more runs, as DataFrames and matplotlib figures.

    `run`, `sweep` and `load_results` return it. Printing it gives the text of ``benchmlml report``.

    Parameters
    ----------
    result_set : ResultSet
        The stored tasks, with their algorithms, datasets and protocol.
    """

    def __init__(self, result_set: ResultSet) -> None:
        self.result_set = result_set

    @cached_property
    def _default_builder(self) -> ReportBuilder:
        return ReportBuilder(self.result_set)

    def _get_builder(self, options: dict[str, Any]) -> ReportBuilder:
        return ReportBuilder(self.result_set, ReportOptions(**options)) if options else self._default_builder

    def to_frame(self) -> pd.DataFrame:
        """Return the table that ``benchmlml export`` prints.

        Returns
        -------
        DataFrame
            One row per task, with its status, costs, parameters and metrics.
        """
        return csv.to_frame(build_task_table(self.result_set))

    def comparison(self, metric: str = "average_precision", **options: Any) -> Comparison:
        """Rank and test the algorithms on one metric.

        Parameters
        ----------
        metric : str, default="average_precision"
            The metric.
        **options
            The options of `tables`, such as `algorithms` and `datasets`.

        Returns
        -------
        Comparison
            The ranks and tests over datasets.

        Raises
        ------
        InputError
            If `metric` is unknown, or nothing can be ranked on it.
        """
        summary = self._get_builder(options).summary
        check_choices("metric", [metric], list(summary.result_set.metrics))
        if not (comparison := summary.compare_algorithms(metric, summary.algorithms, summary.datasets)):
            raise InputError(f"Nothing can be ranked: the algorithms have no {metric} on a common dataset.")
        return comparison

    def get_predictions(self, algorithm: str, dataset: str) -> pd.DataFrame:
        """Return the out-of-fold scores of one algorithm on one dataset.

        Parameters
        ----------
        algorithm, dataset : str
            The names, as the report shows them.

        Returns
        -------
        DataFrame of shape (n_test_rows * n_repeats, 3 + n_labels)
            The columns ``row`` (the 0-based index in the dataset), ``repeat`` and ``fold``, and one
            score column per label, sorted by repeat and row.

        Raises
        ------
        InputError
            If a name is unknown, or not every task succeeded.
        """
        check_outputs(self._default_builder.summary, algorithm, dataset)
        return build_prediction_frame(self._default_builder.summary, algorithm, dataset)

    def get_label_metrics(self, algorithm: str, dataset: str) -> pd.DataFrame:
        """Return the metrics of each label for one algorithm on one dataset.

        Parameters
        ----------
        algorithm, dataset : str
            The names, as the report shows them.

        Returns
        -------
        DataFrame of shape (n_labels, 5)
            Indexed by label. ``support`` counts the positive test rows. ``precision``, ``recall`` and
            ``f1`` pool the test rows of all folds, and ``auc`` is the mean over the folds that have both
            classes. An undefined value is NaN.

        Raises
        ------
        InputError
            If a name is unknown, or not every task succeeded.
        """
        import pandas as pd

        check_outputs(self._default_builder.summary, algorithm, dataset)
        metrics = compute_label_metrics(self._default_builder.summary, algorithm, dataset)
        return pd.DataFrame(
            {"support": metrics.support, **metrics.values}, pd.Index(metrics.names, name="label")
        )

    def tables(self, **options: Any) -> dict[str, pd.DataFrame]:
        """Return every table of the full report, with unrounded numbers.

        Parameters
        ----------
        **options
            The options of ``benchmlml report``:

            ``algorithms``, ``datasets``
                The entries to show, in order: a list of ``NAME`` or ``NAME=NEW``, or a dict of new names.
            ``ablation``
                The variants to move out of the ranks and into the ablation table.
            ``quoted``
                The paths of tables with figures from other papers.
            ``complement``
                Whether to show each loss as 1 − loss.
            ``ranks``
                Whether the table of all results shows ranks.
            ``latex_names``
                A dict of unescaped LaTeX source by algorithm.
            ``control``
                The algorithm against which the others are tested.
            ``rope``
                The region of practical equivalence of the Bayesian test; 0.01 by default.

        Returns
        -------
        dict of str to DataFrame
            The tables by name.

        Raises
        ------
        InputError
            If an option names an unknown entry, or a file of quoted figures is invalid.
        """
        builder = self._get_builder(options)
        blocks = [*builder.build_blocks(full=True), build_score_table(builder.summary)]
        return {name: csv.to_frame(table) for name, table in _index_blocks(blocks, Table).items()}

    def _build_charts(self, options: dict[str, Any]) -> dict[str, Chart]:
        return _index_blocks(self._get_builder(options).build_blocks(full=True, display_names=True), Chart)

    def figure_names(self, **options: Any) -> list[str]:
        """List the figures of the full report.

        Parameters
        ----------
        **options
            The options of `tables`.

        Returns
        -------
        list of str
            The names that `figure` takes, such as ``cd-average_precision`` and ``pareto-overall``.
        """
        return list(self._build_charts(options))

    def figure(self, name: str = "cd-average_precision", **options: Any) -> Figure:
        """Draw one figure of the full report.

        Parameters
        ----------
        name : str, default="cd-average_precision"
            One of `figure_names`.
        **options
            The options of `tables`. The ablation charts subtract the `control`.

        Returns
        -------
        matplotlib.figure.Figure
            A figure that pyplot does not manage.

        Raises
        ------
        InputError
            If `name` is unknown.
        """
        charts = self._build_charts(options)
        check_choices("figure", [name], list(charts))
        return draw_chart(charts[name])

    def write_report(
        self,
        output: str | os.PathLike[str],
        *,
        format: str | None = None,
        full: bool = False,
        figure_formats: Sequence[str] = (),
        force: bool = False,
        **options: Any,
    ) -> None:
        """Write the report, as ``benchmlml report -o`` does.

        Parameters
        ----------
        output : path
            A directory, or one ``.txt``, ``.md``, ``.tex`` or ``.json`` file.
        format : {"text", "markdown", "latex", "json"}, optional
            The format of a single file, if its extension does not imply it.
        full : bool, default=False
            Whether a text file has every table.
        figure_formats : sequence of {"pdf", "svg", "png"}, optional
            The formats of the figures in a directory. The default is PDF alone.
        force : bool, default=False
            Replace files that benchmlml did not write. A results store is never replaced.
        **options
            The options of `tables`.

        Raises
        ------
        InputError
            If an option is invalid, a file may not be replaced, or writing fails.
        """
        formats = [figure_formats] if isinstance(figure_formats, str) else figure_formats
        report = build_result_report(self._get_builder(options))
        write_report(
            report, Path(output).expanduser(), format, full=full, figure_formats=formats, force=force
        )

    @override
    def __str__(self) -> str:
        return text.render_blocks(self._default_builder.build_blocks(full=False))

    @override
    def __repr__(self) -> str:
        results = self.result_set
        sizes = {"algorithm": results.algorithms, "dataset": results.datasets, "task": results.tasks}
        return f"<Results: {', '.join(format_count(len(items), noun) for noun, items in sizes.items())}>"

    def _repr_html_(self) -> str:
        # The last two classes stop MathJax from reading dollar signs in names as mathematics.
        classes = "benchmlml tex2jax_ignore mathjax_ignore"
        body = html.render_blocks(self._default_builder.build_blocks(full=False))
        return f'<div class="{classes}"><style>{_NOTEBOOK_STYLE}</style>{body}</div>'


def plot_ranks(comparison: Comparison, title: str = "Average rank") -> Figure:
    """Draw the critical-difference diagram of a comparison.

    Parameters
    ----------
    comparison : Comparison
        The result of `compare` or `Results.comparison`.
    title : str, default="Average rank"
        The title above the diagram.

    Returns
    -------
    matplotlib.figure.Figure
        A figure that pyplot does not manage.

    Raises
    ------
    InputError
        If there are fewer than two algorithms or datasets.
    """
    if not (charts := Significance(title, title, comparison).build_diagram(title)):
        raise InputError(comparison.notes[0])
    return draw_chart(charts[0])


def _index_blocks[Named: (Table, Chart)](
    blocks: Sequence[object], block_type: type[Named]
) -> dict[str, Named]:
    selected = [block for block in blocks if isinstance(block, block_type)]
    return dict(zip(make_unique_names(block.name for block in selected), selected, strict=True))
