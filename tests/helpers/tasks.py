"""Runs single tasks in the test's own process."""

import numpy as np

import benchmlml
from benchmlml.data.split import Split
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.task import evaluate_task
from benchmlml.modeling.estimator_spec import resolve_algorithm
from benchmlml.registry.discovery import get_registry


def run_task(algorithm, data, split=None, *, grid=None, params=None, seed=7, **options):
    """Evaluate one task. By default every fifth row is a test row."""
    protocol = Protocol(**options)
    return evaluate_task(
        resolve_algorithm(algorithm, **(params or {}))[0],
        data,
        split or make_modulo_split(data),
        protocol=protocol,
        seed=seed,
        grid=grid or {},
        tune_metric=get_registry().metrics[protocol.tune_metric],
    )


def make_modulo_split(data):
    return Split.from_test_indices(len(data.Y), np.arange(0, len(data.Y), 5))


def compute_task_metric(algorithm, data, split=None, metric="average_precision", **options):
    split = split or make_modulo_split(data)
    output = run_task(algorithm, data, split, **options)
    return benchmlml.score(data.Y[split.test_indices], output.scores, output.predictions, [metric])[metric]
