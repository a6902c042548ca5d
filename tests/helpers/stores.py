"""Writes a real store of any size quickly, from noisy copies of the labels instead of fits."""

import contextlib
import sqlite3

import numpy as np

import benchmlml
from benchmlml.evaluation.hookimpls import METRICS
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.scoring import apply_metrics, drop_missing_metrics
from benchmlml.execution.environment import get_machine_info
from benchmlml.experiment.config import DatasetConfig, Experiment
from benchmlml.experiment.plan_datasets import plan_datasets
from benchmlml.results.array_archive import pack_outputs
from benchmlml.results.manifest import AlgorithmEntry, RunManifest
from benchmlml.results.records import AlgorithmInfo, JobResult, TaskDetails
from benchmlml.results.store import FILE_NAME, Store


def write_store(directory, algorithms=30, datasets=30, folds=5, *, score_seed=0):
    """Write that many algorithms and datasets. Algorithm i is called `method-i`; its noise grows with i."""
    data_rng, score_rng = np.random.default_rng(0), np.random.default_rng([1, score_seed])
    protocol = Protocol(folds=folds, split="random")
    configs = [
        DatasetConfig(
            benchmlml.Dataset(data_rng.random((100, 3)), data_rng.random((100, 6)) < 0.3, f"data-{index}")
        )
        for index in range(datasets)
    ]
    planned = plan_datasets(Experiment(datasets=configs, protocol=protocol), [], skip_missing=False)
    names = [f"method-{index}" for index in range(algorithms)]
    entries = [AlgorithmEntry(AlgorithmInfo(name, name), [name], name, name, "") for name in names]
    splits = {key: split for item in planned for key, split in item.new_splits.items()}
    results = []
    for key, split in splits.items():
        Y = split.test_labels
        for index, name in enumerate(names):
            scores = Y + score_rng.normal(scale=0.4 + index / algorithms, size=Y.shape)
            details = TaskDetails(
                fit_seconds=float(score_rng.lognormal(-index / 10)),
                predict_seconds=0.01,
                tune_seconds=0.0,
                peak_memory_mb=10.0,
                metrics=drop_missing_metrics(apply_metrics(METRICS, Y, scores, scores > 0.5)),
            )
            result = JobResult("ok", get_machine_info(None), details, pack_outputs(scores, scores > 0.5))
            results.append(((name, key), result))
    with Store(directory, create=True) as store:
        manifest = RunManifest(protocol, entries, [item.entry for item in planned])
        store.add_results(store.add_run(manifest, splits, "", "{}"), results)
    return directory


def execute_sql(directory, statement, *arguments):
    """Run one statement on a store, using nothing but SQLite, and return its rows."""
    with contextlib.closing(sqlite3.connect(directory / FILE_NAME, timeout=60)) as connection, connection:
        return connection.execute(statement, arguments).fetchall()
