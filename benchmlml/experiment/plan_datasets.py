"""Loads the requested datasets and draws their splits, or finds those in an earlier run."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmlml.data.dataset import Dataset
from benchmlml.data.loading import load_dataset
from benchmlml.data.statistics import describe_dataset
from benchmlml.errors import MissingDataError
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.splitters import make_outer_splits
from benchmlml.experiment.cache_keys import compute_split_settings_digest
from benchmlml.experiment.config import RATE_OPTIONS, DatasetConfig, Experiment
from benchmlml.experiment.dataset_notes import build_dataset_notes
from benchmlml.fingerprint.source_code import trace_code
from benchmlml.modeling.preprocessing.preprocessor import check_magnitude
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.selection import format_selection
from benchmlml.results.manifest import DatasetEntry, RunManifest, SplitKey, to_json_value
from benchmlml.results.records import DatasetInfo
from benchmlml.results.stored_split import StoredSplit, compute_frequency_baseline

_logger = logging.getLogger("benchmlml")


@dataclass(frozen=True)
class PlannedDataset:
    """One variant of a dataset. `new_splits` holds, by key, the splits that the store may lack."""

    config: DatasetConfig
    entry: DatasetEntry
    data: Dataset
    new_splits: Mapping[str, StoredSplit]


def plan_datasets(
    experiment: Experiment,
    earlier_runs: Sequence[RunManifest],
    *,
    skip_missing: bool,
    is_intact: Callable[[DatasetEntry], bool] = lambda entry: True,
) -> list[PlannedDataset]:
    """Return one planned dataset per distinct configuration and combination of missing rates."""
    stored_entries = {entry.split_settings_digest: entry for run in earlier_runs for entry in run.datasets}
    harness = trace_code([])
    planned = {}
    for config, base_data in _load_datasets(experiment.datasets, skip_missing=skip_missing):
        check_magnitude(base_data.X, base_data.name)
        registered = get_registry().datasets
        is_registered = isinstance(config.dataset, str) and config.dataset in registered
        for names, variant_of, data in _iterate_variants(experiment, config, base_data):
            digest = compute_split_settings_digest(data, experiment.protocol, harness)
            entry, new_splits = (
                (stored_entries[digest], {})
                if digest in stored_entries and is_intact(stored_entries[digest])
                else _draw_splits(data, experiment.protocol, digest)
            )
            info = replace(
                entry.info,
                citation=registered[config.dataset].citation if is_registered else "",
                label_names=list(data.label_names),
                notes=build_dataset_notes(data, experiment.protocol),
                variant_of=variant_of,
            )
            entry = replace(entry, info=info, name_candidates=names, selector=names[-1])
            # Workers receive each split with its job.
            shared_data = data.replace_fields(explicit_splits=())
            planned[entry.selector, digest] = PlannedDataset(config, entry, shared_data, new_splits)
    return list(planned.values())


def _load_datasets(
    configs: Sequence[DatasetConfig], *, skip_missing: bool
) -> list[tuple[DatasetConfig, Dataset]]:
    loaded, errors = [], []
    for config in configs:
        try:
            loaded.append((config, load_dataset(config.dataset, **config.options)))
        except MissingDataError as error:
            errors.append(f"{config.dataset}: {error}")
    if errors and not (skip_missing and loaded):
        remedy = "\nNothing was run. --skip-missing continues without them." if loaded else ""
        raise MissingDataError("Some data are missing.\n" + "\n".join(errors) + remedy)
    for message in errors:
        _logger.warning("Skipping %s", message)
    return loaded


def _iterate_variants(
    experiment: Experiment, config: DatasetConfig, data: Dataset
) -> Iterator[tuple[list[str], str, Dataset]]:
    """Yield each variant's name candidates, the name without rates if it has any, and its data."""
    rateless_options = {key: value for key, value in config.options.items() if key not in RATE_OPTIONS}
    base_name = _list_name_candidates(replace(config, options=rateless_options), data)[0]
    for rates in experiment.list_rate_options():
        rates = {key: rate for key, rate in rates.items() if key not in config.options}
        options = {**config.options, **rates}
        if config.label:
            names = [format_selection(config.label, rates)]
        else:
            names = _list_name_candidates(replace(config, options=options), data)
        yield names, base_name if len(options) > len(rateless_options) else "", load_dataset(data, **rates)


def _list_name_candidates(config: DatasetConfig, data: Dataset) -> list[str]:
    """Return what a dataset may be called, the shortest first."""
    if config.label:
        return [config.label]
    options = to_json_value(config.options)
    rates = {key: options[key] for key in RATE_OPTIONS if key in options}
    if isinstance(config.dataset, str):
        return [format_selection(data.name, options)]
    if not isinstance(config.dataset, Path):  # Only their content tells unnamed datasets apart.
        names = [data.name, f"dataset ({data.checksum[:8]})"] if data.name == "dataset" else [data.name]
        return [format_selection(name, rates) for name in names]
    path = config.dataset.resolve()
    paths = [Path(*path.parts[-depth:]).as_posix() for depth in range(1, len(path.parts) + 1)]
    return [
        *(format_selection(name, rates) for name in (data.name, *paths[:2])),
        format_selection(path.name, options),
        *(format_selection(name, rates) for name in paths[2:]),
        format_selection(paths[-1], options),
    ]


def _draw_splits(
    data: Dataset, protocol: Protocol, digest: str
) -> tuple[DatasetEntry, dict[str, StoredSplit]]:
    keys, splits = [], []
    for repeat in range(protocol.repeats):
        for fold, split in enumerate(make_outer_splits(data, protocol, repeat)):
            splits.append(StoredSplit.from_dataset(data, split))
            keys.append(SplitKey(repeat, fold, splits[-1].compute_key(data.checksum, protocol.seed + repeat)))
    statistics = describe_dataset(data)
    info = DatasetInfo(
        data.name,
        data.checksum,
        len(keys),
        row_count=statistics["rows"],
        views=list(data.views),
        label_count=statistics["labels"],
        **{name: statistics[name] for name in ("cardinality", "density", "distinct_label_sets")},
        frequency_baseline=compute_frequency_baseline(splits),
        group_count=0 if data.groups is None else len(np.unique(data.groups)),
        has_given_repeats=len(data.explicit_splits) > 1,
        missing_views=data.missing_views,
        missing_labels=data.missing_labels,
        is_incomplete=any(
            item.split.view_mask is not None or item.split.label_mask is not None for item in splits
        ),
    )
    splits_by_key = {key.key: split for key, split in zip(keys, splits, strict=True)}
    return DatasetEntry(info, [data.name], data.name, digest, keys), splits_by_key
