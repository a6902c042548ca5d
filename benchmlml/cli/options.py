"""Options that several commands share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from benchmlml.evaluation.protocol import OPTIONS, Protocol

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _combine_options(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def make_protocol_options(*names: str) -> Decorator:
    """Return the options of the named protocol fields. An option that is not given has the value None."""
    return _combine_options(
        *(
            click.option(
                f"--{name.replace('_', '-')}",
                type=click.Choice(OPTIONS[name].choices)
                if OPTIONS[name].choices
                else type(getattr(Protocol, name)),
                metavar=OPTIONS[name].metavar,
                help=f"{OPTIONS[name].help}  [default: {getattr(Protocol, name)}]",
            )
            for name in names
        )
    )


def start_workers_early(arguments: Mapping[str, Any]) -> None:
    """Let the workers' server load its libraries while this process loads its own."""
    if not (arguments["scheduler"] or arguments["dry_run"]):
        from benchmlml.execution.worker_process import FORK_SERVER

        FORK_SERVER.start()


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

device = click.option("--device", metavar="DEVICE", help="For algorithms that take one, such as cuda.")

file_layout = _combine_options(
    click.option(
        "--labels",
        metavar="SPEC",
        help="A file's labels: 6 (first six columns), -6 (last six), names, label_*, a tag column or a file.",
    ),
    click.option("--views", metavar="SPEC", help="The column counts of a file's views, such as 79,24."),
)

tuning_settings = make_protocol_options(*(name for name in OPTIONS if OPTIONS[name].scope == "tuning"))

run_settings = _combine_options(
    click.option(
        "-o",
        "--output",
        type=click.Path(path_type=Path, file_okay=False),
        help="Directory for the results; tasks that it holds are not run again.  [default: under runs/]",
    ),
    make_protocol_options(*(name for name in OPTIONS if OPTIONS[name].scope != "tuning")),
    *(
        click.option(
            f"--missing-{part}",
            metavar="RATES",
            multiple=True,
            callback=lambda context, parameter, value: value or None,
            help=f"Hide this fraction of the {part}; a list such as 0,0.3,0.5 gives one variant per rate.",
        )
        for part in ("views", "labels")
    ),
    click.option(
        "--metric",
        "metrics",
        metavar="NAME",
        multiple=True,
        callback=lambda context, parameter, value: value or None,
        help="Show only this metric; may be repeated.",
    ),
    click.option(
        "--jobs", type=click.IntRange(min=1), metavar="N", help="Worker processes.  [default: all cores]"
    ),
    click.option("--timeout", type=float, metavar="SECONDS", help="Terminate a task that takes longer."),
    click.option(
        "--memory",
        metavar="SIZE",
        help="Terminate a task that uses more, as in 4GB.  [default: available memory]",
    ),
    device,
    click.option("--scheduler", metavar="ADDRESS", help="Run the tasks on this Dask scheduler."),
    file_layout,
    click.option(
        "--dry-run", is_flag=True, help="Show which tasks would run and which are done; write nothing."
    ),
)
