"""Puts the sections of a result set's report in order."""

from benchmlml.reporting.document import Block, Heading
from benchmlml.reporting.formats import text
from benchmlml.reporting.label_metrics import LabelMetrics
from benchmlml.reporting.options import ReportOptions, apply_options
from benchmlml.reporting.sections import (
    costs,
    curves,
    failures,
    fold_tests,
    labels,
    paper,
    scores,
    setup,
    sweeps,
)
from benchmlml.reporting.sections.significance import Significance, build_friedman_table
from benchmlml.results.records import ResultSet
from benchmlml.results.summary import Summary, compute_overall_ranks

# With more algorithms than this, differences are drawn only from a control that the user names.
MAX_IMPLICIT_ABLATION_SIZE = 10


class ReportBuilder:
    """Builds the blocks of the report on `result_set` under `options`, sharing statistics between calls.

    Raises
    ------
    InputError
        If an option is invalid.
    """

    def __init__(self, result_set: ResultSet, options: ReportOptions | None = None) -> None:
        self.options = options or ReportOptions()
        self.summary, self._control = apply_options(result_set, self.options)
        self._label_metrics: dict[str, LabelMetrics] = {}

    def build_blocks(self, *, full: bool, display_names: bool = False) -> list[Block]:
        """Return the short report or the `full` one, with identifiers or with `display_names`."""
        summary = self.summary.copy_with_display_names() if display_names else self.summary
        metrics = summary.result_set.displayed_metrics
        blocks: list[Block] = [*setup.build_protocol_paragraphs(summary)]
        if full:
            blocks += [Heading("Datasets and algorithms"), setup.build_dataset_table(summary)]
            blocks += setup.build_algorithm_table(summary)
        if summary.algorithms:
            if full or self.options.ranks:
                blocks += [Heading("Results"), paper.build_results_table(summary, ranks=self.options.ranks)]
            if summary.ablations:
                reference = self._control or summary.algorithms[0]
                blocks += [Heading("Ablation"), paper.build_ablation_table(summary, reference)]
            for metric in metrics:
                blocks += self._build_metric_section(summary, metric, full)
            blocks += self._build_overall_section(summary, full)
            blocks += labels.build_label_section(summary, self._label_metrics, full=full)
        cost_fields = list(costs.COST_TITLES) if full else ["fit_seconds", "tune_seconds"]
        if tables := costs.build_cost_tables(summary, cost_fields):
            blocks += [Heading("Runtimes"), *tables]
        return [
            *blocks,
            *(curves.build_convergence_charts(summary) if full else ()),
            *sweeps.build_sweep_sections(summary, metrics),
            *failures.build_note_section(summary),
            *failures.build_failure_sections(summary),
        ]

    def _build_metric_section(self, summary: Summary, metric: str, full: bool) -> list[Block]:
        heading, control = scores.format_metric_heading(summary, metric), self._control
        blocks: list[Block] = [Heading(heading), scores.build_metric_table(summary, metric)]
        if comparison := summary.comparisons.get(metric):
            tests = build_metric_tests(summary, metric)
            if len(comparison.datasets) == 1:
                blocks += fold_tests.build_fold_tests(
                    summary, metric, summary.coverage[metric].datasets, full=full
                )
            elif comparison.is_testable:
                blocks += tests.build_test_summary()
            if full:
                blocks += [*tests.build_diagram(heading), *tests.build_pairwise_table()]
            if full or control:
                blocks += tests.build_control_tables(control, self.options.rope)
            if full:
                blocks += costs.build_metric_pareto_chart(summary, metric)
        if full:
            blocks += curves.build_missing_rate_chart(summary, metric)
            if control or summary.ablations or len(summary.algorithms) <= MAX_IMPLICIT_ABLATION_SIZE:
                blocks += fold_tests.build_ablation_chart(summary, metric, control or summary.algorithms[0])
        return blocks

    @staticmethod
    def _build_overall_section(summary: Summary, full: bool) -> list[Block]:
        comparisons = summary.compare_across_metrics()
        if len(ranks := compute_overall_ranks(comparisons.values())) < 2:
            return []
        details: list[Block] = (
            [*build_friedman_table(summary), *costs.build_overall_pareto_chart(summary, ranks)]
            if full
            else []
        )
        return [Heading("All metrics"), scores.build_overall_table(summary, comparisons), *details]


def build_metric_tests(summary: Summary, metric: str) -> Significance:
    """Return the tests of `metric`, which must be in ``summary.comparisons``."""
    comparison = summary.comparisons[metric]
    footnotes = summary.get_footnotes(comparison.algorithms)
    return Significance(metric, summary.get_metric_label(metric), comparison, summary.get_label, footnotes)


def format_text_report(result_set: ResultSet, *, control: str | None = None) -> str:
    """Return the scores, ranks, tests, runtimes, sweeps and failures as text that ends in a newline."""
    return text.render_blocks(
        ReportBuilder(result_set, ReportOptions(control=control)).build_blocks(full=False)
    )
