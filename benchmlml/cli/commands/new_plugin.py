"""`benchmlml new-plugin`."""

import importlib.util
import keyword
import re
from pathlib import Path
from string import Template
from typing import NamedTuple

import click

from benchmlml.errors import InputError
from benchmlml.registry.discovery import get_registry

_TEMPLATE_DIRECTORY = Path(__file__).parent.with_name("plugin_template")


class _PluginType(NamedTuple):
    """A later template directory overrides an earlier one. `commands` are the first ones to try."""

    template_directories: tuple[str, ...]
    category: str
    noun: str
    source_file: str
    commands: tuple[str, ...]


_ALGORITHM_COMMANDS = ("benchmlml check {name}", "benchmlml run -a {name} -a ridge -o runs/first")
_PLUGIN_TYPES = {
    "algorithm": _PluginType(("algorithm",), "algorithms", "algorithm", "model.py", _ALGORITHM_COMMANDS),
    "torch": _PluginType(("algorithm", "torch"), "algorithms", "algorithm", "model.py", _ALGORITHM_COMMANDS),
    "dataset": _PluginType(
        ("dataset",),
        "datasets",
        "dataset",
        "data.py",
        ("benchmlml info {name}", "benchmlml run -a ridge -a prior -d {name} -o runs/first"),
    ),
    "metric": _PluginType(
        ("metric",),
        "metrics",
        "metric",
        "metric.py",
        (
            "benchmlml run -a ridge -a prior -d digits -o runs/first",
            "benchmlml report runs/first --metric {name}",
        ),
    ),
}


@click.command("new-plugin")
@click.argument("name")
@click.option(
    "--kind",
    "type_name",
    type=click.Choice(list(_PLUGIN_TYPES)),
    default="algorithm",
    show_default=True,
    help="What the plugin registers; torch is an algorithm written as a PyTorch module and a loss.",
)
def command(name: str, type_name: str) -> None:
    """Create the directory NAME, an installable project with a working example that is registered as NAME."""
    plugin_type, directory, module = _PLUGIN_TYPES[type_name], Path(name), name.lower().replace("-", "_")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name) or keyword.iskeyword(module):
        raise InputError(
            f"{name!r} cannot name a Python package. Use letters, digits and hyphens, as in my-method."
        )
    if directory.exists():
        raise InputError(f"{name} already exists. Nothing was changed.")
    if (
        name in getattr(get_registry(), plugin_type.category)
        or module == "tests"
        or importlib.util.find_spec(module)
    ):
        raise InputError(
            f"An installed {plugin_type.noun} or module is already called {name!r}. Choose another name."
        )
    commands = [text.format(name=name) for text in plugin_type.commands]
    values = {
        "name": name,
        "module": module,
        "Prefix": "".join(part.capitalize() for part in module.split("_")),
        "noun": plugin_type.noun,
        "source_file": plugin_type.source_file,
        "commands": "\n".join(commands),
    }
    directory.mkdir()
    for root in (_TEMPLATE_DIRECTORY / item for item in ("common", *plugin_type.template_directories)):
        for source in root.rglob("*.template"):
            target = directory / source.relative_to(root).with_suffix("").as_posix().replace("MODULE", module)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(
                Template(source.read_text(encoding="utf-8")).substitute(values), encoding="utf-8"
            )
    source_path = directory / module / plugin_type.source_file
    click.echo(f"Created {name}. Write your {plugin_type.noun} in {source_path}, and:\n")
    click.echo("\n".join(f"  {text}" for text in (f"pip install -e ./{name}", *commands)))
