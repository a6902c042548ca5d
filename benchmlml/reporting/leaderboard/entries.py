"""The description of each entry: its submission, verification, citation, parameters and failures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from benchmlml.registry.records import Citation
from benchmlml.registry.selection import format_selection
from benchmlml.reporting.formats.bibtex import format_entry, make_citation_key
from benchmlml.reporting.leaderboard.commands import format_run_command, map_strings, remove_local_paths
from benchmlml.reporting.leaderboard.rankings import Ranking
from benchmlml.reporting.leaderboard.refit import has_custom_grid
from benchmlml.reporting.leaderboard.tracks import Origin
from benchmlml.reporting.sections.costs import describe_machine
from benchmlml.reporting.text_utils import (
    format_count,
    format_parameters,
    format_significant_digits,
    format_value,
    join_names,
)
from benchmlml.results.records import TaskResult
from benchmlml.results.summary import Summary

_MAX_MESSAGE_LENGTH = 300
_MAX_MESSAGE_COUNT = 10


class EntryProperty(NamedTuple):
    """One row of an entry's description. With `is_code`, `text` is preformatted."""

    term: str
    text: str
    link: str = ""
    is_code: bool = False


def shorten_message(message: str) -> str:
    """Return `message` on one line, without local paths, and truncated."""
    text = " ".join(remove_local_paths(message).split())
    return text if len(text) <= _MAX_MESSAGE_LENGTH else f"{text[: _MAX_MESSAGE_LENGTH - 1]}…"


def get_verification_level(origin: Origin) -> str:
    """Return "rescored", "refitted" or "refit differs"."""
    if not origin.refits:
        return "rescored"
    return "refitted" if all(refit.agrees for refit in origin.refits) else "refit differs"


def format_entry_command(ranking: Ranking, name: str) -> str:
    """Return the command that reproduces the entry `name`, on the datasets where it has tasks."""
    summary, algorithm = ranking.summary, ranking.origins[name].algorithm
    params = map_strings(dict(algorithm.info.params), remove_local_paths)
    datasets = [dataset for dataset in summary.datasets if summary.fold_results[name, dataset].tasks]
    return format_run_command(
        format_selection(algorithm.estimator_id, params),
        [ranking.dataset_sources[dataset] for dataset in datasets or summary.datasets],
        summary.result_set.protocol,
    )


def list_entry_properties(ranking: Ranking, name: str) -> list[EntryProperty]:
    """Return the non-empty rows that describe the entry `name`."""
    summary, origin = ranking.summary, ranking.origins[name]
    info = summary.algorithm_info[name]
    tasks = [task for dataset in summary.datasets for task in summary.fold_results[name, dataset].tasks]
    code_versions = f" ({origin.code_count} versions of the code)" if origin.code_count > 1 else ""
    properties = [
        EntryProperty("Name", name),
        *_describe_submission(origin),
        EntryProperty("Verified", _describe_verification(ranking, origin, tasks)),
        EntryProperty("Provenance", info.provenance or "not stated"),
        *_describe_citation(info.citation, name),
        EntryProperty("Version", info.version + code_versions),
        *_describe_parameters(origin, tasks),
        EntryProperty("Runtime", _describe_runtime(summary, name)),
        EntryProperty("Command", format_entry_command(ranking, name), is_code=True),
        *_describe_messages(tasks),
    ]
    return [item for item in properties if item.text]


def _describe_submission(origin: Origin) -> Iterator[EntryProperty]:
    if submission := origin.submission:
        yield EntryProperty("Submitted", f"by {submission.submitter} on {submission.date}")
        yield EntryProperty("Code", submission.code, submission.code)


