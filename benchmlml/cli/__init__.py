"""The `benchmlml` command. Each subcommand imports what is heavy only when it runs."""

import importlib
import io
import pkgutil
import sys
from typing import Any

import click

from benchmlml.cli import commands
from benchmlml.errors import InputError, format_suggestion

_MODULES = {
    "list" if module.name == "listing" else module.name.replace("_", "-"): module.name
    for module in pkgutil.iter_modules(commands.__path__)
}


class _UsageError(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _MODULES:
            ctx.fail(f"No such command {cmd_name!r}.{format_suggestion(cmd_name, _MODULES)}")
        return importlib.import_module(f"benchmlml.cli.commands.{_MODULES[cmd_name]}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # As after `| head`; click ends quietly.
            raise
        except (InputError, OSError) as error:
            raise _UsageError(str(error)) from error


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="benchmlml")
def main() -> None:
    """Fair, fast benchmarks for multi-label and multi-view multi-label learning."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
