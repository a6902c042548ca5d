"""Checks a submission against a board, recomputes its metrics, and compares a sample of refits."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from benchmlml.errors import InputError, check_choices
from benchmlml.reporting.leaderboard.commands import format_run_command
from benchmlml.reporting.leaderboard.definition import (
    DEFAULT_METRICS,
    Board,
    Submission,
    Track,
    find_omission,
)
from benchmlml.reporting.leaderboard.refit import (
    RefitResult,
    RefitSettings,
    build_trusted_config,
    refit_tasks,
    sample_tasks,
)
from benchmlml.reporting.leaderboard.refit_log import (
    Refit,
    compute_result_digests,
    map_split_keys,
    record_refits,
)
from benchmlml.reporting.leaderboard.submissions import (
    SubmissionMismatchError,
    TrackMatcher,
    list_protocol_differences,
    read_manifests,
)
from benchmlml.reporting.text_utils import format_count, join_names
from benchmlml.results.manifest import RunManifest
from benchmlml.results.reader import load_result_set
from benchmlml.results.records import TaskResult
from benchmlml.results.store import Store


class VerificationStep(NamedTuple):
    """One line of a verification."""

    check: Literal["board", "completeness", "metrics", "refit"]
    status: Literal["passed", "failed", "skipped"]
    explanation: str


@dataclass(frozen=True)
class Verification:
    """The result of `verify_submission`.

    Attributes
    ----------
    steps : sequence of tuple
        Named tuples of ``check`` (``"board"``, ``"completeness"``, ``"metrics"`` or ``"refit"``),
        ``status`` (``"passed"``, ``"failed"`` or ``"skipped"``) and ``explanation``.
    """

    steps: Sequence[VerificationStep]

    @property
    def passed(self) -> bool:
        """Whether no step failed."""
        return all(step.status != "failed" for step in self.steps)


def verify_directory(
    directory: Path, board: Board | None, track_name: str | None, settings: RefitSettings
) -> Verification:
    """Verify `directory` alone, or against each track of `board` that it is meant for."""
    manifests = read_manifests(directory)
    if board is None:
        step = VerificationStep(
            "board", "skipped", "No board was given, so the data and splits are not checked."
        )
        return Verification([step, *_verify_results(directory, manifests[0], settings, None)])
    tracks = _select_tracks(directory, manifests, board, track_name)
    return Verification(
        [step for track in tracks for step in _verify_track(directory, board, track, settings)]
    )


def _find_submission(directory: Path, track: Track) -> Submission | None:
    matches = (
        submission
        for submission in track.submissions
        if directory.resolve() in map(Path.resolve, track.list_run_directories(submission))
    )
    return next(matches, None)


def _select_tracks(
    directory: Path, manifests: Sequence[RunManifest], board: Board, track_name: str | None
) -> list[Track]:
    """Return the named track, else those that list `directory`, else the one that it differs least from."""
    if track_name is not None:
        check_choices("track", [track_name], list(board.tracks))
        return [board.tracks[track_name]]

    def measure_distance(track: Track) -> tuple[int, int]:
        checksums = {pin.checksum for pin in track.datasets.values()}
        return min(
            (
                len(list_protocol_differences(run.protocol, track.protocol)),
                len({entry.info.checksum for entry in run.datasets} ^ checksums)
                + len({entry.info.name for entry in run.datasets} ^ track.datasets.keys()),
            )
            for run in manifests
        )

    listing_tracks = [track for track in board.tracks.values() if _find_submission(directory, track)]
    return listing_tracks or [min(board.tracks.values(), key=measure_distance)]


def _verify_track(
    directory: Path, board: Board, track: Track, settings: RefitSettings
) -> Iterator[VerificationStep]:
    matcher, submission = TrackMatcher(track), _find_submission(directory, track)
    try:
        manifest, ignored_datasets = matcher.select_results(directory)
    except SubmissionMismatchError as error:
        command = format_run_command(
            "ALGORITHM", [pin.source for pin in track.datasets.values()], track.protocol
        )
        yield VerificationStep("board", "failed", f"{error} The track's command is: {command}")
        return
    if submission and submission.algorithms:
        algorithms = [entry for entry in manifest.algorithms if entry.info.name in submission.algorithms]
        manifest = replace(manifest, algorithms=algorithms)
    explanation = (
        f"The protocol, and the data and splits of {format_count(len(manifest.datasets), 'dataset')}, "
        f"are those of the track {track.name!r}."
    )
    if ignored_datasets:
        explanation += f" Ignored, since the track does not pin them: {join_names(ignored_datasets)}."
    yield VerificationStep("board", "passed", explanation)
    yield _check_completeness(
        manifest, track.list_run_directories(submission) if submission else [directory], matcher
    )
    yield from _verify_results(directory, manifest, settings, board)


def _check_completeness(
    manifest: RunManifest, directories: Sequence[Path], matcher: TrackMatcher
) -> VerificationStep:
    """Check that `directories` together hold every task of the algorithms in `manifest`."""
    pending: dict[tuple[str, str], set[str]] = {}
    for directory in directories:
        run, _ = matcher.select_results(directory)
        with Store(directory) as store:
            stored_keys = store.read_statuses()
        for algorithm in run.algorithms:
            for dataset in run.datasets:
                keys = {
                    split.key
                    for split in dataset.splits
                    if (algorithm.info.key, split.key) not in stored_keys
                }
                pending.setdefault((algorithm.info.name, dataset.info.name), keys).intersection_update(keys)
    gaps = []
    for name in (entry.info.name for entry in manifest.algorithms):
        if datasets := [
            dataset
            for dataset in matcher.track.datasets
            if pending.get((name, dataset), True)
            and not find_omission(matcher.track.omissions, name, dataset)
        ]:
            gaps.append(f"{name} lacks tasks on {join_names(datasets)}")
    if gaps:
        return VerificationStep(
            "completeness", "failed", f"{'; '.join(gaps)}. Such an entry is listed, not ranked."
        )
    return VerificationStep("completeness", "passed", "Every task has a result, or a reason in `not_run`.")


def _verify_results(
    directory: Path, manifest: RunManifest, settings: RefitSettings, board: Board | None
) -> Iterator[VerificationStep]:
    check_choices(
        "algorithm", [*settings.algorithms, *settings.estimators], [e.info.name for e in manifest.algorithms]
    )
    check_choices("dataset", settings.datasets, [entry.info.name for entry in manifest.datasets])
    try:
        tasks = load_result_set([directory], run=manifest, metrics=DEFAULT_METRICS, verify=True).tasks
    except InputError as error:
        yield VerificationStep("metrics", "failed", str(error))
        return
    success_count = sum(task.status == "ok" for task in tasks)
    explanation = (
        f"The metrics of {format_count(success_count, 'task')} equal those recomputed from the stored scores."
    )
    if success_count < len(tasks):
        explanation += f" Failed or unsupported: {format_count(len(tasks) - success_count, 'task')}."
    yield VerificationStep("metrics", "passed" if success_count else "failed", explanation)
    if settings.task_count:
        yield from _verify_refits(manifest, tasks, settings, board)
    else:
        yield VerificationStep("refit", "skipped", "No task was refitted; --rerun N refits N tasks.")


def _verify_refits(
    manifest: RunManifest, tasks: Sequence[TaskResult], settings: RefitSettings, board: Board | None
) -> Iterator[VerificationStep]:
    configs = {}
    for entry in manifest.algorithms:
        if settings.algorithms and entry.info.name not in settings.algorithms:
            continue
        if config := build_trusted_config(entry, settings.estimators):
            configs[entry.info.name] = config
        else:
            yield VerificationStep(
                "refit",
                "skipped",
                f"{entry.info.name} is not an installed, registered algorithm. Review its code, and "
                "then install it or pass --estimator NAME=FILE.py:CLASS.",
            )
    candidates = [
        task
        for task in tasks
        if task.status == "ok"
        and task.algorithm in configs
        and task.dataset in (settings.datasets or [task.dataset])
    ]
    if not (sample := sample_tasks(candidates, settings.task_count, settings.seed)):
        yield VerificationStep("refit", "failed", "No task could be refitted.")
        return
    results = refit_tasks(manifest, sample, configs, board.path.parent if board else Path(), settings)
    yield from (_describe_refit(result, settings.tolerance) for result in results)
    if board and (completed := [result for result in results if not result.error]):
        digests, split_keys = compute_result_digests(manifest, tasks), map_split_keys(manifest)
        refits = {
            (digests[task.algorithm], split_keys[task.dataset, task.repeat, task.fold]): Refit(
                datetime.date.today(), difference, settings.tolerance
            )
            for task, difference in ((result.task, result.difference) for result in completed)
        }
        record_refits(board.path, refits)


def _describe_refit(result: RefitResult, tolerance: float) -> VerificationStep:
    task = result.task
    subject = f"{task.algorithm} on {task.dataset}, repeat {task.repeat}, fold {task.fold}"
    if result.error:
        return VerificationStep("refit", "failed", f"{subject}: {result.error}")
    if result.difference > tolerance:
        difference = f"{result.metric} differs by {result.difference:.3g}, more than tolerance={tolerance:g}"
        return VerificationStep("refit", "failed", f"{subject}: {difference}.")
    return VerificationStep(
        "refit", "passed", f"{subject}: the largest difference is {result.difference:.3g}."
    )
