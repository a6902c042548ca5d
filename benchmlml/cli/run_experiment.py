"""What `run` and `sweep` do once they have their arguments."""

import re
import signal
import sys
from pathlib import Path
from typing import Any

import click
from tabulate import tabulate

from benchmlml.api.runs import build_experiment, run_experiment
from benchmlml.cli.display import report_plugin_errors
from benchmlml.experiment.config import Experiment
from benchmlml.experiment.plan import Plan, make_plan
from benchmlml.fingerprint.values import compute_digest
from benchmlml.reporting.run_summary import format_run_summary
from benchmlml.reporting.text_utils import escape_control_characters
from benchmlml.results.reader import load_result_set
from benchmlml.results.records import FAILURES


def run_and_report(
    output_directory: Path | None,
    *,
    jobs: int | None,
    scheduler: str | None,
    dry_run: bool,
    skip_missing: bool = False,
    **arguments: Any,
) -> None:
    """Run the experiment that `arguments` describe, print its summary, and exit with 1 if a task failed."""
    report_plugin_errors()
    experiment = build_experiment(**arguments)
    directory = output_directory or Path("runs", _make_directory_name(experiment))
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.default_int_handler)
    try:
        if dry_run:
            _print_plan(make_plan(experiment, directory, skip_missing=skip_missing))
            return
        manifest = run_experiment(
            experiment, directory, jobs=jobs, scheduler=scheduler, skip_missing=skip_missing, progress=True
        )
    except KeyboardInterrupt:
        click.echo(
            f"\nStopped. Finished tasks are saved in {directory}; run the same command again to resume.",
            err=True,
        )
        sys.exit(130)
    result_set = load_result_set([directory], run=manifest)
    click.echo(format_run_summary(result_set, directory), nl=False)
    click.echo(f"Results are in {directory}.", err=True)
    if failed_count := sum(task.status in FAILURES for task in result_set.tasks):
        click.echo(
            f"{failed_count} of {len(result_set.tasks)} tasks failed. The same command retries them.",
            err=True,
        )
        sys.exit(1)


def _make_directory_name(experiment: Experiment) -> str:
    """Name a directory after the datasets and the protocol, so that only comparable runs share one."""
    sources = sorted(
        (
            str(config.dataset.resolve() if isinstance(config.dataset, Path) else config.dataset),
            repr(sorted(config.options.items())),
        )
        for config in experiment.datasets
    )
    prefix = "-".join(re.sub(r"[^\w-]", "_", Path(source).stem)[:24] for source, _ in sources[:3])
    return (
        f"{prefix}-{compute_digest(sources, vars(experiment.protocol), experiment.list_rate_options())[:6]}"
    )


def _print_plan(plan: Plan) -> None:
    rows = [("algorithm", "dataset", "done", "to run")]
    for algorithm in plan.run.algorithms:
        for dataset in plan.run.datasets:
            pending_count = sum((algorithm.info.key, split.key) in plan.pending for split in dataset.splits)
            counts = (len(dataset.splits) - pending_count, pending_count)
            rows.append((algorithm.info.name, dataset.info.name, str(counts[0]), str(counts[1])))
    dataset_notes = [f"{entry.info.name}: {note}" for entry in plan.run.datasets for note in entry.info.notes]
    for note in (*dataset_notes, *plan.notes):
        click.echo(escape_control_characters(note), err=True)
    cells = [map(escape_control_characters, row) for row in rows]
    click.echo(f"{tabulate(cells, tablefmt='plain', disable_numparse=True)}\n\n{plan.describe_progress()}")