def _describe_verification(ranking: Ranking, origin: Origin, tasks: Sequence[TaskResult]) -> str:
    sentences = ["The data, splits and protocol are those that the board pins."] if ranking.track else []
    success_count = sum(task.status == "ok" for task in tasks)
    sentences.append(
        f"The metrics of {format_count(success_count, 'task')} were recomputed from the stored scores."
    )
    if not (refits := origin.refits):
        return " ".join([*sentences, "No task was refitted."])
    last_date, difference = max(item.date for item in refits), max(item.difference for item in refits)
    sentences.append(
        f"The maintainer refitted {format_count(len(refits), 'task')}, last on {last_date}, "
        f"and the largest difference in any metric was {difference:.3g}."
    )
    if differing_count := sum(not refit.agrees for refit in refits):
        sentences.append(f"{differing_count} of them exceeded the tolerance.")
    return " ".join(sentences)


def _describe_citation(citation: Citation | str, name: str) -> Iterator[EntryProperty]:
    if not citation:
        return
    text, _, doi = str(citation).partition(" doi:")
    yield EntryProperty("Citation", text if isinstance(citation, Citation) else citation)
    if doi := (citation.doi if isinstance(citation, Citation) else "".join(doi.split()[:1])):
        yield EntryProperty("DOI", doi, f"https://doi.org/{quote(doi)}")
    yield EntryProperty("BibTeX", format_entry(citation, make_citation_key(citation, name)), is_code=True)


def _describe_parameters(origin: Origin, tasks: Sequence[TaskResult]) -> Iterator[EntryProperty]:
    values: dict[str, set[str]] = defaultdict(set)
    for task in tasks:
        for parameter, value in task.params.items():
            values[parameter].add(format_value(value))
    constants = {name: next(iter(texts)) for name, texts in values.items() if len(texts) == 1}
    grid = {
        name: f"[{', '.join(map(format_value, items))}]" for name, items in origin.algorithm.info.grid.items()
    }
    grid_text = format_parameters(grid)
    if any(task.candidate_count > 1 for task in tasks) and has_custom_grid(origin.algorithm):
        grid_text += ". This is not the registered grid: to reproduce it, set `grid` in an experiment file."
    yield EntryProperty("Parameters", remove_local_paths(format_parameters(constants)))
    yield EntryProperty("Varying", ", ".join(name for name in values if name not in constants))
    yield EntryProperty("Tuned over", remove_local_paths(grid_text))


def _describe_runtime(summary: Summary, name: str) -> str:
    results = {dataset: summary.fold_results[name, dataset] for dataset in summary.datasets}
    finished = [dataset for dataset, result in results.items() if result.status == "ok"]
    machines = sorted(
        f"[{summary.machines[machine]}] " * (len(summary.machines) > 1) + describe_machine(machine)
        for machine in {machine for result in results.values() for machine in result.machines}
    )
    if fit := summary.compute_geometric_mean_fit_time(name, finished):
        seconds, count = format_significant_digits(fit[1]), format_count(len(finished), "dataset")
        return f"{seconds} s per fit (geometric mean over {count}), on {'; '.join(machines)}"
    return f"measured on {'; '.join(machines)}" if machines else ""


def _describe_messages(tasks: Sequence[TaskResult]) -> Iterator[EntryProperty]:
    """Tracebacks are omitted, since they show the files of the submitter's machine."""
    groups: dict[str, dict[str, dict[str, None]]] = {
        term: defaultdict(dict) for term in ("Failures", "Warnings", "Notes")
    }
    for task in tasks:
        failures = [f"{task.status}: {task.message}"] if task.status != "ok" else []
        for group, messages in zip(groups.values(), (failures, task.warnings, task.notes), strict=True):
            for message in messages:
                group[shorten_message(message)][task.dataset] = None
    for term, group in groups.items():
        lines = [f"{join_names(datasets, max_count=5)}: {message}" for message, datasets in group.items()]
        if len(lines) > _MAX_MESSAGE_COUNT:
            lines[_MAX_MESSAGE_COUNT:] = [f"{len(lines) - _MAX_MESSAGE_COUNT} more are in leaderboard.json."]
        yield EntryProperty(term, "\n".join(lines), is_code=True)
