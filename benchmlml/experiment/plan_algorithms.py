"""Turns the requested algorithms into keyed payloads, and rejects invalid ones before any work is done."""

import functools
import importlib.util
import pickle
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from benchmlml.errors import InputError
from benchmlml.evaluation.tuning import Grid, resolve_grid
from benchmlml.execution.devices import parse_device
from benchmlml.execution.jobs import AlgorithmPayload
from benchmlml.experiment.cache_keys import compute_algorithm_key, compute_settings_fingerprint
from benchmlml.experiment.config import AlgorithmConfig, Experiment
from benchmlml.fingerprint.dependencies import resolve_algorithm_key
from benchmlml.fingerprint.source_code import CodeSnapshot, trace_code
from benchmlml.modeling.estimator_spec import (
    EstimatorSpec,
    build_validated_estimator,
    check_parameter_names,
    get_used_device,
    is_instance,
    make_algorithm_error,
    resolve_algorithm,
)
from benchmlml.modeling.file_import import load_file, unload_file
from benchmlml.registry.collection import Plugin
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.records import Algorithm
from benchmlml.registry.selection import format_selection
from benchmlml.results.manifest import AlgorithmEntry, RunManifest, to_json_value
from benchmlml.results.records import AlgorithmInfo

type DependencyReader = Callable[[str], Collection[tuple[str, str]]]


@dataclass(frozen=True)
class PlannedAlgorithm:
    """An algorithm with its key, and with what a worker needs to run it."""

    entry: AlgorithmEntry
    payload: AlgorithmPayload
    spec: EstimatorSpec
    grid: Grid
    is_customised: bool

    def validate(self) -> None:
        """Import the estimator and check its parameters. That is slow, so call it only if there is work."""
        if self.is_customised:
            name = self.entry.name_candidates[0]
            estimator = build_validated_estimator(self.spec, name)
            try:
                check_parameter_names(estimator, self.grid)
            except InputError as error:
                raise make_algorithm_error(f"the grid of {name}", error) from error


def plan_algorithms(
    experiment: Experiment,
    read_dependencies: DependencyReader = lambda key: (),
    earlier_runs: Sequence[RunManifest] = (),
) -> list[PlannedAlgorithm]:
    """Return one planned algorithm per distinct configuration and sweep point."""
    planner = _Planner(experiment, read_dependencies, earlier_runs)
    try:
        planned = [
            planner.plan_algorithm(config, point)
            for config in experiment.algorithms
            for point in config.iterate_sweep_points()
        ]
    finally:
        unload_file()
    return list({(item.entry.selector, item.payload.key): item for item in planned}.values())


