"""Loads the results of one ranking: a track of a board, or output directories without a board."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmlml.errors import InputError, check_choices
from benchmlml.registry.discovery import get_registry
from benchmlml.reporting.leaderboard.definition import DEFAULT_METRICS, Submission, Track
from benchmlml.reporting.leaderboard.refit_log import Refit, RefitLog, compute_result_digests
from benchmlml.reporting.leaderboard.submissions import TrackMatcher, read_manifests, replace_dataset_text
from benchmlml.reporting.text_utils import join_names, make_unique_names
from benchmlml.results.manifest import AlgorithmEntry
from benchmlml.results.merge import merge_runs
from benchmlml.results.reader import load_result_set
from benchmlml.results.records import DatasetInfo, ResultSet, TaskResult
from benchmlml.results.rescoring import find_differing_metric


@dataclass(frozen=True)
class Origin:
    """Where an entry's results came from. `code_count` is the number of code versions behind them."""

    algorithm: AlgorithmEntry
    submission: Submission | None = None
    refits: Sequence[Refit] = ()
    code_count: int = 1


@dataclass(frozen=True)
class TrackResults:
    """The results of one ranking. `origins` and `dataset_sources` are by name; `track` is its definition."""

    result_set: ResultSet
    origins: Mapping[str, Origin] = field(default_factory=dict)
    dataset_sources: Mapping[str, str] = field(default_factory=dict)
    track: Track | None = None


@dataclass(frozen=True)
class _Part:
    """One algorithm's results in one directory."""

    directory: Path
    algorithm: AlgorithmEntry
    tasks: Sequence[TaskResult]
    refits: Mapping[str, Refit]


def load_directories(directories: Sequence[Path], metrics: Sequence[str]) -> TrackResults:
    """Merge and rescore `directories`. Only the first selects the default metrics and contributes text."""
    manifests = {directory: read_manifests(directory)[0] for directory in directories}
    first, run = manifests[directories[0]], merge_runs(manifests)
    registered = get_registry().metrics
    metrics = metrics or [name for name in first.metrics if name in registered] or DEFAULT_METRICS
    result_set = load_result_set(
        directories, run=replace(run, notes=first.notes), metrics=metrics, verify=True
    )
    datasets = [
        entry.info if entry in first.datasets else replace_dataset_text(entry.info, entry.selector)
        for entry in run.datasets
    ]
    return TrackResults(
        replace(result_set, datasets=datasets),
        {entry.info.name: Origin(entry) for entry in run.algorithms},
        {entry.info.name: entry.selector for entry in run.datasets},
    )


def load_track(track: Track, metrics: Sequence[str], refit_log: RefitLog) -> TrackResults:
    """Check and rescore the submissions of `track`. `metrics` replace the track's own, if there are any."""
    matcher, metrics = TrackMatcher(track), list(dict.fromkeys(metrics or track.metrics))
    datasets: dict[str, DatasetInfo] = {}
    notes: dict[str, None] = {}
    entries: list[tuple[Origin, Sequence[TaskResult]]] = []
    for submission in track.submissions:
        parts: dict[str, list[_Part]] = defaultdict(list)
        runs = {path: matcher.select_results(path)[0] for path in track.list_run_directories(submission)}
        _check_submission(submission, [entry.info.name for run in runs.values() for entry in run.algorithms])
        for directory, run in runs.items():
            selected = [
                item
                for item in run.algorithms
                if item.info.name in (submission.algorithms or [item.info.name])
            ]
            run = replace(run, algorithms=selected)
            result_set = load_result_set([directory], run=run, metrics=metrics, verify=True)
            datasets = {info.name: info for info in result_set.datasets} | datasets
            notes |= dict.fromkeys(result_set.notes)
            for entry, digest in zip(
                selected, compute_result_digests(run, result_set.tasks).values(), strict=True
            ):
                tasks = [task for task in result_set.tasks if task.algorithm == entry.info.name]
                parts[entry.info.name].append(_Part(directory, entry, tasks, refit_log.get(digest, {})))
        entries += [_merge_parts(items, submission) for items in parts.values()]
    origins = _assign_names([origin for origin, _ in entries])
    if unused := [name for name in track.datasets if name not in datasets]:
        notes[f"No entry has results on {join_names(unused)}."] = None
    result_set = ResultSet(
        track.protocol,
        [origin.algorithm.info for origin in origins.values()],
        [datasets[name] for name in track.datasets if name in datasets],
        {name: get_registry().metrics[name].higher_is_better for name in (*DEFAULT_METRICS, *metrics)},
        metrics,
        [
            replace(task, algorithm=name)
            for name, (_, tasks) in zip(origins, entries, strict=True)
            for task in tasks
        ],
        list(notes),
    )
    return TrackResults(
        result_set, origins, {name: pin.source for name, pin in track.datasets.items()}, track
    )


