"""`benchmlml check`."""

import sys
import textwrap
from collections import Counter

import click


@click.command("check")
@click.argument("algorithm")
@click.argument("checks", metavar="[CHECK]...", nargs=-1)
def command(algorithm: str, checks: tuple[str, ...]) -> None:
    """Run the conformance checks on an algorithm, or only those named."""
    from benchmlml.checks.suite import iterate_check_results

    counts: Counter[str] = Counter()
    for result in iterate_check_results(algorithm, checks):
        counts[result.status] += 1
        click.echo(f"{result.status:<8}{result.check}")
        if result.explanation:
            click.echo(textwrap.indent(result.explanation, " " * 10))
    click.echo(", ".join(f"{count} {status}" for status, count in counts.items()) + ".")
    sys.exit(1 if counts["failed"] else 0)