class _Planner:
    def __init__(
        self, experiment: Experiment, read_dependencies: DependencyReader, earlier_runs: Sequence[RunManifest]
    ) -> None:
        self._read_dependencies = functools.cache(read_dependencies)
        self._earlier_entries = [entry for run in earlier_runs for entry in run.algorithms]
        self._outdated_keys: dict[tuple[str, str], list[str]] = {}
        self._experiment = experiment
        self._tune_metric = get_registry().metrics[experiment.protocol.tune_metric]
        self._snapshots: dict[Any, CodeSnapshot] = {}

    def plan_algorithm(self, config: AlgorithmConfig, point: Mapping[str, Any]) -> PlannedAlgorithm:
        protocol = self._experiment.protocol
        spec, record = resolve_algorithm(config.algorithm, **{**config.params, **point})
        if is_instance(spec.target):  # What it has learned must reach neither a key nor a worker.
            build_validated_estimator(spec, type(spec.target).__name__)
            spec = EstimatorSpec(EstimatorSpec(spec.target).build(), spec.params)
        base_names = [record.name] if record else _list_name_candidates(spec)
        names = [format_selection(name, to_json_value(spec.params)) for name in base_names]
        if config.label:
            names = [format_selection(config.label, to_json_value(point))]
        target_modules = _find_target_modules(spec.target)

        grid = resolve_grid(spec, record, names[0], config.grid) if protocol.tune > 1 and not point else {}
        tune_metric = self._tune_metric if grid else None
        plugin = get_registry().algorithms.get_plugin(record.name) if record else None
        settings = compute_settings_fingerprint(spec, protocol, grid, tune_metric)
        modules = (
            settings.modules | target_modules | _find_target_modules(tune_metric and tune_metric.function)
        )
        code = self._trace_code(spec, modules, plugin, names[0])
        device = self._find_used_device(spec, names[0])
        key = resolve_algorithm_key(
            compute_algorithm_key(settings, code, device), code, self._read_dependencies
        )

        arguments = {
            "spec": spec,
            "protocol": protocol,
            "grid": grid,
            "tune_metric": tune_metric,
            "device": device,
        }
        try:
            pickled_arguments = cloudpickle.dumps(arguments)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(f"Cannot send {names[0]} to a worker process: {error}") from error
        fixed_params = {name: value for name, value in spec.params.items() if name not in point}
        info = AlgorithmInfo(
            names[0],
            key,
            **_get_record_fields(record, is_renamed=bool(record) and names != base_names),
            params=to_json_value(spec.params),
            grid=to_json_value(grid),
            version=f"{plugin.distribution} {plugin.version}" if plugin else f"source {code.digest[:8]}",
            swept_algorithm=(config.label or format_selection(base_names[0], to_json_value(fixed_params)))
            if point
            else "",
            sweep_point=to_json_value(point),
        )
        outdated_keys = self._find_outdated_keys(base_names[-1], code)
        return PlannedAlgorithm(
            AlgorithmEntry(info, names, names[-1], base_names[-1], code.digest, outdated_keys),
            AlgorithmPayload(key, pickled_arguments, code, plugin, device),
            spec,
            config.grid or grid,
            bool(spec.params or config.grid or not record),
        )

    def _find_outdated_keys(self, estimator_id: str, code: CodeSnapshot) -> list[str]:
        """Return the keys of the estimator's stored variants whose run-time dependencies have changed."""
        identity = (estimator_id, code.digest)
        if identity not in self._outdated_keys:
            keys = {
                entry.info.key
                for entry in self._earlier_entries
                if (entry.estimator_id, entry.code_digest) == identity
            }
            self._outdated_keys[identity] = sorted(
                key for key in keys if resolve_algorithm_key(key, code, self._read_dependencies) != key
            )
        return self._outdated_keys[identity]

    def _find_used_device(self, spec: EstimatorSpec, display_name: str) -> str | None:
        """Return the accelerator that the estimator will use. It is imported only if one is requested."""
        device = self._experiment.device
        if device is None and "device" not in spec.params:
            return None
        build_validated_estimator(spec, display_name)
        return parse_device(get_used_device(spec.build_for_run((1,), 0, device)))

    def _trace_code(
        self, spec: EstimatorSpec, modules: set[str], plugin: Plugin | None, display_name: str
    ) -> CodeSnapshot:
        cache_key = (spec.file, frozenset(modules), plugin)
        if cache_key not in self._snapshots:
            unload_file()
            if spec.file:  # Only importing the file shows where it finds its modules.
                try:
                    modules = modules | load_file(spec.file).list_helper_modules()
                except (Exception, SystemExit) as error:
                    raise make_algorithm_error(display_name, error) from error
            installed = (
                _find_target_modules(spec.target) | {plugin.module.partition(".")[0]} if plugin else set()
            )
            self._snapshots[cache_key] = trace_code(modules, spec.file, installed=installed)
        return self._snapshots[cache_key]


def _get_record_fields(record: Algorithm | None, *, is_renamed: bool) -> dict[str, Any]:
    """An entry with a label or with parameters does not take the display name of the plain algorithm."""
    names = ("summary", "citation", "provenance", *(() if is_renamed else ("display_name", "latex_name")))
    return {name: getattr(record, name) for name in names} | {"tags": list(record.tags)} if record else {}


def _find_target_modules(target: Any) -> set[str]:
    """Return the top-level module of an import string. As in a script, the working directory is searched."""
    if not isinstance(target, str) or EstimatorSpec(target).file:
        return set()
    module = target.partition(":")[0].partition(".")[0]
    if module.isidentifier() and module not in sys.modules and importlib.util.find_spec(module) is None:
        sys.path.append(str(Path.cwd()))
    return {module}


def _list_name_candidates(spec: EstimatorSpec) -> Sequence[str]:
    """Return what an unregistered algorithm may be called, the shortest first."""
    target = spec.target
    if file := spec.file:
        class_name = target.rpartition(":")[2]
        return [
            f"{Path(*file.parts[-depth:]).as_posix()}:{class_name}" for depth in range(1, len(file.parts) + 1)
        ]
    if isinstance(target, str):
        return [target]
    if is_instance(target):
        return [type(target).__name__, to_json_value(target)]
    return [getattr(target, "__name__", type(target).__name__)]
