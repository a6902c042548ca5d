"""The loaders' and tasks' notes, failures with their tracebacks, unsupported datasets, and warnings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from benchmlml.reporting.document import Block, Heading, Listing, Paragraph
from benchmlml.reporting.text_utils import format_count, join_names
from benchmlml.results.records import FAILURES, TaskResult
from benchmlml.results.summary import Summary


def group_tasks[Key](
    summary: Summary, get_keys: Callable[[TaskResult], Iterable[Key]]
) -> dict[Key, list[TaskResult]]:
    """Return the tasks under each of the keys that `get_keys` gives them."""
    groups = defaultdict(list)
    for results in summary.fold_results.values():
        for task in results.tasks:
            for key in dict.fromkeys(get_keys(task)):
                groups[key].append(task)
    return groups


def _describe_tasks(summary: Summary, tasks: Sequence[TaskResult]) -> str:
    """Name the tasks of one algorithm, with folds numbered as `export` numbers them."""
    folds = defaultdict(list)
    for task in tasks:
        repeat = f" of repeat {task.repeat}" if summary.result_set.protocol.repeats > 1 else ""
        folds[task.dataset].append(f"{task.fold}{repeat}")
    datasets = [
        dataset
        if len(names) == summary.dataset_info[dataset].split_count
        else f"{dataset} (fold{'s' * (len(names) > 1)} {', '.join(names)})"
        for dataset, names in folds.items()
    ]
    return f"{summary.get_label(tasks[0].algorithm)} on {join_names(datasets)}"


def build_dataset_notes(summary: Summary) -> list[str]:
    """Return what the loaders inferred, excluded or imputed, with each distinct note once."""
    datasets: dict[str, dict[str, None]] = defaultdict(dict)
    for info in summary.result_set.datasets:
        for note in info.notes:
            datasets[note][info.variant_of or info.name] = None
    notes = defaultdict(list)
    for note, names in datasets.items():
        notes[join_names(names)].append(note)
    return [f"{names}: {' '.join(sentences)}" for names, sentences in notes.items()]


def build_task_notes(summary: Summary, get_label: Callable[[str], str]) -> list[str]:
    """Return how estimators were adapted, with each distinct note once and the algorithms it concerns."""
    notes = []
    for note, tasks in group_tasks(summary, lambda task: task.notes).items():
        algorithms = join_names(map(get_label, dict.fromkeys(task.algorithm for task in tasks)))
        datasets = list(dict.fromkeys(task.dataset for task in tasks))
        scope = f" on {join_names(datasets)}" if len(datasets) < len(summary.datasets) else ""
        notes.append(f"{algorithms}{scope}: {note}")
    return notes


def build_note_section(summary: Summary) -> list[Block]:
    """Return the section with the notes of the loaders and the tasks."""
    notes = [*build_dataset_notes(summary), *build_task_notes(summary, summary.get_label)]
    return [Heading("Notes"), *map(Paragraph, notes)] if notes else []


def build_failure_sections(summary: Summary, *, tracebacks: bool = True) -> list[Block]:
    """Return each distinct message once per algorithm, with all the tasks that gave it."""
    sections: dict[str, list[Block]] = {"Failures": [], "Unsupported": [], "Warnings": []}
    unfinished = group_tasks(
        summary, lambda t: [(t.algorithm, t.status, t.message, t.traceback * tracebacks)] * (t.status != "ok")
    )
    for (_, status, message, traceback), tasks in unfinished.items():
        blocks = sections["Failures" if status in FAILURES else "Unsupported"]
        blocks.append(
            Paragraph(f"{_describe_tasks(summary, tasks)}: {status}, {format_count(len(tasks), 'task')}.")
        )
        details = traceback if message in traceback else f"{message}\n{traceback}"
        blocks += [Listing(details)] if details else []
    warned = group_tasks(summary, lambda task: [(task.algorithm, warning) for warning in task.warnings])
    for (_, warning), tasks in warned.items():
        sections["Warnings"] += [Paragraph(f"{_describe_tasks(summary, tasks)}:"), Listing(warning)]
    return [block for title, blocks in sections.items() if blocks for block in (Heading(title), *blocks)]
