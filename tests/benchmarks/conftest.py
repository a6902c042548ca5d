"""Times the product beside a baseline, on one thread, and prints every ratio with its target.

Nothing here passes or fails on a time. Set BENCH_CLOCK=cpu on a busy machine.
"""

import math
import os
import statistics
import time
from collections import defaultdict

import pytest
from threadpoolctl import threadpool_limits

CLOCK = time.process_time if os.environ.get("BENCH_CLOCK") == "cpu" else time.perf_counter
ROWS = defaultdict(list)


def measure_seconds(function):
    start = CLOCK()
    function()
    return CLOCK() - start


@pytest.fixture
def figure():
    """Record a measured number, such as `figure("Overhead", "2,000 tasks", 3.1, "ms", at_most=10)`."""

    def record_figure(group, case, value, unit, *, at_least=None, at_most=None, detail=""):
        target = ""
        if at_least is not None:
            target = f"at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
        if at_most is not None:
            target = f"at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
        ROWS[group].append((case, value, unit, detail, target))

    return record_figure


@pytest.fixture
def side_by_side(benchmark, figure):
    """Time `product` and `baseline` in turns, after one warm-up of `product`, and record their best times.

    The ratio is how many times faster the product is; with `at_most`, how many times the baseline's time
    the product takes. `baseline_scale` extrapolates a baseline that did only a part of the work.
    """

    def compare_times(
        group,
        case,
        product,
        baseline,
        *,
        at_least=None,
        at_most=None,
        rounds=3,
        baseline_rounds=None,
        baseline_scale=1,
    ):
        product_seconds, baseline_seconds = [], []

        def time_baseline():
            if len(baseline_seconds) < (baseline_rounds or rounds):
                baseline_seconds.append(measure_seconds(baseline) * baseline_scale)

        with threadpool_limits(1):
            product()
            benchmark.group = group
            benchmark.pedantic(
                lambda: product_seconds.append(measure_seconds(product)), setup=time_baseline, rounds=rounds
            )
        speed_up = min(baseline_seconds) / min(product_seconds)
        value, unit = (speed_up, "x faster") if at_most is None else (1 / speed_up, "x the time")
        detail = f"{min(product_seconds):.3g} s against {min(baseline_seconds):.3g} s"
        benchmark.extra_info.update(baseline_seconds=min(baseline_seconds), speed_up=speed_up)
        figure(group, case, value, unit, at_least=at_least, at_most=at_most, detail=detail)
        return min(product_seconds), min(baseline_seconds)

    return compare_times


def pytest_terminal_summary(terminalreporter):
    for group, rows in ROWS.items():
        terminalreporter.section(group)
        for case, value, unit, detail, target in rows:
            digits = max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0
            terminalreporter.line(f"{case:<36} {value:>9.{digits}f} {unit:<11} {detail:<34} {target}")
        if len(rows) > 2 and all(row[2] == "x faster" for row in rows):
            mean = statistics.geometric_mean(row[1] for row in rows)
            terminalreporter.line(f"{'geometric mean':<36} {mean:>9.1f} x faster")
