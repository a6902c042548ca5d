"""`benchmlml verify`."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from benchmlml.errors import InputError
from benchmlml.reporting.text_utils import escape_control_characters


@click.command("verify")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--board", metavar="BOARD.toml", type=click.Path(path_type=Path), help="Check DIR against this board."
)
@click.option("--track", metavar="NAME", help="The track of the board.  [default: the one that DIR matches]")
@click.option(
    "--rerun", metavar="N", type=int, default=0, help="Refit N random tasks, and compare their metrics."
)
@click.option(
    "-a", "--algorithm", "algorithms", metavar="NAME", multiple=True, help="Refit only this algorithm."
)
@click.option(
    "-d", "--dataset", "datasets", metavar="NAME", multiple=True, help="Refit only on this dataset."
)
@click.option(
    "--estimator",
    "estimators",
    metavar="NAME=ALGORITHM",
    multiple=True,
    help="Refit the entry NAME with code that you trust, such as model.py:Model; may be repeated.",
)
@click.option(
    "--tolerance",
    metavar="X",
    type=float,
    help="The largest accepted difference in a metric.  [default: 1e-4]",
)
@click.option("--seed", metavar="N", type=int, help="Seed of the choice of tasks.  [default: unpredictable]")
@click.option("--timeout", metavar="SECONDS", type=float, help="Kill a refit that takes longer.")
@click.option("--device", metavar="DEVICE", help="The device of the refits, such as cuda.")
@click.option("--jobs", metavar="N", type=int, help="Worker processes.  [default: all cores]")
def command(directory: Path, estimators: tuple[str, ...], **options: Any) -> None:
    """Check a submission, recompute its metrics, and optionally refit some of its tasks.

    No code that the submission names is run: --rerun uses only installed, registered algorithms and those
    given with --estimator.
    """
    from benchmlml.api.board import verify_submission

    options = {name: value for name, value in options.items() if value is not None}
    verification = verify_submission(directory, estimators=dict(map(_parse_estimator, estimators)), **options)
    for step in verification.steps:
        click.echo(f"{step.status:<9}{step.check:<14}{escape_control_characters(step.explanation)}")
    click.echo("Verification passed." if verification.passed else "Verification failed.")
    sys.exit(0 if verification.passed else 1)


def _parse_estimator(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"([^=\[]+(?:\[.*?\])?)=(.+)", text)):
        raise InputError(
            f"--estimator expects NAME=ALGORITHM, such as my-method=model.py:Model, not {text!r}."
        )
    return match[1], match[2]