def _check_submission(submission: Submission, names: Sequence[str]) -> None:
    subject = f"algorithm in the submission of {submission.submitter!r}:"
    names = list(dict.fromkeys(names))
    check_choices(subject, [*submission.algorithms, *submission.display_names], names)
    names = submission.algorithms or names
    if submission.display_name and len(names) > 1:
        raise InputError(
            f"The submission of {submission.submitter!r} has one `display_name` for {join_names(names)}. "
            "Select one with `algorithms`, or use `display_names`."
        )


def _merge_parts(parts: Sequence[_Part], submission: Submission) -> tuple[Origin, Sequence[TaskResult]]:
    """Join one algorithm's results in the directories of a submission. A success replaces a failure."""
    first, info = parts[0], parts[0].algorithm.info
    tasks: dict[tuple[str, int, int], TaskResult] = {}
    for part in parts:
        subject = f"{info.name!r} in {part.directory}"
        if _get_settings(part.algorithm) != _get_settings(first.algorithm):
            raise InputError(
                f"{subject} has another estimator, parameters or grid than in {first.directory}."
            )
        for task in part.tasks:
            key = (task.dataset, task.repeat, task.fold)
            if key not in tasks or tasks[key].status != "ok":
                tasks[key] = task
            elif task.status == "ok" and (metric := find_differing_metric(tasks[key].metrics, task.metrics)):
                raise InputError(
                    f"{subject} has another {metric} on {task.dataset!r}, fold {task.fold}, than in an "
                    "earlier directory of the same submission. Remove one of them from `runs`."
                )
    display_name = submission.display_names.get(info.name) or submission.display_name or info.display_name
    origin = Origin(
        replace(first.algorithm, info=replace(info, display_name=display_name)),
        submission,
        list({key: refit for part in parts for key, refit in part.refits.items()}.values()),
        len({part.algorithm.code_digest for part in parts}),
    )
    return origin, list(tasks.values())


def _get_settings(entry: AlgorithmEntry) -> tuple[object, ...]:
    return entry.estimator_id, entry.info.params, entry.info.grid


def _assign_names(origins: Sequence[Origin]) -> dict[str, Origin]:
    """Add the submitter to a name or display name that an earlier submission has, so links stay valid."""
    owners: dict[str, Submission | None] = {}

    def qualify_name(name: str, submission: Submission | None) -> str:
        is_owner = owners.setdefault(name.casefold(), submission) is submission
        return name if is_owner or not (name and submission) else f"{name} ({submission.submitter})"

    pairs = [
        (
            qualify_name(item.algorithm.info.name, item.submission),
            qualify_name(item.algorithm.info.display_name, item.submission),
        )
        for item in origins
    ]
    return {
        name: replace(
            origin,
            algorithm=replace(
                origin.algorithm, info=replace(origin.algorithm.info, name=name, display_name=display_name)
            ),
        )
        for origin, name, (_, display_name) in zip(
            origins, make_unique_names(name for name, _ in pairs), pairs, strict=True
        )
    }
