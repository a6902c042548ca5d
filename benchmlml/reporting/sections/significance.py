"""The tests of one `Comparison` as sentences, tables and the critical-difference diagram."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmlml.analysis.comparison import DEFAULT_ROPE, Comparison, Pair
from benchmlml.reporting.document import (
    Block,
    Cell,
    Chart,
    Paragraph,
    Table,
    make_number_cell,
    make_text_cell,
)
from benchmlml.reporting.text_utils import format_count, format_p_value
from benchmlml.results.summary import Summary

_PAIR_HEADER = ("Wins", "Ties", "Losses", "Wilcoxon p", "Holm p")


def make_p_value_cell(p_value: float | None) -> Cell:
    """Return a cell with `p_value` to three decimals, or a dash for None."""
    return make_number_cell(None) if p_value is None else Cell(format_p_value(p_value), p_value)


def _make_pair_cells(pair: Pair) -> list[Cell]:
    counts = map(make_number_cell, (pair.wins, pair.ties, pair.losses))
    return [*counts, make_p_value_cell(pair.p_value), make_p_value_cell(pair.holm_p_value)]


def _build_wilcoxon_notes(comparison: Comparison, pair_count: int) -> list[str]:
    dataset_count, pairs = len(comparison.datasets), format_count(pair_count, "pair")
    notes = [f"Two-sided Wilcoxon signed-rank test over datasets; Holm's step-down over {pairs}."]
    if (min_p_value := pair_count * 2.0 ** (1 - dataset_count)) >= comparison.alpha:
        notes.append(
            f"Too few datasets ({dataset_count}) for this test to find anything: no Holm p can fall below "
            f"{min(1, min_p_value):.2g}."
        )
    return notes


@dataclass(frozen=True)
class Significance:
    """Builds the blocks that present a `comparison`.

    `name` goes into the blocks' names and `title` into their titles. `get_label` maps an algorithm to
    its label, whose marks the `footnotes` explain.
    """

    name: str
    title: str
    comparison: Comparison
    get_label: Callable[[str], str] = str
    footnotes: Sequence[str] = ()

    def build_test_summary(self) -> list[Paragraph]:
        """Return Friedman's test, then Nemenyi's with the groups that it cannot separate."""
        c = self.comparison
        if c.friedman_f is None or c.p_value is None:
            return [Paragraph(note) for note in c.notes]
        statistic = (
            f"= {c.friedman_f:.3f}" if c.friedman_f < math.inf else "is infinite, since all datasets agree"
        )
        p_value = f"p = {format_p_value(c.p_value)}".replace("= <", "< ")
        method = "" if c.p_value_method == "F approximation" else f" ({c.p_value_method})"
        friedman = (
            f"Friedman: F_F {statistic}; critical value F{c.degrees_of_freedom} = {c.critical_value:.3f} "
            f"at α = {c.alpha:g}; {p_value}{method}.{' The algorithms differ.' if c.rejects else ''}"
        )
        groups = "; ".join(f"{{{', '.join(map(self.get_label, group))}}}" for group in c.groups)
        nemenyi = f"Nemenyi: CD = {c.critical_difference:.3f}. " + (
            f"Groups that it cannot separate: {groups}." if groups else "It separates every pair."
        )
        return [Paragraph(text) for text in (friedman, nemenyi, " ".join(c.notes)) if text]

    def build_diagram(self, heading: str) -> list[Chart]:
        """Return the critical-difference diagram under `heading`, if a test is possible."""
        c = self.comparison
        if not c.is_testable:
            return []
        title = f"{heading}: average ranks. A bar joins algorithms that Nemenyi's test cannot separate"
        caveat = [] if c.rejects else ["Friedman's test finds no difference, so no pair is separated."]
        arguments = (c, {name: self.get_label(name) for name in c.algorithms}, heading)
        return [
            Chart(
                f"cd-{self.name}",
                title,
                "critical_difference",
                arguments,
                " ".join([*caveat, *self.footnotes]),
            )
        ]

    def _make_label_cell(self, algorithm: str) -> Cell:
        return make_text_cell(self.get_label(algorithm))

    def build_pairwise_table(self) -> list[Table]:
        """Return Wilcoxon's test of every pair, if a test is possible."""
        if not self.comparison.is_testable:
            return []
        rows = [
            [self._make_label_cell(pair.first), self._make_label_cell(pair.second), *_make_pair_cells(pair)]
            for pair in self.comparison.pairs()
        ]
        notes = [*self.footnotes, *_build_wilcoxon_notes(self.comparison, len(rows))]
        title, header = f"{self.title}: every pair of algorithms", ["Algorithm", "Against", *_PAIR_HEADER]
        return [Table(f"pairwise-{self.name}", title, header, rows, notes, key_count=2)]

    def build_control_tables(self, control: str | None, rope: float = DEFAULT_ROPE) -> list[Block]:
        """Return the tests against `control`; without one, only the Bayesian test against the first in rank.

        A control that is chosen after seeing the ranks would invalidate the p-values of the other tests.
        """
        c = self.comparison
        if not c.is_testable:
            return []
        if control is not None and control not in c.algorithms:
            return [Paragraph(f"Nothing is tested against {self.get_label(control)}, which is not ranked.")]
        reference = control or next(iter(c.average_ranks))
        rows = [
            [
                self._make_label_cell(name),
                *(make_number_cell(p, ".3f") for p in c.bayesian(name, reference, rope)),
            ]
            for name in c.average_ranks
            if name != reference
        ]
        title = f"{self.title}: Bayesian signed-rank test against {self.get_label(reference)}"
        header = ["Algorithm", "P(better)", "P(equivalent)", "P(worse)"]
        notes = [*self.footnotes, f"Scores within ±{rope:g} of each other count as practically equivalent."]
        bayesian = Table(f"bayesian-{self.name}", title, header, rows, notes)
        return [bayesian] if control is None else [self._build_control_table(control), bayesian]

    def _build_control_table(self, control: str) -> Table:
        c = self.comparison
        verdicts = c.bonferroni_dunn(control)
        rows = [
            [
                self._make_label_cell(pair.first),
                make_number_cell(c.average_ranks[pair.first] - c.average_ranks[control], "+.2f"),
                make_text_cell(verdicts[pair.first]),
                *_make_pair_cells(pair),
            ]
            for pair in c.pairs(control)
        ]
        caveat = "" if c.rejects else " It separates nothing, since Friedman's test does not reject."
        notes = [
            *self.footnotes,
            f"Bonferroni-Dunn: CD = {c.control_difference:.3f} at α = {c.alpha:g}.{caveat}",
            *_build_wilcoxon_notes(c, len(rows)),
        ]
        title = f"{self.title}: each algorithm against the control, {self.get_label(control)}"
        header = ["Algorithm", "Rank gap", "Bonferroni-Dunn", *_PAIR_HEADER]
        return Table(f"control-{self.name}", title, header, rows, notes)


def build_friedman_table(summary: Summary) -> list[Table]:
    """Return the table of Friedman's test and the critical difference on each metric."""
    rows = [
        [
            make_text_cell(summary.get_metric_label(metric)),
            *map(make_number_cell, c.scores.shape),
            Cell("∞", math.inf) if c.friedman_f == math.inf else make_number_cell(c.friedman_f, ".3f"),
            make_number_cell(c.critical_value, ".3f"),
            make_p_value_cell(c.p_value),
            make_number_cell(c.critical_difference, ".3f"),
            make_text_cell("yes" if c.rejects else "no" if c.min_p_value < c.alpha else "too few datasets"),
        ]
        for metric, c in summary.comparisons.items()
        if c.is_testable
    ]
    header = ["Metric", "Datasets", "Algorithms", "F_F", "Critical value", "p", "Nemenyi CD", "Rejects"]
    note = "p comes from the sign test or the permutation test where the F approximation is liberal."
    return [Table("friedman", "Friedman's test at α = 0.05", header, rows, [note])] if rows else []
