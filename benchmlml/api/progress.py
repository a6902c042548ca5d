"""The progress of a run, on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from benchmlml.experiment.plan import Plan, Task
from benchmlml.reporting.text_utils import escape_control_characters
from benchmlml.results.records import FAILURES, JobResult

_LOG_INTERVAL_SECONDS = 30


@contextlib.contextmanager
def show_progress(plan: Plan, *, enabled: bool) -> Iterator[Callable[[Task, JobResult], None]]:
    """Yield the callback for each saved task. A terminal gets a bar, and a log gets a line at intervals."""
    for message in (*plan.notes, plan.describe_progress()) if enabled else ():
        print(escape_control_characters(message), file=sys.stderr, flush=True)
    if not (enabled and plan.pending):
        yield lambda task, result: None
        return

    from rich import progress
    from rich.console import Console

    done_count = plan.task_count - len(plan.pending)
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    is_live = console.is_terminal or console.is_jupyter
    with progress.Progress(*columns, console=console, transient=True, disable=not is_live) as bar:
        bar_id = bar.add_task("", total=plan.task_count, completed=done_count)
        last_log_time = time.monotonic()
        failed_pairs: set[str] = set()

        def report_task(task: Task, result: JobResult) -> None:
            nonlocal done_count, last_log_time
            done_count += 1
            pair = escape_control_characters(f"{task.algorithm.info.name} on {task.dataset.info.name}")
            bar.update(bar_id, completed=done_count, description=pair)
            if result.status in FAILURES and pair not in failed_pairs:
                failed_pairs.add(pair)
                console.print(f"{pair}: {result.status}: {escape_control_characters(result.details.message)}")
            if not is_live and time.monotonic() - last_log_time > _LOG_INTERVAL_SECONDS:
                last_log_time = time.monotonic()
                console.print(f"{done_count} of {plan.task_count} done, most recently {pair}.")

        yield report_task
