"""The options of a report, and the `Summary` that they select from a result set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from benchmlml.analysis.comparison import DEFAULT_ROPE
from benchmlml.errors import InputError, check_choices
from benchmlml.reporting.selection import (
    Selection,
    complement_losses,
    parse_selection,
    resolve_entries,
    select_results,
)
from benchmlml.results.records import ResultSet
from benchmlml.results.summary import COMPLEMENT_PREFIX, QuotedScore, Summary


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """The options of `benchmlml report` that decide its content. `Results.tables` describes each."""

    algorithms: Selection = ()
    datasets: Selection = ()
    ablation: Sequence[str] = ()
    quoted: Sequence[str | PathLike[str]] = ()
    latex_names: Selection = ()
    complement: bool = False
    ranks: bool = False
    control: str | None = None
    rope: float = DEFAULT_ROPE

    def __post_init__(self) -> None:
        for name in ("algorithms", "datasets", "ablation", "quoted", "latex_names"):
            if isinstance(value := getattr(self, name), str | PathLike):
                object.__setattr__(self, name, (value,))


def apply_options(result_set: ResultSet, options: ReportOptions) -> tuple[Summary, str | None]:
    """Select, rename and convert results as `options` say.

    Returns
    -------
    summary : Summary
        The summary of the selected results, with the ablations and quoted figures.
    control : str or None
        The control under its new name.

    Raises
    ------
    InputError
        If an option names an unknown entry, or a file of quoted figures is invalid.
    """
    all_algorithms = [info.name for info in result_set.algorithms]
    algorithms, datasets = resolve_entries(result_set, options.algorithms, options.datasets)
    current_names = {name: name for name in all_algorithms} | algorithms | {n: n for n in algorithms.values()}
    ablations = parse_selection(options.ablation, list(current_names), "algorithm")
    algorithms |= {
        old: new
        for old, new in ablations.items()
        if old in all_algorithms and (old != new or old not in algorithms)
    }
    current_names |= algorithms
    control = options.control and current_names.get(options.control, options.control)

    quoted, notes = _read_quoted(result_set, options.quoted)
    quoted = [
        score._replace(dataset=datasets[score.dataset]) for score in quoted if score.dataset in datasets
    ]
    if options.algorithms or options.datasets or ablations:
        result_set = select_results(result_set, algorithms, datasets)
    result_set = _set_latex_names(
        replace(result_set, notes=[*result_set.notes, *notes]), options, current_names
    )
    if options.complement:
        result_set = complement_losses(result_set)
        quoted = [
            score._replace(metric=name, mean=1 - score.mean)
            if (name := COMPLEMENT_PREFIX + score.metric) in result_set.metrics
            else score
            for score in quoted
        ]
    variants = [current_names[name] for name in ablations if current_names[name] != control]
    quoted = [score for score in quoted if score.metric in result_set.displayed_metrics]
    summary = Summary(result_set, quoted=quoted, ablations=variants)
    if variants and not summary.algorithms:
        raise InputError(
            "Every algorithm is an ablation. Name the full method with control, or leave it out."
        )
    summary.check_control(control)
    return summary, control


def _read_quoted(
    result_set: ResultSet, paths: Sequence[str | PathLike[str]]
) -> tuple[list[QuotedScore], list[str]]:
    if not paths:
        return [], []
    from benchmlml.reporting.quoted_scores import read_quoted_scores

    return read_quoted_scores([Path(path).expanduser() for path in paths], result_set)


def _set_latex_names(
    result_set: ResultSet, options: ReportOptions, current_names: dict[str, str]
) -> ResultSet:
    sources = {}
    for name, source in parse_selection(options.latex_names, list(current_names), "algorithm").items():
        if source == name:
            raise InputError(f"The LaTeX name {name!r} must have the form NAME=SOURCE.")
        check_choices("algorithm", [current_names[name]], [info.name for info in result_set.algorithms])
        sources[current_names[name]] = source
    algorithms = [
        replace(info, latex_name=sources.get(info.name, info.latex_name)) for info in result_set.algorithms
    ]
    return replace(result_set, algorithms=algorithms)
