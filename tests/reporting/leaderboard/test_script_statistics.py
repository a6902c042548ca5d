"""The page's script against Python, on seeded subsets of results with ties, failures, gaps and variants."""

import random
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmlml.analysis.ratings import compute_ratings
from benchmlml.evaluation.hookimpls import METRICS
from benchmlml.reporting.selection import select_results
from benchmlml.results.summary import Summary, compute_overall_ranks
from tests.helpers import result_sets
from tests.helpers.leaderboards import write_page
from tests.helpers.result_sets import AP, LOSS

ALGORITHMS = [f"a{index}" for index in range(8)]
DATASETS = [f"d{index}" for index in range(16)]
READ_VIEW = """changes => {
    navigate(changes);
    const { rows, tested } = current.ranking;
    const names = getNames(tested.algorithms);
    return {
        rows: rows.map((row) => ({ ...row, algorithm: row.algorithm.name, winRates: [...row.winRates] })),
        criticalDifference: computeCriticalDifference(tested),
        pairs: names.flatMap((first, a) =>
            names.map((second, b) => [first, second, a === b || comparePair(tested, a, b)])),
    };
}"""


@pytest.fixture(scope="module")
def result_set():
    generator = np.random.default_rng(0)
    means = (generator.normal(0, 0.04, (8, 16)) + np.linspace(0.8, 0.6, 8)[:, None]).round(2)
    result_set = result_sets.make_result_set(dict(zip(ALGORITHMS, means, strict=True)), DATASETS)
    tasks = [
        replace(task, metrics=task.metrics | {LOSS: generator.integers(9) / 10}) for task in result_set.tasks
    ]
    tasks = [
        replace(task, metrics={AP: task.metrics[AP]}) if task.dataset == "d5" else task for task in tasks
    ]
    datasets = [replace(info, variant_of="d" * (info.name in DATASETS[-3:])) for info in result_set.datasets]
    result_set = replace(result_set, tasks=tasks, datasets=datasets)
    for algorithm, dataset in (("a1", "d2"), ("a4", "d2"), ("a1", "d7"), ("a6", "d14")):
        result_set = result_sets.fail_tasks(result_set, algorithm=algorithm, dataset=dataset, fold=0)
    return result_sets.drop_tasks(
        result_sets.fail_tasks(result_set, dataset="d9"), algorithm="a3", dataset="d4"
    )


def test_the_script_agrees_with_python_on_random_subsets(open_page, result_set, tmp_path):
    page, generator = open_page(write_page(result_set, tmp_path)), random.Random(0)
    for metric in [None, AP, LOSS] * 4:
        algorithms = sorted(generator.sample(ALGORITHMS, generator.randint(3, 8)))
        datasets = sorted(generator.sample(DATASETS, generator.randint(4, 16)), key=DATASETS.index)
        actual = page.evaluate(READ_VIEW, {"metric": metric, "algorithms": algorithms, "datasets": datasets})

        summary = Summary(select_results(result_set, algorithms, datasets), pinned_datasets=True)
        comparisons = {metric: summary.comparisons[metric]} if metric else summary.compare_across_metrics()
        ranks = {row["algorithm"]: row["rank"] for row in actual["rows"]}
        assert ranks == pytest.approx(compute_overall_ranks(comparisons.values()), abs=1e-11)

        ratings, rows = (
            compute_ratings(*comparisons.values()),
            sorted(actual["rows"], key=lambda row: row["index"]),
        )
        for key, expected in (("elo", ratings.elo), ("lower", ratings.lower), ("upper", ratings.upper)):
            assert_allclose([row[key] for row in rows], expected, atol=1e-4)
        assert_allclose([row["winRates"] for row in rows], ratings.win_rates, atol=1e-12)

        tested = comparisons[metric or AP]
        assert actual["criticalDifference"] == pytest.approx(tested.critical_difference)
        pairs = {(first, second): values for first, second, values in actual["pairs"]}
        for pair in tested.pairs():
            values = pairs[pair.first, pair.second]
            assert [values[key] for key in ("wins", "ties", "losses")] == [pair.wins, pair.ties, pair.losses]
            assert values["adjustedPValue"] == pytest.approx(pair.holm_p_value)


def test_a_page_of_60_algorithms_on_40_datasets_is_under_2_mb(open_page, tmp_path):
    names = [f"algorithm-number-{index}" for index in range(60)]
    datasets = [f"dataset-number-{index}" for index in range(40)]
    result_set = result_sets.make_result_set(dict.fromkeys(names, [0.5] * 40), datasets, folds=2)
    generator, metrics = (
        np.random.default_rng(0),
        {metric.name: metric.higher_is_better for metric in METRICS},
    )
    tasks = [
        replace(task, metrics=dict(zip(metrics, generator.random(10).tolist(), strict=True)))
        for task in result_set.tasks
    ]
    path = write_page(
        replace(result_set, tasks=tasks, metrics=metrics, displayed_metrics=list(metrics)), tmp_path
    )
    assert path.stat().st_size < 2_000_000
    assert open_page(path).locator("#ranking tbody tr").count() == 60
