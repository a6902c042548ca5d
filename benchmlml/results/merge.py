"""Selects the results that belong together, within one output directory and across several."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from benchmlml.errors import InputError
from benchmlml.evaluation.protocol import Protocol
from benchmlml.results.manifest import AlgorithmEntry, DatasetEntry, RunManifest, assign_unique_names


def merge_latest_runs(runs: Sequence[RunManifest]) -> RunManifest:
    """Join the runs of one directory, without the entries that a later run has superseded.

    Superseded are the runs of another protocol, an earlier state of a dataset, and every entry of an
    algorithm whose code, or a file that it read, has changed.

    Parameters
    ----------
    runs : sequence of RunManifest
        At least one run, the newest first.
    """
    runs = [run for run in runs if run.protocol == runs[0].protocol]
    algorithms: list[AlgorithmEntry] = []
    datasets: list[DatasetEntry] = []
    for run in runs:
        algorithms += [
            old for old in run.algorithms if not any(_is_superseded(old, new) for new in algorithms)
        ]
        datasets += [
            old
            for old in run.datasets
            if not any(new.selector == old.selector or _has_same_splits(new, old) for new in datasets)
        ]
    return RunManifest(
        runs[0].protocol,
        assign_unique_names(algorithms),
        assign_unique_names(datasets),
        runs[0].metrics,
        list(dict.fromkeys(note for run in runs for note in run.notes)),
    )


def describe_superseded(earlier: Sequence[RunManifest], run: RunManifest) -> str:
    """Return a message that names the results which `run` removes from the directory's default report.

    Parameters
    ----------
    earlier : sequence of RunManifest
        The directory's runs, the newest first.
    run : RunManifest
        The run that is about to be added.

    Returns
    -------
    str
        Empty if `run` supersedes nothing.
    """
    if not earlier:
        return ""
    before, after = merge_latest_runs(earlier), merge_latest_runs([run, *earlier])
    if changes := _list_protocol_differences(before.protocol, after.protocol):
        settings = ", ".join(f"{name}={old} (now {new})" for name, old, new in changes)
        subjects = [f"with {settings}"]
    else:
        keys = {entry.info.key for entry in after.algorithms}
        algorithms = [entry.info.name for entry in before.algorithms if entry.info.key not in keys]
        datasets = [
            old.info.name
            for old in before.datasets
            if not any(_has_same_splits(new, old) for new in after.datasets)
        ]
        subjects = [f"of {', '.join(algorithms)} (changed code or settings)"] if algorithms else []
        subjects += [f"on {', '.join(datasets)} (changed data or splits)"] if datasets else []
    if not subjects:
        return ""
    return (
        f"This run supersedes the stored results {' and '.join(subjects)}. They are kept: "
        "`benchmlml report --list-protocols` lists them, and `--protocol N` shows them."
    )


def merge_runs(runs: Mapping[Path, RunManifest]) -> RunManifest:
    """Join the current runs of several directories.

    Parameters
    ----------
    runs : mapping
        Each directory's result of `merge_latest_runs`.

    Raises
    ------
    InputError
        If the protocols differ, or one dataset name has different data or splits. The message lists every
        difference.
    """
    (first_directory, first_run), *other_runs = runs.items()
    if not other_runs:
        return first_run
    differences = [
        f"{name} is {first_value} in {first_directory} but {value} in {directory}"
        for directory, run in other_runs
        for name, first_value, value in _list_protocol_differences(first_run.protocol, run.protocol)
    ]
    datasets: dict[str, tuple[Path, DatasetEntry]] = {}
    for directory, run in runs.items():
        previous_datasets = [entry for _, entry in datasets.values()]
        for entry in run.datasets:
            name = entry.info.name
            if name not in datasets:
                if not any(_has_same_splits(entry, other) for other in previous_datasets):
                    datasets[name] = (directory, entry)
                continue
            other_directory, other = datasets[name]
            if entry.info.checksum != other.info.checksum:
                differences.append(
                    f"the data of {name!r} have checksum {other.info.checksum[:12]} "
                    f"in {other_directory} but {entry.info.checksum[:12]} in {directory}"
                )
            elif not _has_same_splits(entry, other) and run.protocol == runs[other_directory].protocol:
                differences.append(
                    f"the splits of {name!r} in {other_directory} are not those in {directory}"
                )
    if differences:
        raise InputError("These runs cannot be merged: " + "; ".join(differences) + ".")

    # One name with different keys gives two entries, which are distinguished by their directories.
    algorithms: dict[tuple[str, str], AlgorithmEntry] = {}
    for directory, run in runs.items():
        for algorithm in run.algorithms:
            name = algorithm.info.name
            names = [name, f"{name} ({directory.resolve().name})"]
            algorithms.setdefault((name, algorithm.info.key), replace(algorithm, name_candidates=names))
    selects_metrics = all(run.metrics for run in runs.values())
    return RunManifest(
        first_run.protocol,
        assign_unique_names(list(algorithms.values())),
        [entry for _, entry in datasets.values()],
        list(dict.fromkeys(name for run in runs.values() for name in run.metrics if selects_metrics)),
        list(dict.fromkeys(note for run in runs.values() for note in run.notes)),
    )


def _is_superseded(old: AlgorithmEntry, new: AlgorithmEntry) -> bool:
    is_moved = new.name_candidates[0] == old.name_candidates[0] and new.info.key == old.info.key
    has_new_code = new.estimator_id == old.estimator_id and new.code_digest != old.code_digest
    return new.selector == old.selector or is_moved or has_new_code or old.info.key in new.outdated_keys


def _has_same_splits(first: DatasetEntry, second: DatasetEntry) -> bool:
    """Split keys cover the data and the masks, so the variants of one dataset differ in them."""
    return list(first.splits) == list(second.splits)


def _list_protocol_differences(first: Protocol, second: Protocol) -> list[tuple[str, object, object]]:
    pairs = [(name, value, getattr(second, name)) for name, value in asdict(first).items()]
    return [(name, old, new) for name, old, new in pairs if old != new]
