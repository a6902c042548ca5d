"""Runs experiments, and opens their results, from Python."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmlml.api.progress import show_progress
from benchmlml.api.results import Results
from benchmlml.errors import InputError
from benchmlml.execution.executor import ExecutorManager
from benchmlml.experiment.config import Experiment
from benchmlml.experiment.config_file import (
    from_suite,
    parse_algorithm_config,
    parse_dataset_config,
    read_experiment,
)
from benchmlml.experiment.plan import make_plan
from benchmlml.experiment.runner import execute_plan
from benchmlml.registry.discovery import get_registry
from benchmlml.results.manifest import RunManifest
from benchmlml.results.reader import load_result_set


def run(
    algorithms: Any = (),
    datasets: Any = (),
    *,
    suite: str | None = None,
    experiment: str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    skip_missing: bool = False,
    progress: bool = True,
    **options: Any,
) -> Results:
    """Evaluate every algorithm on every dataset, as ``benchmlml run`` does.

    Parameters
    ----------
    algorithms : item or list of items
        Each is a registered name, ``file.py:Class``, ``package.module:Class``, an estimator, its class, or
        a dict with the keys of an experiment file.
    datasets : item or list of items
        Each is a registered name, a path, a `Dataset`, a DataFrame, or such a dict.
    suite : str, optional
        A registered suite, to which `algorithms` and `datasets` are added.
    experiment : path, optional
        An experiment file, used like `suite`.
    output : path, optional
        The directory in which results are saved. Only the tasks that it lacks are run. By default
        nothing is saved.
    jobs : int, optional
        The number of worker processes; by default one per core.
    scheduler : str, optional
        The address of a Dask scheduler that runs the tasks.
    skip_missing : bool, default False
        Continue without the datasets whose files are missing.
    progress : bool, default True
        Show progress on standard error.
    **options
        Any other option of ``benchmlml run``, with underscores: those of the protocol, such as ``folds``,
        ``split``, ``tune`` and ``threshold``; ``missing_views`` and ``missing_labels``; ``metrics``,
        ``timeout``, ``memory``, ``device``, ``labels`` and ``views``. They override the suite or the file.

    Returns
    -------
    Results
        A task that fails does not raise: see the ``status`` column of `Results.to_frame`.

    Raises
    ------
    InputError
        If an argument is invalid, or the results cannot be written.
    MissingDataError
        If a dataset's files are missing and cannot be downloaded.
    """
    request = build_experiment(algorithms, datasets, suite=suite, experiment=experiment, **options)
    with contextlib.ExitStack() as stack:
        directory = Path(output or stack.enter_context(tempfile.TemporaryDirectory())).expanduser()
        manifest = run_experiment(
            request, directory, jobs=jobs, scheduler=scheduler, skip_missing=skip_missing, progress=progress
        )
        return Results(load_result_set([directory], run=manifest, in_memory=not output))


def sweep(algorithm: Any, dataset: Any, vary: Mapping[str, Sequence[Any]], **settings: Any) -> Results:
    """Evaluate every combination of the values of one or two parameters on the test folds.

    Parameters
    ----------
    algorithm, dataset
        One algorithm and one dataset, as `run` takes them.
    vary : mapping of str to sequence
        The values of each parameter.
    **settings
        The other keywords of `run`.

    Returns
    -------
    Results
        The points of a sweep are shown, but never ranked.

    Raises
    ------
    InputError
        If `vary` does not name one or two parameters of the algorithm, or as `run` does.
    """
    if not vary:
        raise InputError("Name a parameter to vary.")
    return run([{"name": algorithm, "sweep": dict(vary)}], dataset, **settings)


def load_results(
    *directories: str | os.PathLike[str], metrics: Sequence[str] = (), protocol: int | None = None
) -> Results:
    """Open the results in one output directory, or merge those of several.

    Parameters
    ----------
    *directories : path
        Output directories of `run`. They are not modified.
    metrics : sequence of str, optional
        The metrics to present. One that was not stored is computed from the stored scores.
    protocol : int, optional
        The number of a stored protocol, as ``benchmlml report`` lists them; by default the latest.

    Returns
    -------
    Results

    Raises
    ------
    InputError
        If a directory holds no results or damaged ones, or the directories cannot be merged.
    """
    if not directories:
        raise InputError("Name at least one output directory.")
    paths = [Path(directory).expanduser() for directory in directories]
    return Results(load_result_set(paths, metrics=_ensure_list(metrics), protocol=protocol))


def run_experiment(
    experiment: Experiment,
    output_directory: Path,
    *,
    jobs: int | None,
    scheduler: str | None,
    skip_missing: bool,
    progress: bool,
) -> RunManifest:
    """Run the tasks of `experiment` that have no result in `output_directory`, and return its manifest."""
    with ExecutorManager(experiment.limits, jobs, scheduler) as manager:
        manager.start_early()
        plan = make_plan(experiment, output_directory, skip_missing=skip_missing)
        with show_progress(plan, enabled=progress) as on_saved:
            execute_plan(plan, manager, on_saved)
    return plan.run


def build_experiment(
    algorithms: Any,
    datasets: Any,
    *,
    suite: str | None = None,
    experiment: str | os.PathLike[str] | None = None,
    metrics: Any = None,
    labels: Any = None,
    views: Any = None,
    **settings: Any,
) -> Experiment:
    """Apply the arguments of `run` to its suite or its experiment file."""
    if suite and experiment:
        raise InputError('Give a suite or an experiment file, not both. The file can say suite = "NAME".')
    base = from_suite(get_registry().suites[suite]) if suite else Experiment()
    request = (read_experiment(Path(experiment)) if experiment else base).apply_overrides(
        [parse_algorithm_config(entry) for entry in _ensure_list(algorithms)],
        [parse_dataset_config(entry) for entry in _ensure_list(datasets)],
        metrics=None if metrics is None else _ensure_list(metrics),
        **settings,
    )
    return _apply_layout(_fill_from_default_suite(request), labels=labels, views=views)


def _apply_layout(experiment: Experiment, **layout: Any) -> Experiment:
    """Give `labels` and `views` to the files and DataFrames or, if there are none, to all datasets."""
    options = {key: value for key, value in layout.items() if value is not None}
    is_table = [
        isinstance(config.dataset, Path) or hasattr(config.dataset, "iloc") for config in experiment.datasets
    ]
    datasets = [
        replace(config, options={**options, **config.options}) if applies or not any(is_table) else config
        for config, applies in zip(experiment.datasets, is_table, strict=True)
    ]
    return replace(experiment, datasets=datasets)


def _fill_from_default_suite(experiment: Experiment) -> Experiment:
    """Take the algorithms or the datasets, where there are none, from the default suite."""
    if experiment.algorithms and experiment.datasets:
        return experiment
    default = next((from_suite(suite) for suite in get_registry().suites if suite.default), None)
    if default is None:
        raise InputError("Name at least one algorithm and one dataset: no plugin registers a default suite.")
    return replace(
        experiment,
        algorithms=experiment.algorithms or default.algorithms,
        datasets=experiment.datasets or default.datasets,
    )


def _ensure_list(value: Any) -> list[Any]:
    """Wrap a single item. An ensemble and a DataFrame are single items, although they are iterable."""
    is_single = (
        isinstance(value, str | Mapping)
        or hasattr(value, "fit")
        or hasattr(value, "iloc")
        or not isinstance(value, Iterable)
    )
    return [value] if is_single else list(value)
