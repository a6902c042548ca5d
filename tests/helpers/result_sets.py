"""Result sets built by hand."""

from dataclasses import replace

import numpy as np

from benchmlml.evaluation.protocol import Protocol
from benchmlml.results.records import AlgorithmInfo, DatasetInfo, Machine, ResultSet, TaskResult

LAPTOP = Machine("Example CPU", "Linux", 1, "cpu")
SERVER = Machine("Other CPU", "Linux", 8, "cpu")
AP, LOSS = "average_precision", "ranking_loss"
SPECIAL_NAMES = ["<script>", "=1+1", "a_b & 5%", "数据", "$x$|*y*[z]{\\w}~^#"]


def make_result_set(means, datasets=None, folds=3, spread=0.01):
    """`means` maps each algorithm to its average precision on each dataset; the loss is 1 minus that.

    The folds lie `spread` apart around the mean, and the n-th algorithm fits in n seconds.
    """
    datasets = datasets or [f"d{j}" for j in range(len(next(iter(means.values()))))]
    tasks = [
        TaskResult(
            *(name, dataset, 0, fold, "ok", LAPTOP),
            fit_seconds=n + 1.0,
            predict_seconds=0.01,
            peak_memory_mb=100.0 + fold,
            params={"alpha": 1},
            metrics={AP: (value := float(mean + spread * (fold - (folds - 1) / 2))), LOSS: 1 - value},
        )
        for n, (name, row) in enumerate(means.items())
        for dataset, mean in zip(datasets, row, strict=True)
        for fold in range(folds)
    ]
    return ResultSet(
        Protocol(folds=folds) if folds > 1 else Protocol(split="given"),
        [AlgorithmInfo(name, version="1.0") for name in means],
        [DatasetInfo(name, "0" * 64, folds, 600, (70, 2), 6, 1.8, 0.3, 27) for name in datasets],
        {AP: True, LOSS: False},
        [AP, LOSS],
        tasks,
    )


def make_random_result_set(algorithms, datasets, seed=0):
    """The algorithms get worse down the list, with noise."""
    noise = np.random.default_rng(seed).normal(0, 0.03, (len(algorithms), len(datasets)))
    rows = noise + np.linspace(0.8, 0.6, len(algorithms))[:, None]
    return make_result_set(dict(zip(algorithms, rows, strict=True)), datasets)


def _is_match(task, conditions):
    return all(getattr(task, key) == value for key, value in conditions.items())


def edit_tasks(result_set, conditions, **changes):
    return replace(
        result_set, tasks=[replace(t, **changes) if _is_match(t, conditions) else t for t in result_set.tasks]
    )


def drop_tasks(result_set, **conditions):
    return replace(result_set, tasks=[task for task in result_set.tasks if not _is_match(task, conditions)])


def fail_tasks(result_set, status="error", message="ValueError: boom", traceback="", **conditions):
    return edit_tasks(result_set, conditions, status=status, message=message, traceback=traceback, metrics={})


def edit_algorithm(result_set, name, **changes):
    return replace(
        result_set, algorithms=[replace(a, **changes) if a.name == name else a for a in result_set.algorithms]
    )


def edit_dataset(result_set, name, /, **changes):
    datasets = [replace(info, **changes) if info.name == name else info for info in result_set.datasets]
    return replace(result_set, datasets=datasets)


def add_sweep(result_set, algorithm, points):
    """Add a sweep on the first dataset; `points` pairs each setting with its average precision."""
    names = [f"{algorithm}{list(point.values())}" for point, _ in points]
    swept = make_result_set(
        {n: [mean] for n, (_, mean) in zip(names, points, strict=True)}, [result_set.datasets[0].name]
    )
    infos = [
        AlgorithmInfo(name, params=point, swept_algorithm=algorithm, sweep_point=point)
        for name, (point, _) in zip(names, points, strict=True)
    ]
    return replace(
        result_set, algorithms=[*result_set.algorithms, *infos], tasks=[*result_set.tasks, *swept.tasks]
    )


def make_result_set_with_failures():
    """Return special names, a reconstruction, a failure, a warning, a missing result and a sweep."""
    result_set = make_random_result_set(["plain", *SPECIAL_NAMES, "partial"], ["first", *SPECIAL_NAMES])
    result_set = edit_algorithm(
        result_set, "plain", provenance="reconstruction", citation="Ann <b>Lee</b> & 100% co."
    )
    traceback = 'Traceback:\n  File "a_b.py"\n```\n\\end{verbatim} \x1b[31m 数据\nValueError: boom'
    result_set = fail_tasks(result_set, traceback=traceback, algorithm="=1+1", dataset="first", fold=1)
    result_set = edit_tasks(
        result_set, {"algorithm": "数据"}, warnings=["UserWarning: <script>alert(1)</script>"]
    )
    result_set = drop_tasks(result_set, algorithm="partial", dataset="数据")
    points = [({"a_b": a, "c": c}, 0.5 + a / 10 + c / 50) for a in (1, 0.1) for c in (1, 2, 10)]
    return replace(add_sweep(result_set, "<script>", points), notes=["A note & <i>more</i>."])


_PAIR = make_result_set({"a": [0.8, 0.6], "b": [0.7, 0.7]})
EDGE_CASES = {
    "one of each": make_result_set({"a": [0.5]}, folds=1),
    "one algorithm": make_result_set({"a": [0.5, 0.6]}),
    "one dataset": make_result_set({"a": [0.5], "b": [0.6]}),
    "one fold": make_result_set({"a": [0.5, 0.6], "b": [0.6, 0.7]}, folds=1),
    "all tied": make_result_set({"a": [0.5, 0.6], "b": [0.5, 0.6]}),
    "all failed": fail_tasks(_PAIR),
    "one always fails": fail_tasks(_PAIR, algorithm="a"),
    "no task": drop_tasks(_PAIR),
    "no dataset in common": drop_tasks(
        drop_tasks(_PAIR, algorithm="a", dataset="d0"), algorithm="b", dataset="d1"
    ),
    "no metric": edit_tasks(_PAIR, {}, metrics={}),
    "two machines": edit_tasks(_PAIR, {"algorithm": "a", "fold": 0}, machine=SERVER),
    "only a sweep": add_sweep(
        replace(_PAIR, algorithms=[], tasks=[]), "a", [({"k": k}, 0.5) for k in (1, 2)]
    ),
    "a failed sweep": fail_tasks(add_sweep(_PAIR, "a", [({"k": 1, "kind": "x"}, 0.5)])),
}
