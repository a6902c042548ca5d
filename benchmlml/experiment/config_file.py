"""Reads experiments from TOML files and suites, and serialises them to TOML."""

import ast
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import tomli_w

from benchmlml.errors import InputError, check_choices
from benchmlml.evaluation.protocol import OPTIONS
from benchmlml.experiment.config import RATE_OPTIONS, AlgorithmConfig, DatasetConfig, Experiment
from benchmlml.modeling.estimator_spec import EstimatorSpec
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.records import Suite
from benchmlml.registry.selection import parse_selection

_LITERAL_KEY = "python"
_MAX_DEPTH = 50


class _ExperimentFile(msgspec.Struct):
    suite: str | None = None
    algorithms: list[Any] = []
    datasets: list[Any] = []
    metrics: list[str] | None = None
    notes: list[str] | None = None
    device: str | None = None
    missing_views: float | list[float] | None = None
    missing_labels: float | list[float] | None = None
    protocol: dict[str, Any] = {}
    limits: dict[str, Any] = {}


class _AlgorithmTable(msgspec.Struct):
    name: Any
    label: str = ""
    params: dict[str, Any] = {}
    grid: dict[str, Any] | None = None
    sweep: dict[str, Any] = {}


class _DatasetTable(msgspec.Struct):
    name: Any
    label: str = ""
    labels: Any = None
    views: Any = None
    test: Any = None
    options: dict[str, Any] = {}


def read_experiment(path: Path) -> Experiment:
    """Read an experiment file. Paths in it are relative to its directory."""
    try:
        table = _decode_literals(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        file = _convert_table(table, _ExperimentFile, "the file")
        check_choices("key of [protocol]", file.protocol, list(OPTIONS))
        check_choices("key of [limits]", file.limits, ["timeout", "memory"])
        if not (file.suite or file.algorithms or file.datasets):
            raise InputError("The file names no suite, algorithm or dataset.")
        base = from_suite(get_registry().suites[file.suite]) if file.suite else Experiment()
        return base.apply_overrides(
            [parse_algorithm_config(entry, path.parent) for entry in file.algorithms],
            [parse_dataset_config(entry, path.parent) for entry in file.datasets],
            **{key: getattr(file, key) for key in ("metrics", "notes", "device", *RATE_OPTIONS)},
            **file.protocol,
            **file.limits,
        )
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be.") from None
    except RecursionError:
        raise InputError(f"{path}: values are nested beyond the maximum depth of {_MAX_DEPTH}.") from None
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}") from None


def from_suite(suite: Suite) -> Experiment:
    """Return the experiment that a suite describes."""
    check_choices(f"option of the suite {suite.name!r}:", suite.protocol, [*OPTIONS, *RATE_OPTIONS])
    return Experiment(metrics=tuple(suite.metrics), notes=tuple(suite.notes)).apply_overrides(
        [parse_algorithm_config(entry) for entry in suite.algorithms],
        [parse_dataset_config(entry) for entry in suite.datasets],
        **suite.protocol,
    )


def parse_algorithm_config(entry: Any, directory: Path = Path()) -> AlgorithmConfig:
    """Parse an entry of `algorithms`: an algorithm, or a table that has one as its `name`."""
    table = _convert_table(
        entry if isinstance(entry, Mapping) else {"name": entry}, _AlgorithmTable, "an algorithm"
    )
    name, bracketed_params = parse_selection(table.name) if isinstance(table.name, str) else (table.name, {})
    if file := EstimatorSpec(name).file:
        name = f"{directory / file.expanduser()}:{name.rpartition(':')[2]}"
    return AlgorithmConfig(name, bracketed_params | table.params, table.grid, table.sweep, table.label)


def parse_dataset_config(entry: Any, directory: Path = Path()) -> DatasetConfig:
    """Parse an entry of `datasets`: a dataset, or a table that has one as its `name`."""
    table = _convert_table(
        entry if isinstance(entry, Mapping) else {"name": entry}, _DatasetTable, "a dataset"
    )
    name = table.name
    options = table.options | {
        key: value for key in ("labels", "views", "test") if (value := getattr(table, key)) is not None
    }
    if isinstance(name, str):
        name, bracketed_options = parse_selection(name)
        options = bracketed_options | options
        if name not in get_registry().datasets and (directory != Path() or Path(name).expanduser().exists()):
            path = directory / Path(name).expanduser()
            name = path if path.exists() or Path(name).exists() else name
    # Options such as `test` and `masks` name a second file.
    options |= {
        key: str((directory / value).absolute())
        for key, value in options.items()
        if (isinstance(name, Path) or key == "masks")
        and isinstance(value, str | Path)
        and Path(value).suffix
        and (directory / value).is_file()
    }
    return DatasetConfig(name, options, table.label)


def serialize_experiment(experiment: Experiment) -> str:
    """Return the TOML text that repeats an experiment from any directory, with every setting spelled out."""

    def convert_grid(grid: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        return {name: list(values) for name, values in grid.items()}

    algorithms = [
        {"name": _make_absolute(config.algorithm)}
        | _drop_empty({"label": config.label, "params": config.params, "sweep": convert_grid(config.sweep)})
        | ({} if config.grid is None else {"grid": convert_grid(config.grid)})
        for config in experiment.algorithms
    ]
    datasets = [
        {"name": _make_absolute(config.dataset)}
        | _drop_empty({"label": config.label, "options": config.options})
        for config in experiment.datasets
    ]
    table = {
        **{key: list(getattr(experiment, key)) for key in ("metrics", "notes", *RATE_OPTIONS)},
        "device": experiment.device,
        "algorithms": algorithms,
        "datasets": datasets,
        "protocol": asdict(experiment.protocol),
        "limits": _drop_empty(asdict(experiment.limits)),
    }
    return tomli_w.dumps(_encode_literals(_drop_empty(table)))


def _convert_table[T: msgspec.Struct](table: Mapping[str, Any], table_type: type[T], description: str) -> T:
    check_choices(f"key of {description}", table, table_type.__struct_fields__)
    try:
        return msgspec.convert(table, table_type)
    except msgspec.ValidationError as error:
        raise InputError(f"Invalid table of {description}: {error}.") from None


def _decode_literals(value: Any, depth: int = 0) -> Any:
    """Replace each `{python = "None"}`, which stands for a value that TOML lacks, with that value."""
    if depth > _MAX_DEPTH:
        raise RecursionError
    if isinstance(value, list):
        return [_decode_literals(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    if list(value) != [_LITERAL_KEY]:
        return {key: _decode_literals(item, depth + 1) for key, item in value.items()}
    try:
        return ast.literal_eval(value[_LITERAL_KEY])
    except ValueError, SyntaxError, TypeError, MemoryError:
        raise InputError(
            f"{value[_LITERAL_KEY]!s:.80} is not a literal. A run with Python objects repeats from Python."
        ) from None


def _encode_literals(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, bool | int | float | str | Path):
        return str(value) if isinstance(value, Path) else value
    if isinstance(value, list):
        return [_encode_literals(item) for item in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: _encode_literals(item) for key, item in value.items()}
    # The representation of a DataFrame would copy some of its rows into the file.
    return {_LITERAL_KEY: "DataFrame()" if hasattr(value, "iloc") else repr(value)}


def _drop_empty(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value}


def _make_absolute(name: Any) -> Any:
    if isinstance(name, str) and (file := EstimatorSpec(name).file):
        return f"{file.absolute()}:{name.rpartition(':')[2]}"
    return name.absolute() if isinstance(name, Path) else name
